//! Tests that reach sled's entries and the writer directly, which the public API cannot do.

use super::checkpointer::SledCheckpointer;
use super::chunks::Batch;
use super::edits::Edit;
use super::keys::{item_key, pack_key};
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::store::StoreBackend;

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

#[tokio::test]
async fn a_change_that_fails_midway_commits_nothing() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let checkpointer = SledCheckpointer::open(folder.path())?;
    checkpointer.put(b"stored", vec![1], None).await?;
    let fail_midway = |batch: &mut Batch<'_>| {
        assert!(batch.remove_prefix(&item_key(b"stored"))?);
        batch.insert(&item_key(b"added"), &[0; 9]);
        Err(Error::damaged("a read failed"))
    };
    let writer = checkpointer.database.writer();
    assert!(writer.write(fail_midway).await.is_err());
    assert_eq!(checkpointer.get(b"stored").await?, Some(vec![1]));
    assert_eq!(checkpointer.get(b"added").await?, None);

    // What an earlier change of the same batch has staged stays.
    let mut batch = Batch::new(checkpointer.database.reader()?);
    batch.insert(&item_key(b"stored"), &[2]);
    assert!(batch.all_or_nothing(fail_midway).is_err());
    assert_eq!(batch.get(&item_key(b"stored"))?, Some(vec![2]));
    assert_eq!(batch.into_edits().len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_backup_that_falls_behind_fails_and_holds_up_no_write() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let checkpointer = SledCheckpointer::open(folder.path())?;
    checkpointer.put(b"key", vec![1; 600_000], None).await?;
    let read_handle = checkpointer.database.read_handle();
    let edit = Edit {
        key: item_key(b""),
        value: Some(vec![0; 1 << 20].into()),
    };
    let outcome = read_handle.copy(|_| {
        for _ in 0..100 {
            drop(read_handle.begin_applying(std::slice::from_ref(&edit)));
        }
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Busy);
    Ok(())
}

#[tokio::test]
async fn internal_logs_and_wake_times_survive_a_restore_and_a_salvage() -> Result<()> {
    let temporary = tempfile::tempdir().unwrap();
    let [folder, file, restored, salvaged] =
        ["a", "b", "c", "d"].map(|name| temporary.path().join(name));
    let checkpointer = SledCheckpointer::open(folder)?;
    let records = Records::from_iter([(0, b"not a record".to_vec())]);
    for id in ["\u{1}log", "sleeper"] {
        let mut summary = Summary::new(id, "g", Time(0));
        summary.tip.next = 1;
        summary.wake = (id == "sleeper").then_some(Time(5));
        let write = Write {
            expected_tip: None,
            records: &records,
            summary: &summary,
        };
        checkpointer.append(write).await?;
    }
    checkpointer.backup(&file).await?;
    assert_eq!(
        SledCheckpointer::restore(file, &restored, |_| {})?.threads,
        1
    );
    assert_eq!(
        SledCheckpointer::salvage(restored, &salvaged, |_| {})?.threads,
        1
    );

    let checkpointer = SledCheckpointer::open(salvaged)?;
    assert_eq!(checkpointer.read("\u{1}log", 0..1).await?, records);
    assert_eq!(checkpointer.list_due(&["g".into()], 9).await?.len(), 1);
    Ok(())
}
