//! `group_vars` and `host_vars`. Mirrors `DataLoader.find_vars_files` in ansible-core 2.18.

use std::path::Path;
use std::sync::Arc;

use super::inventory::{FileText, HiddenFile};
use super::{Variable, Variables};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::opaque::Opaque;
use crate::base::text::{Place, Position, Text};
use crate::workspace::{Kind, Workspace};
use crate::yaml::{self, Dialect, Located};

const EXTENSIONS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
/// A link may lead back up, and Ansible too gives up at some depth.
const DEEPEST: usize = 16;

pub struct Loader<'a> {
    pub workspace: &'a Workspace,
    pub hidden: &'a mut Vec<HiddenFile>,
    pub texts: &'a mut Vec<FileText>,
}

impl Loader<'_> {
    /// Ansible reads the first of `name`, `name.yml`, `name.yaml` and `name.json`, and no other.
    pub fn load(&mut self, directory: &Path, name: &str) -> Variables {
        let mut variables = Variables::default();
        if name.contains(['/', '\\']) || name.starts_with('.') {
            return variables;
        }
        let candidates = EXTENSIONS.iter().map(|extension| directory.join(format!("{name}{extension}")));
        let mut found = candidates.filter(|path| self.workspace.exists(path));
        let Some(first) = found.next() else { return variables };
        self.hidden.extend(found.map(|path| HiddenFile { path, hidden_by: first.clone(), scope: name.to_owned() }));
        self.load_path(&first, 0, &mut variables);
        variables
    }

    fn load_path(&mut self, path: &Path, depth: usize, variables: &mut Variables) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        if depth > 0 && (name.starts_with('.') || name.ends_with('~')) {
            return;
        }
        let loaded = match self.workspace.kind(path) {
            Ok(Kind::Directory) if depth == 0 || (extension.is_empty() && depth < DEEPEST) => {
                self.load_directory(path, depth, variables)
            }
            Ok(Kind::File) if depth == 0 || EXTENSIONS.contains(&extension) => self.load_file(path, variables),
            // Ansible passes over a link that leads nowhere.
            _ => Ok(()),
        };
        if let Err(error) = loaded {
            variables.unread = Some(Place::of_file(path));
            variables.errors.push(error);
        }
    }

    fn load_directory(&mut self, path: &Path, depth: usize, variables: &mut Variables) -> Result<()> {
        for entry in self.workspace.list(path)? {
            self.load_path(&entry.path, depth + 1, variables);
        }
        Ok(())
    }

    pub fn load_file(&mut self, path: &Path, variables: &mut Variables) -> Result<()> {
        let text = self.workspace.read(path)?.text;
        let file = Place::of_file(path);
        if Opaque::of(text.as_str()).is_some() {
            variables.unread = Some(file.clone());
            self.texts.push(FileText { file, text });
            return Ok(());
        }
        let map = parse_map(text.as_str(), &file)?;
        if let Some(offset) = map.document.logic {
            variables.logic.push(file.at(Position::START.advance(text.as_str(), 0..offset)));
            variables.unread = Some(file.clone());
        }
        variables.add(Variable::all_in(&map));
        variables.files.push(map);
        self.texts.push(FileText { file, text });
        Ok(())
    }
}

/// Reads a file that must hold one map, or nothing.
pub fn parse_map(text: &str, file: &Place) -> Result<Located> {
    let at = |offset| file.at(Position::START.advance(text, 0..offset));
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let document = match yaml::parse(text, if is_json { Dialect::Json } else { Dialect::Ansible }) {
        Ok(document) => document,
        Err(error) if error.cause == yaml::Cause::Template && text[error.offset..].starts_with("{{") => {
            return Err(Diagnostic::at(&at(error.offset), "a value that starts with Jinja must be quoted"));
        }
        // Something else may fill the file in before Ansible reads it.
        Err(error) => {
            yaml::parse_template(&Arc::new(Text::new(text)), Dialect::Ansible).map_err(|_| match error.cause {
                yaml::Cause::Limit(limit) => Diagnostic::over(limit, &at(error.offset)),
                cause => Diagnostic::at(&at(error.offset), cause),
            })?
        }
    };
    if let Some(offset) = document.root().as_str().and_then(|_| text.find(":\u{a0}")) {
        return Err(Diagnostic::at(&at(offset + 1), "a no-break space follows this colon; write a plain one"));
    }
    if let Some(offset) = document.unread {
        return Err(Diagnostic::at(&at(offset), "Ansible reads one document from a file, and this is outside it"));
    }
    if !document.root().is_map() && !document.root().is_empty() {
        return Err(Diagnostic::at(
            &at(document.root().span().start as usize),
            format!("expected a map, not {}", document.root().kind().described()),
        ));
    }
    Ok(Located::root(document, file.at(Position::START)))
}
