//! Everything that a script can read. A release may add to it, and never takes away.

use std::any::TypeId;
use std::cmp::Ordering;
use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, FuncRegistration, ImmutableString, Map, Module};
use serde_json::{Value, json};

use super::engine::Call;
use super::guards::Fallible;
use super::handles::{ClusterHandle, FieldHandle, NodeHandle, ObjectHandle};
use crate::base::text::Place;
use crate::base::words::{code, did_you_mean};
use crate::kube::{Container, HostPort, Object, Quantity, Role};
use crate::model::Label;
use crate::simulate::{PodRequest, Simulation, Verdict, WhyHere};
use crate::yaml::Node;

type Property<T> = (&'static str, fn(&T) -> Dynamic);

fn or_unit<T: Clone + Send + Sync + 'static>(value: Option<T>) -> Dynamic {
    value.map_or(Dynamic::UNIT, Dynamic::from)
}

fn text(value: Option<&str>) -> Dynamic {
    or_unit(value.map(ImmutableString::from))
}

fn containers(handle: &ObjectHandle, wanted: fn(Role) -> bool) -> Dynamic {
    let all = handle.object.pod().into_iter().flat_map(|pod| pod.containers());
    Dynamic::from_array(
        all.filter(|container| wanted(container.role)).map(|container| handle.value(Some(container.node))).collect(),
    )
}

const OBJECT: [Property<ObjectHandle>; 21] = [
    ("kind", |handle| text(Some(&handle.object.id.kind))),
    ("name", |handle| text(handle.object.id.name.as_deref())),
    ("namespace", |handle| text(handle.object.id.namespace.as_deref())),
    ("api_version", |handle| text(Some(&handle.object.api_version))),
    ("labels", |handle| handle.field(handle.object.root(), &["metadata", "labels"])),
    ("annotations", |handle| handle.field(handle.object.root(), &["metadata", "annotations"])),
    ("is_workload", |handle| handle.object.workload.is_some().into()),
    ("is_addon", |handle| handle.object.addon.is_some().into()),
    ("is_needed_on_each_node", |handle| {
        handle.object.addon.as_ref().is_some_and(|addon| addon.per_node.is_some()).into()
    }),
    ("is_core", |handle| handle.object.addon.as_ref().is_some_and(|addon| addon.is_core).into()),
    ("addon", |handle| {
        text(handle.object.addon.as_ref().map(|addon| addon.family.as_deref().unwrap_or(handle.object.id.name())))
    }),
    ("pod", |handle| handle.value(handle.object.pod().map(|pod| pod.spec))),
    ("containers", |handle| containers(handle, |role| role == Role::Main)),
    ("init_containers", |handle| containers(handle, |role| role != Role::Main)),
    ("all_containers", |handle| containers(handle, |_| true)),
    ("replicas", |handle| {
        // An autoscaler may set another number than the manifest has.
        let placed = handle.placement().and_then(|(_, placement)| placement.replicas);
        let written = handle.object.workload.as_ref().and_then(|workload| workload.replicas);
        or_unit(written.map(|written| i64::from(placed.unwrap_or(written))))
    }),
    ("qos", |handle| text(handle.object.pod().map(|pod| pod.qos_class()))),
    ("is_static", |handle| handle.object.is_static_pod().into()),
    ("nodes", |handle| handle.nodes_where(|verdict| *verdict == Verdict::Runs)),
    ("unknown_nodes", |handle| handle.nodes_where(|verdict| matches!(verdict, Verdict::Unknown(_)))),
    ("scheduled", |handle| or_unit(handle.placement().and_then(|(_, placement)| placement.scheduled).map(i64::from))),
];

const CLUSTER: [Property<ClusterHandle>; 6] = [
    ("unread", |handle| {
        let entry =
            |(place, cause): (&Place, &str)| json!({"path": place.path(), "line": place.line(), "cause": cause});
        from_json(&handle.0.not_read().map(entry).collect())
    }),
    ("name", |handle| text(handle.0.unique_name())),
    ("nodes", |handle| handle.nodes(|_| true).into()),
    ("objects", |handle| handle.objects(|_, _| true).into()),
    ("workloads", |handle| handle.objects(|_, object| object.pod().is_some()).into()),
    ("addons", |handle| handle.objects(|_, object| object.addon_pod().is_some()).into()),
];

const NODE: [Property<NodeHandle>; 9] = [
    ("zones", |handle| {
        Dynamic::from_array(handle.group().all_zones().into_iter().map(|zone| text(Some(zone))).collect())
    }),
    ("name", |handle| text(Some(&handle.group().name))),
    ("labels", |handle| {
        Dynamic::from_map(
            handle.group().labels.iter().map(|(key, label)| (key.into(), text(Some(&label.value)))).collect(),
        )
    }),
    ("taints", |handle| {
        Dynamic::from_array(
            handle.group().taints.iter().map(|node_taint| from_json(&json!(node_taint.taint))).collect(),
        )
    }),
    ("is_control_plane", |handle| handle.group().is_control_plane().into()),
    ("min_size", |handle| i64::from(handle.group().fewest()).into()),
    ("max_size", |handle| or_unit(handle.group().most().map(i64::from))),
    ("addons", |handle| {
        let runs_here = |index: usize| {
            handle.cluster.placements[index]
                .as_ref()
                .is_some_and(|placement| placement.verdicts[handle.index] == Verdict::Runs)
        };
        ClusterHandle(Arc::clone(&handle.cluster))
            .objects(|index, object| object.addon.is_some() && runs_here(index))
            .into()
    }),
    ("ledger", |handle| {
        handle
            .allocation()
            .pod_requests
            .iter()
            .map(|request| pod_request_entry(handle, request))
            .collect::<Array>()
            .into()
    }),
];

fn pod_request_entry(node: &NodeHandle, request: &PodRequest) -> Dynamic {
    let object = Arc::clone(&node.cluster.manifests[request.manifest].object);
    let addon = ObjectHandle { object, member: Some((Arc::clone(&node.cluster), request.manifest)) };
    let why = match request.why_here {
        WhyHere::Bound => "bound",
        WhyHere::Static => "static",
        WhyHere::PerNode => "per-node",
        WhyHere::Pinned => "pinned",
    };
    let port = |host_port: &HostPort| json!({"port": host_port.number, "protocol": host_port.protocol, "address": host_port.address});
    let entries = [
        ("addon", Dynamic::from(addon)),
        ("why", why.into()),
        ("pods", i64::from(request.pods).into()),
        ("cpu", Dynamic::from(request.amount("cpu"))),
        ("memory", Dynamic::from(request.amount("memory"))),
        ("host_ports", from_json(&request.pod.host_ports.iter().map(port).collect())),
    ];
    Dynamic::from_map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub fn name_types(engine: &mut Engine) {
    engine.register_type_with_name::<ObjectHandle>("Object").register_type_with_name::<FieldHandle>("Field");
    engine.register_type_with_name::<ClusterHandle>("Cluster").register_type_with_name::<NodeHandle>("Node");
    engine.register_type_with_name::<Quantity>("Quantity");
}

pub fn module() -> Module {
    let mut module = Module::new();
    add_properties(&mut module, &OBJECT);
    add_properties(&mut module, &CLUSTER);
    add_properties(&mut module, &NODE);
    add_fields(&mut module);
    add_quantities(&mut module);
    module.set_native_fn("label", |node: &mut NodeHandle, key: &str| {
        Ok(text(if let Label::Is(value) = node.group().label(key) { Some(value) } else { None }))
    });
    module.set_native_fn("to_string", |node: &mut NodeHandle| Ok(node.group().name.clone()));
    module.set_native_fn("to_string", |object: &mut ObjectHandle| Ok(object.object.id.to_string()));
    module.set_native_fn("==", |a: NodeHandle, b: NodeHandle| Ok(a.index == b.index));
    module.set_native_fn("!=", |a: NodeHandle, b: NodeHandle| Ok(a.index != b.index));
    module.set_native_fn("option", option);
    module
}

fn add_properties<T: Clone + Send + Sync + 'static>(module: &mut Module, properties: &[Property<T>]) {
    for &(name, read) in properties {
        FuncRegistration::new_getter(name).set_into_module(module, move |handle: &mut T| read(handle));
    }
}

/// Any raw field. A missing one is `()`, which in turn has no fields and no items.
fn add_fields(module: &mut Module) {
    let index = || FuncRegistration::new_index_getter();
    index().set_into_module(module, |handle: &mut ObjectHandle, key: &str| handle.field(handle.object.root(), &[key]));
    index().set_into_module(module, |handle: &mut FieldHandle, key: &str| handle.owner.field(handle.node(), &[key]));
    index().set_into_module(module, |_: &mut (), _: &str| ());
    module.set_iter(TypeId::of::<()>(), |_| Box::new(std::iter::empty()));
    module.set_native_fn("keys", |handle: &mut FieldHandle| {
        Ok(handle.entries().map(|(key, _)| text(Some(key.text()))).collect::<Array>())
    });
    module.set_native_fn("keys", |(): ()| Ok(Array::new()));
    module.set_native_fn("values", |handle: &mut FieldHandle| {
        Ok(handle.entries().map(|(_, value)| handle.owner.value(Some(value))).collect::<Array>())
    });
    module.set_native_fn("values", |(): ()| Ok(Array::new()));
    module.set_native_fn("len", |handle: &mut FieldHandle| Ok(handle.entries().count() as i64));
    module.set_native_fn("len", |(): ()| Ok(0i64));
    module.set_native_fn("is_empty", |handle: &mut FieldHandle| Ok(handle.entries().next().is_none()));
    module.set_native_fn("is_empty", |(): ()| Ok(true));
    module.set_native_fn("contains", |handle: &mut FieldHandle, key: &str| {
        // The value is read only so that a field which is not predicted is noted.
        _ = handle.owner.field(handle.node(), &[key]);
        Ok(handle.node().get(key).is_some())
    });
    module.set_native_fn("contains", |(): (), _: Dynamic| Ok(false));
    module.set_native_fn("filter", |(): (), _: Dynamic| Ok(Array::new()));
    module.set_native_fn("map", |(): (), _: Dynamic| Ok(Array::new()));
    module.set_native_fn("some", |(): (), _: Dynamic| Ok(false));
    module.set_native_fn("all", |(): (), _: Dynamic| Ok(true));
    module.set_native_fn("==", |a: FieldHandle, b: FieldHandle| Ok(a.node().same_value(b.node())));
    module.set_native_fn("!=", |a: FieldHandle, b: FieldHandle| Ok(!a.node().same_value(b.node())));
    for name in ["to_string", "to_debug"] {
        module.set_native_fn(name, |handle: &mut FieldHandle| Ok(to_json(&Dynamic::from(handle.clone())).to_string()));
    }
}

fn quantity(value: &Dynamic) -> Fallible<Quantity> {
    let parsed =
        value.read_lock::<Quantity>().map_or_else(|| Quantity::parse(&value.to_string()), |quantity| Ok(*quantity));
    parsed.map_err(|_| format!("{} is not a quantity", code(&value.to_string())).into())
}

fn add_quantities(module: &mut Module) {
    fn container(node: Node<'_>) -> Container<'_> {
        Container { node, role: Role::Main }
    }
    module.set_native_fn(
        "quantity",
        |value: Dynamic| if value.is_unit() { Ok(value) } else { quantity(&value).map(Dynamic::from) },
    );
    module.set_native_fn("request", |handle: &mut FieldHandle, name: &str| {
        Ok(or_unit(container(handle.node()).requested(name)))
    });
    module.set_native_fn("limit", |handle: &mut FieldHandle, name: &str| {
        Ok(or_unit(container(handle.node()).amount("limits", name)))
    });
    module.set_native_fn("request", |handle: &mut ObjectHandle, name: &str| {
        Ok(handle.object.pod().and_then(|pod| pod.requested(name)).unwrap_or_default())
    });
    module.set_native_fn("allocatable", |handle: &mut NodeHandle, name: &str| {
        Ok(or_unit(handle.group().allocatable.get(name).copied()))
    });
    module.set_native_fn("requested", |handle: &mut NodeHandle, name: &str| Ok(handle.allocation().requested(name)));
    module.set_native_fn("left", |handle: &mut NodeHandle, name: &str| Ok(or_unit(handle.allocation().left(name))));
    type Holds = fn(Ordering) -> bool;
    let comparisons: [(&str, Holds); 6] = [
        ("==", Ordering::is_eq),
        ("!=", Ordering::is_ne),
        ("<", Ordering::is_lt),
        ("<=", Ordering::is_le),
        (">", Ordering::is_gt),
        (">=", Ordering::is_ge),
    ];
    for (operator, holds) in comparisons {
        // A missing quantity is unequal to any other, and neither less nor greater.
        let compare = move |a: Dynamic, b: Dynamic| {
            Ok(if a.is_unit() || b.is_unit() { operator == "!=" } else { holds(quantity(&a)?.cmp(&quantity(&b)?)) })
        };
        module.set_native_fn(operator, move |a: Quantity, b: Dynamic| compare(Dynamic::from(a), b));
        module.set_native_fn(operator, move |a: Dynamic, b: Quantity| compare(a, Dynamic::from(b)));
    }
    module.set_native_fn("+", |a: Quantity, b: Quantity| Ok(a + b));
    module.set_native_fn("-", |a: Quantity, b: Quantity| Ok(a - b));
    module.set_native_fn("*", |a: Quantity, factor: i64| Ok(a.times(factor)));
    let clamped = |number: i128| Dynamic::from(number.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    FuncRegistration::new_getter("millis")
        .set_into_module(module, move |amount: &mut Quantity| clamped(amount.millis()));
    FuncRegistration::new_getter("units").set_into_module(module, move |amount: &mut Quantity| clamped(amount.units()));
    for name in ["to_string", "to_debug"] {
        module.set_native_fn(name, |amount: &mut Quantity| Ok(amount.exact()));
    }
}

fn option(name: &str) -> Fallible<Dynamic> {
    let options = Call::with(|call| call.options.clone()).ok_or("options can be read only inside a check function")?;
    let unknown =
        || format!("OPTIONS has no {}{}", code(name), did_you_mean(name, options.keys().map(String::as_str))).into();
    options.get(name).map(from_json).ok_or_else(unknown)
}

fn from_json(value: &Value) -> Dynamic {
    match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| or_unit(number.as_f64()), Dynamic::from),
        Value::String(text) => text.into(),
        Value::Array(items) => Dynamic::from_array(items.iter().map(from_json).collect()),
        Value::Object(entries) => {
            Dynamic::from_map(entries.iter().map(|(key, value)| (key.into(), from_json(value))).collect())
        }
    }
}

/// Objects and nodes appear by name, as they refer to one another.
pub fn to_json(value: &Dynamic) -> Value {
    if let Some(field) = value.read_lock::<FieldHandle>() {
        field.entries().map(|(key, value)| (key.text(), to_json(&field.owner.value(Some(value))))).collect()
    } else if let Some(items) = value.read_lock::<Array>() {
        items.iter().map(to_json).collect()
    } else if let Some(map) = value.read_lock::<Map>() {
        map.iter().map(|(key, value)| (key.as_str(), to_json(value))).collect()
    } else if let Some(node) = value.read_lock::<NodeHandle>() {
        json!(node.group().name)
    } else if let Some(object) = value.read_lock::<ObjectHandle>() {
        json!(object.object.id.to_string())
    } else if let Some(quantity) = value.read_lock::<Quantity>() {
        quantity.exact().into()
    } else if value.is_unit() {
        Value::Null
    } else {
        let native = value
            .as_bool()
            .map(Value::from)
            .or_else(|_| value.as_int().map(Value::from))
            .or_else(|_| value.as_float().map(Value::from));
        native.unwrap_or_else(|_| value.to_string().into())
    }
}

/// All that a rule sees of a cluster.
pub fn describe(cluster: &Arc<Simulation>) -> Value {
    fn properties<T>(handle: &T, properties: &[Property<T>]) -> Value {
        properties.iter().map(|(name, read)| (*name, to_json(&read(handle)))).collect()
    }
    let object = |(index, object): (usize, &Arc<Object>)| {
        let handle = ObjectHandle { object: Arc::clone(object), member: Some((Arc::clone(cluster), index)) };
        let mut seen = properties(&handle, &OBJECT);
        for (key, value) in object.root().entries().filter(|(key, _)| key.text() != "kind") {
            seen[key.text()] = to_json(&handle.value(Some(value)));
        }
        seen
    };
    let node = |index| properties(&NodeHandle { cluster: Arc::clone(cluster), index }, &NODE);
    json!({
        "name": cluster.unique_name(),
        "nodes": (0..cluster.nodes.len()).map(node).collect::<Value>(),
        "objects": cluster.manifests.iter().map(|manifest| &manifest.object).enumerate().map(object).collect::<Value>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lines may be added to this snapshot. Removing one breaks users' rules.
    #[test]
    fn the_api_is_stable() {
        let mut engine = Engine::new_raw();
        name_types(&mut engine);
        engine.register_global_module(module().into());
        engine.register_global_module(super::super::report::module().into());
        let known = [
            (TypeId::of::<ObjectHandle>(), "Object"),
            (TypeId::of::<FieldHandle>(), "Field"),
            (TypeId::of::<ClusterHandle>(), "Cluster"),
            (TypeId::of::<NodeHandle>(), "Node"),
            (TypeId::of::<Quantity>(), "Quantity"),
            (TypeId::of::<ImmutableString>(), "string"),
            (TypeId::of::<()>(), "()"),
            (TypeId::of::<i64>(), "int"),
            (TypeId::of::<Dynamic>(), "any"),
        ];
        let name = |id: &TypeId| known.iter().find(|(known, _)| known == id).unwrap().1;
        let signature = |info: rhai::FuncInfo<'_>| {
            Some(format!(
                "{}({})",
                info.metadata.name,
                info.metadata.param_types.iter().map(name).collect::<Vec<_>>().join(", ")
            ))
        };
        let mut signatures = engine.collect_fn_metadata(None, signature, false);
        signatures.sort();
        insta::assert_snapshot!(signatures.join("\n"));
    }
}
