//! The values of a chart or a kops template: files and assignments, of which the later wins.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Stop;
use super::copy::Repository;
use crate::base::text::opaque::Opaque;
use crate::base::text::{Place, display_path, placeholder};
use crate::finding::{EditPoint, Target};
use crate::workspace::File;
use crate::yaml::{self, Dialect, FieldPath, Kind, Located, Step, emit};

/// helm refuses a larger index in `--set`.
const LARGEST_INDEX: usize = 65_536;

#[derive(Clone, Debug)]
pub enum ValuesSource {
    File(PathBuf),
    /// A map within another document. `written` is that map in a file of the user's, if it is in one.
    Inline {
        values: Located,
        written: Option<Located>,
    },
    Set(Assignment),
}

impl ValuesSource {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// The file, or the place in one, that `fix` would edit.
    pub(super) fn written_at(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(display_path(path)),
            Self::Inline { written, .. } => Some(written.as_ref()?.place().to_string()),
            Self::Set(_) => None,
        }
    }
}

/// One `KEY=VALUE`, as `helm --set` takes it.
#[derive(Clone, Debug)]
pub struct Assignment {
    key: FieldPath,
    value: Value,
    place: Place,
}

impl Assignment {
    pub fn new(key: &str, value: Value, place: &Place) -> Self {
        // A dot after a backslash is a part of the key, as in `nodeSelector.kubernetes\.io/os`.
        let mut key = FieldPath::parse(&key.replace("\\.", "\0"));
        for step in &mut key.0 {
            if let Step::Key(name) = step {
                *name = name.replace('\0', ".");
            }
        }
        Self { key, value, place: place.clone() }
    }

    /// Reads `a=1,b={x,y}`. `None` if a part has no `=`.
    pub fn parse_all(text: &str, place: &Place) -> Option<Vec<Self>> {
        let text = text.replace("\\,", "\0");
        let mut is_in_list = false;
        let parts = text.split(|character| {
            is_in_list = character == '{' || (is_in_list && character != '}');
            character == ',' && !is_in_list
        });
        parts.map(|part| part.split_once('=').map(|(key, value)| Self::new(key, Self::typed(value), place))).collect()
    }

    /// helm knows booleans, null, whole numbers and lists here. All else is text, even `1.5`.
    pub fn typed(text: &str) -> Value {
        if let Some(items) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            return items.split(',').filter(|item| !item.is_empty()).map(Self::typed).collect();
        }
        match (text.to_lowercase().as_str(), text.parse::<i64>()) {
            ("true", _) => true.into(),
            ("false", _) => false.into(),
            ("null", _) => Value::Null,
            (_, Ok(number)) if number == 0 || !text.starts_with('0') => number.into(),
            _ => text.replace('\0', ",").into(),
        }
    }
}

/// One source of values, read.
#[derive(Clone)]
struct Layer {
    values: Located,
    /// Where `fix` writes into it, if it can.
    edit: Option<EditPoint>,
}

#[derive(Clone)]
pub struct Values {
    layers: Vec<Layer>,
    pub merged: Value,
    pub files: Vec<File>,
}

impl Values {
    /// `read_only` has the indices of the sources that `fix` must not edit.
    pub(super) fn read(
        sources: &[ValuesSource],
        read_only: &[usize],
        repository: &Repository<'_>,
    ) -> Result<Self, Stop> {
        let mut read = Self { layers: Vec::new(), merged: Map::new().into(), files: Vec::new() };
        for (index, source) in sources.iter().enumerate() {
            let first_layer = read.layers.len();
            match source {
                ValuesSource::File(path) => {
                    repository.read(path)?;
                    read.add_file(File::found(path), repository)?;
                }
                ValuesSource::Inline { values, written } => {
                    read.add(values.clone(), written.as_ref().map(EditPoint::in_manifest))?;
                }
                ValuesSource::Set(Assignment { key, value, place }) => {
                    set(&mut read.merged, &key.0, value.clone());
                    let values = Located::derived(&emit::nest(&key.0, value.clone()), place)?;
                    read.layers.push(Layer { values, edit: None });
                }
            }
            if read_only.contains(&index) {
                read.layers[first_layer..].iter_mut().for_each(|layer| layer.edit = None);
            }
        }
        Ok(read)
    }

    fn add_file(&mut self, file: File, repository: &Repository<'_>) -> Result<(), Stop> {
        let contents = repository.workspace.read(file.path())?;
        let (text, name) = (contents.as_str(), display_path(file.path()));
        if Opaque::of(text).is_some() {
            return Err(Stop::not_rendered(format!("{name} is encrypted, or a pointer of Git LFS")));
        }
        let is_template = || Stop::not_rendered(format!("{name} is itself a template"));
        if file.is_named_as_template() && placeholder::is_in(text) {
            return Err(is_template());
        }
        let documents = yaml::documents_in(text, &file.place, yaml::parse)
            .map_err(|error| if placeholder::is_in(text) { is_template() } else { Stop::Refused(error.to_string()) })?;
        let documents: Vec<Located> = documents.into_iter().filter(|document| !document.node().is_null()).collect();
        if documents.is_empty() {
            // `fix` can write into a file that has only comments, if it takes it as one document.
            let edit =
                EditPoint { target: Target::Yaml(file.place.clone(), Dialect::Ansible), path: FieldPath::default() };
            self.add(Located::derived(&Value::Null, &file.place.at(file.place.start))?, Some(edit))?;
        }
        for document in documents {
            self.add(document.clone(), Some(EditPoint::in_manifest(&document)))?;
        }
        self.files.push(file);
        Ok(())
    }

    fn add(&mut self, values: Located, edit: Option<EditPoint>) -> Result<(), Stop> {
        match values.node().kind() {
            Kind::Map => merge(&mut self.merged, values.node().to_json()),
            Kind::Null => {}
            other => return Err(Stop::Refused(format!("the values at {} are {}", values.place(), other.described()))),
        }
        self.layers.push(Layer { values, edit });
        Ok(())
    }

    /// The layer that has most of `key`, and the last among equals. It must have `at_least` steps.
    fn deepest(&self, key: &FieldPath, at_least: usize) -> Option<(usize, Located)> {
        let matches = self.layers.iter().enumerate().map(|(index, layer)| {
            let (node, missing) = layer.values.node().follow(&key.0);
            (key.0.len() - missing.len(), index, layer.values.to(node))
        });
        let best = matches.filter(|(depth, ..)| *depth >= at_least).max_by_key(|(depth, index, _)| (*depth, *index));
        best.map(|(_, index, value)| (index, value))
    }

    /// The line that last set `key`, or the part of it that is `below`.
    pub fn line_of(&self, key: &FieldPath, below: &[Step]) -> Option<Place> {
        Some(self.deepest(&key.clone().join(below), key.0.len())?.1.place())
    }

    pub fn key_line(&self, key: &FieldPath) -> Option<Place> {
        Some(self.deepest(key, key.0.len())?.1.key_place())
    }

    /// Where a key that is not set would go: the nearest section of the last file.
    pub fn nearest_line(&self, key: &FieldPath) -> Option<Place> {
        let layer = self.layers.iter().rfind(|layer| layer.edit.is_some()).or(self.layers.last())?;
        let (section, _) = layer.values.node().follow(&key.0);
        let first_key = section.entries().next().map(|(key, _)| key);
        Some(layer.values.place_of(section.key().or(first_key).unwrap_or(section)))
    }

    /// Where to write `key` so that it wins. `None` if only an assignment or a string could.
    pub fn edit_point(&self, key: &FieldPath) -> Option<EditPoint> {
        let first_that_wins = self.deepest(key, key.0.len()).map_or(0, |(index, _)| index);
        Some(self.layers[first_that_wins..].iter().rev().find_map(|layer| layer.edit.clone())?.join(&key.0))
    }
}

/// Maps merge key by key. Anything else replaces what was there, a list too.
pub fn merge(base: &mut Value, addition: Value) {
    match (base, addition) {
        (Value::Object(base), Value::Object(addition)) => {
            for (key, value) in addition {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, addition) => *base = addition,
    }
}

/// Makes the maps and lists on the way, as `--set` does.
pub fn set(root: &mut Value, steps: &[Step], value: Value) {
    match steps.first() {
        None => *root = value,
        Some(Step::Key(key) | Step::Named(key)) => {
            if !root.is_object() {
                *root = Map::new().into();
            }
            set(&mut root[key], &steps[1..], value);
        }
        Some(Step::Index(index)) => {
            let index = (*index).min(LARGEST_INDEX);
            let mut items = root.as_array_mut().map(std::mem::take).unwrap_or_default();
            items.resize(items.len().max(index + 1), Value::Null);
            set(&mut items[index], &steps[1..], value);
            *root = items.into();
        }
    }
}

/// The path and the value of each scalar and each empty collection.
pub fn leaves(value: &Value) -> Vec<(FieldPath, &Value)> {
    let mut found = Vec::new();
    let mut waiting = vec![(FieldPath::default(), value)];
    while let Some((path, value)) = waiting.pop() {
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                waiting.extend(entries.iter().map(|(key, entry)| (path.clone().key(key), entry)));
            }
            Value::Array(items) if !items.is_empty() => {
                waiting.extend(
                    items.iter().enumerate().map(|(index, item)| (path.clone().join(&[Step::Index(index)]), item)),
                );
            }
            _ => found.push((path, value)),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn assignments_are_read_as_helm_reads_them() {
        let text = r"a.b=1,c={x,2},d[1].key=v\,w,selector.kubernetes\.io/os=linux,e=1.5,f=007,g=TRUE,h=null";
        let mut values = json!({"d": [{"key": "kept"}]});
        for assignment in Assignment::parse_all(text, &Place::default()).unwrap() {
            set(&mut values, &assignment.key.0, assignment.value);
        }
        let expected = json!({
            "a": {"b": 1}, "c": ["x", 2], "d": [{"key": "kept"}, {"key": "v,w"}],
            "selector": {"kubernetes.io/os": "linux"}, "e": "1.5", "f": "007", "g": true, "h": null,
        });
        assert_eq!(values, expected);
        assert!(Assignment::parse_all("a=1,b", &Place::default()).is_none());
    }

    #[test]
    fn a_list_replaces_and_a_map_merges() {
        let mut values = json!({"list": [1], "map": {"a": 1}});
        merge(&mut values, json!({"list": [2], "map": {"b": 2}}));
        assert_eq!(values, json!({"list": [2], "map": {"a": 1, "b": 2}}));
    }
}
