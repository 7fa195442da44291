//! Recognises the programs that define a cluster or an addon, such as Terraform and jsonnet.

use crate::base::text::Position;
use crate::catalog::{ADDONS, Program};
use crate::distro;
use crate::model::{Unread, UnreadCause};
use crate::workspace::File;

pub struct UnreadProgram {
    pub unread: Unread,
    /// If set, the program is reported only when the scan finds no cluster of this distribution.
    pub fallback_for: Option<&'static str>,
}

pub fn may_be_program(file: &File) -> bool {
    let mut programs = distro::ALL.iter().flat_map(|distribution| &distribution.catalog().program);
    programs.any(|program| has_extension_of(file, program))
}

pub fn recognize(file: &File, text: &str) -> Option<UnreadProgram> {
    for catalog in distro::ALL.iter().map(|distribution| distribution.catalog()) {
        for program in catalog.program.iter().filter(|program| has_extension_of(file, program)) {
            if let Some(line) = marked_line(program, text) {
                let place = file.place.at(Position { line, column: 1 });
                return Some(UnreadProgram {
                    unread: Unread::new(&place, UnreadCause::Program(program), &program.help),
                    fallback_for: if program.is_fallback { Some(&catalog.name) } else { None },
                });
            }
        }
    }
    None
}

/// A file with no extension, such as `Makefile`, is matched by its whole name.
fn has_extension_of(file: &File, program: &Program) -> bool {
    program.endings.iter().any(|extension| extension == file.extension() || extension == file.name())
}

/// The line of the first mark, if the text has them all.
fn marked_line(program: &Program, text: &str) -> Option<u32> {
    if !program.marks.iter().all(|mark| text.contains(mark)) {
        return None;
    }
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.starts_with('#') || line.starts_with("//") || !line.contains(&program.marks[0]) {
            continue;
        }
        let last_word = line.rsplit([' ', '=']).next().unwrap_or_default().trim_matches(['"', '\'']);
        if !program.names_chart || ADDONS.is_chart(last_word) {
            return Some(number);
        }
    }
    None
}
