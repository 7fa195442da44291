//! The names that controllers give their pods.

const RANDOM_LENGTH: usize = 5;
const LONGEST_HASH: usize = 10;
/// Kubernetes shortens the part before the random suffix to this length.
const LONGEST_BASE: usize = 58;

/// What the names of all a workload's pods start with.
pub fn shared_start(workload: &str) -> &str {
    workload.get(..LONGEST_BASE).unwrap_or(workload)
}

pub fn is_of(pod: &str, kind: &str, workload: &str) -> bool {
    // A name of the greatest length may have been shortened, so only its start can be compared.
    if pod.len() == LONGEST_BASE + RANDOM_LENGTH {
        return pod.starts_with(shared_start(&format!("{workload}-")));
    }
    let Some(rest) = pod.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-')) else {
        return kind == "Pod" && pod == workload;
    };
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    // A hash has no vowels, which tells it from the end of another workload's name.
    let is_hash = |text: &str| {
        text.len() <= LONGEST_HASH && (text.contains(char::is_numeric) || !text.contains(['a', 'e', 'i', 'o', 'u']))
    };
    match (kind, &rest.split('-').collect::<Vec<_>>()[..]) {
        // A mirror pod is named after its node.
        ("Pod", _) => true,
        ("StatefulSet", [ordinal]) => is_number(ordinal),
        ("Deployment", [hash, random]) => is_hash(hash) && random.len() == RANDOM_LENGTH,
        ("CronJob", [minute, random]) => is_number(minute) && random.len() == RANDOM_LENGTH,
        ("DaemonSet" | "Job" | "ReplicaSet" | "ReplicationController", [random]) => random.len() == RANDOM_LENGTH,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_is_not_of_a_workload_whose_name_only_starts_alike() {
        assert!(is_of("dns-6d4b75cb6d-x7k2p", "Deployment", "dns"));
        assert!(!is_of("dns-edge-6d4b75cb6d-x7k2p", "Deployment", "dns"));
        assert!(!is_of("dns-second-x7k2p", "Deployment", "dns"));
        assert!(is_of("dns-x7k2p", "DaemonSet", "dns"));
        assert!(!is_of("dns-second-x7k2p", "DaemonSet", "dns"));
        assert!(is_of("etcd-ip-10-0-0-1.ec2.internal", "Pod", "etcd"));
        assert!(is_of("csi-12", "StatefulSet", "csi"));
    }

    #[test]
    fn a_long_name_is_cut() {
        let workload = "a".repeat(50);
        assert!(is_of(&format!("{workload}-6d4b75cx7k2p"), "Deployment", &workload));
    }
}
