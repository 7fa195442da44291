//! Reads one cluster's spec, groups and render.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::instance_group::{self, GroupReader};
use super::layout::{LAYOUT, is_completed_spec};
use super::nodeup::Nodeup;
use super::spec::{CLOUD, Spec};
use super::{CATALOG, CLUSTER, CLUSTER_LABEL, FIELDS, Kops, is_node_pool, release};
use crate::base::diagnostic::{Notice, NoticeKind, Result};
use crate::base::text::placeholder;
use crate::base::words::code;
use crate::catalog::Version;
use crate::distro::{Context, Definition, Distribution};
use crate::model::{Description, NodeGroup, Origin, Redefined, Redefinition, Size, Unknown, UnknownReason};
use crate::workspace::File;
use crate::yaml::{Located, Node};

pub struct KopsCluster {
    pub nodeups: Vec<File>,
    pub version_files: Vec<File>,
    /// The template from which its spec or its groups are generated.
    pub template: Option<File>,
}

#[derive(Default)]
struct Objects {
    specs: Vec<Located>,
    completed: Option<Located>,
    /// Each definition of each group.
    groups: BTreeMap<String, Vec<Located>>,
    /// Those that a template may leave out or repeat.
    conditional_groups: Vec<Located>,
    has_conditional_spec: bool,
    /// Karpenter's.
    node_pools: Vec<Located>,
    nodeups: Vec<Nodeup>,
}

pub fn name_of(object: &Located) -> &str {
    object.node().dig(&["metadata", "name"]).map_or("(unnamed)", Node::text)
}

impl Definition for KopsCluster {
    fn describe(&self, context: &Context<'_>) -> Result<Vec<Description>> {
        let mut objects = self.objects(context)?;
        let why_not_editable = match &objects.specs[..] {
            [first, second, ..] => {
                Some(format!("{} and {} both hold this Cluster; exclude one", first.start.path(), second.start.path()))
            }
            _ => self.template.as_ref().map(|template| {
                format!("this spec is generated from {}, so make the change there", template.place.path())
            }),
        };
        let mut redefinitions = drop_copies(&mut objects.specs);
        // Two branches of a template may each define the Cluster.
        if objects.has_conditional_spec {
            redefinitions.clear();
        }
        for definitions in objects.groups.values_mut() {
            redefinitions.extend(drop_copies(definitions));
        }

        let variants = objects.groups.values().map(Vec::len).fold(objects.specs.len().max(1), usize::max);
        let mut descriptions = Vec::new();
        for variant in 0..variants {
            let mut description = objects.describe(variant, why_not_editable.clone(), context);
            let in_render = release::in_render(&self.version_files, description.kubernetes, context)?;
            description.rendered_with = in_render.as_ref().map(|evidence| evidence.version.line);
            let directory = objects.specs.first().and_then(|spec| spec.start.directory());
            context.choose_release(&mut description, &CATALOG, || in_render, directory);
            description.redefinitions.clone_from(&redefinitions);
            description.notices.extend(objects.missing_spec(context));
            let groups = objects.groups.values().flatten().chain(&objects.conditional_groups);
            description.source_objects = objects.specs.iter().chain(groups).cloned().collect();
            description.completed_source.clone_from(&objects.completed);
            // The next run of the template would undo an edit of its output.
            for setting in description.node_settings.iter_mut().filter(|_| self.template.is_some()) {
                setting.edit_point = None;
            }
            descriptions.push(description);
        }
        Ok(descriptions)
    }
}

impl KopsCluster {
    fn objects(&self, context: &Context<'_>) -> Result<Objects> {
        let mut objects = Objects::default();
        for manifest in context.manifests.iter().filter(|manifest| Kops.reads_object(&manifest.object)) {
            let object = &manifest.object;
            let located = object.located(&manifest.start);
            if is_node_pool(object) {
                // kops generates such objects from InstanceGroups, which are already counted.
                if !CATALOG.has_labelled(object) {
                    objects.node_pools.push(located);
                }
            } else if object.id.kind != CLUSTER {
                if manifest.is_conditional {
                    objects.conditional_groups.push(located);
                } else {
                    objects.add_group(located);
                }
            } else if is_completed_spec(manifest.start.file_name()) {
                objects.completed = Some(located);
            } else {
                objects.has_conditional_spec |= manifest.is_conditional;
                objects.specs.push(located);
            }
        }
        for file in &self.nodeups {
            objects.nodeups.extend(Nodeup::read(file, context.workspace)?);
        }
        Ok(objects)
    }
}

/// Leaves one of each definition, and reports those that differ from the first.
fn drop_copies(definitions: &mut Vec<Located>) -> Vec<Redefinition> {
    let mut distinct: Vec<Located> = Vec::new();
    let spec = |object: &Located| object.node().get("spec").map(Node::to_json);
    for definition in definitions.drain(..) {
        if distinct.iter().all(|known| spec(known) != spec(&definition)) {
            distinct.push(definition);
        }
    }
    *definitions = distinct;
    let name_place =
        |object: &Located| object.place_of(object.node().dig(&["metadata", "name"]).unwrap_or(object.node()));
    let conflict = |later: &Located| {
        let kind = later.node().str_at(&["kind"]).unwrap_or_default().to_owned();
        let subject = Redefined::Source { kind, name: name_of(later).to_owned(), distribution: &CATALOG.name };
        Redefinition { subject, first: name_place(&definitions[0]), later: name_place(later) }
    };
    definitions.iter().skip(1).map(conflict).collect()
}

impl Objects {
    fn add_group(&mut self, group: Located) {
        let mut name = name_of(&group).to_owned();
        // Two groups that are both called `${NAME}` may get different names once filled in.
        if placeholder::is_in(&name) && self.groups.contains_key(&name) {
            name = format!("{name} ({}:{})", group.start.file_name(), group.place().line());
        }
        self.groups.entry(name).or_default().push(group);
    }

    /// Groups alone show no addon. Often their label misspells the name of a cluster that is there.
    fn missing_spec(&self, context: &Context<'_>) -> Option<Notice> {
        let has_workloads = || context.manifests.iter().any(|manifest| manifest.object.workload.is_some());
        if !self.specs.is_empty() || self.completed.is_some() || context.has_unread_objects || has_workloads() {
            return None;
        }
        let group = self.groups.values().flatten().next()?;
        let label = group.node().dig(&["metadata", "labels", CLUSTER_LABEL])?;
        let problem = format!("no Cluster called {} was read, so its addons were not checked", code(label.text()));
        let next_step = "correct this label, or add the output of `kops get cluster -o yaml`";
        Some(Notice::new(NoticeKind::NoAddons, &group.place_of(label), problem, next_step))
    }

    /// Describes the cluster with the `variant`-th definition of each object, or with its last if
    /// it has fewer.
    fn describe(&self, variant: usize, why_not_editable: Option<String>, context: &Context<'_>) -> Description {
        let spec = self.specs.get(variant).or(self.specs.last()).map(|object| Spec::source(object, why_not_editable));
        let completed = self.completed.as_ref().map(Spec::completed);
        let nodeups = Spec::nodeups(&self.nodeups);
        let version_in = |spec: &Spec| Version::parse(spec.get("spec.kubernetesVersion")?.node().text());
        let kubernetes = context.kubernetes([&spec, &completed, &nodeups].into_iter().flatten().find_map(version_in));

        let mut description =
            Description { kubernetes, is_conditional: self.has_conditional_spec, ..Description::default() };
        let mut reader = GroupReader {
            spec: spec.as_ref().or(completed.as_ref()),
            kubernetes,
            runtime_labels: context.runtime_labels,
            node_settings: Vec::new(),
        };
        for (name, definitions) in &self.groups {
            let beside_spec = definitions.iter().find(|definition| {
                self.specs.len() > 1
                    && self.specs.get(variant).is_some_and(|spec| spec.start.path() == definition.start.path())
            });
            let group = beside_spec.or(definitions.get(variant)).unwrap_or(&definitions[definitions.len() - 1]);
            description.source_nodes.extend(reader.instance_group(name, group));
        }
        for group in &self.conditional_groups {
            let node = reader.instance_group(name_of(group), group);
            description.source_nodes.extend(node.map(|node| uncertain(node, group)));
        }
        for nodeup in &self.nodeups {
            let declared = description.source_nodes.iter().find(|node| node.name == nodeup.group);
            // A declared group that gave no node is a bastion, so its nodeupconfig is ignored.
            if declared.is_some() || !self.groups.contains_key(&nodeup.group) {
                description.rendered_nodes.extend(nodeup.node(kubernetes, context.runtime_labels));
            }
        }
        for nodes in [&mut description.source_nodes, &mut description.rendered_nodes] {
            for node in nodes.iter_mut() {
                add_cloud_labels(node, reader.spec);
            }
            nodes.sort_by(|a, b| (!a.is_control_plane(), &a.name).cmp(&(!b.is_control_plane(), &b.name)));
        }
        description.foreign_nodes =
            self.node_pools.iter().map(|pool| instance_group::node_pool(pool, context.runtime_labels)).collect();
        description.node_settings = reader.into_node_settings();

        let has_unknown_names =
            !self.conditional_groups.is_empty() || self.groups.keys().any(|name| placeholder::is_in(name));
        // The render has the real groups, so they replace the template's groups with placeholder
        // names.
        let is_replaced = has_unknown_names && !self.nodeups.is_empty();
        if is_replaced {
            let is_literal = |node: &NodeGroup| self.groups.contains_key(&node.name) && !placeholder::is_in(&node.name);
            description.source_nodes.retain(is_literal);
        }
        let declared = &description.source_nodes;
        if declared.iter().all(NodeGroup::is_control_plane) || context.has_unread_objects || is_replaced {
            description.unlisted_nodes = Some("there are more InstanceGroups than those checked");
        }
        let uses_karpenter = context.manifests.iter().any(|manifest| is_node_pool(&manifest.object))
            || declared.iter().any(|node| node.size.is_some_and(|size| size.on_demand));
        if uses_karpenter {
            description.nodes_on_demand = Some("Karpenter has another NodePool for them");
        }
        description.traits = self.traits(&description, spec.as_ref().or(completed.as_ref()));
        description.etcd = spec.as_ref().or(completed.as_ref()).map(Spec::etcd).unwrap_or_default();
        description.source = spec.map(|spec| Arc::new(spec) as _);
        description.rendered_settings =
            [nodeups, completed].into_iter().flatten().map(|settings| Arc::new(settings) as _).collect();
        description
    }

    fn traits(&self, description: &Description, spec: Option<&Spec>) -> BTreeMap<&'static str, Value> {
        let control_planes = |nodes: &[NodeGroup]| nodes.iter().filter(|node| node.is_control_plane()).count();
        let control_planes = control_planes(&description.source_nodes).max(control_planes(&description.rendered_nodes));
        let network = spec.and_then(|spec| spec.get("spec.nonMasqueradeCIDR"));
        let has_gpus = |group: &Located| {
            group.node().dig(&["spec", "containerd", "nvidiaGPU", "enabled"]).and_then(Node::as_bool) == Some(true)
        };
        let has_api_servers = |group: &Located| group.node().str_at(&["spec", "role"]) == Some("APIServer");
        let plugins = spec.and_then(|spec| spec.get("spec.networking"));
        let is_plugin = |(key, value): &(Node<'_>, Node<'_>)| {
            let mut known =
                FIELDS.get(CLUSTER).and_then(|fields| fields.sections.get("spec.networking")).into_iter().flatten();
            value.is_map() && known.any(|(name, _)| name.eq_ignore_ascii_case(key.text()))
        };
        let plugins = plugins.map_or(0, |section| section.node().entries().filter(is_plugin).count());
        BTreeMap::from([
            ("several network plugins", (plugins > 1).into()),
            ("highly available", (control_planes > 1).into()),
            ("IPv6 only", network.is_some_and(|cidr| cidr.node().text().contains("::")).into()),
            ("a group has API servers", self.groups.values().flatten().any(has_api_servers).into()),
            ("a group has GPUs", self.groups.values().flatten().any(has_gpus).into()),
        ])
    }
}

/// Marks a group that a template may leave out, so that no finding relies on it.
fn uncertain(mut node: NodeGroup, group: &Located) -> NodeGroup {
    let unknown = Unknown::new(format!("the group {}", node.name), UnknownReason::Template, group.place());
    node.taints.retain(|taint| taint.origin == Origin::Default);
    node.unknown_labels = Some(Box::new(unknown.clone()));
    node.unknown_taints = Some(Box::new(unknown));
    node.size = node.size.map(|size| Size { max: None, ..size });
    node.allocatable.clear();
    node
}

fn add_cloud_labels(node: &mut NodeGroup, spec: Option<&Spec>) {
    let labels = &LAYOUT.cloud_labels;
    let Some(spec) = spec.filter(|spec| spec.get(CLOUD).is_some()) else {
        return node.maybe_labels.push(labels.group_name.clone());
    };
    if labels.zone_clouds.iter().any(|cloud| spec.is_on_cloud(cloud)) {
        node.certain_labels.extend_from_slice(&labels.zone_labels);
    }
    let sets_it = labels.group_name_clouds.iter().any(|cloud| spec.is_on_cloud(cloud));
    if sets_it && !node.labels.contains_key(&labels.group_name) {
        node.set_label(&labels.group_name, &node.name.clone(), Origin::Default);
    }
}
