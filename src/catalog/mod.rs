//! What is known of addons in general, and the shape of what is known of one distribution.

mod addons;
mod distribution;
mod version;

pub use addons::{ADDONS, AddonEntry, Recognizer, split_label};
pub use distribution::{Catalog, Condition, Known, Program, Role, Setting, SettingField, Switch, WorkloadEntry};
pub use version::{Range, Version};

/// Reads `src/NAME.toml` in the form that `build.rs` gave it.
macro_rules! embedded {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name))).expect("the tests load every catalog")
    };
}
pub(crate) use embedded;
