//! One config file, parsed. A config is that file and those that it extends.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use super::file::{FORMAT, File};
use super::{FILE_NAME, Flags, versions};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{Place, Text, absolute};
use crate::base::words::{code, did_you_mean};
use crate::workspace::Workspace;

pub struct Layer<'a> {
    pub file: Place,
    /// The directory that its paths start from.
    pub base: PathBuf,
    pub text: Arc<Text>,
    pub workspace: &'a Arc<Workspace>,
    pub written: File,
    pub versions: versions::Written,
}

fn find(flags: &Flags, workspace: &Workspace) -> Option<PathBuf> {
    if flags.config.is_some() || flags.isolated {
        return flags.config.clone();
    }
    absolute(Path::new("")).ancestors().map(|directory| directory.join(FILE_NAME)).find(|path| workspace.exists(path))
}

/// The farthest comes first, and the file that was found last. With no config, there is one empty layer.
pub fn read_all<'a>(flags: &Flags, workspace: &'a Arc<Workspace>) -> Result<Vec<Layer<'a>>> {
    let mut layers = match find(flags, workspace) {
        Some(path) => vec![Layer::new(&path, workspace.read(&path)?.text, workspace)?],
        None => vec![Layer::new(Path::new(FILE_NAME), Arc::new(Text::new("")), workspace)?],
    };
    while let Some(extend) = &layers[0].written.extend {
        let path = layers[0].existing(Some(extend))?.unwrap_or_default();
        let is_that_file = |layer: &Layer<'_>| {
            layer.file.file().is_some_and(|file| workspace.real_path(file) == workspace.real_path(&path))
        };
        if layers.iter().any(is_that_file) {
            return Err(layers[0].error(extend.span(), "these configs extend one another in a circle"));
        }
        layers.insert(0, Layer::new(&path, workspace.read(&path)?.text, workspace)?);
    }
    Ok(layers)
}

impl<'a> Layer<'a> {
    fn new(path: &Path, text: Arc<Text>, workspace: &'a Arc<Workspace>) -> Result<Self> {
        let path = absolute(path);
        let unparsed = Self {
            file: Place::of_file(&path),
            base: path.parent().unwrap_or(&path).to_owned(),
            text,
            workspace,
            written: File::default(),
            versions: versions::Written::default(),
        };
        let (written, versions) = unparsed.parse()?;
        Ok(Self { written, versions, ..unparsed })
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        self.file.at(self.text.position(self.file.start, span.start.min(self.text.as_str().len())))
    }

    pub fn error(&self, span: Range<usize>, cause: impl Display) -> Diagnostic {
        Diagnostic::at(&self.place(span), cause)
    }

    pub fn existing(&self, path: Option<&Spanned<String>>) -> Result<Option<PathBuf>> {
        let Some(written) = path else { return Ok(None) };
        let path = absolute(&self.base.join(written.get_ref()));
        if !self.workspace.exists(&path) {
            return Err(self.error(written.span(), format!("{} does not exist", code(written.get_ref()))));
        }
        Ok(Some(path))
    }

    fn parse(&self) -> Result<(File, versions::Written)> {
        // A later format may have keys that this one lacks, so its version is the better error.
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<u32>>,
        }
        if let Ok(Versioned { version: Some(version) }) = toml::from_str(self.text.as_str())
            && *version.get_ref() != FORMAT
        {
            return Err(self
                .error(version.span(), format!("this addonlint reads format {FORMAT} only"))
                .help("upgrade addonlint"));
        }
        let text = self.text.as_str();
        let mut table = DeTable::parse(text).map_err(|error| self.refusal(&error))?;
        let versions = versions::take(table.get_mut(), text).map_err(|error| self.error(error.span, error.cause))?;
        let file = File::deserialize(toml::de::Deserializer::from(table)).map_err(|error| self.refusal(&error))?;
        Ok((file, versions))
    }

    fn refusal(&self, error: &toml::de::Error) -> Diagnostic {
        let quoted: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let cause = match &quoted[..] {
            [name, known @ ..] if error.message().starts_with("unknown field") => {
                let version_keys = versions::keys();
                let others = known.iter().copied().chain(version_keys.iter().map(String::as_str));
                let mut advice = did_you_mean(name, others.filter(|other| other != name));
                if advice.is_empty() {
                    advice = format!("; the keys here are {}", known.join(", "));
                }
                format!("unknown key {}{advice}", code(name))
            }
            _ => error.message().trim().to_owned(),
        };
        self.error(error.span().unwrap_or_default(), cause)
    }
}
