//! Reading a fixture's files, and comparing with them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub(super) fn fixture(name: &str, file: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/format-2");
    folder.join(name).join(file)
}

pub(super) fn read_json<T: DeserializeOwned>(name: &str, file: &str) -> Result<T> {
    Ok(serde_json::from_slice(&std::fs::read(fixture(
        name, file,
    ))?)?)
}

pub(super) fn read_export(name: &str) -> Result<Vec<Json>> {
    parse_lines(&std::fs::read(fixture(name, "export.jsonl"))?)
}

pub(super) fn parse_lines(bytes: &[u8]) -> Result<Vec<Json>> {
    let lines = serde_json::Deserializer::from_slice(bytes).into_iter();
    Ok(lines.collect::<Result<_, _>>()?)
}

/// Requires `now` to equal `then`, but for keys that a later release has added to objects.
pub(super) fn assert_keeps(now: &Json, then: &Json, place: &str) {
    match (now, then) {
        (Json::Object(now), Json::Object(then)) => {
            for (key, value) in then {
                let place = format!("{place}/{key}");
                assert!(now.contains_key(key), "{place} is gone");
                assert_keeps(&now[key], value, &place);
            }
        }
        (Json::Array(now), Json::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {place}");
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
