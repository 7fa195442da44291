//! From a violation to a finding: its place, and the setting and source line behind it.

mod suggestion;

use crate::catalog::{self, Distro, KOPS, Known, Setting, Upstream};
use crate::cluster::{Cluster, Manifest};
use crate::distro::{Defined, Lookup, Source, predict};
use crate::finding::{Finding, Fix, Related, Remedy};
use crate::rule::builtin::Policy;
use crate::rule::{Configured, Tier, Violation};
use crate::text::Place;
use crate::words::code;
use crate::yaml::{FieldPath, Kind, Step};

pub struct Attributor<'a> {
    pub cluster: &'a Cluster,
    pub source: Option<&'a dyn Source>,
    /// From the config.
    pub distro: Option<&'static Distro>,
    pub policies: &'a [Policy],
}

/// A field at fault, and the setting that fills it.
struct Lead {
    field: FieldPath,
    /// The field that the setting fills as a whole.
    path: FieldPath,
    setting: &'static Setting,
    /// As the source spells it.
    name: String,
    lookup: Lookup,
}

#[derive(Default)]
struct Trace {
    remedy: Remedy,
    /// The place in the source, even where that is not the one to edit.
    seen_at: Option<Place>,
    /// The distribution is known to have no setting for any of the fields.
    has_no_setting: bool,
}

impl Attributor<'_> {
    /// `None` for what a prediction cannot vouch for.
    pub fn finding(&self, manifest: &Manifest, rule: &Configured, violation: &Violation) -> Option<Finding> {
        let (object, tier) = (&manifest.object, rule.rule.meta().tier);
        let node = object.node(violation.node);
        let fields = violation.fields_in(object);
        let Trace { remedy, seen_at, has_no_setting } =
            self.trace(manifest, tier, violation, &fields).unwrap_or_default();
        let mut related = violation.related.clone();
        let location = match &manifest.prediction {
            None => {
                let nearby = violation.nearby.iter().map(|(span, label)| Related {
                    location: object.locate(&manifest.origin, *span),
                    label: label.clone(),
                });
                related.splice(..0, nearby);
                object.locate(&manifest.origin, violation.span)
            }
            Some(prediction) => {
                let touches =
                    |paths: &[FieldPath]| fields.iter().any(|field| paths.iter().any(|path| path.overlaps(field)));
                let is_vouched =
                    (!remedy.settings.is_empty() || tier == Tier::Placement) && !touches(&prediction.unknown);
                (is_vouched && prediction.supersedes.as_deref().is_none_or(touches)).then_some(())?;
                seen_at.unwrap_or_else(|| prediction.anchor.clone())
            }
        };
        let level = rule.level.min(violation.ceiling);
        let container =
            object.pod().and_then(|pod| pod.containers().find(|container| container.node.contains(violation.node)));
        let mut wording = violation.wording.clone();
        // How to edit the manifest is no advice where the next render undoes it.
        if is_missing_request(tier, violation) && (has_no_setting || !remedy.settings.is_empty()) {
            wording.help = None;
        }
        Some(Finding {
            rule: rule.id.clone(),
            level: if has_no_setting && tier == Tier::Absence { level.lowered() } else { level },
            rejected: violation.rejected,
            wording,
            cluster: self.cluster.name.clone(),
            object: Some(object.id.clone()),
            container: container.and_then(|container| container.node.str_at(&["name"])).map(str::to_owned),
            field: node.path_from(object.root()).join(&violation.below.0).to_string(),
            parts: violation.parts.clone(),
            location,
            related,
            remedy,
        })
    }

    fn distro_of(&self, manifest: &Manifest) -> Option<&'static Distro> {
        let by_label = || KOPS.object_labels.iter().any(|key| manifest.object.label(key).is_some()).then_some(&*KOPS);
        self.distro
            .or(self.source.map(Source::distro))
            .or_else(by_label)
            .or_else(|| catalog::distro_of_file(&manifest.origin.path))
    }

    fn trace(&self, manifest: &Manifest, tier: Tier, violation: &Violation, fields: &[FieldPath]) -> Option<Trace> {
        let object = &manifest.object;
        let distro = self.distro_of(manifest).filter(|_| object.workload.is_some())?;
        let source = self.source.filter(|source| std::ptr::eq(source.distro(), distro));
        let (settings, per_host) = match distro.knows(&object.id)? {
            Known::WithSettings(entry) => (predict::settings_of(entry, object), entry.per_host),
            Known::Fixed => (Vec::new(), false),
        };
        let mut leads = Vec::new();
        for field in fields {
            // A finding about a whole container or pod is not about every setting within it.
            let fills = |path: &FieldPath| field.starts_with(path) || (field.0.len() >= 3 && path.starts_with(field));
            leads.extend(settings.iter().filter(|(path, _)| fills(path)).map(|(path, setting)| Lead {
                field: field.clone(),
                path: path.clone(),
                setting,
                name: source.map_or_else(|| setting.name.clone(), |source| source.spelling(&setting.name)),
                lookup: source.map_or(Lookup::Unset, |source| source.lookup(&setting.name, per_host)),
            }));
        }
        let mut trace = Trace::default();
        leads.retain(|lead| {
            let Some(note) = why_unusable(lead, manifest, source) else { return true };
            trace.remedy.note = Some(note);
            trace.remedy.source = lead.defined().map(|defined| defined.locate(defined.value.node()));
            false
        });
        if leads.is_empty() {
            trace.has_no_setting = true;
            let is_request = is_missing_request(tier, violation);
            // Admission, and so a LimitRange, never sees a static pod.
            let lasting = if is_request && object.is_static_pod() {
                "; to accept it, add an exemption with a reason".to_owned()
            } else if is_request {
                format!("; what lasts is {}", distro.remedies)
            } else {
                "; an edit to its output does not last".to_owned()
            };
            trace.remedy.note.get_or_insert_with(|| format!("{} has no setting for this{lasting}", distro.name));
            return Some(trace);
        }
        self.follow(&mut trace, manifest, violation, &leads, source);
        let unsettable: Vec<&String> = violation
            .parts
            .iter()
            .zip(fields)
            .filter(|(_, field)| leads.iter().all(|lead| lead.field != **field))
            .map(|(part, _)| part)
            .collect();
        if let ([part], Tier::Absence) = (&unsettable[..], tier) {
            trace.remedy.note.get_or_insert_with(|| format!("{} has no setting for its {part}", distro.name));
        }
        Some(trace)
    }

    /// Fills in the settings, the line, and the change to make there.
    fn follow(
        &self,
        trace: &mut Trace,
        manifest: &Manifest,
        violation: &Violation,
        leads: &[Lead],
        source: Option<&dyn Source>,
    ) {
        let remedy = &mut trace.remedy;
        for lead in leads {
            if !remedy.settings.contains(&lead.name) {
                remedy.settings.push(lead.name.clone());
            }
        }
        let stale =
            leads.iter().find(|lead| !predict::agrees(&manifest.object, &lead.path, lead.setting, &lead.lookup));
        if let (Some(lead), Some(source), None) = (stale, source, &manifest.prediction) {
            remedy.source = None;
            remedy.note = Some(format!(
                "the render is stale: {} in {} would not give this, so render again",
                code(&lead.name),
                source.distro().source
            ));
            return;
        }
        let written = leads.iter().find_map(|lead| match &lead.lookup {
            Lookup::Set(defined) => Some(locate_within(defined, lead, manifest)),
            Lookup::Opaque { location, is_certain, .. } => is_certain.then(|| location.clone()),
            Lookup::Unset => None,
        });
        trace.seen_at = written.or_else(|| Some(source?.home(&leads[0].setting.name)?.location));
        (remedy.snippet, remedy.fix) = suggestion::propose(self, manifest, violation, leads, source);
        let is_shown = |upstream: &&Upstream| {
            remedy.snippet.iter().flat_map(|snippet| &snippet.lines).any(|line| line.ends_with(&upstream.value))
        };
        let borrowed = leads.iter().filter_map(|lead| lead.setting.upstream.as_ref()).find(is_shown);
        let credit = borrowed.map(|upstream| format!("{} is the figure in {}", upstream.value, upstream.source));
        match source.map_or_else(
            || Some("its spec or inventory is not among the files checked".to_owned()),
            Source::not_editable,
        ) {
            None => remedy.source.clone_from(&trace.seen_at),
            Some(reason) if matches!(remedy.fix, Fix::None) => remedy.note = source.map(|_| reason),
            Some(reason) => (remedy.note, remedy.fix) = (source.map(|_| reason.clone()), Fix::Refused(reason)),
        }
        remedy.note = remedy.note.take().or(credit);
    }
}

impl Lead {
    fn defined(&self) -> Option<&Defined> {
        if let Lookup::Set(defined) = &self.lookup { Some(defined) } else { None }
    }

    /// The part of `field` that lies within the setting's value, with the items that the template
    /// writes itself taken off a list's index.
    fn within(&self, field: &FieldPath, manifest: &Manifest) -> Vec<Step> {
        let mut steps = field.0.get(self.path.0.len()..).unwrap_or_default().to_vec();
        if let (Some(Step::Index(index)), Some(defined), true) =
            (steps.first_mut(), self.defined(), self.setting.appends)
        {
            let rendered =
                manifest.object.pod().and_then(|pod| pod.spec.find(&self.path)).map_or(0, |list| list.items().count());
            *index = index.wrapping_sub(rendered.saturating_sub(defined.value.node().items().count()));
        }
        steps
    }
}

fn is_missing_request(tier: Tier, violation: &Violation) -> bool {
    tier == Tier::Absence && !violation.parts.is_empty()
}

fn why_unusable(lead: &Lead, manifest: &Manifest, source: Option<&dyn Source>) -> Option<String> {
    let name = code(&lead.name);
    if let Some(dead) = lead
        .setting
        .dead
        .as_ref()
        .filter(|_| predict::is_dead(lead.setting, &lead.path, Some(&manifest.object), source))
    {
        return Some(format!(
            "{name} has no effect from v{} until v{}: {}; upgrade to mend it",
            dead.since, dead.before, dead.because
        ));
    }
    let (since, release) = lead.setting.since.zip(source?.release())?;
    (release < since).then(|| format!("{name} would set this, but came only in v{since}"))
}

fn locate_within(defined: &Defined, lead: &Lead, manifest: &Manifest) -> Place {
    let value = defined.value.node();
    let (part, _) = value.follow(&lead.within(&lead.field, manifest));
    // An item of a list has no key to mark, so its first entry stands for it.
    let first_key = part.entries().next().filter(|_| part.parent().is_some_and(|parent| parent.kind() == Kind::List));
    defined.locate(first_key.map_or(part, |(key, _)| key))
}
