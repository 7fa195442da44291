//! What `-e` gives: `KEY=VALUE` pairs, a map in JSON or YAML, or `@FILE`.

use std::path::Path;

use super::vars_files::{Loader, parse_map};
use super::{Inventory, Variable};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;
use crate::workspace::Workspace;
use crate::yaml::Located;

/// No message quotes an argument, which may hold a password.
pub fn read_extra_variables(inventory: &mut Inventory, arguments: &[String], workspace: &Workspace) -> Result<()> {
    let place = Place::unsaved("--extra-vars");
    for argument in arguments {
        if let Some(path) = argument.strip_prefix('@') {
            let mut loader = Loader { workspace, hidden: &mut inventory.hidden, texts: &mut inventory.texts };
            loader.load_file(Path::new(path), &mut inventory.extra)?;
        } else if argument.starts_with(['{', '[']) {
            inventory.extra.add(Variable::all_in(&parse_map(argument, &place)?));
        } else {
            let malformed = || Diagnostic::at(&place, "expected KEY=VALUE, a map or @FILE");
            for word in shlex::split(argument).ok_or_else(malformed)? {
                let (name, value) = word.split_once('=').ok_or_else(malformed)?;
                // Unlike in an INI file, every value is text.
                let value = Located::derived(&value.into(), &place)?;
                inventory.extra.add([Variable { name: name.to_owned(), value }]);
            }
        }
    }
    Ok(())
}
