use serde_json::{Value, json};

use super::agreement::Field;
use super::*;
use crate::base::text::Place;
use crate::catalog::Setting;
use crate::kube::label;
use crate::model::{Difference, Label, NodeGroup, Origin, Unknown, UnknownReason};

fn setting(toml: &str) -> Setting {
    toml::from_str(toml).unwrap()
}

#[test]
fn a_quantity_agrees_by_its_amount_and_a_former_default_only_while_unset() {
    let setting = setting("default = '200m'\nformer = ['100m']");
    let agrees = |rendered: &str, written: Option<&Value>| {
        let predicted = written.unwrap_or(&json!("200m")).clone();
        Field { setting: &setting, rendered: Some(&json!(rendered)), predicted: &predicted, written }.is_up_to_date()
    };
    assert!(agrees("200m", Some(&json!(0.2))));
    assert!(agrees("100m", None));
    assert!(!agrees("100m", Some(&json!("200m"))));
    assert!(!agrees("300m", None));
}

#[test]
fn a_toleration_that_was_removed_goes_and_the_templates_own_stays() {
    let setting = setting("appends = true\nstock = ['master']");
    let rendered = json!([{"key": "master"}, {"key": "db"}]);
    let predicted = json!([{"key": "control-plane"}]);
    let field = Field { setting: &setting, rendered: Some(&rendered), predicted: &predicted, written: None };
    assert!(!field.is_up_to_date());
    assert_eq!(field.updated(), json!([{"key": "master"}, {"key": "control-plane"}]));
}

fn node(name: &str, origin: &Origin, labels: &[&str], taints: &[&str]) -> NodeGroup {
    let owned = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>();
    let mut node = NodeGroup { name: name.to_owned(), origin: origin.clone(), ..NodeGroup::default() };
    node.add_labels(&owned(labels), origin);
    node.add_taints(&owned(taints), origin);
    node
}

/// The nodes, and the problems of the disagreements.
fn reconciled(mut description: Description) -> (Vec<NodeGroup>, Vec<(String, Difference, String)>) {
    let mut cluster = Cluster::default();
    let mut disagreements = Disagreements::default();
    nodes::reconcile(&mut description, &mut cluster, &mut disagreements);
    let listed = disagreements.into_list().into_iter();
    (cluster.nodes, listed.map(|found| (found.subject, found.difference, found.nodes.join(","))).collect())
}

fn source() -> Origin {
    Origin::Source(Place::unsaved("source"))
}

fn render() -> Origin {
    Origin::Render(Place::unsaved("render"))
}

#[test]
fn the_sources_literals_win_and_one_disagreement_serves_all_its_hosts() {
    let (nodes, problems) = reconciled(Description {
        source_nodes: ["a", "b"].map(|name| node(name, &source(), &["pool=new"], &[])).into(),
        rendered_nodes: ["a", "b", "c"].map(|name| node(name, &render(), &["pool=old"], &["db:NoSchedule"])).into(),
        ..Description::default()
    });
    assert_eq!(nodes.len(), 2);
    assert_eq!((nodes[0].label("pool"), nodes[0].taints.len()), (Label::Is("new"), 0));
    let expected = [
        ("c", Difference::ExtraNode { is_group: false }, ""),
        ("db", Difference::ExtraTaint("db:NoSchedule".to_owned()), "a,b"),
        ("pool", Difference::OtherLabel { source: "new".to_owned(), witness: "old".to_owned() }, "a,b"),
    ]
    .map(|(subject, difference, nodes)| (subject.to_owned(), difference, nodes.to_owned()));
    assert_eq!(problems, expected);
}

#[test]
fn the_render_fills_in_what_the_source_leaves_unknown() {
    let mut declared = node("a", &source(), &[], &[]);
    declared.set_unknown_label("pool", Unknown::new("pool", UnknownReason::Jinja, Place::default()));
    declared.maybe_taints.push("gpu".to_owned());
    let (nodes, problems) = reconciled(Description {
        source_nodes: vec![declared],
        rendered_nodes: vec![node("a", &render(), &["pool=x"], &["gpu:NoSchedule"])],
        ..Description::default()
    });
    assert_eq!(problems, []);
    assert_eq!((&nodes[0].labels["pool"].origin, nodes[0].unknowns().count()), (&render(), 0));
    assert_eq!(label::show_taint(&nodes[0].taints[0].taint), "gpu:NoSchedule");
}

#[test]
fn a_real_node_keeps_its_own_labels_and_gets_those_of_its_source() {
    let declared = ["a", "new"].map(|name| node(name, &source(), &["pool=new"], &[]));
    let mut cluster = Cluster { nodes: declared.into(), ..Cluster::default() };
    let real = node("a.example.test", &Origin::Live(Place::default()), &["pool=old", "zone=1"], &[]);
    let mut disagreements = Disagreements::default();
    assert_eq!(live::add(vec![real], &mut cluster, &mut disagreements).notice, None);
    let differences: Vec<_> = disagreements.into_list().into_iter().map(|found| found.difference).collect();
    assert_eq!(differences, [Difference::OtherLabel { source: "new".to_owned(), witness: "old".to_owned() }]);
    assert_eq!(cluster.nodes.iter().map(|node| &node.name).collect::<Vec<_>>(), ["a.example.test", "new"]);
    assert_eq!(["pool", "zone"].map(|key| cluster.nodes[0].label(key)), [Label::Is("new"), Label::Is("1")]);
}
