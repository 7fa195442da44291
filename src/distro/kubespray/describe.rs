//! Reads one cluster's inventory and render stamp.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::playbook::PLAYBOOK;
use super::settings::InventorySettings;
use super::source::{self, RENDER, Source, SourceKind};
use super::stamp::Stamp;
use super::{CATALOG, CLUSTER, CLUSTER_PARTS, ineffective, named_files, nodes, pod_security, project, release};
use crate::ansible::{self, Inventory, VariableSources};
use crate::base::diagnostic::{Diagnostic, Notice, NoticeKind, Result};
use crate::base::text::{Place, absolute};
use crate::catalog::ReleaseInUse;
use crate::distro::{Context, Definition};
use crate::model::{Description, NodeSettingOutcome, ReleaseEvidence, SourceText, Unread, UnreadCause, WrittenSetting};
use crate::workspace::Workspace;

pub struct KubesprayCluster {
    pub layout: Layout,
    /// Further inventories of the same machines. Either may be run, so each is checked.
    pub alternatives: Vec<Layout>,
    pub stamp: Option<Arc<Stamp>>,
    pub extra_variables: Vec<String>,
}

/// The files that Ansible reads for one cluster.
#[derive(Default)]
pub struct Layout {
    /// The file or directory that the cluster is called after.
    pub main: PathBuf,
    pub sources: Vec<Source>,
    pub variables: VariableSources,
    /// Another cluster lies in the same directory.
    pub shares_directory: bool,
}

impl Layout {
    /// For sources that lie side by side. `main` is one of them, or their directory.
    pub fn of(main: &Path, sources: Vec<Source>, workspace: &Workspace) -> Self {
        Self::new(main, sources, vec![directory_of(main, workspace)], workspace)
    }

    /// For the paths of repeated `-i`.
    pub fn named(paths: &[PathBuf], workspace: &Workspace) -> Result<Self> {
        let mut sources = Vec::new();
        let mut directories = Vec::new();
        let mut main = None;
        for given in paths {
            workspace.kind(given)?;
            let path = absolute(given);
            let sources_at_path = source::at(&path, workspace)?;
            if sources_at_path.is_empty() && !workspace.is_directory(&path.join("group_vars")) {
                return Err(Diagnostic::in_file(given, "no inventory file and no group_vars here"));
            }
            let directory = directory_of(&path, workspace);
            directories.retain(|earlier| *earlier != directory);
            directories.push(directory);
            if main.is_none() || sources_at_path.iter().any(|source| source.has_control_plane) {
                main = Some(path);
            }
            sources.extend(sources_at_path);
        }
        Ok(Self::new(&main.unwrap_or_default(), sources, directories, workspace))
    }

    /// The layout of an inventory that a render stamp names, but that cannot be read.
    pub fn gone(main: &Path) -> Self {
        Self { main: main.to_owned(), ..Self::default() }
    }

    fn new(main: &Path, sources: Vec<Source>, directories: Vec<PathBuf>, workspace: &Workspace) -> Self {
        let variables = VariableSources {
            playbook_directory: project::playbook_directory(&directories, workspace),
            merges_hashes: project::config_for(&directory_of(main, workspace), workspace).merges_hashes,
            directories,
        };
        Self { main: main.to_owned(), sources, variables, shares_directory: false }
    }

    pub fn load(&self, workspace: &Workspace) -> Result<Inventory> {
        Ok(self.complete(self.read_hosts(workspace)?, workspace))
    }

    /// The hosts and groups as they are written.
    fn read_hosts(&self, workspace: &Workspace) -> Result<Inventory> {
        let is_text = |source: &&Source| matches!(source.kind, SourceKind::Static | SourceKind::Template);
        let files: Vec<PathBuf> = self.sources.iter().filter(is_text).map(|source| source.path.clone()).collect();
        Inventory::read(&files, workspace)
    }

    fn complete(&self, mut inventory: Inventory, workspace: &Workspace) -> Inventory {
        // kubespray makes these groups at run time, so their group_vars apply.
        let renames = PLAYBOOK.old_groups.iter().map(|(old, new)| (old.as_str(), new.as_str()));
        for (from, to) in renames.chain(CLUSTER_PARTS.map(|group| (group, CLUSTER))) {
            inventory.group(from);
            let group = inventory.group(to);
            for host in inventory.members(from) {
                inventory.join(host, group);
            }
        }
        inventory.load_variables(self.variables.clone(), workspace);
        inventory
    }
}

/// The first host that is in the cluster only through a group with an old name.
fn host_in_old_groups(inventory: &Inventory) -> Option<WrittenSetting<NodeSettingOutcome>> {
    let in_new_groups: BTreeSet<usize> =
        CLUSTER_PARTS.iter().chain(&[CLUSTER]).flat_map(|group| inventory.members(group)).collect();
    let mut in_old_groups = PLAYBOOK.old_groups.keys().flat_map(|group| inventory.members(group));
    let host = in_old_groups.find(|host| !in_new_groups.contains(host))?;
    let outcome = NodeSettingOutcome::HostOutsideCluster(inventory.host_name(host).to_owned());
    Some(WrittenSetting::new(inventory.host_place(host), CLUSTER, outcome))
}

fn directory_of(source: &Path, workspace: &Workspace) -> PathBuf {
    if workspace.is_directory(source) { source } else { source.parent().unwrap_or(source) }.to_owned()
}

impl Definition for KubesprayCluster {
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>> {
        [&self.layout].into_iter().chain(&self.alternatives).map(|layout| self.describe_one(layout, context)).collect()
    }
}

impl KubesprayCluster {
    /// The manifests, and then the patches. What keeps them from being read is reported later, when
    /// the cluster is described.
    pub fn named_files(&self, workspace: &Workspace) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let Ok(mut inventory) = self.layout.load(workspace) else { return Default::default() };
        _ = ansible::read_extra_variables(&mut inventory, &self.extra_variables, workspace);
        let mut settings = InventorySettings::new(inventory, None);
        settings.read_patches(workspace, &mut Description::default());
        (named_files::cni_manifests(&settings, workspace).into_iter().flatten().collect(), settings.patch_files())
    }

    fn describe_one(&self, layout: &Layout, context: &Context<'_>) -> Result<Description> {
        let workspace = context.workspace;
        let mut description = Description::default();
        let in_render =
            self.stamp.as_ref().and_then(|stamp| Some(ReleaseEvidence::certain(stamp.release()?, stamp.place.clone())));
        let rendered_with = in_render.as_ref().map(|evidence| evidence.version);
        if let Some(stamp) = &self.stamp {
            description.rendered_nodes = stamp.nodes(context.runtime_labels);
        }
        if !workspace.exists(&layout.main) {
            let problem = "this inventory no longer exists, so findings cannot point into it";
            let next_step = "render again, or name it with --inventory";
            let place = Place::of_file(&layout.main);
            description.notices.push(Notice::new(NoticeKind::SkippedFile, &place, problem, next_step));
            description.kubernetes = context.kubernetes(None);
            context.choose_release(&mut description, &CATALOG, || in_render, None);
            return Ok(description);
        }

        let hosts = layout.read_hosts(workspace)?;
        let left_out = host_in_old_groups(&hosts);
        let mut inventory = layout.complete(hosts, workspace);
        let is_unchanged = self.stamp.as_ref().is_some_and(|stamp| stamp.is_of(&inventory));
        ansible::read_extra_variables(&mut inventory, &self.extra_variables, workspace)?;
        if context.assumptions.ignores_encrypted {
            inventory.ignore_unread_files();
        }
        let is_template = layout.sources.iter().any(|source| source.kind == SourceKind::Template);
        let knows_hosts = !is_template && inventory.errors.is_empty();
        let mut settings = InventorySettings::new(inventory, self.stamp.clone());
        settings.read_patches(workspace, &mut description);
        description.kubernetes = context.kubernetes(settings.kubernetes());
        let directory = directory_of(&layout.main, workspace);
        // The checkout is what will run next, and a render may be older.
        let in_files =
            || release::around(&directory, workspace).or(in_render).or_else(|| release::in_variable(&settings));
        context.choose_release(&mut description, &CATALOG, in_files, Some(&directory));
        let leaves_it_out =
            |in_use: ReleaseInUse| !in_use.is_assumed && PLAYBOOK.old_groups_fail.contains(in_use.checked_as);
        description.node_settings.extend(left_out.filter(|_| description.release.is_some_and(leaves_it_out)));
        description.kubernetes = description.kubernetes.or_else(|| settings.default_kubernetes(description.release?));
        let is_same_release =
            description.release.map(|in_use| in_use.line) == rendered_with.map(|release| release.line);
        description.is_render_fresh = is_unchanged && is_same_release && self.extra_variables.is_empty();
        description.traits = settings.traits();
        description.pod_security = pod_security::default_of(&settings);
        if knows_hosts {
            description.etcd.extend(settings.etcd());
            nodes::describe(&settings, context.runtime_labels, &mut description);
        }
        let ineffective = ineffective::find(&settings, &description);
        description.variables.extend(ineffective);
        report_unread_variables(&settings, &mut description);
        self.report_unread_hosts(layout, &settings.inventory, &mut description);
        for line in named_files::cni_manifests(&settings, workspace).into_iter().filter_map(Result::err) {
            let help = "give its path from `{{ inventory_dir }}`, and keep the file in the repository";
            description.unread.push(Unread::new(&line, UnreadCause::MissingManifest, help));
        }

        let texts = settings.inventory.texts.iter();
        description.texts = texts
            .map(|file_text| SourceText { file: file_text.file.clone(), text: Arc::clone(&file_text.text) })
            .collect();
        description.source = Some(Arc::new(settings));
        Ok(description)
    }

    fn report_unread_hosts(&self, layout: &Layout, inventory: &Inventory, description: &mut Description) {
        let mut unread: Vec<Unread> = layout.sources.iter().filter_map(Source::unread).collect();
        if !unread.is_empty() {
            description.unlisted_nodes = Some("a source that was not read has further hosts");
        }
        // Ansible has read them for the render.
        if self.stamp.is_some() {
            unread.clear();
        }
        let is_template = |place: &Place| {
            layout.sources.iter().any(|source| !source.is_static() && place.file() == Some(source.path.as_path()))
        };
        for error in inventory.errors.iter().filter(|error| !is_template(&error.place)) {
            let help =
                error.help.as_deref().unwrap_or("fix it or fill it in; `ansible-inventory --graph` shows the result");
            unread.push(Unread::new(&error.place, UnreadCause::InventorySyntax(error.problem.clone()), help));
        }
        for warning in inventory.warnings.iter().filter(|warning| !is_template(&warning.place)) {
            let cause = UnreadCause::InventoryPart(warning.problem.clone());
            unread.push(Unread::new(&warning.place, cause, "move it, or remove it"));
        }
        if unread.is_empty() && description.source_nodes.is_empty() && self.stamp.is_none() {
            let first_file = inventory.texts.first().map(|file_text| file_text.file.clone());
            let place = first_file.unwrap_or_else(|| Place::of_file(&layout.main));
            let help = format!("name the file that is made later with --inventory, or {RENDER}");
            unread.push(Unread::new(&place, UnreadCause::NoHosts, help));
        }
        description.unread.extend(unread);
    }
}

/// Ansible reads the variables of the hosts in a play, and no others.
fn report_unread_variables(settings: &InventorySettings, description: &mut Description) {
    for layer in settings.layers_of_cluster() {
        description.failures.extend_from_slice(&layer.errors);
        for place in &layer.logic {
            description.unread.push(Unread::new(place, UnreadCause::TemplateLogic, "fill it in, and check the result"));
        }
    }
}
