//! Runs the examples in the docs, and keeps generated files fresh.
//!
//! A `console` block is run, and `...` in its output stands for any lines. A block with a
//! `file=PATH` after its language is written there first. A page's blocks share one directory.

use std::path::PathBuf;

use crate::support::{Run, Sandbox, command, contents, project, run_in, tool};

struct Block {
    language: String,
    file: Option<String>,
    text: String,
}

fn pages() -> Vec<(PathBuf, Vec<Block>)> {
    let in_docs = contents(&project().join("docs")).into_iter().map(|(name, _)| PathBuf::from("docs").join(name));
    let blocks = |page: PathBuf| {
        let markdown = std::fs::read_to_string(project().join(&page)).unwrap();
        let block = |fenced: &str| {
            let (info, text) = fenced.split_once('\n').unwrap();
            let (language, file) =
                info.split_once(" file=").map_or((info, None), |(language, file)| (language, Some(file.to_owned())));
            Block { language: language.to_owned(), file, text: format!("{text}\n") }
        };
        (page, markdown.split("\n```").skip(1).step_by(2).map(block).collect())
    };
    in_docs.chain(["README.md".into(), "CONTRIBUTING.md".into()]).map(blocks).collect()
}

fn is_abridged(shown: &str, actual: &str) -> bool {
    let mut parts = shown.split("...\n");
    let rest = actual.strip_prefix(parts.next().unwrap());
    let rest = rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
    rest.is_some_and(|rest| rest.is_empty() || shown.ends_with("...\n"))
}

#[test]
fn every_example_works() {
    let mut commands = 0;
    for (page, blocks) in pages() {
        let sandbox = Sandbox::new();
        let mut directory = sandbox.copy(&project().join("fixtures"), "fixtures").path().to_owned();
        for block in blocks {
            match (block.language.as_str(), &block.file) {
                (_, Some(file)) => _ = sandbox.write(directory.join(file), &block.text),
                ("rhai", None) => {
                    _ = Sandbox::with("kops/clean")
                        .write("rules/example.rhai", &block.text)
                        .run("check --rules rules --fail-on never")
                        .exits(0)
                }
                ("toml", None) => {
                    _ = Sandbox::with("kubespray/clean")
                        .write("addonlint.toml", &block.text)
                        .run("check --fail-on never")
                        .exits(0)
                }
                ("console", None) => {
                    for (command, shown) in format!("\n{}", block.text)
                        .split("\n$ ")
                        .skip(1)
                        .map(|step| step.split_once('\n').unwrap_or((step, "")))
                    {
                        if let Some(below) = command.strip_prefix("cd ") {
                            directory.push(below);
                            continue;
                        }
                        let run = run_in(
                            &directory,
                            command.strip_prefix("addonlint ").or(command.strip_prefix("cargo run -- ")).unwrap(),
                        );
                        let (shown, actual) = (format!("{}\n", shown.trim_end()), run.stdout + &run.stderr);
                        assert!(
                            run.status < 2 && is_abridged(&shown, &actual),
                            "{page:?}: `{command}` prints:\n{actual}"
                        );
                        commands += 1;
                    }
                }
                _ => {}
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn generated_files_are_fresh() {
    for (file, command) in [("docs/rules.md", "rules --format markdown"), ("addonlint.schema.json", "schema")] {
        assert!(
            std::fs::read_to_string(project().join(file)).unwrap() == run_in(project(), command).stdout,
            "run `cargo run -- {command} > {file}`"
        );
    }
}

/// Breaks long lines as a terminal of that width does. A colour's escape code takes no column.
fn folded(coloured: &str, width: usize) -> String {
    let (mut folded, mut column, mut is_in_escape) = (String::new(), 0, false);
    for character in coloured.chars() {
        match character {
            '\u{1b}' => is_in_escape = true,
            _ if is_in_escape => is_in_escape = character != 'm',
            '\n' => column = 0,
            _ if column == width => {
                folded.push('\n');
                column = 1;
            }
            _ => column += 1,
        }
        folded.push(character);
    }
    folded
}

#[test]
fn the_picture_in_the_readme_is_of_a_real_plan() {
    let arguments = "plan fixtures/kops/tainted --base fixtures/kops/stock";
    let mut plan = command(project());
    plan.args(arguments.split(' ')).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
    let output = Run::of(&mut plan, b"").exits(1).stdout;
    let up_to_first_finding = output.split_inclusive("value: batch\n").next().unwrap();
    let screen = folded(&format!("$ addonlint {arguments}\n{up_to_first_finding}"), 100);
    let picture = anstyle_svg::Term::new().render_svg(&screen);
    let path = project().join("docs/plan.svg");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&path, &picture).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == picture, "run this test with INSTA_UPDATE=always");
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    for command in ["completions bash", "completions zsh", "completions fish", "man"] {
        assert!(run_in(project(), command).exits(0).stdout.replace("\\-", "-").contains("write-baseline"), "{command}");
    }
}

/// The action is given by its local path, so that its inputs are checked too.
#[test]
#[ignore = "needs actionlint and check-jsonschema"]
fn the_workflows_to_paste_are_valid() {
    let sandbox = Sandbox::with("kops/clean");
    tool("git", sandbox.path(), ["init", "--quiet"]).exits(0);
    sandbox.write("action.yml", std::fs::read(project().join("action.yml")).unwrap()).run("init --action ./").exits(0);
    let examples: Vec<Block> = pages()
        .into_iter()
        .flat_map(|(_, blocks)| blocks)
        .filter(|block| block.file.as_ref().is_some_and(|file| file.starts_with(".git")))
        .collect();
    for block in &examples {
        sandbox.write(
            block.file.as_ref().unwrap(),
            block.text.replace(concat!("OWNER/addonlint@v", env!("CARGO_PKG_VERSION")), "./"),
        );
    }
    assert_eq!(examples.len(), 4);
    tool("actionlint", sandbox.path(), [""; 0]).exits(0);
    tool("check-jsonschema", sandbox.path(), ["--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml"]).exits(0);
}
