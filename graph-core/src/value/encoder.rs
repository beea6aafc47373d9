//! Turns serde's calls into MessagePack, which `rmp` writes.
//!
//! The bytes are those of `rmp-serde` with field names, which wrote format 1, except for the
//! extensions in `token.rs`. That crate has no way to add them, nor to stop at a depth.

use std::io;

use rmp::{Marker, encode as write};
use rmpv::ValueRef;
use serde::de::value::Error;
use serde::ser::{self, Error as _, Serialize};
use smallvec::SmallVec;

use super::scan::MAX_DEPTH;
use super::token::{
    BLOB, BLOB_NEWTYPE, EXTENSION_NEWTYPE, LARGE_NEGATIVE, LARGE_UNSIGNED, SOME_NULL, Token,
};

/// The bytes of an encoded value. A small value needs no allocation.
pub(super) type Bytes = SmallVec<[u8; 24]>;

type Result<T = ()> = std::result::Result<T, Error>;

/// Collects the bytes of one value. After a success they are exactly one value within
/// [`MAX_DEPTH`], even if the value's `Serialize` announced a wrong length.
#[derive(Default)]
pub(super) struct Encoder {
    pub bytes: Bytes,
    /// Whether a value was refused for its depth, before it could overflow the stack.
    pub is_too_deep: bool,
    /// How many lists and maps are open.
    depth: usize,
    /// Whether the next value is the content of a `Blob`.
    is_in_blob: bool,
}

/// A list or a map whose children are being written.
pub(super) struct Container<'a> {
    encoder: &'a mut Encoder,
    shape: Shape,
    /// Where its header lies in the encoder's bytes.
    header: std::ops::Range<usize>,
    announced_length: usize,
    length: usize,
    /// The encoder's depth before the container, and the variant around it if there is one.
    outer_depth: usize,
}

#[derive(Clone, Copy)]
enum Shape {
    List,
    Map,
}

impl io::Write for Encoder {
    #[inline]
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        match more {
            // Markers and small numbers are single bytes, and pushing is cheaper than extending.
            [byte] => self.bytes.push(*byte),
            _ => self.bytes.extend_from_slice(more),
        }
        Ok(more.len())
    }

    // `write` always takes every byte, so the loop of the default method is not needed.
    #[inline]
    fn write_all(&mut self, more: &[u8]) -> io::Result<()> {
        self.write(more).map(|_length| ())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Converts the result of one of `rmp`'s writes.
#[inline]
fn written<T>(result: std::result::Result<T, impl std::fmt::Display>) -> Result {
    result.map(drop).map_err(Error::custom)
}

/// Writes what `rmp`'s `write_uint` does, without its three calls for each number.
#[inline]
fn write_unsigned(encoder: &mut Encoder, number: u64) -> Result {
    let bytes = &mut encoder.bytes;
    let (marker, length) = match number {
        0..=0x7F => (Marker::FixPos(number as u8), 0),
        0x80..=0xFF => (Marker::U8, 1),
        0x100..=0xFFFF => (Marker::U16, 2),
        0x1_0000..=0xFFFF_FFFF => (Marker::U32, 4),
        _ => (Marker::U64, 8),
    };
    bytes.push(marker.to_u8());
    for &byte in &number.to_be_bytes()[8 - length..] {
        bytes.push(byte);
    }
    Ok(())
}

impl Encoder {
    fn header(&mut self, shape: Shape, length: usize) -> Result {
        let length = u32::try_from(length).map_err(Error::custom)?;
        match shape {
            Shape::List => written(write::write_array_len(self, length)),
            Shape::Map => written(write::write_map_len(self, length)),
        }
    }

    fn extension(&mut self, kind: i8, bytes: &[u8]) -> Result {
        written(write::write_ext_meta(self, bytes.len() as u32, kind))?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// Writes a value inside a list or a map.
    #[inline]
    fn child<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.check_depth()?;
        value.serialize(self)
    }

    #[inline]
    fn check_depth(&mut self) -> Result {
        if self.depth > MAX_DEPTH {
            self.is_too_deep = true;
            return Err(Error::custom("nested too deeply"));
        }
        Ok(())
    }

    fn open(&mut self, shape: Shape, announced_length: usize) -> Result<Container<'_>> {
        let start = self.bytes.len();
        self.header(shape, announced_length)?;
        let outer_depth = self.depth;
        self.depth += 1;
        Ok(Container {
            header: start..self.bytes.len(),
            encoder: self,
            shape,
            announced_length,
            length: 0,
            outer_depth,
        })
    }

    /// A variant with data is a map from its name to that data. This writes all but the data.
    fn begin_variant(&mut self, variant: &str) -> Result {
        self.header(Shape::Map, 1)?;
        self.depth += 1;
        self.child(variant)
    }

    fn open_variant(
        &mut self,
        variant: &str,
        shape: Shape,
        length: usize,
    ) -> Result<Container<'_>> {
        self.begin_variant(variant)?;
        let mut container = self.open(shape, length)?;
        container.outer_depth -= 1;
        Ok(container)
    }

    /// If the value from `start` on is a null, notes in it that it is inside one more `Some`.
    fn wrap_null_in_some(&mut self, start: usize) -> Result {
        // No null is longer, so other values are spared a second look.
        const LONGEST_NULL: usize = 3;
        let mut value = &self.bytes[start..];
        if value.len() <= LONGEST_NULL
            && let Some(Token::Null { somes }) = Token::read(&mut value)
        {
            if usize::from(somes) == MAX_DEPTH {
                self.is_too_deep = true;
                return Err(Error::custom("nested too deeply"));
            }
            self.bytes.truncate(start);
            return self.extension(SOME_NULL, &[somes + 1]);
        }
        Ok(())
    }

    /// Replaces the pair of a type and its bytes, from `start` on, with that extension.
    fn pair_to_extension(&mut self, start: usize) -> Result {
        let pair: Vec<u8> = self.bytes.drain(start..).collect();
        if let Ok(ValueRef::Array(parts)) = rmpv::decode::read_value_ref(&mut &pair[..])
            && let [ValueRef::Integer(kind), ValueRef::Binary(bytes)] = parts[..]
            && let Some(kind) = kind.as_i64().and_then(|kind| i8::try_from(kind).ok())
            && !(SOME_NULL..=LARGE_NEGATIVE).contains(&kind)
        {
            return self.extension(kind, bytes);
        }
        Err(Error::custom(format_args!(
            "an extension needs bytes and a type other than {SOME_NULL} to {LARGE_NEGATIVE}"
        )))
    }
}

/// Implements serde's methods for scalars, each with a function that writes it.
macro_rules! write_scalars {
    ($($method:ident($type:ty) with $write:path;)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            written($write(self, value.into()))
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

    write_scalars! {
        serialize_bool(bool) with write::write_bool;
        serialize_i8(i8) with write::write_sint;
        serialize_i16(i16) with write::write_sint;
        serialize_i32(i32) with write::write_sint;
        serialize_i64(i64) with write::write_sint;
        serialize_u8(u8) with write_unsigned;
        serialize_u16(u16) with write_unsigned;
        serialize_u32(u32) with write_unsigned;
        serialize_u64(u64) with write_unsigned;
        serialize_f32(f32) with write::write_f32;
        serialize_f64(f64) with write::write_f64;
        serialize_str(&str) with write::write_str;
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        if std::mem::take(&mut self.is_in_blob) {
            return self.extension(BLOB, bytes);
        }
        written(write::write_bin(self, bytes))
    }

    fn is_human_readable(&self) -> bool {
        !self.is_in_blob
    }

    fn serialize_u128(self, value: u128) -> Result {
        match u64::try_from(value) {
            Ok(narrow) => self.serialize_u64(narrow),
            Err(_) => self.extension(LARGE_UNSIGNED, &value.to_be_bytes()),
        }
    }

    fn serialize_i128(self, value: i128) -> Result {
        match (u128::try_from(value), i64::try_from(value)) {
            (Ok(unsigned), _) => self.serialize_u128(unsigned),
            (_, Ok(narrow)) => self.serialize_i64(narrow),
            _ => self.extension(LARGE_NEGATIVE, &value.to_be_bytes()),
        }
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_unit(self) -> Result {
        written(write::write_nil(self))
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        let start = self.bytes.len();
        value.serialize(&mut *self)?;
        self.wrap_null_in_some(start)
    }

    fn serialize_unit_struct(self, _name: &str) -> Result {
        self.header(Shape::List, 0)
    }

    fn serialize_unit_variant(self, _name: &str, _index: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Result {
        let start = self.bytes.len();
        self.is_in_blob = name == BLOB_NEWTYPE;
        value.serialize(&mut *self)?;
        if name == EXTENSION_NEWTYPE {
            return self.pair_to_extension(start);
        }
        Ok(())
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _name: &str,
        _index: u32,
        variant: &str,
        value: &T,
    ) -> Result {
        self.begin_variant(variant)?;
        self.child(value)?;
        self.depth -= 1;
        Ok(())
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Container<'a>> {
        self.open(Shape::List, length.unwrap_or(0))
    }

    fn serialize_tuple(self, length: usize) -> Result<Container<'a>> {
        self.open(Shape::List, length)
    }

    fn serialize_tuple_struct(self, _name: &str, length: usize) -> Result<Container<'a>> {
        self.open(Shape::List, length)
    }

    fn serialize_tuple_variant(
        self,
        _name: &str,
        _index: u32,
        variant: &str,
        length: usize,
    ) -> Result<Container<'a>> {
        self.open_variant(variant, Shape::List, length)
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Container<'a>> {
        self.open(Shape::Map, length.unwrap_or(0))
    }

    fn serialize_struct(self, _name: &str, length: usize) -> Result<Container<'a>> {
        self.open(Shape::Map, length)
    }

    fn serialize_struct_variant(
        self,
        _name: &str,
        _index: u32,
        variant: &str,
        length: usize,
    ) -> Result<Container<'a>> {
        self.open_variant(variant, Shape::Map, length)
    }
}

impl Container<'_> {
    /// Writes an item of a list, or a key of a map.
    #[inline]
    fn push<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.length += 1;
        self.encoder.child(value)
    }

    /// Corrects the header if the length was unknown or wrong.
    fn close(self) -> Result {
        self.encoder.depth = self.outer_depth;
        if self.length != self.announced_length {
            let mut header = Encoder::default();
            header.header(self.shape, self.length)?;
            let bytes = &mut self.encoder.bytes;
            bytes.drain(self.header.clone());
            bytes.insert_from_slice(self.header.start, &header.bytes);
        }
        Ok(())
    }
}

/// Implements serde's traits for containers. They differ only in their names, and in whether a
/// child comes with the name of a field.
macro_rules! impl_containers {
    ($($trait:ident::$method:ident($($field:ident)?);)*) => {$(
        impl ser::$trait for Container<'_> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($field: &str,)? value: &T) -> Result {
                $(self.encoder.child($field)?;)?
                self.push(value)
            }

            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

impl_containers! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(field);
    SerializeStructVariant::serialize_field(field);
}

impl ser::SerializeMap for Container<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        self.push(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.encoder.child(value)
    }

    fn end(self) -> Result {
        self.close()
    }
}
