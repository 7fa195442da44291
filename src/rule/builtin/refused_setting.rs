use super::shared::known_faults;
use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::placeholder;
use crate::base::words::code;
use crate::catalog::{Catalog, FaultRule, FieldType, Release};
use crate::finding::{Level, SourceFault};
use crate::model::Cluster;
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;
use crate::yaml::{Kind, Located, Node};

const DOCS: &str = "\
A setting at which kops or kubespray stops

The rule repeats the checks that the release in use makes of the addons, DNS and networking:

- a value that the release does not support, or two settings that it refuses together;
- an addon that needs another, or that needs a variable with no default;
- in a kops spec, a value of the wrong type, such as `\"true\"` for a boolean;
- a version of Kubernetes that the release does not install.

Where the release is assumed, a fault of only some releases is a warning, and a note if the cluster may as well run one that accepts it. `plan --upgrade-to` shows what another release would refuse.

## Example

```yaml
spec:
  metricsServer:
    enabled: true # needs certManager.enabled, or insecure: true
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "refused-setting", level: Level::Error, tier: Tier::Independent, docs: DOCS },
    check: Check::Source(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    let Some(catalog) = cluster.distribution else { return };
    let mut faults: Vec<SourceFault> =
        cluster.source_objects.iter().flat_map(|object| wrong_types(object, catalog)).collect();
    // What cannot be decoded is never validated, so other checks of it would only repeat the fault.
    if faults.is_empty() {
        faults.extend(known_faults::find(FaultRule::RefusedSetting, cluster));
    }
    faults.extend(unsupported_kubernetes(cluster, catalog));
    found.extend(faults.into_iter().map(Found::InSource));
}

fn wrong_types(object: &Located, catalog: &Catalog) -> Vec<SourceFault> {
    let sections = catalog.fields_of(object.node()).map(|fields| fields.sections_in(object.node()));
    let mut faults = Vec::new();
    for (_, types, section) in sections.unwrap_or_default() {
        for (key, value) in section.entries() {
            // Other rules report these fields, and can say what becomes of the pods and nodes.
            let has_rule = catalog.node_fields.iter().chain(&catalog.pod_fields).any(|field| field == key.text());
            let is_filled_in = || value.is_unknown() || (value.kind().is_scalar() && placeholder::is_in(value.raw()));
            if let Some(wanted) = types.get(key.text()).filter(|wanted| !wanted.admits(value))
                && !has_rule
                && !is_filled_in()
            {
                faults.push(wrong_type(object, value, *wanted, catalog));
            }
        }
    }
    faults
}

fn wrong_type(object: &Located, value: Node<'_>, wanted: FieldType, catalog: &Catalog) -> SourceFault {
    let path = value.path_from(object.node()).to_string();
    let is_quoted_literal = value.kind() == Kind::String && wanted.admits_unquoted(value.text());
    let help = match wanted {
        FieldType::String if value.kind().is_scalar() => "put it in quotes".to_owned(),
        _ if is_quoted_literal => "remove the quotes".to_owned(),
        _ => format!("write {}", wanted.described()),
    };
    let problem = format!("{} is {}, not {}", code(&path), value.kind().described(), wanted.described());
    let diagnostic = Diagnostic::at(&object.place_of(value), problem)
        .effect(format!("{} cannot read the object, and so changes nothing", catalog.name))
        .help(help);
    let field = format!("{}/{path}", object.node().str_at(&["metadata", "name"]).unwrap_or_default());
    SourceFault { causes_outage: true, field, ..SourceFault::in_setting(&path, diagnostic) }
}

fn unsupported_kubernetes(cluster: &Cluster, catalog: &Catalog) -> Option<SourceFault> {
    // An assumed release was chosen to fit, and the range of an unknown one is unknown.
    let in_use = cluster.release.filter(|in_use| !in_use.is_assumed && in_use.line == in_use.checked_as.line)?;
    let (kubernetes, setting) = (cluster.kubernetes?, catalog.kubernetes_version.as_ref()?);
    let written = cluster.source()?.lookup(setting, false).defined()?.value.clone();
    let line = written.place();
    let patch = written.node().text().split(['.', '-']).nth(2).and_then(|patch| patch.parse::<u32>().ok());
    let (releases, faults) = (&catalog.derived()?.releases, catalog.faults()?);
    let supports_version = |release: Release| {
        let is_next_minor = kubernetes > release.line && release.line.skipped_on_the_way_to(kubernetes).is_empty();
        (faults.compares_patch_numbers && is_next_minor && patch.is_some_and(|patch| patch < release.patch))
            || releases.kubernetes_of(release).is_some_and(|[oldest, newest]| (oldest..=newest).contains(&kubernetes))
            || faults
                .also_installs
                .iter()
                .any(|further| further.kubernetes == kubernetes && further.releases.contains(release))
    };
    if supports_version(in_use.checked_as) {
        return None;
    }
    let [oldest, newest] = releases.kubernetes_of(in_use.checked_as)?;
    let problem =
        format!("{} asks for Kubernetes {kubernetes}, outside the supported {oldest} to {newest}", code(setting));
    let diagnostic = Diagnostic::at(&line, problem)
        .effect(&faults.refusal)
        .help("choose a version in that range, or another release");
    let mut fault = SourceFault { causes_outage: true, ..SourceFault::in_setting(setting, diagnostic) };
    fault.field = "Kubernetes version".to_owned();
    fault.remedy.note = Some(format!("see {} of {}", faults.kubernetes_source, catalog.name));
    known_faults::allow_for_other_releases(&mut fault, false, supports_version, cluster);
    Some(fault)
}
