//! What addonlint knows of addons, kops and kubespray. All of it is in the TOML files here.

mod addons;
mod distro;
mod version;

use std::sync::LazyLock;

pub use addons::{ADDONS, AddonEntry, Recognizer, split_label};
pub use distro::{Condition, Distro, HostList, Known, Setting, Upstream, WorkloadEntry};
pub use version::{Range, Version};

pub static KOPS: LazyLock<Distro> = LazyLock::new(|| embedded(include_str!("kops.toml")));
pub static KUBESPRAY: LazyLock<Distro> = LazyLock::new(|| embedded(include_str!("kubespray.toml")));

pub fn embedded<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the tests load every embedded catalog")
}

/// The distribution that wrote a file, going by its name.
pub fn distro_of_file(path: &str) -> Option<&'static Distro> {
    let name = path.rsplit('/').next().unwrap_or(path);
    [&*KOPS, &*KUBESPRAY].into_iter().find(|distro| distro.wrote_file(name))
}

#[cfg(test)]
mod tests;
