//! What a rule reports of one object.

use serde_json::Value;

use super::{Level, Related};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{Place, Span};
use crate::catalog::Range;
use crate::kube::Object;
use crate::yaml::{FieldPath, Node, NodeId};

const ROLLOUT_FAILS: &str = "kubectl apply is refused, so the rollout will fail";

#[derive(Clone, Debug)]
pub struct Violation {
    pub node: NodeId,
    /// The text to underline.
    pub span: Span,
    /// The field meant, where it is absent and so has no node: a path below `node`.
    pub below: FieldPath,
    /// It gets its place later, as one violation serves every copy of the object.
    pub diagnostic: Diagnostic,
    pub rejected: bool,
    /// The key whose absence is the fault. A patch, or the base of one, may supply it.
    pub absent_key: Option<String>,
    /// It is reported only if its object's namespace has an addon.
    pub needs_addon_nearby: bool,
    /// The highest level that this one may have.
    pub ceiling: Level,
    /// The versions of Kubernetes for which it is a fault.
    pub kubernetes: Range,
    /// The fields at fault, below the pod spec, likeliest first. If empty, the node's own.
    pub fields: Vec<FieldPath>,
    pub parts: Vec<String>,
    pub suggestion: Option<Suggestion>,
    /// Other places in the same object.
    pub nearby: Vec<Nearby>,
    /// Places in other files.
    pub related: Vec<Related>,
    /// The line of the source with the node label or taint that is the cause, if one is.
    pub node_cause: Option<Place>,
    /// Other settings that could fix it, besides those that fill `fields`.
    pub related_settings: Vec<RelatedSetting>,
    /// For a script's violation: what it needed of a predicted addon, and did not get.
    pub unpredicted_field: Option<String>,
    pub is_from_script: bool,
}

/// Something that the source may have a setting for. A manifest is given by its index.
#[derive(Clone, Debug)]
pub enum RelatedSetting {
    /// The replicas of this manifest or, for an autoscaler, of its target.
    Replicas(usize),
    /// What a manifest's template writes at a path of the catalog's facts. With a `value`, only
    /// the settings that have it count.
    Fact {
        manifest: usize,
        field: FieldPath,
        value: Option<String>,
    },
    Setting(String),
    /// The size of the node group with this index. It is named only where the addon has no setting.
    GroupSize(usize),
}

#[derive(Clone, Debug)]
pub struct Nearby {
    pub node: NodeId,
    pub label: String,
}

/// The change that fixes a violation, stated for the manifest. It is made in the source.
#[derive(Clone, Debug)]
pub enum Suggestion {
    Set(FieldPath, Value),
    /// Make a string of the value, spelled as the user wrote it.
    Quote(FieldPath),
    RenameKey(FieldPath, String),
    /// Give each of the violation's fields a request. A default will do only if there was none.
    Requests {
        accepts_default: bool,
    },
    /// One way among several: shown, but never applied.
    Extend(FieldPath, Value),
}

impl Violation {
    pub fn new(node: Node<'_>, problem: impl Into<String>) -> Self {
        Self {
            node: node.id(),
            span: node.mark(),
            below: FieldPath::default(),
            diagnostic: Diagnostic::new(problem),
            rejected: false,
            absent_key: None,
            needs_addon_nearby: false,
            ceiling: Level::Error,
            kubernetes: Range::default(),
            fields: Vec::new(),
            parts: Vec::new(),
            suggestion: None,
            nearby: Vec::new(),
            related: Vec::new(),
            node_cause: None,
            related_settings: Vec::new(),
            unpredicted_field: None,
            is_from_script: false,
        }
    }

    /// Something that `kubectl apply` refuses.
    pub fn rejected(node: Node<'_>, problem: impl Into<String>) -> Self {
        Self { rejected: true, ..Self::new(node, problem).effect(ROLLOUT_FAILS) }
    }

    /// Something that is accepted. `effect` follows "this passes, but".
    pub fn silent(node: Node<'_>, problem: impl Into<String>, effect: impl AsRef<str>) -> Self {
        Self::new(node, problem).effect(format!("this passes, but {}", effect.as_ref()))
    }

    /// The fields at fault, below the pod spec of `object`.
    pub fn fields_in(&self, object: &Object) -> Vec<FieldPath> {
        if self.fields.is_empty() {
            object.pod_path(object.node(self.node)).into_iter().collect()
        } else {
            self.fields.clone()
        }
    }

    pub fn effect(mut self, effect: impl Into<String>) -> Self {
        self.diagnostic.effect = Some(effect.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.diagnostic.help = Some(help.into());
        self
    }

    /// Records that the fault is the absence of `key`, so it is withheld if a patch may supply
    /// that.
    pub fn unless_supplied(&mut self, key: &str) {
        self.absent_key = Some(key.to_owned());
    }

    pub fn at_most(self, ceiling: Level) -> Self {
        Self { ceiling, ..self }
    }

    pub fn field(mut self, field: FieldPath) -> Self {
        self.fields.push(field);
        self
    }

    pub fn suggest(self, suggestion: impl Into<Option<Suggestion>>) -> Self {
        Self { suggestion: suggestion.into(), ..self }
    }

    pub fn nearby(mut self, node: Node<'_>, label: impl Into<String>) -> Self {
        self.nearby.push(Nearby { node: node.id(), label: label.into() });
        self
    }
}
