//! Applies findings' edits to specs and inventories.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::ansible;
use crate::diagnostic::{InFile, Result};
use crate::finding::{Edit, Finding, Fix, Target};
use crate::text::{Encoding, Origin, Position, decode, read_bytes, write_atomically};
use crate::yaml::edit::{self, Change, Refusal};
use crate::yaml::{self, Dialect};

/// One file, before and after.
pub struct Patch {
    pub origin: Origin,
    pub before: String,
    pub after: String,
    encoding: Encoding,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub patches: Vec<Patch>,
    pub mended: Vec<&'a Finding>,
    /// Each with the reason.
    pub left: Vec<(&'a Finding, String)>,
}

impl Patch {
    pub fn write(&self) -> Result<()> {
        let path = self.origin.file.as_deref().unwrap_or(Path::new(""));
        write_atomically(path, &self.encoding.encode(&self.after)).in_file(path)
    }
}

/// Works out the new files. Writes nothing.
pub fn plan(findings: &[Finding]) -> Result<Plan<'_>> {
    let mut by_file: BTreeMap<&Arc<str>, Vec<&Edit>> = BTreeMap::new();
    for edit in findings.iter().flat_map(edits_of) {
        let edits = by_file.entry(&edit.target.origin().path).or_default();
        // Workloads that share a setting ask for the same edit.
        edits.extend((!edits.contains(&edit)).then_some(edit));
    }
    let mut plan = Plan::default();
    let mut refused: Vec<(&Edit, String)> = Vec::new();
    for edits in by_file.into_values() {
        plan.patches.extend(patch(edits, &mut refused)?.filter(|patch| patch.after != patch.before));
    }
    for finding in findings {
        let refusal = refused.iter().find(|(edit, _)| edits_of(finding).contains(edit)).map(|(_, reason)| reason);
        match (&finding.remedy.fix, refusal) {
            (Fix::Refused(reason), _) | (_, Some(reason)) => plan.left.push((finding, reason.clone())),
            (Fix::Edits(_), None) => plan.mended.push(finding),
            (Fix::None, None) => {}
        }
    }
    Ok(plan)
}

fn edits_of(finding: &Finding) -> &[Edit] {
    if let Fix::Edits(edits) = &finding.remedy.fix { edits } else { &[] }
}

fn patch<'a>(mut edits: Vec<&'a Edit>, refused: &mut Vec<(&'a Edit, String)>) -> Result<Option<Patch>> {
    let origin = edits[0].target.origin().at(Position::START);
    let bytes = origin
        .file
        .as_deref()
        .filter(|path| path.exists())
        .map(|path| read_bytes(path).in_file(path))
        .transpose()?
        .unwrap_or_default();
    let (encoding, before) = (Encoding::of(&bytes), decode(bytes.clone()));
    if origin.file.is_none() || encoding.encode(&before) != bytes {
        let reason = if origin.file.is_none() {
            "it was read from a pipe"
        } else {
            "the file has bytes that are not valid in its encoding, and would lose them"
        };
        refused.extend(edits.into_iter().map(|edit| (edit, reason.to_owned())));
        return Ok(None);
    }
    // From the end of the file up, so that positions hold; a key is renamed after its value is set.
    edits.sort_by_key(|edit| (Reverse(edit.target.origin().start), renames(&edit.change)));
    let mut after = before.clone();
    for edit in &edits {
        let is_rival = |other: &&Edit| {
            other != edit
                && (&other.target, &other.path) == (&edit.target, &edit.path)
                && matches!((&other.change, &edit.change), (Change::Set(_), Change::Set(_)))
        };
        let outcome = if edits.iter().any(is_rival) {
            Err("findings ask for different values of this one setting".to_owned())
        } else {
            apply(&after, edit)
        };
        match outcome {
            Ok((range, replacement)) => after.replace_range(range, &replacement),
            Err(reason) => refused.push((edit, reason)),
        }
    }
    Ok(Some(Patch { origin, before, after, encoding }))
}

fn renames(change: &Change) -> bool {
    match change {
        Change::RenameKey(_) => true,
        Change::Within(_, inner) => renames(inner),
        Change::Set(_) => false,
    }
}

/// The part of `text` to replace, and its replacement.
fn apply(text: &str, edit: &Edit) -> Result<(Range<usize>, String), String> {
    let (range, dialect) = match &edit.target {
        Target::Ini(origin) => {
            return apply_to_ini(text, origin.start, edit).ok_or_else(|| {
                "only a plain value can be edited in an INI file; move the variable to group_vars".to_owned()
            });
        }
        Target::Yaml(_, Dialect::Ansible) => (0..text.len(), Dialect::Ansible),
        Target::Yaml(origin, _) => {
            let chunk = yaml::chunks(text)
                .into_iter()
                .find(|chunk| chunk.start == origin.start)
                .ok_or_else(|| Refusal::Gone.to_string())?;
            (chunk.range, chunk.dialect)
        }
    };
    let edited =
        edit::apply(&text[range.clone()], dialect, &edit.path, &edit.change).map_err(|refusal| refusal.to_string())?;
    Ok((range, edited))
}

fn apply_to_ini(text: &str, at: Position, edit: &Edit) -> Option<(Range<usize>, String)> {
    let line_start: usize = text.split_inclusive('\n').take(at.line as usize - 1).map(str::len).sum();
    let start = line_start + text[line_start..].char_indices().nth(at.column as usize - 1)?.0;
    let (name, value) = ansible::assignment_at(&text[start..])?;
    let [step] = &edit.path.0[..] else { return None };
    (step.as_key() == Some(&text[start..][name.clone()])).then_some(())?;
    let (range, replacement) = match &edit.change {
        Change::RenameKey(new) => (name, Some(new.as_str()).filter(|new| !text.contains(new))?),
        Change::Set(new) => {
            (value?, new.as_str().filter(|new| new.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.'))?)
        }
        Change::Within(..) => return None,
    };
    Some((start + range.start..start + range.end, replacement.to_owned()))
}
