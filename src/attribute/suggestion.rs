//! Restates a rule's mend for the source: the lines to write, and the edits that write them.

use serde_json::{Value, json};

use super::{Attributor, Lead};
use crate::cluster::Manifest;
use crate::distro::{Lookup, Source, predict};
use crate::finding::{Edit, Fix, Snippet};
use crate::rule::{Suggestion, Violation};
use crate::words::code;
use crate::yaml::edit::{self, Change};
use crate::yaml::{self, Dialect, FieldPath, Node, Step, emit};

const PLACEHOLDER: &str = "QUANTITY";

/// A change at a path within a setting's value.
struct Proposal<'a> {
    lead: &'a Lead,
    within: Vec<Step>,
    change: Change,
    /// Why `fix` must leave it.
    refusal: Option<String>,
}

pub(super) fn propose(
    attributor: &Attributor<'_>,
    manifest: &Manifest,
    violation: &Violation,
    leads: &[Lead],
    source: Option<&dyn Source>,
) -> (Option<Snippet>, Fix) {
    let at = |field: &FieldPath, change| {
        let lead = leads.iter().find(|lead| field.starts_with(&lead.path))?;
        Some(Proposal { lead, within: lead.within(field, manifest), change, refusal: None })
    };
    let proposals: Vec<Proposal<'_>> = match &violation.suggestion {
        None => Vec::new(),
        Some(Suggestion::Set(field, value)) => at(field, Change::Set(value.clone())).into_iter().collect(),
        Some(Suggestion::RenameKey(field, name)) => {
            at(field, Change::RenameKey(name.clone())).filter(|it| !it.within.is_empty()).into_iter().collect()
        }
        Some(Suggestion::Quote(field)) => at(field, Change::Set(Value::Null))
            .map(|it| quoted(it, manifest.object.node(violation.node)))
            .into_iter()
            .collect(),
        Some(Suggestion::Extend(field, addition)) => {
            at(field, Change::Set(Value::Null)).map(|it| extended(it, addition)).into_iter().collect()
        }
        Some(Suggestion::Requests { accepts_default }) => {
            leads.iter().map(|lead| request(attributor, manifest, lead, *accepts_default)).collect()
        }
    };
    let (mut shown, mut edits, mut refusal, mut file) = (Value::Null, Vec::new(), None, None);
    for proposal in &proposals {
        predict::merge(&mut shown, emit::nest(&FieldPath::parse(&proposal.lead.name).0, proposal.result()));
        let edit = source.and_then(|source| proposal.edit(source));
        file = file.or_else(|| edit.as_ref().map(|edit| edit.target.origin().path.to_string()));
        match (&proposal.lead.lookup, &proposal.refusal) {
            (Lookup::Opaque { because, .. }, _) => {
                refusal = Some(format!("the value of {} {because}", code(&proposal.lead.name)))
            }
            (_, Some(reason)) => refusal = Some(reason.clone()),
            _ => edits.extend(edit),
        }
    }
    let editable_file = file.filter(|_| source.is_some_and(|source| source.not_editable().is_none()));
    let file = editable_file.or_else(|| Some(attributor.distro_of(manifest)?.source.clone())).unwrap_or_default();
    let snippet = (!proposals.is_empty()).then(|| Snippet { file, lines: emit::block(&shown, 2) });
    let fix = match refusal {
        _ if proposals.is_empty() || matches!(violation.suggestion, Some(Suggestion::Extend(..))) => Fix::None,
        Some(reason) if edits.is_empty() => Fix::Refused(reason),
        _ => Fix::Edits(edits),
    };
    (snippet, fix)
}

/// Keeps the user's spelling: `yes` in an inventory is `True` by the time it is rendered.
fn quoted<'a>(proposal: Proposal<'a>, rendered: Node<'_>) -> Proposal<'a> {
    let value = proposal.lead.defined().filter(|defined| defined.ini.is_none()).map(|defined| defined.value.node());
    let pasted = value.and_then(Node::as_str).and_then(|text| yaml::parse(text, Dialect::Kubectl).ok());
    let written = pasted
        .as_ref()
        .map(|document| document.root())
        .or(value)
        .and_then(|root| root.find(&FieldPath(proposal.within.clone())));
    Proposal { change: Change::Set(written.unwrap_or(rendered).raw().into()), ..proposal }
}

fn extended<'a>(proposal: Proposal<'a>, addition: &Value) -> Proposal<'a> {
    let mut value = proposal.current();
    predict::merge(&mut value, addition.clone());
    Proposal { change: Change::Set(value), ..proposal }
}

/// A figure comes from the config, the distribution or upstream, and is never made up.
fn request<'a>(
    attributor: &Attributor<'_>,
    manifest: &Manifest,
    lead: &'a Lead,
    accepts_default: bool,
) -> Proposal<'a> {
    let resource = lead.field.0.last().and_then(Step::as_key).unwrap_or_default();
    let container = if let Some(Step::Named(name)) = lead.field.0.get(1) { name.as_str() } else { "" };
    let policies = attributor.policies.iter().filter(|policy| {
        policy.applies_to(attributor.cluster.name.as_deref(), &manifest.object) && policy.covers_container(container)
    });
    let configured = policies.filter_map(|policy| policy.requests.get(resource)).next_back();
    let stock = lead.setting.default.as_ref().or(lead.setting.upstream.as_ref().map(|upstream| &upstream.value));
    let figure = configured.or(stock.filter(|_| accepts_default));
    let name = manifest.object.id.name();
    Proposal {
        lead,
        within: lead.within(&lead.field, manifest),
        change: Change::Set(figure.map_or(PLACEHOLDER, String::as_str).into()),
        refusal: figure.is_none().then(|| {
            format!("no figure is known for {}: set it yourself, or give `fix_requests.{resource}` in a [[policy]] with `addon = \"{name}\"`", code(&lead.name))
        }),
    }
}

impl Proposal<'_> {
    /// The setting's value as data: a pasted string is read as the YAML that it becomes.
    fn current(&self) -> Value {
        match self.lead.defined().map(|defined| defined.value.node()) {
            Some(value) => {
                value.as_str().filter(|_| self.lead.setting.pasted).map_or_else(|| value.to_json(), predict::read_yaml)
            }
            None => self.lead.setting.default.as_deref().map(predict::read_yaml).unwrap_or_default(),
        }
    }

    /// The setting's whole value after the change.
    fn result(&self) -> Value {
        let path = FieldPath::parse("value").join(&self.within);
        let value = match (&self.change, self.within.is_empty()) {
            (Change::Set(value), true) => value.clone(),
            (change, _) => edit::apply(&emit::flow(&json!({"value": self.current()})), Dialect::Kubectl, &path, change)
                .map_or_else(|_| self.current(), |text| predict::read_yaml(&text)["value"].take()),
        };
        // kubespray documents a selector as a string, which can hold one label.
        match value.as_object().filter(|labels| self.lead.setting.pasted && labels.len() == 1) {
            Some(labels) if self.lead.defined().is_none_or(|defined| !defined.value.node().is_map()) => {
                emit::flow_entries(labels).into()
            }
            _ => value,
        }
    }

    fn edit(&self, source: &dyn Source) -> Option<Edit> {
        let Some(defined) = self.lead.defined() else {
            let home = source.home(&self.lead.setting.name)?;
            let is_whole = self.lead.setting.default.is_some();
            let (path, change) = if is_whole {
                (home.path, Change::Set(self.result()))
            } else {
                (home.path.join(&self.within), self.change.clone())
            };
            return Some(Edit { target: home.target, path, change });
        };
        let (target, path) = (defined.target.clone(), defined.path.clone());
        let is_there = || {
            yaml::parse(defined.value.node().text(), Dialect::Kubectl)
                .is_ok_and(|inner| inner.root().follow(&self.within).1.is_empty())
        };
        Some(match defined.value.node().kind().is_scalar() {
            true if !self.within.is_empty() && is_there() => Edit {
                target,
                path,
                change: Change::Within(FieldPath(self.within.clone()), Box::new(self.change.clone())),
            },
            false if !self.within.is_empty() => {
                Edit { target, path: path.join(&self.within), change: self.change.clone() }
            }
            _ => Edit { target, path, change: Change::Set(self.result()) },
        })
    }
}
