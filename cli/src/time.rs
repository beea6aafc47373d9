//! Times and durations, as people type them in flags and read them in the output.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Formats a time as RFC 3339, in UTC and to the second.
pub(crate) fn format_time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Parses an RFC 3339 time with any offset. A time before 1970 is refused.
pub(crate) fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    const EXPECTED: &str = "expected a time such as 2026-09-01T09:00:00+09:00";
    let timestamp: jiff::Timestamp = text.parse().map_err(|_| EXPECTED)?;
    let micros = u64::try_from(timestamp.as_microsecond()).map_err(|_| EXPECTED)?;
    Ok(UNIX_EPOCH + Duration::from_micros(micros))
}

/// Parses a number of seconds, or a duration with units such as `5m`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, humantime::DurationError> {
    match text.parse() {
        Ok(seconds) => Ok(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(text),
    }
}

/// Returns the time that was `age` ago, or 1970 if the system cannot represent that time.
pub(crate) fn ago(age: Duration) -> SystemTime {
    SystemTime::now().checked_sub(age).unwrap_or(UNIX_EPOCH)
}
