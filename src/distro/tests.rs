//! Holds the catalog against the fact sheets that were read from kops and kubespray.

use crate::catalog::*;
use crate::kube::ObjectId;
use crate::yaml::{self, Dialect, FieldPath};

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

fn setting_for(
    distro: &'static Catalog,
    [kind, namespace, name]: [&str; 3],
    container: &str,
    field: &str,
) -> Option<&'static Setting> {
    let id = ObjectId { kind: kind.into(), namespace: Some(namespace.into()), name: Some(name.into()) };
    let Known::WithSettings(entry) = distro.knows(&id).unwrap_or_else(|| panic!("{id} is not in the catalog")) else {
        return None;
    };
    let container = if entry.name != name && entry.containers.len() == 1 && container == name {
        entry.containers.keys().next().unwrap()
    } else {
        container
    };
    let path =
        if field.contains('.') { format!("containers[name={container}].resources.{field}") } else { field.to_owned() };
    entry.settings().iter().find(|own| FieldPath::parse(&path).starts_with(&own.field)).map(|own| own.setting)
}

#[test]
fn every_piece_of_yaml_in_the_catalog_parses() {
    assert!(!ADDONS.runtime_labels.is_empty());
    for entry in super::ALL.iter().flat_map(|distribution| &distribution.catalog().workload) {
        let settings = entry.settings().iter().map(|own| own.setting);
        let defaults = settings.flat_map(|setting| setting.default.iter().chain(&setting.former));
        for own in defaults.chain(&entry.pod).chain(entry.addition.iter().map(|addition| &addition.pod)) {
            assert!(yaml::parse(&own.text, Dialect::Kubectl).is_ok(), "{}", own.text);
        }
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
            assert_eq!(setting.default.as_ref().map(|own| own.text.as_str()).unwrap_or("unset"), row[5], "{row:?}");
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
            assert_eq!(
                setting.default.as_ref().map(|own| own.text.as_str()).unwrap_or("(undefined)"),
                row[5],
                "{row:?}"
            );
        }
    }
}
