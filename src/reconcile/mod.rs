//! Makes one cluster of its source, its render and a dump of it. The order of trust stands here:
//!
//! 1. A literal in the source wins. A setting that the source lacks has its default.
//! 2. The render fills in what the source leaves unknown, and what no setting controls.
//! 3. Real Nodes add what only run time knows.
//!
//! Each disagreement between source and render is recorded once, for `stale-render`.

mod agreement;
mod bind;
mod disagreement;
mod live;
mod nodes;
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
use crate::base::text::Place;
use crate::catalog::{Catalog, Version, Versions};
use crate::kube::usage::Usage;
use crate::model::{
    Cluster, ClusterName, Description, Difference, Lookup, Malformed, Manifest, Override, Provenance, Settings,
    Switches, Witness,
};
use crate::yaml::Dialect;

/// Decodes and checks a workload that was worked out, as if it had been read at the place.
pub type Load<'a> = dyn Fn(&Value, Dialect, &Place) -> Result<Manifest> + 'a;

pub struct Inputs<'a> {
    pub name: Option<ClusterName>,
    pub distribution: Option<&'static Catalog>,
    pub description: Description,
    pub manifests: Vec<Manifest>,
    pub malformed: Vec<Malformed>,
    pub versions: &'a Versions,
    pub overrides: &'a [Override],
    pub usage: Arc<Usage>,
    pub load: &'a Load<'a>,
}

pub struct Reconciled {
    pub cluster: Cluster,
    pub notices: Vec<Notice>,
}

pub fn reconcile(inputs: Inputs<'_>) -> Result<Reconciled> {
    let Inputs { name, distribution, mut description, manifests, malformed, versions, overrides, usage, load } = inputs;
    let mut notices = std::mem::take(&mut description.notices);
    let mut disagreements = Disagreements::default();
    let mut cluster = Cluster {
        is_mixed: name.is_none() && repeats_an_addon(&manifests),
        name,
        distribution,
        usage,
        release: description.release,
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
    if !description.live_nodes.is_empty() {
        notices.extend(live::add(std::mem::take(&mut description.live_nodes), &mut cluster, &mut disagreements));
    }
    cluster.unknowns.extend(cluster.nodes.iter().flat_map(|node| node.unknowns()).cloned());

    let settings = description.source.as_deref().or(description.rendered_settings.last().map(Box::as_ref));
    let switches = settings.and_then(|settings| Switches::new(settings, &description));
    let reconciler = Reconciler {
        description: &description,
        switches,
        versions,
        load,
        cluster: &mut cluster,
        disagreements: &mut disagreements,
    };
    reconciler.reconcile(manifests)?;
    overrides::apply(overrides, &mut cluster, load)?;
    if let Some(source) = &description.source {
        compare_kubernetes_versions(source.as_ref(), &description.rendered_settings, &mut disagreements);
        cluster.disagreements = disagreements.into_list();
    }

    cluster.unknowns.sort_by(|a, b| (a.place.sort_key(), &a.what).cmp(&(b.place.sort_key(), &b.what)));
    cluster.unknowns.dedup();
    cluster.traits = description.traits;
    cluster.settings = description.source.or(description.rendered_settings.pop());
    Ok(Reconciled { cluster, notices })
}

/// The manifest with another content. It keeps all else, and remembers what was read.
fn changed(before: Manifest, content: &Value, load: &Load<'_>) -> Result<Manifest> {
    let Manifest { object, checks, .. } =
        load(content, dialect(before.object.document.has_placeholders), &before.start)?;
    let provenance = match &before.provenance {
        Provenance::Read => Provenance::Updated(Box::new(before.clone())),
        other => other.clone(),
    };
    Ok(Manifest { object, checks, provenance, ..before })
}

fn dialect(has_placeholders: bool) -> Dialect {
    if has_placeholders { Dialect::Template } else { Dialect::Json }
}

fn repeats_an_addon(manifests: &[Manifest]) -> bool {
    let mut seen = BTreeSet::new();
    let objects = manifests.iter().map(|manifest| &manifest.object);
    objects.filter(|object| object.addon.is_some() && !object.is_static_pod()).any(|object| !seen.insert(&object.id))
}

fn compare_kubernetes_versions(source: &dyn Settings, render: &[Box<dyn Settings>], found: &mut Disagreements) {
    let Some(name) = &source.catalog().kubernetes_version else { return };
    let Lookup::Set(own) = source.lookup(name, false) else { return };
    let Some(rendered) = render.iter().find_map(|render| render.lookup(name, false).defined().cloned()) else { return };
    let versions =
        [&own, &rendered].map(|defined| Version::parse(defined.value.node().raw().trim_matches(['"', '\''])));
    if let [Some(version), Some(rendered_version)] = versions
        && version != rendered_version
    {
        let difference = Difference::KubernetesVersion { source: version, witness: rendered_version };
        found.add(Witness::Render, name, difference, Some(&own.value.place()), &rendered.value.place());
    }
}
