//! The user's kubespray: where its roles are, its version, and the Ansible that it accepts.

use std::path::{Path, PathBuf};

use super::catalog::TEMPLATES;
use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::display_path;
use crate::workspace::Workspace;
use crate::yaml::{self, Dialect};

/// Where a collection lies below a collections path.
const COLLECTION: &str = "ansible_collections/kubernetes_sigs/kubespray";

pub struct Checkout {
    pub root: PathBuf,
    pub version: Option<String>,
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|number| number.parse().ok()).collect()
}

/// The first value of `key`, at any depth.
fn value_in(file: &Path, key: &str) -> Option<String> {
    let document = yaml::parse(Workspace::on_disk().read(file).ok()?.as_str(), Dialect::Ansible).ok()?;
    let found = document.root().subtree().find(|node| node.is_key() && node.text() == key)?;
    Some(found.value().raw().trim_matches(['"', '\'']).to_owned())
}

impl Checkout {
    pub fn open(path: &Path) -> Result<Self> {
        let given = path.canonicalize().in_file(path)?;
        let has_defaults = |root: &PathBuf| {
            TEMPLATES.base_roles.iter().any(|role| root.join("roles").join(role).join("defaults").is_dir())
        };
        let root = [given.clone(), given.join(COLLECTION)].into_iter().find(has_defaults).ok_or_else(|| {
            Diagnostic::in_file(path, "this is no kubespray checkout, as it has no roles/kubespray_defaults")
                .help("give the directory that holds cluster.yml, or that of the installed collection")
        })?;
        let version = ["galaxy.yml", "MANIFEST.json"].iter().find_map(|file| value_in(&root.join(file), "version"));
        Ok(Self { root, version })
    }

    pub fn role(&self, name: &str) -> PathBuf {
        self.root.join("roles").join(name)
    }

    /// The command that installs the Ansible and the libraries that this kubespray pins.
    pub fn install_hint(&self) -> String {
        let requirements = self.root.join("requirements.txt");
        if requirements.exists() {
            return format!("run `pip install -r {}`", display_path(&requirements));
        }
        "run `pip install ansible netaddr jmespath`, with the ansible version that kubespray documents".to_owned()
    }

    /// Applies the bounds that kubespray's own playbooks check.
    pub fn check_ansible(&self, version: &str) -> Result<()> {
        let playbook = self.root.join("playbooks/ansible_version.yml");
        match ["minimal_ansible_version", "maximal_ansible_version"].map(|key| value_in(&playbook, key)) {
            [Some(least), Some(limit)] if !(numbers(&least)..numbers(&limit)).contains(&numbers(version)) => {
                let cause = format!(
                    "this kubespray needs ansible-core from {least} and below {limit}, but {version} is installed"
                );
                Err(Diagnostic::new(cause)
                    .help(format!("{}, or pass --any-ansible to try this one", self.install_hint())))
            }
            _ => Ok(()),
        }
    }
}
