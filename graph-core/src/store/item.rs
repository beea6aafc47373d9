//! An item of the store, and its stored form.

use std::time::SystemTime;

use bincode::{Decode, Encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::key::{DecodedKey, decode_key};
use super::version::Version;
use crate::clock::Time;
use crate::error::Result;
use crate::record::{self, MAX_RECORD};
use crate::value::Value;

/// A value in the [`Store`](crate::Store), with its namespace, key and times.
///
/// An item is a copy, so later changes to the store do not show in it.
#[derive(Clone, Debug)]
pub struct Item {
    pub(crate) namespace: Vec<String>,
    pub(crate) key: String,
    pub(crate) stored: Stored,
    pub(crate) score: Option<f32>,
}

/// What a back end keeps under an item's key.
///
/// bincode writes the fields by position and exports write them by name, so both are part of the
/// format.
#[derive(Clone, Debug, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub value: Value,
    /// The embedding of the value's text. It is empty if the value was not embedded.
    pub vector: Vec<f32>,
    pub created: Time,
    pub updated: Time,
    pub expires: Option<Time>,
}

impl Stored {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        record::seal(self, 0, MAX_RECORD, &mut bytes)?;
        Ok(bytes)
    }
}

impl Item {
    /// Returns the labels of the item's namespace.
    pub fn namespace(&self) -> &[String] {
        &self.namespace
    }

    /// Returns the item's key within its namespace.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Decodes the value as a `T`. If it is not one, the error names the item.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        self.stored
            .value
            .decode()
            .map_err(|error| error.with_subject(describe(&self.namespace, &self.key)))
    }

    /// Returns the value as JSON.
    pub fn to_json(&self) -> Json {
        self.stored.value.to_json()
    }

    /// Returns when the item was first put.
    pub fn created_at(&self) -> SystemTime {
        self.stored.created.into()
    }

    /// Returns when the item was last put.
    pub fn updated_at(&self) -> SystemTime {
        self.stored.updated.into()
    }

    /// Returns when the item expires, or `None` if it never does.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.stored.expires.map(SystemTime::from)
    }

    /// Returns the version that a later write can require the item to still have.
    pub fn version(&self) -> Version {
        let stored = &self.stored;
        let expires = stored.expires.map_or(u64::MAX, |time| time.0);
        let times = [stored.created.0, stored.updated.0, expires];
        Version::of(stored.value.bytes(), times)
    }

    /// Returns the cosine similarity between the item and the text that was searched for. Only a
    /// search with [`similar_to`](crate::store::Search::similar_to) gives items a score.
    pub fn score(&self) -> Option<f32> {
        self.score
    }

    pub(super) fn is_expired(&self, now: Time) -> bool {
        self.stored.expires.is_some_and(|expires| expires <= now)
    }

    /// Rebuilds an item from the key and value that a back end holds.
    pub(super) fn decode(encoded_key: &[u8], bytes: &[u8]) -> Result<Self> {
        let DecodedKey { namespace, key } = decode_key(encoded_key);
        let stored = record::unseal(bytes, 0)
            .map_err(|error| error.with_subject(describe(&namespace, &key)))?;
        Ok(Self {
            namespace,
            key,
            stored,
            score: None,
        })
    }
}

/// Names an item in an error message.
fn describe(namespace: &[String], key: &str) -> String {
    format!("store item {namespace:?} {key:?}")
}
