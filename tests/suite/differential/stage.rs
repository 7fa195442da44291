//! Many small clusters on one control plane. Each case has a namespace and nodes of its own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::control_plane::{ControlPlane, wait_for};
use crate::support::{items, text};

pub struct Stage {
    pub plane: ControlPlane,
    pub cases: Vec<String>,
}

/// The pods of each case.
pub type Pods = BTreeMap<String, Vec<Value>>;

/// `spec`, `pod` and `container` are flow-style entries, and the first two end with a comma.
#[derive(Default)]
pub struct Addon<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub spec: String,
    pub pod: String,
    pub container: String,
}

impl Addon<'_> {
    pub fn in_case(&self, case: &str) -> String {
        let Self { kind, name, spec, pod, container } = self;
        format!(
            "---\napiVersion: apps/v1\nkind: {kind}\n\
             metadata: {{name: {name}, namespace: {case}, labels: {{kubernetes.io/cluster-service: 'true'}}}}\n\
             spec: {{{spec} selector: {{matchLabels: {{app: {name}}}}}, template: {{\n  \
             metadata: {{labels: {{app: {name}}}, annotations: {{revision: old}}}},\n  \
             spec: {{{pod} terminationGracePeriodSeconds: 0,\n    \
             containers: [{{name: main, image: example, {container}}}]}}}}}}\n"
        )
    }
}

pub fn namespace(case: &str, labels: &str) -> String {
    format!("---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: {case}, labels: {{{labels}}}}}\n")
}

pub fn node(case: &str, index: usize, labels: &str, allocatable: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Node\n\
         metadata: {{name: {case}-{index}, labels: {{case: {case}, kubernetes.io/hostname: {case}-{index}, {labels}}}}}\n\
         status: {{allocatable: {{{allocatable}}}}}\n"
    )
}

pub fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

impl Stage {
    pub fn new(cases: usize) -> Self {
        let mut plane = ControlPlane::start();
        plane.start_scheduling();
        Self { plane, cases: (0..cases).map(|case| format!("c{case}")).collect() }
    }

    pub fn write(&self, case: &str, file: &str, manifests: &str) {
        self.plane.directory.write(format!("cases/{case}/{file}.yaml"), manifests);
    }

    fn read(&self, case: &str, file: &str) -> String {
        self.plane.directory.read(&format!("cases/{case}/{file}.yaml"))
    }

    /// That file of every case, as one text.
    pub fn all(&self, file: &str) -> String {
        self.cases.iter().map(|case| self.read(case, file)).collect()
    }

    pub fn apply(&self, manifests: &str) {
        self.plane.directory.write("applied.yaml", manifests);
        self.plane.kubectl("apply --filename applied.yaml").exits(0);
    }

    /// Waits until the controllers have seen every change, and nothing has moved for 12 s: the
    /// scheduler tries a pod again within 10. Stands in for the kubelets meanwhile.
    pub fn settle(&self) -> Pods {
        let (mut last, mut unchanged) = (Vec::new(), 0);
        let objects = wait_for("the cluster to settle", || {
            let kinds = "pods,daemonsets,deployments,replicasets,poddisruptionbudgets,resourcequotas";
            let all = self.plane.kubectl(&format!("get {kinds} --all-namespaces --output json")).json();
            let objects = items(&all["items"]);
            self.start_bound_pods(objects);
            let now: Vec<Value> = objects.iter().map(|object| object["metadata"]["resourceVersion"].clone()).collect();
            unchanged = if now == last && objects.iter().all(is_answered) { unchanged + 1 } else { 0 };
            last = now;
            (unchanged >= 5).then(|| objects.to_vec())
        });
        let mut pods: Pods = self.cases.iter().map(|case| (case.clone(), Vec::new())).collect();
        for pod in objects.into_iter().filter(|object| object["kind"] == "Pod") {
            pods.entry(text(&pod["metadata"]["namespace"]).to_owned()).or_default().push(pod);
        }
        pods
    }

    fn start_bound_pods(&self, objects: &[Value]) {
        let mut starting: Vec<Value> =
            objects.iter().filter(|pod| is_bound(pod) && pod["status"]["phase"] == "Pending").cloned().collect();
        for pod in &mut starting {
            pod["status"]["phase"] = json!("Running");
            pod["status"]["conditions"] = json!([{"type": "Ready", "status": "True"}]);
        }
        if !starting.is_empty() {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": starting});
            self.plane.directory.write("started.json", list.to_string());
            // A pod that has changed or gone since is refused, and the next round sees to it.
            self.plane.kubectl("replace --subresource=status --filename started.json");
        }
    }

    /// `is_faulty` is the control plane's verdict on each case. One of `rules` must report just
    /// those, and each verdict must come in at least a fifth of them.
    #[track_caller]
    pub fn agree(&self, rules: &str, is_faulty: &BTreeMap<&String, bool>) {
        let mut disputed = Vec::new();
        for (case, is_faulty) in is_faulty {
            let findings = self.plane.directory.findings(&format!("cases/{case} --only {rules}"));
            if findings.is_empty() == *is_faulty {
                let files = crate::support::contents(&self.plane.directory.path().join("cases").join(case));
                let manifests: String = files.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
                let messages: Vec<&str> = findings.iter().map(|finding| text(&finding["message"])).collect();
                disputed.push(format!("{case} is faulty: {is_faulty}, but we say {messages:?}\n{manifests}"));
            }
        }
        let (faulty, all) = (is_faulty.values().filter(|is_faulty| **is_faulty).count(), is_faulty.len());
        eprintln!("{rules}: {faulty} of {all} are faulty, {} disputed", disputed.len());
        assert!(disputed.is_empty(), "{}", disputed.join("\n"));
        assert!(all >= self.cases.len() / 2 && (all / 5..=all - all / 5).contains(&faulty), "too one-sided");
    }
}

fn is_answered(object: &Value) -> bool {
    match text(&object["kind"]) {
        "Pod" => object["status"]["conditions"].is_array(),
        "ResourceQuota" => object["status"]["hard"].is_object(),
        // As for a percentage of a DaemonSet's pods.
        "PodDisruptionBudget" if object["status"]["conditions"][0]["reason"] == "SyncFailed" => true,
        _ => object["status"]["observedGeneration"] == object["metadata"]["generation"],
    }
}
