//! The tokens of an encoded value, with the four extension types that this crate adds.
//!
//! Plain MessagePack has no integer wider than 64 bits, and one `nil` for `None`, `Some(None)` and
//! `Some(())`. The extensions keep such values apart. Format 1 has none of them: it holds every
//! 128-bit integer as 16 plain bytes, and `Some` of a null as `nil`.

use rmp::Marker;
use rmpv::ValueRef;

/// A null inside `Some`. Its one byte says how many `Some`s there are.
pub(super) const SOME_NULL: i8 = 101;
/// An integer above `u64::MAX`, in 16 big-endian bytes.
pub(super) const LARGE_UNSIGNED: i8 = 102;
/// An integer below `i64::MIN`, in 16 big-endian bytes.
pub(super) const LARGE_NEGATIVE: i8 = 103;
/// The bytes of a `Blob`, which JSON shows as base64.
pub(super) const BLOB: i8 = 104;

/// The name of the newtype by which a `Blob` asks for its extension.
pub(super) const BLOB_NEWTYPE: &str = "$stepgraph::Blob";

/// The name of the newtype by which a user's type asks for an extension of its own.
pub(super) const EXTENSION_NEWTYPE: &str = "_ExtStruct";

/// A whole scalar, or the header of a list or a map.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    /// `None` or `()`, inside this many `Some`s.
    Null {
        somes: u8,
    },
    Bool(bool),
    Unsigned(u128),
    Negative(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// This many items follow.
    List(u32),
    /// This many keys follow, each with its value.
    Map(u32),
    /// A `Blob`, or an extension that a user's type wrote.
    Extension(i8, &'a [u8]),
}

impl<'a> Token<'a> {
    /// Reads the first token, and advances `rest` past it. Returns `None` if there is no valid one.
    pub(super) fn read(rest: &mut &'a [u8]) -> Option<Self> {
        match Marker::from_u8(*rest.first()?) {
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                rmp::decode::read_array_len(rest).ok().map(Self::List)
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                rmp::decode::read_map_len(rest).ok().map(Self::Map)
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let length = rmp::decode::read_str_len(rest).ok()?;
                let bytes = rest.split_off(..length as usize)?;
                Some(str::from_utf8(bytes).map_or(Self::Bytes(bytes), Self::Text))
            }
            _ => Self::from_scalar(rmpv::decode::read_value_ref(rest).ok()?),
        }
    }

    fn from_scalar(scalar: ValueRef<'a>) -> Option<Self> {
        Some(match scalar {
            ValueRef::Nil => Self::Null { somes: 0 },
            ValueRef::Boolean(value) => Self::Bool(value),
            ValueRef::Integer(number) => match number.as_u64() {
                Some(unsigned) => Self::Unsigned(unsigned.into()),
                None => Self::Negative(number.as_i64()?.into()),
            },
            ValueRef::F32(number) => Self::F32(number),
            ValueRef::F64(number) => Self::F64(number),
            ValueRef::Binary(bytes) => Self::Bytes(bytes),
            ValueRef::Ext(kind, bytes) => Self::from_extension(kind, bytes),
            ValueRef::String(_) | ValueRef::Array(_) | ValueRef::Map(_) => return None,
        })
    }

    fn from_extension(kind: i8, bytes: &'a [u8]) -> Self {
        match (kind, bytes, bytes.try_into()) {
            (SOME_NULL, &[somes], _) => Self::Null { somes },
            (LARGE_UNSIGNED, _, Ok(wide)) => Self::Unsigned(u128::from_be_bytes(wide)),
            (LARGE_NEGATIVE, _, Ok(wide)) => Self::Negative(i128::from_be_bytes(wide)),
            _ => Self::Extension(kind, bytes),
        }
    }
}
