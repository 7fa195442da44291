//! A file's text, and how it was saved.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::base::text::Text;

#[derive(Clone, Debug)]
pub struct Contents {
    pub text: Arc<Text>,
    /// The encoding that a byte order mark names.
    marked: Option<&'static Encoding>,
    /// Some bytes were not valid, and became U+FFFD.
    pub is_lossy: bool,
}

impl Contents {
    /// As kubectl reads: UTF-8, unless a byte order mark says otherwise.
    pub fn decode(bytes: &[u8]) -> Self {
        let (text, _, is_lossy) = UTF_8.decode(bytes);
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Self { text: Arc::new(Text::new(text)), marked, is_lossy }
    }

    pub fn as_str(&self) -> &str {
        self.text.as_str()
    }

    /// `text`, saved as this file was. encoding_rs writes no UTF-16.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.marked else { return text.into() };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }
}
