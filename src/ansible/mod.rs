//! Static Ansible inventories: hosts, groups and variables. Nothing here runs Ansible, Jinja or an
//! inventory script.

mod config;
#[cfg(test)]
mod differential;
mod extra_vars;
mod host_pattern;
mod host_variables;
mod ini;
mod inventory;
pub mod python;
mod variable;
mod vars_files;
mod yaml_source;

pub use config::{CONFIG_NAME, Config};
pub use extra_vars::read_extra_variables;
pub use host_variables::{HostVariables, Lookup};
pub use ini::assignment_at;
pub use inventory::{FileText, HiddenFile, Inventory, Scope, VariableSources};
pub use variable::{Variable, Variables, is_jinja};

#[cfg(test)]
mod tests;
