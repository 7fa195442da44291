//! One interface to what users edit: a kops Cluster spec or a kubespray inventory.

use crate::catalog::{Condition, Distro, Version};
use crate::finding::Target;
use crate::text::Place;
use crate::yaml::{FieldPath, Located, Node};

pub trait Source: Send + Sync {
    fn distro(&self) -> &'static Distro;

    /// The catalog's name for a setting, as this source must spell it.
    fn spelling(&self, name: &str) -> String {
        name.to_owned()
    }

    /// The definition that wins. A `per_host` setting is looked up for a worker.
    fn lookup(&self, name: &str, per_host: bool) -> Lookup;

    /// Where a setting that is not there would go.
    fn home(&self, name: &str) -> Option<Home>;

    /// Why no line of this source is the one to edit, if so.
    fn not_editable(&self) -> Option<String> {
        None
    }

    /// The distribution's release, where it is known.
    fn release(&self) -> Option<Version> {
        None
    }

    /// Whether the switches have these values. `None` if one of them cannot be read.
    fn meets(&self, condition: &Condition) -> Option<bool> {
        condition.iter().try_fold(true, |all, (name, wanted)| {
            let value = match self.lookup(name, false) {
                Lookup::Set(defined) if defined.value.node().is_map() => "true".to_owned(),
                Lookup::Set(defined) => defined.value.node().text().to_lowercase(),
                Lookup::Opaque { .. } => return None,
                Lookup::Unset => self.distro().defaults.get(name).map(plain).unwrap_or_default(),
            };
            Some(all && is_wanted(&value, wanted))
        })
    }
}

fn plain(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn is_wanted(value: &str, wanted: &toml::Value) -> bool {
    match wanted.as_array() {
        Some(choices) => choices.iter().any(|choice| choice.as_str() == Some(value)),
        None => matches!(value, "true" | "yes" | "on" | "1"),
    }
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Set(Defined),
    /// `because` ends the sentence "The value ...". `is_certain` is false where the setting may
    /// not be there at all.
    Opaque {
        location: Place,
        because: &'static str,
        is_certain: bool,
    },
    Unset,
}

#[derive(Clone, Debug)]
pub struct Defined {
    pub value: Located,
    /// Stands for every part of a value that came from an INI file.
    pub ini: Option<Place>,
    pub target: Target,
    /// The value's path in the target.
    pub path: FieldPath,
}

impl Defined {
    pub fn locate(&self, part: Node<'_>) -> Place {
        self.ini.clone().unwrap_or_else(|| self.value.locate(part))
    }
}

#[derive(Clone, Debug)]
pub struct Home {
    /// The nearest line that exists.
    pub location: Place,
    pub target: Target,
    pub path: FieldPath,
}
