//! The result of a `threads` command.

use anyhow::{Result, bail};
use serde_json::Value as Json;

use crate::output;

/// What a command did, both as JSON and as text. Commands return it and leave the printing to `run`.
pub(super) struct Report {
    pub json: Json,
    pub text: String,
    /// The failures that did not stop the command, such as one damaged thread among many.
    pub problems: Vec<String>,
}

impl Report {
    /// Returns a report with no problems.
    pub(super) fn new(json: Json, text: String) -> Self {
        Self {
            json,
            text,
            problems: Vec::new(),
        }
    }

    /// Prints the report. If it has problems, it then returns an error, so that the process fails.
    pub(super) fn print(self, as_json: bool) -> Result<()> {
        if as_json {
            output::print_json(&self.json)?;
        } else {
            output::print(self.text)?;
        }
        match &self.problems[..] {
            [] => Ok(()),
            [problem] => bail!("{problem}"),
            problems => {
                for problem in problems {
                    output::print_note(problem);
                }
                bail!("{} problems, named above", problems.len())
            }
        }
    }
}
