use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::base::diagnostic::Result;
use crate::workspace::Workspace;

const INI: &str = r#"
; every form at once
loner:2222 note="a # b" level=3 # comment
[web]
web[01:05:2].example.test labels="{'a': 'b', 'n': [1, True, None]}" flag=false
db-[a:b] quoted="'7'" padded=010 ratio=1.5 pair=1,2 escaped=a\ b
[zone]
web01.example.test
[top:children]
web
[web:vars]
from = inline web
literal={"k": "v"}
text="quoted"
[zone:vars]
tie=zone
ansible_group_priority=0
[top:vars]
tie=top
from=inline top
[all:vars]
only_inline=1
"#;

const YAML: &str = "
all:
  vars: {only_inline: 1}
  hosts:
    loner:
  children:
    top:
      vars: {why_here: top}
      children:
        web:
          hosts:
            web[1:3]: {flag: no, mode: 0644, short: y}
            '192.0.2.1:22':
    zone:
      hosts: web1
      vars: {why_here: zone}
";

const BESIDE: [(&str, &str); 8] = [
    ("group_vars/all.yml", "from: all file\nbase: &base {a: 1}\nmerged: {a: 2, <<: *base}\n"),
    ("group_vars/top.json", r#"{"deep": "top", "map": {"top": 1}}"#),
    ("group_vars/web/10-a.yml", "deep: first\nmap: {web: 1}\n"),
    ("group_vars/web/20-b", "deep: last\n"),
    ("group_vars/web/30-c.bak", "deep: backup\n"),
    ("group_vars/web.yml", "hidden: true\n"),
    ("group_vars/zone.yaml", "# nothing\n"),
    ("host_vars/loner.yml", "level: 4\n"),
];

fn load(directory: &Path, name: &str, text: &str) -> Result<Inventory> {
    for (path, text) in BESIDE.into_iter().chain([(name, text)]) {
        std::fs::create_dir_all(directory.join(path).parent().unwrap()).unwrap();
        std::fs::write(directory.join(path), text).unwrap();
    }
    let mut inventory = Inventory::read(&[directory.join(name)], &Workspace::on_disk())?;
    let sources = VariableSources { directories: vec![directory.to_owned()], ..VariableSources::default() };
    inventory.load_variables(sources, &Workspace::on_disk());
    inventory.errors.pop().map_or(Ok(inventory), Err)
}

pub fn variables_of(inventory: &Inventory, host: usize) -> Value {
    let variables = inventory.variables_of_host(host);
    let names = variables.layers.iter().flat_map(|layer| layer.defined.keys());
    let names = names.filter(|name| !name.starts_with("ansible_"));
    names.map(|name| (name.clone(), variables.written(name).unwrap().node().to_json())).collect()
}

#[test]
fn plain_references_are_resolved_and_the_rest_stays() {
    let text = r#"
all:
  hosts: {h: }
  vars:
    size: 70
    sizes: {small: ["{{ size }}Mi"]}
    key: small
    whole: "{{ sizes.small[0] }}"
    quoted: "{{ sizes['small'] }}"
    indirect: "{{ sizes[key] }}"
    logic: "{{ size | int }}"
    ring: "{{ ring }}"
    doubling: "{{ doubling }}{{ doubling }}"
    default: ${SIZE:=10m}
"#;
    let directory = tempfile::tempdir().unwrap();
    let inventory = load(directory.path(), "hosts.yml", text).unwrap();
    let variables = inventory.variables_of_host(0);
    let value = |name| variables.resolve(&variables.written(name).unwrap()).node().to_json();
    assert_eq!([value("whole"), value("quoted"), value("default")], [json!("70Mi"), json!(["70Mi"]), json!("10m")]);
    for name in ["indirect", "logic", "ring", "doubling"] {
        assert!(value(name).as_str().unwrap().starts_with("{{"), "{name}");
    }
}

#[test]
fn the_config_gives_its_sources_and_its_hash_behaviour() {
    let text = "[defaults]\r\nInventory: a.ini, ./b ; note\r\nhash_behaviour=merge\r\n[other]\r\ninventory = c\r\n";
    let directory = crate::base::text::absolute(Path::new("project"));
    let inventory = vec![directory.join("a.ini"), directory.join("b")];
    assert_eq!(Config::parse(text, &directory), Config { inventory, merges_hashes: true });
    assert_eq!(Config::parse("[defaults]\n#hash_behaviour = merge\n", &directory), Config::default());
}

#[test]
fn precedence_follows_ansible() {
    let directory = tempfile::tempdir().unwrap();
    let inventory = load(directory.path(), "hosts.ini", INI).unwrap();
    let web = inventory.members("top");
    assert_eq!(
        web.iter().map(|host| inventory.host_name(*host)).collect::<Vec<_>>().join(" "),
        "web01.example.test web03.example.test web05.example.test db-a db-b"
    );
    let variables = variables_of(&inventory, web[0]);
    assert_eq!(
        [&variables["from"], &variables["tie"], &variables["deep"], &variables["flag"]],
        ["all file", "top", "last", "false"]
    );
    assert_eq!([&variables["map"], &variables["hidden"]], [&json!({"web": 1}), &Value::Null]);
    assert_eq!(inventory.hidden.len(), 1);
}

#[test]
fn a_malformed_inventory_gets_its_line_and_cause() {
    let cases = [
        ("h.ini", "[a]\nh x=\"open\n", "h.ini:2:1: a quote is not closed"),
        ("h.ini", "[a]\nh stray\n", "h.ini:2:3: expected name=value"),
        ("h.ini", "[a:children]\nb\n", "h.ini:2:1: the group `b` is not declared"),
        ("h.ini", "[a:children]\nb\n[b:children]\na\n", "h.ini:4:1: the group a would contain itself"),
        ("h.ini", "[a:child]\n", "h.ini:1:1: `child` is no kind of section"),
        ("h.ini", "[a]\nh[1:999999999]\n", "h.ini:2:1: over the inventory size limit"),
        ("h.yml", "all:\n  hosts:\n  - a\n", "h.yml:2:3: `hosts` must be a map, not a list"),
        ("h.yml", "all:\n  vars:\n    a: {{ b }}\n", "h.yml:3:8: a value that starts with Jinja must be quoted"),
    ];
    for (name, text, expected) in cases {
        let error = load(tempfile::tempdir().unwrap().path(), name, text).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
#[ignore = "needs ansible-inventory"]
fn ansible_inventory_agrees() {
    for (name, text) in [("hosts.ini", INI), ("hosts.yml", YAML), ("hosts", INI), ("hosts", YAML)] {
        let directory = tempfile::tempdir().unwrap();
        let inventory = load(directory.path(), name, text).unwrap();
        let mut command = std::process::Command::new("ansible-inventory");
        let output = command
            .args(["--list", "-i", name])
            .current_dir(&directory)
            .env("ANSIBLE_HOME", directory.path().join("home"))
            .output()
            .unwrap();
        let real: Value = serde_json::from_slice(&output.stdout).unwrap();
        let mut hosts = real["_meta"]["hostvars"].as_object().unwrap().clone();
        for group in ["web", "zone", "ungrouped"] {
            let members = inventory.members(group);
            assert_eq!(
                json!(members.iter().map(|host| inventory.host_name(*host)).collect::<Vec<_>>()),
                real[group]["hosts"]
            );
            for host in members {
                let Some(mut expected) = hosts.remove(inventory.host_name(host)) else { continue };
                expected.as_object_mut().unwrap().retain(|name, _| !name.starts_with("ansible_"));
                assert_eq!(variables_of(&inventory, host), expected, "{name}");
            }
        }
        assert_eq!(inventory.members("top"), inventory.members("web"));
        assert!(hosts.is_empty(), "{hosts:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn any_inventory_is_read_or_refused_with_a_line(text in "(\\[|\\]|:|=|a|é|0|9| |\n|\r|'|\"|\\\\|#|\\{|,|-|vars|children|hosts|all){0,30}") {
        let origin = crate::base::text::Place::unsaved("f");
        for read in [ini::read, yaml_source::read] {
            let mut inventory = Inventory::new();
            prop_assert!(read(&mut inventory, &text, &origin).err().is_none_or(|error| error.to_string().starts_with("f:")));
        }
        prop_assert!(assignment_at(&text).is_none_or(|(name, value)| text.get(name).and(text.get(value.unwrap_or(0..0))).is_some()));
    }

    #[test]
    fn python_reads_back_what_it_prints(words in prop::collection::btree_map("[ -~]{0,5}", prop::collection::vec("[ -~\n]{0,5}", 0..3), 0..3)) {
        let document = crate::yaml::parse(&json!(words).to_string(), crate::yaml::Dialect::Json).unwrap();
        prop_assert_eq!(python::literal(&python::str(document.root())), Some(json!(words)));
    }
}
