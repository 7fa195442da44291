//! Everything that a script can read. A release may add to it, and never takes away.

use std::any::TypeId;
use std::cmp::Ordering;
use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, FuncRegistration, ImmutableString, Map, Module};
use serde_json::{Value, json};

use super::engine::Call;
use super::guards::Fallible;
use super::handles::{ClusterHandle, FieldHandle, NodeHandle, ObjectHandle};
use crate::cluster::{Cluster, Label, Verdict};
use crate::kube::{Container, Object, Quantity, Role};
use crate::words::{code, did_you_mean};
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
    Dynamic::from_array(all.filter(|it| wanted(it.role)).map(|it| handle.value(Some(it.node))).collect())
}

const OBJECT: [Property<ObjectHandle>; 20] = [
    ("kind", |it| text(Some(&it.object.id.kind))),
    ("name", |it| text(it.object.id.name.as_deref())),
    ("namespace", |it| text(it.object.id.namespace.as_deref())),
    ("api_version", |it| text(Some(&it.object.api_version))),
    ("labels", |it| it.value(it.object.root().dig(&["metadata", "labels"]))),
    ("annotations", |it| it.value(it.object.root().dig(&["metadata", "annotations"]))),
    ("is_workload", |it| it.object.workload.is_some().into()),
    ("is_addon", |it| it.object.addon.is_some().into()),
    ("is_core", |it| it.object.addon.as_ref().is_some_and(|addon| addon.is_core).into()),
    ("addon", |it| text(it.object.addon.as_ref().map(|addon| addon.family.as_deref().unwrap_or(it.object.id.name())))),
    ("pod", |it| it.value(it.object.pod().map(|pod| pod.spec))),
    ("containers", |it| containers(it, |role| role == Role::Main)),
    ("init_containers", |it| containers(it, |role| role != Role::Main)),
    ("all_containers", |it| containers(it, |_| true)),
    ("replicas", |it| or_unit(it.object.workload.as_ref().and_then(|workload| workload.replicas).map(i64::from))),
    ("qos", |it| text(it.object.pod().map(|pod| pod.qos_class()))),
    ("is_static", |it| it.object.is_static_pod().into()),
    ("nodes", |it| it.nodes_where(|verdict| *verdict == Verdict::Runs)),
    ("unknown_nodes", |it| it.nodes_where(|verdict| matches!(verdict, Verdict::Unknown(_)))),
    ("scheduled", |it| or_unit(it.placement().and_then(|(_, placement)| placement.scheduled).map(i64::from))),
];

const CLUSTER: [Property<ClusterHandle>; 5] = [
    ("name", |it| text(it.0.unique_name())),
    ("nodes", |it| it.nodes(|_| true).into()),
    ("objects", |it| it.objects(|_, _| true).into()),
    ("workloads", |it| it.objects(|_, object| object.pod().is_some()).into()),
    ("addons", |it| it.objects(|_, object| object.addon_pod().is_some()).into()),
];

const NODE: [Property<NodeHandle>; 7] = [
    ("name", |it| text(Some(&it.group().name))),
    ("labels", |it| {
        Dynamic::from_map(it.group().labels.iter().map(|(key, label)| (key.into(), text(Some(&label.value)))).collect())
    }),
    ("taints", |it| Dynamic::from_array(it.group().taints.iter().map(|own| from_json(&json!(own.taint))).collect())),
    ("is_control_plane", |it| it.group().is_control_plane().into()),
    ("min_size", |it| it.group().size.map_or(1, |size| i64::from(size.min)).into()),
    ("max_size", |it| or_unit(it.group().size.map_or(Some(1), |size| size.max).map(i64::from))),
    ("addons", |it| {
        let runs_here = |index: usize| {
            it.cluster.placements[index].as_ref().is_some_and(|placement| placement.verdicts[it.index] == Verdict::Runs)
        };
        ClusterHandle(Arc::clone(&it.cluster)).objects(|index, _| runs_here(index)).into()
    }),
];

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
    index().set_into_module(module, |it: &mut ObjectHandle, key: &str| it.value(it.object.root().get(key)));
    index().set_into_module(module, |it: &mut FieldHandle, key: &str| it.owner.value(it.node().get(key)));
    index().set_into_module(module, |_: &mut (), _: &str| ());
    module.set_iter(TypeId::of::<()>(), |_| Box::new(std::iter::empty()));
    module.set_native_fn("keys", |it: &mut FieldHandle| {
        Ok(it.entries().map(|(key, _)| text(Some(key.text()))).collect::<Array>())
    });
    module.set_native_fn("keys", |(): ()| Ok(Array::new()));
    module.set_native_fn("values", |it: &mut FieldHandle| {
        Ok(it.entries().map(|(_, value)| it.owner.value(Some(value))).collect::<Array>())
    });
    module.set_native_fn("values", |(): ()| Ok(Array::new()));
    module.set_native_fn("len", |it: &mut FieldHandle| Ok(it.entries().count() as i64));
    module.set_native_fn("len", |(): ()| Ok(0i64));
    module.set_native_fn("is_empty", |it: &mut FieldHandle| Ok(it.entries().next().is_none()));
    module.set_native_fn("is_empty", |(): ()| Ok(true));
    module.set_native_fn("contains", |it: &mut FieldHandle, key: &str| Ok(it.node().get(key).is_some()));
    module.set_native_fn("contains", |(): (), _: Dynamic| Ok(false));
    module.set_native_fn("filter", |(): (), _: Dynamic| Ok(Array::new()));
    module.set_native_fn("map", |(): (), _: Dynamic| Ok(Array::new()));
    module.set_native_fn("some", |(): (), _: Dynamic| Ok(false));
    module.set_native_fn("all", |(): (), _: Dynamic| Ok(true));
    module.set_native_fn("==", |a: FieldHandle, b: FieldHandle| Ok(a.node().same_value(b.node())));
    module.set_native_fn("!=", |a: FieldHandle, b: FieldHandle| Ok(!a.node().same_value(b.node())));
    for name in ["to_string", "to_debug"] {
        module.set_native_fn(name, |it: &mut FieldHandle| Ok(to_json(&Dynamic::from(it.clone())).to_string()));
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
    module
        .set_native_fn("request", |it: &mut FieldHandle, name: &str| Ok(or_unit(container(it.node()).requested(name))));
    module.set_native_fn("limit", |it: &mut FieldHandle, name: &str| {
        Ok(or_unit(container(it.node()).amount("limits", name)))
    });
    module.set_native_fn("request", |it: &mut ObjectHandle, name: &str| {
        Ok(it.object.pod().and_then(|pod| pod.requested(name)).unwrap_or_default())
    });
    module.set_native_fn("allocatable", |it: &mut NodeHandle, name: &str| {
        Ok(or_unit(it.group().allocatable.get(name).copied()))
    });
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
    FuncRegistration::new_getter("millis").set_into_module(module, move |it: &mut Quantity| clamped(it.millis()));
    FuncRegistration::new_getter("units").set_into_module(module, move |it: &mut Quantity| clamped(it.units()));
    for name in ["to_string", "to_debug"] {
        module.set_native_fn(name, |it: &mut Quantity| Ok(it.exact()));
    }
}

fn option(name: &str) -> Fallible<Dynamic> {
    let options = Call::with(|call| call.options.clone()).ok_or("options can be read only inside a check function")?;
    let unknown =
        || format!("OPTIONS has no {}{}", code(name), did_you_mean(name, options.keys().map(String::as_str))).into();
    options.get(name).map(from_json).ok_or_else(unknown)
}

fn from_json(value: &Value) -> Dynamic {
    rhai::serde::to_dynamic(value).unwrap_or_default()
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
pub fn describe(cluster: &Arc<Cluster>) -> Value {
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
