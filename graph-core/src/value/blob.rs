//! Bytes that are stored as they are and shown as base64.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use base64::Engine;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::token::BLOB_NEWTYPE;

/// The content of a file in a state. Clones share it.
///
/// It is stored as plain bytes, and its JSON is a string of base64, even where the state is read
/// without its types. A `Vec<u8>` would be a list of numbers in both.
///
/// ```
/// let blob = stepgraph::state::Blob::new(*b"PNG");
/// assert_eq!(serde_json::to_value(&blob)?, "UE5H");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Blob(Arc<[u8]>);

impl Blob {
    /// Holds these bytes.
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.len())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(BLOB_NEWTYPE, &Content(self))
    }
}

struct Content<'a>(&'a [u8]);

impl Serialize for Content<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&Base64Display::new(self.0, &BASE64_STANDARD))
        } else {
            serializer.serialize_bytes(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(BLOB_NEWTYPE, BlobVisitor)
    }
}

struct BlobVisitor;

impl<'de> Visitor<'de> for BlobVisitor {
    type Value = Blob;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes in base64")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, content: D) -> Result<Blob, D::Error> {
        if content.is_human_readable() {
            content.deserialize_str(self)
        } else {
            content.deserialize_bytes(self)
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Blob, E> {
        match BASE64_STANDARD.decode(text) {
            Ok(bytes) => Ok(Blob::new(bytes)),
            Err(cause) => Err(E::custom(format_args!("the data is not base64: {cause}"))),
        }
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Blob, E> {
        Ok(Blob::new(bytes))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::value::{Value, from_json};

    #[test]
    fn a_blob_is_stored_as_bytes_and_shown_as_base64() {
        let blobs = (Blob::new(vec![0xFF; 3000]), Blob::default(), "after");
        let value = Value::encode(&blobs).unwrap();
        assert!(value.bytes().len() < 3020);
        let shown = json!(["/".repeat(4000), "", "after"]);
        assert_eq!(value.to_json(), shown);
        assert_eq!(value.decode::<Json>().unwrap(), shown);
        let stored: (Blob, Blob, String) = value.decode().unwrap();
        assert_eq!(stored, from_json(shown).unwrap());
        assert_eq!(stored.0, blobs.0);
        assert!(from_json::<Blob>(json!("not base64")).is_err());
    }

    #[test]
    fn a_blob_reads_back_from_inside_a_tagged_enum() {
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "type")]
        enum Attachment {
            File { data: Blob },
        }
        let file = Attachment::File {
            data: Blob::new([0, 159, 146]),
        };
        let value = Value::encode(&file).unwrap();
        assert_eq!(value.decode::<Attachment>().unwrap(), file);
    }
}
