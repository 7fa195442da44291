//! Keeps the values of passwords, tokens and keys out of everything that quotes a user's text.
//!
//! Excerpts already leave out the settings beside the one at fault. This covers what is left: a
//! typing mistake can join two settings into one value, or put the fault on the secret's own key.

/// How the names of secret settings end, in lower case.
const SECRET_NAME_SUFFIXES: [&str; 10] = [
    "password",
    "passwd",
    "_pass",
    "passphrase",
    "secret",
    "secret_key",
    "secretkey",
    "access_key",
    "accesskey",
    "token",
];

/// The length of the part of `text` that may be shown: all of it, or up to the end of the first
/// secret setting's name and the character after that.
pub fn showable_length(text: &str) -> usize {
    let name_ends = text.match_indices([':', '=', ' ', '\t', '"', '\'', ',']).map(|(offset, _)| offset);
    let mut secret_name_ends = name_ends.filter(|end| {
        let ends_with = |suffix: &&str| {
            let start = end.checked_sub(suffix.len());
            start.is_some_and(|start| text.as_bytes()[start..*end].eq_ignore_ascii_case(suffix.as_bytes()))
        };
        SECRET_NAME_SUFFIXES.iter().any(ends_with)
    });
    let after_name = secret_name_ends.next().map(|end| end + 1);
    // A URL may hold a password, as in `postgres://user:password@host`.
    let has_login = |start: &usize| text[*start..].split([' ', '/', ',']).next().is_some_and(|host| host.contains('@'));
    let after_scheme = text.match_indices("://").map(|(offset, mark)| offset + mark.len()).find(has_login);
    after_name.into_iter().chain(after_scheme).min().unwrap_or(text.len())
}

/// Whether a variable of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME_SUFFIXES.iter().any(|suffix| name.to_lowercase().ends_with(suffix))
}

/// Whether a line is safe to print as context. Any inventory variable may be a secret, so it is
/// safe only if its value is a boolean, a number or a quantity. A camelCase key is a field of a
/// Kubernetes object, whose name does show whether it is secret.
pub fn is_surely_harmless(line: &str) -> bool {
    const LONGEST_PLAIN_VALUE: usize = 40;
    const LONGEST_NUMBER: usize = 7;
    let line = line.trim().trim_start_matches("- ");
    let is_section = line.starts_with('[') && line.ends_with(']') && !line.contains([' ', ',']);
    let Some((key, value)) = line.split_once(':').filter(|_| !is_section) else {
        return is_section || ["", "---"].contains(&line);
    };
    let value = value.trim().trim_matches('"');
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let may_be_secret = ["pass", "secret", "token", "key", "credential", "value", "pin"]
        .iter()
        .any(|word| key.to_lowercase().contains(word));
    let is_amount =
        value.len() <= LONGEST_NUMBER && value.trim_end_matches(['m', 'M', 'G', 'i']).parse::<f64>().is_ok();
    let is_plain_field = !key.contains('_') && value.len() <= LONGEST_PLAIN_VALUE && is_word(value);
    is_word(key)
        && (["", "{}", "[]", "true", "false"].contains(&value) || (!may_be_secret && (is_amount || is_plain_field)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_shown_up_to_the_name_of_a_secret() {
        for (text, shown) in [
            ("70MB ansible_password=hunter2", "70MB ansible_password="),
            ("  clientSecret: é", "  clientSecret:"),
            ("args: [--password, hunter2]", "args: [--password,"),
            ("dsn: postgres://app:hunter2@db/app", "dsn: postgres://"),
            ("secretName: tls", "secretName: tls"),
            ("example.com/token", "example.com/token"),
        ] {
            assert_eq!(&text[..showable_length(text)], shown);
        }
    }
}
