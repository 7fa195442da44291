//! What containers were measured to use.

mod pod_name;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::Place;
use crate::kube::{Object, Quantity};
use crate::workspace::Workspace;
use crate::yaml::{self, Located, Node};

const HOW_TO_MAKE: &str = "make it with `kubectl top pods -A --containers`";

/// The most that each container of each pod was seen to use.
#[derive(Debug, Default)]
pub struct Usage(BTreeMap<ContainerId, Peak>);

/// The fields are in this order so that the pods of one workload sort next to each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct ContainerId {
    namespace: String,
    container: String,
    pod: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peak {
    pub cpu: Quantity,
    pub memory: Quantity,
}

impl Peak {
    fn max(self, other: Self) -> Self {
        Self { cpu: self.cpu.max(other.cpu), memory: self.memory.max(other.memory) }
    }
}

impl Usage {
    pub fn read(paths: &[impl AsRef<Path>], workspace: &Workspace) -> Result<Self> {
        let mut usage = Self::default();
        for path in paths {
            let file = workspace.named_file(path.as_ref())?;
            if !file.is_piped() {
                workspace.mark_as_input(path.as_ref());
            }
            usage.add_file(workspace.contents(&file)?.as_str(), &file.place)?;
        }
        Ok(usage)
    }

    pub fn add_file(&mut self, text: &str, file: &Place) -> Result<()> {
        // `kubectl get podmetrics -o yaml` gives objects, and `kubectl top` a table.
        let rows =
            if text.contains("apiVersion") { self.add_metrics(text, file)? } else { table::read(text, file, self)? };
        if rows == 0 {
            return Err(Diagnostic::at(file, "no container's usage in this file").help(HOW_TO_MAKE));
        }
        Ok(())
    }

    /// Reads PodMetrics objects, and returns the number of containers in them.
    fn add_metrics(&mut self, text: &str, file: &Place) -> Result<usize> {
        let mut count = 0;
        for document in yaml::documents_in(text, file, yaml::parse)? {
            let root = document.node();
            let pods: Vec<Node<'_>> =
                if root.get("items").is_some() { root.items_at(&["items"]).collect() } else { vec![root] };
            for pod in pods {
                let kind = pod.str_at(&["kind"]).or(root.str_at(&["kind"])).unwrap_or_default();
                if !kind.starts_with("PodMetrics") {
                    return Err(Diagnostic::at(&document.place_of(pod), "this is no PodMetrics").help(HOW_TO_MAKE));
                }
                for container in pod.items_at(&["containers"]) {
                    let id = ContainerId {
                        namespace: pod.str_at(&["metadata", "namespace"]).unwrap_or("default").to_owned(),
                        container: container.str_at(&["name"]).unwrap_or_default().to_owned(),
                        pod: pod.str_at(&["metadata", "name"]).unwrap_or_default().to_owned(),
                    };
                    let container = document.to(container);
                    self.add(id, Peak { cpu: amount(&container, "cpu")?, memory: amount(&container, "memory")? });
                    count += 1;
                }
            }
        }
        Ok(count)
    }

    fn add(&mut self, id: ContainerId, measured: Peak) {
        let peak = self.0.entry(id).or_default();
        *peak = peak.max(measured);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The most that this container used in any pod of the workload.
    pub fn peak(&self, object: &Object, container: &str) -> Option<Peak> {
        if self.is_empty() {
            return None;
        }
        let first = ContainerId {
            namespace: object.id.namespace().to_owned(),
            container: container.to_owned(),
            pod: pod_name::shared_start(object.id.name()).to_owned(),
        };
        let candidates = self.0.range(&first..).take_while(|(id, _)| {
            id.namespace == first.namespace && id.container == first.container && id.pod.starts_with(&first.pod)
        });
        let of_workload = candidates.filter(|(id, _)| pod_name::is_of(&id.pod, &object.id.kind, object.id.name()));
        of_workload.map(|(_, peak)| *peak).reduce(Peak::max)
    }
}

fn amount(container: &Located, resource: &str) -> Result<Quantity> {
    let value = container.node().dig(&["usage", resource]);
    match value.map(Quantity::of) {
        Some(Ok(amount)) if amount >= Quantity::ZERO => Ok(amount),
        _ => {
            let place = container.place_of(value.unwrap_or(container.node()));
            Err(Diagnostic::at(&place, format!("this gives no amount of {resource}")).help(HOW_TO_MAKE))
        }
    }
}
