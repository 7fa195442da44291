use super::{Builtin, Check};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::Place;
use crate::base::words::code;
use crate::finding::{Level, SourceFault, rule_id};
use crate::kube::label::is_subdomain;
use crate::model::{Breakage, BreakingValue, Malformed, MalformedCause};
use crate::rule::{Found, Meta, Tier};
use crate::simulate::Simulation;
use crate::yaml::Cause;

const DOCS: &str = "\
A manifest that kubectl cannot read, or reads only in part

At a syntax error kubectl stops, with the objects before it applied and the rest not. It also refuses a document that is no object, and text after `---` on the same line.

Text after the end of a document is worse: after `...`, or where the indentation falls below the first line's, kubectl ignores it and reports success.

Ansible does not check that what it renders is YAML, so one kubespray variable can break a file. The finding then names that variable.

## Example

```yaml
nodeSelector:
  kubernetes.io/os: linux, pool: general # two labels need two lines
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: rule_id::INVALID_YAML, level: Level::Error, tier: Tier::Syntax, docs: DOCS },
    check: Check::Cluster(check),
};

fn check(cluster: &Simulation, found: &mut Vec<Found>) {
    found.extend(cluster.malformed.iter().map(in_manifest).map(Found::InSource));
    for value in &cluster.breaking_values {
        let diagnostic = blame(value).effect("kubectl cannot read the file, so the rollout will fail");
        found.push(Found::InSource(SourceFault {
            rejected: true,
            ..SourceFault::in_setting(&value.setting, diagnostic)
        }));
    }
}

fn in_manifest(malformed: &Malformed) -> SourceFault {
    let Malformed { place, cause, name, broken_by, suspects } = malformed;
    let mut diagnostic = describe(cause, place);
    // The name was cut from text that does not parse, so it is shown only if it looks like one.
    if let Some(name) = name.as_ref().filter(|name| is_subdomain(name)) {
        diagnostic.problem = format!("{name}: {}", diagnostic.problem);
    }
    let mut fault = SourceFault::new(name.as_deref().unwrap_or(place.file_name()), diagnostic);
    fault.rejected = !matches!(cause, MalformedCause::Trailing);
    for value in broken_by {
        let Diagnostic { problem, help, .. } = blame(value);
        fault.remedy.settings.push(value.setting.clone());
        fault.remedy.source.get_or_insert_with(|| value.place.clone());
        fault.remedy.note = Some(problem);
        fault.diagnostic.help = help;
    }
    fault.remedy.settings.extend(suspects.iter().map(|(setting, _)| setting.clone()));
    if let [(_, only_line)] = &suspects[..] {
        fault.remedy.source = Some(only_line.clone());
    }
    fault
}

fn describe(cause: &MalformedCause, place: &Place) -> Diagnostic {
    const STOPS: &str = "kubectl stops here, so the rollout will fail, and addonlint could not check this document";
    match cause {
        MalformedCause::Syntax(Cause::Template) => {
            Diagnostic::at(place, Cause::Template).effect(STOPS).help("render it first, and check the output")
        }
        MalformedCause::Syntax(cause) => Diagnostic::at(place, format!("not valid YAML: {cause}"))
            .effect(STOPS)
            .help("fix the syntax at or just before this place"),
        MalformedCause::NoObject { problem, help } => {
            Diagnostic::at(place, problem).effect("kubectl apply is refused, so the rollout will fail").help(*help)
        }
        MalformedCause::Trailing => Diagnostic::at(place, "this text comes after the end of its document")
            .effect("this passes, but kubectl ignores it up to the next `---`, so it is never applied")
            .help("put a `---` line before it, or line it up with the text above"),
    }
}

fn blame(value: &BreakingValue) -> Diagnostic {
    let distribution = value.distribution;
    let (because, help) = match value.breakage {
        Breakage::EmptyTolerations => {
            ("the template writes a stray `[]` after its own tolerations".to_owned(), "leave the variable out")
        }
        Breakage::SelectorAsText => (
            format!("{distribution} writes it as one line of text"),
            "for several labels, give a mapping instead of a string",
        ),
        Breakage::UnquotedText => (format!("{distribution} writes it as it is"), "give one plain value"),
    };
    let problem = format!("{} renders a file that is not valid YAML: {because}", code(&value.setting));
    Diagnostic::at(&value.place, problem).help(help)
}
