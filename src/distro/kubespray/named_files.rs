//! The manifests and patches that an inventory names by their paths.

use std::path::{Path, PathBuf};

use super::project;
use super::settings::InventorySettings;
use crate::ansible::HostVariables;
use crate::base::text::{Place, absolute};
use crate::workspace::Workspace;
use crate::yaml::Located;

const CUSTOM_CNI: &str = "custom_cni";
const CNI_MANIFESTS: &str = "custom_cni_manifests";

/// Whether a text may name such files. Loading an inventory to find out is much slower.
pub fn may_be_in(text: &str) -> bool {
    text.contains(CNI_MANIFESTS) || text.contains("source_dir")
}

/// The manifests of a network plugin that kubespray does not bring itself.
pub fn cni_manifests(settings: &InventorySettings, workspace: &Workspace) -> Vec<Result<PathBuf, Place>> {
    let variables = settings.variables(false);
    let plugin = variables.written("kube_network_plugin").map(|value| variables.resolve(&value));
    let (Some(plugin), Some(list)) = (plugin, variables.written(CNI_MANIFESTS)) else { return Vec::new() };
    if plugin.node().text() != CUSTOM_CNI {
        return Vec::new();
    }
    let list = variables.follow(&list);
    let find = |item: Located| path_in(&item, &variables, settings.directory(), workspace).ok_or_else(|| item.place());
    list.node().items().map(|item| find(list.to(item))).collect()
}

/// The file or directory that a value names, if it exists.
///
/// A path often starts with `{{ playbook_dir }}`, or with the place of the repository on someone's
/// machine. Those are unknown here, so the literal end of the path is looked for around the inventory.
pub fn path_in(
    value: &Located,
    variables: &HostVariables<'_>,
    inventory: &Path,
    workspace: &Workspace,
) -> Option<PathBuf> {
    let resolved = variables.resolve(value);
    let text = resolved.node().as_str()?;
    let (unknown, literal) = text.rsplit_once("}}").unwrap_or(("", text));
    if unknown.trim_start_matches("{{").trim() == "inventory_dir" {
        return Some(absolute(&inventory.join(literal.trim_start_matches('/')))).filter(|path| workspace.exists(path));
    }
    // `cni-{{ version }}.yaml` leaves the name itself unknown.
    if !unknown.is_empty() && !literal.starts_with('/') {
        return None;
    }
    let names: Vec<&str> = literal.split('/').filter(|name| !["", ".", ".."].contains(name)).collect();
    let is_absolute = unknown.is_empty() && literal.starts_with('/');
    let longest_first =
        (0..if is_absolute { names.len() } else { names.len().min(1) }).map(|skipped| names[skipped..].join("/"));
    let around = project::enclosing(inventory, workspace);
    let mut candidates = longest_first.flat_map(|end| around.iter().map(move |directory| directory.join(&end)));
    candidates.find(|path| workspace.exists(path))
}
