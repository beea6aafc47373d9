//! Writing to the terminal, and times as people give and read them.

use std::io::{self, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use indicatif::{ProgressBar, ProgressStyle};

/// Stored text may hold escape sequences, which must not reach the terminal.
fn plain(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() && c != '\n' {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub(crate) fn print(text: impl ToString) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", plain(&text.to_string()))?)
}

pub(crate) fn print_json(json: &serde_json::Value) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{json}")?)
}

pub(crate) fn note(text: impl ToString) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(
        io::stderr(),
        "{}",
        plain(&text.to_string().replace('\n', " "))
    );
}

pub(crate) fn complain(error: &anyhow::Error) {
    note(format_args!("stepgraph: {error}"));
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error
        .downcast_ref::<io::Error>()
        .or_else(|| error.downcast_ref::<stepgraph::Error>()?.downcast_ref());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Shows only on a terminal, and clears itself.
pub(crate) fn progress(doing: &'static str, total: Option<usize>) -> ProgressBar {
    let template = if total.is_some() {
        "{msg} {bar:30} {human_pos}/{human_len} ({eta})"
    } else {
        "{msg} {human_pos} ({elapsed})"
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total.unwrap_or(0) as u64)
        .with_style(style)
        .with_message(doing)
}

pub(crate) fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

pub(crate) fn parse_time(text: &str) -> Result<SystemTime, &'static str> {
    let since_1970 = text
        .parse::<jiff::Timestamp>()
        .ok()
        .and_then(|time| time.as_microsecond().try_into().ok());
    let time = since_1970.map(|micros| UNIX_EPOCH + Duration::from_micros(micros));
    time.ok_or("expected a time such as 2026-09-01T09:00:00+09:00")
}
