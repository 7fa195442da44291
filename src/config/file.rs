//! `addonlint.toml` as it is written. The comments here become its JSON schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::versions;
use crate::distro;
use crate::finding::Level;

pub const FORMAT: u32 = 1;

type Quantities = BTreeMap<Spanned<String>, Spanned<Value>>;

/// Config for addonlint. Paths are relative to this file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "addonlint.toml")]
pub struct File {
    /// The format of this file: 1.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// Another config to inherit. Lists add up, and this file's values win.
    #[schemars(with = "Option<String>")]
    pub extend: Option<Spanned<String>>,
    /// Directories of Rhai rules.
    pub rule_dirs: Vec<String>,
    /// Files and directories to leave out, as globs.
    #[schemars(with = "Vec<String>")]
    pub exclude: Vec<Spanned<String>>,
    /// A file of accepted findings, as `--write-baseline` writes it.
    pub baseline: Option<String>,
    /// Node labels that are set at run time, and so are unknown offline. `*` matches any text.
    pub runtime_labels: Vec<String>,
    /// For each rule, a level, or a table of `level` and the rule's options.
    #[schemars(with = "BTreeMap<String, RuleSchema>")]
    pub rules: BTreeMap<Spanned<String>, Spanned<Value>>,
    /// More workloads to treat as system addons.
    pub addon: Vec<Addon>,
    /// Clusters whose files cannot be paired by their directories.
    pub cluster: Vec<Cluster>,
    /// Helm releases for `--render` to check.
    pub helm: Vec<Helm>,
    /// What particular addons must have.
    pub policy: Vec<Policy>,
    /// Requests that you set on the live cluster, with the commands that `addonlint overrides` prints.
    #[serde(rename = "override")]
    pub overrides: Vec<Override>,
    /// Findings to accept.
    pub exempt: Vec<Exempt>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "Rule")]
#[expect(dead_code, reason = "only describes the schema")]
enum RuleSchema {
    Level(Level),
    Table { level: Option<Level> },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Addon {
    /// The workload's name. `*` matches any text.
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    /// If left out, any namespace.
    pub namespace: Option<String>,
    /// Whether it is a DaemonSet that every node needs.
    #[serde(default)]
    pub per_node: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    /// The name to report it under.
    pub name: String,
    /// Files and directories of its manifests.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub manifests: Vec<Spanned<String>>,
    /// A file or directory with its Cluster and InstanceGroups.
    #[schemars(with = "Option<String>")]
    pub spec: Option<Spanned<String>>,
    /// The values files that fill in `spec`, with `--render`. The later one wins.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub values: Vec<Spanned<String>>,
    /// Files and directories of the snippets that `spec` includes.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub snippets: Vec<Spanned<String>>,
    /// Values as KEY=VALUE, which outrank the files.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub set: Vec<Spanned<String>>,
    /// Its Ansible inventory.
    #[schemars(with = "Option<String>")]
    pub inventory: Option<Spanned<String>>,
    /// The output of `kubectl get nodes -o yaml`.
    #[schemars(with = "Option<String>")]
    pub nodes: Option<Spanned<String>>,
    /// Files of its measured use, as for `--usage`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub usage: Vec<Spanned<String>>,
    /// What rendered the manifests, where their names and labels do not tell.
    #[schemars(schema_with = "distribution_schema")]
    #[serde(default)]
    pub distribution: Option<Spanned<String>>,
}

/// Each workload of the release is an addon.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helm {
    /// The release's name.
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    /// A chart's name in `repo`, a directory, a .tgz file, or an oci:// URL.
    #[schemars(with = "String")]
    pub chart: Spanned<String>,
    /// The URL of the chart's repository.
    pub repo: Option<String>,
    /// If left out, the newest.
    pub version: Option<String>,
    /// If left out, `default`.
    pub namespace: Option<String>,
    /// Values files. The later one wins.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub values: Vec<Spanned<String>>,
    /// Values as KEY=VALUE, which outrank the files.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub set: Vec<Spanned<String>>,
    /// APIs that the cluster serves besides those of Kubernetes, such as `monitoring.coreos.com/v1`.
    #[serde(default)]
    pub api_versions: Vec<String>,
    /// The clusters that get it. `*` matches any text. If left out, the one nearest to its values.
    pub cluster: Option<String>,
}

fn distribution_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string", "enum": distro::names()})
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// A workload's name, or a family such as `calico`. `*` matches any text.
    #[schemars(with = "String")]
    pub addon: Spanned<String>,
    /// If left out, every cluster.
    pub cluster: Option<String>,
    /// If left out, every container that keeps running.
    pub container: Option<String>,
    /// Labels that the addon must select.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub node_selector: BTreeMap<Spanned<String>, String>,
    /// The least that each container may request.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, QuantitySchema>")]
    pub min_requests: Quantities,
    /// The most that each container may request.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, QuantitySchema>")]
    pub max_requests: Quantities,
    /// Resources for which each container must have a limit.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub require_limits: Vec<Spanned<String>>,
    /// The requests for `addonlint fix` to write.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, QuantitySchema>")]
    pub fix_requests: Quantities,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Override {
    /// A workload's name. `*` matches any text.
    #[schemars(with = "String")]
    pub addon: Spanned<String>,
    /// If left out, any namespace.
    pub namespace: Option<String>,
    /// If left out, every cluster.
    pub cluster: Option<String>,
    /// If left out, every container that keeps running.
    pub container: Option<String>,
    /// Each is set where the manifest has none.
    #[schemars(with = "BTreeMap<String, QuantitySchema>")]
    pub requests: Quantities,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "Quantity")]
#[expect(dead_code, reason = "only describes the schema")]
enum QuantitySchema {
    Text(String),
    Number(f64),
}

/// A finding is exempt if it matches every key that is given. `*` matches any text.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exempt {
    /// A rule id.
    #[schemars(with = "Option<String>")]
    pub rule: Option<Spanned<String>>,
    /// A cluster's name.
    pub cluster: Option<String>,
    /// A name, `namespace/name` or `Kind/namespace/name`.
    pub workload: Option<String>,
    /// A container's name.
    pub container: Option<String>,
    /// A glob for the manifest or its source.
    #[schemars(with = "Option<String>")]
    pub path: Option<Spanned<String>>,
    /// Why this is acceptable.
    #[schemars(with = "String")]
    pub reason: Spanned<String>,
    /// The last day on which it holds, as YYYY-MM-DD.
    #[schemars(with = "Option<String>")]
    pub expires: Option<Spanned<Value>>,
}

pub fn schema() -> String {
    let settings = schemars::generate::SchemaSettings::draft07();
    let mut schema = settings.into_generator().into_root_schema_for::<File>().to_value();
    versions::add_to_schema(&mut schema["properties"]);
    versions::add_to_schema(&mut schema["definitions"]["Cluster"]["properties"]);
    format!("{schema:#}\n")
}
