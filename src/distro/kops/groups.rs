//! Node groups from nodeupconfig files, InstanceGroups and Karpenter NodePools.
//!
//! Mirrors `pkg/nodelabels` and `PopulateInstanceGroupSpec` in kops 1.37.

use super::Files;
use super::spec::{Spec, edit_target};
use crate::catalog::{KOPS, Version};
use crate::cluster::{Knowledge, NodeGroup, Size, SourceFault, SourceFaultKind, Spot};
use crate::distro::{Declared, RuntimeLabels, Source, source_fault};
use crate::finding::{Edit, Fix};
use crate::kube::label;
use crate::words::code;
use crate::yaml::edit::Change;
use crate::yaml::{Kind, Located, Node};

const CONTROL_PLANE_ROLE: &str = "ControlPlane";
const WORKER_ROLE: &str = "Node";

struct Reader<'a> {
    spec: Option<&'a Spec>,
    kubernetes: Option<Version>,
    runtime_labels: &'a RuntimeLabels,
    faults: Vec<SourceFault>,
}

pub fn declare(files: &Files, spec: Option<&Spec>, runtime_labels: &RuntimeLabels) -> Declared {
    let in_spec = spec.and_then(|spec| spec.get("spec.kubernetesVersion")).map(|(_, version)| version.text());
    let version =
        in_spec.or_else(|| files.nodeups.iter().find_map(|(_, file)| file.node().str_at(&["KubernetesVersion"])));
    let mut reader = Reader { spec, kubernetes: version.and_then(Version::parse), runtime_labels, faults: Vec::new() };
    let name_of = |object: &Located| object.node().str_at(&["metadata", "name"]).unwrap_or("(unnamed)").to_owned();

    let mut nodes: Vec<NodeGroup> =
        files.groups.iter().filter_map(|group| reader.instance_group(&name_of(group), group)).collect();
    for (name, file) in &files.nodeups {
        let is_declared = files.groups.iter().any(|group| name_of(group) == *name);
        match nodes.iter_mut().find(|node| node.name == *name) {
            Some(node) => reader.overlay_nodeup(node, file),
            None if is_declared || is_bastion(file) => {}
            None => {
                let mut node = NodeGroup {
                    spot: Some(Spot::Located(file.origin.location())),
                    ..NodeGroup::declared(name, runtime_labels)
                };
                reader.overlay_nodeup(&mut node, file);
                node.size = Some(Size { min: 1, max: node.is_control_plane().then_some(1), on_demand: false });
                nodes.push(node);
            }
        }
    }
    let foreign_pools = files.node_pools.iter().filter(|pool| nodes.iter().all(|node| node.name != name_of(pool)));
    let pools: Vec<NodeGroup> = foreign_pools.map(|pool| node_pool(&name_of(pool), pool, runtime_labels)).collect();
    nodes.extend(pools);
    nodes.iter_mut().for_each(|node| reader.add_group_name_label(node));
    nodes.retain(|node| node.size.is_none_or(|size| size.max != Some(0)));
    nodes.sort_by(|a, b| (!a.is_control_plane(), &a.name).cmp(&(!b.is_control_plane(), &b.name)));
    nodes.dedup_by(|a, b| a.name == b.name);

    let mut faults = reader.faults;
    faults.sort_by(|a, b| a.location.sort_key().cmp(&b.location.sort_key()));
    faults.dedup_by(|a, b| a.location == b.location);
    let may_have_other_nodes =
        !files.node_pools.is_empty() || nodes.iter().any(|node| node.size.is_some_and(|size| size.on_demand));
    Declared { nodes, may_have_other_nodes, faults, ..Declared::default() }
}

/// A bastion with extra user data gets a nodeupconfig too, but one without a role label.
fn is_bastion(file: &Located) -> bool {
    file.node().dig(&["KubeletConfig", "nodeLabels"]).is_none()
}

impl Reader<'_> {
    fn instance_group(&mut self, name: &str, group: &Located) -> Option<NodeGroup> {
        let root = group.node();
        let role = Some(root.str_at(&["spec", "role"]).unwrap_or(WORKER_ROLE)).filter(|role| *role != "Bastion")?;
        let roles: Vec<_> = KOPS.roles(role, self.kubernetes).collect();
        let mut node = NodeGroup::declared(name, self.runtime_labels);
        node.spot = Some(Spot::Node(group.to(root.dig(&["metadata", "name"]).unwrap_or(root))));
        if roles.is_empty() {
            (node.knowledge, node.taints_unknown) = (Knowledge::Partial, true);
        }
        for role in &roles {
            node.add_labels(&role.labels);
            node.add_taints(&role.taints);
            node.maybe_labels.extend_from_slice(&role.maybe_labels);
        }
        let kubelet = if node.is_control_plane() { "spec.masterKubelet" } else { "spec.kubelet" };
        let cluster_wide =
            [format!("{kubelet}.nodeLabels"), "spec.kubelet.taints".to_owned(), format!("{kubelet}.taints")];
        let from_cluster = cluster_wide.iter().filter_map(|path| self.spec?.get(path));
        let own = [
            &["spec", "kubelet", "nodeLabels"][..],
            &["spec", "nodeLabels"],
            &["spec", "kubelet", "taints"],
            &["spec", "taints"],
        ];
        for (object, part) in
            from_cluster.chain(own.iter().filter_map(|path| Some((group, root.dig(path)?)))).collect::<Vec<_>>()
        {
            match part.key().map(Node::text) {
                Some("taints") => self.read_taints(&mut node, object, part),
                _ => self.read_labels(&mut node, object, part),
            }
        }
        for (object, tags) in self
            .spec
            .and_then(|spec| spec.get("spec.cloudLabels"))
            .into_iter()
            .chain(root.dig(&["spec", "cloudLabels"]).map(|tags| (group, tags)))
        {
            for (key, value) in tags
                .entries()
                .filter_map(|(key, value)| Some((key.text().strip_prefix(&KOPS.cloud_labels.tag_prefix)?, value)))
            {
                node.set_label(key, value.text(), Spot::Node(object.to(value)));
            }
        }
        node.size = Some(size(root, roles.iter().find_map(|role| role.size).unwrap_or(1)));
        node.zones = self.zones(root);
        Some(node)
    }

    fn report(&mut self, object: &Located, section: Node<'_>, part: Node<'_>, wording: [&str; 3]) -> &mut SourceFault {
        let setting = section.path_from(object.node()).to_string();
        let mut fault = source_fault(SourceFaultKind::NodeSetting, object.locate(part), &setting, wording);
        fault.field = format!(
            "{}/{}",
            object.node().str_at(&["metadata", "name"]).unwrap_or_default(),
            part.path_from(object.node())
        );
        self.faults.push_mut(fault)
    }

    fn read_labels(&mut self, node: &mut NodeGroup, object: &Located, labels: Node<'_>) {
        const UNREADABLE: &str = "kops cannot read the spec, so the update will fail";
        if !labels.is_map() {
            self.report(
                object,
                labels,
                labels,
                [
                    &format!("nodeLabels is {}, not a map", labels.kind().described()),
                    UNREADABLE,
                    "write `key: value` pairs",
                ],
            );
        }
        for (key, value) in labels.entries() {
            let is_text = matches!(value.kind(), Kind::String | Kind::Null);
            let text = if is_text { value.text() } else { value.raw() };
            if text.contains("{{") {
                node.maybe_labels.push(key.text().to_owned());
            } else if let Some(fault) = label::label_problem(key.text(), text) {
                let effect =
                    "kops lets it through, but the API server refuses it, so the nodes do not get their labels";
                self.report(
                    object,
                    labels,
                    value,
                    [&format!("this node label is invalid: {fault}"), effect, "use letters, digits, `-`, `_` and `.`"],
                );
            } else {
                node.set_label(key.text(), text, Spot::Node(object.to(value)));
                if !is_text {
                    let problem =
                        format!("the node label {} is {}, not a string", code(key.text()), value.kind().described());
                    let (target, path) = edit_target(object, value);
                    self.report(object, labels, value, [&problem, UNREADABLE, &format!("quote it: \"{text}\"")])
                        .remedy
                        .fix = Fix::Edits(vec![Edit { target, path, change: Change::Set(text.into()) }]);
                }
            }
        }
    }

    fn read_taints(&mut self, node: &mut NodeGroup, object: &Located, taints: Node<'_>) {
        const FORM: &str = "write a list of `key=value:Effect` strings";
        if taints.kind() != Kind::List {
            self.report(
                object,
                taints,
                taints,
                [&format!("taints is {}, not a list", taints.kind().described()), "kops cannot read the spec", FORM],
            );
        }
        for item in taints.items() {
            match item.as_str().ok_or_else(|| "it is not a string".to_owned()).and_then(label::parse_taint) {
                Ok(taint) => node.declare_taint(taint, Some(Spot::Node(object.to(item)))),
                Err(_) if item.text().contains("{{") => node.taints_unknown = true,
                Err(fault) => {
                    _ = self.report(
                        object,
                        taints,
                        item,
                        [&format!("this taint is invalid: {fault}"), "the nodes cannot register with it", FORM],
                    )
                }
            }
        }
    }

    fn zones(&self, group: Node<'_>) -> Vec<String> {
        let wanted: Vec<&str> = group.items_at(&["spec", "subnets"]).map(Node::text).collect();
        let subnets =
            self.spec.and_then(|spec| spec.get("spec.subnets")).into_iter().flat_map(|(_, subnets)| subnets.items());
        let used = subnets.filter(|subnet| match wanted.is_empty() {
            true => subnet.str_at(&["type"]) != Some("Utility"),
            false => subnet.str_at(&["name"]).is_some_and(|name| wanted.contains(&name)),
        });
        let named = group.items_at(&["spec", "zones"]).map(Node::text);
        let mut zones: Vec<String> =
            used.filter_map(|subnet| subnet.str_at(&["zone"])).chain(named).map(str::to_owned).collect();
        zones.sort();
        zones.dedup();
        zones
    }

    /// A nodeupconfig holds what kops computed, so it outranks the InstanceGroup.
    fn overlay_nodeup(&self, node: &mut NodeGroup, file: &Located) {
        let fresh = NodeGroup::declared(&node.name, self.runtime_labels);
        let from_tags = self.tag_labels(node);
        (node.labels, node.knowledge, node.taints, node.taints_unknown) =
            (fresh.labels, fresh.knowledge, Vec::new(), false);
        node.maybe_labels.clear();
        node.labels.extend(from_tags);
        for (key, value) in file.node().entries_at(&["KubeletConfig", "nodeLabels"]) {
            node.labels.insert(key.text().to_owned(), value.text().to_owned());
            node.label_spots.entry(key.text().to_owned()).or_insert_with(|| Spot::Node(file.to(value)));
        }
        for item in file.node().items_at(&["KubeletConfig", "taints"]) {
            let Ok(taint) = label::parse_taint(item.text()) else { continue };
            let spot = node.taint_spots.get(&taint.key).cloned().unwrap_or_else(|| Spot::Node(file.to(item)));
            node.declare_taint(taint, Some(spot));
        }
        // Older output leaves the control-plane taint to nodeup.
        if node.is_control_plane() && node.taints.is_empty() {
            let has_master_label = node.labels.contains_key("node-role.kubernetes.io/master");
            let kubernetes = self.kubernetes.or(Version::parse("1.23").filter(|_| has_master_label));
            KOPS.roles(CONTROL_PLANE_ROLE, kubernetes).for_each(|role| node.add_taints(&role.taints));
        }
    }

    /// The labels that come from instance tags, which a nodeupconfig does not list.
    fn tag_labels(&self, node: &NodeGroup) -> Vec<(String, String)> {
        let is_tag = |spot: &Spot| match spot {
            Spot::Node(at) => at.node().key().is_some_and(|key| key.text().starts_with(&KOPS.cloud_labels.tag_prefix)),
            Spot::Located(_) => false,
        };
        node.labels
            .iter()
            .filter(|(key, _)| node.label_spots.get(*key).is_some_and(is_tag))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    fn add_group_name_label(&self, node: &mut NodeGroup) {
        let labels = &KOPS.cloud_labels;
        let provider =
            self.spec.and_then(|spec| spec.get(&spec.spelling("spec.cloudProvider"))).map(|(_, provider)| provider);
        // v1alpha2 names the cloud; v1alpha3 has a section for it.
        match provider.and_then(|provider| provider.as_str().or_else(|| Some(provider.entries().next()?.0.text()))) {
            Some(cloud) if labels.group_name_clouds.iter().any(|known| known == cloud) => {
                node.labels.entry(labels.group_name.clone()).or_insert_with(|| node.name.clone());
            }
            Some(_) => {}
            None => node.maybe_labels.push(labels.group_name.clone()),
        }
    }
}

fn size(group: Node<'_>, default: u32) -> Size {
    let bound =
        |field| group.dig(&["spec", field]).and_then(Node::as_int).map(|size| size.clamp(0, u32::MAX.into()) as u32);
    let (min, max) = (bound("minSize"), bound("maxSize"));
    match group.str_at(&["spec", "manager"]) {
        Some("Karpenter") => Size { min: min.unwrap_or(0), max, on_demand: true },
        _ => {
            let max = max.unwrap_or(default.max(min.unwrap_or(0)));
            Size { min: min.unwrap_or(default.min(max)), max: Some(max), on_demand: false }
        }
    }
}

fn node_pool(name: &str, pool: &Located, runtime_labels: &RuntimeLabels) -> NodeGroup {
    let mut node = NodeGroup::declared(name, runtime_labels);
    node.size = Some(Size { min: 0, max: None, on_demand: true });
    node.spot = Some(Spot::Node(pool.clone()));
    let Some(template) = pool.node().dig(&["spec", "template"]) else { return node };
    for (key, value) in template.entries_at(&["metadata", "labels"]) {
        node.set_label(key.text(), value.text(), Spot::Node(pool.to(value)));
    }
    node.maybe_labels
        .extend(template.items_at(&["spec", "requirements"]).filter_map(|it| it.str_at(&["key"])).map(str::to_owned));
    for item in template.items_at(&["spec", "taints"]) {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| item.get(field).map_or("", Node::text));
        if let Ok(taint) = label::parse_taint(&format!("{key}={value}:{effect}")) {
            node.declare_taint(taint, Some(Spot::Node(pool.to(item))));
        }
    }
    node
}
