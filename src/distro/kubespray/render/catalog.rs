//! The shape of `templates.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::catalog::{Range, embedded};

pub static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| embedded!("distro/kubespray/render/templates"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    /// The releases that the list was checked against.
    pub releases: Range,
    /// Roles whose defaults every template sees. A release has only some of them.
    pub base_roles: Vec<String>,
    pub facts: Map<String, Value>,
    pub addon: Vec<Addon>,
    pub unrenderable: Vec<Unrenderable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addon {
    pub name: String,
    pub role: String,
    /// Sees the inventory and the base roles, but not the role's own defaults.
    pub when: String,
    /// Rendered for the first worker, not for the first control-plane host.
    #[serde(default)]
    pub per_host: bool,
    /// What kubespray's own tasks set.
    #[serde(default)]
    pub vars: Map<String, Value>,
    directory: Option<String>,
    files: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Plain(String),
    Detailed { template: String, name: Option<String>, when: Option<String> },
}

pub struct File<'a> {
    pub template: &'a str,
    /// Its path in the output.
    pub name: String,
    pub when: &'a str,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unrenderable {
    pub name: String,
    pub when: String,
    pub because: String,
}

impl Addon {
    pub fn files(&self) -> impl Iterator<Item = File<'_>> {
        self.files.iter().map(|entry| {
            let (template, name, when) = match entry {
                Entry::Plain(template) => (template, None, None),
                Entry::Detailed { template, name, when } => (template, name.as_deref(), when.as_deref()),
            };
            let directory = self.directory.as_ref().map(|directory| format!("{directory}/")).unwrap_or_default();
            File {
                template,
                name: directory + name.unwrap_or(template.trim_end_matches(".j2")),
                when: when.unwrap_or("true"),
            }
        })
    }
}
