//! What holds for a manifest that is filled in before it is applied.

use std::ops::Range;

use super::Loader;
use crate::base::text::placeholder;
use crate::catalog::{ADDONS, Catalog};
use crate::distro::{self, FileKind};
use crate::kube;
use crate::workspace::File;
use crate::yaml::{self, Chunk, Dialect};

/// Every object of a live dump has it, in YAML or in JSON.
const LIVE_MARKS: [&str; 2] = [" uid: ", "\"uid\":"];

/// How to read the documents of one file.
#[derive(Default)]
pub struct Templating {
    may_have_placeholders: bool,
    /// Its name or its directory says that it is a template.
    pub is_declared: bool,
    /// Whether a chart is installed at all, and with which values, is decided elsewhere.
    pub is_in_chart: bool,
    conditional: Vec<Range<usize>>,
}

impl Loader<'_> {
    pub(super) fn templating(&self, file: &File, text: &str, is_rendered: bool) -> Templating {
        let mut templating = Templating::default();
        // What was rendered is meant to be complete, whatever is left in it.
        if is_rendered || file.is_piped() {
            return templating;
        }
        // Generated text is shown under the name of its source, which says nothing about that text.
        let is_source = !file.place.is_generated();
        templating.is_in_chart = is_source
            && file.directory().ancestors().any(|directory| {
                directory.ends_with("templates") && self.workspace.exists(&directory.with_file_name("Chart.yaml"))
            });
        templating.is_declared = templating.is_in_chart || (is_source && file.is_named_as_template());
        templating.may_have_placeholders = may_hold_unknown(text);
        if templating.may_have_placeholders {
            templating.conditional = yaml::conditional_ranges(text);
        }
        templating
    }
}

fn may_hold_unknown(text: &str) -> bool {
    placeholder::is_in(text) || text.contains("ENC[")
}

impl Templating {
    pub fn dialect(&self, chunk: &Chunk, source: &str) -> Dialect {
        if !self.may_have_placeholders || !may_hold_unknown(source) {
            return chunk.dialect;
        }
        let is_live = LIVE_MARKS.iter().any(|mark| source.contains(mark)) && source.contains("resourceVersion");
        let is_rendered = !self.is_declared
            && distro::ALL.iter().any(|distribution| distribution.catalog().has_labelled_text(source));
        if is_live || is_rendered { chunk.dialect } else { Dialect::Template }
    }

    /// Whether the template may leave out, or repeat, the text at this offset of the file.
    pub fn is_conditional(&self, offset: usize) -> bool {
        let next = self.conditional.partition_point(|range| range.end <= offset);
        self.conditional.get(next).is_some_and(|range| range.contains(&offset))
    }
}

/// The catalog of the distribution whose cluster the text defines.
pub fn defined_distribution(file: &File, text: &str) -> Option<&'static Catalog> {
    let mut all = distro::ALL.iter();
    all.find(|distribution| distribution.recognize_text(file, text) == Some(FileKind::DefiningObjects))
        .map(|distribution| distribution.catalog())
}

/// Judges by text alone, for a template that does not parse.
pub fn may_define_addon(text: &str) -> bool {
    let mut marks = ADDONS.namespaces.iter().chain(&ADDONS.priority_classes);
    kube::mentions_kind(text, &["DaemonSet", "Deployment", "StatefulSet"]) && marks.any(|mark| text.contains(mark))
}
