use std::path::PathBuf;

use super::Status;
use crate::base::diagnostic::Result;

#[derive(clap::Subcommand)]
pub enum Distribution {
    /// Render an inventory with your own Ansible and kubespray; connects to no host
    ///
    /// An inventory can run commands through lookups, so render only one that you trust.
    Kubespray(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// A kubespray checkout, or the installed collection
    #[arg(long, value_name = "DIR")]
    kubespray: PathBuf,
    /// An inventory file, or its directory; repeat it to merge several
    #[arg(long, short, value_name = "PATH", required = true)]
    inventory: Vec<PathBuf>,
    /// A new directory, or an earlier render to replace
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// As for ansible-playbook; repeatable
    #[arg(long, short, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// As for ansible-playbook; repeatable
    #[arg(long, value_name = "ID")]
    vault_id: Vec<String>,
    /// As for ansible-playbook; repeatable
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// As for ansible-playbook
    #[arg(long, short = 'J', alias = "ask-vault-password")]
    ask_vault_pass: bool,
    /// Go on with an Ansible version that this kubespray refuses
    #[arg(long)]
    any_ansible: bool,
    /// Show Ansible's own output
    #[arg(long, short)]
    verbose: bool,
}

#[cfg(not(unix))]
pub fn run(_: &Distribution) -> Result<Status> {
    Err(crate::base::diagnostic::Diagnostic::new("Ansible does not run on Windows").help("render under WSL"))
}

#[cfg(unix)]
pub fn run(Distribution::Kubespray(args): &Distribution) -> Result<Status> {
    use super::console;
    use crate::base::text::display_path;
    use crate::base::words::count;
    use crate::distro::kubespray::render::{self, Event, Request};

    let options = [
        ("--extra-vars", &args.extra_vars),
        ("--vault-id", &args.vault_id),
        ("--vault-password-file", &args.vault_password_file),
    ];
    let passed =
        options.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| format!("{flag}={value}").into()));
    let mut passed: Vec<_> = passed.collect();
    if args.ask_vault_pass {
        passed.push("--ask-vault-pass".into());
    }
    let observe = |event: Event<'_>| match event {
        Event::Step(name) => console::say("render", name),
        Event::Said(line) if args.verbose => console::say("ansible", line),
        Event::Notice(text) => console::say("notice", &text),
        Event::Said(_) => {}
    };
    let rendered = render::kubespray(&Request {
        kubespray: &args.kubespray,
        inventories: &args.inventory,
        extra_variables: &args.extra_vars,
        output: &args.output,
        ansible_arguments: passed,
        any_ansible: args.any_ansible,
        observe: &observe,
    })?;
    let (files, hosts, output) =
        (count(rendered.files.len(), "file"), count(rendered.hosts.len(), "host"), display_path(&args.output));
    console::say("wrote", &format!("{files} for {hosts}; now run `addonlint check {output}`"));
    Ok(Status::Clean)
}
