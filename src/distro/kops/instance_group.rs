//! Node groups from InstanceGroups and Karpenter NodePools.
//!
//! Mirrors `pkg/nodelabels` and `PopulateInstanceGroupSpec` in kops 1.37.

use super::describe::name_of;
use super::layout::LAYOUT;
use super::spec::{Field, Spec};
use super::{CATALOG, machines};
use crate::base::text::placeholder;
use crate::base::words::code;
use crate::catalog::Version;
use crate::finding::EditPoint;
use crate::kube::label;
use crate::model::{
    NodeGroup, NodeSettingOutcome, Origin, RuntimeLabels, Size, Unknown, UnknownReason, WrittenSetting,
};
use crate::yaml::{FieldPath, Kind, Located, Node};

pub struct GroupReader<'a> {
    pub spec: Option<&'a Spec>,
    pub kubernetes: Option<Version>,
    pub runtime_labels: &'a RuntimeLabels,
    pub node_settings: Vec<WrittenSetting<NodeSettingOutcome>>,
}

impl GroupReader<'_> {
    /// `None` for a bastion.
    pub fn instance_group(&mut self, name: &str, group: &Located) -> Option<NodeGroup> {
        let root = group.node();
        let role = root.str_at(&["spec", "role"]).unwrap_or("Node");
        if role == "Bastion" {
            return None;
        }
        let name_place = group.place_of(root.dig(&["metadata", "name"]).unwrap_or(root));
        let mut node = NodeGroup::declared(name, Origin::Source(name_place), self.runtime_labels);
        let in_cluster = |path: &str| self.spec.map_or(Field::Unset, |spec| spec.find(path));
        let in_group = |path: &str| Field::at(group, &FieldPath::parse(path));
        let may_be_on = |switch: &String| {
            [in_cluster(switch), in_group(switch)].iter().any(|field| match field {
                Field::Set(value) => value.node().as_bool() != Some(false),
                Field::Unknown(_) => true,
                Field::Unset => false,
            })
        };
        let roles = CATALOG.roles(role, self.kubernetes);
        let roles: Vec<_> = roles.filter(|role| role.when.as_ref().is_none_or(may_be_on)).collect();
        for role in &roles {
            node.add_role(role);
        }
        if roles.is_empty() {
            let place = group.place_of(root.dig(&["spec", "role"]).unwrap_or(root));
            let unknown = Unknown::new(format!("the role of {name}"), UnknownReason::Placeholder, place);
            node.unknown_labels = Some(Box::new(unknown.clone()));
            node.unknown_taints = Some(Box::new(unknown));
        }

        let kubelet = if node.is_control_plane() { "spec.masterKubelet" } else { "spec.kubelet" };
        let labels = [
            in_cluster("spec.kubelet.nodeLabels"),
            in_cluster(&format!("{kubelet}.nodeLabels")),
            in_group("spec.kubelet.nodeLabels"),
            in_group("spec.nodeLabels"),
        ];
        let taints = [
            in_cluster("spec.kubelet.taints"),
            in_cluster(&format!("{kubelet}.taints")),
            in_group("spec.kubelet.taints"),
            in_group("spec.taints"),
        ];
        let tags = [in_cluster("spec.cloudLabels"), in_group("spec.cloudLabels")];
        for field in &labels {
            if let Some(part) = open_part(field) {
                node.unknown_labels = Some(Box::new(Unknown::in_template("nodeLabels", part)));
            }
            if let Field::Set(section) = field {
                self.read_labels(&mut node, section);
            }
        }
        // kops writes the taint of a role with an `=`, and keeps every string that differs.
        let mut taint_texts: Vec<String> =
            node.taints.iter().map(|role| format!("{}=:{}", role.taint.key, role.taint.effect)).collect();
        for field in &taints {
            if let Some(part) = open_part(field) {
                node.unknown_taints = Some(Box::new(Unknown::in_template("a taint", part)));
            }
            if let Field::Set(section) = field {
                self.read_taints(&mut node, section, &mut taint_texts);
            }
        }
        for field in &tags {
            if let Field::Set(section) = field {
                read_tags(&mut node, section);
            }
        }
        node.size = Some(size(root, roles.iter().find_map(|role| role.size).unwrap_or(1)));
        node.zones = self.zones(root);
        node.spec = root.get("spec").map(|spec| group.to(spec));
        machines::describe(&mut node, group, self.spec);
        Some(node)
    }

    /// The Cluster's own labels and taints are read once for each group.
    pub fn into_node_settings(mut self) -> Vec<WrittenSetting<NodeSettingOutcome>> {
        self.node_settings.sort_by(|a, b| a.place.sort_key().cmp(&b.place.sort_key()));
        self.node_settings.dedup_by(|a, b| a.place == b.place);
        self.node_settings
    }

    fn report(&mut self, section: &Located, part: Node<'_>, outcome: NodeSettingOutcome) {
        let object = section.node().ancestors().find(|node| node.get("kind").is_some()).unwrap_or(section.node());
        let object_name = object.str_at(&["metadata", "name"]).unwrap_or_default();
        self.node_settings.push(WrittenSetting {
            place: section.place_of(part),
            name: section.node().path_from(object).to_string(),
            identity: format!("{object_name}/{}", part.path_from(object)),
            edit_point: Some(EditPoint::in_manifest(&section.to(part))),
            outcome,
        });
    }

    fn read_labels(&mut self, node: &mut NodeGroup, section: &Located) {
        let labels = section.node();
        if !labels.is_map() {
            let outcome = NodeSettingOutcome::WrongType {
                section: "nodeLabels".to_owned(),
                found: labels.kind(),
                wanted: Kind::Map,
            };
            self.report(section, labels, outcome);
        }
        for key in labels.conditional_keys() {
            node.set_unknown_label(key, Unknown::in_template(format!("the label {}", code(key)), section));
        }
        for (key, value) in labels.entries().filter(|(key, _)| !key.is_unknown()) {
            let is_text = matches!(value.kind(), Kind::String | Kind::Null);
            let text = if is_text { value.text() } else { value.raw() };
            if value.is_unknown() {
                let what = format!("the label {}", code(key.text()));
                node.set_unknown_label(key.text(), Unknown::in_template(what, &section.to(value)));
                continue;
            }
            if let Some(problem) = label::label_problem(key.text(), text) {
                self.report(section, value, NodeSettingOutcome::InvalidLabel(problem.to_string()));
                continue;
            }
            node.set_label(key.text(), text, Origin::Source(section.place_of(value)));
            if !is_text {
                let (key, written) = (key.text().to_owned(), text.to_owned());
                self.report(section, value, NodeSettingOutcome::LabelIsNoString { key, found: value.kind(), written });
            }
        }
    }

    /// `texts` are the node's taints so far, as they were written.
    fn read_taints(&mut self, node: &mut NodeGroup, section: &Located, texts: &mut Vec<String>) {
        let taints = section.node();
        if taints.kind() != Kind::List {
            let outcome = NodeSettingOutcome::WrongType {
                section: "taints".to_owned(),
                found: taints.kind(),
                wanted: Kind::List,
            };
            self.report(section, taints, outcome);
        }
        for item in taints.items() {
            match label::parse_taint_item(item) {
                _ if item.is_unknown() => {
                    node.unknown_taints = Some(Box::new(Unknown::in_template("a taint", &section.to(item))));
                }
                Ok(taint) => {
                    let is_taken = node.taints.iter().any(|other| other.has_key_and_effect_of(&taint));
                    if is_taken && texts.iter().all(|text| text != item.text()) {
                        self.report(section, item, NodeSettingOutcome::RepeatedTaint(item.text().to_owned()));
                    }
                    texts.push(item.text().to_owned());
                    node.declare_taint(taint, Origin::Source(section.place_of(item)));
                }
                Err(problem) => self.report(section, item, NodeSettingOutcome::InvalidTaint(problem.to_string())),
            }
        }
    }

    fn zones(&self, group: Node<'_>) -> Vec<String> {
        let wanted: Vec<&str> = group.items_at(&["spec", "subnets"]).map(Node::text).collect();
        let mut zones: Vec<String> = group.items_at(&["spec", "zones"]).map(|zone| zone.text().to_owned()).collect();
        let subnets = self.spec.and_then(|spec| spec.get("spec.subnets"));
        for subnet in subnets.iter().flat_map(|subnets| subnets.node().items()) {
            let is_used = if wanted.is_empty() {
                subnet.str_at(&["type"]) != Some("Utility")
            } else {
                subnet.str_at(&["name"]).is_some_and(|name| wanted.contains(&name))
            };
            if is_used && let Some(zone) = subnet.str_at(&["zone"]) {
                zones.push(zone.to_owned());
            }
        }
        // With only some of the zones known, a topology spread could wrongly look impossible.
        let is_uncertain = |list: Node<'_>| list.uncertain_part().is_some();
        let is_open = subnets.is_some_and(|subnets| subnets.node().is_open());
        if is_open
            || group.dig(&["spec", "subnets"]).is_some_and(is_uncertain)
            || zones.iter().any(|zone| placeholder::is_in(zone))
        {
            zones.clear();
        }
        zones.sort();
        zones.dedup();
        zones
    }
}

/// The place where a template may add any label or taint.
fn open_part(field: &Field) -> Option<&Located> {
    match field {
        Field::Unknown(part) => Some(part),
        Field::Set(section) if section.node().is_open() => Some(section),
        Field::Set(_) | Field::Unset => None,
    }
}

fn read_tags(node: &mut NodeGroup, tags: &Located) {
    for (key, value) in tags.node().entries() {
        if value.is_unknown() || key.is_unknown() {
            node.maybe_labels.extend(key.text().strip_prefix(&LAYOUT.cloud_labels.tag_prefix).map(str::to_owned));
            continue;
        }
        if let Some(key) = key.text().strip_prefix(&LAYOUT.cloud_labels.tag_prefix)
            && node.labels.get(key).is_none_or(|label| label.value != value.text())
        {
            node.set_label(key, value.text(), Origin::Source(tags.place_of(value))).bypasses_render = true;
        }
    }
}

fn size(group: Node<'_>, default: u32) -> Size {
    let bound =
        |field| group.dig(&["spec", field]).and_then(Node::as_int).map(|size| size.clamp(0, u32::MAX.into()) as u32);
    let min = bound("minSize");
    if group.str_at(&["spec", "manager"]) == Some("Karpenter") {
        return Size { min: min.unwrap_or(0), max: bound("maxSize"), on_demand: true };
    }
    if group.dig(&["spec", "maxSize"]).is_some_and(Node::is_unknown) {
        return Size { min: min.unwrap_or(default), max: None, on_demand: false };
    }
    let max = bound("maxSize").unwrap_or(default.max(min.unwrap_or(0)));
    Size { min: min.unwrap_or(default.min(max)), max: Some(max), on_demand: false }
}

pub fn node_pool(pool: &Located, runtime_labels: &RuntimeLabels) -> NodeGroup {
    let mut node = NodeGroup::declared(name_of(pool), Origin::Source(pool.place()), runtime_labels);
    node.size = Some(Size { min: 0, max: None, on_demand: true });
    let Some(template) = pool.node().dig(&["spec", "template"]) else { return node };
    for (key, value) in template.entries_at(&["metadata", "labels"]) {
        node.set_label(key.text(), value.text(), Origin::Source(pool.place_of(value)));
    }
    let requirements = template.items_at(&["spec", "requirements"]);
    node.maybe_labels.extend(requirements.filter_map(|requirement| requirement.str_at(&["key"])).map(str::to_owned));
    for item in template.items_at(&["spec", "taints"]) {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| item.get(field).map_or("", Node::text));
        if let Ok(taint) = label::parse_taint(&format!("{key}={value}:{effect}")) {
            node.declare_taint(taint, Origin::Source(pool.place_of(item)));
        }
    }
    node
}
