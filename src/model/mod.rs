//! One cluster: its nodes, its workloads, and where each value comes from. It holds inputs only.

mod checks;
mod description;
mod disagreement;
pub mod ignore;
mod loss;
mod manifest;
mod node;
mod origin;
mod overrides;
mod pod_security;
mod redefinition;
mod rendering;
mod role;
mod selector;
mod settings;
mod switches;
mod unread;
mod written_setting;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use wildmatch::WildMatch;

use crate::base::text::Place;
use crate::catalog::{Catalog, ReleaseInUse, Version};
use crate::kube::usage::Usage;
use crate::yaml::Located;

pub use checks::Checker;
pub use description::{Description, ReleaseEvidence, SourceText, Traits};
pub use disagreement::{Difference, Disagreement, Witness};
pub use ignore::Ignore;
pub use loss::{Etcd, Loss};
pub use manifest::{BoundSetting, Checks, InvalidField, Manifest, Provenance, RuleViolation, SharedChecks, Template};
pub use node::{Label, NodeGroup, NodeLabel, NodeTaint, RuntimeLabels, Size, SizeSetting};
pub use origin::{Origin, Unknown, UnknownReason};
pub use overrides::{AppliedOverride, Override, can_be_overridden};
pub use pod_security::{DefaultPodSecurity, SecurityLevel};
pub use redefinition::{Redefined, Redefinition};
pub use rendering::{ChartValues, RefusedRender, UnreadKey, ValuesKey};
pub use role::Role;
pub use selector::AddonSelector;
pub use settings::{Defined, InsertionPoint, Lookup, Settings};
pub use switches::{State, Switches};
pub use unread::{Breakage, BreakingValue, Malformed, MalformedCause, Unread, UnreadCause};
pub use written_setting::{NodeSettingOutcome, VariableOutcome, WrittenSetting};

/// What every command and every rule sees.
#[derive(Default)]
pub struct Cluster {
    /// `None` for manifests that belong to no known cluster.
    pub name: Option<ClusterName>,
    pub distribution: Option<&'static Catalog>,
    /// Those of its source or, failing that, those that its render records.
    pub settings: Option<Arc<dyn Settings>>,
    pub release: Option<ReleaseInUse>,
    pub release_evidence: Option<ReleaseEvidence>,
    pub kubernetes: Option<Version>,
    /// Whether `settings` are those of a source.
    pub has_source: bool,
    pub traits: Traits,
    pub nodes: Vec<NodeGroup>,
    /// Why it may have further nodes, as a clause to follow "unless".
    pub further_nodes: Option<&'static str>,
    pub etcd: Vec<Etcd>,
    /// What `--without` takes from it, and the names of the hosts and groups that go with that.
    pub losses: Vec<Loss>,
    pub lost_nodes: BTreeSet<String>,
    pub manifests: Vec<Manifest>,
    /// Patches are kept apart from the manifests, because they create no pods themselves.
    pub patches: Vec<Manifest>,
    pub pod_security: Option<DefaultPodSecurity>,
    /// The Kubernetes objects that the source is made of, if it is made of any.
    pub source_objects: Vec<Located>,
    /// The main one of those, as the distribution wrote it back into the render.
    pub completed_source: Option<Located>,
    pub node_settings: Vec<WrittenSetting<NodeSettingOutcome>>,
    pub variables: Vec<WrittenSetting<VariableOutcome>>,
    pub unread: Vec<Unread>,
    pub malformed: Vec<Malformed>,
    /// It was scanned with `--render`.
    pub is_rendered: bool,
    pub refused_renders: Vec<RefusedRender>,
    pub unread_keys: Vec<UnreadKey>,
    /// Those whose broken file is not among the manifests.
    pub breaking_values: Vec<BreakingValue>,
    pub redefinitions: Vec<Redefinition>,
    pub disagreements: Vec<Disagreement>,
    pub unknowns: Vec<Unknown>,
    pub usage: Arc<Usage>,
    pub overrides: Vec<AppliedOverride>,
    /// The manifests repeat one another, so they cannot all belong to one cluster.
    pub is_mixed: bool,
    /// The same cluster before the change, if there is one to compare with.
    pub base: Option<Arc<Cluster>>,
    /// The manifests of its HorizontalPodAutoscalers, once a rule has asked for them.
    pub horizontal_autoscalers: OnceLock<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterName {
    /// The name, qualified by a path if another cluster of the scan has the same one: `eu/prod`.
    pub unique: Arc<str>,
    /// The name that the cluster's files give it, such as `prod`. Several clusters may share it.
    pub unqualified: Arc<str>,
}

impl ClusterName {
    /// For a cluster whose path has no distinctive part.
    pub const FALLBACK: &str = "cluster";

    /// Manifests of no known cluster get a name too, so that a plan can list them.
    pub fn shown(name: Option<&Self>) -> Arc<str> {
        name.map_or_else(|| "(manifests)".into(), |name| Arc::clone(&name.unique))
    }

    pub fn matches(name: Option<&Self>, pattern: &WildMatch) -> bool {
        match name {
            Some(name) => pattern.matches(&name.unique) || pattern.matches(&name.unqualified),
            None => pattern.matches(""),
        }
    }
}

impl Cluster {
    /// `None` without a source, or for a distribution that installs nothing.
    pub fn source_switches(&self) -> Option<Switches<'_>> {
        Switches::of(self.source()?, self.release?, self.kubernetes, &self.traits)
    }

    /// The settings of its spec or inventory, rather than those that a render records.
    pub fn source(&self) -> Option<&dyn Settings> {
        self.settings.as_deref().filter(|_| self.has_source)
    }

    /// Each place that was not read, with its cause in one word.
    pub fn not_read(&self) -> impl Iterator<Item = (&Place, &'static str)> {
        let unread = self.unread.iter().map(|unread| (&unread.place, unread.cause.name()));
        let unread = unread.chain(self.refused_renders.iter().map(|refused| (&refused.place, "render")));
        unread.chain(self.malformed.iter().map(|malformed| (&malformed.place, Malformed::CAUSE)))
    }

    pub fn unique_name(&self) -> Option<&str> {
        self.name.as_ref().map(|name| &*name.unique)
    }

    /// Whether a policy such as a LimitRange is in the namespace and the cluster of `manifest`.
    pub fn is_subject_to(&self, manifest: &Manifest, policy: &Manifest) -> bool {
        policy.object.id.namespace() == manifest.object.id.namespace() && self.are_together(manifest, policy)
    }

    pub fn are_together(&self, a: &Manifest, b: &Manifest) -> bool {
        !self.is_mixed || a.start.directory() == b.start.directory()
    }
}
