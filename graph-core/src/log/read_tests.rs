//! What a reader makes of gaps, of snapshots in parts, and of a thread that is pruned under it.

use std::sync::Arc;

use super::test_thread::{Database, THREAD, count_of, count_to, snapshot_of};
use super::{CheckpointId, Reader};
use crate::error::{ErrorKind, Result};
use crate::record::{self, Commit, CommitCause, Durability, MAX_SNAPSHOT, Record, Snapshot};
use crate::test_support::records::{commit, enter};

/// The snapshot 0, the checkpoint 1, a subgraph's records 2 and 3, and the checkpoint 4.
async fn thread() -> Arc<Database> {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    count_to(&journal, 1);
    journal.append(enter(&[0])).unwrap();
    let inner = Record::Commit(Commit::empty(vec![0]));
    journal.append(inner).unwrap();
    count_to(&journal, 2);
    journal.flush().await.unwrap();
    database
}

async fn stored_records(database: &Database) -> Vec<(u64, Record)> {
    let records = database.reader().records(0..5).await.unwrap().into_iter();
    records.map(|found| (found.number, found.record)).collect()
}

/// `snapshot` as two parts, of which the second has the number `last`.
fn in_parts(snapshot: &Snapshot, last: u64) -> Vec<(u64, Record)> {
    let mut whole = Vec::new();
    record::seal(snapshot, 0, MAX_SNAPSHOT, &mut whole).unwrap();
    let (front, back) = whole.split_at(whole.len() / 2);
    let part = |number, bytes: &[u8]| {
        let record = Record::Part {
            bytes: bytes.into(),
            last: number == last,
        };
        (number, record)
    };
    vec![part(last - 1, front), part(last, back)]
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, reason: &str) {
    let error = result.err().expect("an error");
    assert_eq!((error.kind(), error.thread()), (kind, Some(THREAD)));
    assert!(error.reason().contains(reason), "{error}");
}

#[tokio::test]
async fn a_missing_record_is_named_wherever_it_is() {
    for missing in 0..5 {
        let database = thread().await;
        let summary = database.stored_summary().await;
        let mut records = stored_records(&database).await;
        records.remove(missing);
        database.replace(0, &records).await;

        let reason = format!("record {missing}: is missing");
        let head = database.reader().head(summary).await;
        assert_fails(head, ErrorKind::Damaged, &reason);
    }
}

#[tokio::test]
async fn a_segment_begins_with_a_snapshot_that_points_backwards() {
    let pointing_to = |previous| {
        Record::Snapshot(Box::new(Snapshot {
            previous: Some(previous),
            ..snapshot_of(count_of(0))
        }))
    };
    let database = Database::new();
    let no_snapshot = Record::Commit(commit(CommitCause::Step));
    for first in [no_snapshot, pointing_to(5), pointing_to(6)] {
        database.replace(5, &[(5, first)]).await;
        let reason = "record 5: should begin a snapshot";
        assert_fails(database.head().await, ErrorKind::Damaged, reason);
    }
    database.replace(5, &[(5, pointing_to(4))]).await;
    assert_eq!(database.head().await.unwrap().1.values, count_of(0));
}

#[tokio::test]
async fn only_a_commit_of_the_root_graph_is_a_checkpoint() {
    let database = thread().await;
    let reader = database.reader();
    for (id, count) in [(1, 1), (4, 2)] {
        let fold = reader.checkpoint(CheckpointId(id)).await.unwrap();
        assert_eq!(fold.values(), count_of(count));
    }
    let empty = reader.checkpoint(CheckpointId::EMPTY).await.unwrap();
    assert!(empty.execution.head.is_none());
    for id in [2, 3, 5, u64::MAX] {
        let found = reader.checkpoint(CheckpointId(id)).await;
        assert_fails(found, ErrorKind::NotFound, &format!("no checkpoint {id}"));
    }
    let before_subgraph_commit = database.history().before(CheckpointId(3)).await;
    assert_fails(before_subgraph_commit, ErrorKind::NotFound, "checkpoint 3");
}

#[tokio::test]
async fn a_snapshot_is_a_checkpoint_only_in_the_place_of_its_commit() {
    let database = thread().await;
    let (_, head) = database.head().await.unwrap();
    for (number, is_checkpoint) in [(4, true), (5, false)] {
        let whole = vec![(number, Record::Snapshot(Box::new(head.clone())))];
        for records in [whole, in_parts(&head, number)] {
            database.replace(records[0].0, &records).await;
            assert_eq!(database.head().await.unwrap().1, head);
            let found = database.reader().checkpoint(CheckpointId(number)).await;
            assert_eq!(found.is_ok(), is_checkpoint);
            let history = database.history().await.unwrap();
            assert_eq!(history.len(), usize::from(is_checkpoint));
        }
    }
}

#[tokio::test]
async fn parts_that_do_not_add_up_are_damage() {
    let database = Database::new();
    let mut records = in_parts(&snapshot_of(count_of(0)), 1);
    records.remove(0);
    database.replace(1, &records).await;
    assert_fails(database.head().await, ErrorKind::Damaged, "record 1");
}

#[tokio::test]
async fn a_reader_follows_a_thread_that_is_pruned_after_its_summary_was_read() {
    let database = thread().await;
    let stale = database.stored_summary().await;
    let (_, head) = database.head().await.unwrap();
    let pruned = Record::Snapshot(Box::new(head.clone()));
    database.replace(4, &[(4, pruned)]).await;

    let (position, found) = database.reader().head(stale).await.unwrap();
    assert_eq!(found, head);
    assert_eq!(position.summary.base, 4);
}

#[tokio::test]
async fn a_thread_that_has_only_become_shorter_is_damaged() {
    let database = thread().await;
    let stale = database.stored_summary().await;
    let records = stored_records(&database).await;
    database.replace(0, &records[..2]).await;
    let head = database.reader().head(stale).await;
    assert_fails(head, ErrorKind::Damaged, "record 2: is missing");
}

#[tokio::test]
async fn an_unknown_thread_differs_from_an_invalid_id() {
    let database = Database::new();
    let reader = database.reader();
    assert_eq!(reader.summary().await.unwrap(), None);
    let unknown = reader.existing_summary().await;
    assert_fails(unknown, ErrorKind::NotFound, "does not exist");

    let invalid = Reader {
        thread: "",
        ..reader
    };
    assert_eq!(
        invalid.summary().await.unwrap_err().kind(),
        ErrorKind::Usage
    );
}
