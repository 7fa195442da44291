//! Runs the program, and gives each test a directory of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// `ADDONLINT_UNDER_TEST` at build time runs the suite against another build, such as the last release.
pub const PROGRAM: &str = match option_env!("ADDONLINT_UNDER_TEST") {
    Some(other_build) => other_build,
    None => env!("CARGO_BIN_EXE_addonlint"),
};

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn shared() -> PathBuf {
    project().join("../shared").canonicalize().expect("this test needs ../shared")
}

/// The rows of a file of tab-separated values, without its heading.
pub fn table(path: &Path) -> Vec<Vec<String>> {
    let text = fs::read_to_string(path).unwrap();
    let rows = text.lines().skip(1).filter(|line| !line.is_empty());
    rows.map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} is in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        items(&self.json()["findings"]).to_vec()
    }
}

pub fn command(directory: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(directory).env_remove("GITHUB_WORKSPACE").env_remove("CLICOLOR_FORCE");
    command
}

/// `arguments` are split at spaces.
pub fn run_in(directory: &Path, arguments: &str) -> Run {
    Run::of(command(directory).args(arguments.split_whitespace()), b"")
}

pub fn tool(program: &str, directory: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
    Run::of(Command::new(program).current_dir(directory).args(arguments), b"")
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// Every file below `directory`, relative to it and sorted, with its bytes.
pub fn contents(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| (file.path().strip_prefix(directory).unwrap().to_owned(), fs::read(file.path()).unwrap()))
        .collect()
}

pub struct Sandbox {
    /// A cluster may be named after it, so its name is always the same.
    root: PathBuf,
    _removed_on_drop: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let temporary = TempDir::new().unwrap();
        // On macOS the temporary directory is behind a link, and the program prints real paths.
        let root = temporary.path().canonicalize().unwrap().join("cluster");
        fs::create_dir(&root).unwrap();
        Self { root, _removed_on_drop: temporary }
    }

    /// A copy of a directory under `fixtures`.
    pub fn with(fixture: &str) -> Self {
        let sandbox = Self::new();
        sandbox.copy(&project().join("fixtures").join(fixture), "");
        sandbox
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub fn copy(&self, from: &Path, to: &str) -> &Self {
        for (name, bytes) in contents(from) {
            self.write(Path::new(to).join(name), bytes);
        }
        self
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn write_program(&self, name: &str, script: &str) -> &Self {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn append(&self, name: &str, more: &str) -> &Self {
        self.write(name, self.read(name) + more)
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(name).contains(old), "no {old:?} in {name}");
        self.write(name, self.read(name).replace(old, new))
    }

    pub fn run(&self, arguments: &str) -> Run {
        run_in(self.path(), arguments)
    }

    #[track_caller]
    pub fn findings(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("check --format json {arguments}")).findings()
    }

    #[track_caller]
    pub fn rules(&self, arguments: &str) -> Vec<String> {
        self.findings(arguments).iter().map(|finding| text(&finding["rule"]).to_owned()).collect()
    }
}

pub const REQUESTS: &str = "resources: {requests: {cpu: 100m, memory: 70Mi}}";

/// An addon with one container. `pod` and `container` are flow-style entries of those.
pub fn addon(kind: &str, name: &str, pod: &str, container: &str) -> String {
    let comma = if pod.is_empty() { "" } else { "," };
    format!(
        "---\napiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: kube-system}}\nspec:\n  selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    metadata: {{labels: {{app: {name}}}}}\n    spec: {{\n      {pod}{comma}\n      containers: [{{name: main, image: example:1, {container}}}]}}\n"
    )
}

pub fn node(name: &str, labels: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Node\nmetadata: {{name: {name}, labels: {{kubernetes.io/os: linux, {labels}}}}}\nspec: {{{spec}}}\n"
    )
}

/// Runs the program with its address space capped at 1 GiB and its CPU time at a minute, so that a
/// runaway is killed and fails the test.
pub fn run_capped(directory: &Path, arguments: &str) -> Run {
    let script = ["-c", "ulimit -v 1048576; ulimit -t 60; exec \"$@\"", "sh", PROGRAM];
    tool("sh", directory, script.into_iter().chain(arguments.split_whitespace()))
}

impl Sandbox {
    /// Each finding as `rule path:line`, at the line to edit where there is one. Sorted.
    pub fn outline(&self, arguments: &str) -> Vec<String> {
        let outline = |finding: &Value| {
            let place = if finding["source"].is_null() { finding } else { &finding["source"] };
            format!("{} {}:{}", text(&finding["rule"]), text(&place["path"]), place["line"])
        };
        let mut all: Vec<String> = self.findings(arguments).iter().map(outline).collect();
        all.sort();
        all
    }

    /// Each cluster as `name: node node`.
    pub fn clusters(&self, arguments: &str) -> Vec<String> {
        let view = self.run(&format!("placement --format json {arguments}")).exits(0).json();
        let outline = |cluster: &Value| {
            let nodes: Vec<&str> = items(&cluster["nodes"]).iter().map(text).collect();
            format!("{}: {}", text(&cluster["name"]), nodes.join(" "))
        };
        items(&view["clusters"]).iter().map(outline).collect()
    }

    /// Commits every file, in a repository that is made if there is none.
    pub fn commit(&self) -> &Self {
        let script = "git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m change";
        self.shell(script)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> &Self {
        tool("sh", self.path(), ["-ec", script]).exits(0);
        self
    }

    pub fn link(&self, name: &str, target: &str) -> &Self {
        let link = self.path().join(name);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
        self
    }
}
