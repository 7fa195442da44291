//! What is known of addons in general, and the shape of what is known of one distribution.

mod addons;
mod boot;
mod distribution;
mod faults;
mod images;
mod kubernetes;
mod machine;
mod release;
mod source_fields;
mod version;
mod workload;

pub use addons::{ADDONS, AddonEntry, Recognizer, chart_name, split_label};
pub use boot::{BOOT, Provider};
pub use distribution::{Catalog, NodeSettingEffects, OutsideAddon, Program, Role};
pub use faults::{Check, FaultRule, KnownFault, KnownFaults, Operator};
pub use images::Images;
pub use kubernetes::{Immutable, KUBERNETES};
pub use machine::Machine;
pub use release::{Lifetime, Release, ReleaseInUse, Releases};
pub use source_fields::{DatedField, FieldType, Fields, Section, SourceFields};
pub use version::{GivenVersion, Range, Version, Versions};
pub use workload::{Condition, Derived, Fact, Setting, Switch, WorkloadEntry, parameter_in, scalar_text};

/// Reads `src/NAME.toml` in the form that `build.rs` gave it.
macro_rules! embedded {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name))).expect("the tests load every catalog")
    };
}
pub(crate) use embedded;

/// Likewise, for a file of the shape [`Derived`].
macro_rules! derived {
    ($name:literal) => {
        Derived::with_facts(embedded!($name), include_str!(concat!(env!("OUT_DIR"), "/", $name, ".facts")))
    };
}
pub(crate) use derived;
