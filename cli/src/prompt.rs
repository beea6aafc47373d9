//! Reading a conversation's lines from the terminal.

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

/// The next line that has text; `None` when the person leaves.
pub(crate) fn next_line(editor: &mut DefaultEditor, prompt: &str) -> Result<Option<String>> {
    loop {
        match tokio::task::block_in_place(|| editor.readline(prompt)) {
            Ok(line) if ["exit", "quit", "종료"].contains(&line.trim()) => return Ok(None),
            Ok(line) if line.trim().is_empty() => {}
            Ok(line) => return Ok(editor.add_history_entry(&line).map(|_| Some(line))?),
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
}
