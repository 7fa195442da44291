use super::{Builtin, Check};
use crate::base::words::code;
use crate::finding::Level;
use crate::kube::{CPU_AND_MEMORY, Object, Pod, Quantity, Role};
use crate::rule::{Meta, Tier, Violation};
use crate::yaml::Node;

const DOCS: &str = "\
A quantity that is accepted, but surely not meant

The API server takes any number with any unit. So it takes:

- memory `70m`, which is 0.07 bytes, and memory `70`, which is 70 bytes;
- cpu `100Mi` or `100M`, which is a hundred million cores;
- a unit with no number, such as `Mi`, which is zero. An empty template variable leaves that behind;
- a request of zero, which reserves nothing;
- a request or limit with no value, which `kubectl apply` drops and server-side apply reads as zero.

## Example

```yaml
requests:
  memory: 70m # write 70Mi
```";

pub(super) const RULE: Builtin = Builtin {
    meta: Meta { id: "suspicious-quantity", level: Level::Warning, tier: Tier::Independent, docs: DOCS },
    check: Check::Pod(check),
};

const LEAST_BYTES: Quantity = Quantity::from_units(1_000_000);
const MOST_BYTES: Quantity = Quantity::from_units(1 << 50);
const MOST_CORES: Quantity = Quantity::from_units(999);

fn check(object: &Object, pod: Pod<'_>, found: &mut Vec<Violation>) {
    for block in pod.resource_blocks() {
        for (section, noun) in [("requests", "request"), ("limits", "limit")] {
            for (key, value) in block
                .entries_at(&[section])
                .filter(|(key, _)| matches!(key.text(), "cpu" | "memory" | "ephemeral-storage"))
            {
                let what = format!("the {} {noun}", key.text());
                if !value.is_null() {
                    if !is_refused(block, key.text()) {
                        found.extend(judge(&what, key.text(), value, section == "limits"));
                    }
                } else if !is_only_missing_request(object, pod, block, key) {
                    let effect = "kubectl apply drops it without a word, and server-side apply reads it as zero";
                    found.push(
                        Violation::silent(key, format!("{what} has no value"), effect)
                            .help("give it a value, or remove the line"),
                    );
                }
            }
        }
    }
}

/// A request above its limit is one fault, and `invalid-resources` has it.
fn is_refused(block: Node<'_>, resource: &str) -> bool {
    let amount = |section| Quantity::of(block.dig(&[section, resource])?).ok();
    amount("requests").zip(amount("limits")).is_some_and(|(request, limit)| request > limit)
}

/// Whether `missing-requests` reports this very field, and nothing else of its container.
fn is_only_missing_request(object: &Object, pod: Pod<'_>, block: Node<'_>, key: Node<'_>) -> bool {
    let container =
        pod.containers().find(|container| container.role != Role::Init && container.node.contains(key.id()));
    let is_request = block.get("requests").is_some_and(|requests| requests.contains(key.id()));
    is_request
        && object.addon.is_some()
        && container.is_some_and(|container| {
            CPU_AND_MEMORY.iter().filter(|resource| container.effective_request(resource).is_none()).eq([&key.text()])
        })
}

fn judge(what: &str, resource: &str, value: Node<'_>, is_limit: bool) -> Option<Violation> {
    let amount = Quantity::of(value).ok().filter(|amount| *amount >= Quantity::ZERO)?;
    let (number, unit) = Quantity::split(value.text());
    let suspect =
        |is: &str, effect: &str| Violation::silent(value, format!("{what} {} {is}", code(value.text())), effect);
    let too_much = if is_limit { "it limits nothing" } else { "no node is that large, so the pod stays Pending" };
    Some(if amount == Quantity::ZERO {
        let effect = if is_limit { "it limits nothing" } else { "nothing is reserved, so the container starves first" };
        if number.contains(|c: char| c.is_ascii_digit()) {
            suspect("is zero", effect).help("give a real figure")
        } else {
            suspect("has no number, and so means zero", effect).help("put the number before the unit")
        }
    } else if resource == "cpu" && amount > MOST_CORES {
        suspect(&format!("is {} cores", amount.units()), too_much).help(format!("did you mean {number}m?"))
    } else if resource == "cpu" {
        return None;
    } else if amount < LEAST_BYTES {
        let bytes = format!("{}.{:03}", amount.millis() / 1000, amount.millis() % 1000);
        let effect = if is_limit { "no container can start within that" } else { "next to nothing is reserved" };
        suspect(&format!("is {} bytes", bytes.trim_end_matches('0').trim_end_matches('.')), effect).help(match unit {
            "m" | "" => format!("did you mean {number}Mi?"),
            _ => "check the unit".to_owned(),
        })
    } else if amount > MOST_BYTES {
        suspect("is over a petabyte", too_much).help("check the unit")
    } else {
        return None;
    })
}
