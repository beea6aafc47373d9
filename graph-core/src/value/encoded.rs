//! A value in its encoded form, and what can be done with it without its type.

use bincode::de::read::Reader;
use bincode::error::{DecodeError, EncodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::decoder::Decoder;
use super::encoder::{Bytes, Encoder};
use super::scan::{self, MAX_DEPTH};
use crate::error::{Error, ErrorKind, Result};

/// A type that can be stored, as a state's field, a node's input, a step's result or an answer.
///
/// It is implemented for every type that meets its bounds.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored",
    note = "derive `Clone`, `Serialize` and `Deserialize` for it"
)]
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// One encoded value, which owns its bytes.
///
/// The bytes are exactly one MessagePack value. [`encode`](Self::encode) and
/// [`from_bytes`](Self::from_bytes) refuse nesting deeper than [`MAX_DEPTH`], so that code which
/// recurses into a value cannot overflow the stack. Equality compares the bytes; use
/// [`canonical`](Self::canonical) first where the order of a map's entries must not matter.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Value(pub(super) Bytes);

impl Value {
    /// Encodes a value. It fails if the value is nested too deeply or its `Serialize` fails.
    pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        let mut encoder = Encoder::default();
        match value.serialize(&mut encoder) {
            Ok(()) => Ok(Self(encoder.bytes)),
            Err(_) if encoder.is_too_deep => {
                let message = format!("nested more than {MAX_DEPTH} levels deep");
                Err(Error::new(ErrorKind::TooLarge, message))
            }
            Err(cause) => {
                Err(Error::new(ErrorKind::InvalidValue, "cannot be encoded").caused_by(cause))
            }
        }
    }

    /// Decodes the value as a `T`. The error names `T`.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&mut Decoder::new(self.bytes())).map_err(|cause| {
            let message = format!("does not fit `{}`", std::any::type_name::<T>());
            Error::new(ErrorKind::InvalidValue, message).caused_by(cause)
        })
    }

    /// Encodes a value and decodes it again. Returns the encoding, and the copy that a later process
    /// will see. It fails if the type cannot read what it writes.
    pub(crate) fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> Result<(Self, T)> {
        let encoded = Self::encode(value)?;
        let copy = encoded.read_back()?;
        Ok((encoded, copy))
    }

    /// Encodes a value, and fails if its type cannot read what it writes.
    pub(crate) fn encode_checked<T: Serialize + DeserializeOwned>(value: &T) -> Result<Self> {
        Self::round_trip(value).map(|(encoded, _copy)| encoded)
    }

    /// Decodes a value that was just encoded from a `T`, so that a failure is the type's fault.
    pub(crate) fn read_back<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&mut Decoder::new(self.bytes())).map_err(|cause| {
            let message = format!(
                "cannot be stored, because `{}` does not read back what it writes",
                std::any::type_name::<T>()
            );
            Error::new(ErrorKind::InvalidValue, message).caused_by(cause)
        })
    }

    /// Copies bytes that were read from storage or from an export. Returns `None` unless they are
    /// exactly one value within the nesting limit.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if scan::first_value_size(bytes)? != bytes.len() {
            return None;
        }
        if !scan::is_within_depth_limit(bytes) {
            return None;
        }
        Some(Self(bytes.into()))
    }

    /// The value that `()` and `None` encode as.
    pub(crate) fn unit() -> Self {
        Self([rmp::Marker::Null.to_u8()][..].into())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Splits a list into its items. Returns `None` if the value is not a list.
    pub(crate) fn items(&self) -> Option<Vec<Self>> {
        let mut rest = self.bytes();
        let count = rmp::decode::read_array_len(&mut rest).ok()?;
        let mut items = Vec::new();
        for _ in 0..count {
            items.push(Self::read_next(&mut rest)?);
        }
        Some(items)
    }

    /// Splits a map into its keys and values. Returns `None` if the value is not a map.
    pub(crate) fn entries(&self) -> Option<Vec<(Self, Self)>> {
        let mut rest = self.bytes();
        let count = rmp::decode::read_map_len(&mut rest).ok()?;
        let mut entries = Vec::new();
        for _ in 0..count {
            let key = Self::read_next(&mut rest)?;
            let value = Self::read_next(&mut rest)?;
            entries.push((key, value));
        }
        Some(entries)
    }

    /// Joins items into a list.
    pub(crate) fn list(items: &[Self]) -> Self {
        let mut bytes = Vec::new();
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut bytes, items.len() as u32);
        for item in items {
            bytes.extend_from_slice(item.bytes());
        }
        Self(bytes.into())
    }

    /// Joins keys and values into a map, in the order given.
    pub(crate) fn map<'a>(entries: impl ExactSizeIterator<Item = (&'a Self, &'a Self)>) -> Self {
        let mut bytes = Vec::new();
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_map_len(&mut bytes, entries.len() as u32);
        for (key, value) in entries {
            bytes.extend_from_slice(key.bytes());
            bytes.extend_from_slice(value.bytes());
        }
        Self(bytes.into())
    }

    /// Copies the first value in `rest`, and advances `rest` past it.
    fn read_next(rest: &mut &[u8]) -> Option<Self> {
        let size = scan::first_value_size(rest)?;
        let bytes = rest.split_off(..size)?;
        Some(Self(bytes.into()))
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_json().fmt(f)
    }
}

// Inside a record, a value is a length followed by that many bytes.
impl bincode::Encode for Value {
    fn encode<E: bincode::enc::Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        self.bytes().encode(encoder)
    }
}

impl<C> bincode::Decode<C> for Value {
    fn decode<D: bincode::de::Decoder<Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let length = usize::decode(decoder)?;
        // Peeking allocates nothing, so a damaged length cannot ask for a huge buffer.
        let bytes = decoder
            .reader()
            .peek_read(length)
            .ok_or(DecodeError::Other("a value is cut short"))?;
        let value = Self::from_bytes(bytes).ok_or(DecodeError::Other("a value is malformed"))?;
        decoder.reader().consume(length);
        Ok(value)
    }
}

bincode::impl_borrow_decode!(Value);
