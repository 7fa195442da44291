//! Host names as inventories write them: `node[01:10]`, `db-[a:c]`, `host:2222`.

use crate::base::diagnostic::Diagnostic;
use crate::base::limits::{INVENTORY_HOSTS, Limit};
use crate::base::text::{Place, secret};
use crate::base::words::code;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn expand(pattern: &str, place: &Place) -> Result<Vec<String>, Diagnostic> {
    let refuse = |problem: String| Diagnostic::at(place, problem);
    let mut rest = without_port(pattern);
    // Ansible accepts any word as a host name. A word such as `password=x` is really a variable
    // that slipped onto its own line, and we would print its value as the name of a node.
    if rest.contains('=') || secret::showable_length(rest) < rest.len() {
        return Err(refuse("a variable is where the name of a host should be".to_owned()));
    }
    if rest.ends_with(':') || rest == "---" {
        return Err(refuse(format!("{} is no host name; is this YAML in a file that is read as INI?", code(pattern))));
    }
    let mut names = vec![String::new()];
    while let Some((head, after)) = rest.split_once('[') {
        let (range, tail) =
            after.split_once(']').ok_or_else(|| refuse(format!("the range in {} is not closed", code(pattern))))?;
        let values = values_in(range).map_err(|cause| refuse(format!("in {}, {cause}", code(pattern))))?;
        if names.len().saturating_mul(values.len()) > INVENTORY_HOSTS {
            return Err(Diagnostic::over(Limit::Hosts, place));
        }
        names = names.iter().flat_map(|name| values.iter().map(move |value| format!("{name}{head}{value}"))).collect();
        rest = tail;
    }
    Ok(names.iter().map(|name| format!("{name}{rest}")).collect())
}

fn without_port(pattern: &str) -> &str {
    let Some((host, port)) = pattern.rsplit_once(':') else { return pattern };
    let is_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) if is_port && (address.contains("::") || address.matches(':').count() != 1) => address,
        // Any other colon outside a range belongs to an IPv6 address.
        _ if is_port && host.split(['[', ']']).step_by(2).all(|outside| !outside.contains(':')) => host,
        _ => pattern,
    }
}

fn values_in(range: &str) -> Result<Vec<String>, &'static str> {
    const FORM: &str = "a range must be begin:end or begin:end:step";
    let (begin, end, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [begin, end] => (begin, end, 1),
        [begin, end, step] => (begin, end, step.parse().ok().filter(|step| *step > 0).ok_or(FORM)?),
        _ => return Err(FORM),
    };
    let letter = |text: &str| if text.len() == 1 { LETTERS.find(text) } else { None };
    if let (Some(begin), Some(end)) = (letter(begin), letter(end)) {
        if begin > end {
            return Err("the range ends before it begins");
        }
        return Ok(LETTERS[begin..=end].chars().step_by(step).map(String::from).collect());
    }
    let width = if begin.len() > 1 && begin.starts_with('0') { begin.len() } else { 0 };
    if width > 0 && (width != end.len() || width > 20) {
        return Err("a padded range needs a begin and an end of the same length");
    }
    let number = |text: &str| text.parse::<u64>().map_err(|_| FORM);
    let numbers = if begin.is_empty() { 0 } else { number(begin)? }..=number(end)?;
    Ok(numbers.step_by(step).take(INVENTORY_HOSTS + 1).map(|number| format!("{number:0width$}")).collect())
}
