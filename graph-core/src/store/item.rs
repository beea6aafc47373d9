//! An item of the store, and its stored form.

use std::time::SystemTime;

use bincode::{Decode, Encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, MAX_RECORD};
use crate::value::Value;

/// Short keys keep sled's index pages below the size at which it stops syncing them.
const MAX_KEY: usize = 400;

// A namespace's own items sort before the namespaces below it.
const BEFORE_KEY: char = '\x01';
const AFTER_LABEL: char = '\x02';

/// A value in the [`Store`](super::Store), with its place and times.
#[derive(Clone, Debug)]
pub struct Item {
    pub(crate) namespace: Vec<String>,
    pub(crate) key: String,
    pub(crate) stored: Stored,
    pub(crate) score: Option<f32>,
}

#[derive(Clone, Debug, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub value: Value,
    /// Empty if the value was not embedded.
    pub vector: Vec<f32>,
    pub created: Time,
    pub updated: Time,
    pub expires: Option<Time>,
}

impl Stored {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        record::seal(self, 0, MAX_RECORD, &mut bytes).map(|()| bytes)
    }
}

impl Item {
    /// The namespace's labels.
    pub fn namespace(&self) -> &[String] {
        &self.namespace
    }

    /// The key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Decodes the value.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        self.stored
            .value
            .decode()
            .map_err(|error| error.about(describe(&self.namespace, &self.key)))
    }

    /// The value as JSON.
    pub fn to_json(&self) -> Json {
        self.stored.value.to_json()
    }

    /// When the key was first set.
    pub fn created_at(&self) -> SystemTime {
        self.stored.created.into()
    }

    /// When it was last set.
    pub fn updated_at(&self) -> SystemTime {
        self.stored.updated.into()
    }

    /// When it disappears.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.stored.expires.map(Into::into)
    }

    /// After a similarity search, the cosine between the item and the query.
    pub fn score(&self) -> Option<f32> {
        self.score
    }

    pub(super) fn lives_at(&self, now: Time) -> bool {
        self.stored.expires.is_none_or(|expires| now < expires)
    }

    pub(super) fn decode(key: &[u8], bytes: &[u8]) -> Result<Self> {
        let path = String::from_utf8_lossy(key);
        let (labels, key) = path.split_once(BEFORE_KEY).unwrap_or(("", &path));
        let namespace: Vec<_> = labels
            .split_terminator(AFTER_LABEL)
            .map(String::from)
            .collect();
        let stored =
            record::unseal(bytes, 0).map_err(|error| error.about(describe(&namespace, key)))?;
        Ok(Self {
            namespace,
            key: key.into(),
            stored,
            score: None,
        })
    }
}

fn describe(namespace: &[String], key: &str) -> String {
    format!("store item {namespace:?} {key:?}")
}

pub(super) fn namespace_key(namespace: &[&str]) -> Result<Vec<u8>> {
    if namespace
        .iter()
        .any(|label| label.is_empty() || label.contains(char::is_control))
    {
        return Err(Error::usage(format!(
            "namespace {namespace:?} has an empty label or a control character"
        )));
    }
    Ok(namespace
        .iter()
        .flat_map(|label| label.bytes().chain([AFTER_LABEL as u8]))
        .collect())
}

pub(super) fn item_key(namespace: &[&str], key: &str) -> Result<Vec<u8>> {
    check_length(
        [
            &namespace_key(namespace)?[..],
            &[BEFORE_KEY as u8],
            key.as_bytes(),
        ]
        .concat(),
    )
}

pub(super) fn check_length(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if bytes.len() > MAX_KEY {
        let message = format!(
            "a namespace and key take {} bytes; the limit is {MAX_KEY}",
            bytes.len()
        );
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(bytes)
}

/// The strings in a value, which are what gets embedded.
pub(super) fn text_of(json: &Json) -> String {
    let joined = |parts: &mut dyn Iterator<Item = &Json>| {
        parts
            .map(text_of)
            .filter(|text| !text.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    };
    match json {
        Json::String(text) => text.clone(),
        Json::Array(items) => joined(&mut items.iter()),
        Json::Object(fields) => joined(&mut fields.values()),
        _ => String::new(),
    }
}
