//! Walks MessagePack without decoding it and without recursion.
//!
//! MessagePack is a flat sequence of tokens. A scalar is one token. A list or a map is a token that
//! gives the number of its children, followed by those children. Counting tokens is therefore
//! enough to find where a value ends and how deep it is, which makes it safe to do on any bytes.

use rmp::Marker;

/// The deepest nesting of lists, maps and structs that a stored value may have.
pub(super) const MAX_DEPTH: usize = 100;

/// How far one token reaches.
struct Extent {
    /// The token's length in bytes, including its marker and excluding its children.
    size: usize,
    /// How many values follow as its children. Each entry of a map counts as two.
    children: usize,
}

impl Extent {
    fn scalar(size: usize) -> Self {
        Self { size, children: 0 }
    }

    fn container(size: usize, children: usize) -> Self {
        Self { size, children }
    }

    /// Reads the first token. Returns `None` if it is invalid or not all of it is there.
    fn read(bytes: &[u8]) -> Option<Self> {
        let extent = match Marker::from_u8(*bytes.first()?) {
            Marker::Null | Marker::True | Marker::False => Self::scalar(1),
            Marker::FixPos(_) | Marker::FixNeg(_) => Self::scalar(1),
            Marker::U8 | Marker::I8 => Self::scalar(2),
            Marker::U16 | Marker::I16 => Self::scalar(3),
            Marker::U32 | Marker::I32 | Marker::F32 => Self::scalar(5),
            Marker::U64 | Marker::I64 | Marker::F64 => Self::scalar(9),

            // A string is a marker, a length and that many bytes.
            Marker::FixStr(length) => Self::scalar(1 + usize::from(length)),
            Marker::Str8 | Marker::Bin8 => Self::scalar(2 + read_length(bytes, 1)?),
            Marker::Str16 | Marker::Bin16 => Self::scalar(3 + read_length(bytes, 2)?),
            Marker::Str32 | Marker::Bin32 => Self::scalar(read_length(bytes, 4)?.checked_add(5)?),

            // An extension also has one byte for its type.
            Marker::FixExt1 => Self::scalar(3),
            Marker::FixExt2 => Self::scalar(4),
            Marker::FixExt4 => Self::scalar(6),
            Marker::FixExt8 => Self::scalar(10),
            Marker::FixExt16 => Self::scalar(18),
            Marker::Ext8 => Self::scalar(3 + read_length(bytes, 1)?),
            Marker::Ext16 => Self::scalar(4 + read_length(bytes, 2)?),
            Marker::Ext32 => Self::scalar(read_length(bytes, 4)?.checked_add(6)?),

            Marker::FixArray(count) => Self::container(1, usize::from(count)),
            Marker::Array16 => Self::container(3, read_length(bytes, 2)?),
            Marker::Array32 => Self::container(5, read_length(bytes, 4)?),
            Marker::FixMap(count) => Self::container(1, 2 * usize::from(count)),
            Marker::Map16 => Self::container(3, 2 * read_length(bytes, 2)?),
            Marker::Map32 => Self::container(5, read_length(bytes, 4)?.checked_mul(2)?),

            Marker::Reserved => return None,
        };
        (extent.size <= bytes.len()).then_some(extent)
    }
}

/// Reads the big-endian number of `width` bytes that follows the marker at the start of `bytes`.
fn read_length(bytes: &[u8], width: usize) -> Option<usize> {
    let mut length = 0;
    for &byte in bytes.get(1..=width)? {
        length = (length << 8) | usize::from(byte);
    }
    Some(length)
}

/// Returns the size in bytes of the first value, or `None` if it is invalid or incomplete.
pub(super) fn first_value_size(bytes: &[u8]) -> Option<usize> {
    let mut offset = 0;
    let mut tokens_left: usize = 1;
    while tokens_left > 0 {
        let extent = Extent::read(&bytes[offset..])?;
        offset += extent.size;
        tokens_left = (tokens_left - 1).checked_add(extent.children)?;
    }
    Some(offset)
}

/// Returns whether the value in `bytes` is nested no more than [`MAX_DEPTH`] levels deep.
pub(super) fn is_within_depth_limit(mut bytes: &[u8]) -> bool {
    // Each level takes at least one byte.
    if bytes.len() <= MAX_DEPTH {
        return true;
    }
    // For each open container, outermost first, the number of its children that have not begun.
    let mut children_left = Vec::new();
    while let Some(extent) = Extent::read(bytes) {
        bytes = &bytes[extent.size..];
        if let Some(siblings_left) = children_left.last_mut() {
            *siblings_left -= 1;
        }
        if extent.children > 0 {
            children_left.push(extent.children);
        }
        if children_left.len() > MAX_DEPTH {
            return false;
        }
        // One token can be the end of several containers.
        while children_left.last() == Some(&0) {
            children_left.pop();
        }
    }
    true
}
