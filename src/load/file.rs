//! One file: its objects, and what in it could not be read.

use std::ops::Range;
use std::sync::Arc;

use super::document::{NotParsed, Parsed, ParsedObject};
use super::log::skip;
use super::role::{self, FileEvidence};
use super::split::{Document, SplitFile};
use super::unreadable::{self, Unreadable};
use super::{Counts, Evidence, Loader, template, unread};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits::{ALIASED_NODES_PER_FILE, Limit};
use crate::base::text::Place;
use crate::base::text::opaque::Opaque;
use crate::distro::{self, FilePart};
use crate::model::{Ignore, MalformedCause, Manifest, Unread, UnreadCause};
use crate::yaml::{Cause, Dialect, SyntaxError};

#[derive(Default)]
pub struct LoadedFile {
    /// Only the objects that a later step needs.
    pub manifests: Vec<Manifest>,
    pub documents: Vec<LoadedDocument>,
    pub unreadable: Vec<Unreadable>,
    pub unread: Option<Unread>,
    pub evidence: Vec<Evidence>,
    /// It is a template of the cluster's source, and may give further groups of nodes.
    pub has_unread_objects: bool,
    pub ignores: Vec<Ignore>,
    pub counts: Counts,
    pub skipped: Option<&'static str>,
    pub failures: Vec<Diagnostic>,
}

pub struct LoadedDocument {
    pub parsed: Arc<Parsed>,
    pub start: Place,
    /// The cluster's share of the document. A List may hold other clusters too.
    pub cluster_bytes: Range<usize>,
}

impl Loader<'_> {
    /// Fails only for a broken script.
    pub(super) fn file(&self, part: &FilePart, evidence: FileEvidence) -> Result<LoadedFile> {
        let file = &part.file;
        let mut loaded = LoadedFile::default();
        let split = match self.split(part, evidence.renderer.is_some() || evidence.is_complete) {
            Ok(split) => split,
            Err(error) => return Ok(LoadedFile { failures: vec![error], ..loaded }),
        };
        let SplitFile { text, templating, .. } = &*split;
        // A file that is known by its name alone has not been opened before.
        if let Some(opaque) = Opaque::of(text.as_str()) {
            return Ok(LoadedFile {
                skipped: Some(skip::OPAQUE),
                unread: unread::opaque(file, opaque, text.as_str()),
                ..loaded
            });
        }
        let mut aliased = 0;
        let mut logic = None;
        let mut has_objects = false;
        let mut has_addons = false;
        for Document { chunk, parsed: shared } in split.documents_at(&part.bytes) {
            let source = &text.as_str()[chunk.range.clone()];
            let start = file.place.at(chunk.start);
            let dialect = templating.dialect(chunk, source);
            let in_file = |offset| file.place.at(chunk.start.advance(source, 0..offset));
            let parsed = match &chunk.error {
                Some(_) if dialect == Dialect::Template => {
                    Err(NotParsed::Syntax(SyntaxError { offset: 0, cause: Cause::Template }))
                }
                Some(error) => Err(NotParsed::Syntax(error.clone())),
                None => shared.get().cloned().map_or_else(|| self.document(text, chunk.range.clone(), dialect), Ok),
            };
            match parsed {
                Ok(parsed) => {
                    let is_first_reader = shared.set(Arc::clone(&parsed)).is_ok();
                    if is_first_reader {
                        loaded.counts += parsed.counts;
                    }
                    has_objects |= parsed.counts.objects > 0;
                    has_addons |= parsed.counts.addons > 0;
                    aliased += parsed.aliased;
                    if aliased > ALIASED_NODES_PER_FILE {
                        loaded.failures.push(Diagnostic::at(&start, Limit::Aliases));
                        break;
                    }
                    logic = logic.or(parsed.logic.map(in_file));
                    let is_conditional =
                        parsed.first_key.is_some_and(|key| templating.is_conditional(chunk.range.start + key));
                    let cluster_bytes =
                        part.bytes.start.saturating_sub(chunk.range.start)..part.bytes.end - chunk.range.start;
                    loaded.add_document(LoadedDocument { parsed, start, cluster_bytes }, is_conditional);
                }
                Err(NotParsed::Syntax(error)) if dialect == Dialect::Template && error.cause == Cause::Template => {
                    logic = logic.or(Some(in_file(error.offset)));
                    loaded.has_unread_objects = true;
                }
                Err(NotParsed::Script(error)) => {
                    return Err(Diagnostic { problem: format!("{} (in {start})", error.problem), ..error });
                }
                Err(NotParsed::Syntax(error)) => {
                    loaded.add_syntax_error(source, &start, &error, file.is_named);
                    if matches!(error.cause, Cause::Limit(_)) {
                        break;
                    }
                }
            }
        }

        if logic.is_some() || templating.is_declared {
            let distribution = template::defined_distribution(file, text.as_str());
            let is_of_interest = file.is_named
                || distribution.is_some()
                || has_addons
                || (loaded.has_unread_objects && template::may_define_addon(text.as_str()));
            if !is_of_interest {
                return Ok(LoadedFile { skipped: Some(skip::TEMPLATE), ..LoadedFile::default() });
            }
            loaded.has_unread_objects &= distribution.is_some();
            let help = &distribution.unwrap_or(distro::plain_catalog()).render_template;
            loaded.unread = logic.map(|place| Unread::new(&place, UnreadCause::TemplateLogic, help));
        }
        for manifest in loaded.manifests.iter_mut().filter(|manifest| manifest.object.workload.is_some()) {
            manifest.is_conditional |= templating.is_in_chart;
        }
        loaded.give_roles(evidence);
        if !has_objects && loaded.failures.is_empty() {
            loaded.unreadable.retain(|unreadable| unreadable.resembles_manifest);
            if loaded.unreadable.is_empty() {
                loaded.skipped = Some(skip::NO_OBJECT);
            }
        }
        Ok(loaded)
    }
}

impl LoadedFile {
    fn give_roles(&mut self, file: FileEvidence) {
        for manifest in &mut self.manifests {
            let (evidence, installer) = role::of_object(&manifest.object, file);
            manifest.role = evidence.role();
            manifest.installer = installer
                .filter(|_| manifest.object.workload.is_some() || manifest.object.is("policy", "PodDisruptionBudget"));
            if !self.evidence.contains(&evidence) {
                self.evidence.push(evidence);
            }
        }
        if self.evidence.is_empty() {
            self.evidence.push(file.alone());
        }
        if file.is_named_as_patch {
            // A patch defines nothing, and a list of JSON operations is a valid one.
            self.documents.clear();
            self.unreadable.retain(|unreadable| !matches!(unreadable.malformed.cause, MalformedCause::NoObject { .. }));
        }
    }

    fn add_document(&mut self, document: LoadedDocument, is_conditional: bool) {
        let LoadedDocument { parsed, start, cluster_bytes } = &document;
        self.has_unread_objects |= parsed.may_grow;
        // Clusters may share a List. Its faults and comments are taken once, with its first cluster.
        if cluster_bytes.start == 0 {
            self.add_unreadable_and_ignores(parsed, start);
        }
        for ParsedObject { object, checks } in parsed.objects_in(cluster_bytes) {
            let manifest = Manifest::read(Arc::clone(object), checks.clone(), start.clone());
            self.manifests.push(Manifest { is_conditional, ..manifest });
        }
        // Two branches may define one object.
        if !is_conditional {
            self.documents.push(document);
        }
    }

    fn add_unreadable_and_ignores(&mut self, parsed: &Parsed, start: &Place) {
        let text = &parsed.source;
        for non_object in &parsed.non_objects {
            self.unreadable.push(Unreadable::non_object(text, start, non_object));
        }
        if let Some(offset) = parsed.unread
            && parsed.non_objects.iter().all(|non_object| !non_object.is_text)
        {
            self.unreadable.push(Unreadable::trailing(text, start, offset));
        }
        self.ignores.extend(parsed.comments.iter().filter_map(|offset| Ignore::at(text, start, *offset, true)));
    }

    fn add_syntax_error(&mut self, source: &str, start: &Place, error: &SyntaxError, is_named: bool) {
        let place = unreadable::place_of_error(source, start, error);
        let may_be_manifest = is_named || unreadable::has_identity(source) || source.contains("apiVersion");
        match &error.cause {
            Cause::Unsupported(_) if !may_be_manifest => {}
            Cause::Limit(_) | Cause::Unsupported(_) => self.failures.push(Diagnostic::at(&place, &error.cause)),
            Cause::Invalid(_) | Cause::Template => {
                let mut unreadable = Unreadable::syntax_error(source, &place, error);
                unreadable.resembles_manifest |= is_named;
                self.unreadable.push(unreadable);
            }
        }
    }
}
