//! Reads all the files of one cluster.

use std::path::Path;

use super::discover::ClusterFiles;
use super::file::{LoadedDocument, LoadedFile};
use super::{Counts, Loader, Log, owners, redefinitions, role, unread};
use crate::base::diagnostic::{Notice, NoticeKind, Result};
use crate::base::parallel;
use crate::base::text::Place;
use crate::base::words::list;
use crate::distro::{Assumptions, Context};
use crate::model::{Description, Ignore, Malformed, Manifest, Redefinition, RefusedRender, Role, Unread, UnreadKey};
use crate::render;

/// What a cluster's manifest files hold.
#[derive(Default)]
pub struct Loaded {
    pub manifests: Vec<Manifest>,
    pub patches: Vec<Manifest>,
    pub malformed: Vec<Malformed>,
    pub unread: Vec<Unread>,
    pub refused_renders: Vec<RefusedRender>,
    pub unread_keys: Vec<UnreadKey>,
    pub redefinitions: Vec<Redefinition>,
    /// The kustomizations, deployers and patches of its addons, none of which is applied.
    pub unapplied: Vec<Place>,
    pub ignores: Vec<Ignore>,
    pub counts: Counts,
    pub log: Log,
    has_unread_objects: bool,
    /// Kept until the last file is read, to find what is defined twice.
    documents: Vec<LoadedDocument>,
}

impl Loaded {
    pub(super) fn add_file(&mut self, file: LoadedFile, files: &ClusterFiles) {
        self.log.failures.extend(file.failures);
        self.ignores.extend(file.ignores);
        self.counts += file.counts;
        for manifest in file.manifests {
            self.add(manifest, files);
        }
        self.malformed.extend(file.unreadable.into_iter().map(|unreadable| unreadable.malformed));
        self.unread.extend(file.unread);
        self.has_unread_objects |= file.has_unread_objects;
        self.documents.extend(file.documents);
    }

    /// Works out what needs all of the cluster's files, the rendered ones too.
    pub fn finish(&mut self, files: &ClusterFiles) {
        self.redefinitions = redefinitions::find(&std::mem::take(&mut self.documents), files.name.is_some());
        let is_followed =
            |manifest: &&Manifest| files.all_roots.is_some() && render::is_read_as_release(&manifest.object);
        let unfollowed = self.manifests.iter().filter(|manifest| !is_followed(manifest));
        self.unread.extend(unfollowed.flat_map(|manifest| unread::behind(&manifest.object, &manifest.start)));
        owners::drop_owned(&mut self.manifests);
        self.log.notices.extend(ambiguity(files, &self.manifests));
    }

    fn add(&mut self, mut manifest: Manifest, files: &ClusterFiles) {
        let patches = &files.patches;
        let object = &manifest.object;
        let path = manifest.start.file().unwrap_or(Path::new(""));
        if object.is_simulated() || manifest.role == Role::Source || unread::is_behind(object) {
            self.unapplied.extend(patches.applied_to(path).cloned());
            self.unapplied.extend((manifest.role == Role::Patch).then(|| manifest.start.whole_file()));
        }
        if manifest.role == Role::Patch {
            if !patches.names(path) {
                let lacks = if object.is_static_pod() { "no image" } else { "no selector and no pod labels" };
                let problem = format!("{} has {lacks}, so it was read as a patch", object.id.name());
                let next_step = "if it is a whole workload, add what it lacks, as the API server refuses it like this";
                self.log.notices.push(Notice::new(NoticeKind::UncheckedText, &manifest.start, problem, next_step));
            }
            self.patches.push(manifest);
            return;
        }
        if let Some(patched) = patches.of(path, &object.id).filter(|_| !files.applies_as_it_is(path)) {
            if let Some(pod) = object.pod() {
                manifest.open_fields.extend(patched.fields_of(pod));
                let problem = "this kustomization was not built, so the fields that its patches set count as unknown";
                let next_step = match files.all_roots {
                    Some(_) => "build it yourself, and check the output",
                    None => "run with --render",
                };
                self.log.notices.push(Notice::new(
                    NoticeKind::UncheckedText,
                    patched.kustomization,
                    problem,
                    next_step,
                ));
            }
            manifest.patched_keys = patched.words;
        }
        self.manifests.push(manifest);
    }
}

impl Loader<'_> {
    /// Fails only for a broken script.
    pub fn read(&self, files: &ClusterFiles, in_parallel: bool) -> Result<Loaded> {
        let parts: Vec<_> = files.manifests.iter().zip(role::of_files(files, self.workspace)).collect();
        let loaded_files = parallel::try_map(&parts, in_parallel, |(part, evidence)| {
            let loaded = self.file(part, *evidence);
            (self.count_file)();
            loaded
        })?;
        let mut read = Loaded { unread: files.unread.clone(), ..Loaded::default() };
        for (part, file) in files.manifests.iter().zip(loaded_files) {
            match file.skipped {
                Some(reason) => read.log.skip(&part.file, reason),
                None => read.log.read(&part.file, file.evidence.clone()),
            }
            read.add_file(file, files);
        }
        Ok(read)
    }

    /// Never empty.
    pub fn describe(
        &self,
        files: &ClusterFiles,
        read: &Loaded,
        assumptions: Assumptions<'_>,
    ) -> Result<Vec<Description>> {
        let mut context = Context {
            workspace: self.workspace,
            manifests: &read.manifests,
            runtime_labels: self.runtime_labels,
            has_unread_objects: read.has_unread_objects,
            assumptions,
            live_kubernetes: None,
            pins: self.pins,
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
}

fn ambiguity(files: &ClusterFiles, manifests: &[Manifest]) -> Option<Notice> {
    if files.candidates.is_empty() {
        return None;
    }
    let addon = manifests.iter().find(|manifest| manifest.object.addon.is_some())?;
    let problem = format!("cannot tell whether addons such as these belong to {}", list(&files.candidates, "or"));
    let next_step = "use --nodes, --inventory or a [[cluster]] in the config";
    Some(Notice::new(NoticeKind::AmbiguousCluster, &addon.start.as_written().whole_file(), problem, next_step))
}
