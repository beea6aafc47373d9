//! Values that share memory with others of similar content.
//!
//! The states in a thread's history differ little from one to the next. So each is cut into pieces
//! at places that its content decides, and equal pieces are kept once. That needs no knowledge of
//! what changed: it works for a field that stays as it is, a list that grows or slides, and a long
//! text that is replaced by an edited copy.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use fastcdc::v2020::FastCDC;

use super::encoded::Value;

/// A value up to this size is cheaper to copy than to share.
const MAX_UNSHARED: usize = 128;

/// A change costs a piece or two, and each piece costs a pointer in every changed value.
const MIN_PIECE: usize = 1 << 10;
const AVERAGE_PIECE: usize = 2 << 10;
const MAX_PIECE: usize = 16 << 10;

type Piece = Arc<[u8]>;

/// A [`Value`] that may share its bytes with others from the same [`Pool`].
#[derive(Clone)]
pub(crate) struct SharedValue(Storage);

#[derive(Clone)]
enum Storage {
    Whole(Value),
    /// Joined in order, the pieces are the bytes of one value.
    Pieces(Arc<[Piece]>),
}

/// The pieces that values may share. It keeps them alive, so it should not outlive the reading.
#[derive(Default)]
pub(crate) struct Pool(HashSet<Piece, foldhash::fast::RandomState>);

impl Pool {
    /// Moves a value into the pool. `earlier` is one that is likely to be equal to it.
    pub(crate) fn share(&mut self, value: Value, earlier: Option<&SharedValue>) -> SharedValue {
        let bytes = value.bytes();
        if bytes.len() <= MAX_UNSHARED {
            return value.into();
        }
        if let Some(earlier) = earlier.filter(|earlier| earlier.has_bytes(bytes)) {
            return earlier.clone();
        }
        let pieces = FastCDC::new(bytes, MIN_PIECE, AVERAGE_PIECE, MAX_PIECE)
            .map(|chunk| self.piece(&bytes[chunk.offset..][..chunk.length]))
            .collect();
        SharedValue(Storage::Pieces(pieces))
    }

    fn piece(&mut self, bytes: &[u8]) -> Piece {
        if let Some(known) = self.0.get(bytes) {
            return known.clone();
        }
        let piece = Piece::from(bytes);
        self.0.insert(piece.clone());
        piece
    }
}

impl SharedValue {
    /// Returns the value in one piece, which is a copy if it was in several.
    pub(crate) fn joined(&self) -> Cow<'_, Value> {
        match &self.0 {
            Storage::Whole(value) => Cow::Borrowed(value),
            Storage::Pieces(pieces) => Cow::Owned(Value(pieces.concat().into())),
        }
    }

    pub(crate) fn into_value(self) -> Value {
        match self.0 {
            Storage::Whole(value) => value,
            Storage::Pieces(_) => self.joined().into_owned(),
        }
    }

    fn has_bytes(&self, mut bytes: &[u8]) -> bool {
        let pieces = match &self.0 {
            Storage::Whole(value) => return value.bytes() == bytes,
            Storage::Pieces(pieces) => pieces,
        };
        let is_next = |piece: &Piece| bytes.split_off(..piece.len()) == Some(piece);
        pieces.iter().all(is_next) && bytes.is_empty()
    }
}

impl From<Value> for SharedValue {
    fn from(value: Value) -> Self {
        Self(Storage::Whole(value))
    }
}

impl PartialEq for SharedValue {
    fn eq(&self, other: &Self) -> bool {
        self.has_bytes(other.joined().bytes())
    }
}

impl std::fmt::Debug for SharedValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.joined().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shares 100 versions of a list of 200 kB, and returns how many bytes the pool then holds.
    fn pooled_bytes(change: impl Fn(&mut Vec<String>, String)) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let mut new_item = || (0..100).map(|_| random.alphanumeric()).collect::<String>();
        let mut list: Vec<String> = (0..2000).map(|_| new_item()).collect();
        let mut pool = Pool::default();
        let mut earlier = None;
        for _ in 0..100 {
            change(&mut list, new_item());
            let value = Value::encode(&list).unwrap();
            let shared = pool.share(value.clone(), earlier.as_ref());
            assert!(*shared.joined() == value);
            earlier = Some(shared);
        }
        pool.0.iter().map(|piece| piece.len()).sum()
    }

    #[test]
    fn versions_of_a_value_cost_one_copy_and_their_changes() {
        // Whole copies would take 20 MB.
        assert!(pooled_bytes(|_, _| {}) < 210_000);
        assert!(pooled_bytes(|list, item| list.push(item)) < 1_200_000);
        assert!(pooled_bytes(|list, item| list.insert(1000, item)) < 1_200_000);
        let slide = |list: &mut Vec<String>, item| {
            list.remove(0);
            list.push(item);
        };
        assert!(pooled_bytes(slide) < 1_200_000);
    }
}
