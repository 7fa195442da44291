//! The order in which a reader gets the findings, with those that share a remedy as one block.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::base::words::count;
use crate::finding::{Finding, Level, Snippet, SnippetKind};
use crate::yaml::{self, emit};

/// With fewer findings of one kind than this, each is worth a block with its own excerpt.
const FEWEST_IN_A_LIST: usize = 4;

/// Never empty. Its findings have one rule and level.
pub struct Block<'a>(pub Vec<&'a Finding>);

/// Joins the items that have one key, in the order in which each key first comes. An item with no
/// key stays alone.
pub fn group_by<T, K: Ord>(items: impl IntoIterator<Item = T>, key_of: impl Fn(&T) -> Option<K>) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut index_of = BTreeMap::new();
    for item in items {
        let index = key_of(&item).map_or(groups.len(), |key| *index_of.entry(key).or_insert(groups.len()));
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The requests that can be written into one file at once are one block.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Block<'a>> {
    requests_by_file(findings, |snippet| snippet.kind != SnippetKind::Container)
}

fn requests_by_file<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    may_join: fn(&Snippet) -> bool,
) -> Vec<Block<'a>> {
    worst_first(group_by(findings, |finding: &&'a Finding| {
        let snippet = request_snippet(finding).filter(|snippet| may_join(snippet))?;
        Some((
            &finding.cluster,
            &finding.rule,
            finding.level,
            finding.is_new,
            snippet.kind,
            &snippet.file,
            &finding.remedy.same_in,
        ))
    }))
}

/// Joins all the requests that one file lacks, and the findings that have the same effect and advice,
/// where there are many.
pub fn condensed(findings: &[Finding]) -> Vec<Block<'_>> {
    fn kind<'a>(block: &Block<'a>) -> Option<impl Ord + use<'a>> {
        let finding = block.first();
        let advice = (!fits_a_row(finding)).then_some((&finding.diagnostic.help, &finding.remedy.settings));
        let effect_and_note = (&finding.diagnostic.effect, &finding.remedy.note);
        request_snippet(finding).is_none().then_some((
            &finding.rule,
            finding.level,
            finding.is_new,
            effect_and_note,
            advice,
        ))
    }
    let mut groups = Vec::new();
    for alike in group_by(requests_by_file(findings, |_| true), kind) {
        if alike.len() >= FEWEST_IN_A_LIST {
            groups.push(alike.into_iter().flat_map(|block| block.0).collect());
        } else {
            groups.extend(alike.into_iter().map(|block| block.0));
        }
    }
    worst_first(groups)
}

/// A warning about one line of the source needs no excerpt, and its advice can stand in its row.
fn fits_a_row(finding: &Finding) -> bool {
    finding.level < Level::Error && finding.object.is_none() && finding.remedy.snippet.is_none()
}

/// What is new comes first, then outages, and then the highest level.
fn worst_first(groups: Vec<Vec<&Finding>>) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block<'_>> = groups.into_iter().map(Block).collect();
    blocks.sort_by_key(|block| Reverse((block.first().is_new, block.first().causes_outage, block.first().level)));
    blocks
}

/// The snippet of a missing-request finding. Those are the only snippets that say where their
/// amounts come from.
fn request_snippet(finding: &Finding) -> Option<&Snippet> {
    finding.remedy.snippet.as_ref().filter(|snippet| !finding.parts.is_empty() && snippet.credit.is_some())
}

impl<'a> Block<'a> {
    pub fn first(&self) -> &'a Finding {
        self.0[0]
    }

    pub fn is_of_requests(&self) -> bool {
        request_snippet(self.first()).is_some()
    }

    /// For a block of several.
    pub fn headline(&self) -> String {
        if !self.is_of_requests() {
            return format!("{} of one kind", count(self.0.len(), "finding"));
        }
        let cluster = self.first().cluster.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        format!("{}{cluster} lack requests", count(self.0.len(), "addon container"))
    }

    /// The effect of the finding with the most parts, such as the container that lacks both
    /// requests.
    pub fn effect(&self) -> Option<String> {
        let effect = self.0.iter().max_by_key(|finding| finding.parts.len())?.diagnostic.effect.as_ref()?;
        Some(format!("for each one, {effect}"))
    }

    /// Whether the findings need different advice, so that each row must give its own.
    pub fn has_advice_in_rows(&self) -> bool {
        !self.is_of_requests() && self.0.iter().any(|finding| finding.diagnostic.help != self.first().diagnostic.help)
    }

    /// Names the settings, if all the findings have the same ones.
    pub fn settings_advice(&self) -> Option<String> {
        let are_same = self.0.iter().all(|finding| finding.remedy.settings == self.first().remedy.settings);
        self.first().settings_advice().filter(|_| are_same && !self.is_of_requests())
    }

    /// The distinct pieces of advice that stand below the rows.
    pub fn advice(&self) -> Vec<&'a str> {
        let notes = self.0.iter().filter_map(|finding| finding.remedy.note.as_deref());
        let below_rows = if self.has_advice_in_rows() { &[] } else { &self.0[..] };
        let helps = below_rows.iter().filter_map(|finding| finding.diagnostic.help.as_deref());
        distinct(notes.chain(helps))
    }

    /// The lines to write for them all. Where each container gets its own, those of the first.
    pub fn snippet(&self) -> Option<Snippet> {
        let first = request_snippet(self.first())?;
        let texts = distinct(self.0.iter().filter_map(|finding| Some(finding.remedy.snippet.as_ref()?.text.as_str())));
        let text = match first.kind {
            SnippetKind::Container => first.text.clone(),
            SnippetKind::Setting if texts.len() > 1 => {
                let mut merged = Value::Null;
                for text in texts {
                    emit::merge(&mut merged, yaml::to_json(text));
                }
                emit::block(&merged, 2).join("\n")
            }
            SnippetKind::Setting | SnippetKind::Config => texts.join("\n"),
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
    finding.credit().map_or(headline.clone(), |credit| format!("{headline}; {credit}"))
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    texts.filter(|text| seen.insert(*text)).collect()
}
