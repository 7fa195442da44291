//! Works out what a spec or inventory would render, so that the rules for manifests serve for
//! sources too, and so that a stale render can be told from a fresh one.

use serde_json::{Value, json};

use super::{Defined, Lookup, Source, source_fault};
use crate::ansible::python;
use crate::catalog::{Known, Setting, WorkloadEntry};
use crate::cluster::{Manifest, Prediction, SourceFault, SourceFaultKind};
use crate::finding::Remedy;
use crate::kube::{Object, Quantity};
use crate::text::Place;
use crate::words::code;
use crate::yaml::{self, Dialect, FieldPath, Node, Step, emit};

/// What a setting's value becomes in the manifest.
enum Rendering {
    Value(Value),
    Omitted,
    /// Why the file is then no valid YAML, and how to mend it.
    Broken(&'static str, &'static str),
}

pub struct Predicted {
    /// The workload, as JSON.
    pub text: String,
    pub prediction: Prediction,
}

/// A value that breaks the file of the workload `entry`.
pub struct Breakage {
    pub entry: &'static WorkloadEntry,
    pub fault: SourceFault,
}

pub fn read_yaml(text: &str) -> Value {
    yaml::parse(text, Dialect::Kubectl).map(|document| document.root().to_json()).unwrap_or_default()
}

fn render(setting: &Setting, value: Node<'_>) -> Rendering {
    if !setting.pasted {
        return match value.is_empty() {
            true if setting.breaks_if_empty => Rendering::Broken(
                "the template writes a stray `[]` after its own tolerations",
                "leave the variable out",
            ),
            true => Rendering::Omitted,
            false => Rendering::Value(value.to_json()),
        };
    }
    if value.as_str().is_some() && value.as_str() == setting.omitted_if.as_deref() {
        return Rendering::Omitted;
    }
    // The template pastes the text on a line of its own, or after a key, with more to follow.
    let is_selector = setting.default.as_ref().is_some_and(|default| default.contains(": "));
    let text = format!(
        "spec:\n      field:{}{}\n      next: 1\n",
        if is_selector { "\n        " } else { " " },
        python::printed(value)
    );
    let whole =
        yaml::parse(&text, Dialect::Kubectl).ok().filter(|document| document.root().dig(&["spec", "next"]).is_some());
    match whole.as_ref().and_then(|document| document.root().get("spec")?.entry("field")) {
        Some(field) => Rendering::Value(field.to_json()),
        None if is_selector => Rendering::Broken(
            "kubespray pastes it in as one line of text",
            "for several labels, give a mapping instead of a string",
        ),
        None => Rendering::Broken("kubespray pastes it in as it is", "give one plain value"),
    }
}

/// The entry's settings, with the paths that they fill in this very object.
pub fn settings_of(entry: &'static WorkloadEntry, object: &Object) -> Vec<(FieldPath, &'static Setting)> {
    let mut settings = entry.settings().to_vec();
    let containers: Vec<Node<'_>> =
        object.pod().into_iter().flat_map(|pod| pod.spec.items_at(&["containers"])).collect();
    let is_fragment = object.addon.as_ref().is_some_and(|addon| addon.is_fragment);
    // A lone container is the one that the catalog means, whatever it is called.
    if let ([only], 1, false) = (&containers[..], entry.containers.len(), is_fragment) {
        let name = only.str_at(&["name"]).map_or(Step::Index(0), |name| Step::Named(name.to_owned()));
        settings.iter_mut().filter_map(|(path, _)| path.0.get_mut(1)).for_each(|step| step.clone_from(&name));
    }
    settings
}

/// Whether a setting has no effect in this release, or, going by a repeated key, in this render.
pub fn is_dead(setting: &Setting, path: &FieldPath, object: Option<&Object>, source: Option<&dyn Source>) -> bool {
    let is_repeated = |object: &Object| {
        object.document.duplicates.iter().any(|it| object.pod_path(object.node(it.kept)).as_ref() == Some(path))
    };
    setting.dead.as_ref().is_some_and(|dead| {
        source.and_then(Source::release).is_some_and(|release| (dead.since..dead.before).contains(&release))
            || object.is_some_and(is_repeated)
    })
}

/// Whether the object could have been rendered from the value that the source has now.
pub fn agrees(object: &Object, path: &FieldPath, setting: &Setting, lookup: &Lookup) -> bool {
    let rendered = object.pod().and_then(|pod| pod.spec.find(path)).map(Node::to_json).unwrap_or_default();
    let is_partial = setting.appends || setting.extended_by.is_some() || !setting.pasted;
    match lookup {
        Lookup::Opaque { .. } => true,
        // An absent field is no sign of staleness: older releases have fewer defaults.
        Lookup::Unset => {
            rendered.is_null()
                || setting.default.as_ref().is_none_or(|default| covers(&rendered, &read_yaml(default), is_partial))
        }
        Lookup::Set(defined) => match render(setting, defined.value.node()) {
            Rendering::Value(expected) => covers(&rendered, &expected, is_partial),
            Rendering::Omitted => true,
            Rendering::Broken(..) => false,
        },
    }
}

/// Equality up to what rendering changes: quantities are respelled, and empty fields dropped.
fn covers(rendered: &Value, expected: &Value, may_hold_more: bool) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match (rendered, expected) {
        (Value::Object(own), Value::Object(wanted)) => {
            (may_hold_more || own.len() == wanted.len())
                && wanted.iter().all(|(key, value)| covers(&rendered[key], value, may_hold_more))
        }
        (Value::Array(own), Value::Array(wanted)) => {
            wanted.iter().all(|item| own.iter().any(|other| covers(other, item, may_hold_more)))
        }
        (Value::Null, expected) => ["null", "", "[]", "{}"].contains(&text(expected).as_str()),
        _ => {
            rendered == expected
                || Quantity::parse(&text(rendered)).is_ok_and(|amount| Quantity::parse(&text(expected)) == Ok(amount))
        }
    }
}

/// Predicts what `rendered` lacks or has out of date. `unreadable` names workloads whose files do
/// not parse.
pub fn predict(source: &dyn Source, rendered: &[Manifest], unreadable: &[String]) -> (Vec<Predicted>, Vec<Breakage>) {
    let distro = source.distro();
    let addons: Vec<&Object> = rendered
        .iter()
        .map(|it| &*it.object)
        .filter(|it| it.addon.as_ref().is_some_and(|addon| !addon.is_fragment))
        .collect();
    let entry_of = |object: &Object| match distro.knows(&object.id) {
        Some(Known::WithSettings(entry)) => Some(entry),
        _ => None,
    };
    let renders: Vec<(&WorkloadEntry, &Object)> =
        addons.iter().filter_map(|object| Some((entry_of(object)?, *object))).collect();
    let mut spoken_for: Vec<&str> =
        renders.iter().flat_map(|(entry, _)| entry.settings()).map(|(_, setting)| setting.name.as_str()).collect();
    let (mut predicted, mut breakages) = (Vec::new(), Vec::new());
    for entry in distro.workload.iter().filter(|entry| source.meets(&entry.when) != Some(false)) {
        let own_render = renders.iter().find(|(own, _)| std::ptr::eq(*own, entry)).map(|(_, object)| *object);
        let settings: Vec<_> = entry
            .settings()
            .iter()
            .map(|(path, setting)| (path, *setting, source.lookup(&setting.name, entry.per_host)))
            .collect();
        let is_live = |(path, setting, _): &&(&FieldPath, &Setting, Lookup)| {
            !is_dead(setting, path, own_render, Some(source))
                && setting.since.zip(source.release()).is_none_or(|(since, release)| since <= release)
        };
        let settings: Vec<_> = settings.iter().filter(is_live).collect();
        let set: Vec<_> = settings.iter().filter(|(_, _, lookup)| matches!(lookup, Lookup::Set(_))).collect();
        let supersedes = own_render.map(|object| {
            let own_paths = settings_of(entry, object);
            let is_stale = |(_, setting, lookup): &&&&(&FieldPath, &Setting, Lookup)| {
                own_paths
                    .iter()
                    .any(|(path, own)| std::ptr::eq(*own, *setting) && !agrees(object, path, setting, lookup))
            };
            set.iter().filter(is_stale).map(|(path, _, _)| (*path).clone()).collect::<Vec<_>>()
        });
        let is_wanted = match &supersedes {
            Some(stale) => !stale.is_empty(),
            None if entry.built_on_node => true,
            None if entry.pod.is_some() => {
                !set.is_empty()
                    || (addons.is_empty() && unreadable.is_empty() && source.meets(&entry.when) == Some(true))
            }
            // Several workloads may share the setting, and one is enough to check it.
            None => set.iter().any(|(_, setting, _)| !spoken_for.contains(&setting.name.as_str())),
        };
        let Some(anchor) = anchor(source, &settings).filter(|_| is_wanted) else { continue };
        spoken_for.extend(set.iter().map(|(_, setting, _)| setting.name.as_str()));
        let mut pod =
            Pod { spec: entry.pod.as_deref().map_or(json!({}), read_yaml), unknown: Vec::new(), faults: Vec::new() };
        settings.iter().for_each(|(path, setting, lookup)| pod.apply(source, path, setting, lookup));
        let is_placeable = entry.pod.is_some() || entry.built_on_node;
        let text = pod.manifest(entry).to_string();
        breakages.extend(pod.faults.into_iter().map(|fault| Breakage { entry, fault }));
        predicted.push(Predicted {
            text,
            prediction: Prediction { anchor, unknown: pod.unknown, is_placeable, supersedes },
        });
    }
    (predicted, breakages)
}

/// For a render that is broken though no literal value breaks it: the settings of that workload
/// that hold Jinja or vault, and so may be to blame.
pub fn suspects(source: &dyn Source, workload: &str) -> Remedy {
    let entries = source.distro().workload.iter().filter(|entry| entry.is_called(workload));
    let settings = entries.flat_map(|entry| {
        entry.settings().iter().map(|(_, setting)| (*setting, source.lookup(&setting.name, entry.per_host)))
    });
    let opaque = |(setting, lookup): (&Setting, Lookup)| match lookup {
        Lookup::Opaque { location, is_certain: true, .. } => Some((setting.name.clone(), location)),
        _ => None,
    };
    let (settings, mut locations): (Vec<String>, Vec<Place>) = settings.filter_map(opaque).unzip();
    Remedy { source: locations.pop().filter(|_| settings.len() == 1), settings, ..Remedy::default() }
}

fn anchor(source: &dyn Source, settings: &[&(&FieldPath, &Setting, Lookup)]) -> Option<Place> {
    let of_set = settings.iter().find_map(|(_, _, lookup)| {
        if let Lookup::Set(defined) = lookup { Some(defined.locate(defined.value.node())) } else { None }
    });
    of_set.or_else(|| Some(source.home(&settings.first()?.1.name)?.location))
}

struct Pod {
    spec: Value,
    unknown: Vec<FieldPath>,
    faults: Vec<SourceFault>,
}

impl Pod {
    fn apply(&mut self, source: &dyn Source, path: &FieldPath, setting: &Setting, lookup: &Lookup) {
        let extension = setting.extended_by.as_ref().map_or(Lookup::Unset, |name| source.lookup(name, false));
        for (lookup, default) in [(lookup, setting.default.as_deref()), (&extension, None)] {
            let value = match lookup {
                Lookup::Unset => {
                    default.filter(|default| setting.omitted_if.as_deref() != Some(default)).map(read_yaml)
                }
                Lookup::Set(defined) => self.rendered(path, setting, defined),
                Lookup::Opaque { .. } => {
                    self.unknown.push(path.clone());
                    None
                }
            };
            if let Some(value) = value {
                merge(&mut self.spec, emit::nest(&path.0, value));
            }
        }
    }

    fn rendered(&mut self, path: &FieldPath, setting: &Setting, defined: &Defined) -> Option<Value> {
        match render(setting, defined.value.node()) {
            Rendering::Value(value) => return Some(value),
            Rendering::Omitted => {}
            Rendering::Broken(because, help) => {
                let problem = format!("{} renders a file that is not valid YAML: {because}", code(&setting.name));
                let wording = [&problem, "kubectl cannot read the file, so the rollout will fail", help];
                self.faults.push(source_fault(
                    SourceFaultKind::BreaksRender,
                    defined.locate(defined.value.node()),
                    &setting.name,
                    wording,
                ));
                self.unknown.push(path.clone());
            }
        }
        None
    }

    fn manifest(&mut self, entry: &WorkloadEntry) -> Value {
        if self.spec["containers"].is_null() {
            self.spec["containers"] = json!([{"name": entry.containers.keys().next().unwrap_or(&entry.name)}]);
        }
        // Scripts may count on there being an image.
        for container in self.spec["containers"].as_array_mut().into_iter().flatten() {
            container["image"] = json!("");
        }
        let metadata = json!({"name": entry.name, "namespace": entry.namespace()});
        match entry.kind.as_str() {
            "Pod" => json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.spec}),
            kind => {
                let spec = json!({"template": {"spec": self.spec}});
                json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec})
            }
        }
    }
}

/// Maps join key by key, and lists grow, except that items with one name join.
pub fn merge(base: &mut Value, addition: Value) {
    match (base, addition) {
        (Value::Object(base), Value::Object(addition)) => {
            addition.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(addition)) => {
            for item in addition {
                match base.iter_mut().find(|own| item["name"].is_string() && own["name"] == item["name"]) {
                    Some(own) => merge(own, item),
                    None => base.push(item),
                }
            }
        }
        (base, addition) => *base = addition,
    }
}
