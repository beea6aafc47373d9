//! Months as numbers.

use std::time::SystemTime;

/// Counts months, so that they can be added and subtracted.
pub(in crate::estate) fn month_index(year: i64, month: i64) -> i64 {
    year * 12 + month - 1
}

/// A month's index as `2026-05`.
pub(in crate::estate) fn month_name(index: i64) -> String {
    format!("{}-{:02}", index.div_euclid(12), index.rem_euclid(12) + 1)
}

/// The index of the month that it is in Korea at this time.
pub(in crate::estate) fn month_at(time: SystemTime) -> i64 {
    let instant = jiff::Timestamp::try_from(time).unwrap_or_default();
    let date = jiff::tz::offset(9).to_datetime(instant);
    month_index(date.year().into(), date.month().into())
}
