//! Inventories in INI form. Mirrors the `ini` inventory plugin of ansible-core 2.18.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Inventory, Variable, host_pattern, python};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{Place, Text};
use crate::base::words::code;
use crate::yaml::Located;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Variables,
    Children,
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    text: &'a Text,
    file: &'a Place,
    group: usize,
    section: Section,
    declared: BTreeSet<&'a str>,
    /// Groups that were used, and must be declared somewhere.
    used: Vec<(&'a str, Place)>,
}

pub fn read(inventory: &mut Inventory, text: &str, file: &Place) -> Result<()> {
    let text = Text::new(text);
    let group = inventory.group("ungrouped");
    let mut reader = Reader {
        inventory,
        text: &text,
        file,
        group,
        section: Section::Hosts,
        declared: BTreeSet::new(),
        used: Vec::new(),
    };
    let mut offset = 0;
    // The lines after a faulty one are still read, for their variables.
    let mut first_error = None;
    for whole in text.as_str().split_inclusive(['\n', '\r']) {
        let line = whole.trim();
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            match reader.line(line, offset + whole.len() - whole.trim_start().len()) {
                Err(error) if error.is_over_limit => return Err(error),
                // In a line that does not parse, nothing tells which part is a password.
                Err(error) => {
                    _ = first_error.get_or_insert(Diagnostic { place: error.place.without_excerpt(), ..error })
                }
                Ok(()) => {}
            }
        }
        offset += whole.len();
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    match reader.used.iter().find(|(name, _)| !reader.declared.contains(name)) {
        Some((name, at)) => Err(Diagnostic::at(at, format!("the group {} is not declared", code(name)))
            .help(format!("add a [{name}] section"))),
        None => Ok(()),
    }
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_end()
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == ':' || c == ']' || c.is_whitespace())
}

impl<'a> Reader<'a> {
    /// Quotes only `range`: the rest of a host's line often holds its password.
    fn locate(&self, range: Range<usize>) -> Place {
        self.text.locate(self.file, range.clone().into(), Some(range.into()))
    }

    fn line(&mut self, line: &'a str, offset: usize) -> Result<()> {
        let here = self.locate(offset..offset + line.len());
        if let Some(header) = without_comment(line).strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return self.header(header, here);
        }
        match self.section {
            Section::Hosts => self.hosts(line, offset, &here),
            Section::Variables => {
                let (name, value) = line.split_once('=').ok_or_else(|| Diagnostic::at(&here, "expected name=value"))?;
                let variable = variable(name.trim(), value.trim(), here)?;
                self.inventory.add_group_variables(self.group, [variable]);
                Ok(())
            }
            Section::Children if is_group_name(without_comment(line)) => {
                let child = self.refer_to(without_comment(line), here.clone());
                self.inventory.add_child(self.group, child, &here)
            }
            Section::Children => Err(Diagnostic::at(&here, "expected the name of a group")),
        }
    }

    fn refer_to(&mut self, name: &'a str, at: Place) -> usize {
        if !self.inventory.has_group(name) {
            self.used.push((name, at));
        }
        self.inventory.group(name)
    }

    fn header(&mut self, header: &'a str, here: Place) -> Result<()> {
        let (name, section) = match header.split_once(':') {
            None => (header, Section::Hosts),
            Some((name, "hosts")) => (name, Section::Hosts),
            Some((name, "vars")) => (name, Section::Variables),
            Some((name, "children")) => (name, Section::Children),
            Some((_, other)) => {
                return Err(Diagnostic::at(
                    &here,
                    format!("{} is no kind of section; use `vars` or `children`", code(other)),
                ));
            }
        };
        if !is_group_name(name) {
            return Err(Diagnostic::at(&here, "a group's name must not be empty or hold spaces"));
        }
        if section != Section::Variables {
            self.declared.insert(name);
        }
        (self.group, self.section) = (self.refer_to(name, here), section);
        Ok(())
    }

    fn hosts(&mut self, line: &str, offset: usize, here: &Place) -> Result<()> {
        let words = words(line).ok_or_else(|| Diagnostic::at(here, "a quote is not closed"))?;
        let Some(((_, pattern), assignments)) = words.split_first() else { return Ok(()) };
        let mut variables = Vec::new();
        for (range, word) in assignments {
            let at = self.locate(offset + range.start..offset + range.end);
            let (name, value) =
                word.split_once('=').ok_or_else(|| Diagnostic::at(&at, "expected name=value after the host"))?;
            variables.push(variable(name, value, at)?);
        }
        let names = host_pattern::expand(pattern, here)?;
        for name in names.iter() {
            self.inventory.add_host(name, self.group, &variables, here)?;
        }
        Ok(())
    }
}

fn variable(name: &str, value: &str, at: Place) -> Result<Variable> {
    let value = python::literal(value).unwrap_or_else(|| value.into());
    Ok(Variable { name: name.to_owned(), value: Located::derived(&value, &at)? })
}

/// Splits a line as Python's `shlex.split` does with comments on, and gives each word's byte range.
/// `None` if a quote is not closed.
fn words(line: &str) -> Option<Vec<(Range<usize>, String)>> {
    let mut all: Vec<(Range<usize>, String)> = Vec::new();
    let (mut chars, mut quote, mut in_word) = (line.char_indices().peekable(), None, false);
    while let Some((at, c)) = chars.next() {
        if quote.is_none() && c == '#' {
            break;
        }
        if quote.is_none() && matches!(c, ' ' | '\t') {
            in_word = false;
            continue;
        }
        if !std::mem::replace(&mut in_word, true) {
            all.push((at..at, String::new()));
        }
        let (range, word) = all.last_mut()?;
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), c) if open == c => quote = None,
            (None, '\\') => word.push(chars.next()?.1),
            (Some('"'), '\\') => {
                word.push(chars.next_if(|(_, next)| matches!(next, '"' | '\\')).map_or(c, |(_, next)| next))
            }
            _ => word.push(c),
        }
        range.end = chars.peek().map_or(line.len(), |(next, _)| *next);
    }
    if quote.is_none() { Some(all) } else { None }
}

/// The name and the value of a plain `name=value` at the start of `text`: one word, perhaps in
/// quotes, which means the same on a host's line and in a `vars` section.
pub fn assignment_at(text: &str) -> Option<(Range<usize>, Option<Range<usize>>)> {
    let line = text.lines().next()?;
    let (name, rest) = line.split_once('=')?;
    let value = rest.trim_start().split([' ', '\t']).next()?;
    let bare = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(value);
    let after = rest.trim_start()[value.len()..].trim();
    let is_plain = bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        && (after.is_empty() || after.contains('='));
    let start = line.len() - rest.trim_start().len() + (value.len() - bare.len()) / 2;
    let value = if is_plain { Some(start..start + bare.len()) } else { None };
    Some((0..name.trim_end().len(), value))
}
