//! The output directory, which appears whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::absolute;
use crate::distro::kubespray::stamp::FILE_NAME;
use crate::workspace::write_new;
use crate::yaml;

pub struct Output {
    pub path: PathBuf,
}

impl Output {
    /// Takes a directory that is absent, empty, or an earlier render with none of `inputs` in it.
    pub fn claim(path: &Path, inputs: &[&Path]) -> Result<Self> {
        let Ok(real) = path.canonicalize() else { return Ok(Self { path: absolute(path) }) };
        let is_empty = real.read_dir().in_file(path)?.next().is_none();
        let holds_input =
            inputs.iter().filter_map(|input| input.canonicalize().ok()).any(|input| input.starts_with(&real));
        if holds_input || real.join(".git").exists() {
            return Err(Diagnostic::in_file(
                path,
                "a render replaces its directory, and this one holds a repository, an input or the working directory",
            )
            .help("name a new directory"));
        }
        if !is_empty && !real.join(FILE_NAME).is_file() {
            return Err(Diagnostic::in_file(path, "this directory is not empty, and is no earlier render")
                .help("name a new directory"));
        }
        Ok(Self { path: real })
    }

    pub fn replace_with(&self, files: &BTreeMap<String, String>) -> io::Result<()> {
        let parent = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(parent)?;
        let staging = tempfile::Builder::new().prefix(".addonlint").tempdir_in(parent)?;
        let (new, old) = (staging.path().join("new"), staging.path().join("old"));
        for (name, text) in files.iter() {
            write_new(&new.join(name), text.as_bytes())?;
        }
        if self.path.exists() {
            fs::rename(&self.path, &old)?;
        }
        fs::rename(&new, &self.path).inspect_err(|_| _ = fs::rename(&old, &self.path))
    }
}

/// A template may hold a Secret among its other objects.
pub fn without_secrets(text: &str) -> String {
    let is_secret = |document: &str| {
        document.lines().any(|line| {
            line.strip_prefix("kind:").is_some_and(|kind| kind.trim().trim_matches(['"', '\'']) == "Secret")
        })
    };
    let mut kept = text.to_owned();
    for chunk in yaml::chunks(text).into_iter().rev().filter(|chunk| is_secret(&text[chunk.range.clone()])) {
        kept.replace_range(chunk.range, "# A Secret is left out here.\n");
    }
    kept
}
