//! Finds the patch or the base that last set a field of a built object. kustomize records only the
//! file that an object started in, so the patches are searched here, last first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::text::Place;
use crate::workspace::Contents;
use crate::yaml::{self, FieldPath, Located, Node, Step};

/// A patch that has one of these sections is what decides it. A patch that only passes through a
/// section such as `spec` is not.
const SECTIONS: [&str; 6] =
    ["resources", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "values"];

pub struct Trace {
    /// The kustomization, for what no patch or base has.
    place: Place,
    /// By their paths in the sandbox.
    resources: BTreeMap<PathBuf, (Place, Contents)>,
    /// In the order in which they apply.
    patches: Vec<Patch>,
    /// Each built object, with the path of its resource.
    objects: Vec<(Value, Option<PathBuf>)>,
}

struct Patch {
    /// A strategic merge patch, or a list of JSON operations.
    body: Located,
    kind: Option<String>,
    name: Option<String>,
}

impl Trace {
    pub fn new(place: Place) -> Self {
        Self { place, resources: BTreeMap::new(), patches: Vec::new(), objects: Vec::new() }
    }

    pub fn add_resource(&mut self, path: PathBuf, file: Place, contents: Contents) {
        self.resources.insert(path, (file, contents));
    }

    pub fn add_patch(&mut self, body: Located, target: Option<Node<'_>>) {
        let is_literal = |text: &&str| is_literal_target(text);
        let (kind, name) = match target {
            Some(target) => (target.str_at(&["kind"]), target.str_at(&["name"])),
            None => (body.node().str_at(&["kind"]), body.node().str_at(&["metadata", "name"])),
        };
        let (kind, name) = (kind.filter(is_literal).map(str::to_owned), name.filter(is_literal).map(str::to_owned));
        self.patches.push(Patch { body, kind, name });
    }

    /// An entry of `replicas` acts as a patch of that one field.
    pub fn add_replicas(&mut self, entry: &Located) {
        let Some(count) = entry.node().get("count") else { return };
        let body = serde_json::json!({"spec": {"replicas": count.to_json()}});
        if let Ok(body) = Located::derived(&body, &entry.place_of(count)) {
            self.add_patch(body, Some(entry.node()));
        }
    }

    pub fn add_object(&mut self, object: Value, resource: Option<&str>) {
        // Only a file of the top directory has no way up in its path.
        let in_sandbox = |path: &str| [Path::new(path).to_owned(), Path::new(super::TOP).join(path)];
        let resource =
            resource.and_then(|path| in_sandbox(path).into_iter().find(|path| self.resources.contains_key(path)));
        self.objects.push((object, resource));
    }

    pub fn line_of(&self, index: usize, path: &FieldPath) -> Place {
        self.nearest_written(index, path).map_or_else(|| self.place.clone(), |(written, _)| written.place())
    }

    /// The field as the user wrote it, if that is in one of their own files.
    pub fn written(&self, index: usize, path: &FieldPath) -> Option<Located> {
        let (written, is_whole_path) = self.nearest_written(index, path)?;
        Some(written).filter(|written| is_whole_path && written.is_in_file && !written.start.is_generated())
    }

    /// Also says whether it is the field itself, rather than the nearest section around it.
    fn nearest_written(&self, index: usize, path: &FieldPath) -> Option<(Located, bool)> {
        let (object, resource) = self.objects.get(index)?;
        let value = path.value_in(object);
        let is_in_section = path.0.iter().filter_map(Step::as_key).any(|key| SECTIONS.contains(&key));
        let is_scalar = !value.is_object() && !value.is_array() && path.0.last().and_then(Step::as_key) != Some("name");
        if is_in_section || is_scalar {
            let mut patches = self.patches.iter().rev().filter(|patch| patch.may_target(object));
            // A target's labels are not looked at, so the value shows whether a patch applied.
            let gives_value = |written: &Located| !is_scalar || written.node().to_json() == *value;
            if let Some(written) = patches.find_map(|patch| patch.value_at(path, object).filter(gives_value)) {
                return Some((written, true));
            }
        }
        let (file, contents) = self.resources.get(resource.as_ref()?)?;
        let documents = yaml::documents_in(contents.as_str(), file, yaml::parse).ok()?;
        let name_of = |document: &Located| document.node().str_at(&["metadata", "name"]).map(str::to_owned);
        let bases =
            documents.iter().filter(|base| is_named(object, base.node().str_at(&["kind"]), name_of(base).as_deref()));
        let base = bases.max_by_key(|base| name_of(base).map(|name| name.len()))?;
        let (node, missing) = base.node().follow(&path.0);
        Some((base.to(node), missing.is_empty()))
    }
}

/// The kind and the name of a patch's target are regular expressions. One that is more than a word
/// may match anything.
pub fn is_literal_target(text: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
}

/// An overlay may have added a prefix or a suffix to the name.
fn is_named(object: &Value, kind: Option<&str>, name: Option<&str>) -> bool {
    let built_name = object["metadata"]["name"].as_str().unwrap_or_default();
    kind.is_none_or(|kind| object["kind"] == kind) && name.is_none_or(|name| built_name.contains(name))
}

impl Patch {
    fn may_target(&self, object: &Value) -> bool {
        is_named(object, self.kind.as_deref(), self.name.as_deref())
    }

    fn value_at(&self, path: &FieldPath, object: &Value) -> Option<Located> {
        let body = self.body.node();
        let by_operation = |operation: Node<'_>| {
            let steps = steps_of_pointer(operation.str_at(&["path"])?, path, object)?;
            let value = self.body.document.node(operation.get("value")?.id());
            value.find(&FieldPath(path.0[steps..].to_vec()))
        };
        let found = if body.is_map() { body.find(path) } else { body.items().filter_map(by_operation).last() };
        found.map(|node| self.body.to(node))
    }
}

/// How many steps of `path` a JSON pointer covers. `None` if it leads elsewhere.
fn steps_of_pointer(pointer: &str, path: &FieldPath, object: &Value) -> Option<usize> {
    let tokens: Vec<String> =
        pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")).collect();
    for (depth, token) in tokens.iter().enumerate() {
        let is_same_step = match path.0.get(depth)? {
            Step::Key(key) => key == token,
            Step::Index(_) | Step::Named(_) => {
                let [list, item] =
                    [depth, depth + 1].map(|length| FieldPath(path.0[..length].to_vec()).value_in(object));
                token == "-" || token.parse::<usize>().is_ok_and(|index| list[index] == *item)
            }
        };
        if !is_same_step {
            return None;
        }
    }
    Some(tokens.len())
}
