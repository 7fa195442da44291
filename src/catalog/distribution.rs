//! The shape of a distribution's `catalog.toml`: what is known of it and cannot be derived.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Derived, Images, Range, Release, ReleaseInUse, SourceFields, Version};
use crate::catalog::{Fields, KnownFaults};
use crate::kube::{Object, ObjectId};
use crate::yaml::Node;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    pub name: String,
    /// What users edit, as it reads in a sentence.
    pub source: String,
    /// How to get a fresh render.
    pub render_again: String,
    /// How to bring the real Nodes in line with the source.
    pub update_nodes: String,
    /// How to get what a template of its source stands for.
    pub render_template: String,
    /// Programs that define its clusters or addons, and that we do not run.
    pub program: Vec<Program>,
    pub outside_addon: Vec<OutsideAddon>,
    /// How to make an unknown value known.
    pub resolve_unknown: String,
    /// The rule that reports a setting which has no effect.
    pub ineffective_rule: String,
    /// Labels that the distribution puts on what it renders.
    object_labels: Vec<String>,
    /// A cluster has its name from its source, rather than from its path.
    pub names_its_clusters: bool,
    /// The field of a node group that gives its largest size.
    pub group_size_setting: Option<String>,
    /// The setting that holds the Kubernetes version.
    pub kubernetes_version: Option<String>,
    /// The kinds of object that its source is made of, by API group.
    pub source_kinds: BTreeMap<String, Vec<String>>,
    /// Settings that every source must have, so their presence does not show that the user wants an
    /// addon.
    pub required_switches: Vec<String>,
    /// Variables that are handed to an outside chart unread.
    chart_values: Vec<String>,
    /// Patterns for the text with which a repository pins its release. Each captures the version.
    pub release_pins: Vec<String>,
    /// What other tools call a field of its source, and what it is called here.
    pub field_synonyms: BTreeMap<String, String>,
    /// The suffix of the API version that [`Self::source_fields`] describes.
    pub fields_api_version: String,
    /// Fields of an InstanceGroup that decide what runs on its nodes.
    pub node_fields: Vec<String>,
    /// Fields that give a pod its resources or its place, or that users expect to.
    pub pod_fields: Vec<String>,
    pub node_setting_effects: NodeSettingEffects,
    pub running_cluster: RunningCluster,
    pub role: Vec<Role>,
    /// Workloads that it may render and that are not predicted, by namespace. None has a setting.
    not_predicted: BTreeMap<String, Vec<String>>,
    /// Its releases and their addons, which are read on first use.
    #[serde(skip)]
    derived: Option<&'static LazyLock<Derived>>,
    #[serde(skip)]
    source_fields: Option<&'static LazyLock<SourceFields>>,
    #[serde(skip)]
    images: Option<&'static LazyLock<Images>>,
    #[serde(skip)]
    faults: Option<&'static LazyLock<KnownFaults>>,
}

/// What the distribution does, and leaves undone, when it applies a change to a running cluster.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunningCluster {
    /// The distribution adds taints and labels to an existing node, but never removes them.
    pub keeps_taints_and_labels: bool,
    /// Upstream supports an upgrade only to its next minor release.
    pub upgrades_one_release_at_a_time: bool,
    /// How to remove a host or group, and how to replace the machines of a group.
    pub remove_node: String,
    pub replace_nodes: String,
    /// The fields of a group that can change without its machines being replaced.
    pub keeps_machines: Vec<String>,
    /// The settings of the cluster for which all machines are replaced, or those of the control plane.
    pub replaces_all: Vec<String>,
    pub replaces_control_plane: Vec<String>,
    /// The settings that a plan shows as the nodes' own labels, taints or roles.
    pub node_settings: Vec<String>,
    /// Settings that bear on the addons, besides those that their templates read.
    pub addon_settings: Vec<String>,
}

/// What happens to a cluster whose source has such a label or taint.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeSettingEffects {
    pub wrong_type: String,
    pub invalid_label: String,
    pub invalid_taint: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// The extensions of such files, or whole names such as `Makefile`.
    pub endings: Vec<String>,
    /// The file holds all of these, outside comments.
    pub marks: Vec<String>,
    /// The line with the first mark ends in the name of an addon's chart.
    pub names_chart: bool,
    /// The program may only apply a source that is kept elsewhere, so it is reported only if the
    /// scan finds no such source.
    pub is_fallback: bool,
    pub problem: String,
    pub help: String,
}

/// An addon that a setting asks for, and whose manifests are not in the distribution. Its pods cannot
/// be predicted.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutsideAddon {
    pub setting: String,
    /// The values that ask for it. If there are none, the setting is a switch.
    pub values: Vec<String>,
    /// Then any network plugin among the manifests is taken to be it.
    pub is_network_plugin: bool,
    pub problem: String,
    pub help: String,
}

/// What the nodes of a role get without being asked.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Role {
    pub names: Vec<String>,
    #[serde(flatten)]
    pub kubernetes: Range,
    /// The number of nodes in a group that gives none.
    pub size: Option<u32>,
    pub labels: Vec<String>,
    pub taints: Vec<String>,
    /// Keys of labels and taints that only a render can show.
    pub maybe_labels: Vec<String>,
    pub maybe_taints: Vec<String>,
    /// Overrides, by name, whether a static pod runs on these nodes.
    pub static_pods: BTreeMap<String, bool>,
    /// A switch of the cluster or of the group, without which this entry does not apply.
    pub when: Option<String>,
}

/// What to say of something that the release in use does not have.
pub struct Absence {
    /// Such as "NAME 2.31, which is assumed".
    pub release: String,
    pub help: String,
    /// The release is only assumed, so the cluster may really run one that has the feature.
    pub is_doubtful: bool,
}

impl Catalog {
    pub fn with(self, derived: &'static LazyLock<Derived>) -> Self {
        Self { derived: Some(derived), ..self }
    }

    pub fn with_fields(self, fields: &'static LazyLock<SourceFields>) -> Self {
        Self { source_fields: Some(fields), ..self }
    }

    pub fn with_images(self, images: &'static LazyLock<Images>) -> Self {
        Self { images: Some(images), ..self }
    }

    pub fn with_faults(self, faults: &'static LazyLock<KnownFaults>) -> Self {
        Self { faults: Some(faults), ..self }
    }

    pub fn faults(&self) -> Option<&'static KnownFaults> {
        self.faults.map(LazyLock::force)
    }

    /// The fields of a source object, if they are known for its kind and API version.
    pub fn fields_of(&self, object: Node<'_>) -> Option<&'static Fields> {
        object.str_at(&["apiVersion"]).filter(|version| version.ends_with(&self.fields_api_version))?;
        self.source_fields()?.get(object.str_at(&["kind"])?)
    }

    pub fn images(&self) -> Option<&'static Images> {
        self.images.map(LazyLock::force)
    }

    /// `None` where the source is not made of Kubernetes objects.
    pub fn source_fields(&self) -> Option<&'static SourceFields> {
        self.source_fields.map(LazyLock::force)
    }

    pub fn has_releases(&self) -> bool {
        self.derived.is_some()
    }

    /// The key of the config that gives its release.
    pub fn version_key(&self) -> String {
        format!("{}_version", self.name)
    }

    /// `None` for one that installs nothing.
    pub fn derived(&self) -> Option<&'static Derived> {
        self.derived.map(LazyLock::force)
    }

    /// Whether some release keeps this workload running.
    pub fn installs(&self, id: &ObjectId) -> bool {
        let mut entries = self.derived().into_iter().flat_map(|derived| derived.called(id.name()));
        entries.any(|entry| entry.namespace == id.namespace() && entry.kind != "Job") || self.renders_unpredicted(id)
    }

    pub fn renders_unpredicted(&self, id: &ObjectId) -> bool {
        self.not_predicted.get(id.namespace()).is_some_and(|names| names.iter().any(|name| name == id.name()))
    }

    pub fn absence(
        &self,
        in_use: ReleaseInUse,
        kubernetes: Option<Version>,
        has_it: impl Fn(Release) -> bool,
    ) -> Absence {
        let releases = self.derived().map(|derived| &derived.releases);
        let others = releases.map(|all| all.describe(&has_it)).unwrap_or_default();
        let is_doubtful = in_use.is_assumed && releases.is_some_and(|all| all.fitting(kubernetes).any(&has_it));
        let name = &self.name;
        let mut absence = Absence {
            release: format!("{name} {}", in_use.line),
            help: format!("it works in {name} {others}; move to one of those, or remove it"),
            is_doubtful,
        };
        if releases.is_some_and(|all| all.all().any(|other| other.line == in_use.line && has_it(other))) {
            absence.release = format!("{name} {}", in_use.checked_as);
        }
        if in_use.is_assumed {
            absence.release += ", which is assumed";
        }
        if is_doubtful {
            absence.help = format!(
                "it works in {name} {others}; if you run one of those, set `{}` in the config",
                self.version_key()
            );
        }
        absence
    }

    /// Whether the object carries a label that the distribution puts on what it renders.
    pub fn has_labelled(&self, object: &Object) -> bool {
        self.object_labels.iter().any(|key| object.label(key).is_some())
    }

    /// The same, for text that may not parse.
    pub fn has_labelled_text(&self, text: &str) -> bool {
        self.object_labels.iter().any(|key| text.contains(key))
    }

    /// Whether the setting is a key of an outside chart, which the distribution itself does not offer.
    pub fn passes_through(&self, setting: &str) -> bool {
        self.chart_values.iter().any(|variable| setting.starts_with(variable))
    }

    pub fn roles(&self, name: &str, kubernetes: Option<Version>) -> impl Iterator<Item = &Role> {
        self.role
            .iter()
            .filter(move |role| role.names.iter().any(|known| known == name) && role.kubernetes.contains(kubernetes))
    }
}
