//! All rules of a run, each with its level and options.

use std::path::PathBuf;
use std::sync::Arc;

use super::builtin::{self, Policy};
use super::{Options, Rule, Tier, script};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::words::{code, did_you_mean};
use crate::finding::Level;
use crate::workspace::Workspace;

pub struct Configured {
    pub rule: Box<dyn Rule>,
    pub id: Arc<str>,
    pub level: Level,
    pub options: Arc<Options>,
}

/// Sorted by id.
pub struct Registry(Vec<Configured>);

impl Registry {
    /// A script in `directories` replaces a shipped script of the same name.
    pub fn load(directories: &[PathBuf], policies: Vec<Policy>, workspace: &Arc<Workspace>) -> Result<Self> {
        let mut rules = builtin::all(policies);
        for script in script::load(directories, workspace)? {
            if rules.iter().any(|rule| rule.meta().id == script.meta().id) {
                return Err(Diagnostic::new(format!(
                    "{}: there is already a rule called {}",
                    script.path(),
                    code(script.meta().id)
                ))
                .help("rename the file"));
            }
            rules.push(Box::new(script));
        }
        rules.sort_by(|a, b| a.meta().id.cmp(b.meta().id));
        let configure = |rule: Box<dyn Rule>| Configured {
            id: rule.meta().id.into(),
            level: rule.meta().level,
            options: Arc::new(rule.options()),
            rule,
        };
        Ok(Self(rules.into_iter().map(configure).collect()))
    }

    pub fn all(&self) -> &[Configured] {
        &self.0
    }

    pub fn enabled(&self) -> impl Iterator<Item = (usize, &Configured)> {
        self.0.iter().enumerate().filter(|(_, rule)| rule.level != Level::Off)
    }

    pub fn is_on(&self, id: &str) -> bool {
        self.enabled().any(|(_, rule)| *rule.id == *id)
    }

    pub fn tier(&self, index: usize) -> Tier {
        self.0[index].rule.meta().tier
    }

    /// The error is a message with a suggestion.
    pub fn index_of(&self, id: &str) -> Result<usize, String> {
        let unknown =
            || format!("there is no rule {}{}", code(id), did_you_mean(id, self.0.iter().map(|rule| &*rule.id)));
        self.0.iter().position(|rule| *rule.id == *id).ok_or_else(unknown)
    }

    pub fn get_mut(&mut self, id: &str) -> Result<&mut Configured, String> {
        self.index_of(id).map(|index| &mut self.0[index])
    }

    pub fn turn_on(&mut self, ids: &[String]) -> Result<()> {
        for id in ids {
            let rule = self.get_mut(id).map_err(Diagnostic::new)?;
            if rule.level == Level::Off {
                rule.level = Level::Warning;
            }
        }
        Ok(())
    }

    /// Turns these rules on, and all others off.
    pub fn keep_only(&mut self, ids: &[String]) -> Result<()> {
        self.turn_on(ids)?;
        for rule in self.0.iter_mut().filter(|rule| ids.iter().all(|id| **id != *rule.id)) {
            rule.level = Level::Off;
        }
        Ok(())
    }

    pub fn keep_only_validity(&mut self) {
        for rule in &mut self.0 {
            rule.level = if rule.rule.meta().tier.is_validity() { Level::Error } else { Level::Off };
        }
    }
}
