//! Applies findings' edits to specs and inventories.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Left, Outcome};
use crate::ansible;
use crate::base::diagnostic::{InFile, Result};
use crate::base::text::{Place, Position, absolute, placeholder};
use crate::finding::{Edit, Finding, Fix, Target};
use crate::workspace::{Contents, Workspace, real_path_of, write_atomically};
use crate::yaml::edit::{self, Change, Refusal, Request, Splice};
use crate::yaml::{self, Dialect, FieldPath};

/// One file, before and after.
pub struct Patch {
    pub file: Place,
    pub before: Contents,
    pub after: String,
}

impl Patch {
    pub fn path(&self) -> &Path {
        self.file.file().unwrap_or(Path::new(""))
    }

    /// In the encoding that the file had.
    pub fn bytes(&self) -> Vec<u8> {
        self.before.encode(&self.after)
    }

    pub fn write(&self) -> Result<()> {
        write_atomically(self.path(), |file| file.write_all(&self.bytes())).in_file(self.path())
    }
}

/// Why an edit was not made.
type Refusals<'a> = HashMap<EditKey<'a>, String>;

/// Workloads that share a setting ask for the same edit.
#[derive(PartialEq, Eq, Hash)]
struct EditKey<'a> {
    document: (&'a str, Position),
    path: &'a FieldPath,
    change: &'a Change,
}

fn key(edit: &Edit) -> EditKey<'_> {
    EditKey { document: edit.at.target.start().sort_key(), path: &edit.at.path, change: &edit.change }
}

/// Works out the new files. Writes nothing.
pub fn apply(findings: &[&Finding], given: &[PathBuf], workspace: &Workspace) -> Result<Outcome> {
    let mut by_file: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for edit in findings.iter().flat_map(|finding| finding.edits()).filter(|edit| seen.insert(key(edit))) {
        by_file.entry(edit.at.target.start().path()).or_default().push(edit);
    }
    let mut outcome = Outcome::default();
    let mut refusals = Refusals::new();
    for edits in by_file.into_values() {
        let patch = patch(edits, given, workspace, &mut refusals)?;
        if patch.after != patch.before.as_str() {
            outcome.patches.push(patch);
        }
    }
    for &finding in findings {
        let refusal = finding.edits().iter().find_map(|edit| refusals.get(&key(edit)));
        match (&finding.remedy.fix, refusal) {
            (Fix::Refused(reason), _) | (_, Some(reason)) => {
                outcome.left.push(Left { finding: finding.clone(), reason: reason.clone() })
            }
            (Fix::Edits(_), None) => outcome.fixed.push(finding.clone()),
            (Fix::None, None) => {}
        }
    }
    Ok(outcome)
}

fn patch<'a>(
    mut edits: Vec<&'a Edit>,
    given: &[PathBuf],
    workspace: &Workspace,
    refusals: &mut Refusals<'a>,
) -> Result<Patch> {
    let file = edits[0].at.target.start().whole_file();
    let before = match file.file() {
        Some(path) if workspace.exists(path) => workspace.read(path)?,
        _ => Contents::decode(b""),
    };
    let mut values_asked: HashMap<_, usize> = HashMap::new();
    for edit in edits.iter().filter(|edit| matches!(edit.change, Change::Set(_))) {
        *values_asked.entry((key(edit).document, &edit.at.path)).or_default() += 1;
    }
    let is_shared = file.file().is_some_and(|path| leads_outside(path, given));
    edits.retain(|edit| {
        let reason = if file.file().is_none() {
            "it was read from a pipe"
        } else if is_shared {
            "a link leads to a file outside the paths given, and other clusters that read it were not checked; give a path that holds it"
        } else if before.is_lossy {
            "the file has bytes that are not valid in its encoding, and would lose them"
        } else if matches!(edit.change, Change::Set(_)) && values_asked[&(key(edit).document, &edit.at.path)] > 1 {
            "findings ask for different values of this one setting"
        } else {
            return true;
        };
        refusals.insert(key(edit), reason.to_owned());
        false
    });
    // A key is renamed after its value is set.
    edits.sort_by_key(|edit| (edit.at.target.start().start, renames(&edit.change)));
    let after = match edits.first().map(|edit| &edit.at.target) {
        Some(Target::Ini(_)) => edit_ini(before.as_str(), &edits, refusals),
        Some(Target::Yaml(_, Dialect::Ansible)) => edit_document(before.as_str(), Dialect::Ansible, &edits, refusals),
        _ => edit_documents(before.as_str(), &edits, refusals),
    };
    Ok(Patch { file, before, after })
}

fn leads_outside(file: &Path, given: &[PathBuf]) -> bool {
    let (real, given) = (real_path_of(file), given.iter().map(|path| absolute(path)));
    given.clone().any(|path| file.starts_with(path))
        && !given.into_iter().any(|path| real.starts_with(real_path_of(&path)))
}

fn renames(change: &Change) -> bool {
    match change {
        Change::RenameKey(_) => true,
        Change::Within(_, inner) => renames(inner),
        Change::Set(_) => false,
    }
}

/// The edits are sorted by their document.
fn edit_documents<'a>(text: &str, edits: &[&'a Edit], refusals: &mut Refusals<'a>) -> String {
    let chunks = yaml::chunks(text);
    let mut splices = Vec::new();
    for document_edits in edits.chunk_by(|a, b| key(a).document == key(b).document) {
        let Ok(index) = chunks.binary_search_by_key(&document_edits[0].at.target.start().start, |chunk| chunk.start)
        else {
            refusals.extend(document_edits.iter().map(|edit| (key(edit), Refusal::Gone.to_string())));
            continue;
        };
        let range = chunks[index].range.clone();
        let source = &text[range.clone()];
        let dialect = if placeholder::is_in(source) { Dialect::Template } else { chunks[index].dialect };
        splices.push(Splice { range, text: edit_document(source, dialect, document_edits, refusals) });
    }
    edit::spliced(text, splices)
}

fn edit_document<'a>(text: &str, dialect: Dialect, edits: &[&'a Edit], refusals: &mut Refusals<'a>) -> String {
    let request = |edit: &&'a Edit| Request { path: &edit.at.path, change: &edit.change, refusal: None };
    let mut requests: Vec<Request<'_>> = edits.iter().map(request).collect();
    let edited = edit::apply_all(text, dialect, requests.iter_mut().collect());
    for (edit, request) in edits.iter().zip(requests) {
        refusals.extend(request.refusal.map(|refusal| (key(edit), refusal.to_string())));
    }
    edited
}

fn edit_ini<'a>(text: &str, edits: &[&'a Edit], refusals: &mut Refusals<'a>) -> String {
    let line_starts: Vec<usize> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut is_name_in_use = HashMap::new();
    let mut splices = Vec::new();
    for edit in edits {
        let is_taken = match &edit.change {
            Change::RenameKey(new) => *is_name_in_use.entry(new).or_insert_with(|| text.contains(new)),
            _ => false,
        };
        match ini_splice(text, &line_starts, edit) {
            Some(splice) if !is_taken => splices.push(splice),
            _ => {
                let reason = "only a plain value can be edited in an INI file; move the variable to group_vars";
                refusals.insert(key(edit), reason.to_owned());
            }
        }
    }
    edit::spliced(text, splices)
}

fn ini_splice(text: &str, line_starts: &[usize], edit: &Edit) -> Option<Splice> {
    let at = edit.at.target.start().start;
    let line_start = *line_starts.get(at.line as usize - 1)?;
    let start = line_start + text[line_start..].char_indices().nth(at.column as usize - 1)?.0;
    let (name, value) = ansible::assignment_at(&text[start..])?;
    let [step] = &edit.at.path.0[..] else { return None };
    if step.as_key() != Some(&text[start..][name.clone()]) {
        return None;
    }
    let is_plain = |new: &str| new.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    let (range, replacement) = match &edit.change {
        Change::RenameKey(new) => (name, new.as_str()),
        Change::Set(serde_json::Value::String(new)) if is_plain(new) => (value?, new.as_str()),
        _ => return None,
    };
    Some(Splice { range: start + range.start..start + range.end, text: replacement.to_owned() })
}
