//! Files as values of the state and of the store.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use stepgraph::{Error, ErrorKind, Result};

use super::path::FilePath;
use crate::conversation::Slot;

const FAMILY: &str = "files";

/// The content of a file. This form is stored, so it may only gain variants.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredFile {
    Text(String),
    Base64(String),
}

impl StoredFile {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(error) => Self::Base64(BASE64_STANDARD.encode(error.as_bytes())),
        }
    }

    pub(super) fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Base64(digits) => BASE64_STANDARD.decode(digits).map_err(|cause| {
                Error::new(ErrorKind::InvalidValue, "a stored file is not Base64").caused_by(cause)
            }),
        }
    }
}

/// The family of slots that holds the files of the state.
pub(super) fn all_slots() -> Slot<StoredFile> {
    Slot::new(FAMILY)
}

pub(super) fn slot_of(path: &FilePath) -> Slot<StoredFile> {
    all_slots().at(path.relative())
}

/// The path of the file in the slot of this name, if it holds one.
pub(super) fn path_of_slot(name: &str) -> Option<String> {
    let path = name.strip_prefix(FAMILY)?;
    path.starts_with('/').then(|| path.into())
}
