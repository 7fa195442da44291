//! No output holds a secret of an inventory or spec, however the file is damaged.

use crate::support::Sandbox;

const SECRET: &str = "Tr0ub4dor";

/// Each has faults beside its secrets, so that there is something to quote.
const SOURCES: [(&str, &str); 4] = [
    (
        "hosts.ini",
        "[kube_control_plane]
cp1 ansible_host=192.0.2.1 ansible_password=Tr0ub4dor dns_memory_requests=70MB
[kube_node]
w1 node_taints=\"['a:Never']\" ansible_become_pass='Tr0ub4dor'
[all:vars]
dns_cpu_requests=1Gi
ansible_password=Tr0ub4dor
",
    ),
    (
        "hosts.yaml",
        "kube_control_plane:
  hosts:
    cp1: {dns_memory_requests: 70MB, ansible_password: Tr0ub4dor}
kube_node:
  hosts:
    w1:
      node_labels:
        spot: true
      ansible_password: Tr0ub4dor
  vars:
    dns_cpu_requests: 1Gi
    kubeadm_token: \"Tr0ub4dor\"
",
    ),
    (
        "group_vars/all.yml",
        "dns_memory_requests: 70MB
vsphere_password: Tr0ub4dor
node_labels:
  spot: true
aws_secret_access_key: 'Tr0ub4dor'
",
    ),
    (
        "cluster.yaml",
        "apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example.com
spec:
  cloudProvider: aws
  kubeAPIServer:
    memoryRequest: 1GB
    oidcClientSecret: Tr0ub4dor
  authentication:
    oidc: {clientID: demo, clientSecret: Tr0ub4dor}
  cloudConfig:
    vSpherePassword: \"Tr0ub4dor\"
",
    ),
];

/// Slips of the hand: a character too many or too few, and lines that are joined, split or repeated.
fn damaged(source: &str, random: &mut fastrand::Rng) -> String {
    let mut lines: Vec<String> = source.lines().map(str::to_owned).collect();
    let with_secret: Vec<usize> = (0..lines.len()).filter(|index| lines[*index].contains(SECRET)).collect();
    let index = with_secret[random.usize(..with_secret.len())];
    let line = lines[index].clone();
    let separators: Vec<usize> =
        line.match_indices([' ', ':', '=', '\'', '"', '{', '}', ',']).map(|(at, _)| at).collect();
    let separator = separators[random.usize(..separators.len())];
    let value_start = line.find(SECRET).unwrap();
    let stray = ["'", "\"", ": ", "[", "{", "\t", " ", "*", "!", "&", "@", "\\"][random.usize(..12)];
    match random.usize(..7) {
        0 => lines[index].insert_str(value_start, stray),
        1 => lines[index].insert_str(value_start + SECRET.len(), stray),
        2 => lines[index].insert_str(random.usize(..=line.len() - line.trim_start().len()), stray),
        3 if line[separator..].starts_with(' ') => lines[index].replace_range(separator..=separator, "\n  "),
        3 => lines[index].replace_range(separator..=separator, " "),
        4 => lines[index] = line.replace(": ", ":"),
        5 => lines.insert(index, line),
        _ => {
            lines.remove(index);
            lines[index - 1] += &format!(" {}", line.trim());
        }
    }
    lines.join("\n") + "\n"
}

#[test]
fn no_output_holds_a_secret_of_a_malformed_source() {
    let mut random = fastrand::Rng::with_seed(1);
    let sandbox = Sandbox::new();
    for case in 0..600 {
        let (name, source) = SOURCES[case % SOURCES.len()];
        let text = damaged(source, &mut random).replace("demo.example", &format!("c{case}.example"));
        sandbox.write(format!("c{case}/{name}"), text);
        if name.starts_with("group_vars") {
            sandbox.write(format!("c{case}/hosts.ini"), "[kube_control_plane]\ncp1\n[kube_node]\nw1\n");
        }
    }
    let formats = ["json", "sarif", "github", "gitlab", "markdown"].map(|format| format!("--report {format}=-"));
    for command in [&format!("check --verbose {}", formats.join(" ")), "placement", "capacity", "fix --diff"] {
        let run = sandbox.run(command);
        let lines: Vec<&str> = run.stdout.lines().chain(run.stderr.lines()).collect();
        assert!(lines.len() > 20, "{run:?}");
        let leak = lines.iter().position(|line| line.contains(SECRET));
        assert_eq!(leak.map(|index| &lines[index.saturating_sub(3)..=index]), None, "{command}");
    }
}

#[test]
fn a_password_among_a_containers_arguments_or_variables_is_not_quoted() {
    for container in [
        "args: [--password, a73519246]",
        "env: [{name: DSN, value: 'postgres://app:73519246@db'}]",
        "env: [{name: DB_PASSWORD, value: 73519246}]",
    ] {
        let sandbox = Sandbox::new();
        let manifest = crate::support::addon("DaemonSet", "agent", "", container);
        sandbox.write("a.yaml", manifest);
        sandbox.run("check --report sarif=-").exits(1).never_says("73519246");
    }
}
