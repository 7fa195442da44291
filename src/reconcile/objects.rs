//! Makes Kubernetes objects of the workloads that were predicted or brought up to date.
//!
//! Most clusters of a fleet predict the same addons, so equal objects are shared, and with them
//! what the rules find in them.

use std::sync::Arc;

use serde_json::Value;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;
use crate::catalog::Recognizer;
use crate::kube::{self, Object};
use crate::model::{Manifest, Provenance, SharedChecks};
use crate::yaml::{self, Dialect};

/// A fleet has a few dozen distinct addons for each release.
const MOST_SHARED: usize = 500;

pub struct ObjectCache {
    is_on: bool,
    by_text: quick_cache::sync::Cache<(String, Dialect, bool), (Arc<Object>, SharedChecks)>,
}

impl ObjectCache {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, by_text: quick_cache::sync::Cache::new(MOST_SHARED) }
    }
}

#[derive(Clone, Copy)]
pub struct ObjectBuilder<'a> {
    pub cache: &'a ObjectCache,
    pub recognizer: &'a Recognizer,
}

impl ObjectBuilder<'_> {
    /// The manifest is as if it had been read at `start`. No rule has seen it yet, unless it is shared.
    pub(super) fn predicted(self, content: &Value, has_placeholders: bool, start: &Place) -> Result<Manifest> {
        self.manifest(content, has_placeholders, true, start)
    }

    fn manifest(self, content: &Value, has_placeholders: bool, is_predicted: bool, start: &Place) -> Result<Manifest> {
        let dialect = if has_placeholders { Dialect::Template } else { Dialect::Json };
        let key = (content.to_string(), dialect, is_predicted);
        let build =
            || self.object(&key.0, dialect, is_predicted, start).map(|object| (object, SharedChecks::default()));
        let (object, checks) =
            if self.cache.is_on { self.cache.by_text.get_or_insert_with(&key, build) } else { build() }?;
        Ok(Manifest::read(object, checks, start.clone()))
    }

    /// The same manifest with other content. It remembers what was read, since findings point there.
    pub(super) fn changed(self, before: Manifest, content: &Value) -> Result<Manifest> {
        let Manifest { object, checks, .. } =
            self.manifest(content, before.object.document.has_placeholders, before.is_predicted(), &before.start)?;
        let provenance = match &before.provenance {
            Provenance::Read => Provenance::Updated(Box::new(before.clone())),
            other => other.clone(),
        };
        Ok(Manifest { object, checks, provenance, ..before })
    }

    fn object(self, text: &str, dialect: Dialect, is_predicted: bool, start: &Place) -> Result<Arc<Object>> {
        let document = Arc::new(yaml::parse(text, dialect).map_err(|error| Diagnostic::at(start, error.cause))?);
        let object = kube::objects_in(&document, |_| false).objects.pop();
        let mut object = object.ok_or_else(|| Diagnostic::at(start, "this gives no workload"))?;
        object.is_predicted = is_predicted;
        self.recognizer.recognize(&mut object);
        Ok(Arc::new(object))
    }
}
