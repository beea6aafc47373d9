//! Hands the tokens of an encoded value to serde.
//!
//! It accepts whatever `rmp-serde`, which read format 1, accepts, and calls the same methods of a
//! visitor. It recurses without a limit of its own, since a `Value` is never too deep.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmpv::ValueRef;
use serde::de::value::{
    BorrowedStrDeserializer, Error, MapAccessDeserializer, SeqDeserializer, U32Deserializer,
};
use serde::de::{self, DeserializeSeed, Error as _, Visitor};

use super::token::{BLOB, BLOB_NEWTYPE, EXTENSION_NEWTYPE, Token};

type Result<T> = std::result::Result<T, Error>;

/// A position in the bytes of one value.
pub(super) struct Decoder<'de> {
    rest: &'de [u8],
    /// How many of the `Some`s around the null at this position have been handed out.
    somes_entered: u8,
}

/// The items of a list, or the entries of a map, that have not been read.
struct Children<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: u32,
}

impl<'de> Decoder<'de> {
    pub(super) fn new(bytes: &'de [u8]) -> Self {
        Self {
            rest: bytes,
            somes_entered: 0,
        }
    }

    /// Reads the next token. A null is read once for each `Some` around it, and then once more.
    fn next(&mut self) -> Result<Token<'de>> {
        let mut rest = self.rest;
        let mut token = Token::read(&mut rest).ok_or_else(|| Error::custom("is malformed"))?;
        if let Token::Null { somes } = &mut token {
            *somes -= self.somes_entered;
            if *somes > 0 {
                self.somes_entered += 1;
                return Ok(token);
            }
            self.somes_entered = 0;
        }
        self.rest = rest;
        Ok(token)
    }

    fn visit<V: Visitor<'de>>(&mut self, token: Token<'de>, visitor: V) -> Result<V::Value> {
        match token {
            Token::Null { somes: 0 } => visitor.visit_unit(),
            Token::Null { .. } => visitor.visit_some(self),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(number) => visit_unsigned(number, visitor),
            Token::Negative(number) => visit_negative(number, visitor),
            Token::F32(number) => visitor.visit_f32(number),
            Token::F64(number) => visitor.visit_f64(number),
            Token::Text(text) => visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Token::List(length) => self.visit_all(length, |items| visitor.visit_seq(items)),
            Token::Map(length) => self.visit_all(length, |entries| visitor.visit_map(entries)),
            // This is what lets `serde_json::Value`, and serde's buffer for enums, hold a blob.
            Token::Extension(BLOB, bytes) => visitor.visit_string(BASE64_STANDARD.encode(bytes)),
            Token::Extension(kind, bytes) => visit_extension(kind, bytes, visitor),
        }
    }

    /// Fails unless `visit` reads all of the next `length` children.
    fn visit_all<T>(
        &mut self,
        length: u32,
        visit: impl FnOnce(&mut Children<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        let mut children = Children {
            decoder: self,
            left: length,
        };
        let value = visit(&mut children)?;
        if children.left > 0 {
            return Err(Error::invalid_length(length as usize, &"fewer items"));
        }
        Ok(value)
    }
}

fn visit_extension<'de, V: Visitor<'de>>(
    kind: i8,
    bytes: &'de [u8],
    visitor: V,
) -> Result<V::Value> {
    let pair = ValueRef::Array(vec![kind.into(), ValueRef::Binary(bytes)]);
    visitor.visit_newtype_struct(pair).map_err(Error::custom)
}

/// Visits a number as the narrowest type that holds it. serde widens it as far as the visitor needs.
fn visit_unsigned<'de, V: Visitor<'de>>(number: u128, visitor: V) -> Result<V::Value> {
    match u128::BITS - number.leading_zeros() {
        0..=8 => visitor.visit_u8(number as u8),
        9..=16 => visitor.visit_u16(number as u16),
        17..=32 => visitor.visit_u32(number as u32),
        33..=64 => visitor.visit_u64(number as u64),
        _ => visitor.visit_u128(number),
    }
}

fn visit_negative<'de, V: Visitor<'de>>(number: i128, visitor: V) -> Result<V::Value> {
    match i128::BITS - number.leading_ones() + 1 {
        0..=8 => visitor.visit_i8(number as i8),
        9..=16 => visitor.visit_i16(number as i16),
        17..=32 => visitor.visit_i32(number as i32),
        33..=64 => visitor.visit_i64(number as i64),
        _ => visitor.visit_i128(number),
    }
}

/// Implements serde's method for a 128-bit integer, which format 1 holds as 16 bytes.
macro_rules! read_wide_integer {
    ($method:ident, $visit:ident, $type:ty) => {
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let number = match self.next()? {
                Token::Unsigned(number) => <$type>::try_from(number).ok(),
                Token::Negative(number) => <$type>::try_from(number).ok(),
                Token::Bytes(bytes) => bytes.try_into().ok().map(<$type>::from_be_bytes),
                _ => None,
            };
            let message = concat!("expected ", stringify!($type));
            visitor.$visit(number.ok_or_else(|| Error::custom(message))?)
        }
    };
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let token = self.next()?;
        self.visit(token, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit map identifier ignored_any
    }

    read_wide_integer!(deserialize_u128, visit_u128, u128);
    read_wide_integer!(deserialize_i128, visit_i128, i128);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let start = self.rest;
        match self.next()? {
            Token::Null { somes: 0 } => visitor.visit_none(),
            _ => {
                self.rest = start;
                visitor.visit_some(self)
            }
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        match self.next()? {
            Token::List(0) => visitor.visit_unit(),
            token => self.visit(token, visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        if name != EXTENSION_NEWTYPE && name != BLOB_NEWTYPE {
            return visitor.visit_newtype_struct(self);
        }
        match self.next()? {
            Token::Extension(BLOB, bytes) if name == BLOB_NEWTYPE => visitor.visit_bytes(bytes),
            Token::Extension(kind, bytes) => visit_extension(kind, bytes, visitor),
            token => self.visit(token, visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.next()? {
            Token::Bytes(bytes) => visitor.visit_seq(SeqDeserializer::new(bytes.iter().copied())),
            token => self.visit(token, visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.next()? {
            Token::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Token::Unsigned(index) if index <= u32::MAX.into() => {
                visitor.visit_enum(U32Deserializer::new(index as u32))
            }
            Token::Map(1) => self.visit_all(1, |entry| {
                visitor.visit_enum(MapAccessDeserializer::new(entry))
            }),
            token => self.visit(token, visitor),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Children<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left as usize)
    }
}

impl<'de> de::MapAccess<'de> for Children<'_, 'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left as usize)
    }
}
