use std::path::PathBuf;

use super::{Status, console};
use crate::base::diagnostic::{Diagnostic, InFile, Result};
use crate::base::text::display_path;
use crate::load::discover::TEST_CASE_SUFFIX;
use crate::rule::script;
use crate::workspace::write_new;

pub const DEFAULT_DIRECTORY: &str = "rules";

#[derive(clap::Args)]
pub struct Args {
    /// The rule's id, such as private-registry
    name: String,
    /// Where to put it
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    dir: PathBuf,
}

pub fn run(Args { name, dir }: &Args) -> Result<Status> {
    if !script::is_valid_id(name) {
        return Err(Diagnostic::new("a rule's name may hold only letters, digits, `-` and `_`"));
    }
    let files = [
        (dir.join(format!("{name}.{}", script::ENDING)), include_str!("templates/rule.rhai")),
        (dir.join(format!("{name}{TEST_CASE_SUFFIX}")), include_str!("templates/rule.test.yaml")),
    ];
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(Diagnostic::in_file(path, "this file exists already"));
    }
    for (path, text) in &files {
        write_new(path, text.as_bytes()).in_file(path)?;
        console::say("wrote", &display_path(path));
    }
    let dir = display_path(dir);
    console::say(
        "next",
        &format!(
            "run `addonlint test {dir}`, and load the rule with `--rules {dir}` or with `rule_dirs` in the config"
        ),
    );
    Ok(Status::Clean)
}
