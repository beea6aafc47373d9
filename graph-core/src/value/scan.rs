//! Walks MessagePack without decoding it and without recursion.

use rmp::Marker;

/// The deepest nesting of lists, maps and structs that a stored value may have.
pub(crate) const MAX_DEPTH: usize = 100;

/// A value's own bytes, and how many values follow as its children.
struct Token {
    size: usize,
    children: usize,
}

/// The first token, or `None` if it is not all there.
fn token(bytes: &[u8]) -> Option<Token> {
    let number = |width: usize| {
        Some(
            bytes
                .get(1..=width)?
                .iter()
                .fold(0, |n, &b| n << 8 | usize::from(b)),
        )
    };
    let (size, children) = match Marker::from_u8(*bytes.first()?) {
        Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => {
            (1, 0)
        }
        Marker::U8 | Marker::I8 => (2, 0),
        Marker::U16 | Marker::I16 | Marker::FixExt1 => (3, 0),
        Marker::FixExt2 => (4, 0),
        Marker::U32 | Marker::I32 | Marker::F32 => (5, 0),
        Marker::FixExt4 => (6, 0),
        Marker::U64 | Marker::I64 | Marker::F64 => (9, 0),
        Marker::FixExt8 => (10, 0),
        Marker::FixExt16 => (18, 0),
        Marker::FixStr(length) => (1 + usize::from(length), 0),
        Marker::Str8 | Marker::Bin8 => (2 + number(1)?, 0),
        Marker::Str16 | Marker::Bin16 => (3 + number(2)?, 0),
        Marker::Str32 | Marker::Bin32 => (number(4)?.checked_add(5)?, 0),
        Marker::Ext8 => (3 + number(1)?, 0),
        Marker::Ext16 => (4 + number(2)?, 0),
        Marker::Ext32 => (number(4)?.checked_add(6)?, 0),
        Marker::FixArray(count) => (1, usize::from(count)),
        Marker::Array16 => (3, number(2)?),
        Marker::Array32 => (5, number(4)?),
        Marker::FixMap(count) => (1, 2 * usize::from(count)),
        Marker::Map16 => (3, 2 * number(2)?),
        Marker::Map32 => (5, number(4)?.checked_mul(2)?),
        Marker::Reserved => return None,
    };
    (size <= bytes.len()).then_some(Token { size, children })
}

/// The length of the first whole value.
pub(super) fn length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut left) = (0, 1_usize);
    while left > 0 {
        let token = token(&bytes[at..])?;
        at += token.size;
        left = (left - 1).checked_add(token.children)?;
    }
    Some(at)
}

/// Follows the depth of a value while it is still being written.
#[derive(Default)]
pub(super) struct Nesting {
    checked: usize,
    /// For each open container, the children still to come.
    open: Vec<usize>,
}

impl Nesting {
    pub(super) fn checked(&self) -> usize {
        self.checked
    }

    /// Whether `bytes`, which extend those of the last call, stay within [`MAX_DEPTH`].
    pub(super) fn allows(&mut self, bytes: &[u8]) -> bool {
        while let Some(token) = token(&bytes[self.checked..]) {
            self.checked += token.size;
            if let Some(left) = self.open.last_mut() {
                *left -= 1;
            }
            if token.children > 0 {
                self.open.push(token.children);
            }
            if self.open.len() > MAX_DEPTH {
                return false;
            }
            while self.open.pop_if(|left| *left == 0).is_some() {}
        }
        true
    }
}
