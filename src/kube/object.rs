//! Kubernetes objects: finding them in a document, and what identifies them.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::heading::kinds_named_in;
use super::{Pod, Workload};
use crate::base::text::{Place, Span, secret};
use crate::yaml::{Document, FieldPath, Kind, Located, Node, NodeId};

/// Kinds whose values are never quoted: Secrets, kubeconfigs, and the keys of a state store.
const SECRET_KINDS: [&str; 5] = ["Secret", "Config", "Keyset", "SSHCredential", "EncryptionConfiguration"];
const SECRET_MARKS: [&str; 5] = ["PRIVATE KEY", "stringData", "client-key-data", "privateMaterial", "current-context"];

/// What `per_node` is for a network plugin.
const POD_NETWORK: &str = "pod network";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectId {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl ObjectId {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("(unnamed)")
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }
}

impl Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name()),
            None => write!(f, "{}/{}", self.kind, self.name()),
        }
    }
}

/// What is known of a workload that is a system addon.
#[derive(Clone, Debug, Default)]
pub struct Addon {
    /// One name across distributions, such as `nodelocaldns`.
    pub family: Option<String>,
    pub is_core: bool,
    /// The service that every node needs from it. DaemonSets that give the same one count together.
    pub per_node: Option<String>,
    pub is_csi_plugin: bool,
    pub static_pod: Option<StaticPod>,
    /// It is a part that is merged into another pod, such as a sidecar of a static pod.
    pub is_fragment: bool,
}

/// Where the kubelet runs a pod from a file, without the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StaticPod {
    ControlPlane,
    Workers,
    Everywhere,
}

#[derive(Debug)]
pub struct Object {
    pub document: Arc<Document>,
    root: NodeId,
    pub api_version: String,
    pub id: ObjectId,
    pub workload: Option<Workload>,
    pub addon: Option<Addon>,
    /// It was worked out from a spec or an inventory, and has only the fields that the catalog knows.
    pub is_predicted: bool,
    is_secret: OnceLock<bool>,
    /// Found once, as each finding asks, and a pod may have many containers.
    secret_variables: OnceLock<Vec<Span>>,
}

impl Object {
    fn new(document: &Arc<Document>, root: Node<'_>, api_version: &str, kind: &str) -> Self {
        let metadata = |field| root.str_at(&["metadata", field]).filter(|text| !text.is_empty()).map(str::to_owned);
        Self {
            document: Arc::clone(document),
            root: root.id(),
            api_version: api_version.to_owned(),
            id: ObjectId { kind: kind.to_owned(), namespace: metadata("namespace"), name: metadata("name") },
            workload: Workload::read(root, api_version, kind),
            addon: None,
            is_predicted: false,
            is_secret: OnceLock::new(),
            secret_variables: OnceLock::new(),
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(self.root)
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        self.document.node(id)
    }

    pub fn located(&self, start: &Place) -> Located {
        Located::new(&self.document, self.root(), start)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.id.kind == kind && self.api_group() == group
    }

    /// Empty for the core group.
    pub fn api_group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// Whether it comes from a dump of a live cluster.
    pub fn is_live(&self) -> bool {
        self.root().dig(&["metadata", "uid"]).is_some()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.root().str_at(&["metadata", "labels", key])
    }

    pub fn pod(&self) -> Option<Pod<'_>> {
        Some(Pod { spec: self.node(self.workload.as_ref()?.pod_spec?) })
    }

    /// Any DaemonSet takes room on its nodes, though only an addon is judged.
    pub fn is_simulated(&self) -> bool {
        self.addon.is_some() || (self.workload.is_some() && self.id.kind == "DaemonSet")
    }

    pub fn is_in_system_namespace(&self) -> bool {
        self.id.namespace() == "kube-system"
    }

    pub fn is_network_plugin(&self) -> bool {
        self.addon.as_ref().is_some_and(|addon| addon.per_node.as_deref() == Some(POD_NETWORK))
    }

    pub fn is_static_pod(&self) -> bool {
        self.addon.as_ref().is_some_and(|addon| addon.static_pod.is_some())
    }

    pub fn is_fragment(&self) -> bool {
        self.addon.as_ref().is_some_and(|addon| addon.is_fragment)
    }

    /// The pod of a workload that is an addon.
    pub fn addon_pod(&self) -> Option<Pod<'_>> {
        if self.addon.is_some() { self.pod() } else { None }
    }

    /// The path of `node` below the pod spec, if it lies there.
    pub fn pod_path(&self, node: Node<'_>) -> Option<FieldPath> {
        self.pod().filter(|pod| pod.spec.contains(node.id())).map(|pod| node.path_from(pod.spec))
    }

    pub fn is_secret_kind(&self) -> bool {
        SECRET_KINDS.contains(&self.id.kind.as_str())
    }

    /// Also true where a missing `---` has joined a Secret to another object.
    pub fn holds_secrets(&self) -> bool {
        *self.is_secret.get_or_init(|| self.is_secret_kind() || looks_secret(self.root().raw()))
    }

    /// Whether the span lies in an environment variable whose name shows it to be a secret.
    pub fn is_secret_value(&self, span: Span) -> bool {
        let secret_variables = self.secret_variables.get_or_init(|| {
            let containers = self.pod().into_iter().flat_map(Pod::containers);
            let variables = containers.flat_map(|container| container.node.items_at(&["env"]));
            let is_secret = |variable: &Node<'_>| variable.str_at(&["name"]).is_some_and(secret::is_secret_name);
            variables.filter(is_secret).map(Node::span).collect()
        });
        secret_variables.iter().any(|variable| variable.range().contains(&span.range().start))
    }

    /// Locates part of this object, quoting nothing of its neighbours and nothing secret.
    pub fn locate(&self, start: &Place, span: Span) -> Place {
        let quotable = if self.holds_secrets() || self.is_secret_value(span) { None } else { Some(self.root().span()) };
        self.document.source().locate(start, span, quotable)
    }
}

/// Judges by text alone, so that it also works on what does not parse.
pub fn looks_secret(text: &str) -> bool {
    kinds_named_in(text).any(|kind| SECRET_KINDS.contains(&kind.strip_suffix("List").unwrap_or(kind)))
        || SECRET_MARKS.iter().any(|mark| text.contains(mark))
}

/// A document or list item that kubectl refuses because it is no object.
#[derive(Clone, Debug)]
pub struct NonObject {
    pub span: Span,
    pub problem: String,
    pub help: &'static str,
    /// It has enough of an object about it to be reported even in a file that holds none.
    pub resembles_object: bool,
    pub is_text: bool,
}

#[derive(Default)]
pub struct Objects {
    pub objects: Vec<Object>,
    pub non_objects: Vec<NonObject>,
}

/// What an item takes from a list such as a `DeploymentList`. Empty where it takes nothing.
#[derive(Clone, Copy, Default)]
struct TypeMeta<'a> {
    api_version: &'a str,
    kind: &'a str,
}

/// The objects of a document, with each `List` unwrapped, and whatever appears in an object's place
/// without being one. kubectl refuses a bare YAML list, but other tools read one. So such a list is
/// unwrapped if `may_be_listed` accepts the API version of one of its items.
pub fn objects_in(document: &Arc<Document>, may_be_listed: impl Fn(&str) -> bool) -> Objects {
    let root = document.root();
    let mut found = Objects::default();
    let mut add = |node: Node<'_>, inherited: TypeMeta<'_>, is_item: bool| match identify(node, inherited, is_item) {
        Ok(type_meta) => found.objects.push(Object::new(document, node, type_meta.api_version, type_meta.kind)),
        Err(non_object) => found.non_objects.push(non_object),
    };
    if let Some(api_version) = root.str_at(&["apiVersion"])
        && let Some(kind) = root.str_at(&["kind"]).and_then(|kind| kind.strip_suffix("List"))
        && let Some(items) = root.entry("items")
        && (items.kind() == Kind::List || items.is_null())
    {
        let inherited = if kind.is_empty() { TypeMeta::default() } else { TypeMeta { api_version, kind } };
        for item in items.items() {
            add(item, inherited, true);
        }
    } else if root.items().any(|item| item.str_at(&["apiVersion"]).is_some_and(&may_be_listed)) {
        for item in root.items() {
            add(item, TypeMeta::default(), true);
        }
    } else if !root.is_null() {
        add(root, TypeMeta::default(), false);
    }
    found
}

fn identify<'a>(node: Node<'a>, inherited: TypeMeta<'a>, is_item: bool) -> Result<TypeMeta<'a>, NonObject> {
    let non_object = |problem: &str, help, resembles_object| NonObject {
        span: node.span(),
        problem: problem.to_owned(),
        help,
        resembles_object,
        is_text: node.as_str().is_some(),
    };
    if node.kind().is_scalar() && ["apiVersion:", "kind:"].iter().any(|key| node.raw().starts_with(key)) {
        let help = "put a plain space after the colon; text from a web page may have a no-break space there";
        return Err(non_object("this reads as text, not as a key and its value", help, true));
    }
    if !node.is_map() {
        let holds_objects = node.items().any(|item| item.get("apiVersion").and(item.get("kind")).is_some());
        let problem = format!("{} appears where an object should be", node.kind().described());
        return Err(non_object(
            &problem,
            "separate objects with `---`, or put them in a `kind: List`",
            is_item || holds_objects,
        ));
    }
    let api_version = node.str_at(&["apiVersion"]).unwrap_or(inherited.api_version);
    let kind = node.str_at(&["kind"]).unwrap_or(inherited.kind);
    let has_body = is_item || node.get("metadata").or(node.get("spec")).is_some();
    match (api_version, kind) {
        ("", "") => Err(non_object("this has no `apiVersion` and no `kind`", "add both, or remove it", is_item)),
        ("", _) => Err(non_object("this object has no `apiVersion`", "add it", has_body && Workload::is_kind(kind))),
        (_, "") => Err(non_object(
            "this object has no `kind`",
            "add it",
            has_body && !api_version.is_empty() && node.get("metadata").is_some(),
        )),
        (_, "List") if is_item => {
            Err(non_object("a List cannot hold another List", "move its items into the outer List", true))
        }
        (_, "List") => Err(non_object("this List has no list of `items`", "add them, or remove it", true)),
        _ => Ok(TypeMeta { api_version, kind }),
    }
}
