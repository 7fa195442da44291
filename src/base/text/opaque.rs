//! Files that stand in for their real content, which is elsewhere or encrypted.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    LfsPointer,
    /// Holds the name of the tool that encrypted the file.
    Encrypted(&'static str),
}

pub const ANSIBLE_VAULT: &str = "ansible-vault";
pub const SOPS: &str = "sops";

/// What each tool writes at the start of a file.
const HEADERS: [(&str, Opaque); 6] = [
    ("version https://git-lfs.github.com/spec/", Opaque::LfsPointer),
    ("$ANSIBLE_VAULT;", Opaque::Encrypted(ANSIBLE_VAULT)),
    ("\0GITCRYPT\0", Opaque::Encrypted("git-crypt")),
    ("age-encryption.org/", Opaque::Encrypted("age")),
    ("-----BEGIN AGE ENCRYPTED FILE-----", Opaque::Encrypted("age")),
    ("-----BEGIN PGP MESSAGE-----", Opaque::Encrypted("gpg")),
];

impl Opaque {
    /// The start of the file is enough, except for a file of sops whose `kind` comes late.
    pub fn of(text: &str) -> Option<Self> {
        let by_header = HEADERS.iter().find(|(header, _)| text.starts_with(header)).map(|(_, opaque)| *opaque);
        // sops encrypts each value and keeps the keys. While `kind` is readable, so is the object.
        let hides_kind = |line: &str| {
            ["kind: ENC[", "\t\"kind\": \"ENC[", "\t\"data\": \"ENC["].iter().any(|mark| line.starts_with(mark))
        };
        let has_encrypted_value = memchr::memmem::find(text.as_bytes(), b"ENC[").is_some();
        by_header.or_else(|| (has_encrypted_value && text.lines().any(hides_kind)).then_some(Self::Encrypted(SOPS)))
    }

    pub fn how_to_read(self) -> String {
        match self {
            Self::LfsPointer => "run `git lfs pull`; in a workflow, give actions/checkout `lfs: true`".to_owned(),
            Self::Encrypted(tool) => format!("decrypt it with {tool} before the check"),
        }
    }
}
