//! Reading lines from the person without blocking the runtime.

use anyhow::{Result, anyhow};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::sync::oneshot;

use crate::output;

/// What the person did at a prompt.
pub(super) enum Typed {
    Line(String),
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D, or the end of the input.
    End,
}

/// The line editor. It is `None` once the input has ended.
pub(super) struct Keyboard(Option<DefaultEditor>);

impl Keyboard {
    pub(super) fn new() -> Result<Self> {
        // With the terminal preferred, prompts stay out of a standard output that is redirected.
        let mut config = rustyline::Config::builder();
        if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            config = config.behavior(rustyline::Behavior::PreferTerm);
        }
        Ok(Self(Some(DefaultEditor::with_config(config.build())?)))
    }

    /// Reads the next line that is not blank.
    pub(super) async fn read(&mut self, prompt: &'static str) -> Result<Typed> {
        let Some(mut editor) = self.0.take() else {
            return Ok(Typed::End);
        };
        // A thread of its own does not keep the process from ending, as the runtime's would.
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(move || {
            let line = read_line(&mut editor, prompt);
            let _ = sender.send((editor, line));
        });
        // A terminal gives the editor Ctrl-C as a key. The signal comes when the input is a pipe.
        let (editor, line) = tokio::select! {
            read = receiver => read.map_err(|_| anyhow!("the line editor has crashed"))?,
            _ = tokio::signal::ctrl_c() => return Ok(Typed::End),
        };
        let typed = match line {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Interrupt,
            Err(ReadlineError::Eof) => return Ok(Typed::End),
            Err(error) => return Err(error.into()),
        };
        self.0 = Some(editor);
        Ok(typed)
    }
}

fn read_line(editor: &mut DefaultEditor, prompt: &str) -> rustyline::Result<String> {
    loop {
        match editor.readline(prompt) {
            Ok(line) if line.trim().is_empty() => {}
            Ok(line) => {
                editor.add_history_entry(&line)?;
                return Ok(line);
            }
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                output::print_note("that line is not UTF-8, and was left out");
            }
            Err(error) => return Err(error),
        }
    }
}
