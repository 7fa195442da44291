//! Inventories in YAML or JSON. Mirrors the `yaml` inventory plugin of ansible-core 2.18.

use std::path::Path;

use super::vars_files::parse_map;
use super::{Inventory, Variable, host_pattern};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{Place, Position};
use crate::base::words::code;
use crate::yaml::{self, Cause, Dialect, Located, Node};

/// Ansible tries its YAML plugin first, and falls back to INI whatever the file is called.
pub fn is_yaml(path: &Path, text: &str) -> bool {
    let is_map = || yaml::parse(text, Dialect::Ansible).is_ok_and(|document| document.root().is_map());
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yml" | "yaml" | "json") => !text.lines().any(is_ini_section) || is_map(),
        Some("ini") => false,
        _ => is_map(),
    }
}

fn is_ini_section(line: &str) -> bool {
    line.starts_with('[') && line.contains(']')
}

pub fn read(inventory: &mut Inventory, text: &str, file_place: &Place) -> Result<()> {
    let file = parse_map(text, file_place)?;
    for (name, body) in file.node().entries() {
        match expect_map(&file, name) {
            Ok(()) => _ = group(inventory, &file, name, body)?,
            Err(warning) => inventory.warnings.push(warning),
        }
    }
    match file.document.logic {
        Some(offset) => Err(Diagnostic::at(&file_place.at(Position::START.advance(text, 0..offset)), Cause::Template)),
        None => Ok(()),
    }
}

fn expect_map(file: &Located, name: Node<'_>) -> Result<()> {
    let value = name.value();
    if value.is_map() || value.is_null() {
        return Ok(());
    }
    Err(Diagnostic::at(
        &file.place_of(name),
        format!("{} must be a map, not {}", code(name.text()), value.kind().described()),
    ))
}

/// The names in a `hosts` or `children` section, with their bodies. A lone name may stand for it.
fn members<'a>(file: &Located, section: Node<'a>) -> Result<Vec<(Node<'a>, Option<Node<'a>>)>> {
    if section.value().as_str().is_some() {
        return Ok(vec![(section.value(), None)]);
    }
    expect_map(file, section)?;
    section.value().entries().map(|(name, body)| expect_map(file, name).map(|()| (name, Some(body)))).collect()
}

fn group(inventory: &mut Inventory, file: &Located, name: Node<'_>, body: Node<'_>) -> Result<usize> {
    expect_map(file, name)?;
    let group_index = inventory.group(name.text());
    for (section, content) in body.entries() {
        match section.text() {
            "vars" => {
                expect_map(file, section)?;
                inventory.add_group_variables(group_index, Variable::all_in(&file.to(content)));
            }
            "children" => {
                for (name, body) in members(file, section)? {
                    let child = match body {
                        Some(body) => group(inventory, file, name, body)?,
                        None => inventory.group(name.text()),
                    };
                    inventory.add_child(group_index, child, &file.place_of(name))?;
                }
            }
            "hosts" => {
                for (pattern, body) in members(file, section)? {
                    let at = file.place_of(pattern);
                    let variables: Vec<Variable> =
                        body.map(|body| Variable::all_in(&file.to(body)).collect()).unwrap_or_default();
                    for name in host_pattern::expand(pattern.text(), &at)? {
                        inventory.add_host(&name, group_index, &variables, &at)?;
                    }
                }
            }
            other => {
                let cause = format!("Ansible skips {}: a group holds only `hosts`, `children` and `vars`", code(other));
                inventory.warnings.push(Diagnostic::at(&file.place_of(section), cause));
            }
        }
    }
    Ok(group_index)
}
