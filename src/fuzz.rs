//! Runs each of our parsers on valid input with random damage. It must terminate, never panic, and
//! keep its invariants.

use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::ansible::{self, Inventory};
use crate::base::limits::INVENTORY_HOSTS;
use crate::base::text::{Place, Text, placeholder};
use crate::catalog::Version;
use crate::kube::usage::Usage;
use crate::kube::{Quantity, label};
use crate::model::Ignore;
use crate::yaml::edit::{self, Change, Request};
use crate::yaml::{self, Dialect, FieldPath};

#[rustfmt::skip]
const DAMAGE: [&str; 62] = [
    "", "", "\n", "\r\n", "\r", " ", "  ", "\t", "\0", "é", "😀", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}", "'", "\"",
    "\\", "#", " # ", ";", "=", ":", ": ", "- ", ",", ".", "-", "+", "[", "]", "{", "}", "(", ")", "<", ">", "|", "%",
    "$", "__", "{{", "}}", "{%", "%}", "${", "&a ", "*a", "<<: ", "? ", "!!str ", "---\n", "0", "9", "e", "E", "Ei",
    "2147483648", "18446744073709551615", "999999999999999999999999999999999999999", ":vars", ":children",
];

/// One of the texts, with up to four stretches replaced.
fn damaged(texts: &'static [&'static str]) -> impl Strategy<Value = String> {
    let cuts = prop::collection::vec((any::<Index>(), 0..4usize, select(&DAMAGE[..])), 0..5);
    (select(texts), cuts).prop_map(|(text, cuts)| {
        let mut text = text.to_owned();
        for (at, length, damage) in cuts {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), damage);
        }
        text
    })
}

const INVENTORIES: &[&str] = &[
    "cp1 a=1 b=\"{'k': [1, 'é']}\" # c\n[g]\nn[1:3]\n[g:vars]\nx = 70MB\n[top:children]\ng\n",
    "[a:children]\nb\n[b]\nh:22 q='a b' r=a\\ b\n[b:vars]\nansible_group_priority=2\n",
];
const HOST_PATTERNS: &[&str] = &["n[01:10:3].a", "db-[a:c][1:2]:22", "[::1]:22", "fe80::1", "[:3]"];
const TEMPLATES: &[&str] = &[
    "a: ${X:=10m}\nb: \"{{ v | d('é') }}\"\n{% if c %}\nc: [$(Y), __Z__, <name>]\n{% else %}\nc: %{ if x }\n{% endif %}\n",
    "a:\n{{- range .L }}\n- {{ . }}: $V\n{{- end }}\nb: |\n  ${S:-'1'} %N%\n{{ toYaml .B | indent 2 }}\n",
];
const USAGE: &[&str] = &[
    "NAMESPACE POD NAME CPU(cores) MEMORY(bytes)\nns p-1 c 12m 48Mi\n ____ ____\n 12m 48Mi\n",
    "apiVersion: metrics.k8s.io/v1beta1\nkind: PodMetrics\nmetadata: {name: p, namespace: ns}\ncontainers:\n\
     - {name: c, usage: {cpu: 1200345n, memory: 48Ki}}\n",
];
const QUANTITIES: &[&str] = &["100m", "1.5Gi", "12e3", "-0.001E-2", "+8Ei", "5n"];
const DOCUMENTS: &[&str] = &[
    "a: 1 # keep\nb:\n  c: 'x'\n  d:\ne: [1, {f: 2}]\n# keep\ng:\n- name: n\n  h: |\n    text\n",
    "{\"a\": 1, \"b\": {\"c\": null}, \"e\": [1, {}]}",
    "b: &a\r\n  c: \"k: v\" # keep\r\ne: *a\r\ng:\r\n  <<: *a\r\n  h: {}",
];
const PATHS: [&str; 11] = ["a", "b", "b.c", "b.d", "b.d.x", "b.x.y", "e[1].f", "e[0]", "g[name=n].h", "g.h.x", "x"];

fn change() -> impl Strategy<Value = Change> {
    let values = vec![json!("70M"), json!("true"), json!("a: #b\n"), json!({"k": ["v"]}), json!([{"k": 1}])];
    let within = Change::Within(FieldPath::parse("k"), Box::new(Change::Set(json!("w"))));
    prop_oneof![
        3 => select(values).prop_map(Change::Set),
        1 => select(vec!["a", "c", "new", "on"]).prop_map(|name| Change::RenameKey(name.to_owned())),
        1 => Just(within),
    ]
}

fn inventory(text: &str) -> Option<Inventory> {
    let mut inventory = Inventory::new();
    inventory.add_source(Path::new("hosts.ini"), Arc::new(Text::new(text))).ok().map(|()| inventory)
}

fn value_of(text: &str, dialect: Dialect) -> Option<Value> {
    yaml::parse(text, dialect).ok().map(|document| document.root().to_json())
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn ini_inventories(text in damaged(INVENTORIES)) {
        let lines = text.split(['\n', '\r']).count() as u32;
        if let Some(inventory) = inventory(&text) {
            for host in 0..inventory.host_names().count().min(20) {
                prop_assert!(inventory.host_place(host).line() <= lines);
                inventory.variables_of_host(host).lookup("x");
            }
        }
        for start in text.char_indices().map(|(at, _)| at) {
            if let Some((name, value)) = ansible::assignment_at(&text[start..]) {
                prop_assert!([Some(name), value].into_iter().flatten().all(|part| text[start..].get(part).is_some()));
            }
        }
        ansible::Config::parse(&format!("[defaults]\ninventory={text}"), Path::new("/"));
    }

    #[test]
    fn host_patterns(pattern in damaged(HOST_PATTERNS)) {
        if let Some(inventory) = inventory(&format!("[g]\n{pattern}\n")) {
            prop_assert!(inventory.host_names().count() <= INVENTORY_HOSTS);
        }
    }

    #[test]
    fn placeholders(text in damaged(TEMPLATES)) {
        let mut end = 0;
        for found in placeholder::all_in(&text) {
            prop_assert!(found.range.start >= end && text.get(found.range.clone()).is_some());
            prop_assert!(found.default.is_none_or(|default| default.end <= found.range.end && text.get(default).is_some()));
            end = found.range.end;
        }
        prop_assert!(placeholder::with_defaults(&text).len() <= text.len());
        prop_assert!(yaml::conditional_ranges(&text).into_iter().all(|range| text.get(range).is_some()));
        match yaml::parse(&text, Dialect::Template) {
            Ok(document) => for node in document.root().subtree() {
                prop_assert!(text.get(node.span().range()).is_some() && text.get(node.mark().range()).is_some());
                prop_assert!(node.uncertain_part().is_some() || !node.is_unknown());
            },
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }

    #[test]
    fn usage_files(text in damaged(USAGE)) {
        let mut usage = Usage::default();
        match usage.add_file(&text, &Place::unsaved("top")) {
            Ok(()) => prop_assert!(!usage.is_empty()),
            Err(error) => prop_assert_eq!(error.place.path(), "top"),
        }
    }

    #[test]
    fn quantities(text in damaged(QUANTITIES), factor: i64) {
        if let Ok(quantity) = Quantity::parse(&text) {
            prop_assert_eq!(Quantity::parse(&quantity.exact()), Ok(quantity));
            for result in [quantity + quantity, quantity.times(factor) - quantity, quantity.times(factor).times(factor)] {
                prop_assert!(![result.exact(), result.rounded("cpu"), result.rounded("memory")].contains(&String::new()));
                prop_assert!(result.units() >= result.millis() / 1000);
            }
        }
    }

    #[test]
    fn taints_versions_and_comments(text in damaged(&["a.b/c=d:NoSchedule", "v1.34.2-x", "a: 1 # addonlint: ignore[b] c"])) {
        if let Ok(taint) = label::parse_taint(&text) {
            prop_assert_eq!(label::parse_taint(&label::show_taint(&taint)).map(|parsed| parsed.key), Ok(taint.key));
        }
        if let Some(version) = Version::parse(&text) {
            prop_assert_eq!(Version::parse(&version.to_string()), Some(version));
        }
        prop_assert!(Ignore::all_in(&Text::new(text.as_str()), &Place::unsaved("a")).len() <= 1);
    }

    #[test]
    fn span_edits(
        text in damaged(DOCUMENTS),
        edits in prop::collection::vec((select(&PATHS[..]).prop_map(FieldPath::parse), change()), 1..4),
        dialect in select(&[Dialect::Kubectl, Dialect::Ansible, Dialect::Template][..]),
    ) {
        let mut one_by_one = text.clone();
        let mut refusals = Vec::new();
        for (path, change) in &edits {
            let outcome = edit::apply(&one_by_one, dialect, path, change);
            refusals.push(outcome.is_err());
            let Ok(edited) = outcome else { continue };
            let after = value_of(&edited, dialect).expect("an edited document can be read");
            if let Change::Set(value) = change {
                prop_assert_eq!(path.value_in(&after), value);
            }
            one_by_one = edited;
        }

        let mut requests: Vec<_> = edits.iter().map(|(path, change)| Request { path, change, refusal: None }).collect();
        let at_once = edit::apply_all(&text, dialect, requests.iter_mut().collect());
        prop_assert_eq!(value_of(&at_once, dialect), value_of(&one_by_one, dialect));
        prop_assert_eq!(requests.iter().map(|request| request.refusal.is_some()).collect::<Vec<_>>(), refusals);
    }
}
