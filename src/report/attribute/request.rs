//! What to write for a missing request that no setting fills.

use serde_json::{Map, Value, json};

use super::figure::{self, Figure};
use crate::base::words::list;
use crate::catalog::ADDONS;
use crate::finding::{Remedy, Snippet, SnippetKind};
use crate::model::{Cluster, Manifest, can_be_overridden};
use crate::yaml::FieldPath;
use crate::yaml::emit::{self, double_quoted};

const CONFIG: &str = "addonlint.toml";

/// `field` is one of the container's missing requests.
pub fn without_setting(
    cluster: &Cluster,
    manifest: &Manifest,
    field: &FieldPath,
    figures: &[Figure],
    remedy: &mut Remedy,
) {
    let object = &manifest.object;
    let container = figure::container_of(field);
    let credit = Some(figure::credit(figures));
    let is_overridden = cluster.overrides.iter().any(|own| own.object == object.id && own.container == container);
    if manifest.installer.is_none() && !is_overridden {
        let requests: Map<String, Value> =
            figures.iter().map(|own| (own.resource.clone(), own.amount.as_str().into())).collect();
        let text = emit::block(&json!({"resources": {"requests": requests}}), 2).join("\n");
        remedy.snippet =
            Some(Snippet { file: manifest.start.path().to_owned(), text, kind: SnippetKind::Container, credit });
        return;
    }
    let (way_out, text) = if !can_be_overridden(object) {
        (
            "kubectl cannot change such a pod either, so leave it room and accept it",
            exemption(manifest, container, figures),
        )
    } else if is_overridden && object.is_live() {
        (
            "its override is not in place: run what `addonlint overrides` prints",
            override_table(manifest, container, figures),
        )
    } else {
        (
            "an override outlasts its updates, and `addonlint overrides` prints the commands",
            override_table(manifest, container, figures),
        )
    };
    remedy.note = Some(remedy.note.take().map_or_else(|| way_out.to_owned(), |why| format!("{why}; {way_out}")));
    remedy.snippet = Some(Snippet { file: CONFIG.to_owned(), text, kind: SnippetKind::Config, credit });
}

fn override_table(manifest: &Manifest, container: &str, figures: &[Figure]) -> String {
    let id = &manifest.object.id;
    let mut table = format!("[[override]]\naddon = {}\n", double_quoted(id.name()));
    if ADDONS.namespaces.iter().all(|usual| usual != id.namespace()) {
        table += &format!("namespace = {}\n", double_quoted(id.namespace()));
    }
    if manifest.object.pod().is_some_and(|pod| pod.containers().count() > 1) {
        table += &format!("container = {}\n", double_quoted(container));
    }
    let requests: Vec<String> =
        figures.iter().map(|own| format!("{} = {}", own.resource, double_quoted(&own.amount))).collect();
    format!("{table}requests = {{ {} }}", requests.join(", "))
}

fn exemption(manifest: &Manifest, container: &str, figures: &[Figure]) -> String {
    let room = list(figures.iter().map(|own| format!("{} {}", own.resource, own.amount)), "and");
    format!(
        "[[exempt]]\nrule = \"missing-requests\"\nworkload = {}\ncontainer = {}\nreason = \"nothing can set it; its nodes have room for {room}\"",
        double_quoted(manifest.object.id.name()),
        double_quoted(container),
    )
}
