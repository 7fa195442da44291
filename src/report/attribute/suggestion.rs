//! Restates a rule's suggestion for the source: the lines to write, and the edits that write them.

use serde_json::{Value, json};

use super::amount::{self, SuggestedRequest};
use super::{Attributor, Cause};
use crate::base::words::code;
use crate::catalog::Catalog;
use crate::finding::{Edit, Fix, Snippet, SnippetKind, Suggestion, Violation};
use crate::model::{Lookup, Manifest, Settings};
use crate::yaml::edit::{self, Change};
use crate::yaml::{self, Dialect, FieldPath, Node, Step, emit};

/// A snippet does not repeat a setting that has more keys and values than this.
const LONGEST_SHOWN: usize = 300;

#[derive(Default)]
pub(super) struct Suggested {
    pub snippet: Option<Snippet>,
    pub fix: Fix,
}

/// A change at a path within a setting's value.
struct Proposal<'a> {
    cause: &'a Cause<'a>,
    within: Vec<Step>,
    change: Change,
    /// Why `fix` must leave it.
    refusal: Option<String>,
    suggested: Option<SuggestedRequest>,
}

pub(super) fn for_source(
    attributor: &Attributor<'_>,
    manifest: &Manifest,
    catalog: &Catalog,
    violation: &Violation,
    causes: &[Cause<'_>],
) -> Suggested {
    let proposals = match &violation.suggestion {
        None => Vec::new(),
        Some(Suggestion::Requests { accepts_default }) => {
            let requests = causes.iter().map(|cause| request(attributor, manifest, cause, *accepts_default));
            match requests.collect() {
                Ok(proposals) => proposals,
                Err(reason) => return Suggested { snippet: None, fix: Fix::Refused(reason) },
            }
        }
        Some(other) => proposal(manifest, violation, other, causes).into_iter().collect(),
    };
    if proposals.is_empty() {
        return Suggested::default();
    }

    let settings = attributor.cluster.settings.as_deref();
    let mut shown = Value::Null;
    let mut edits = Vec::new();
    let mut refusal = None;
    let mut file = None;
    for proposal in &proposals {
        let bound = proposal.cause.bound;
        let Some(settings) = settings else {
            emit::merge(&mut shown, emit::nest(&FieldPath::parse(&bound.name).0, proposal.result()));
            continue;
        };
        if !proposal.is_small_part() {
            emit::merge(&mut shown, settings.snippet(&bound.setting.name, proposal.result()));
        }
        let edit = proposal.edit(settings);
        if let Ok(edit) = &edit
            && settings.why_not_editable().is_none()
        {
            file.get_or_insert_with(|| edit.at.target.start().path().to_owned());
        }
        match (&bound.lookup, &proposal.refusal, edit) {
            (Lookup::Unknown(unknown), ..) => {
                refusal = Some(format!("the value of {} {}", code(&bound.name), unknown.reason.described()));
            }
            (_, Some(reason), _) => refusal = Some(reason.clone()),
            (_, None, Err(reason)) => refusal = Some(reason.to_owned()),
            (_, None, Ok(edit)) => edits.push(edit),
        }
    }
    let fix = match refusal {
        _ if matches!(violation.suggestion, Some(Suggestion::Extend(..))) => Fix::None,
        Some(reason) if edits.is_empty() => Fix::Refused(reason),
        _ => Fix::Edits(edits),
    };
    if shown.is_null() {
        return Suggested { snippet: None, fix };
    }
    let requests: Vec<SuggestedRequest> = proposals.into_iter().filter_map(|proposal| proposal.suggested).collect();
    let snippet = Snippet {
        file: file.unwrap_or_else(|| catalog.source.clone()),
        text: emit::block(&shown, 2).join("\n"),
        kind: SnippetKind::Setting,
        credit: if requests.is_empty() { None } else { Some(amount::credit(&requests)) },
    };
    Suggested { snippet: Some(snippet), fix }
}

/// For a suggestion about one field.
fn proposal<'a>(
    manifest: &Manifest,
    violation: &Violation,
    suggestion: &Suggestion,
    causes: &'a [Cause<'a>],
) -> Option<Proposal<'a>> {
    let at = |field: &FieldPath| {
        let cause = causes.iter().find(|cause| field.starts_with(&cause.bound.field))?;
        let within = cause.within(field, manifest);
        Some(Proposal { cause, within, change: Change::Set(Value::Null), refusal: None, suggested: None })
    };
    match suggestion {
        Suggestion::Set(field, value) => Some(Proposal { change: Change::Set(value.clone()), ..at(field)? }),
        Suggestion::RenameKey(field, name) => {
            let proposal = at(field)?;
            // The key of the setting itself is the distribution's.
            if proposal.within.is_empty() {
                return None;
            }
            Some(Proposal { change: Change::RenameKey(name.clone()), ..proposal })
        }
        Suggestion::Quote(field) => {
            let proposal = at(field)?;
            let text = proposal.as_written().unwrap_or_else(|| manifest.object.node(violation.node).raw().to_owned());
            Some(Proposal { change: Change::Set(text.into()), ..proposal })
        }
        Suggestion::Extend(field, addition) => {
            let proposal = at(field)?;
            let mut value = proposal.current();
            emit::merge(&mut value, addition.clone());
            Some(Proposal { change: Change::Set(value), ..proposal })
        }
        Suggestion::Requests { .. } => None,
    }
}

/// Where a request is there and breaks a policy, only the config knows a better one.
fn request<'a>(
    attributor: &Attributor<'_>,
    manifest: &Manifest,
    cause: &'a Cause<'a>,
    accepts_default: bool,
) -> Result<Proposal<'a>, String> {
    let no_amount = || amount::no_amount_for(&cause.bound.name, manifest.object.id.name());
    let suggested = if accepts_default {
        attributor.amount_for(manifest, &cause.field)
    } else {
        attributor.configured(manifest, &cause.field).ok_or_else(no_amount)?
    };
    Ok(Proposal {
        cause,
        within: cause.within(&cause.field, manifest),
        change: Change::Set(suggested.amount.as_str().into()),
        refusal: if suggested.is_guess() { Some(no_amount()) } else { None },
        suggested: Some(suggested),
    })
}

impl Proposal<'_> {
    fn value(&self) -> Option<Node<'_>> {
        self.cause.bound.lookup.defined().map(|defined| defined.value.node())
    }

    /// Whether it changes a part of a value that is too long to repeat in each finding.
    fn is_small_part(&self) -> bool {
        !self.within.is_empty() && self.value().is_some_and(|value| value.subtree().len() > LONGEST_SHOWN)
    }

    /// The user's spelling: `yes` in an inventory is `True` by the time it is rendered.
    fn as_written(&self) -> Option<String> {
        let defined = self.cause.bound.lookup.defined()?;
        if !defined.value.is_in_file {
            return None;
        }
        let path = FieldPath(self.within.clone());
        match defined.value.node().as_str() {
            Some(text) => Some(yaml::parse(text, Dialect::Kubectl).ok()?.root().find(&path)?.raw().to_owned()),
            None => Some(defined.value.node().find(&path)?.raw().to_owned()),
        }
    }

    /// The setting's value as data: an interpolated string is read as the YAML that it becomes.
    fn current(&self) -> Value {
        let setting = self.cause.bound.setting;
        let Some(value) = self.value() else {
            return setting.default.clone().unwrap_or_default();
        };
        match value.as_str() {
            Some(text) if setting.interpolated => yaml::to_json(text),
            _ => value.to_json(),
        }
    }

    /// The setting's whole value after the change.
    fn result(&self) -> Value {
        let value = match &self.change {
            Change::Set(value) if self.within.is_empty() => value.clone(),
            change => {
                let before = emit::flow(&json!({"value": self.current()}));
                match edit::apply(&before, Dialect::Kubectl, &FieldPath::parse("value").join(&self.within), change) {
                    Ok(after) => yaml::to_json(&after)["value"].take(),
                    Err(_) => self.current(),
                }
            }
        };
        // An interpolated selector is documented as a string, which can hold one label.
        let is_text = self.cause.bound.setting.interpolated && !self.value().is_some_and(Node::is_map);
        match value.as_object() {
            Some(labels) if is_text && labels.len() == 1 => emit::flow_entries(labels).into(),
            _ => value,
        }
    }

    fn edit(&self, settings: &dyn Settings) -> Result<Edit, &'static str> {
        let setting = self.cause.bound.setting;
        let Some(defined) = self.cause.bound.lookup.defined() else {
            let at = settings.insertion_point(&setting.name).ok_or("there is no file to put it in")?.edit;
            // A value replaces its default whole.
            if setting.default.is_some() {
                return Ok(Edit { at, change: Change::Set(self.result()) });
            }
            return Ok(Edit { at: at.join(&self.within), change: self.change.clone() });
        };
        let at = defined.edit.clone()?;
        let value = defined.value.node();
        if self.within.is_empty() {
            return Ok(Edit { at, change: Change::Set(self.result()) });
        }
        if !value.kind().is_scalar() {
            return Ok(Edit { at: at.join(&self.within), change: self.change.clone() });
        }
        let path = FieldPath(self.within.clone());
        if yaml::parse(value.text(), Dialect::Kubectl).is_ok_and(|inner| inner.root().find(&path).is_some()) {
            return Ok(Edit { at, change: Change::Within(path, Box::new(self.change.clone())) });
        }
        Ok(Edit { at, change: Change::Set(self.result()) })
    }
}
