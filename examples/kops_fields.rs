//! Derives `src/distro/kops/fields.toml` from the CRDs of kops checkouts.
//!
//! `cargo run --example kops_fields -- CHECKOUT... > src/distro/kops/fields.toml`
#![expect(clippy::print_stdout, reason = "the table is this program's result")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Sections = BTreeMap<String, BTreeSet<String>>;

/// Below `spec`, the sections of addons and of control-plane components.
const CLUSTER_SECTIONS: [&str; 17] = [
    "awsLoadBalancerController",
    "certManager",
    "cloudConfig.awsEBSCSIDriver",
    "cloudConfig.gcpPDCSIDriver",
    "cloudControllerManager",
    "clusterAutoscaler",
    "externalDns",
    "karpenter",
    "kubeAPIServer",
    "kubeControllerManager",
    "kubeDNS",
    "kubeProxy",
    "kubeScheduler",
    "metricsServer",
    "networking",
    "nodeProblemDetector",
    "nodeTerminationHandler",
];
/// Below such a section, these are Kubernetes's own types, which the predicted pod is checked for.
const POD_FIELDS: [&str; 2] = ["affinity", "resources"];

fn main() -> Result<()> {
    let checkouts: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    println!("# The v1alpha2 fields that some release of kops has. Written by `examples/kops_fields.rs`.");
    for (kind, plural, wanted) in
        [("Cluster", "clusters", &CLUSTER_SECTIONS[..]), ("InstanceGroup", "instancegroups", &[])]
    {
        let mut sections = Sections::new();
        for checkout in &checkouts {
            let text = std::fs::read_to_string(checkout.join(format!("k8s/crds/kops.k8s.io_{plural}.yaml")))?;
            let crd: Value = yaml_serde::from_str(&text)?;
            let mut versions = crd["spec"]["versions"].as_array().into_iter().flatten();
            let version = versions.find(|version| version["name"] == "v1alpha2").ok_or("no v1alpha2 in the CRD")?;
            let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
            let top = spec["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned());
            sections.entry("spec".to_owned()).or_default().extend(top);
            for path in wanted {
                let section = path.split('.').fold(spec, |schema, field| &schema["properties"][field]);
                collect(&format!("spec.{path}"), section, &mut sections);
            }
        }
        println!("\n[{kind}]");
        for (path, fields) in sections {
            println!("{path:?} = [");
            for line in Vec::from_iter(fields).chunks(4) {
                let quoted: Vec<String> = line.iter().map(|field| format!("{field:?},")).collect();
                println!("  {}", quoted.join(" "));
            }
            println!("]");
        }
    }
    Ok(())
}

fn collect(path: &str, schema: &Value, sections: &mut Sections) {
    for (field, schema) in schema["properties"].as_object().into_iter().flatten() {
        sections.entry(path.to_owned()).or_default().insert(field.clone());
        if !POD_FIELDS.contains(&field.as_str()) {
            collect(&format!("{path}.{field}"), schema, sections);
        }
    }
}
