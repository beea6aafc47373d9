//! The codec for users' values: MessagePack with field names.
//!
//! bincode cannot do this job. It does not read `serde_json::Value`, tagged or untagged enums or
//! `flatten`, and it decodes a reordered enum as the wrong variant.

mod json;
mod scan;

use std::io;

use bincode::de::read::Reader;
use bincode::error::{DecodeError, EncodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use crate::error::{Error, ErrorKind, Result};
pub(crate) use scan::MAX_DEPTH;
use scan::Nesting;

/// What can be stored: a state field, a node's input, a step's result, an answer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored",
    note = "derive `Clone`, `Serialize` and `Deserialize` for it"
)]
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// One encoded value. Small ones need no allocation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Value(SmallVec<[u8; 24]>);

impl Value {
    pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        let mut sink = Sink {
            bytes: SmallVec::new(),
            nesting: Nesting::default(),
            too_deep: false,
        };
        let written = value.serialize(
            &mut rmp_serde::Serializer::new(&mut sink)
                .with_struct_map()
                .with_human_readable(),
        );
        // Each level takes at least a byte, so a short value cannot be too deep.
        if sink.too_deep || (sink.bytes.len() > MAX_DEPTH && !sink.nesting.allows(&sink.bytes)) {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("nested more than {MAX_DEPTH} levels deep"),
            ));
        }
        written.map_err(|cause| {
            Error::new(ErrorKind::InvalidValue, "cannot be encoded").caused_by(cause)
        })?;
        Ok(Self(sink.bytes))
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(self.bytes()).with_human_readable();
        reader.set_max_depth(MAX_DEPTH + 2);
        T::deserialize(&mut reader).map_err(|cause| {
            let message = format!("does not fit `{}`", std::any::type_name::<T>());
            Error::new(ErrorKind::InvalidValue, message).caused_by(cause)
        })
    }

    /// Takes bytes from outside, which must be exactly one value within the nesting limit.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (scan::length(bytes)? == bytes.len() && Nesting::default().allows(bytes))
            .then(|| Self(bytes.into()))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The items, if this is a list.
    pub(crate) fn items(&self) -> Option<Vec<Self>> {
        let mut rest = self.bytes();
        let count = rmp::decode::read_array_len(&mut rest).ok()?;
        (0..count).map(|_| Self::take(&mut rest)).collect()
    }

    /// The entries, if this is a map.
    pub(crate) fn entries(&self) -> Option<Vec<(Self, Self)>> {
        let mut rest = self.bytes();
        let count = rmp::decode::read_map_len(&mut rest).ok()?;
        (0..count)
            .map(|_| Some((Self::take(&mut rest)?, Self::take(&mut rest)?)))
            .collect()
    }

    pub(crate) fn list(items: &[Self]) -> Self {
        let mut bytes = Vec::new();
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut bytes, items.len() as u32);
        items
            .iter()
            .for_each(|item| bytes.extend_from_slice(item.bytes()));
        Self(bytes.into())
    }

    pub(crate) fn map<'a>(entries: impl ExactSizeIterator<Item = (&'a Self, &'a Self)>) -> Self {
        let mut bytes = Vec::new();
        let _ = rmp::encode::write_map_len(&mut bytes, entries.len() as u32);
        entries
            .flat_map(|(key, value)| [key, value])
            .for_each(|part| bytes.extend_from_slice(part.bytes()));
        Self(bytes.into())
    }

    /// The same value with every map sorted, since a `HashMap` is written in any order.
    pub(crate) fn canonical(&self) -> Self {
        if let Some(items) = self.items() {
            return Self::list(&items.iter().map(Self::canonical).collect::<Vec<_>>());
        }
        let Some(entries) = self.entries() else {
            return self.clone();
        };
        let mut entries: Vec<_> = entries
            .into_iter()
            .map(|(key, value)| (key, value.canonical()))
            .collect();
        entries.sort_by(|a, b| a.0.bytes().cmp(b.0.bytes()));
        Self::map(entries.iter().map(|(key, value)| (key, value)))
    }

    fn take(rest: &mut &[u8]) -> Option<Self> {
        let length = scan::length(rest)?;
        Some(Self(rest.split_off(..length)?.into()))
    }
}

/// Collects the encoder's output, and stops it before a deep value overflows the stack.
struct Sink {
    bytes: SmallVec<[u8; 24]>,
    nesting: Nesting,
    too_deep: bool,
}

impl io::Write for Sink {
    #[inline]
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        match more {
            [byte] => self.bytes.push(*byte),
            _ => self.bytes.extend_from_slice(more),
        }
        if self.bytes.len() > self.nesting.checked() + 2 * MAX_DEPTH
            && !self.nesting.allows(&self.bytes)
        {
            self.too_deep = true;
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(more.len())
    }

    #[inline]
    fn write_all(&mut self, more: &[u8]) -> io::Result<()> {
        self.write(more).map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_json().fmt(f)
    }
}

impl bincode::Encode for Value {
    fn encode<E: bincode::enc::Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        self.bytes().encode(encoder)
    }
}

impl<C> bincode::Decode<C> for Value {
    fn decode<D: bincode::de::Decoder<Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let length = usize::decode(decoder)?;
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

#[cfg(test)]
mod tests;
