//! The amount to offer for a missing request, and where it is from. None is made up.

use super::Attributor;
use crate::base::words::{code, list};
use crate::catalog::{ADDONS, Catalog};
use crate::distro;
use crate::kube::{Pod, Quantity};
use crate::model::Manifest;
use crate::yaml::{FieldPath, Step};

pub const HOW_TO_MEASURE: &str =
    "to size it from real use, run `kubectl top pods -A --containers > usage.txt`, and check with `--usage usage.txt`";
const HEADROOM_PERCENT: i128 = 20;

/// A measured amount is rounded up to a multiple of this many millicores or mebibytes.
const ROUNDING_STEP: u128 = 10;

pub struct SuggestedRequest {
    pub resource: String,
    pub amount: String,
    source: Source,
}

#[derive(PartialEq, Eq)]
enum Source {
    /// The peak, in words.
    Measured(String),
    Config,
    /// Whose default it is.
    Published(String),
    Scheduler,
}

impl SuggestedRequest {
    /// Whether the amount is only the scheduler's assumption. `fix` does not write those.
    pub fn is_guess(&self) -> bool {
        self.source == Source::Scheduler
    }
}

impl Attributor<'_> {
    /// Each of `fields` is a container's request for one resource.
    pub(super) fn requests(&self, manifest: &Manifest, fields: &[FieldPath]) -> Vec<SuggestedRequest> {
        fields.iter().map(|field| self.amount_for(manifest, field)).collect()
    }

    pub(super) fn amount_for(&self, manifest: &Manifest, field: &FieldPath) -> SuggestedRequest {
        let resource = resource_of(field);
        self.measured(manifest, field)
            .or_else(|| self.configured(manifest, field))
            .or_else(|| published(manifest, field))
            .unwrap_or_else(|| suggest(field, Pod::assumed_request(resource).exact(), Source::Scheduler))
    }

    fn measured(&self, manifest: &Manifest, field: &FieldPath) -> Option<SuggestedRequest> {
        let resource = resource_of(field);
        let peak = self.cluster.usage.peak(&manifest.object, container_of(field))?;
        let (peak, unit, suffix) = if resource == "cpu" {
            (peak.cpu, Quantity::from_millis(1), "m")
        } else {
            (peak.memory, Quantity::from_units(1 << 20), "Mi")
        };
        let units =
            |percent: i128| (peak.millis().saturating_mul(percent) as u128).div_ceil(unit.millis() as u128 * 100);
        let amount = units(100 + HEADROOM_PERCENT).max(1).next_multiple_of(ROUNDING_STEP);
        Some(suggest(field, format!("{amount}{suffix}"), Source::Measured(format!("{}{suffix}", units(100)))))
    }

    pub(super) fn configured(&self, manifest: &Manifest, field: &FieldPath) -> Option<SuggestedRequest> {
        let policies = self.policies.iter().filter(|policy| {
            policy.selector.matches(self.cluster.name.as_ref(), &manifest.object)
                && policy.selector.matches_container(container_of(field))
        });
        let amount = policies.filter_map(|policy| policy.requests.get(resource_of(field))).next_back()?;
        Some(suggest(field, amount.clone(), Source::Config))
    }
}

/// The default of its own distribution, then the addon's upstream, then another distribution.
fn published(manifest: &Manifest, field: &FieldPath) -> Option<SuggestedRequest> {
    let name = manifest.object.id.name();
    let default_in = |catalog: &Catalog| {
        let derived = catalog.derived()?;
        let template =
            manifest.template.filter(|_| manifest.installer.is_some_and(|installer| installer.name == catalog.name));
        let release =
            template.map(|template| template.release).or_else(|| derived.releases.fitting(None).next_back())?;
        let amount = derived.called(name).find_map(|entry| entry.default_of(field, release))?;
        Some(suggest(field, amount, Source::Published(format!("{} {}", catalog.name, release.line))))
    };
    let upstream = || {
        let (amount, source) = ADDONS.upstream_request(name, container_of(field), resource_of(field))?;
        Some(suggest(field, amount.to_owned(), Source::Published(source.to_owned())))
    };
    manifest.installer.and_then(default_in).or_else(upstream).or_else(|| distro::installers().find_map(default_in))
}

fn suggest(field: &FieldPath, amount: String, source: Source) -> SuggestedRequest {
    SuggestedRequest { resource: resource_of(field).to_owned(), amount, source }
}

fn resource_of(field: &FieldPath) -> &str {
    field.0.last().and_then(Step::as_key).unwrap_or_default()
}

pub fn container_of(field: &FieldPath) -> &str {
    if let Some(Step::Named(name)) = field.0.get(1) { name } else { "" }
}

/// Says where the amounts are from.
pub fn credit(requests: &[SuggestedRequest]) -> String {
    let mut clauses = Vec::new();
    for alike in requests.chunk_by(|a, b| a.source == b.source) {
        let amounts = list(alike.iter().map(|request| &request.amount), "and");
        let verb = if alike.len() == 1 { "is" } else { "are" };
        clauses.push(match &alike[0].source {
            Source::Measured(peak) => {
                format!("{amounts} {verb} the measured peak of {peak} plus {HEADROOM_PERCENT}%, rounded up")
            }
            Source::Config => format!("{amounts} {verb} from `fix_requests` in the config"),
            Source::Published(owner) => format!("{amounts} {verb} the default of {owner}"),
            Source::Scheduler => format!("{amounts} {verb} what the scheduler assumes, and only a starting point"),
        });
    }
    clauses.join("; ")
}

/// Why `fix` does not write a request for `setting`.
pub fn no_amount_for(setting: &str, addon: &str) -> String {
    format!(
        "no figure is known for {}: set it yourself, measure it for --usage, or give `fix_requests` in a [[policy]] with `addon = \"{addon}\"`",
        code(setting),
    )
}
