//! Which keys have which vectors.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::vectors::{UnitVector, Vectors};
use crate::clock::Time;
use crate::store::item::Stored;

/// The keys of one namespace whose vectors have a given length. Keys lack the namespace's prefix.
///
/// Equal vectors are kept once, since many at one spot would have only each other for neighbours,
/// and trap a walk of the graph. A vector that no key has any longer stays until the table is
/// replaced, which its owner does once it is [worn](Self::is_worn).
pub(in crate::store) struct VectorTable {
    dimensions: usize,
    vectors: Arc<Vectors>,
    /// Vectors that have a number, and have yet to be handed to `vectors`.
    unpublished: Vec<(usize, UnitVector)>,
    number_by_hash: HashMap<[u8; 32], usize>,
    number_by_key: HashMap<Vec<u8>, usize>,
    /// For each vector's number, the keys that have the vector, with the times at which they expire.
    keys_by_number: Vec<BTreeMap<Vec<u8>, Option<Time>>>,
    /// How many keys the table had when it was first published.
    first_size: Option<usize>,
    /// How many times since then a key has gained, lost or changed its vector.
    changes: usize,
}

impl VectorTable {
    pub(super) fn new(dimensions: usize) -> Self {
        Self {
            dimensions,
            vectors: Vectors::new(),
            unpublished: Vec::new(),
            number_by_hash: HashMap::new(),
            number_by_key: HashMap::new(),
            keys_by_number: Vec::new(),
            first_size: None,
            changes: 0,
        }
    }

    /// Returns how many keys there are, counting those that are deleted and not known to be.
    pub(in crate::store) fn len(&self) -> usize {
        self.number_by_key.len()
    }

    /// Records what a key now holds, or that it holds nothing. Call `publish` afterwards.
    pub(super) fn set(&mut self, key: &[u8], stored: Option<&Stored>) {
        let old_number = self.number_by_key.remove(key);
        if let Some(number) = old_number {
            self.keys_by_number[number].remove(key);
        }
        let new_number = stored.and_then(|stored| self.number_of(&stored.vector));
        if let (Some(number), Some(stored)) = (new_number, stored) {
            self.number_by_key.insert(key.into(), number);
            self.keys_by_number[number].insert(key.into(), stored.expires);
        }
        if self.first_size.is_some() && old_number != new_number {
            self.changes += 1;
        }
    }

    /// Lets searches find the vectors that were set since the last call.
    pub(super) fn publish(&mut self) {
        self.first_size.get_or_insert(self.number_by_key.len());
        self.vectors.extend(std::mem::take(&mut self.unpublished));
    }

    /// Returns whether the changes so far, and `coming` more, outnumber the keys that the table
    /// began with. Replacing it then bounds the memory that dead keys and vectors take, at a
    /// constant cost for each change.
    pub(super) fn is_worn(&self, coming: usize) -> bool {
        self.changes + coming > self.first_size.unwrap_or(0)
    }

    /// Returns up to `count` keys that have not expired at `now`, the nearest to `query` first.
    pub(in crate::store) fn nearest(&self, query: &[f32], count: usize, now: Time) -> Vec<Vec<u8>> {
        let Some(query) = UnitVector::new(query) else {
            return Vec::new();
        };
        let numbers = self.vectors.nearest(&query, count);
        let keys = numbers
            .iter()
            .flat_map(|&number| &self.keys_by_number[number]);
        let live = keys.filter(|(_, expires)| expires.is_none_or(|expires| now < expires));
        live.take(count).map(|(key, _)| key.clone()).collect()
    }

    /// Returns the vector's number, and gives it one if it is new. Returns `None` for a vector that
    /// no query of this table's length can be compared with.
    fn number_of(&mut self, vector: &[f32]) -> Option<usize> {
        if vector.len() != self.dimensions {
            return None;
        }
        let vector = UnitVector::new(vector)?;
        let components = vector.components().iter();
        let bytes: Vec<u8> = components.flat_map(|x| x.to_le_bytes()).collect();
        let hash = Sha256::digest(bytes).into();
        let number = self.number_by_hash.entry(hash).or_insert_with(|| {
            let number = self.keys_by_number.len();
            self.keys_by_number.push(BTreeMap::new());
            self.unpublished.push((number, vector));
            number
        });
        Some(*number)
    }
}

#[cfg(test)]
impl VectorTable {
    pub(in crate::store) fn is_linked(&self) -> bool {
        self.vectors.is_linked()
    }

    pub(in crate::store) fn distances_computed(&self) -> u64 {
        self.vectors.distances_computed()
    }
}
