//! GitHub's `primaryLocationLineHash`. upload-sarif warns of any value that differs from its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::source::{Location, read_bytes};

const WINDOW: usize = 100;
const FACTOR: u64 = 37;
const END_OF_FILE: u16 = 0xffff;

/// By path and line.
pub type Hashes<'a> = HashMap<(&'a str, u32), String>;

/// Reads the files again: the hash is of their bytes as they are, not of our decoding of them.
pub fn of_locations<'a>(locations: impl Iterator<Item = &'a Location>) -> Hashes<'a> {
    let mut wanted: BTreeMap<(&str, &Path), BTreeSet<u32>> = BTreeMap::new();
    for location in locations {
        if let Some(file) = location.origin.file.as_deref() {
            wanted.entry((location.path(), file)).or_default().insert(location.line());
        }
    }
    let mut hashes = Hashes::new();
    for ((path, file), lines) in wanted {
        let Ok(bytes) = read_bytes(file) else { continue };
        hashes.extend(of_lines(&String::from_utf8_lossy(&bytes), &lines).map(|(line, hash)| ((path, line), hash)));
    }
    hashes
}

/// Each line's hash covers the next 100 UTF-16 units from its start, less spaces and tabs.
fn of_lines(text: &str, wanted: &BTreeSet<u32>) -> impl Iterator<Item = (u32, String)> {
    let mut units: Vec<u16> = Vec::with_capacity(text.len() + WINDOW + 1);
    let mut starts = vec![0];
    let mut previous = 0;
    for unit in text.encode_utf16() {
        match (std::mem::replace(&mut previous, unit), unit) {
            (_, 0x20 | 0x09) | (0x0d, 0x0a) => {}
            (_, 0x0a | 0x0d) => {
                units.push(0x0a);
                starts.push(units.len());
            }
            _ => units.push(unit),
        }
    }
    units.push(END_OF_FILE);
    units.resize(units.len() + WINDOW, 0);
    let window = |start: usize| &units[start..start + WINDOW];
    let mut seen: foldhash::HashMap<&[u16], u32> =
        wanted.iter().filter_map(|line| Some((window(*starts.get(*line as usize - 1)?), 0))).collect();
    let mut hashes = Vec::new();
    for (line, start) in (1..).zip(&starts).take(wanted.last().map_or(0, |last| *last as usize)) {
        let Some(count) = seen.get_mut(window(*start)) else { continue };
        *count += 1;
        let hash =
            || window(*start).iter().fold(0u64, |hash, unit| hash.wrapping_mul(FACTOR).wrapping_add((*unit).into()));
        hashes.extend(wanted.contains(&line).then(|| (line, format!("{:x}:{count}", hash()))));
    }
    hashes.into_iter()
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
            assert_eq!(of_lines(text, &BTreeSet::from([line])).collect::<Vec<_>>(), [(line, hash.to_owned())]);
        }
    }
}
