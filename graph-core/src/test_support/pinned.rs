//! Holds samples to the bytes that a release has pinned for them.

use std::io::Write;
use std::path::Path;

use bincode::{Decode, Encode};

use crate::record::{self, MAX_RECORD, V2};

/// The record's number, which its checksum covers.
const NUMBER: u64 = 7;

fn to_hex(item: &impl Encode) -> String {
    let mut bytes = Vec::new();
    record::seal(item, NUMBER, MAX_RECORD, &mut bytes).unwrap();
    hex::encode(bytes)
}

/// Requires that the lines of `file` are read as `samples`, and that those are still written so.
pub(crate) fn check<T: Encode + Decode<V2>>(file: &str, samples: &[T]) {
    let lines = check_reading(file, samples);
    assert_eq!(Vec::from_iter(samples.iter().map(to_hex)), lines, "{file}");
}

/// Requires only the first, for what is stored by name and so is written with every field that has
/// been added since. Returns the lines.
///
/// With `STEPGRAPH_PIN` set, a file that does not exist is written first. None is ever replaced.
pub(crate) fn check_reading<T: Encode + Decode<V2>>(file: &str, samples: &[T]) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/format-2")
        .join(file);
    let expected: Vec<_> = samples.iter().map(to_hex).collect();
    if std::env::var_os("STEPGRAPH_PIN").is_some()
        && let Ok(mut new) = std::fs::File::create_new(&path)
    {
        writeln!(new, "{}", expected.join("\n")).unwrap();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let mut read = Vec::new();
    for line in text.lines() {
        let item: T = record::unseal_v2(&hex::decode(line).unwrap(), NUMBER).unwrap();
        // Not all stored types can be compared, but their bytes can.
        read.push(to_hex(&item));
    }
    assert_eq!(read, expected, "{file}");
    text.lines().map(String::from).collect()
}
