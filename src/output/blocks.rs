//! The order in which a reader gets the findings, with those that share a remedy as one block.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::base::words::count;
use crate::finding::{Finding, Snippet, SnippetKind};
use crate::yaml::{self, emit};

/// Never empty. Its findings have one rule, level and cluster.
pub struct Block<'a>(pub Vec<&'a Finding>);

/// What is new comes first, then outages, and then the worst.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block<'_>> = Vec::new();
    let mut block_of = BTreeMap::new();
    for finding in findings {
        let mut index = blocks.len();
        if let Some(snippet) = shared_snippet(finding) {
            let key = (&finding.cluster, &finding.rule, finding.level, finding.is_new, snippet.kind, &snippet.file);
            index = *block_of.entry(key).or_insert(index);
        }
        match blocks.get_mut(index) {
            Some(block) => block.0.push(finding),
            None => blocks.push(Block(vec![finding])),
        }
    }
    blocks.sort_by_key(|block| Reverse((block.first().is_new, block.first().causes_outage, block.first().level)));
    blocks
}

/// Requests for several containers can be written at once, unless each goes into its own manifest.
fn shared_snippet(finding: &Finding) -> Option<&Snippet> {
    let snippet = finding.remedy.snippet.as_ref()?;
    let is_shared = !finding.parts.is_empty() && snippet.credit.is_some() && snippet.kind != SnippetKind::Container;
    if is_shared { Some(snippet) } else { None }
}

impl<'a> Block<'a> {
    pub fn first(&self) -> &'a Finding {
        self.0[0]
    }

    /// Of a block of several.
    pub fn headline(&self) -> String {
        let cluster = self.first().cluster.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        format!("{}{cluster} lack requests", count(self.0.len(), "addon container"))
    }

    /// That of the container that lacks the most.
    pub fn effect(&self) -> Option<String> {
        let effect =
            self.0.iter().filter_map(|finding| finding.diagnostic.effect.as_ref()).max_by_key(|own| own.len())?;
        Some(format!("for each one, {effect}"))
    }

    /// Each distinct one. The snippet names the settings.
    pub fn advice(&self) -> Vec<&'a str> {
        let notes = self.0.iter().filter_map(|finding| finding.remedy.note.as_deref());
        let helps = self.0.iter().filter_map(|finding| finding.diagnostic.help.as_deref());
        distinct(notes.chain(helps))
    }

    pub fn snippet(&self) -> Option<Snippet> {
        let first = self.first().remedy.snippet.as_ref()?;
        let texts = distinct(self.0.iter().filter_map(|finding| Some(finding.remedy.snippet.as_ref()?.text.as_str())));
        let text = if texts.len() == 1 || first.kind == SnippetKind::Config {
            texts.join("\n")
        } else {
            let mut merged = Value::Null;
            for text in texts {
                emit::merge(&mut merged, yaml::to_json(text));
            }
            emit::block(&merged, 2).join("\n")
        };
        Some(Snippet { text, ..first.clone() })
    }
}

/// One finding of a block of several. Most addons have one container, which bears their name.
pub fn row(finding: &Finding) -> String {
    let name = finding.object.as_ref().map(|object| object.name());
    let headline = match name {
        Some(name) if finding.container.as_deref() == Some(name) => format!("{name}: {}", finding.diagnostic.problem),
        _ => finding.headline(),
    };
    format!("{headline}; {}", finding.credit().unwrap_or_default())
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    texts.filter(|text| seen.insert(*text)).collect()
}
