//! kubespray: an inventory's nodes and settings, and the render that `render kubespray` makes of it.

mod describe;
mod find;
mod ineffective;
mod kubelet_flags;
mod named_files;
mod nodes;
mod patches;
mod playbook;
mod pod_security;
mod project;
mod release;
#[cfg(unix)]
pub mod render;
mod settings;
mod source;
mod stamp;
mod variables;

use std::path::Path;
use std::sync::LazyLock;

use self::playbook::PLAYBOOK;
use super::{Distribution, FileKind, Found, Search};
use crate::ansible;
use crate::catalog::{Catalog, Derived, Images, KnownFaults, derived, embedded};
use crate::workspace::{File, HEAD_BYTES, Workspace};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::with(embedded!("distro/kubespray/catalog"), &DERIVED).with_images(&IMAGES).with_faults(&FAULTS)
});
static FAULTS: LazyLock<KnownFaults> = LazyLock::new(|| embedded!("distro/kubespray/faults"));
static IMAGES: LazyLock<Images> = LazyLock::new(|| embedded!("distro/kubespray/images"));
static DERIVED: LazyLock<Derived> = LazyLock::new(|| derived!("distro/kubespray/addons"));

const CONTROL_PLANE: &str = "kube_control_plane";
const WORKERS: &str = "kube_node";
const CLUSTER: &str = "k8s_cluster";
/// How many directories, from a manifest's upwards, to search for the stamp at the top of a render.
/// The bound keeps this cheap, as it is asked for every directory of manifests.
const RENDER_DEPTH: usize = 4;
/// The groups that together make [`CLUSTER`].
const CLUSTER_PARTS: [&str; 3] = [CONTROL_PLANE, WORKERS, "calico_rr"];
const ETCD: &str = "etcd";
const SHIPPED: &str = "a part of kubespray itself";
const LABELS: &str = "node_labels";
const TAINTS: &str = "node_taints";

pub struct Kubespray;

impl Distribution for Kubespray {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn reason_to_skip(&self, path: &Path, workspace: &Workspace) -> Option<&'static str> {
        let name = path.file_name()?;
        let is_shipped = PLAYBOOK.shipped_directories.iter().any(|known| name == known.as_str())
            && project::is_checkout(path.parent()?, workspace);
        if is_shipped { Some(SHIPPED) } else { None }
    }

    fn recognize_path(&self, file: &File) -> Option<FileKind> {
        let is_definition = [stamp::FILE_NAME, ansible::CONFIG_NAME].contains(&file.name())
            || find::owner_of_variables(file.path()).is_some()
            || patches::is_patch_file(file);
        if is_definition { Some(FileKind::Definition) } else { None }
    }

    fn may_recognize(&self, file: &File, head: &str) -> bool {
        // The groups may follow a long list of hosts.
        let may_follow = head.len() > HEAD_BYTES / 2 && matches!(file.extension(), "" | "ini" | "cfg");
        (may_follow || source::mentions_groups(head) || head.starts_with("#!/usr/bin/env python"))
            && !head.contains('\0')
    }

    fn recognize_text(&self, file: &File, text: &str) -> Option<FileKind> {
        if !file.is_piped() && source::is_inventory(file, text) { Some(FileKind::Definition) } else { None }
    }

    fn is_render(&self, directory: &Path, workspace: &Workspace) -> bool {
        directory.ancestors().take(RENDER_DEPTH).any(|render| workspace.exists(&render.join(stamp::FILE_NAME)))
    }

    fn renders_file(&self, name: &str) -> bool {
        PLAYBOOK.file_names.iter().any(|known| known == name)
    }

    fn may_render_file(&self, name: &str) -> bool {
        PLAYBOOK.common_file_names.iter().any(|known| known == name)
    }

    fn find_clusters(&self, files: &[File], search: &Search<'_>) -> Found {
        find::clusters(files, search)
    }
}
