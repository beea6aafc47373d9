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

/// Writes a piece of a longer text to standard output at once. Its tabs are kept.
pub(crate) fn print_piece(text: &str) -> Result<()> {
    let mut stdout = io::stdout();
    write!(stdout, "{}", escape_all_but_tabs(text))?;
    Ok(stdout.flush()?)
}

/// Writes JSON to standard output, on one line.
pub(crate) fn print_json(json: &serde_json::Value) -> Result<()> {
    writeln!(io::stdout(), "{}", escape_json(json))?;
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
        write!(io::stdout(), "{}{}", self.separator, escape_json(item))?;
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

/// Writes one line of a document to standard error. Its tabs are kept.
pub(crate) fn print_indented_note(line: impl ToString) {
    let _ = writeln!(io::stderr(), "{}", escape_all_but_tabs(&line.to_string()));
}

/// Writes an error to standard error, on one line and after the program's name.
pub(crate) fn print_error(error: &anyhow::Error) {
    print_note(format_args!("stepgraph: {error}"));
}

/// Escapes every control character except the line break.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn escape_all_but_tabs(text: &str) -> String {
    let cells: Vec<String> = text.split('\t').map(escape_controls).collect();
    cells.join("\t")
}

/// JSON itself escapes only the controls below the space. The others can stand only in its strings.
fn escape_json(json: &serde_json::Value) -> String {
    let mut escaped = String::new();
    for character in json.to_string().chars() {
        if is_control(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The marks that reorder text count too, since they can make a command read as another.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
