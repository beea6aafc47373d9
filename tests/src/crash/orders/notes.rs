//! The customers' memory, which outlives the shop's process.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;

use anyhow::Result;

const PATH: &str = "notes.log";

/// What has been acknowledged, one line for each thing. Nothing that is noted is done again, so if
/// the shop loses it, it stays lost.
pub(super) struct Notes {
    file: File,
    from_earlier_processes: HashSet<String>,
}

impl Notes {
    pub(super) fn open() -> Result<Self> {
        let file = File::options().create(true).append(true).open(PATH)?;
        let text = std::fs::read_to_string(PATH)?;
        Ok(Self {
            file,
            from_earlier_processes: text.lines().map(String::from).collect(),
        })
    }

    pub(super) fn has(&self, note: &str) -> bool {
        self.from_earlier_processes.contains(note)
    }

    /// Runs `action` unless it is noted, and notes it only after it has returned.
    pub(super) async fn once(
        &self,
        note: String,
        action: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if self.has(&note) {
            return Ok(());
        }
        action.await.map_err(|error| error.context(note.clone()))?;
        // One write, so that a kill leaves no half line.
        (&self.file).write_all(format!("{note}\n").as_bytes())?;
        println!("{note}");
        Ok(())
    }
}
