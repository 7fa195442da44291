//! Checks the catalog against the fact sheets that were read from kops and kubespray. Also has the
//! helper that each distribution's tests use to find clusters.

use super::{Found, FoundCluster, NamedSources, Search};
use crate::base::text::slashed;
use crate::catalog::*;
use crate::kube::ObjectId;
use crate::workspace::{File, Workspace};
use crate::yaml::{FieldPath, emit};

/// Writes the files to a temporary repository, and describes each cluster that `find` makes of them
/// as `NAME in DIRECTORY, DIRECTORY`. The result is sorted.
pub fn clusters_among(files: &[(&str, impl AsRef<str>)], find: fn(&[File], &Search<'_>) -> Found) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    // Ends the search for an `ansible.cfg` at the root.
    std::fs::create_dir(root.path().join(".git")).unwrap();
    let mut written = Vec::new();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text.as_ref()).unwrap();
        written.push(File::found(&path));
    }
    let (workspace, named) = (Workspace::on_disk(), NamedSources::default());
    let found = find(&written, &Search { workspace: &workspace, named: &named, links: &[], extra_variables: &[] });
    assert!(found.failures.is_empty());

    let describe = |cluster: &FoundCluster| {
        let directories: Vec<String> =
            cluster.directories.iter().map(|path| slashed(path.strip_prefix(root.path()).unwrap())).collect();
        format!("{} in {}", cluster.name, directories.join(", "))
    };
    let mut descriptions: Vec<String> = found.clusters.iter().map(describe).collect();
    descriptions.sort();
    descriptions
}

fn kops() -> &'static Catalog {
    super::named("kops").unwrap().catalog()
}

fn kubespray() -> &'static Catalog {
    super::named("kubespray").unwrap().catalog()
}

fn rows(file: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(format!("{}/../shared/facts/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// The sheets were read from the newest commit.
fn setting_for(
    catalog: &'static Catalog,
    [kind, namespace, name]: [&str; 3],
    container: &str,
    field: &str,
) -> Option<&'static Setting> {
    let id = ObjectId { kind: kind.into(), namespace: Some(namespace.into()), name: Some(name.into()) };
    let derived = catalog.derived().unwrap();
    let newest = derived.releases.all().next_back().unwrap();
    let entries = derived.called(name).filter(|entry| entry.kind == kind && entry.namespace == namespace);
    assert!(catalog.installs(&id), "{id} is not in the catalog");
    let path =
        if field.contains('.') { format!("containers[name={container}].resources.{field}") } else { field.to_owned() };
    entries
        .flat_map(|entry| entry.settings_in(newest))
        .find(|setting| FieldPath::parse(&path).starts_with(&setting.field))
}

fn default_of(setting: &Setting) -> Option<String> {
    match setting.default.as_ref() {
        Some(serde_json::Value::Object(labels)) => Some(emit::flow_entries(labels)),
        Some(other) => scalar_text(other),
        None => setting.omitted_if.clone(),
    }
}

#[test]
fn every_catalog_loads_whole() {
    assert!(!ADDONS.runtime_labels.is_empty() && !KUBERNETES.pod_field.is_empty());
    for entry in super::installers().flat_map(|catalog| &catalog.derived().unwrap().workload) {
        assert!(!entry.facts().is_empty(), "{}", entry.name);
        assert!(entry.settings.is_sorted_by_key(|setting| setting.field.to_string()), "{}", entry.name);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_kops_settings_are_all_there() {
    for row in rows("kops-settings.tsv") {
        let setting = setting_for(kops(), [&row[7], &row[8], &row[0]], &row[1], &row[2]);
        assert_eq!(setting.map_or("none", |setting| &setting.name), row[3], "{row:?}");
        let Some(setting) = setting else { continue };
        assert_eq!(super::kops::LAYOUT.v1alpha3.apply(&setting.name).as_deref().unwrap_or("same"), row[4]);
        if row[2].contains('.') {
            assert_eq!(default_of(setting).as_deref().unwrap_or("unset"), row[5], "{row:?}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_kubespray_settings_are_all_there() {
    for row in rows("kubespray-settings.tsv") {
        let id: Vec<&str> = row[0].split('/').collect();
        let setting =
            setting_for(kubespray(), id.try_into().unwrap(), &row[1], &row[2]).filter(|_| row[8] != "initContainers");
        assert_eq!(setting.map_or("none", |setting| &setting.name), row[3], "{row:?}");
        let Some(setting) = setting else { continue };
        assert_eq!(
            (setting.interpolated, setting.appends),
            (row[4] == "raw string", row[7].starts_with("appends")),
            "{row:?}"
        );
        if setting.interpolated {
            assert_eq!(default_of(setting).as_deref().unwrap_or("(undefined)"), row[5], "{row:?}");
        }
    }
}
