//! From a violation to a finding. The origin of the field at fault gives the line and the setting.

mod amount;
mod causes;
mod chart;
pub mod fixable;
mod related_setting;
mod request;
mod suggestion;
#[cfg(test)]
mod tests;

use self::amount::SuggestedRequest;
use crate::base::text::Place;
use crate::catalog::{Catalog, Range};
use crate::finding::{Finding, Fix, Level, Related, RelatedSetting, Remedy, Suggestion, Violation};
use crate::kube::Quantity;
use crate::model::{BoundSetting, Lookup, Manifest, Origin};
use crate::rule::builtin::Policy;
use crate::rule::{Configured, Tier};
use crate::simulate::Simulation;
use crate::yaml::{FieldPath, Kind, Node, Step};

pub struct Attributor<'a> {
    pub cluster: &'a Simulation,
    pub policies: &'a [Policy],
    pub wants_causes: bool,
}

/// A field at fault, and the setting that fills it.
struct Cause<'a> {
    field: FieldPath,
    bound: &'a BoundSetting,
}

#[derive(Default)]
struct Attribution {
    remedy: Remedy,
    /// The setting's line, even where that is not the one to edit.
    setting_line: Option<Place>,
    /// The distribution is known to have no setting for any of the fields.
    has_no_setting: bool,
}

impl Attributor<'_> {
    pub fn finding(&self, manifest: &Manifest, rule: &Configured, violation: &Violation) -> Finding {
        let object = &manifest.object;
        let tier = rule.rule.meta().tier;
        let fields = violation.fields_in(object);
        let is_request = matches!(violation.suggestion, Some(Suggestion::Requests { accepts_default: true }));
        let Attribution { mut remedy, mut setting_line, has_no_setting } = match (&manifest.chart, manifest.installer) {
            (Some(chart), _) => self.attribute_to_chart(manifest, chart.as_ref(), violation, &fields),
            (None, Some(catalog)) => self.attribute(manifest, catalog, violation, &fields, is_request),
            (None, None) => Attribution::default(),
        };
        let mut related_settings = violation.related_settings.clone();
        // A script can point at the replicas, but cannot name the setting behind them.
        if violation.is_from_script
            && object.node(violation.node).path_from(object.root()).join(&violation.below.0)
                == FieldPath::parse("spec.replicas")
        {
            let index = self.cluster.manifests.iter().position(|other| std::ptr::eq(other, manifest));
            related_settings.extend(index.map(RelatedSetting::Replicas));
        }
        related_setting::name_settings(self.cluster, &related_settings, &mut remedy, &mut setting_line);
        // The output collapses findings that only the distribution can fix. A finding of an
        // independent rule, such as a team's policy, must stay visible.
        remedy.is_up_to_installer =
            has_no_setting && remedy.settings.is_empty() && violation.node_cause.is_none() && tier != Tier::Independent;

        let mut diagnostic = violation.diagnostic.clone();
        let mut related = Vec::new();
        let node = object.node(violation.node);
        let is_from_source = |bound: &BoundSetting| {
            !matches!(bound.origin, Origin::Render(_) | Origin::Live(_)) && fills(bound, &fields)
        };
        if manifest.is_predicted() || manifest.settings.iter().any(is_from_source) {
            diagnostic.place = violation.node_cause.clone().or(setting_line).unwrap_or_else(|| manifest.start.clone());
        } else {
            diagnostic.place = manifest.place_of(violation.node, Some(violation.span));
            if manifest.start.is_generated() {
                // A patch that is applied to a chart's output outranks the chart's values.
                let is_from_values = |line: &Place| line.path() == diagnostic.place.path() || is_request;
                diagnostic.place = setting_line.filter(is_from_values).unwrap_or(diagnostic.place);
                remedy.source = Some(diagnostic.place.clone());
            }
            for nearby in &violation.nearby {
                related.push(Related { place: manifest.place_of(nearby.node, None), label: nearby.label.clone() });
            }
        }
        if let Some(line) = &violation.node_cause {
            // The node's own label or taint is a setting too.
            remedy.note = remedy.note.take().filter(|_| !has_no_setting);
            remedy.setting_line = remedy.source.replace(line.clone());
            if manifest.is_predicted() && remedy.setting_line.is_none() {
                remedy.setting_line = Some(manifest.start.clone());
            }
        }
        related.extend(violation.related.iter().filter(|other| Some(&other.place) != remedy.source.as_ref()).cloned());
        // The help says how to edit the manifest, but the next render would undo such an edit.
        if is_request && (has_no_setting || !remedy.settings.is_empty()) {
            diagnostic.help = None;
        }
        if is_request {
            let requests = self.requests(manifest, &fields);
            if remedy.settings.is_empty() {
                request::without_setting(self.cluster, manifest, &fields[0], &requests, &mut remedy);
            }
            let known = requests.iter().filter(|request| !request.is_guess());
            remedy.requests = known
                .filter_map(|request| Some((request.resource.clone(), Quantity::parse(&request.amount).ok()?)))
                .collect();
            if requests.iter().any(SuggestedRequest::is_guess) {
                diagnostic.help = Some(amount::HOW_TO_MEASURE.to_owned());
            }
        }

        let mut level = rule.level.min(violation.ceiling);
        let is_passed_through = |name: &String| manifest.installer.is_some_and(|catalog| catalog.passes_through(name));
        let has_only_passthrough = !remedy.settings.is_empty() && remedy.settings.iter().all(is_passed_through);
        if (has_no_setting || has_only_passthrough) && tier == Tier::Absence {
            level = level.lowered();
        }
        let depends_on_unknown_version = violation.kubernetes != Range::default() && self.cluster.kubernetes.is_none();
        if manifest.is_conditional || (depends_on_unknown_version && object.workload.is_none()) {
            level = level.min(Level::Warning);
        }
        let container = object.pod().and_then(|pod| pod.container_of(node));
        Finding {
            rule: rule.id.clone(),
            level,
            rejected: violation.rejected,
            causes_outage: violation.rejected || (level == Level::Error && (tier.is_validity() || tier.is_simulated())),
            diagnostic,
            cluster: None,
            object: Some(object.id.clone()),
            container: container.and_then(|container| container.str_at(&["name"])).map(str::to_owned),
            field: node.path_from(object.root()).join(&violation.below.0).to_string(),
            parts: violation.parts.clone(),
            related,
            remedy,
            is_new: None,
            causes: if self.wants_causes { causes::of(self.cluster, manifest, violation, tier) } else { Vec::new() },
        }
    }

    fn attribute(
        &self,
        manifest: &Manifest,
        catalog: &Catalog,
        violation: &Violation,
        fields: &[FieldPath],
        is_request: bool,
    ) -> Attribution {
        let mut attribution = Attribution::default();
        let mut causes = Vec::new();
        for field in fields {
            for bound in manifest.settings.iter().filter(|bound| fills(bound, std::slice::from_ref(field))) {
                if bound.ineffective.is_none() {
                    causes.push(Cause { field: field.clone(), bound });
                    continue;
                }
                attribution.remedy.note.clone_from(&bound.ineffective);
                attribution.remedy.source = bound.lookup.defined().map(|defined| defined.value.place());
            }
        }
        if causes.is_empty() {
            attribution.has_no_setting = true;
            let reason = if is_request { "" } else { "; an edit to its output does not last" };
            attribution.remedy.note.get_or_insert_with(|| format!("{} has no setting for this{reason}", catalog.name));
            return attribution;
        }
        self.fill_in_remedy(&mut attribution, manifest, catalog, violation, &causes);

        let has_no_cause = |field: &FieldPath| causes.iter().all(|cause| cause.field != *field);
        let unsettable: Vec<_> = violation.parts.iter().zip(fields).filter(|(_, field)| has_no_cause(field)).collect();
        if let [(resource, _)] = unsettable[..]
            && is_request
        {
            attribution
                .remedy
                .note
                .get_or_insert_with(|| format!("{} has no setting for its {resource}", catalog.name));
        }
        attribution
    }

    /// Fills in the settings, the line, and the change to make there.
    fn fill_in_remedy(
        &self,
        attribution: &mut Attribution,
        manifest: &Manifest,
        catalog: &Catalog,
        violation: &Violation,
        causes: &[Cause<'_>],
    ) {
        let settings = self.cluster.settings.as_deref();
        let written = causes.iter().find_map(|cause| cause.line(manifest));
        attribution.setting_line =
            written.or_else(|| Some(settings?.insertion_point(&causes[0].bound.setting.name)?.place));

        let remedy = &mut attribution.remedy;
        for cause in causes {
            if !remedy.settings.contains(&cause.bound.name) {
                remedy.settings.push(cause.bound.name.clone());
            }
        }
        let suggested = suggestion::for_source(self, manifest, catalog, violation, causes);
        remedy.snippet = suggested.snippet;
        remedy.fix = suggested.fix;
        let obstacle = match settings {
            Some(settings) => settings.why_not_editable(),
            None => Some("its spec or inventory is not among the files checked".to_owned()),
        };
        match obstacle {
            None => remedy.source.clone_from(&attribution.setting_line),
            Some(reason) => {
                if !matches!(remedy.fix, Fix::None) {
                    remedy.fix = Fix::Refused(reason.clone());
                }
                remedy.note = settings.map(|_| reason);
            }
        }
    }
}

/// Whether the setting fills one of the fields, or a part of one. A finding about a whole container
/// or pod is not about every setting within it, so a field must be deep enough for its parts to
/// count.
fn fills(bound: &BoundSetting, fields: &[FieldPath]) -> bool {
    // As in `containers[name=a].resources`.
    const LEAST_DEPTH: usize = 3;
    fields.iter().any(|field| {
        field.starts_with(&bound.field) || (field.0.len() >= LEAST_DEPTH && bound.field.starts_with(field))
    })
}

impl Cause<'_> {
    /// The line of the source that writes the field, if one does.
    fn line(&self, manifest: &Manifest) -> Option<Place> {
        let defined = match &self.bound.lookup {
            Lookup::Set(defined) => defined,
            Lookup::Unknown(unknown) => return unknown.definition().cloned(),
            Lookup::Unset => return None,
        };
        let within = self.within(&self.field, manifest);
        let (part, _) = defined.value.node().follow(&within);
        // An item of a list has no key to mark, so its first entry stands for it.
        let is_item = part.parent().is_some_and(|parent| parent.kind() == Kind::List);
        let marked = match part.entries().next() {
            Some((first_key, _)) if is_item => first_key,
            _ => part,
        };
        Some(defined.value.place_of(marked))
    }

    /// The path of `field` within the setting's value. List indices are shifted past the template's
    /// items: if the template writes one toleration first, `tolerations[2]` is the setting's `[1]`.
    fn within(&self, field: &FieldPath, manifest: &Manifest) -> Vec<Step> {
        let mut steps = field.0.get(self.bound.field.0.len()..).unwrap_or_default().to_vec();
        if let Some(Step::Index(index)) = steps.first_mut()
            && let Some(defined) = self.bound.lookup.defined()
        {
            let rendered =
                manifest.object.pod().and_then(|pod| pod.spec.find(&self.bound.field)).map_or(0, Node::item_count);
            if self.bound.setting.appends || manifest.is_predicted() {
                *index = index.wrapping_sub(rendered.saturating_sub(defined.value.node().item_count()));
            }
        }
        steps
    }
}
