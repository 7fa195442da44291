use std::sync::{Arc, LazyLock};

use super::*;
use crate::catalog::Setting;
use crate::kube::objects_in;
use crate::model::{Defined, Provenance, SharedChecks};
use crate::yaml::{self, Dialect, Located};

static APPENDS: LazyLock<Setting> = LazyLock::new(|| Setting { appends: true, ..Setting::default() });

fn bound(field: &str, value: &str) -> BoundSetting {
    let value = Located::root(yaml::parse(value, Dialect::Ansible).unwrap(), Place::unsaved("source"));
    BoundSetting {
        field: FieldPath::parse(field),
        setting: &APPENDS,
        name: "extra".to_owned(),
        lookup: Lookup::Set(Defined { value, edit: Err(""), unknown_part: None }),
        origin: Origin::Default,
        ineffective: None,
    }
}

fn manifest(spec: &str, file: &str) -> Manifest {
    let document = yaml::parse(&format!("apiVersion: v1\nkind: Pod\nspec:\n{spec}"), Dialect::Kubectl).unwrap();
    let object = objects_in(&Arc::new(document), |_| false).objects.remove(0);
    Manifest::read(Arc::new(object), SharedChecks::default(), Place::unsaved(file))
}

#[test]
fn an_appended_item_is_found_behind_those_of_the_template() {
    let manifest = manifest("  tolerations: [{key: stock}, {key: a}, {key: b}]", "render");
    let bound = bound("tolerations", "- key: a\n- key: b\n");
    let cause = Cause { field: FieldPath::parse("tolerations[2].key"), bound: &bound };
    assert_eq!(cause.line(&manifest).unwrap().to_string(), "source:2:8");
}

#[test]
fn a_whole_container_is_not_the_fault_of_a_setting_within_it() {
    let request = bound("containers[name=a].resources.requests.cpu", "1");
    let fills_field = |field| fills(&request, &[FieldPath::parse(field)]);
    assert!(fills_field("containers[name=a].resources"));
    assert!(!fills_field("containers[name=a]"));
    assert!(!fills_field("containers[name=b].resources"));
}

#[test]
fn a_field_of_an_updated_render_is_placed_in_the_render() {
    let mut updated = manifest("  hostNetwork: true", "nowhere");
    updated.provenance = Provenance::Updated(Box::new(manifest("  nodeName: a\n  hostNetwork: true", "render")));
    let field = updated.object.root().dig(&["spec", "hostNetwork"]).unwrap();
    assert_eq!(updated.place_of(field.id(), None).to_string(), "render:5:16");
}
