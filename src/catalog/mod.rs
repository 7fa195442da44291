//! What addonlint knows of addons, kops and kubespray. All of it is in the TOML files here.

mod addons;
mod distribution;
mod version;

use std::sync::LazyLock;

pub use addons::{ADDONS, AddonEntry, Recognizer, split_label};
pub use distribution::{Condition, Distro, HostList, Known, Setting, Upstream, WorkloadEntry};
pub use version::{Range, Version};

pub static KOPS: LazyLock<Distro> = LazyLock::new(|| embedded!("distro/kops/catalog"));
pub static KUBESPRAY: LazyLock<Distro> = LazyLock::new(|| embedded!("distro/kubespray/catalog"));

/// Reads `src/NAME.toml` in the form that `build.rs` gave it.
macro_rules! embedded {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name))).expect("the tests load every catalog")
    };
}
pub(crate) use embedded;

/// The distribution that wrote a file, going by its name.
pub fn distro_of_file(path: &str) -> Option<&'static Distro> {
    let name = path.rsplit('/').next().unwrap_or(path);
    [&KOPS, &KUBESPRAY].into_iter().map(LazyLock::force).find(|distro| distro.wrote_file(name))
}
