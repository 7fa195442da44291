//! The Pod Security Standards, as of Kubernetes 1.34.

use crate::base::words::code;
use crate::kube::Pod;
use crate::yaml::Node;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
const SELINUX_TYPES: [&str; 5] = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub struct Breach<'a> {
    pub node: Node<'a>,
    /// Follows "forbids".
    pub what: String,
    pub is_absence: bool,
}

#[derive(Default)]
struct Breaches<'a>(Vec<Breach<'a>>);

impl<'a> Breaches<'a> {
    fn add(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, what: &str) {
        self.0.extend(nodes.into_iter().map(|node| Breach { node, what: what.to_owned(), is_absence: false }));
    }

    fn lacks(&mut self, container: Node<'a>, field: &str) {
        self.0.push(Breach { node: container, what: format!("a container without {}", code(field)), is_absence: true });
    }
}

fn if_true(node: Option<Node<'_>>) -> Option<Node<'_>> {
    node.filter(|own| own.as_bool() == Some(true))
}

/// The pod's own, then its containers'.
fn security_contexts(pod: Pod<'_>) -> impl Iterator<Item = Node<'_>> {
    let owners = [pod.spec].into_iter().chain(pod.containers().map(|container| container.node));
    owners.filter_map(|owner| owner.get("securityContext"))
}

pub fn baseline(pod: Pod<'_>) -> Vec<Breach<'_>> {
    let mut found = Breaches::default();
    for field in ["hostNetwork", "hostPID", "hostIPC"] {
        found.add(if_true(pod.spec.get(field)), field);
    }
    found.add(pod.spec.items_at(&["volumes"]).filter_map(|volume| volume.get("hostPath")), "hostPath volumes");
    let ports = pod.containers().flat_map(|container| container.node.items_at(&["ports"]));
    found.add(ports.filter_map(|port| port.get("hostPort")).filter(|port| port.as_int() > Some(0)), "host ports");
    for context in security_contexts(pod) {
        let is_set = |node: &Node<'_>| !node.text().is_empty();
        found.add(if_true(context.get("privileged")), "privileged containers");
        found.add(if_true(context.dig(&["windowsOptions", "hostProcess"])), "host processes");
        for added in
            context.items_at(&["capabilities", "add"]).filter(|own| !BASELINE_CAPABILITIES.contains(&own.text()))
        {
            found.add([added], &format!("the capability {}", code(added.text())));
        }
        for profile in ["seccompProfile", "appArmorProfile"] {
            let unconfined = context.dig(&[profile, "type"]).filter(|own| own.text() == "Unconfined");
            found.add(unconfined, &format!("an unconfined {profile}"));
        }
        found.add(context.get("procMount").filter(|own| own.text() == "Unmasked"), "an unmasked /proc");
        let selinux = |field| context.dig(&["seLinuxOptions", field]);
        found.add(selinux("type").filter(|own| !SELINUX_TYPES.contains(&own.text())), "that SELinux type");
        found.add(["user", "role"].into_iter().filter_map(selinux).filter(is_set), "an SELinux user or role");
        let sysctls = context.items_at(&["sysctls"]).filter_map(|sysctl| sysctl.get("name"));
        found.add(sysctls.filter(|name| !SAFE_SYSCTLS.contains(&name.text())), "unsafe sysctls");
    }
    found.0
}

/// What `restricted` forbids beyond `baseline`.
pub fn restricted(pod: Pod<'_>) -> Vec<Breach<'_>> {
    let mut found = Breaches::default();
    let sources = pod.spec.items_at(&["volumes"]).flat_map(Node::entries).filter(|(_, source)| !source.is_null());
    for (kind, _) in sources.filter(|(key, _)| !["name", "hostPath"].contains(&key.text())) {
        if !RESTRICTED_VOLUMES.contains(&kind.text()) {
            found.add([kind], &format!("{} volumes", code(kind.text())));
        }
    }
    for context in security_contexts(pod) {
        found.add(context.get("runAsUser").filter(|user| user.as_int() == Some(0)), "running as root");
        found.add(context.get("runAsNonRoot").filter(|own| own.as_bool() == Some(false)), "running as root");
        let is_beyond =
            |own: &Node<'_>| own.text() != "NET_BIND_SERVICE" && BASELINE_CAPABILITIES.contains(&own.text());
        for added in context.items_at(&["capabilities", "add"]).filter(is_beyond) {
            found.add([added], &format!("the capability {}", code(added.text())));
        }
    }
    if security_contexts(pod).any(|context| context.uncertain_part().is_some()) {
        return found.0;
    }
    let is_linux = pod.spec.str_at(&["os", "name"]) != Some("windows");
    for container in pod.containers().map(|container| container.node) {
        let inherited = |field| [container, pod.spec].into_iter().find_map(|own| own.dig(&["securityContext", field]));
        if inherited("runAsNonRoot").is_none() {
            found.lacks(container, "runAsNonRoot: true");
        }
        if is_linux && inherited("seccompProfile").is_none() {
            found.lacks(container, "seccompProfile");
        }
        if is_linux
            && container.dig(&["securityContext", "allowPrivilegeEscalation"]).and_then(Node::as_bool) != Some(false)
        {
            found.lacks(container, "allowPrivilegeEscalation: false");
        }
        if is_linux && container.items_at(&["securityContext", "capabilities", "drop"]).all(|own| own.text() != "ALL") {
            found.lacks(container, "capabilities.drop: [ALL]");
        }
    }
    found.0
}
