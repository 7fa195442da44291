//! Reads one cluster's inventory and render stamp.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::find::{inventory_sources, needs_ansible};
use super::playbook::PLAYBOOK;
use super::settings::InventorySettings;
use super::stamp::Stamp;
use super::{CLUSTER, CLUSTER_PARTS, ineffective, nodes};
use crate::ansible::Inventory;
use crate::cluster::{Description, SourceText};
use crate::diagnostic::{Notice, NoticeKind, Result};
use crate::distro::{Context, Definition};
use crate::text::Place;
use crate::workspace::Workspace;

pub struct KubesprayCluster {
    pub inventory: PathBuf,
    pub stamp: Option<Arc<Stamp>>,
}

pub fn load(path: &Path, workspace: &Workspace) -> Result<Inventory> {
    let directory = if workspace.is_directory(path) { path } else { path.parent().unwrap_or(path) };
    let mut files = inventory_sources(path, workspace)?;
    files.retain(|file| !workspace.read(file).is_ok_and(|contents| needs_ansible(contents.as_str())));
    let mut inventory = Inventory::read(directory, &files, workspace)?;
    // kubespray makes these groups at run time, so their group_vars apply.
    let renames = PLAYBOOK.old_groups.iter().map(|(old, new)| (old.as_str(), new.as_str()));
    for (from, to) in renames.chain(CLUSTER_PARTS.map(|group| (group, CLUSTER))) {
        let group = inventory.group(to);
        for host in inventory.members(from) {
            inventory.join(host, group);
        }
    }
    inventory.load_variables(workspace)?;
    Ok(inventory)
}

impl Definition for KubesprayCluster {
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>> {
        let mut description = Description::default();
        if let Some(stamp) = &self.stamp {
            description.release = stamp.release();
            description.rendered_nodes = stamp.nodes(context.runtime_labels);
            description.render_directory = Some(stamp.directory().to_owned());
        }
        let place = Place::of_file(&self.inventory);
        if !context.workspace.exists(&self.inventory) {
            let problem = "this inventory no longer exists, so findings cannot point into it";
            let next_step = "render again, or name it with --inventory";
            description.notices.push(Notice::new(NoticeKind::SkippedFile, &place, problem, next_step));
            return Ok(vec![description]);
        }

        let settings = InventorySettings::new(load(&self.inventory, context.workspace)?);
        description.kubernetes = settings.kubernetes();
        nodes::describe(&settings, context.runtime_labels, &mut description);
        description.faults.extend(ineffective::find(&settings, description.release));
        if description.source_nodes.is_empty() && self.stamp.is_none() {
            let next_step = "for a dynamic inventory, check the output of `addonlint render kubespray`";
            description.notices.push(Notice::new(
                NoticeKind::NoNodes,
                &place,
                "no inventory file declares a host",
                next_step,
            ));
        }
        let texts = settings.inventory.texts.iter();
        description.texts =
            texts.map(|own| SourceText { file: own.file.clone(), text: Arc::clone(&own.text) }).collect();
        description.source = Some(Box::new(settings));
        Ok(vec![description])
    }
}
