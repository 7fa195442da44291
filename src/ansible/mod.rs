//! Static Ansible inventories: hosts, groups and literal variables. Nothing here runs Ansible,
//! Jinja or an inventory script.

mod host_pattern;
mod ini;
mod inventory;
pub mod python;
mod variable;
mod vars_files;
mod yaml_source;

pub use ini::assignment_at;
pub use inventory::{HiddenFile, Inventory, Lookup};
pub use variable::{Variable, Variables, is_jinja};

#[cfg(test)]
mod tests;
