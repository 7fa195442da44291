//! Inputs that grow in one direction each, to show that ten times as much costs ten times as much.

use std::fs;
use std::io::Result;
use std::path::Path;
use std::process::Command;

pub struct Direction {
    pub name: &'static str,
    /// The smaller of the two sizes.
    pub size: usize,
    pub arguments: &'static str,
    /// The content of each file, by its path.
    files: fn(usize) -> Vec<(String, String)>,
    /// Runs in the directory once the files are there, with addonlint as `$1`.
    then: &'static str,
}

const CHECK: &str = "check --fail-on=never --format=sarif";
const FIX: &str = "fix --diff";
const COMPARE: &str = "check --fail-on=never --format=sarif --base=HEAD";
/// A shell function for `Direction::then`.
const COMMIT: &str = "commit() {
    git init -q; git add .; git -c user.name=bench -c user.email=bench@example.com commit -qm base; git gc -q
}";

const fn checked(name: &'static str, size: usize, files: fn(usize) -> Vec<(String, String)>) -> Direction {
    Direction { name, size, arguments: CHECK, files, then: "" }
}

pub const DIRECTIONS: &[Direction] = &[
    checked("nodes-with-mirror-pods", 500, live_dump),
    checked("clusters-in-one-file", 50, |size| vec![file("clusters.yaml", each(size, |n| cluster(n, "", 2)))]),
    checked("clusters-in-one-list", 50, listed_clusters),
    checked("exemptions", 500, exemptions),
    Direction { arguments: FIX, ..checked("edits-of-one-spec", 100, faulty_groups) },
    Direction { arguments: FIX, ..checked("edits-of-one-inventory", 100, faulty_hosts) },
    Direction {
        arguments: "check --fail-on=never --format=sarif --baseline=baseline.json",
        then: "\"$1\" check --write-baseline=baseline.json",
        ..checked("baseline-entries", 1000, |size| vec![file("addons.yaml", each(size, |n| addon(n, "")))])
    },
    checked("tolerations", 3000, tolerations),
    checked("tolerations-of-a-setting", 1000, tolerations_of_a_setting),
    checked("ignore-comments", 1000, ignore_comments),
    checked("hosts", 500, |size| inventory(size, 1)),
    checked("inventory-groups", 200, |size| inventory(size, size)),
    checked("instance-groups", 100, |size| vec![file("cluster.yaml", cluster(0, "", size))]),
    checked("templates", 200, templates),
    checked("template-branches", 200, template_branches),
    Direction {
        arguments: "check --fail-on=never --format=sarif --usage=usage.txt",
        ..checked("usage-rows", 200, usage)
    },
    checked("clusters-with-usage-rows", 20, clusters_with_usage),
    checked("namespaces-with-a-limit-range", 200, limit_ranges),
    checked("disruption-budgets", 200, budgets),
    checked("addons", 200, beside_a_cluster),
    Direction {
        arguments: COMPARE,
        then: "commit; sed -i 's/os: linux/os: Linux/' addon-*.yaml",
        ..checked("changed-files", 200, beside_a_cluster)
    },
    Direction {
        arguments: COMPARE,
        then: "commit; sed -i 's/os: linux/os: Linux/' addon-*.yaml; mkdir moved; mv addon-*.yaml moved",
        ..checked("moved-files", 200, beside_a_cluster)
    },
];

impl Direction {
    pub fn write(&self, directory: &Path, size: usize) -> Result<()> {
        for (path, text) in (self.files)(size) {
            let path = directory.join(path);
            fs::create_dir_all(path.parent().unwrap_or(directory))?;
            fs::write(path, text)?;
        }
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", &format!("{COMMIT}\n{}", self.then), "sh", crate::PROGRAM])
            .current_dir(directory)
            .output()?;
        if !output.status.success() {
            return Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        Ok(())
    }
}

fn file(path: impl Into<String>, text: String) -> (String, String) {
    (path.into(), text)
}

fn each(size: usize, text: impl Fn(usize) -> String) -> String {
    (0..size).map(text).collect()
}

/// It has no requests. `pod` is further lines of its pod's spec.
fn addon(n: usize, pod: &str) -> String {
    format!(
        "---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: addon-{n}, namespace: kube-system}}
spec:
  replicas: 2
  selector: {{matchLabels: {{app: addon-{n}}}}}
  template:
    metadata: {{labels: {{app: addon-{n}}}}}
    spec:
      nodeSelector: {{kubernetes.io/os: linux}}
      containers:
      - name: main
        image: registry.example.com/addon:v1
{pod}"
    )
}

/// `workers` is further lines of each worker group's spec.
pub fn cluster(n: usize, workers: &str, groups: usize) -> String {
    let group = |index: usize| {
        let (role, more) = if index == 0 { ("Master", "") } else { ("Node", workers) };
        format!(
            "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: group-{index}\n  labels:\n    \
             kops.k8s.io/cluster: c{n}.example.com\nspec:\n  role: {role}\n  machineType: m5.large\n  minSize: 3\n  \
             maxSize: 3\n  nodeLabels:\n    pool: p{index}\n{more}"
        )
    };
    format!(
        "---\napiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: c{n}.example.com\nspec:\n  \
         cloudProvider: aws\n  kubernetesVersion: 1.34.1\n  networking:\n    calico: {{}}\n{}",
        each(groups, group)
    )
}

fn listed_clusters(size: usize) -> Vec<(String, String)> {
    let items = each(size, |n| cluster(n, "", 2)).replace('\n', "\n  ").replace("  ---\n  ", "- ");
    vec![file("clusters.yaml", items.replacen("---\n  ", "apiVersion: v1\nkind: List\nitems:\n- ", 1))]
}

fn faulty_groups(size: usize) -> Vec<(String, String)> {
    vec![file("cluster.yaml", cluster(0, "    spot: true\n", size + 1))]
}

fn faulty_hosts(size: usize) -> Vec<(String, String)> {
    let host = |n| format!("    node{n}:\n      node_labels:\n        spot: true\n");
    let head = "kube_control_plane:\n  hosts:\n    cp1:\netcd:\n  hosts:\n    cp1:\nkube_node:\n  hosts:\n";
    vec![file("hosts.yaml", format!("{head}{}", each(size, host)))]
}

fn live_dump(size: usize) -> Vec<(String, String)> {
    let node = |n| {
        format!(
            "- apiVersion: v1
  kind: Node
  metadata:
    name: n{n}
    uid: node-{n}
    labels: {{kubernetes.io/os: linux, kubernetes.io/hostname: n{n}}}
  status: {{allocatable: {{cpu: 4, memory: 16Gi, pods: 110}}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: nginx-proxy-n{n}
    namespace: kube-system
    uid: pod-{n}
    annotations: {{kubernetes.io/config.mirror: a, kubernetes.io/config.source: file}}
    ownerReferences: [{{apiVersion: v1, kind: Node, name: n{n}, uid: node-{n}, controller: true}}]
  spec:
    nodeName: n{n}
    hostNetwork: true
    containers:
    - name: nginx-proxy
      image: registry.example.com/nginx:v1
      resources: {{requests: {{cpu: 25m}}}}
"
        )
    };
    vec![file("dump.yaml", format!("apiVersion: v1\nkind: List\nitems:\n{}", each(size, node)))]
}

fn exemptions(size: usize) -> Vec<(String, String)> {
    let exemption = |n| {
        let end = if n % 2 == 0 { "" } else { "*" };
        format!("[[exempt]]\nrule = \"missing-requests\"\nworkload = \"addon-{n}{end}\"\nreason = \"known\"\n")
    };
    vec![file("addons.yaml", each(size, |n| addon(n, ""))), file("addonlint.toml", each(size, exemption))]
}

/// Every tenth is invalid.
fn toleration(n: usize) -> String {
    format!("      - {{key: k{n}, operator: {}}}\n", if n.is_multiple_of(10) { "exists" } else { "Exists" })
}

fn tolerations(size: usize) -> Vec<(String, String)> {
    let pod = format!("      tolerations:\n{}", each(size, toleration));
    vec![file("cluster.yaml", cluster(0, "", 2)), file("addon.yaml", addon(0, &pod))]
}

fn tolerations_of_a_setting(size: usize) -> Vec<(String, String)> {
    let variables = file("group_vars/all.yml", format!("dns_extra_tolerations:\n{}", each(size, toleration)));
    inventory(1, 1).into_iter().chain([variables]).collect()
}

fn ignore_comments(size: usize) -> Vec<(String, String)> {
    let container = |n| format!("      - {{name: c{n}, image: a}} # addonlint: ignore[missing-requests] known\n");
    let whole = |n| addon(n + 1, "").replace("---\n", "---\n# addonlint: ignore[missing-requests] known\n");
    vec![file("addons.yaml", addon(0, &each(size, container)) + &each(size, whole))]
}

fn inventory(hosts: usize, groups: usize) -> Vec<(String, String)> {
    let members = |group: usize| (group..hosts).step_by(groups).map(|n| format!("node{n}\n")).collect::<String>();
    let text = format!(
        "[kube_control_plane]\ncp1\n[etcd]\ncp1\n[kube_node:children]\n{}{}",
        each(groups, |group| format!("pool{group}\n")),
        each(groups, |group| format!("[pool{group}]\n{}", members(group)))
    );
    let variables = |group| file(format!("group_vars/pool{group}.yml"), format!("node_labels: {{pool: p{group}}}\n"));
    (0..groups).map(variables).chain([file("hosts.ini", text)]).collect()
}

const BRANCH: &str = "{% if gpu %}\n      runtimeClassName: {{ runtime }}\n{% endif %}\n";

fn templates(size: usize) -> Vec<(String, String)> {
    (0..size).map(|n| file(format!("addon-{n}.yaml.j2"), addon(n, BRANCH))).collect()
}

fn template_branches(size: usize) -> Vec<(String, String)> {
    let container = |n| format!("{{% if c{n} %}}\n      - name: c{n}\n        image: {{{{ image }}}}\n{{% endif %}}\n");
    let whole = |n| format!("{{% if a{n} %}}\n{}{{% endif %}}\n", addon(n + 1, BRANCH));
    vec![file("addons.yaml.j2", addon(0, &each(size, container)) + &each(size, whole))]
}

fn usage(size: usize) -> Vec<(String, String)> {
    let row = |n| format!("kube-system addon-{}-7c9d5f6b8d-x2k9{} main 12m 48Mi\n", n / 5, n % 5 + 4);
    let table = format!("NAMESPACE POD NAME CPU(cores) MEMORY(bytes)\n{}", each(size * 5, row));
    vec![file("addons.yaml", each(size, |n| addon(n, ""))), file("usage.txt", table)]
}

/// Every cluster is given the one file, which has the rows of them all.
fn clusters_with_usage(size: usize) -> Vec<(String, String)> {
    let entry = |n| format!("[[cluster]]\nname = \"c{n}\"\nspec = \"c{n}.yaml\"\nusage = [\"usage.txt\"]\n");
    let specs = (0..size).map(|n| file(format!("c{n}.yaml"), cluster(n, "", 2)));
    specs.chain(usage(size * 4).pop()).chain([file("addonlint.toml", each(size, entry))]).collect()
}

fn limit_ranges(size: usize) -> Vec<(String, String)> {
    let namespace = |n| {
        format!(
            "{}---\napiVersion: v1\nkind: LimitRange\nmetadata: {{name: defaults, namespace: team-{n}}}\n\
             spec: {{limits: [{{type: Container, defaultRequest: {{cpu: 10m}}}}]}}\n",
            addon(n, "      priorityClassName: system-cluster-critical\n").replace("kube-system", &format!("team-{n}"))
        )
    };
    vec![file("cluster.yaml", cluster(0, "", 2)), file("addons.yaml", each(size, namespace))]
}

fn budgets(size: usize) -> Vec<(String, String)> {
    let budget = |n| {
        format!(
            "---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {{name: addon-{n}, namespace: kube-system}}\n\
             spec: {{maxUnavailable: {}, selector: {{matchLabels: {{app: addon-{n}}}}}}}\n",
            n % 2
        )
    };
    vec![file("cluster.yaml", cluster(0, "", 2)), file("addons.yaml", each(size, |n| addon(n, "") + &budget(n)))]
}

fn beside_a_cluster(size: usize) -> Vec<(String, String)> {
    let addons = (0..size).map(|n| file(format!("addon-{n}.yaml"), addon(n, "")));
    addons.chain([file("cluster.yaml", cluster(0, "", 2))]).collect()
}
