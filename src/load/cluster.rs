//! Reads all the files of one cluster.

use std::sync::Arc;

use serde_json::Value;

use super::discover::ClusterFiles;
use super::document::NotParsed;
use super::{Counts, FileOutcome, Loader, Log, owners, redefinitions, unread};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::parallel;
use crate::base::text::{Place, Text};
use crate::base::words::list;
use crate::catalog::Versions;
use crate::distro::Context;
use crate::model::{Description, Ignore, Malformed, Manifest, Redefinition, Unread};
use crate::yaml::Dialect;

/// What a cluster's manifest files hold.
#[derive(Default)]
pub struct Loaded {
    pub manifests: Vec<Manifest>,
    pub malformed: Vec<Malformed>,
    pub unread: Vec<Unread>,
    pub redefinitions: Vec<Redefinition>,
    pub ignores: Vec<Ignore>,
    pub counts: Counts,
    pub log: Log,
    has_unread_objects: bool,
}

impl Loader<'_> {
    /// Fails only for a broken script.
    pub fn read(&self, files: &ClusterFiles, in_parallel: bool) -> Result<Loaded> {
        let loaded_files = parallel::try_map(&files.manifests, in_parallel, |part| {
            let loaded = self.file(part, files.is_all_rendered);
            (self.count_file)();
            loaded
        })?;
        let mut read = Loaded { unread: files.unread.clone(), ..Loaded::default() };
        let mut documents = Vec::new();
        for (part, file) in files.manifests.iter().zip(loaded_files) {
            match file.skipped {
                Some(reason) => read.log.skip(&part.file, reason),
                None => read.log.files.push(FileOutcome { place: part.file.place.clone(), skipped: None }),
            }
            read.log.failures.extend(file.failures);
            read.ignores.extend(file.ignores);
            read.counts += file.counts;
            read.manifests.extend(file.manifests);
            read.malformed.extend(file.unreadable.into_iter().map(|unreadable| unreadable.malformed));
            read.unread.extend(file.unread);
            read.has_unread_objects |= file.has_unread_objects;
            documents.extend(file.documents);
        }
        read.redefinitions = redefinitions::find(&documents, files.name.is_some());
        read.unread
            .extend(read.manifests.iter().filter_map(|manifest| unread::behind(&manifest.object, &manifest.start)));
        owners::drop_owned(&mut read.manifests);
        read.log.notices.extend(read.manifests.iter().filter_map(|manifest| self.taken_for_a_patch(manifest)));
        if let (true, Some(distribution)) = (files.is_all_rendered, files.distribution) {
            for manifest in &mut read.manifests {
                manifest.installer = Some(distribution.catalog());
            }
        }
        read.log.notices.extend(ambiguity(files, &read.manifests));
        Ok(read)
    }

    /// Never empty.
    pub fn describe(&self, files: &ClusterFiles, read: &Loaded, versions: &Versions) -> Result<Vec<Description>> {
        let mut context = Context {
            workspace: self.workspace,
            manifests: &read.manifests,
            runtime_labels: self.runtime_labels,
            has_unread_objects: read.has_unread_objects,
            versions,
            live_kubernetes: None,
        };
        let mut live_nodes = Vec::new();
        if let Some(dump) = &files.dump {
            for live in dump.describe(&context)? {
                live_nodes.extend(live.live_nodes);
                context.live_kubernetes = context.live_kubernetes.or(live.kubernetes);
            }
        }
        let mut descriptions = match &files.definition {
            Some(definition) => definition.describe(&context)?,
            None => vec![Description { kubernetes: context.kubernetes(None), ..Description::default() }],
        };
        if let Some((last, others)) = descriptions.split_last_mut() {
            for description in others {
                description.live_nodes.clone_from(&live_nodes);
            }
            last.live_nodes = live_nodes;
        }
        Ok(descriptions)
    }

    pub fn load(&self, workload: &Value, dialect: Dialect, start: &Place) -> Result<Manifest> {
        let text = Arc::new(Text::new(workload.to_string()));
        let parsed = match self.document(&text, 0..text.as_str().len(), dialect) {
            Ok(parsed) => parsed,
            Err(NotParsed::Script(error)) => return Err(error),
            Err(NotParsed::Syntax(error)) => return Err(Diagnostic::at(start, error.cause)),
        };
        let own = parsed.objects.first().ok_or_else(|| Diagnostic::at(start, "this gives no workload"))?;
        Ok(Manifest::read(Arc::clone(&own.object), Arc::clone(&own.checks), start.clone()))
    }
}

fn ambiguity(files: &ClusterFiles, manifests: &[Manifest]) -> Option<Notice> {
    if files.candidates.is_empty() {
        return None;
    }
    let addon = manifests.iter().find(|manifest| manifest.object.addon.is_some())?;
    let problem = format!("cannot tell whether addons such as these belong to {}", list(&files.candidates, "or"));
    let next_step = "use --nodes, --inventory or a [[cluster]] in the config";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &addon.start.whole_file(), problem, next_step))
}
