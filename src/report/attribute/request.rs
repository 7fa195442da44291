//! What to write for a missing request that no setting fills.

use serde_json::{Map, Value, json};

use super::amount::{self, SuggestedRequest};
use crate::base::words::list;
use crate::catalog::ADDONS;
use crate::finding::{Remedy, Snippet, SnippetKind};
use crate::model::{Cluster, Manifest, can_be_overridden};
use crate::yaml::FieldPath;
use crate::yaml::emit::{self, double_quoted};

/// `field` is one of the container's missing requests.
pub fn without_setting(
    cluster: &Cluster,
    manifest: &Manifest,
    field: &FieldPath,
    requests: &[SuggestedRequest],
    remedy: &mut Remedy,
) {
    let object = &manifest.object;
    let container = amount::container_of(field);
    let credit = Some(amount::credit(requests));
    let is_overridden =
        cluster.overrides.iter().any(|applied| applied.object == object.id && applied.container == container);
    if manifest.installer.is_none() && manifest.chart.is_none() && !is_overridden {
        let requests: Map<String, Value> =
            requests.iter().map(|request| (request.resource.clone(), request.amount.as_str().into())).collect();
        let text = emit::block(&json!({"resources": {"requests": requests}}), 2).join("\n");
        remedy.snippet = Some(Snippet {
            file: manifest.start.as_written().path().to_owned(),
            text,
            kind: SnippetKind::Container,
            credit,
        });
        return;
    }
    let (way_out, text) = if !can_be_overridden(object) {
        (
            "kubectl cannot change such a pod either, so leave it room and accept it",
            exemption(manifest, container, requests),
        )
    } else if is_overridden && object.is_live() {
        (
            "its override is not in place: run what `addonlint overrides` prints",
            override_table(cluster, manifest, container, requests),
        )
    } else {
        (
            "an override outlasts its updates, and `addonlint overrides` prints the commands",
            override_table(cluster, manifest, container, requests),
        )
    };
    remedy.note = Some(remedy.note.take().map_or_else(|| way_out.to_owned(), |why| format!("{why}; {way_out}")));
    remedy.snippet = Some(Snippet { credit, ..Snippet::for_config(text) });
}

fn override_table(cluster: &Cluster, manifest: &Manifest, container: &str, requests: &[SuggestedRequest]) -> String {
    let id = &manifest.object.id;
    let mut table = format!("[[override]]\naddon = {}\n", double_quoted(id.name()));
    // The amounts may have been measured on this cluster, and then suit no other.
    if let Some(name) = cluster.unique_name() {
        table += &format!("cluster = {}\n", double_quoted(name));
    }
    if ADDONS.namespaces.iter().all(|usual| usual != id.namespace()) {
        table += &format!("namespace = {}\n", double_quoted(id.namespace()));
    }
    if manifest.object.pod().is_some_and(|pod| pod.containers().count() > 1) {
        table += &format!("container = {}\n", double_quoted(container));
    }
    let requests: Vec<String> =
        requests.iter().map(|request| format!("{} = {}", request.resource, double_quoted(&request.amount))).collect();
    format!("{table}requests = {{ {} }}", requests.join(", "))
}

fn exemption(manifest: &Manifest, container: &str, requests: &[SuggestedRequest]) -> String {
    let room = list(requests.iter().map(|request| format!("{} {}", request.resource, request.amount)), "and");
    format!(
        "[[exempt]]\nrule = \"missing-requests\"\nworkload = {}\ncontainer = {}\nreason = \"nothing can set it; its nodes have room for {room}\"",
        double_quoted(manifest.object.id.name()),
        double_quoted(container),
    )
}
