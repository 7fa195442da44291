//! Writes the playbook and its stand-in roles.
//!
//! A stand-in links a real role's defaults, vars and templates, so Ansible's precedence holds
//! while none of kubespray's tasks can run. Every task is a `debug`, which opens no connection,
//! runs no module and writes no file: results come back as lines of output.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::catalog::{Addon, TEMPLATES};
use super::checkout::Checkout;
use crate::catalog::Switch;
use crate::distro::kubespray::playbook::{HostList, PLAYBOOK};
use crate::distro::kubespray::{CLUSTER, CLUSTER_PARTS, CONTROL_PLANE, LABELS, TAINTS, WORKERS};

const MARKER: &str = "addonlint-message:";

/// What a task sends back.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Host {
        name: String,
        groups: Vec<String>,
        kubernetes: String,
        labels: Vec<String>,
        taints: Vec<String>,
    },
    File {
        name: String,
        text: String,
    },
    /// Addons that are enabled and cannot be rendered, each with the reason.
    Unrendered(Vec<String>),
}

impl Message {
    pub fn from_line(line: &str) -> Option<Self> {
        let encoded = line.trim().strip_prefix("\"msg\": \"")?.strip_prefix(MARKER)?.strip_suffix('"')?;
        serde_json::from_slice(&base64::prelude::BASE64_STANDARD.decode(encoded).ok()?).ok()
    }
}

pub struct Playbook {
    pub path: PathBuf,
    /// To be read after the user's inventory.
    pub inventories: [PathBuf; 2],
    /// To outrank every other variable.
    pub overrides: Value,
}

pub fn write(checkout: &Checkout, directory: &Path) -> io::Result<Playbook> {
    let save =
        |name: &str, value: Value| fs::write(directory.join(name), value.to_string()).map(|()| directory.join(name));
    let mut base_roles = Vec::new();
    for (index, role) in TEMPLATES.base_roles.iter().enumerate() {
        base_roles.push(stand_in(&checkout.role(role), &directory.join(format!("roles/base{index}")), &[])?);
    }
    let (mut on_control_plane, mut on_worker) = (Vec::new(), Vec::new());
    let mut unrendered: Vec<(String, String)> = TEMPLATES
        .unrenderable
        .iter()
        .map(|addon| (format!("{}: {}", addon.name, addon.because), addon.when.clone()))
        .collect();
    for (index, addon) in TEMPLATES.addon.iter().enumerate() {
        let role = checkout.role(&addon.role);
        let tasks = tasks_of(addon, &role);
        if tasks.is_empty() {
            unrendered.push((format!("{}: this kubespray has no template for it", addon.name), addon.when.clone()));
        } else {
            let name = stand_in(&role, &directory.join(format!("roles/addon{index}")), &tasks)?;
            (if addon.per_host { &mut on_worker } else { &mut on_control_plane }).push((name, addon.when.clone()));
        }
    }
    // One task that loops over the enabled roles, since even a skipped task costs a process.
    let include = |roles: &[(String, String)]| {
        json!({
            "name": "the enabled addons",
            "include_role": {"name": "{{ addonlint_role }}"},
            "loop": format!("{{{{ {} }}}}", those_enabled(roles)),
            "loop_control": {"loop_var": "addonlint_role"},
        })
    };
    let play = |hosts: String, tasks: Value| {
        json!({
            "hosts": hosts,
            "gather_facts": false,
            "any_errors_fatal": true,
            "roles": base_roles,
            "tasks": tasks,
        })
    };
    let plays = json!([
        play(CLUSTER.to_owned(), json!([send("the labels and taints of the hosts", &host_message())])),
        play(
            format!("{CONTROL_PLANE}[0]"),
            json!([
                send("the enabled addons", &format!("{{'unrendered': {}}}", those_enabled(&unrendered))),
                include(&on_control_plane)
            ])
        ),
        play(format!("{WORKERS}[0]"), json!([include(&on_worker)])),
    ]);
    Ok(Playbook {
        path: save("render.yml", plays)?,
        inventories: [
            save("facts.yml", json!({"all": {"vars": TEMPLATES.facts}}))?,
            save("groups.yml", run_time_groups())?,
        ],
        overrides: json!({
            "ansible_connection": "local",
            "ansible_become": false,
            // A `password` lookup creates its file when it is evaluated.
            "credentials_dir": directory.join("credentials"),
        }),
    })
}

/// Returns the stand-in's name.
fn stand_in(real_role: &Path, stand_in_role: &Path, tasks: &[Value]) -> io::Result<String> {
    fs::create_dir_all(stand_in_role.join("tasks"))?;
    fs::write(stand_in_role.join("tasks/main.yml"), json!(tasks).to_string())?;
    for part in ["defaults", "vars", "templates"].into_iter().filter(|part| real_role.join(part).is_dir()) {
        std::os::unix::fs::symlink(real_role.join(part), stand_in_role.join(part))?;
    }
    Ok(stand_in_role.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

fn send(name: &str, expression: &str) -> Value {
    json!({"name": name, "debug": {"msg": format!("{MARKER}{{{{ {expression} | to_json | b64encode }}}}")}})
}

fn tasks_of(addon: &Addon, role: &Path) -> Vec<Value> {
    let present = addon.files().filter(|file| role.join("templates").join(file.template).is_file());
    present
        .map(|file| {
            let text = format!("lookup('template', '{}', convert_data=false)", file.template);
            let mut task = send(file.template, &format!("{{'file': {{'name': addonlint_file, 'text': {text}}} }}"));
            // ansible-core 2.19 wants a true boolean, and 2.17 takes an inline `if` only in brackets.
            task["when"] = format!("(true if ({}) else false)", file.when).into();
            task["vars"] = addon.vars.clone().into();
            task["vars"]["addonlint_file"] = file.name.into();
            task["vars"]["ansible_facts"] = gathered_facts();
            task
        })
        .collect()
}

/// An inventory cannot set `ansible_facts`, so each task does.
fn gathered_facts() -> Value {
    TEMPLATES.facts.iter().filter_map(|(name, value)| Some((name.strip_prefix("ansible_")?, value.clone()))).collect()
}

/// A Jinja list of the values whose conditions hold.
fn those_enabled(choices: &[(String, String)]) -> String {
    let items: Vec<String> =
        choices.iter().map(|(value, when)| format!("{} if ({when}) else ''", json!(value))).collect();
    format!("[{}] | select | list", items.join(", "))
}

/// The groups that kubespray makes with `group_by`, made without a task for each host.
fn run_time_groups() -> Value {
    let with_old_names = |group: &'static str| {
        PLAYBOOK.old_groups.iter().filter(move |(_, new)| *new == group).map(|(old, _)| old.as_str()).chain([group])
    };
    let is_in = |groups: Vec<&str>| json!(format!("group_names | intersect({}) | length > 0", json!(groups)));
    let mut groups: Map<String, Value> =
        CLUSTER_PARTS.iter().map(|group| ((*group).to_owned(), is_in(with_old_names(group).collect()))).collect();
    groups.insert(CLUSTER.to_owned(), is_in(CLUSTER_PARTS.into_iter().flat_map(with_old_names).collect()));
    json!({"plugin": "ansible.builtin.constructed", "strict": true, "groups": groups})
}

/// Mirrors the `node-label` and `node-taint` roles, which skip a value of the wrong type.
fn host_message() -> String {
    let from_lists = |of: fn(&HostList) -> &Vec<String>| -> String {
        PLAYBOOK
            .host_list
            .iter()
            .map(|list| format!("({} if {} else []) + ", json!(of(list)), is_listed(list)))
            .collect()
    };
    let labels = format!(
        "{}({LABELS}.items() | map('join', '=') | list if {LABELS} | d(0) is mapping else [])",
        from_lists(|list| &list.labels)
    );
    let is_list = format!("{TAINTS} | d(0) is iterable and {TAINTS} is not string and {TAINTS} is not mapping");
    let taints = format!("{}({TAINTS} | map('string') | list if {is_list} else [])", from_lists(|list| &list.taints));
    let name = "(kube_override_hostname | d('') | string | trim or inventory_hostname)";
    format!(
        "{{'host': {{'name': {name}, 'groups': group_names, 'kubernetes': kube_version | d('') | string, 'labels': {labels}, 'taints': {taints} }} }}"
    )
}

fn is_listed(list: &HostList) -> String {
    let switch = |(name, wanted): (&String, &Switch)| match wanted {
        Switch::OneOf(choices) => format!("{name} | d('') in {} and ", json!(choices)),
        Switch::NoneOf { not: choices } => format!("{name} | d('') not in {} and ", json!(choices)),
        Switch::Is(on) => format!("{name} | d(false) | bool == {on} and "),
    };
    let default = list.default_group.as_ref().map_or_else(|| "[]".to_owned(), |group| format!("groups.{group}"));
    format!(
        "{}inventory_hostname in {} | d({default})",
        list.when.iter().map(switch).collect::<String>(),
        list.variable
    )
}
