//! `render kubespray`: has the user's own Ansible render the user's own templates.

mod catalog;
mod checkout;
mod failure;
mod output;
mod playbook;
mod process;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use self::catalog::TEMPLATES;
use self::checkout::Checkout;
use self::output::Output;
use self::playbook::{Message, Playbook};
use self::process::Runner;
use super::source::Source;
use crate::ansible::{self, Inventory};
use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::{Place, absolute, display_path, relative_to, slashed};
use crate::catalog::Version;
use crate::distro::kubespray::CONTROL_PLANE;
use crate::distro::kubespray::describe::Layout;
use crate::distro::kubespray::source::SourceKind;
use crate::distro::kubespray::stamp::{self, Host, Stamp};
use crate::workspace::Workspace;

pub struct Request<'a> {
    pub kubespray: &'a Path,
    /// Never empty.
    pub inventories: &'a [PathBuf],
    pub extra_variables: &'a [String],
    pub output: &'a Path,
    /// Extra variables and vault options.
    pub ansible_arguments: Vec<OsString>,
    pub any_ansible: bool,
    pub observe: &'a dyn Fn(Event<'_>),
}

pub enum Event<'a> {
    Step(&'a str),
    /// A line of Ansible's own output.
    Said(&'a str),
    Notice(String),
}

/// What the playbook sent back.
#[derive(Default)]
pub struct Rendered {
    pub files: BTreeMap<String, String>,
    pub hosts: Vec<Host>,
}

pub fn kubespray(request: &Request<'_>) -> Result<Rendered> {
    let checkout = Checkout::open(request.kubespray)?;
    let workspace = Workspace::on_disk();
    let layout = Layout::named(request.inventories, &workspace)?;
    let sources = sources(&layout, request);
    let mut inputs = vec![request.kubespray, Path::new(".")];
    inputs.extend(request.inventories.iter().map(PathBuf::as_path));
    let output = Output::claim(request.output, &inputs)?;
    if !checkout
        .version
        .as_deref()
        .and_then(Version::parse)
        .is_some_and(|release| TEMPLATES.releases.contains(Some(release)))
    {
        let version = checkout.version.as_deref().unwrap_or("of an unknown version");
        (request.observe)(Event::Notice(format!(
            "addonlint has not been tried with kubespray {version}, so addons may be missing from the render"
        )));
    }
    let cannot_run = |cause: io::Error| match cause.kind() {
        ErrorKind::NotFound => Diagnostic::new("ansible-playbook is not on the PATH").help(checkout.install_hint()),
        ErrorKind::Interrupted => Diagnostic::new("interrupted; nothing was written"),
        _ => Diagnostic::new(format!("cannot run ansible-playbook: {cause}")),
    };
    let runner = Runner::new(layout.variables.merges_hashes).map_err(cannot_run)?;
    let scratch = tempfile::Builder::new().prefix("addonlint").tempdir().in_file(&std::env::temp_dir())?;

    // Our playbook skips kubespray's own check of the Ansible version, so make that check here.
    if !request.any_ansible {
        let mut banner = String::new();
        runner.run(&["--version".into()], scratch.path(), |line| banner.push_str(&line)).map_err(cannot_run)?;
        // The banner starts with `ansible-playbook [core 2.18.1]`, or `ansible-playbook 2.9.27`.
        let version = banner.split_once("ansible-playbook ").map(|(_, rest)| rest.trim_start_matches("[core "));
        version
            .and_then(|rest| rest.split([']', ' ']).next())
            .map(|version| checkout.check_ansible(version))
            .transpose()?;
    }

    (request.observe)(Event::Step("the labels and taints of the hosts"));
    let playbook = playbook::write(&checkout, scratch.path()).in_file(scratch.path())?;
    link_playbook_variables(&layout, scratch.path()).in_file(scratch.path())?;
    let (mut rendered, mut ansible_output) = (Rendered::default(), Vec::new());
    let on_line = |line: String| match Message::from_line(&line) {
        Some(message) => rendered.take(message, request),
        None => {
            (request.observe)(Event::Said(&line));
            ansible_output.push(line);
        }
    };
    if !runner.run(&arguments(request, &sources, playbook), scratch.path(), on_line).map_err(cannot_run)? {
        return Err(failure::explain(&ansible_output, &checkout, &layout));
    }
    if !rendered.hosts.iter().any(Host::is_control_plane) {
        return Err(Diagnostic::in_file(&layout.main, format!("the inventory has no host in {CONTROL_PLANE}"))
            .help("add the hosts; `ansible-inventory -i INVENTORY --graph` shows what Ansible sees"));
    }

    // Hosts answer in any order, so sort them to keep the stamp stable.
    rendered.hosts.sort_by(|a, b| (!a.is_control_plane(), &a.name).cmp(&(!b.is_control_plane(), &b.name)));
    let from_output = |path: &PathBuf| slashed(&relative_to(&absolute(path), &absolute(request.output)));
    // The stamp records the names of the `-e` variables. Ansible has accepted these arguments, so
    // one that we cannot parse is left out rather than being an error.
    let mut extra_inventory = Inventory::new();
    for argument in request.extra_variables.chunks(1) {
        _ = ansible::read_extra_variables(&mut extra_inventory, argument, &workspace);
    }
    // Variables from -e, or hosts from a script, can differ next time though no file has changed.
    let is_from_files = request.extra_variables.is_empty() && layout.sources.iter().all(Source::is_static);
    let inventory = layout.load(&workspace).ok().filter(|_| is_from_files);
    let stamp = Stamp {
        inventory_sha256: inventory.as_ref().map(stamp::digest),
        version: stamp::FORMAT,
        kubespray: checkout.version.clone(),
        inventory: from_output(&request.inventories[0]),
        further_inventories: request.inventories[1..].iter().map(from_output).collect(),
        extra_variables: extra_inventory.extra.defined.into_keys().collect(),
        hosts: rendered.hosts.clone(),
        place: Place::default(),
    };
    let mut files = rendered.files.clone();
    files.insert(stamp::FILE_NAME.to_owned(), serde_json::to_string_pretty(&stamp).in_file(request.output)? + "\n");
    output.replace_with(&files).in_file(request.output)?;
    Ok(rendered)
}

/// The inventory sources to give Ansible. A script beside an inventory file may do anything, so it
/// is included only if the user named it or there are only scripts.
fn sources(layout: &Layout, request: &Request<'_>) -> Vec<PathBuf> {
    let is_alone = layout.sources.iter().all(|source| source.kind == SourceKind::Script);
    let mut paths = Vec::new();
    for source in &layout.sources {
        let is_named = request.inventories.iter().any(|path| absolute(path) == source.path);
        if source.kind != SourceKind::Script || is_alone || is_named {
            paths.push(source.path.clone());
        } else {
            let notice = format!("{} was not run; if it is the inventory, name it", display_path(&source.path));
            (request.observe)(Event::Notice(notice));
        }
    }
    paths
}

/// Our playbook replaces the user's, so it needs the `group_vars` and `host_vars` beside the user's
/// playbook.
fn link_playbook_variables(layout: &Layout, scratch: &Path) -> io::Result<()> {
    let Some(directory) = &layout.variables.playbook_directory else { return Ok(()) };
    for name in ["group_vars", "host_vars"] {
        std::os::unix::fs::symlink(directory.join(name), scratch.join(name))?;
    }
    Ok(())
}

fn arguments(request: &Request<'_>, sources: &[PathBuf], playbook: Playbook) -> Vec<OsString> {
    let inventories =
        sources.iter().chain(&playbook.inventories).flat_map(|path| ["--inventory".into(), absolute(path).into()]);
    let last = ["--extra-vars".into(), playbook.overrides.to_string().into(), playbook.path.clone().into()];
    inventories.chain(request.ansible_arguments.iter().cloned()).chain(last).collect()
}

impl Rendered {
    fn take(&mut self, message: Message, request: &Request<'_>) {
        let left_out =
            |what: &str| (request.observe)(Event::Notice(format!("not rendered, and so not checked: {what}")));
        match message {
            Message::Host { name, groups, kubernetes, labels, taints } => {
                self.hosts.push(Host::new(&name, &groups, Version::parse(&kubernetes), &labels, &taints))
            }
            // An inventory variable can be part of the file name, so the name may contain `..`.
            Message::File { name, .. }
                if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) =>
            {
                left_out(&format!("{name}: it lies outside the output"))
            }
            Message::File { name, text } => {
                (request.observe)(Event::Step(&name));
                self.files.insert(name, output::without_secrets(&text));
            }
            Message::Unrendered(addons) => {
                for addon in &addons {
                    left_out(addon);
                }
            }
        }
    }
}
