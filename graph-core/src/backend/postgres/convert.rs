//! Conversions between stepgraph's numbers, times and errors, and those of PostgreSQL.

use std::time::SystemTime;

use crate::clock::Time;
use crate::error::Error;

/// Converts a time to what the tables hold: microseconds since the start of 1970.
pub(super) fn to_micros(time: SystemTime) -> i64 {
    Time::from(time).0 as i64
}

/// Converts a number to PostgreSQL's signed `bigint`. One that is too large, such as the `u64::MAX`
/// that ends an open range, becomes the largest `bigint`.
pub(super) fn to_bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// Makes a storage error of one line from `message` and the innermost cause of `error`. That cause
/// is where tokio-postgres keeps the server's own words.
pub(super) fn storage_error(message: &str, error: impl std::error::Error + 'static) -> Error {
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    Error::storage(message, cause.to_string().replace('\n', " "))
}
