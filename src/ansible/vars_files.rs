//! `group_vars` and `host_vars`. Mirrors `DataLoader.find_vars_files` in ansible-core 2.18.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Variable, Variables};
use crate::diagnostic::{Error, InFile, Result};
use crate::text::{Origin, Position, read_text};
use crate::yaml::{self, Dialect, Located};

const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];

/// Ansible reads the first of `name`, `name.yml`, `name.yaml` and `name.json`, and no other.
pub fn load(directory: &Path, name: &str, hidden: &mut Vec<(PathBuf, PathBuf)>) -> Result<Variables> {
    let mut variables = Variables::default();
    let candidates = ENDINGS.iter().map(|ending| directory.join(format!("{name}{ending}")));
    let mut found = candidates.filter(|path| !name.contains(['/', '\\']) && !name.starts_with('.') && path.exists());
    let Some(first) = found.next() else { return Ok(variables) };
    hidden.extend(found.map(|path| (path, first.clone())));
    for entry in WalkDir::new(&first)
        .follow_links(true)
        .sort_by(|a, b| a.file_name().cmp(b.file_name()))
        .into_iter()
        .filter_entry(is_loaded)
    {
        let entry = entry.in_file(&first)?;
        if !entry.file_type().is_file() {
            continue;
        }
        let (text, origin) = (read_text(entry.path()).in_file(entry.path())?, Origin::of_file(entry.path()));
        if text.starts_with("$ANSIBLE_VAULT;") {
            variables.vault = Some(origin);
        } else {
            let file = parse_map(&text, &origin)?;
            variables.add(Variable::all_in(&file));
            variables.files.push(file);
        }
    }
    Ok(variables)
}

fn is_loaded(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let ending = name.rfind('.').map_or("", |dot| &name[dot..]);
    let fits = if entry.file_type().is_dir() { ending.is_empty() } else { ENDINGS.contains(&ending) };
    entry.depth() == 0 || (fits && !name.starts_with('.') && !name.ends_with('~'))
}

/// Reads a file that must hold one map, or nothing.
pub fn parse_map(text: &str, origin: &Origin) -> Result<Located> {
    let at = |offset| origin.at(Position::START.advance(text, 0..offset)).location();
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let document = yaml::parse(text, if is_json { Dialect::Json } else { Dialect::Ansible }).map_err(|error| {
        match error.cause {
            yaml::Cause::Template => Error::at(&at(error.offset), "a value that starts with Jinja must be quoted"),
            cause => Error::at(&at(error.offset), cause),
        }
    })?;
    if let Some(offset) = document.unread {
        return Err(Error::at(&at(offset), "Ansible reads one document from a file, and this is outside it"));
    }
    if !document.root().is_map() && !document.root().is_empty() {
        return Err(Error::at(
            &at(document.root().span().start as usize),
            format!("expected a map, not {}", document.root().kind().described()),
        ));
    }
    Ok(Located::root(document, origin.clone()))
}
