//! What an InstanceGroup's machine types and prices tell of its nodes.

use super::layout::LAYOUT;
use super::spec::{CLOUD, Field, Spec};
use crate::catalog::Machine;
use crate::kube::{CPU_AND_MEMORY, Quantity};
use crate::model::{NodeGroup, Origin, SizeSetting};
use crate::yaml::{FieldPath, Located, Node};

const ARCHITECTURE_LABELS: [&str; 2] = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
const TYPE_LABELS: [&str; 2] = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
const DEFAULT_PODS: i64 = 110;
const DEFAULT_EVICTION_THRESHOLD: &str = "100Mi";

struct Reader<'a> {
    group: &'a Located,
    spec: Option<&'a Spec>,
    is_control_plane: bool,
}

pub fn describe(node: &mut NodeGroup, group: &Located, spec: Option<&Spec>) {
    let reader = Reader { group, spec, is_control_plane: node.is_control_plane() };
    let bounds = ["maxSize", "minSize"].into_iter().filter_map(|field| group.node().dig(&["spec", field]));
    node.size_lines = bounds.map(|bound| group.place_of(bound)).collect();
    reader.add_spot_label(node);
    reader.add_gpu_marks(node);
    // Karpenter, and a policy with requirements, choose among further types.
    if node.size.is_some_and(|size| size.on_demand) || reader.is_set("spec.mixedInstancesPolicy.instanceRequirements") {
        return;
    }
    let root = group.node();
    let mut written: Vec<Node<'_>> = root.items_at(&["spec", "mixedInstancesPolicy", "instances"]).collect();
    let mut name = "spec.mixedInstancesPolicy.instances";
    if written.is_empty() {
        name = "spec.machineType";
        written.extend(root.dig(&["spec", "machineType"]));
    }
    let names: Vec<&str> =
        written.iter().flat_map(|machine_type| machine_type.text().split(',')).map(str::trim).collect();
    let Some(machines) = names.iter().map(|name| reader.machine(name)).collect::<Option<Vec<_>>>() else { return };
    let is_open = root.dig(&["spec", "mixedInstancesPolicy"]).is_some_and(|policy| policy.uncertain_part().is_some());
    let Some(first) = machines.first().filter(|_| !is_open) else { return };

    let mut set = |keys: [&str; 2], value: &str| {
        for key in keys {
            if !node.labels.contains_key(key) {
                node.set_label(key, value, Origin::Source(group.place_of(written[0]))).bypasses_render = true;
            }
        }
    };
    if machines.iter().all(|other| other.architecture == first.architecture) {
        set(ARCHITECTURE_LABELS, first.architecture);
    }
    if let [only] = names[..] {
        set(TYPE_LABELS, only);
    }
    let type_setting = SizeSetting { name, line: group.place_of(written[0]) };
    // With several machine types, use the largest. A pod that does not fit on it fits on none of
    // them.
    for resource in CPU_AND_MEMORY {
        let size = machines.iter().map(|machine| if resource == "cpu" { machine.cpu } else { machine.memory }).max();
        let size = size.unwrap_or_default();
        node.allocatable.insert(resource.to_owned(), (size - reader.reserved(resource, size)).max(Quantity::ZERO));
        node.sized_by.insert(resource.to_owned(), type_setting.clone());
    }
    let addressable = machines.iter().filter_map(|machine| machine.addressable_pods).max();
    node.allocatable.extend(reader.pods(addressable).map(|pods| ("pods".to_owned(), Quantity::from_units(pods))));
    let pods_setting = match reader.kubelet("maxPods") {
        Field::Set(pods) => SizeSetting { name: "spec.kubelet.maxPods", line: pods.place() },
        Field::Unset | Field::Unknown(_) => type_setting,
    };
    node.sized_by.insert("pods".to_owned(), pods_setting);
}

impl Reader<'_> {
    /// On OpenStack, each site names its own types, and may borrow a name from another cloud.
    fn machine(&self, name: &str) -> Option<Machine> {
        let is_elsewhere = |machine: &Machine| {
            self.spec.is_some_and(|spec| spec.get(CLOUD).is_some() && !spec.is_on_cloud(machine.cloud))
        };
        Machine::named(name).filter(|machine| !is_elsewhere(machine))
    }

    fn is_set(&self, path: &str) -> bool {
        !matches!(Field::at(self.group, &FieldPath::parse(path)), Field::Unset)
    }

    fn in_cluster(&self, path: &str) -> Field {
        self.spec.map_or(Field::Unset, |spec| spec.find(path))
    }

    /// The group's own value outranks the Cluster's.
    fn kubelet(&self, field: &str) -> Field {
        let of_group = Field::at(self.group, &FieldPath::parse(&format!("spec.kubelet.{field}")));
        let of_role =
            if self.is_control_plane { self.in_cluster(&format!("spec.masterKubelet.{field}")) } else { Field::Unset };
        let mut all = [of_group, of_role, self.in_cluster(&format!("spec.kubelet.{field}"))].into_iter();
        all.find(|field| !matches!(field, Field::Unset)).unwrap_or(Field::Unset)
    }

    fn add_spot_label(&self, node: &mut NodeGroup) {
        let labels = &LAYOUT.cloud_labels;
        if node.labels.contains_key(&labels.spot) || self.spec.is_none_or(|spec| !spec.is_on_cloud(&labels.spot_cloud))
        {
            return;
        }
        let policy = |field| Field::at(self.group, &FieldPath::parse("spec.mixedInstancesPolicy").key(field));
        let spot_price =
            match (self.is_set("spec.mixedInstancesPolicy"), policy("onDemandAboveBase"), policy("onDemandBase")) {
                _ if node.size.is_some_and(|size| size.on_demand) => return,
                (false, ..) => Field::at(self.group, &FieldPath::parse("spec.maxPrice")),
                (true, Field::Unset, _) => Field::Unset,
                (true, Field::Set(percent), _) if percent.node().as_int() == Some(100) => Field::Unset,
                (true, Field::Set(percent), base) if percent.node().as_int() == Some(0) && is_zero(&base) => {
                    Field::Set(percent)
                }
                // Some of its machines are spot, and some are not.
                (true, ..) => return,
            };
        match spot_price {
            Field::Set(line) => {
                node.set_label(&labels.spot, "true", Origin::Source(line.place())).bypasses_render = true
            }
            Field::Unset => node.absent_labels.push(labels.spot.clone()),
            Field::Unknown(_) => {}
        }
    }

    fn add_gpu_marks(&self, node: &mut NodeGroup) {
        let gpu = &LAYOUT.gpu;
        let is_on = |field: Field| matches!(field, Field::Set(switch) if switch.node().as_bool() == Some(true));
        let has_driver =
            is_on(self.in_cluster(&gpu.switch)) || is_on(Field::at(self.group, &FieldPath::parse(&gpu.switch)));
        let Some(machine_type) = self.group.node().dig(&["spec", "machineType"]) else { return };
        if !has_driver || !self.machine(machine_type.text()).is_some_and(|machine| machine.has_gpu) {
            return;
        }
        let origin = Origin::Source(self.group.place_of(machine_type));
        node.add_labels(&gpu.labels, &origin);
        // A taint of the user's own with that key takes its place.
        if node.taints.iter().all(|existing| existing.taint.key != gpu.taint_key) {
            node.add_taints(&[format!("{}:NoSchedule", gpu.taint_key)], &origin);
        }
    }

    /// An amount that is unknown counts as none.
    fn reserved(&self, resource: &str, size: Quantity) -> Quantity {
        let mut reserved = Quantity::ZERO;
        for section in ["kubeReserved", "systemReserved"] {
            if let Field::Set(amount) = self.kubelet(&format!("{section}.{resource}")) {
                reserved = reserved + Quantity::of(amount.node()).unwrap_or_default();
            }
        }
        if resource == "memory" { reserved + self.eviction_threshold(size).unwrap_or_default() } else { reserved }
    }

    fn eviction_threshold(&self, memory: Quantity) -> Option<Quantity> {
        let signals = match self.kubelet("evictionHard") {
            Field::Set(signals) => signals,
            Field::Unset => return Quantity::parse(DEFAULT_EVICTION_THRESHOLD).ok(),
            Field::Unknown(_) => return None,
        };
        let amount =
            signals.node().text().split(',').find_map(|signal| signal.trim().strip_prefix("memory.available<"))?;
        match amount.strip_suffix('%') {
            Some(percent) => {
                Some(Quantity::from_units((memory.units() as f64 * percent.parse::<f64>().ok()? / 100.0) as i64))
            }
            None => Quantity::parse(amount).ok(),
        }
    }

    fn pods(&self, addressable: Option<i64>) -> Option<i64> {
        let gives_vpc_addresses = matches!(self.in_cluster("spec.networking.amazonvpc"), Field::Set(_))
            || matches!(self.in_cluster("spec.networking.cilium.ipam"), Field::Set(ipam) if ipam.node().text() == "eni");
        match (self.kubelet("maxPods"), addressable) {
            (Field::Set(pods), _) => pods.node().as_int(),
            (Field::Unknown(_), _) => None,
            (Field::Unset, Some(addressable)) if gives_vpc_addresses => Some(addressable.min(DEFAULT_PODS)),
            (Field::Unset, _) => Some(DEFAULT_PODS),
        }
    }
}

fn is_zero(field: &Field) -> bool {
    match field {
        Field::Set(count) => count.node().as_int() == Some(0),
        Field::Unset => true,
        Field::Unknown(_) => false,
    }
}
