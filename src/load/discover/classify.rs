//! A first look at a file: whether it may hold manifests, and which distributions know it.

use super::installations;
use super::installations::Installation;
use super::program::{self, UnreadProgram};
use crate::base::diagnostic::Result;
use crate::base::text::opaque::Opaque;
use crate::distro::{self, FileKind};
use crate::load::log::skip;
use crate::load::unread;
use crate::render::{self, KUSTOMIZATION_FILES};
use crate::workspace::{File, HEAD_BYTES, Workspace};

pub const TEST_CASE_SUFFIX: &str = ".test.yaml";

const BACKUP_EXTENSIONS: [&str; 5] = ["bak", "orig", "rej", "swp", "old"];
/// `tempfile` names a file `.tmp` and this many random characters.
const TEMPORARY_NAME_LENGTH: usize = 6;
/// The decoded head of a file may be a few bytes short of [`HEAD_BYTES`], as when a byte order mark
/// is removed.
const HEAD_SLACK_BYTES: usize = 4;
/// The keys that a manifest may start with.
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
    pub program: Option<Box<UnreadProgram>>,
    /// The charts of addons that it installs, if it is a script or the like.
    pub installations: Vec<Installation>,
    /// It may hold objects of Flux or Argo CD.
    pub may_deploy: bool,
}

impl FileClass {
    pub fn manifests() -> Self {
        Self { may_hold_manifests: true, ..Self::default() }
    }

    fn skip(reason: &'static str) -> Self {
        Self { skipped: Some(reason), ..Self::default() }
    }

    /// `None` if no distribution knows the file.
    fn by_distributions(recognize: impl Fn(&dyn distro::Distribution) -> Option<FileKind>) -> Option<Self> {
        let mut class = Self::default();
        for (index, distribution) in distro::ALL.iter().enumerate() {
            let Some(role) = recognize(*distribution) else { continue };
            class.may_hold_manifests |= role != FileKind::Definition;
            if role != FileKind::Manifests {
                class.defines_for.push(index);
            }
        }
        if class.may_hold_manifests || !class.defines_for.is_empty() { Some(class) } else { None }
    }
}

pub fn classify(file: &File, workspace: &Workspace) -> Result<FileClass> {
    // Most rendered files are known by their path, so they need not be read until their cluster is scanned.
    if let Some(class) = FileClass::by_distributions(|distribution| distribution.recognize_path(file)) {
        return Ok(class);
    }
    if let Some(reason) = reason_to_skip_unread(file, workspace) {
        return Ok(FileClass::skip(reason));
    }
    let is_data = ["yaml", "yml", "json"].iter().any(|extension| extension.eq_ignore_ascii_case(file.extension()));
    let mut may_be_manifest = is_data || file.is_named;
    let mut is_binary = false;
    let contents = workspace.contents_if(file, |head| {
        may_be_manifest |= (file.is_named_as_template() && head.contains("\napiVersion:"))
            || starts_like_manifest(head)
            || distro::renderer_of(file.name()).is_some();
        is_binary = head.contains('\0');
        may_be_manifest
            || Opaque::of(head).is_some()
            || program::may_be_program(file)
            || installations::may_have_any(file, head)
            || distro::ALL.iter().any(|distribution| distribution.may_recognize(file, head))
    })?;
    let Some(contents) = contents else {
        return Ok(FileClass::skip(if is_binary { skip::BINARY } else { skip::NOT_YAML }));
    };

    let text = contents.as_str();
    if let Some(opaque) = Opaque::of(text) {
        let unread =
            unread::opaque(file, opaque, text).map(|unread| Box::new(UnreadProgram { unread, fallback_for: None }));
        return Ok(FileClass { program: unread, ..FileClass::skip(skip::OPAQUE) });
    }
    let mut class = classify_text(file, text, may_be_manifest);
    if let Some(program) = program::recognize(file, text) {
        class = FileClass { program: Some(Box::new(program)), ..FileClass::skip(skip::PROGRAM) };
    }
    class.installations = installations::find(file, text);
    class.may_deploy = class.may_hold_manifests && render::may_declare(text);
    if class.skipped.is_none() {
        workspace.keep(file, &contents);
    }
    Ok(class)
}

fn classify_text(file: &File, text: &str, may_be_manifest: bool) -> FileClass {
    let recognize = |distribution: &dyn distro::Distribution| match distribution.recognize_text(file, text) {
        Some(FileKind::DefiningObjects) if !may_be_manifest => None,
        role => role,
    };
    if let Some(class) = FileClass::by_distributions(recognize) {
        class
    } else if !may_be_manifest {
        FileClass::skip(skip::NOT_YAML)
    } else if KUSTOMIZATION_FILES.contains(&file.name()) {
        FileClass::skip("a kustomization, which --render builds")
    } else if file.is_named || ["apiVersion", "kind", "k\0i\0n\0d"].iter().any(|word| text.contains(word)) {
        // The word with NULs in it is `kind` in UTF-16 with no byte order mark.
        FileClass::manifests()
    } else {
        FileClass::skip(if text.trim().is_empty() { skip::BLANK } else { skip::NO_OBJECT })
    }
}

/// What a file's name or directory alone tells.
fn reason_to_skip_unread(file: &File, workspace: &Workspace) -> Option<&'static str> {
    if file.is_named {
        return None;
    }
    if BACKUP_EXTENSIONS.contains(&file.extension()) || file.name().ends_with('~') || is_left_by_fix(file.name()) {
        return Some("a backup");
    }
    if file.name().ends_with(TEST_CASE_SUFFIX) {
        let rule = file.name().split('.').next().unwrap_or_default();
        if workspace.exists(&file.path().with_file_name(format!("{rule}.rhai"))) {
            return Some("a test case of a rule");
        }
    }
    None
}

/// A `fix` that is killed leaves its temporary file behind.
fn is_left_by_fix(name: &str) -> bool {
    name.strip_prefix(".tmp").is_some_and(|rest| {
        rest.len() == TEMPORARY_NAME_LENGTH && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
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
        // The head is all comments. If it was cut short, a manifest may follow.
        return head.len() >= HEAD_BYTES - HEAD_SLACK_BYTES && !head.contains('\0');
    };
    if line.starts_with(['{', '[']) {
        return head.contains("\"apiVersion\"");
    }
    line.split_once(':').is_some_and(|(key, _)| TOP_LEVEL_KEYS.contains(&key.trim().trim_matches(['"', '\''])))
}
