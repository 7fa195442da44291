//! What `-e` gives: `KEY=VALUE` pairs, a map in JSON or YAML, or `@FILE`.

use std::path::Path;

use super::vars_files::{Loader, parse_map};
use super::{Inventory, Variable};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;
use crate::workspace::Workspace;
use crate::yaml::Located;

/// Stands for a block of Jinja while the words are split. It is a noncharacter, so no text has it.
const JINJA: char = '\u{fdd0}';

/// Splits as a shell would, except within Jinja. Mirrors `split_args` in ansible-core 2.18.
fn words_in(argument: &str) -> Option<Vec<String>> {
    let (mut masked, mut blocks, mut rest) = (String::new(), Vec::new(), argument);
    let delimiters = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];
    while let Some((start, close)) = delimiters.iter().filter_map(|(open, close)| Some((rest.find(open)?, close))).min()
    {
        let end = start + rest[start..].find(close)? + close.len();
        masked.push_str(&rest[..start]);
        masked.push(JINJA);
        blocks.push(&rest[start..end]);
        rest = &rest[end..];
    }
    let mut blocks = blocks.into_iter();
    let mut unmask = |word: &String| -> String {
        word.chars()
            .map(|c| if c == JINJA { blocks.next().unwrap_or_default().to_owned() } else { c.to_string() })
            .collect()
    };
    Some(shlex::split(&(masked + rest))?.iter().map(&mut unmask).collect())
}

/// Adds the `-e` arguments to the inventory. Errors never quote an argument, which may hold a
/// password.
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
            for word in words_in(argument).ok_or_else(malformed)? {
                let (name, value) = word.split_once('=').ok_or_else(malformed)?;
                // Unlike in an INI file, every value is text.
                let value = Located::derived(&value.into(), &place)?;
                inventory.extra.add([Variable { name: name.to_owned(), value }]);
            }
        }
    }
    Ok(())
}
