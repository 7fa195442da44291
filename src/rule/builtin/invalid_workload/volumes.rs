//! A pod's volumes, and where its containers mount them.

use std::collections::BTreeSet;

use super::pod::is_true;
use crate::base::words::{code, did_you_mean};
use crate::kube::{Container, Pod};
use crate::rule::builtin::shared::validator::{Name, Validator};
use crate::yaml::Node;

const HOST_PATH_TYPES: [&str; 7] =
    ["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];
/// A source, and the fields that it must have.
const REQUIRED_FIELDS: [(&str, &[&str]); 7] = [
    ("awsElasticBlockStore", &["volumeID"]),
    ("configMap", &["name"]),
    ("csi", &["driver"]),
    ("hostPath", &["path"]),
    ("nfs", &["server", "path"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("secret", &["secretName"]),
];

pub fn check(validator: &mut Validator<'_>, pod: Pod<'_>) {
    let volumes = pod.spec.items_at(&["volumes"]).filter(|volume| volume.is_map());
    validator.unique(volumes.clone(), "name", "volumes");
    for volume in volumes.clone() {
        check_volume(validator, volume);
    }

    let claims = validator.object.root().items_at(&["spec", "volumeClaimTemplates"]);
    let names: Vec<Option<Node<'_>>> =
        volumes.map(|volume| volume.get("name")).chain(claims.map(|claim| claim.dig(&["metadata", "name"]))).collect();
    let is_known = |name: &Option<Node<'_>>| name.is_some_and(|name| !name.is_unknown());
    let declared: Option<BTreeSet<&str>> =
        if names.iter().all(is_known) { Some(names.iter().flatten().map(|name| name.text()).collect()) } else { None };
    for container in pod.containers() {
        mounts(validator, container, declared.as_ref());
    }
}

fn check_volume(validator: &mut Validator<'_>, volume: Node<'_>) {
    validator.required(volume, "name", "this volume");
    validator.name(volume, "name", Name::DnsLabel);
    let mut sources = volume.entries().filter(|(_, source)| source.is_map());
    let Some((kind, source)) = sources.next() else { return };
    if let Some((second, _)) = sources.next() {
        let problem = format!("this volume has both {} and {}", code(kind.text()), code(second.text()));
        validator.refuse(second, problem, "keep one of them").unless_supplied("volumes");
    }
    for (_, fields) in REQUIRED_FIELDS.iter().filter(|(source_kind, _)| *source_kind == kind.text()) {
        for field in *fields {
            validator.required(source, field, "this volume");
        }
    }
    if kind.text() == "hostPath" {
        validator.one_of(source, "type", &HOST_PATH_TYPES);
        stays_inside(validator, source, "path");
    }
    file_mode(validator, source, "defaultMode");
    for item in source.items_at(&["items"]) {
        if kind.text() != "downwardAPI" {
            validator.required(item, "key", "this item");
        }
        validator.required(item, "path", "this item");
        relative_path(validator, item, "path");
        file_mode(validator, item, "mode");
    }
}

fn file_mode(validator: &mut Validator<'_>, parent: Node<'_>, field: &str) {
    if let Some(mode) = parent.get(field).filter(|mode| mode.as_int().is_some_and(|mode| !(0..=0o777).contains(&mode)))
    {
        validator.refuse(
            mode,
            format!("{} is no file mode", mode.text()),
            "write it in octal with a leading zero, as 0644",
        );
    }
}

/// `declared` is `None` where the names of the volumes are not all known.
fn mounts(validator: &mut Validator<'_>, container: Container<'_>, declared: Option<&BTreeSet<&str>>) {
    let mounts = container.node.items_at(&["volumeMounts"]).filter(|mount| mount.is_map());
    validator.unique(mounts.clone(), "mountPath", "mounts");
    for mount in mounts {
        validator.required(mount, "mountPath", "this mount");
        if validator.required(mount, "name", "this mount")
            && let (Some(name), Some(declared)) = (mount.get("name"), declared)
            && !declared.contains(name.text())
        {
            // Bounds the search for a similar name.
            const MOST_COMPARED: usize = 100;
            let help = format!(
                "add it under `volumes`{}",
                did_you_mean(name.text(), declared.iter().copied().take(MOST_COMPARED))
            );
            validator
                .refuse(name, format!("there is no volume {}", code(name.text())), help)
                .unless_supplied("volumes");
        }
        relative_path(validator, mount, "subPath");
        let written = |field| mount.get(field).filter(|path| !path.text().is_empty());
        if let (Some(_), Some(expression)) = (written("subPath"), written("subPathExpr")) {
            validator.refuse(expression, "this mount has both `subPath` and `subPathExpr`", "keep one of them");
        }
        validator.one_of(mount, "mountPropagation", &["None", "HostToContainer", "Bidirectional"]);
        let context = container.node.get("securityContext");
        if let Some(propagation) = mount.get("mountPropagation").filter(|mode| mode.text() == "Bidirectional")
            && !context.is_some_and(|context| is_true(context, "privileged"))
            && context.and_then(Node::uncertain_part).is_none()
        {
            let problem = "only a privileged container may propagate mounts both ways";
            validator
                .refuse(propagation, problem, "write `securityContext.privileged: true`")
                .unless_supplied("privileged");
        }
    }
}

fn relative_path(validator: &mut Validator<'_>, parent: Node<'_>, field: &str) {
    match parent.get(field) {
        Some(path) if path.text().starts_with('/') => {
            validator.refuse(path, format!("this {field} must be relative"), "remove the leading `/`");
        }
        _ => stays_inside(validator, parent, field),
    }
}

fn stays_inside(validator: &mut Validator<'_>, parent: Node<'_>, field: &str) {
    if let Some(path) = parent.get(field).filter(|path| path.text().split('/').any(|step| step == "..")) {
        validator.refuse(path, format!("this {field} must not hold `..`"), "write the path without it");
    }
}
