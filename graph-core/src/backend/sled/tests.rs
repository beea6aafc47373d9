//! Tests that damage sled's entries directly, which the public API cannot do.

use super::checkpointer::SledCheckpointer;
use super::keys::pack_key;
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::clock::Time;
use crate::error::Result;

#[tokio::test]
async fn a_missing_chunk_or_a_bad_summary_spoils_one_thread_only() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let checkpointer = SledCheckpointer::open(folder.path())?;
    let db = checkpointer.database.reader()?;

    // Record 1 is large enough for a pack of its own, of three chunks.
    let records = Records::from_iter([(0, vec![1; 10]), (1, vec![2; 10_000])]);
    for id in ["first", "middle", "summary", "whole"] {
        let write = Write {
            expected_tip: None,
            records: &records,
            summary: &Summary::new(id, "g", Time(0)),
        };
        checkpointer.append(write).await?;
    }

    // One thread loses the first chunk of that pack, and another loses the middle one.
    for (id, chunk_index) in [("first", 0), ("middle", 1)] {
        let chunk_key = [pack_key(id, 1), vec![0, chunk_index]].concat();
        let removed = db.remove(chunk_key).unwrap();
        assert!(removed.is_some());
        let error = checkpointer.read(id, 0..2).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("thread `{id}`: record 1: lacks a chunk or is cut short")
        );
    }

    // A third thread's summary becomes a value of one byte.
    let replaced = db.insert(b"ssummary\0\0\0", b"\0\0\0\x01x").unwrap();
    assert!(replaced.is_some());
    let error = checkpointer.summary("summary").await.unwrap_err();
    assert_eq!(error.thread(), Some("summary"));

    assert_eq!(checkpointer.read("whole", 0..2).await?, records);
    assert_eq!(checkpointer.list(&Query::new()).await?.len(), 4);
    assert!(checkpointer.delete("summary").await?);
    assert!(checkpointer.delete("first").await?);
    Ok(())
}
