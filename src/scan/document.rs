//! All the work on one document that does not depend on its file or cluster.

use std::sync::Arc;

use super::Scanner;
use crate::cluster::Flaw;
use crate::error::Error;
use crate::finding::Level;
use crate::kube::{self, Object, Stray};
use crate::rule::{Tier, Violation};
use crate::triage;
use crate::yaml::{self, Dialect, Document, SyntaxError};

pub struct Linted {
    pub document: Arc<Document>,
    pub objects: Vec<Arc<LintedObject>>,
    pub strays: Vec<Stray>,
    /// Where ignore comments stand.
    pub comments: Vec<usize>,
}

pub struct LintedObject {
    pub object: Arc<Object>,
    /// Each with the index of its rule.
    pub violations: Vec<(usize, Violation)>,
    pub flaws: Arc<[Flaw]>,
}

pub enum NotLinted {
    Syntax(SyntaxError),
    Script(Error),
}

impl Scanner<'_> {
    pub(super) fn document(&self, text: &str, dialect: Dialect) -> Result<Arc<Linted>, NotLinted> {
        self.cache.get_or(text, dialect, || {
            let document = Arc::new(yaml::parse(text, dialect).map_err(NotLinted::Syntax)?);
            let (objects, strays) = kube::objects_in(&document);
            let objects = objects.into_iter().map(|object| self.object(object).map(Arc::new)).collect::<Result<_, _>>();
            Ok(Linted {
                objects: objects.map_err(NotLinted::Script)?,
                strays,
                comments: document.find_in_comments(triage::MARKER),
                document,
            })
        })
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
