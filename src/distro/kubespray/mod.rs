//! kubespray: an inventory's nodes and settings, and the render that `render kubespray` makes of it.

mod describe;
mod find;
mod ineffective;
mod nodes;
mod playbook;
#[cfg(unix)]
pub mod render;
mod settings;
mod stamp;

use std::sync::LazyLock;

use self::playbook::PLAYBOOK;
use super::{Distribution, Found, Role, Search};
use crate::catalog::{Catalog, embedded};
use crate::workspace::File;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| embedded!("distro/kubespray/catalog"));

const CONTROL_PLANE: &str = "kube_control_plane";
const WORKERS: &str = "kube_node";
const CLUSTER: &str = "k8s_cluster";
/// The groups that together make [`CLUSTER`].
const CLUSTER_PARTS: [&str; 3] = [CONTROL_PLANE, WORKERS, "calico_rr"];
const LABELS: &str = "node_labels";
const TAINTS: &str = "node_taints";

pub struct Kubespray;

impl Distribution for Kubespray {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn recognize_path(&self, file: &File) -> Option<Role> {
        let is_own = file.name() == stamp::FILE_NAME || find::owner_of_variables(file.path()).is_some();
        if is_own { Some(Role::Definition) } else { None }
    }

    fn may_recognize(&self, file: &File, head: &str) -> bool {
        matches!(file.ending(), "" | "ini" | "cfg") && !head.contains('\0')
    }

    fn recognize_text(&self, file: &File, text: &str) -> Option<Role> {
        let is_inventory = !file.is_piped() && !text.contains("apiVersion") && find::is_inventory(file.path(), text);
        if is_inventory { Some(Role::Definition) } else { None }
    }

    fn renders_file(&self, name: &str) -> bool {
        PLAYBOOK.file_names.iter().any(|known| known == name)
    }

    fn find_clusters(&self, files: &[File], search: &Search<'_>) -> Found {
        find::clusters(files, search)
    }
}
