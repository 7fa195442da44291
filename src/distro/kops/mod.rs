//! kops: Cluster specs, InstanceGroups, and the output of `kops update cluster`.

mod describe;
mod find;
mod instance_group;
mod layout;
mod machines;
mod nodeup;
mod release;
mod spec;
mod template;

use std::path::Path;
use std::sync::LazyLock;

use super::{Distribution, FileKind, Found, Search};
use crate::catalog::{Catalog, Derived, Images, KnownFaults, SourceFields, derived, embedded};
use crate::kube::{self, Object};
use crate::workspace::{File, Workspace};

pub(super) use self::layout::LAYOUT;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::with(embedded!("distro/kops/catalog"), &DERIVED)
        .with_fields(&FIELDS)
        .with_images(&IMAGES)
        .with_faults(&FAULTS)
});
static FAULTS: LazyLock<KnownFaults> = LazyLock::new(|| embedded!("distro/kops/faults"));
static IMAGES: LazyLock<Images> = LazyLock::new(|| embedded!("distro/kops/images"));
static FIELDS: LazyLock<SourceFields> = LazyLock::new(|| embedded!("distro/kops/fields"));
static DERIVED: LazyLock<Derived> = LazyLock::new(|| derived!("distro/kops/addons"));

/// How many directories, from a manifest's upwards, to search for `addons` or `manifests`. A state
/// store has `addons/NAME/FILE`, and this allows one more level.
const RENDERED_DIRECTORY_DEPTH: usize = 3;
/// The cluster's directory in the state store is one level above those.
const STATE_STORE_DEPTH: usize = RENDERED_DIRECTORY_DEPTH + 1;

const CLUSTER_LABEL: &str = "kops.k8s.io/cluster";
const CLUSTER: &str = "Cluster";
const INSTANCE_GROUP: &str = "InstanceGroup";

pub struct Kops;

/// kops still reads the group that it had before 1.12.
fn is_kops_api(api_version: &str) -> bool {
    api_version.starts_with("kops.k8s.io/") || api_version.starts_with("kops/")
}

fn is_node_pool(object: &Object) -> bool {
    object.is("karpenter.sh", "NodePool")
}

impl Distribution for Kops {
    fn catalog(&self) -> &'static Catalog {
        &CATALOG
    }

    fn reason_to_skip(&self, path: &Path, workspace: &Workspace) -> Option<&'static str> {
        let name = path.file_name()?;
        let holds_keys = LAYOUT.key_directories.iter().any(|known| name == known.as_str())
            && LAYOUT.state_store_marks.iter().any(|sibling| workspace.exists(&path.with_file_name(sibling)));
        if holds_keys { Some("the keys of a kops state store") } else { None }
    }

    fn recognize_path(&self, file: &File) -> Option<FileKind> {
        if LAYOUT.nodeup(file.path()).is_some() || LAYOUT.is_version_file(file.name()) {
            Some(FileKind::Definition)
        } else if LAYOUT.holds_only_manifests(file.name()) {
            Some(FileKind::Manifests)
        } else {
            None
        }
    }

    fn may_recognize(&self, file: &File, _: &str) -> bool {
        self.renders_file(file.name())
    }

    fn recognize_text(&self, _: &File, text: &str) -> Option<FileKind> {
        let may_define = kube::mentions_kind(text, &[CLUSTER, INSTANCE_GROUP])
            && (text.contains("kops.k8s.io/") || text.contains("kops/"));
        if may_define { Some(FileKind::DefiningObjects) } else { None }
    }

    fn renders_file(&self, name: &str) -> bool {
        LAYOUT.terraform_name(name).is_some()
    }

    fn is_render(&self, directory: &Path, workspace: &Workspace) -> bool {
        directory.ancestors().take(STATE_STORE_DEPTH).any(|store| workspace.exists(&store.join(&LAYOUT.completed_spec)))
            && directory
                .ancestors()
                .take(RENDERED_DIRECTORY_DEPTH)
                .any(|ancestor| LAYOUT.rendered_directories.iter().any(|name| ancestor.ends_with(name)))
    }

    /// `kops get all -o json` prints a bare JSON array rather than a List.
    fn prints_as_list(&self, api_version: &str) -> bool {
        is_kops_api(api_version)
    }

    fn reads_object(&self, object: &Object) -> bool {
        let is_source_kind = [CLUSTER, INSTANCE_GROUP].contains(&object.id.kind.as_str());
        (is_source_kind && is_kops_api(&object.api_version)) || is_node_pool(object)
    }

    fn find_clusters(&self, files: &[File], search: &Search<'_>) -> Found {
        find::clusters(files, search)
    }
}
