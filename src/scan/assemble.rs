//! Puts a cluster together from its files: nodes, settings, manifests and predictions.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::document::NotLinted;
use super::file::{Checked, Gap, ScannedFile};
use super::{Outcome, Scanner};
use crate::ansible::Inventory;
use crate::cluster::{Cluster, NodeGroup};
use crate::diagnostic::{Error, InFile, Result};
use crate::discover::{Input, Plan};
use crate::distro::kubespray::stamp::Stamp;
use crate::distro::{self, Declared, Source, kops, kubespray, predict};
use crate::kube::{self, Object};
use crate::report::FileOutcome;
use crate::suppress::{Ignore, MARKER};
use crate::text::{Origin, Text, display_path, read_text};
use crate::words::list;
use crate::yaml::{self, Dialect, Document, Located, SyntaxError};

pub struct Assembled {
    pub cluster: Arc<Cluster>,
    /// In step with the cluster's manifests.
    pub checked: Vec<Checked>,
    pub gaps: Vec<Gap>,
    pub source: Option<Box<dyn Source>>,
}

/// The documents that say what a cluster's nodes are.
#[derive(Default)]
struct Sources {
    kops: kops::Files,
    nodes: Vec<Located>,
}

impl Sources {
    fn add(&mut self, object: &Object, origin: &Origin, plan: &Plan) {
        match kops::part_of(object.root(), origin.path.rsplit('/').next().unwrap_or_default()) {
            Some((_, Some(name))) if plan.kops_name.as_ref().is_some_and(|own| own != name) => {}
            Some((part, _)) => self.kops.add(part, object.placed(origin)),
            None if object.is("", "Node") => self.nodes.push(object.placed(origin)),
            None if object.is("karpenter.sh", "NodePool") => self.kops.node_pools.push(object.placed(origin)),
            None => {}
        }
    }

    /// Reads a file that is not itself linted.
    fn borrow(&mut self, input: &Input, plan: &Plan) -> Result<()> {
        for document in documents_of(input, yaml::parse)? {
            kube::objects_in(&document.document).0.iter().for_each(|object| self.add(object, &document.origin, plan));
        }
        Ok(())
    }
}

fn documents_of(input: &Input, parse: fn(&str, Dialect) -> Result<Document, SyntaxError>) -> Result<Vec<Located>> {
    let text = input.text()?;
    let text = text.as_str();
    let read = |chunk: yaml::Chunk| {
        let (source, origin) = (&text[chunk.range], input.origin.at(chunk.start));
        let document = chunk.error.map_or_else(|| parse(source, chunk.dialect), Err);
        let refuse = |error: SyntaxError| {
            Error::at(&origin.at(chunk.start.advance(source, 0..error.offset)).location(), error.cause)
        };
        Ok(Located::root(document.map_err(refuse)?, origin.clone()))
    };
    yaml::chunks(text).into_iter().map(read).collect()
}

impl Scanner<'_> {
    pub(super) fn assemble(&self, plan: &Plan, files: Vec<ScannedFile>, outcome: &mut Outcome) -> Result<Assembled> {
        let (mut checked, mut gaps) = (Vec::new(), Vec::new());
        for (input, file) in plan.files.iter().zip(files) {
            match file.skipped {
                Some(reason) => outcome.log.skip(input, reason),
                None => outcome.log.files.push(FileOutcome { path: Arc::clone(&input.origin.path), skipped: None }),
            }
            outcome.log.failures.extend(file.failures);
            outcome.ignores.extend(file.ignores);
            outcome.summary += file.counts;
            checked.extend(file.kept);
            gaps.extend(file.gaps);
        }
        outcome.unchecked.extend(gaps.iter().filter(|gap| gap.finding.is_none()).map(|gap| gap.location.clone()));
        drop_owned(&mut checked);
        outcome.log.notices.extend(ambiguity(plan, &checked));

        let declared = self.declared(plan, &checked, outcome).unwrap_or_else(|error| {
            outcome.log.failures.push(error);
            Declared::default()
        });
        outcome.summary.clusters = usize::from(declared.source.is_some() || !declared.nodes.is_empty());
        outcome.log.notices.extend(declared.notices);
        let mut cluster = Cluster {
            name: plan.name.as_deref().map(Arc::from),
            nodes: declared.nodes,
            may_have_other_nodes: declared.may_have_other_nodes,
            manifests: checked.iter().map(|it| it.manifest.clone()).collect(),
            source_faults: declared.faults,
            is_mixed: plan.name.is_none() && has_repeats(&checked),
            ..Cluster::default()
        };
        if let Some(source) = &declared.source {
            self.add_predictions(source.as_ref(), &mut cluster, &mut checked, &mut gaps)?;
        }
        cluster.place_addons();
        Ok(Assembled { cluster: Arc::new(cluster), checked, gaps, source: declared.source })
    }

    fn declared(&self, plan: &Plan, checked: &[Checked], outcome: &mut Outcome) -> Result<Declared> {
        let mut sources = Sources::default();
        checked.iter().for_each(|it| sources.add(&it.manifest.object, &it.manifest.origin, plan));
        plan.borrowed.iter().try_for_each(|input| sources.borrow(input, plan))?;
        for input in &plan.nodeups {
            let group = kops::nodeup_group(input.path()).unwrap_or_default();
            sources.kops.nodeups.extend(
                documents_of(input, kops::parse_nodeup)?
                    .into_iter()
                    .take(1)
                    .map(|document| (group.to_owned(), document)),
            );
        }
        let mut declared = match self.inventory(plan, outcome)? {
            Some(declared) => declared,
            None => sources.kops.declared(&self.settings.runtime_labels).unwrap_or_default(),
        };
        let real_nodes = plan
            .node_dump
            .as_deref()
            .map_or_else(|| distro::read_nodes(&sources.nodes), |dump| dumped_nodes(dump, plan))?;
        if !real_nodes.is_empty() {
            declared.nodes = real_nodes;
            declared.notices.clear();
        }
        Ok(declared)
    }

    fn inventory(&self, plan: &Plan, outcome: &mut Outcome) -> Result<Option<Declared>> {
        let runtime_labels = &self.settings.runtime_labels;
        let stamp = plan
            .stamp
            .as_deref()
            .map(|path| Stamp::read(path).map(|stamp| (stamp.inventory_path(path), stamp)))
            .transpose()?;
        let rendered_from = stamp.as_ref().map(|(inventory, _)| inventory);
        match (plan.inventory.as_ref().or(rendered_from.filter(|path| path.exists())), &stamp) {
            (Some(path), _) => {
                let inventory = Arc::new(kubespray::load(path)?);
                outcome.ignores.extend(ignores_in(&inventory)?);
                Ok(Some(kubespray::declared(inventory, stamp.as_ref().map(|(_, stamp)| stamp), runtime_labels)))
            }
            (None, Some((path, stamp))) => {
                let notices = vec![format!(
                    "the inventory {} no longer exists, so findings cannot point into it",
                    display_path(path)
                )];
                Ok(Some(Declared { nodes: stamp.nodes(Vec::new(), runtime_labels), notices, ..Declared::default() }))
            }
            (None, None) => Ok(None),
        }
    }

    fn add_predictions(
        &self,
        source: &dyn Source,
        cluster: &mut Cluster,
        checked: &mut Vec<Checked>,
        gaps: &mut [Gap],
    ) -> Result<()> {
        let unreadable: Vec<String> = gaps.iter().filter_map(|gap| gap.name.clone()).collect();
        let (predictions, breakages) = predict::predict(source, &cluster.manifests, &unreadable);
        for predicted in predictions {
            let origin = predicted.prediction.anchor.origin.clone();
            let linted =
                self.document(&Arc::new(Text::new(predicted.text)), .., Dialect::Json).map_err(
                    |error| match error {
                        NotLinted::Script(error) => error,
                        NotLinted::Syntax(error) => Error::at(&predicted.prediction.anchor, error.cause),
                    },
                )?;
            let prediction = Some(Arc::new(predicted.prediction));
            for linted in &linted.objects {
                let mut own = Checked::new(linted, &origin);
                own.manifest.prediction.clone_from(&prediction);
                cluster.manifests.push(own.manifest.clone());
                checked.push(own);
            }
        }
        // A file that a variable broke is one fault, seen in two places.
        for predict::Breakage { entry, fault } in breakages {
            let mut is_seen = false;
            for finding in gaps
                .iter_mut()
                .filter(|gap| gap.name.as_ref().is_some_and(|name| entry.is_called(name)))
                .filter_map(|gap| gap.finding.as_mut())
            {
                finding.remedy.settings.extend_from_slice(&fault.remedy.settings);
                finding.remedy.source = finding.remedy.source.take().or(fault.remedy.source.clone());
                (finding.remedy.note, finding.wording.help) =
                    (Some(fault.wording.problem.clone()), fault.wording.help.clone());
                is_seen = true;
            }
            cluster.source_faults.extend((!is_seen).then_some(fault));
        }
        for gap in gaps {
            let (Some(finding), Some(name)) =
                (gap.finding.as_mut().filter(|it| it.remedy.settings.is_empty()), &gap.name)
            else {
                continue;
            };
            finding.remedy = predict::suspects(source, name);
        }
        Ok(())
    }
}

fn ambiguity(plan: &Plan, checked: &[Checked]) -> Option<String> {
    let addon = checked.iter().find(|it| it.manifest.object.addon.is_some() && plan.node_dump.is_none())?;
    let (file, names) = (&addon.manifest.origin.path, list(&plan.candidates, "or"));
    (!plan.candidates.is_empty()).then(|| format!("cannot tell whether addons such as those in {file} belong to {names}; use --nodes, --inventory or a [[cluster]] in the config"))
}

fn dumped_nodes(dump: &Input, plan: &Plan) -> Result<Vec<NodeGroup>> {
    let mut sources = Sources::default();
    sources.borrow(dump, plan)?;
    match sources.nodes.is_empty() {
        true => Err(Error::new(format!("{}: no Node in this file", dump.origin.path))
            .hint("make it with `kubectl get nodes -o yaml`")),
        false => distro::read_nodes(&sources.nodes),
    }
}

fn ignores_in(inventory: &Inventory) -> Result<Vec<Ignore>> {
    let mut ignores = Vec::new();
    for file in inventory.scopes().flat_map(|scope| &scope.beside.files) {
        let comments = file.document.find_in_comments(MARKER).into_iter();
        ignores.extend(comments.filter_map(|offset| Ignore::at(file.document.source(), &file.origin, offset, false)));
    }
    for origin in &inventory.files {
        let path = origin.file.as_deref().unwrap_or(Path::new(""));
        let text = Text::new(read_text(path).in_file(path)?);
        ignores.extend(
            text.as_str().match_indices(MARKER).filter_map(|(offset, _)| Ignore::at(&text, origin, offset, false)),
        );
    }
    Ok(ignores)
}

fn has_repeats(checked: &[Checked]) -> bool {
    let mut seen = BTreeSet::new();
    let mut addons = checked
        .iter()
        .map(|it| &it.manifest.object)
        .filter(|it| it.addon.as_ref().is_some_and(|addon| addon.static_pod.is_none()));
    !addons.all(|object| seen.insert(&object.id))
}

/// In a dump of a live cluster, pods and ReplicaSets repeat their owners. Where the owner is
/// missing, one of them stands for it.
fn drop_owned(checked: &mut Vec<Checked>) {
    let key =
        |object: &Object, kind: &str, name: &str| (object.id.namespace().to_owned(), kind.to_owned(), name.to_owned());
    let mut present: BTreeSet<_> =
        checked.iter().map(|it| &it.manifest.object).map(|it| key(it, &it.id.kind, it.id.name())).collect();
    let top_owner = |object: &Object| {
        let owner = object
            .root()
            .items_at(&["metadata", "ownerReferences"])
            .find(|it| it.str_at(&["kind"]).is_some_and(kube::Workload::is_kind))?;
        let (kind, name) =
            owner.str_at(&["kind"]).zip(owner.str_at(&["name"])).filter(|_| object.workload.is_some())?;
        let deployment = object.label("pod-template-hash").and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'));
        Some([
            key(object, kind, name),
            deployment
                .filter(|_| kind == "ReplicaSet")
                .map_or_else(|| key(object, kind, name), |name| key(object, "Deployment", name)),
        ])
    };
    checked.retain(|it| {
        let Some([owner, top]) = top_owner(&it.manifest.object) else { return true };
        let is_retired = it.manifest.object.workload.as_ref().is_some_and(|workload| workload.replicas == Some(0));
        !is_retired && !present.contains(&owner) && present.insert(top)
    });
}
