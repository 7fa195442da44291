//! The Pod Security Standards, in each version up to that of Kubernetes 1.35.

use crate::base::words::code;
use crate::catalog::Version;
use crate::kube::{PROBES, Pod};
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
/// Each with the version that first allowed it.
const SAFE_SYSCTLS: [(&str, &str); 12] = [
    ("kernel.shm_rmid_forced", "1.0"),
    ("net.ipv4.ip_local_port_range", "1.0"),
    ("net.ipv4.ip_local_reserved_ports", "1.27"),
    ("net.ipv4.ip_unprivileged_port_start", "1.0"),
    ("net.ipv4.ping_group_range", "1.0"),
    ("net.ipv4.tcp_fin_timeout", "1.29"),
    ("net.ipv4.tcp_keepalive_intvl", "1.29"),
    ("net.ipv4.tcp_keepalive_probes", "1.29"),
    ("net.ipv4.tcp_keepalive_time", "1.29"),
    ("net.ipv4.tcp_rmem", "1.32"),
    ("net.ipv4.tcp_syncookies", "1.0"),
    ("net.ipv4.tcp_wmem", "1.32"),
];
const SELINUX_TYPES: [(&str, &str); 5] = [
    ("", "1.0"),
    ("container_t", "1.0"),
    ("container_init_t", "1.0"),
    ("container_kvm_t", "1.0"),
    ("container_engine_t", "1.31"),
];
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
    /// What is forbidden, worded to follow "forbids", as in "hostPath volumes".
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
    node.filter(|flag| flag.as_bool() == Some(true))
}

/// The pod's own, then its containers'.
fn security_contexts(pod: Pod<'_>) -> impl Iterator<Item = Node<'_>> {
    let owners = [pod.spec].into_iter().chain(pod.containers().map(|container| container.node));
    owners.filter_map(|owner| owner.get("securityContext"))
}

fn is_at_least(version: Version, since: &str) -> bool {
    Some(version) >= Version::parse(since)
}

/// Root in a user namespace is not root on the node, so later versions let it do more.
fn may_be_root(pod: Pod<'_>, version: Version) -> bool {
    is_at_least(version, "1.35") && pod.spec.get("hostUsers").and_then(Node::as_bool) == Some(false)
}

/// The `host` of each probe and lifecycle hook that names one.
fn probed_hosts(pod: Pod<'_>) -> impl Iterator<Item = Node<'_>> {
    let handlers = pod.containers().flat_map(|container| {
        let hooks = container.node.entries_at(&["lifecycle"]).map(|(_, hook)| hook);
        PROBES.iter().filter_map(move |probe| container.node.get(probe)).chain(hooks)
    });
    handlers.flat_map(Node::entries).filter_map(|(_, action)| action.get("host")).filter(|host| !host.text().is_empty())
}

pub fn baseline(pod: Pod<'_>, version: Version) -> Vec<Breach<'_>> {
    let mut found = Breaches::default();
    let allows = |allowed: &[(&str, &str)], value: Node<'_>| {
        allowed.iter().any(|(name, since)| *name == value.text() && is_at_least(version, since))
    };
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
        for added in context
            .items_at(&["capabilities", "add"])
            .filter(|capability| !BASELINE_CAPABILITIES.contains(&capability.text()))
        {
            found.add([added], &format!("the capability {}", code(added.text())));
        }
        for profile in ["seccompProfile", "appArmorProfile"] {
            let unconfined = context.dig(&[profile, "type"]).filter(|profile_type| profile_type.text() == "Unconfined");
            found.add(unconfined, &format!("an unconfined {profile}"));
        }
        found.add(unmasked_proc(context).filter(|_| !may_be_root(pod, version)), "an unmasked /proc");
        let selinux = |field| context.dig(&["seLinuxOptions", field]);
        found.add(selinux("type").filter(|kind| !allows(&SELINUX_TYPES, *kind)), "that SELinux type");
        found.add(["user", "role"].into_iter().filter_map(selinux).filter(is_set), "an SELinux user or role");
        let sysctls = context.items_at(&["sysctls"]).filter_map(|sysctl| sysctl.get("name"));
        found.add(sysctls.filter(|name| !allows(&SAFE_SYSCTLS, *name)), "unsafe sysctls");
    }
    if is_at_least(version, "1.34") {
        found.add(probed_hosts(pod), "a `host` in a probe or hook");
    }
    found.0
}

fn unmasked_proc(context: Node<'_>) -> Option<Node<'_>> {
    context.get("procMount").filter(|mount| mount.text() == "Unmasked")
}

/// What `restricted` forbids beyond `baseline`.
pub fn restricted(pod: Pod<'_>, version: Version) -> Vec<Breach<'_>> {
    let forbids_root = !may_be_root(pod, version);
    let limits_capabilities = is_at_least(version, "1.22");
    let mut found = Breaches::default();
    let sources = pod.spec.items_at(&["volumes"]).flat_map(Node::entries).filter(|(_, source)| !source.is_null());
    for (kind, _) in sources.filter(|(key, _)| !["name", "hostPath"].contains(&key.text())) {
        if !RESTRICTED_VOLUMES.contains(&kind.text()) {
            found.add([kind], &format!("{} volumes", code(kind.text())));
        }
    }
    for context in security_contexts(pod) {
        if forbids_root {
            let root_user = context.get("runAsUser").filter(|user| user.as_int() == Some(0));
            found.add(root_user.filter(|_| is_at_least(version, "1.23")), "running as root");
            found.add(context.get("runAsNonRoot").filter(|flag| flag.as_bool() == Some(false)), "running as root");
        } else {
            found.add(unmasked_proc(context), "an unmasked /proc");
        }
        let is_beyond = |name: &Node<'_>| {
            limits_capabilities && name.text() != "NET_BIND_SERVICE" && BASELINE_CAPABILITIES.contains(&name.text())
        };
        for added in context.items_at(&["capabilities", "add"]).filter(is_beyond) {
            found.add([added], &format!("the capability {}", code(added.text())));
        }
    }
    // The remaining checks are about absent fields, which a template may still fill in.
    if security_contexts(pod).any(|context| context.uncertain_part().is_some()) {
        return found.0;
    }
    let is_linux = pod.spec.str_at(&["os", "name"]) != Some("windows");
    for container in pod.containers().map(|container| container.node) {
        let inherited =
            |field| [container, pod.spec].into_iter().find_map(|owner| owner.dig(&["securityContext", field]));
        if forbids_root && inherited("runAsNonRoot").is_none() {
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
        if is_linux
            && limits_capabilities
            && container
                .items_at(&["securityContext", "capabilities", "drop"])
                .all(|capability| capability.text() != "ALL")
        {
            found.lacks(container, "capabilities.drop: [ALL]");
        }
    }
    found.0
}
