//! Reading and writing a thread's own log from outside any run.

use super::internal::InternalLogs;
use super::journal::Journal;
use super::read::Reader;
use super::tail::LogPosition;
use crate::record::{Durability, Execution};

impl InternalLogs {
    pub(crate) fn reader<'a>(&'a self, thread: &'a str) -> Reader<'a> {
        let checkpointer = &**self.checkpointer();
        Reader {
            checkpointer,
            thread,
        }
    }

    /// A journal for writing to a thread outside any run.
    pub(super) fn open_journal(&self, position: LogPosition, execution: Execution) -> Journal {
        let checkpointer = Some(self.checkpointer().clone());
        let writer = crate::random::token();
        Journal::new(
            checkpointer,
            position,
            execution,
            writer,
            Durability::EveryStep,
        )
    }
}
