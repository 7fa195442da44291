//! Makes one cluster of its source, its render and a dump of it. The order of trust stands here:
//!
//! 1. A literal in the source wins. A setting that the source lacks has its default.
//! 2. The render fills in what the source leaves unknown, and what no setting controls.
//! 3. Real Nodes add what only run time knows.
//!
//! Each disagreement between source and render is recorded once, for `stale-render`.

mod agreement;
mod disagreement;
mod live;
mod nodes;
mod predict;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::BTreeSet;

use serde_json::Value;

use self::disagreement::Disagreements;
pub use self::workloads::UnreadableManifest;
use crate::catalog::Version;
use crate::cluster::{Cluster, ClusterName, Description, Lookup, Manifest, Settings};
use crate::diagnostic::{Notice, Result};
use crate::text::Place;
use crate::yaml::Dialect;

/// Decodes and checks a workload that was worked out, as if it had been read at the place.
pub type Load<'a> = dyn Fn(&Value, Dialect, &Place) -> Result<Manifest> + 'a;

pub struct Inputs<'a> {
    pub name: Option<ClusterName>,
    pub description: Description,
    pub manifests: Vec<Manifest>,
    pub unreadable: Vec<UnreadableManifest>,
    pub load: &'a Load<'a>,
}

pub struct Reconciled {
    pub cluster: Cluster,
    pub notices: Vec<Notice>,
}

pub fn reconcile(inputs: Inputs<'_>) -> Result<Reconciled> {
    let Inputs { name, mut description, manifests, unreadable, load } = inputs;
    let mut notices = std::mem::take(&mut description.notices);
    let mut disagreements = Disagreements::default();
    let mut cluster = Cluster {
        is_mixed: name.is_none() && repeats_an_addon(&manifests),
        name,
        release: description.release,
        kubernetes: description.kubernetes,
        faults: std::mem::take(&mut description.faults),
        ..Cluster::default()
    };

    nodes::reconcile(&mut description, &mut cluster, &mut disagreements);
    if !description.live_nodes.is_empty() {
        notices.extend(live::add(std::mem::take(&mut description.live_nodes), &mut cluster));
    }
    cluster.unknowns.extend(cluster.nodes.iter().flat_map(|node| node.unknowns()).cloned());

    workloads::reconcile(&description, manifests, unreadable, load, &mut cluster, &mut disagreements)?;
    if let Some(source) = &description.source {
        compare_kubernetes_versions(source.as_ref(), &description.rendered_settings, &mut disagreements);
        cluster.faults.extend(disagreements.into_faults(source.catalog()));
    }

    cluster.unknowns.sort_by(|a, b| (a.place.sort_key(), &a.what).cmp(&(b.place.sort_key(), &b.what)));
    cluster.unknowns.dedup();
    cluster.settings = description.source.or(description.rendered_settings.pop());
    cluster.place_addons();
    Ok(Reconciled { cluster, notices })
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
        let problem = format!("the render is for Kubernetes {rendered_version}, not {version}");
        found.add(name, problem, Some(&own.value.place()), &rendered.value.place()).settings.push(name.clone());
    }
}
