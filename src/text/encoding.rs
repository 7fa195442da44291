//! Bytes to text, as kubectl does it: a byte order mark picks the encoding, and bad bytes
//! become U+FFFD.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::limits::{FILE_BYTES, Limit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        [Self::Utf8WithBom, Self::Utf16Le, Self::Utf16Be]
            .into_iter()
            .find(|encoding| bytes.starts_with(encoding.mark()))
            .unwrap_or(Self::Utf8)
    }

    fn mark(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8WithBom => b"\xef\xbb\xbf",
            Self::Utf16Le => b"\xff\xfe",
            Self::Utf16Be => b"\xfe\xff",
        }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark().to_vec();
        match self {
            Self::Utf8 | Self::Utf8WithBom => bytes.extend(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        bytes
    }
}

/// Copies only where the bytes are no valid UTF-8.
pub fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub fn decode(mut bytes: Vec<u8>) -> String {
    let encoding = Encoding::of(&bytes);
    bytes.drain(..encoding.mark().len());
    let unit: fn([u8; 2]) -> u16 = match encoding {
        Encoding::Utf16Le => u16::from_le_bytes,
        Encoding::Utf16Be => u16::from_be_bytes,
        Encoding::Utf8 | Encoding::Utf8WithBom => return lossy(bytes),
    };
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
        .chain(odd_byte.iter().map(|_| char::REPLACEMENT_CHARACTER))
        .collect()
}

/// Appends the rest of `reader`, which is expected to hold `size` bytes in all.
pub fn read_limited(reader: impl Read, size: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    if size <= FILE_BYTES {
        bytes.reserve_exact((size as usize).saturating_sub(bytes.len()));
        reader.take(FILE_BYTES + 1 - bytes.len() as u64).read_to_end(bytes)?;
    }
    if size.max(bytes.len() as u64) > FILE_BYTES {
        return Err(io::Error::other(Limit::FileSize));
    }
    Ok(())
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    super::note_input(path);
    let mut bytes = Vec::new();
    read_limited(&file, file.metadata()?.len(), &mut bytes)?;
    Ok(bytes)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    read_bytes(path).map(decode)
}
