//! A first look at a file: whether it may hold manifests, and which distributions know it.

use std::path::{Path, PathBuf};

use super::program::{self, UnreadProgram};
use crate::base::diagnostic::Result;
use crate::base::text::absolute;
use crate::distro::{self, Role};
use crate::load::log::skip;
use crate::workspace::{File, HEAD_BYTES, Workspace};
use crate::yaml;

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub const TEST_CASE_ENDING: &str = ".test.yaml";

const LEFTOVER_ENDINGS: [&str; 5] = ["bak", "orig", "rej", "swp", "old"];
const TOP_LEVEL_KEYS: [&str; 12] = [
    "apiVersion",
    "kind",
    "metadata",
    "spec",
    "items",
    "data",
    "stringData",
    "rules",
    "roleRef",
    "subjects",
    "aggregationRule",
    "allowVolumeExpansion",
];

#[derive(Default)]
pub struct FileClass {
    /// Why it is passed over, if it is.
    pub skipped: Option<&'static str>,
    pub may_hold_manifests: bool,
    /// Indices into [`distro::ALL`], of the distributions for which it defines a part of a cluster.
    pub defines_for: Vec<usize>,
    /// Files that this one, a kustomization, uses as patches. They are objects only in part.
    pub patches: Vec<PathBuf>,
    pub program: Option<Box<UnreadProgram>>,
}

impl FileClass {
    fn skip(reason: &'static str) -> Self {
        Self { skipped: Some(reason), ..Self::default() }
    }

    /// `None` if no distribution knows the file.
    fn by_distributions(recognize: impl Fn(&dyn distro::Distribution) -> Option<Role>) -> Option<Self> {
        let mut classify = Self::default();
        for (index, distribution) in distro::ALL.iter().enumerate() {
            let Some(role) = recognize(*distribution) else { continue };
            classify.may_hold_manifests |= role != Role::Definition;
            if role != Role::Manifests {
                classify.defines_for.push(index);
            }
        }
        if classify.may_hold_manifests || !classify.defines_for.is_empty() { Some(classify) } else { None }
    }
}

pub fn classify(file: &File, workspace: &Workspace) -> Result<FileClass> {
    // Most of a fleet, which is thus read only when its cluster's turn comes.
    if let Some(classify) = FileClass::by_distributions(|distribution| distribution.recognize_path(file)) {
        return Ok(classify);
    }
    if let Some(reason) = reason_to_skip_unread(file, workspace) {
        return Ok(FileClass::skip(reason));
    }
    let is_data = ["yaml", "yml", "json"].iter().any(|own| own.eq_ignore_ascii_case(file.ending()));
    let mut may_be_manifest = is_data || file.is_named;
    let mut is_binary = false;
    let contents = workspace.contents_if(file, |head| {
        may_be_manifest |= (file.is_named_as_template() && head.contains("\napiVersion:"))
            || starts_like_manifest(head)
            || distro::renderer_of(file.name()).is_some();
        is_binary = head.contains('\0');
        may_be_manifest
            || program::may_be_one(file)
            || distro::ALL.iter().any(|distribution| distribution.may_recognize(file, head))
    })?;
    let Some(contents) = contents else {
        return Ok(FileClass::skip(if is_binary { skip::BINARY } else { skip::NOT_YAML }));
    };

    let text = contents.as_str();
    let mut classify = classify_text(file, text, may_be_manifest);
    if let Some(program) = program::recognize(file, text) {
        classify =
            FileClass { program: Some(Box::new(program)), patches: classify.patches, ..FileClass::skip(skip::PROGRAM) };
    }
    if classify.skipped.is_none() {
        workspace.keep(file, &contents);
    }
    Ok(classify)
}

fn classify_text(file: &File, text: &str, may_be_manifest: bool) -> FileClass {
    let recognize = |distribution: &dyn distro::Distribution| match distribution.recognize_text(file, text) {
        Some(Role::DefiningObjects) if !may_be_manifest => None,
        role => role,
    };
    if let Some(classify) = FileClass::by_distributions(recognize) {
        classify
    } else if !may_be_manifest {
        FileClass::skip(skip::NOT_YAML)
    } else if KUSTOMIZATIONS.contains(&file.name()) {
        let reason = "a kustomization; check the output of `kustomize build`";
        FileClass { patches: patches_in(text, file.path()), ..FileClass::skip(reason) }
    } else if file.is_named || ["apiVersion", "kind", "k\0i\0n\0d"].iter().any(|word| text.contains(word)) {
        FileClass { may_hold_manifests: true, ..FileClass::default() }
    } else {
        FileClass::skip(if text.trim().is_empty() { skip::BLANK } else { skip::NO_OBJECT })
    }
}

/// What a file's name or directory alone tells.
fn reason_to_skip_unread(file: &File, workspace: &Workspace) -> Option<&'static str> {
    if file.is_named {
        return None;
    }
    if LEFTOVER_ENDINGS.contains(&file.ending()) || file.name().ends_with('~') || is_left_by_fix(file.name()) {
        return Some("a backup");
    }
    if file.name().ends_with(TEST_CASE_ENDING) {
        let rule = file.name().split('.').next().unwrap_or_default();
        if workspace.exists(&file.path().with_file_name(format!("{rule}.rhai"))) {
            return Some("a test case of a rule");
        }
    }
    None
}

/// A `fix` that is killed leaves its temporary file behind.
fn is_left_by_fix(name: &str) -> bool {
    name.strip_prefix(".tmp")
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Prose and code may quote a manifest, but do not start with one.
fn starts_like_manifest(head: &str) -> bool {
    if head.starts_with("#!") {
        return false;
    }
    let is_significant = |line: &&str| {
        !line.is_empty() && !["#", "---", "{{", "{%", "{#", "%{"].iter().any(|mark| line.starts_with(mark))
    };
    let Some(line) = head.lines().map(str::trim).find(is_significant) else {
        return head.len() >= HEAD_BYTES - 4 && !head.contains('\0');
    };
    if line.starts_with(['{', '[']) {
        return head.contains("\"apiVersion\"");
    }
    line.split_once(':').is_some_and(|(key, _)| TOP_LEVEL_KEYS.contains(&key.trim().trim_matches(['"', '\''])))
}

fn patches_in(text: &str, path: &Path) -> Vec<PathBuf> {
    let Ok(document) = yaml::parse(text, yaml::Dialect::Template) else { return Vec::new() };
    let entries = ["patches", "patchesStrategicMerge"].into_iter().flat_map(|field| document.root().items_at(&[field]));
    entries
        .filter_map(|entry| entry.as_str().or_else(|| entry.str_at(&["path"])))
        .map(|patch| absolute(&path.with_file_name(patch)))
        .collect()
}
