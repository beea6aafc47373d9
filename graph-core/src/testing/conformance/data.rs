//! The test data that both suites use.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Returns bytes that neither compress nor repeat, so that a back end which mixes up the pieces of
/// a value is caught. The same length always gives the same bytes.
pub(super) fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// Returns the time `micros` microseconds after the start of 1970.
pub(super) fn time_at(micros: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(micros)
}
