//! GitHub's `primaryLocationLineHash`. upload-sarif warns of any value that differs from its own.

use std::collections::{BTreeSet, HashMap};

const WINDOW: usize = 100;
const FACTOR: u64 = 37;
const END_OF_FILE: u16 = 0xffff;

/// Each line's hash covers the next 100 UTF-16 units from its start. It is followed by the number
/// of lines so far that had it.
pub fn of_lines(bytes: Vec<u8>, wanted: &BTreeSet<u32>) -> HashMap<u32, String> {
    // GitHub reads every file as UTF-8, with its byte order mark.
    let mut text =
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    let starts: Vec<usize> =
        [0].into_iter().chain(later).take(wanted.last().map_or(0, |last| *last as usize)).collect();
    let heads: foldhash::HashSet<u64> =
        wanted.iter().filter_map(|line| Some(head(&text[*starts.get(*line as usize - 1)?..]))).collect();
    let mut seen = HashMap::new();
    let mut hashes = HashMap::new();
    for (line, start) in (1..).zip(starts).filter(|(_, start)| heads.contains(&head(&text[*start..]))) {
        let hash = hash(&text[start..]);
        let count = seen.entry(hash).and_modify(|count| *count += 1).or_insert(1);
        if wanted.contains(&line) {
            hashes.insert(line, format!("{hash:x}:{count}"));
        }
    }
    hashes
}

/// The first four bytes that go into the hash. A line whose head matches no wanted line cannot
/// have the same text, so it need not be hashed.
fn head(text: &str) -> u64 {
    let mut head = 0;
    for byte in text.bytes().filter(|byte| !matches!(byte, b' ' | b'\t')) {
        head = head << 8 | u64::from(byte);
        if head >> 24 != 0 {
            break;
        }
    }
    head
}

fn hash(text: &str) -> u64 {
    let units = text.encode_utf16().filter(|unit| *unit != u16::from(b' ') && *unit != u16::from(b'\t'));
    let padded = units.chain([END_OF_FILE]).chain(std::iter::repeat(0));
    padded.take(WINDOW).fold(0, |hash: u64, unit| hash.wrapping_mul(FACTOR).wrapping_add(unit.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those that github/codeql-action computes.
    #[test]
    fn matches_github() {
        let pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n";
        let vectors = [
            (pod, 1, "310c3e61e77f3bf:1"),
            (&pod.replace('\n', "\r\n").replace("  ", "\t"), 1, "310c3e61e77f3bf:1"),
            (pod, 4, "57a24e24bf88026a:1"),
            (pod, 5, "c129715d7a2bc9a3:1"),
            ("name: \"é😀\"", 1, "136e9311a94a2d0:1"),
            ("\u{feff}a: 1\n", 1, "b0d247ce31758248:1"),
            (&"a: 1\n".repeat(40), 2, "42a9af0436f14616:2"),
        ];
        for (text, line, hash) in vectors {
            assert_eq!(of_lines(text.into(), &BTreeSet::from([line]))[&line], hash);
        }
    }
}
