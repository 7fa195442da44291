//! The keys that give versions. There is one for each distribution, so no struct lists them.

use std::ops::Range;

use serde_json::{Value, json};
use toml::de::{DeTable, DeValue};

use crate::catalog::{GivenVersion, Versions};
use crate::distro;

const KUBERNETES_KEY: &str = "kubernetes_version";

#[derive(Default)]
pub struct Written {
    pub top: Versions,
    /// One for each `[[cluster]]`.
    pub clusters: Vec<Versions>,
}

pub struct Malformed {
    pub span: Range<usize>,
    pub cause: String,
}

pub fn keys() -> Vec<String> {
    distro::installers().map(|catalog| catalog.version_key()).chain([KUBERNETES_KEY.to_owned()]).collect()
}

/// Takes the keys out of the config, whose text is `text`.
pub fn take(config: &mut DeTable<'_>, text: &str) -> Result<Written, Malformed> {
    let mut written = Written { top: take_from(config, text)?, clusters: Vec::new() };
    if let Some(DeValue::Array(clusters)) = config.get_mut("cluster").map(|value| value.get_mut()) {
        for cluster in clusters.iter_mut() {
            if let DeValue::Table(table) = cluster.get_mut() {
                written.clusters.push(take_from(table, text)?);
            }
        }
    }
    Ok(written)
}

fn take_from(table: &mut DeTable<'_>, text: &str) -> Result<Versions, Malformed> {
    let mut take = |key: &str| {
        let Some(value) = table.remove(key) else { return Ok(None) };
        // As a number, 1.30 would be 1.3.
        let written = value.get_ref().as_str().unwrap_or(&text[value.span()]);
        written.parse::<GivenVersion>().map(Some).map_err(|cause| Malformed { span: value.span(), cause })
    };
    let mut versions = Versions { kubernetes: take(KUBERNETES_KEY)?.map(|given| given.line), ..Versions::default() };
    for catalog in distro::installers() {
        versions.releases.extend(take(&catalog.version_key())?.map(|given| (catalog.name.clone(), given)));
    }
    Ok(versions)
}

pub fn add_to_schema(properties: &mut Value) {
    let described = |what: &str| json!({"description": format!("The {what} in use, as \"MAJOR.MINOR\" or \"MAJOR.MINOR.PATCH\"."), "type": ["string", "number"]});
    properties[KUBERNETES_KEY] = described("version of Kubernetes");
    for catalog in distro::installers() {
        properties[catalog.version_key()] = described(&format!("release of {}", catalog.name));
    }
}
