//! Seeded input in the shape of kops output. By bytes, about half is CRDs and a quarter workloads.

use std::fs::{self, File};
use std::io::{BufWriter, Result, Write};
use std::path::Path;

use fastrand::Rng;

const ADDONS: [(&str, &str); 12] = [
    ("calico-node", "DaemonSet"),
    ("calico-kube-controllers", "Deployment"),
    ("coredns", "Deployment"),
    ("coredns-autoscaler", "Deployment"),
    ("node-local-dns", "DaemonSet"),
    ("aws-cloud-controller-manager", "DaemonSet"),
    ("cert-manager", "Deployment"),
    ("cluster-autoscaler", "Deployment"),
    ("dns-controller", "Deployment"),
    ("ebs-csi-node", "DaemonSet"),
    ("kops-controller", "DaemonSet"),
    ("metrics-server", "Deployment"),
];
const WORDS: [&str; 16] = [
    "route", "peer", "policy", "node", "pool", "address", "timeout", "selector", "when", "the", "of", "each", "is",
    "for", "unless", "traffic",
];
/// The clusters of a fleet run this many releases of each addon.
const RELEASES: u64 = 4;

/// In the first, as in a real fleet, only the workloads that name their cluster differ.
pub const KINDS: [&str; 2] = ["repeated", "all-different"];
pub const SIZES: [usize; 3] = [1, 100, 1000];
pub const LIST_BYTES: usize = 100_000_000;

pub fn all(directory: &Path) -> Result<()> {
    for (kind, is_unique) in KINDS.into_iter().zip([false, true]) {
        for size in SIZES {
            let fleet = directory.join(format!("{kind}-{size}"));
            (0..size).try_for_each(|number| cluster(&fleet.join(format!("c{number}")), number, is_unique))?;
        }
    }
    loose_files(&directory.join("one-file"), 1)?;
    loose_files(&directory.join("many-files"), 3000)?;
    fs::write(directory.join("many-files/cluster.yaml"), spec("large.example.com"))?;
    wide_cluster(&directory.join("many-nodes"), 5000, 50)?;
    unrelated_files(&directory.join("unrelated"), 50_000)?;
    list(&directory.join("list.yaml"), LIST_BYTES)
}

/// An application's repository around one spec: code, prose, data and templates of 0.5 to 16 kB.
fn unrelated_files(directory: &Path, count: usize) -> Result<()> {
    const FILES: [(&str, &str); 10] = [
        ("go", "\tif err := handle(request); err != nil { return err }\n"),
        ("ts", "export const greeting = `hello ${name}`;\n"),
        ("py", "    result = {key: value for key, value in pairs}\n"),
        ("md", "This page says how the service is built and run.\n"),
        ("json", "{\"id\": 7, \"title\": \"an entry\", \"tags\": [\"a\", \"b\"]}\n"),
        ("yaml", "- {name: a step, run: make test, when: \"{{ enabled }}\"}\n"),
        ("html.j2", "<li>{% if user %}{{ user.name }}{% endif %}</li>\n"),
        ("tf", "variable \"size\" { default = \"${local.size}\" }\n"),
        ("sh", "echo \"building $TARGET\" && make all\n"),
        ("png", "\u{89}PNG\0\0\0\rIHDR\0\0\u{1}\0\0\0\u{1}\0\u{8}\u{6}\0\0\0 image data\n"),
    ];
    let mut random = Rng::with_seed(1);
    for number in 0..count {
        let folder = directory.join(format!("part{}/package{}", number / 1000, number / 25));
        let (extension, line) = FILES[number % FILES.len()];
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{number}.{extension}")), line.repeat((512 << random.u8(..6)) / line.len()))?;
    }
    fs::write(directory.join("cluster.yaml"), spec("small.example.com"))
}

fn cluster(directory: &Path, number: usize, is_unique: bool) -> Result<()> {
    let (name, data) = (format!("c{number}.example.com"), directory.join("data"));
    fs::create_dir_all(&data)?;
    fs::write(directory.join("cluster.yaml"), spec(&name))?;
    fs::write(
        data.join(format!("aws_iam_role_nodes.{name}_policy")),
        "{\"Statement\": [], \"Version\": \"2012-10-17\"}\n",
    )?;
    fs::write(data.join(format!("aws_launch_template_nodes.{name}_user_data")), "#!/bin/bash\n".repeat(300))?;
    let release = Rng::with_seed(number as u64).u64(..RELEASES);
    for (index, (addon, kind)) in ADDONS.into_iter().enumerate() {
        let mut rng = Rng::with_seed(index as u64 * RELEASES + release);
        let owner = if is_unique { &name } else { "any" };
        let mut parts: Vec<String> = (0..5).map(|n| role(&mut rng, &format!("{addon}-{n}"), owner)).collect();
        parts.extend((index % 6 == 0).then(|| crd(&mut rng, addon, owner)));
        parts.push(workload(&mut rng, kind, addon, if index % 3 == 0 { &name } else { owner }));
        fs::write(data.join(format!("aws_s3_object_{name}-addons-{addon}_content")), parts.join("\n---\n\n"))?;
    }
    Ok(())
}

/// A file for each workload.
fn loose_files(directory: &Path, files: usize) -> Result<()> {
    fs::create_dir_all(directory)?;
    let mut rng = Rng::with_seed(1);
    (0..files).map(|n| format!("addon-{n}")).try_for_each(|name| {
        let parts = [role(&mut rng, &name, "any"), workload(&mut rng, "Deployment", &name, "any")];
        fs::write(directory.join(format!("{name}.yaml")), parts.join("---\n"))
    })
}

/// What `kubectl get -o yaml` prints.
fn list(path: &Path, bytes: usize) -> Result<()> {
    let (mut file, mut rng, mut written) = (BufWriter::new(File::create(path)?), Rng::with_seed(1), 0);
    file.write_all(b"apiVersion: v1\nkind: List\nitems:\n")?;
    while written < bytes {
        let item = workload(&mut rng, "Deployment", &format!("addon-{written}"), "any");
        let item = format!("- {}\n", item.trim_end().replace('\n', "\n  "));
        file.write_all(item.as_bytes())?;
        written += item.len();
    }
    file.flush()
}

/// `nodes.yaml` and `addons.yaml`. A Deployment wants a replica on every tenth node.
fn wide_cluster(directory: &Path, nodes: usize, addons: usize) -> Result<()> {
    fs::create_dir_all(directory)?;
    let node = |n: usize| {
        let taints = if n.is_multiple_of(7) { "[{key: dedicated, value: gpu, effect: NoSchedule}]" } else { "[]" };
        format!(
            "---\napiVersion: v1\nkind: Node\nmetadata:\n  name: n{n}\n  labels: {{kubernetes.io/os: linux, \
             kubernetes.io/hostname: n{n}, topology.kubernetes.io/zone: z{}, pool: p{}}}\nspec: {{taints: {taints}}}\n\
             status: {{allocatable: {{cpu: 4, memory: 16Gi, pods: 110}}}}\n",
            n % 3,
            n % 5
        )
    };
    fs::write(directory.join("nodes.yaml"), (0..nodes).map(node).collect::<String>())?;
    let mut rng = Rng::with_seed(1);
    let addon = |n: usize| {
        let text = workload(&mut rng, ["Deployment", "DaemonSet"][n % 2], &format!("addon-{n}"), "any");
        format!("---\n{}", text.replace("replicas: 2", &format!("replicas: {}", nodes / 10)))
    };
    fs::write(directory.join("addons.yaml"), (0..addons).map(addon).collect::<String>())
}

fn words(rng: &mut Rng, count: usize, separator: &str) -> String {
    (0..count).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(separator)
}

fn header(api_version: &str, kind: &str, name: &str, owner: &str) -> String {
    format!(
        "apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  labels:\n    addon.kops.k8s.io/name: {name}.example.com\n    \
         example.com/owner: {owner}\n  name: {name}\n"
    )
}

/// Turns on every addon in `ADDONS`, as addonlint drops a rendered addon that the spec leaves off.
fn spec(name: &str) -> String {
    let addons = "  certManager: {enabled: true}
  cloudProvider: aws
  clusterAutoscaler: {enabled: true}
  kubeDNS:
    nodeLocalDNS: {enabled: true}
    tolerations: [{operator: Exists}]
  metricsServer: {enabled: true}
  networking: {calico: {}}
";
    let group = |(group, role): (&str, &str)| {
        format!(
            "---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata:\n  name: {group}\n  labels:\n    \
             kops.k8s.io/cluster: {name}\nspec:\n  role: {role}\n  minSize: 1\n  maxSize: 3\n  subnets: [a]\n"
        )
    };
    format!(
        "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata:\n  name: {name}\nspec:\n  kubernetesVersion: 1.34.1\n  \
         subnets:\n  - name: a\n    zone: eu-west-1a\n{addons}{}",
        [("control-plane", "Master"), ("nodes", "Node")].map(group).concat()
    )
}

fn role(rng: &mut Rng, name: &str, owner: &str) -> String {
    let rule =
        |_| format!("- apiGroups:\n  - \"\"\n  resources:\n  - {}\n  verbs:\n  - get\n  - list\n", words(rng, 2, ""));
    let rules: String = (0..3).map(rule).collect();
    format!("{}rules:\n{rules}", header("rbac.authorization.k8s.io/v1", "ClusterRole", name, owner))
}

fn crd(rng: &mut Rng, name: &str, owner: &str) -> String {
    let property = |n| {
        let (first, second) = (words(rng, 9, " "), words(rng, 11, " "));
        format!("field{n}:\n  description: |-\n    {first}\n    {second}\n  items:\n    type: string\n  type: array\n")
    };
    let properties: String = (0..130).map(property).collect();
    format!(
        "{}spec:\n  group: example.com\n  versions:\n  - name: v1\n    schema:\n      openAPIV3Schema:\n        properties:\n{}",
        header("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, owner),
        properties.lines().flat_map(|line| ["          ", line, "\n"]).collect::<String>()
    )
}

fn workload(rng: &mut Rng, kind: &str, name: &str, owner: &str) -> String {
    let mut container = |container_name: &str| {
        let variable = |n| format!("        - name: SETTING_{n}\n          value: {}\n", words(rng, 3, "-"));
        let environment: String = (0..9).map(variable).collect();
        // Addons on the host network must not share a port.
        let port = rng.u16(20_000..30_000);
        let memory = if rng.u8(..6) == 0 { "" } else { "\n            memory: 70Mi" };
        format!(
            "      - name: {container_name}
        image: registry.example.com/{name}/{container_name}:v1.{}.0
        env:
{environment}        livenessProbe:
          httpGet:
            path: /healthz
            port: {port}
        resources:
          requests:
            cpu: 50m{memory}
        securityContext:
          allowPrivilegeEscalation: false
",
            rng.u8(..30)
        )
    };
    let replicas = if kind == "Deployment" { "  replicas: 2\n" } else { "" };
    let is_needed_to_boot = ["calico-node", "aws-cloud-controller-manager"].contains(&name);
    let network = if is_needed_to_boot { "      hostNetwork: true\n" } else { "" };
    format!(
        "{}  namespace: kube-system
spec:
{replicas}  selector:
    matchLabels:
      k8s-app: {name}
  template:
    metadata:
      labels:
        k8s-app: {name}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                k8s-app: {name}
            topologyKey: kubernetes.io/hostname
      containers:
{}{network}      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      tolerations:
      - operator: Exists
",
        header("apps/v1", kind, name, owner),
        container("main") + &container("sidecar")
    )
}
