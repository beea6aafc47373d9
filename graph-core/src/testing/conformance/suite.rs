//! What the checks of a checkpointer share.

use crate::checkpoint::{Checkpointer, Query, Records, Summary, Tip, Write};
use crate::clock::Time;
use crate::error::Result;

/// The checkpointer under test. Each check works on threads of its own.
pub(super) struct Suite<'a> {
    pub checkpointer: &'a dyn Checkpointer,
    /// The graph of every thread that the checks create, and the start of its id. It is random so
    /// that no other data in the database is touched.
    pub graph: String,
}

impl Suite<'_> {
    /// Makes a summary, with the given tip, for the suite's thread called `name`.
    pub(super) fn summary(&self, name: &str, next: u64, writer: u64) -> Summary {
        let id = format!("{}/{name}", self.graph);
        let mut summary = Summary::new(&id, &self.graph, Time(1));
        summary.tip = Tip { next, writer };
        summary
    }

    /// Appends to a thread whose stored summary is expected to be `after`.
    pub(super) async fn append(
        &self,
        after: Option<&Summary>,
        summary: &Summary,
        records: &Records,
    ) -> Result<()> {
        let write = Write {
            expected_tip: after.map(Summary::tip),
            records,
            summary,
        };
        self.checkpointer.append(write).await
    }

    /// Rewrites a thread whose stored summary is expected to be `after`.
    pub(super) async fn rewrite(
        &self,
        after: Option<&Summary>,
        summary: &Summary,
        records: &Records,
    ) -> Result<()> {
        let write = Write {
            expected_tip: after.map(Summary::tip),
            records,
            summary,
        };
        self.checkpointer.rewrite(write).await
    }

    /// Reads every record of the thread that `summary` describes.
    pub(super) async fn read_all(&self, summary: &Summary) -> Result<Records> {
        self.checkpointer.read(summary.id(), 0..u64::MAX).await
    }

    /// Asserts that `query` lists exactly the `expected` summaries, in that order.
    pub(super) async fn assert_lists(
        &self,
        query: &Query,
        expected: impl IntoIterator<Item = &Summary>,
        rule: &str,
    ) -> Result<()> {
        let listed = self.checkpointer.list(query).await?;
        assert!(listed.iter().eq(expected), "listing by {rule}");
        Ok(())
    }
}

/// Returns a list of one record, which holds one byte.
pub(super) fn one_record(number: u64, byte: u8) -> Records {
    Records::from_iter([(number, [byte])])
}
