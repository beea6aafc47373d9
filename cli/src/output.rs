//! Writing to the terminal.
//!
//! Use these functions in place of `println!` and `eprintln!`, which panic if the reader has closed
//! the pipe. They also escape control characters, because stored text may hold escape sequences
//! that a terminal would obey.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// Writes text and a line break to standard output.
pub(crate) fn print(text: impl ToString) -> Result<()> {
    writeln!(io::stdout(), "{}", escape_controls(&text.to_string()))?;
    Ok(())
}

/// Writes JSON to standard output, on one line.
pub(crate) fn print_json(json: &serde_json::Value) -> Result<()> {
    writeln!(io::stdout(), "{json}")?;
    Ok(())
}

/// A JSON list on one line of standard output, which is written item by item.
///
/// If a failure keeps [`end`](Self::end) from being called, the output is not valid JSON, so no
/// reader takes it for the whole list.
pub(crate) struct JsonList {
    /// What comes before the next item.
    separator: &'static str,
}

impl JsonList {
    pub(crate) fn begin() -> Result<Self> {
        write!(io::stdout(), "[")?;
        Ok(Self { separator: "" })
    }

    pub(crate) fn push(&mut self, item: &serde_json::Value) -> Result<()> {
        write!(io::stdout(), "{}{item}", self.separator)?;
        self.separator = ",";
        Ok(())
    }

    pub(crate) fn end(self) -> Result<()> {
        print("]")
    }
}

/// Writes text to standard error, on one line.
pub(crate) fn print_note(text: impl ToString) {
    let line = text.to_string().replace('\n', " ");
    // If standard error fails, there is nowhere left to report that.
    let _ = writeln!(io::stderr(), "{}", escape_controls(&line));
}

/// Writes an error to standard error, on one line and after the program's name.
pub(crate) fn print_error(error: &anyhow::Error) {
    print_note(format_args!("stepgraph: {error}"));
}

/// Escapes every control character except the line break.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Returns whether the error only means that the reader of the output has gone.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    // An export does its own writing, so its I/O error arrives inside the library's error.
    let io_error = match error.downcast_ref::<stepgraph::Error>() {
        Some(library_error) => library_error.downcast_ref::<io::Error>(),
        None => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Returns a progress bar, or a plain counter if the `total` is unknown.
///
/// It is drawn only if standard error is a terminal, and is cleared when it is dropped.
pub(crate) fn progress_bar(label: &'static str, total: Option<usize>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} {bar:30} {human_pos}/{human_len} ({eta})",
        None => "{msg} {human_pos} ({elapsed})",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total.unwrap_or(0) as u64)
        .with_style(style)
        .with_message(label)
}
