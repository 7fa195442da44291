//! All the work on one document that does not depend on its file or cluster.

use std::ops::Range;
use std::sync::Arc;

use super::{Counts, Examined, Loader, role, unread};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{Span, Text};
use crate::distro;
use crate::kube::{self, NonObject, Object, ObjectId};
use crate::model::SharedChecks;
use crate::model::ignore::MARKER;
use crate::yaml::{self, Dialect, SyntaxError};

/// A parsed document. Only `objects` keeps the YAML tree alive, so the tree of a document that no
/// later step needs, such as a valid CRD, is freed at once.
pub struct Parsed {
    pub source: Arc<Text>,
    pub dialect: Dialect,
    /// Only those that a later step needs, in the order of the text.
    pub objects: Vec<ParsedObject>,
    /// Every object that a cluster may define only once.
    pub definitions: Vec<ObjectDefinition>,
    pub counts: Counts,
    pub non_objects: Vec<NonObject>,
    pub unread: Option<usize>,
    pub aliased: usize,
    /// Where a template's logic starts.
    pub logic: Option<usize>,
    /// The offset of its first key, if it has one.
    pub first_key: Option<usize>,
    /// A template may add whole documents here.
    pub may_grow: bool,
    /// The offsets of its ignore comments.
    pub comments: Vec<usize>,
}

pub struct ParsedObject {
    pub object: Arc<Object>,
    pub checks: SharedChecks,
}

pub struct ObjectDefinition {
    pub id: ObjectId,
    pub api_group: String,
    pub is_addon: bool,
    pub span: Span,
    pub name_span: Span,
}

impl Parsed {
    pub fn objects_in(&self, bytes: &Range<usize>) -> &[ParsedObject] {
        starting_in(&self.objects, bytes, |parsed| parsed.object.root().span())
    }

    pub fn definitions_in(&self, bytes: &Range<usize>) -> &[ObjectDefinition] {
        starting_in(&self.definitions, bytes, |definition| definition.span)
    }

    /// Roughly, the memory that it holds.
    pub fn bytes(&self) -> usize {
        const PER_OBJECT: usize = 3000;
        const PER_DEFINITION: usize = 200;
        let tree = self.objects.first().map_or(0, |first| first.object.document.tree_bytes());
        size_of::<Self>()
            + self.source.as_str().len()
            + tree
            + self.objects.len() * PER_OBJECT
            + self.definitions.len() * PER_DEFINITION
    }
}

fn starting_in<'a, T>(sorted: &'a [T], bytes: &Range<usize>, span: impl Fn(&T) -> Span) -> &'a [T] {
    let first_from = |offset| sorted.partition_point(|item| span(item).range().start < offset);
    &sorted[first_from(bytes.start)..first_from(bytes.end)]
}

pub enum NotParsed {
    Syntax(SyntaxError),
    Script(Diagnostic),
}

impl Loader<'_> {
    pub(super) fn document(
        &self,
        file: &Arc<Text>,
        range: Range<usize>,
        dialect: Dialect,
    ) -> Result<Arc<Parsed>, NotParsed> {
        let text = &file.as_str()[range];
        self.cache.get_or(text, dialect, || {
            // A dump of a live cluster is one document, and too large to hold twice.
            let is_whole = text.len() == file.as_str().len();
            let tree = if is_whole { yaml::parse_shared(file, dialect) } else { yaml::parse(text, dialect) };
            let document = Arc::new(tree.map_err(NotParsed::Syntax)?);
            let mut found = kube::objects_in(&document, distro::prints_as_list);
            let root = document.root();
            // The fields that seem to be missing may be in the template lines that were left out.
            if document.logic.is_some() {
                found.non_objects.clear();
            }
            let mut parsed = Parsed {
                source: Arc::clone(document.source()),
                dialect,
                objects: Vec::new(),
                definitions: Vec::new(),
                counts: Counts::default(),
                non_objects: found.non_objects,
                unread: document.unread,
                aliased: document.aliased,
                logic: document.logic,
                first_key: root.entries().next().map(|(key, _)| key.span().start as usize),
                may_grow: document.logic.is_some() && root.may_gain("---"),
                comments: document.find_in_comments(MARKER),
            };
            // `starting_in` needs the order of the text, and an alias has the span of its earlier anchor.
            found.objects.sort_by_key(|object| object.root().span().start);
            // A kubeconfig only looks like an object.
            for object in found.objects.into_iter().filter(|object| !object.is("", "Config")) {
                self.add_object(object, &mut parsed).map_err(NotParsed::Script)?;
            }
            parsed.objects.shrink_to_fit();
            parsed.definitions.shrink_to_fit();
            Ok(parsed)
        })
    }

    fn add_object(&self, mut object: Object, parsed: &mut Parsed) -> Result<(), Diagnostic> {
        self.recognizer.recognize(&mut object);
        let object = Arc::new(object);
        let Examined { checks, is_needed } = (self.examine)(&object)?;
        parsed.counts.objects += 1;
        parsed.counts.workloads += usize::from(object.workload.is_some());
        parsed.counts.addons += usize::from(object.addon.is_some());

        let describes_cluster = distro::ALL.iter().any(|distribution| distribution.reads_object(&object));
        // A static pod is written once for each group of nodes that runs it.
        if let Some(name) = object.root().dig(&["metadata", "name"])
            && !(describes_cluster
                || object.is_static_pod()
                || object.is_live()
                || role::has_the_shape_of_a_patch(&object))
            && object.root().uncertain_part().is_none()
        {
            parsed.definitions.push(ObjectDefinition {
                id: object.id.clone(),
                api_group: object.api_group().to_owned(),
                is_addon: object.addon.is_some(),
                span: object.root().span(),
                name_span: name.span(),
            });
        }
        if is_needed || describes_cluster || unread::is_behind(&object) {
            parsed.objects.push(ParsedObject { object, checks: SharedChecks::done(checks) });
        }
        Ok(())
    }
}
