//! Fills in a template as `kops toolbox template` would. kops itself is never run, since its
//! templates can read the environment, and it always loads a channel from the network.

mod engine;
mod functions;
mod origins;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use self::engine::Engine;
use super::copy::Repository;
use super::values::Values;
use super::{Rendered, Renderer, Stop, ValuesSource, process};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits::STACK_BYTES;
use crate::workspace::{File, Workspace};

/// What a `[[cluster]]` gives for its template.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The later one wins.
    pub values: Vec<ValuesSource>,
    /// Files, and directories of files.
    pub snippets: Vec<PathBuf>,
    pub config_directory: PathBuf,
}

impl Inputs {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.snippets.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.values.iter().filter_map(ValuesSource::file).chain(self.snippets.iter().map(PathBuf::as_path))
    }

    pub fn holds(&self, file: &Path) -> bool {
        self.paths().any(|path| file.starts_with(path))
    }
}

/// `None` if there is no output. `rendered` then says why.
pub fn fill_in(
    template: &File,
    inputs: &Inputs,
    renderer: &Renderer,
    workspace: &Workspace,
    rendered: &mut Rendered,
) -> Option<File> {
    let repository =
        Repository::around(template.directory(), std::slice::from_ref(&inputs.config_directory), workspace);
    let output = try_fill_in(template, inputs, renderer, &repository, rendered);
    output.map_err(|stop| rendered.stop(&template.place.at(template.place.start), "this template", stop, false)).ok()
}

fn try_fill_in(
    template: &File,
    inputs: &Inputs,
    renderer: &Renderer,
    repository: &Repository<'_>,
    rendered: &mut Rendered,
) -> Result<File, Stop> {
    let values = Values::read(&inputs.values, &[], repository)?;
    rendered.inputs.extend_from_slice(&values.files);
    let mut sources = vec![(template.place.clone(), repository.workspace.contents(template)?.text)];
    let mut snippets = BTreeMap::new();
    for path in &inputs.snippets {
        for file in snippet_files(path, repository)? {
            repository.confine(file.path())?;
            let text = repository.workspace.read(file.path())?.text;
            snippets.insert(file.name().to_owned(), text.as_str().to_owned());
            sources.push((file.place.clone(), text));
            rendered.inputs.push(file);
        }
    }
    // Nothing can interrupt a template, so it gets a thread that is left behind if it takes too long.
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let output = Engine::new(sources[0].1.as_str(), Arc::new(snippets)).and_then(|mut engine| {
            let text = engine.fill_in(&values.merged)?;
            let lines = origins::of_lines(&text, &mut engine, &values, &sources);
            Ok((text, lines))
        });
        _ = sender.send(output);
    })?;
    let time_limit = renderer.time_limit;
    let (text, lines) = receiver.recv_timeout(time_limit).map_err(|_| process::too_slow("it", time_limit))??;
    let whole_template = template.place.clone();
    let place = template.place.generated(move |position| {
        lines.get(position.line as usize - 1).cloned().unwrap_or_else(|| whole_template.clone())
    });
    Ok(File::generated(place, &text))
}

fn snippet_files(path: &Path, repository: &Repository<'_>) -> Result<Vec<File>, Stop> {
    let paths =
        if repository.workspace.is_directory(path) { repository.files_below(path)? } else { vec![path.to_owned()] };
    Ok(paths.iter().map(|path| File::found(path)).collect())
}

fn too_large() -> Stop {
    Diagnostic::new(format!("its output is over {} MiB", process::OUTPUT_BYTES >> 20)).into()
}
