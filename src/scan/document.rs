//! All the work on one document that does not depend on its file or cluster.

use std::slice::SliceIndex;
use std::sync::Arc;

use super::Scanner;
use crate::cluster::Flaw;
use crate::diagnostic::Error;
use crate::finding::Level;
use crate::kube::{self, NonObject, Object};
use crate::report::Summary;
use crate::rule::{Tier, Violation};
use crate::suppress;
use crate::text::Text;
use crate::yaml::{self, Dialect, SyntaxError};

/// The tree lives on only in `objects`, so that of a faultless CRD is freed at once.
pub struct Linted {
    pub source: Arc<Text>,
    /// Only those that a later step needs.
    pub objects: Vec<Arc<LintedObject>>,
    pub counts: Summary,
    pub non_objects: Vec<NonObject>,
    pub unread: Option<usize>,
    pub aliased: usize,
    /// Where ignore comments stand.
    pub comments: Vec<usize>,
}

pub struct LintedObject {
    pub object: Arc<Object>,
    /// Each with the index of its rule.
    pub violations: Vec<(usize, Violation)>,
    pub flaws: Arc<[Flaw]>,
}

impl Linted {
    /// Roughly, the memory that it holds.
    pub fn bytes(&self) -> usize {
        const PER_OBJECT: usize = 3000;
        let tree = self.objects.first().map_or(0, |first| first.object.document.tree_bytes());
        size_of::<Self>() + self.source.as_str().len() + tree + self.objects.len() * PER_OBJECT
    }
}

pub enum NotLinted {
    Syntax(SyntaxError),
    Script(Error),
}

impl Scanner<'_> {
    pub(super) fn document(
        &self,
        file: &Arc<Text>,
        part: impl SliceIndex<str, Output = str>,
        dialect: Dialect,
    ) -> Result<Arc<Linted>, NotLinted> {
        let text = &file.as_str()[part];
        self.cache.get_or(text, dialect, || {
            // A dump of a live cluster is one document, and too large to hold twice.
            let is_whole = text.len() == file.as_str().len();
            let parsed = if is_whole { yaml::parse_shared(file, dialect) } else { yaml::parse(text, dialect) };
            let document = Arc::new(parsed.map_err(NotLinted::Syntax)?);
            let (objects, non_objects) = kube::objects_in(&document);
            let (mut kept, mut counts) = (Vec::new(), Summary::default());
            for object in objects.into_iter().filter(|object| !object.is("", "Config")) {
                let linted = self.object(object).map_err(NotLinted::Script)?;
                counts += Summary::of(&linted.object);
                kept.extend(
                    (!linted.violations.is_empty() || self.is_needed(&linted.object)).then(|| Arc::new(linted)),
                );
            }
            Ok(Linted {
                source: Arc::clone(document.source()),
                objects: kept,
                counts,
                non_objects,
                unread: document.unread,
                aliased: document.aliased,
                comments: document.find_in_comments(suppress::MARKER),
            })
        })
    }

    fn is_needed(&self, object: &Object) -> bool {
        let is_source =
            matches!(object.id.kind.as_str(), "Node" | "Cluster" | "InstanceGroup" | "NodePool" | "LimitRange");
        object.workload.is_some() || is_source || self.keeps_all_objects
    }

    fn object(&self, mut object: Object) -> Result<LintedObject, Error> {
        self.settings.recognizer.recognize(&mut object);
        let object = Arc::new(object);
        let (mut violations, mut flaws, mut found) = (Vec::new(), Vec::new(), Vec::new());
        for (index, rule) in self.settings.rules.enabled() {
            if let Err(error) = rule.rule.check_object(&object, &rule.options, &mut found) {
                // A script may count on the types that Kubernetes promises. An object that breaks
                // them is rejected anyway, and that finding is of more use than this error.
                if object.workload.as_ref().is_none_or(|workload| !workload.is_mistyped()) {
                    return Err(error);
                }
            }
            for violation in found.drain(..) {
                if rule.rule.meta().tier == Tier::Validity && violation.ceiling == Level::Error {
                    flaws.extend(
                        violation
                            .fields_in(&object)
                            .into_iter()
                            .map(|field| Flaw { field, rejected: violation.rejected }),
                    );
                }
                violations.push((index, violation));
            }
        }
        Ok(LintedObject { object, violations, flaws: flaws.into() })
    }
}
