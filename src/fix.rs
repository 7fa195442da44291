//! Applies findings' edits to specs and inventories.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use crate::ansible;
use crate::diagnostic::{InFile, Result};
use crate::finding::{Edit, Finding, Fix, Target};
use crate::text::{Place, Position, placeholder};
use crate::workspace::{Contents, Workspace, write_atomically};
use crate::yaml::edit::{self, Change, Refusal};
use crate::yaml::{self, Dialect};

/// One file, before and after.
pub struct Patch {
    pub file: Place,
    pub before: Contents,
    pub after: String,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub patches: Vec<Patch>,
    pub fixed: Vec<&'a Finding>,
    pub left: Vec<Left<'a, Finding>>,
}

/// A finding or an edit that `fix` leaves alone.
pub struct Left<'a, T> {
    pub what: &'a T,
    pub reason: String,
}

impl Patch {
    pub fn write(&self) -> Result<()> {
        let path = self.file.file().unwrap_or(Path::new(""));
        write_atomically(path, |file| file.write_all(&self.before.encode(&self.after))).in_file(path)
    }
}

/// Works out the new files. Writes nothing.
pub fn plan<'a>(findings: &'a [Finding], workspace: &Workspace) -> Result<Plan<'a>> {
    let mut by_file: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for edit in findings.iter().flat_map(edits_of) {
        let edits = by_file.entry(edit.at.target.start().path()).or_default();
        // Workloads that share a setting ask for the same edit.
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    let mut plan = Plan::default();
    let mut refused = Vec::new();
    for edits in by_file.into_values() {
        let patch = patch(edits, workspace, &mut refused)?;
        if patch.after != patch.before.as_str() {
            plan.patches.push(patch);
        }
    }
    for finding in findings {
        let refusal = refused.iter().find(|left| edits_of(finding).contains(left.what)).map(|left| &left.reason);
        match (&finding.remedy.fix, refusal) {
            (Fix::Refused(reason), _) | (_, Some(reason)) => {
                plan.left.push(Left { what: finding, reason: reason.clone() })
            }
            (Fix::Edits(_), None) => plan.fixed.push(finding),
            (Fix::None, None) => {}
        }
    }
    Ok(plan)
}

fn edits_of(finding: &Finding) -> &[Edit] {
    if let Fix::Edits(edits) = &finding.remedy.fix { edits } else { &[] }
}

fn patch<'a>(mut edits: Vec<&'a Edit>, workspace: &Workspace, refused: &mut Vec<Left<'a, Edit>>) -> Result<Patch> {
    let file = edits[0].at.target.start().whole_file();
    let before = match file.file() {
        Some(path) if workspace.exists(path) => workspace.read(path)?,
        _ => Contents::decode(b""),
    };
    // From the end of the file up, so that positions hold; a key is renamed after its value is set.
    edits.sort_by_key(|edit| (Reverse(edit.at.target.start().start), renames(&edit.change)));
    let mut after = before.as_str().to_owned();
    for edit in &edits {
        let sets = |edit: &Edit| matches!(edit.change, Change::Set(_));
        let is_rival = |other: &&Edit| other != edit && other.at == edit.at && sets(other) && sets(edit);
        let outcome = if file.file().is_none() {
            Err("it was read from a pipe".to_owned())
        } else if before.is_lossy {
            Err("the file has bytes that are not valid in its encoding, and would lose them".to_owned())
        } else if edits.iter().any(is_rival) {
            Err("findings ask for different values of this one setting".to_owned())
        } else {
            apply(&after, edit)
        };
        match outcome {
            Ok(Splice { range, text }) => after.replace_range(range, &text),
            Err(reason) => refused.push(Left { what: edit, reason }),
        }
    }
    Ok(Patch { file, before, after })
}

fn renames(change: &Change) -> bool {
    match change {
        Change::RenameKey(_) => true,
        Change::Within(_, inner) => renames(inner),
        Change::Set(_) => false,
    }
}

/// A part of a file, and what takes its place.
struct Splice {
    range: Range<usize>,
    text: String,
}

fn apply(text: &str, edit: &Edit) -> Result<Splice, String> {
    let (range, dialect) = match &edit.at.target {
        Target::Ini(start) => {
            let refusal = "only a plain value can be edited in an INI file; move the variable to group_vars";
            return apply_to_ini(text, start.start, edit).ok_or_else(|| refusal.to_owned());
        }
        Target::Yaml(_, Dialect::Ansible) => (0..text.len(), Dialect::Ansible),
        Target::Yaml(start, _) => {
            let mut chunks = yaml::chunks(text).into_iter();
            let chunk = chunks.find(|chunk| chunk.start == start.start).ok_or_else(|| Refusal::Gone.to_string())?;
            let has_placeholders = placeholder::is_in(&text[chunk.range.clone()]);
            (chunk.range, if has_placeholders { Dialect::Template } else { chunk.dialect })
        }
    };
    match edit::apply(&text[range.clone()], dialect, &edit.at.path, &edit.change) {
        Ok(text) => Ok(Splice { range, text }),
        Err(refusal) => Err(refusal.to_string()),
    }
}

fn apply_to_ini(text: &str, at: Position, edit: &Edit) -> Option<Splice> {
    let line_start: usize = text.split_inclusive('\n').take(at.line as usize - 1).map(str::len).sum();
    let start = line_start + text[line_start..].char_indices().nth(at.column as usize - 1)?.0;
    let (name, value) = ansible::assignment_at(&text[start..])?;
    let [step] = &edit.at.path.0[..] else { return None };
    if step.as_key() != Some(&text[start..][name.clone()]) {
        return None;
    }
    let is_plain = |new: &str| new.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    let (range, replacement) = match &edit.change {
        Change::RenameKey(new) if !text.contains(new) => (name, new.as_str()),
        Change::Set(serde_json::Value::String(new)) if is_plain(new) => (value?, new.as_str()),
        _ => return None,
    };
    Some(Splice { range: start + range.start..start + range.end, text: replacement.to_owned() })
}
