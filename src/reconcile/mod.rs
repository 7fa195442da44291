//! Makes one cluster of its source, its render and a dump of it. They are trusted in this order:
//!
//! 1. A render whose stamp shows it to be fresh is taken as it is.
//! 2. Otherwise a literal in the source wins. A setting that the source lacks has its default.
//! 3. The render fills in what the source leaves unknown, and what no setting controls.
//! 4. Real Nodes add what only run time knows.
//!
//! Each disagreement with the source is recorded once. Any other manifest is taken as it is.

mod agreement;
mod bind;
mod disagreement;
mod live;
mod nodes;
mod objects;
mod overrides;
mod predict;
mod template;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use self::disagreement::Disagreements;
use self::workloads::Reconciler;
use crate::base::diagnostic::{Notice, Result};
use crate::catalog::{Catalog, Version, Versions};
use crate::kube::usage::Usage;
use crate::model::{
    Cluster, ClusterName, Description, Difference, Lookup, Loss, Malformed, Manifest, Override, Role, Settings,
    Switches, Witness,
};
use crate::yaml::Node;

pub use self::objects::{ObjectBuilder, ObjectCache};

pub struct Inputs<'a> {
    pub name: Option<ClusterName>,
    pub distribution: Option<&'static Catalog>,
    pub description: Description,
    pub manifests: Vec<Manifest>,
    pub malformed: Vec<Malformed>,
    pub versions: &'a Versions,
    pub overrides: &'a [Override],
    pub usage: Arc<Usage>,
    pub objects: ObjectBuilder<'a>,
    /// Predict every addon that the source installs, even where a manifest would take its place.
    pub predicts_all: bool,
    pub without: &'a [Loss],
}

pub struct Reconciled {
    pub cluster: Cluster,
    pub notices: Vec<Notice>,
    /// A manifest or a dump took the place of a prediction, and is not known to agree with the
    /// source. The source alone may then show errors that this cluster does not.
    pub may_hide_errors: bool,
}

pub fn reconcile(inputs: Inputs<'_>) -> Result<Reconciled> {
    let Inputs {
        name,
        distribution,
        mut description,
        manifests,
        malformed,
        versions,
        overrides,
        usage,
        objects,
        predicts_all,
        without,
    } = inputs;
    let mut notices = std::mem::take(&mut description.notices);
    let mut disagreements = Disagreements::default();
    let mut cluster = Cluster {
        is_mixed: name.is_none() && repeats_an_addon(&manifests),
        name,
        distribution,
        usage,
        release: description.release,
        release_evidence: description.release_evidence.take(),
        kubernetes: description.kubernetes,
        pod_security: description.pod_security.take(),
        has_source: description.source.is_some(),
        completed_source: description.completed_source.take(),
        source_objects: std::mem::take(&mut description.source_objects),
        node_settings: std::mem::take(&mut description.node_settings),
        variables: std::mem::take(&mut description.variables),
        unread: std::mem::take(&mut description.unread),
        redefinitions: std::mem::take(&mut description.redefinitions),
        malformed,
        ..Cluster::default()
    };

    nodes::reconcile(&mut description, &mut cluster, &mut disagreements);
    let mut has_undeclared_node = false;
    let live_nodes = std::mem::take(&mut description.live_nodes);
    if !live_nodes.is_empty() {
        let declared = (cluster.nodes.clone(), cluster.further_nodes);
        let added = live::add(live_nodes, &mut cluster, &mut disagreements);
        has_undeclared_node = added.has_undeclared_node;
        notices.extend(added.notice);
        if has_undeclared_node && predicts_all {
            (cluster.nodes, cluster.further_nodes) = declared;
        }
    }
    cluster.etcd = std::mem::take(&mut description.etcd);
    if !without.is_empty() {
        cluster.lose(without);
    }
    cluster.unknowns.extend(cluster.nodes.iter().flat_map(|node| node.unknowns()).cloned());

    let settings = description.source.as_deref().or(description.rendered_settings.last().map(Arc::as_ref));
    let switches = settings.and_then(|settings| Switches::new(settings, &description));
    let mut reconciler = Reconciler {
        description: &description,
        switches,
        versions,
        objects,
        predicts_all: predicts_all && description.source.is_some(),
        has_replaced_prediction: false,
        cluster: &mut cluster,
        disagreements: &mut disagreements,
    };
    reconciler.reconcile(manifests)?;
    let has_replaced_prediction = reconciler.has_replaced_prediction;
    overrides::apply(overrides, &mut cluster, objects)?;
    if let Some(source) = &description.source {
        compare_kubernetes_versions(source.as_ref(), &description.rendered_settings, &mut disagreements);
        cluster.disagreements = disagreements.into_list();
    }

    let may_hide_errors = cluster.has_source
        && (has_undeclared_node || has_replaced_prediction || has_doubtful_stand_in(&cluster, &description));
    cluster.unknowns.sort_by(|a, b| (a.place.sort_key(), &a.what).cmp(&(b.place.sort_key(), &b.what)));
    cluster.unknowns.dedup();
    cluster.traits = description.traits;
    cluster.settings = description.source.or(description.rendered_settings.pop());
    Ok(Reconciled { cluster, notices, may_hide_errors })
}

/// Whether a manifest replaces a prediction, without proof that the source would render the same.
fn has_doubtful_stand_in(cluster: &Cluster, description: &Description) -> bool {
    let mut stand_ins =
        cluster.manifests.iter().filter(|manifest| manifest.template.is_some() && !manifest.is_predicted()).peekable();
    if stand_ins.peek().is_none() {
        return false;
    }
    let is_current = description.is_render_fresh
        || (description.rendered_with.is_some()
            && description.rendered_with == cluster.release.map(|in_use| in_use.line)
            && cluster.disagreements.is_empty()
            && is_source_in_render(cluster));
    !is_current || !cluster.redefinitions.is_empty() || stand_ins.any(|manifest| manifest.role != Role::Render)
}

/// Whether the copy of the source that the render keeps has all that the source says about addons.
fn is_source_in_render(cluster: &Cluster) -> bool {
    let (Some(source), Some(completed)) = (cluster.source_objects.first(), &cluster.completed_source) else {
        return false;
    };
    let kind = source.node().str_at(&["kind"]).unwrap_or_default();
    let Some(fields) = cluster.distribution.and_then(|catalog| catalog.source_fields()?.get(kind)) else {
        return false;
    };
    source.node().entries_at(&["spec"]).all(|(key, section)| {
        let rendered = || completed.node().dig(&["spec", key.text()]).map(Node::to_json).unwrap_or_default();
        !fields.sections.contains_key(&format!("spec.{}", key.text()))
            || is_completed_by(&section.to_json(), &rendered())
    })
}

/// The distribution fills defaults into each item of a list too, as kops does in `etcdClusters`.
fn is_completed_by(written: &Value, completed: &Value) -> bool {
    match (written, completed) {
        (Value::Array(items), Value::Array(completed_items)) => {
            items.len() == completed_items.len()
                && items.iter().zip(completed_items).all(|(item, completed)| is_completed_by(item, completed))
        }
        (Value::Object(entries), Value::Object(_)) => {
            entries.iter().all(|(key, entry)| is_completed_by(entry, &completed[key]))
        }
        _ => agreement::includes(completed, written),
    }
}

fn repeats_an_addon(manifests: &[Manifest]) -> bool {
    let mut seen = BTreeSet::new();
    let objects = manifests.iter().map(|manifest| &manifest.object);
    objects.filter(|object| object.addon.is_some() && !object.is_static_pod()).any(|object| !seen.insert(&object.id))
}

fn compare_kubernetes_versions(source: &dyn Settings, render: &[Arc<dyn Settings>], found: &mut Disagreements) {
    let Some(name) = &source.catalog().kubernetes_version else { return };
    let Lookup::Set(declared) = source.lookup(name, false) else { return };
    let Some(rendered) = render.iter().find_map(|render| render.lookup(name, false).defined().cloned()) else { return };
    let versions =
        [&declared, &rendered].map(|defined| Version::parse(defined.value.node().raw().trim_matches(['"', '\''])));
    if let [Some(version), Some(rendered_version)] = versions
        && version != rendered_version
    {
        let difference = Difference::KubernetesVersion { source: version, witness: rendered_version };
        found.add(Witness::Render, name, difference, Some(&declared.value.place()), &rendered.value.place());
    }
}
