//! Reading the person's side of a conversation from the terminal.

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

const EXIT_WORDS: [&str; 3] = ["exit", "quit", "종료"];

pub(crate) fn is_exit_word(line: &str) -> bool {
    EXIT_WORDS.contains(&line.trim())
}

/// Reads the next line that is not blank, and adds it to the editor's history.
///
/// Returns `None` when the person leaves, with Ctrl-D, Ctrl-C or one of the `EXIT_WORDS`.
pub(crate) fn next_line(editor: &mut DefaultEditor, prompt: &str) -> Result<Option<String>> {
    loop {
        let line = match tokio::task::block_in_place(|| editor.readline(prompt)) {
            Ok(line) => line,
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        if is_exit_word(&line) {
            return Ok(None);
        }
        if !line.trim().is_empty() {
            editor.add_history_entry(&line)?;
            return Ok(Some(line));
        }
    }
}
