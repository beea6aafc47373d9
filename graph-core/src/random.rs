//! Numbers that no other run or process will draw.

use std::hash::{BuildHasher, RandomState};

/// std seeds each `RandomState` from the operating system. A shared generator would not do: a
/// program that seeds it for its own purposes would repeat our ids.
pub(crate) fn bits() -> u128 {
    let keys = RandomState::new();
    u128::from(keys.hash_one(0_u8)) << 64 | u128::from(keys.hash_one(1_u8))
}

/// A positive number that fits a signed 64-bit column.
pub(crate) fn token() -> u64 {
    (RandomState::new().hash_one(0_u8) >> 1).max(1)
}
