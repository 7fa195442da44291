//! How files are named in output.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

static WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// Absolute, with `.` and `..` removed by spelling alone.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::with_capacity(WORKING_DIRECTORY.as_os_str().len() + path.as_os_str().len() + 1);
    for component in WORKING_DIRECTORY.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = clean.pop(),
            other => clean.push(other),
        }
    }
    clean
}

/// The way from `base` to `path`, both absolute. On another drive there is none: `path` stays.
pub fn relative_to(path: &Path, base: &Path) -> PathBuf {
    if path.components().next() != base.components().next() {
        return path.to_owned();
    }
    pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned())
}

pub fn slashed(path: &Path) -> String {
    match path.to_string_lossy() {
        text if text.is_empty() => ".".to_owned(),
        text if cfg!(windows) => text.replace('\\', "/"),
        text => text.into_owned(),
    }
}

/// Relative to the working directory, with `/`.
pub fn display_path(path: &Path) -> String {
    display_absolute(&absolute(path))
}

pub(super) fn display_absolute(path: &Path) -> String {
    match path.strip_prefix(&*WORKING_DIRECTORY) {
        Ok(below) => slashed(below),
        Err(_) => slashed(&relative_to(path, &WORKING_DIRECTORY)),
    }
}

/// The nearest directory at or above `directory` that holds `.git`.
pub fn repository_root(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

/// The root of the repository, or else the working directory.
pub fn project_root() -> &'static Path {
    static ROOT: LazyLock<&Path> = LazyLock::new(|| repository_root(&WORKING_DIRECTORY).unwrap_or(&WORKING_DIRECTORY));
    &ROOT
}

/// The part of `path` below the root of its own repository, or else below its config file. A name
/// that is taken from it is the same in any clone, and from any working directory.
pub fn within_its_project(path: &Path) -> PathBuf {
    let path = absolute(path);
    let is_submodule = |git: &Path| std::fs::read_to_string(git).is_ok_and(|link| link.contains("/modules/"));
    let is_repository = |directory: &&Path| directory.join(".git").exists() && !is_submodule(&directory.join(".git"));
    let has_config = |directory: &&Path| directory.join("addonlint.toml").exists();
    let root = path.ancestors().find(is_repository).or_else(|| path.ancestors().find(has_config));
    root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(&path).to_owned()
}

/// The part of `path` below [`project_root`].
pub fn within_project(path: &Path) -> PathBuf {
    let path = absolute(path);
    path.strip_prefix(project_root()).unwrap_or(&path).to_owned()
}

/// The directory and those above it, nearest first. Outside a repository, that is all of them.
pub fn up_to_repository_root(directory: &Path) -> impl Iterator<Item = &Path> {
    let root = repository_root(directory).unwrap_or(Path::new(""));
    directory.ancestors().take_while(move |above| above.starts_with(root))
}
