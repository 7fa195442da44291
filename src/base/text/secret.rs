//! Keeps the values of passwords, tokens and keys out of everything that quotes a user's text.
//!
//! Excerpts already leave out the settings beside the one at fault. This covers what is left: a
//! typing mistake can join two settings into one value, or put the fault on the secret's own key.

/// How the names of secret settings end, in lower case.
const SECRET_NAME_ENDINGS: [&str; 10] = [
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
    let name_ends = text.match_indices([':', '=', ' ', '\t', '"', '\'']).map(|(offset, _)| offset);
    let mut secret_name_ends = name_ends.filter(|end| {
        let ends_with = |ending: &&str| {
            let start = end.checked_sub(ending.len());
            start.is_some_and(|start| text.as_bytes()[start..*end].eq_ignore_ascii_case(ending.as_bytes()))
        };
        SECRET_NAME_ENDINGS.iter().any(ends_with)
    });
    secret_name_ends.next().map_or(text.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_shown_up_to_the_name_of_a_secret() {
        for (text, shown) in [
            ("70MB ansible_password=hunter2", "70MB ansible_password="),
            ("  clientSecret: é", "  clientSecret:"),
            ("secretName: tls", "secretName: tls"),
            ("example.com/token", "example.com/token"),
        ] {
            assert_eq!(&text[..showable_length(text)], shown);
        }
    }
}
