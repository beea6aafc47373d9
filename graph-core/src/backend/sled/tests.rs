use super::SledCheckpointer;
use super::threads::record_key;
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::clock::Time;
use crate::error::Result;

#[tokio::test]
async fn a_missing_chunk_or_a_bad_summary_spoils_one_thread_only() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let sled = SledCheckpointer::open(folder.path())?;
    let records = Records::from_iter([(0, vec![1; 10]), (1, vec![2; 10_000])]);
    for id in ["first", "middle", "summary", "whole"] {
        sled.append(Write {
            after: None,
            records: &records,
            summary: &Summary::new(id, "g", Time(0)),
        })
        .await?;
    }
    for (id, chunk) in [("first", 0), ("middle", 1)] {
        sled.0
            .db
            .remove([record_key(id, 1), vec![0, chunk]].concat())
            .unwrap()
            .unwrap();
        let message = sled.read(id, 0..2).await.unwrap_err().to_string();
        assert_eq!(
            message,
            format!("thread `{id}`: record 1: lacks a chunk or is cut short")
        );
    }
    sled.0
        .db
        .insert(b"ssummary\0\0\0", b"\0\0\0\x01x")
        .unwrap()
        .unwrap();
    assert_eq!(
        sled.summary("summary").await.unwrap_err().thread(),
        Some("summary")
    );
    assert_eq!(sled.read("whole", 0..2).await?, records);
    assert_eq!(sled.list(&Query::new()).await?.len(), 4);
    assert!(sled.delete("summary").await? && sled.delete("first").await?);
    Ok(())
}
