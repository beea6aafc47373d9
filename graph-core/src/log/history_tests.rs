//! Pages of history, and what a checkpoint shows.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value as Json, json};

use super::test_thread::{Database, count_of, count_to};
use super::{CheckpointId, History};
use crate::State;
use crate::clock::Time;
use crate::error::ErrorKind;
use crate::record::{Commit, CommitCause, Durability, Frontier, Record};
use crate::test_support::records::{claim, commit, done, due, enter, set, value};

#[derive(State, Clone, Default)]
struct Counter {
    count: u64,
}

/// A thread that counts from 1 to 9, with snapshots after 2, 5 and 6. The user `ada` counts to 4,
/// and `bob` does the rest. It returns the ids of the checkpoints, oldest first.
async fn counting_thread() -> (Arc<Database>, Vec<CheckpointId>) {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    let mut ids = Vec::new();
    for (user, counts) in [("ada", 1..=4), ("bob", 5..=9)] {
        let mut claim = claim();
        claim.settings.metadata.insert("user".into(), value(user));
        journal.append(Record::Claim(claim)).unwrap();
        for count in counts {
            ids.push(count_to(&journal, count));
            if [2, 5, 6].contains(&count) {
                let snapshot = journal.append_snapshot(count_of(count), Frontier::default());
                snapshot.unwrap();
            }
        }
    }
    journal.flush().await.unwrap();
    (database, ids)
}

async fn counts(history: History) -> Vec<u64> {
    let page = history.await.unwrap();
    let states = page.iter().map(|entry| entry.state::<Counter>().unwrap());
    states.map(|state| state.count).collect()
}

#[tokio::test]
async fn every_page_is_the_same_slice_of_the_history_wherever_the_snapshots_are() {
    let (database, ids) = counting_thread().await;
    for limit in 0..=10 {
        let page = || database.history().limit(limit);
        let down_from = |newest: u64| (1..=newest).rev().take(limit).collect::<Vec<_>>();
        assert_eq!(counts(page()).await, down_from(9));
        for (count, &id) in (1..).zip(&ids) {
            assert_eq!(counts(page().up_to(id)).await, down_from(count));
            assert_eq!(counts(page().before(id)).await, down_from(count - 1));
        }
    }
}

#[tokio::test]
async fn a_full_page_reads_no_older_segment() {
    let (database, _) = counting_thread().await;
    let summary = database.stored_summary().await;
    let latest = database.reader().records(summary.base..summary.tip.next);
    let latest = latest.await.unwrap().into_iter();
    let records: Vec<_> = latest.map(|found| (found.number, found.record)).collect();
    database.replace(summary.base, &records).await;

    assert_eq!(counts(database.history().limit(3)).await, [9, 8, 7]);
    let error = database.history().limit(4).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
}

#[tokio::test]
async fn a_filter_on_metadata_applies_before_the_limit() {
    let (database, _) = counting_thread().await;
    let by = |user| database.history().metadata("user", user);
    assert_eq!(counts(by("bob")).await, [9, 8, 7, 6, 5]);
    assert_eq!(counts(by("ada").limit(3)).await, [4, 3, 2]);
    assert!(counts(by("ada").metadata("team", "a")).await.is_empty());

    let newest = &database.history().await.unwrap()[0];
    assert_eq!(json!(newest.metadata()), json!({ "user": "bob" }));
    assert_eq!(newest.values().to_json(), json!({ "count": 9 }));
}

#[tokio::test]
async fn an_unknown_thread_has_no_history() {
    assert!(Database::new().history().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_checkpoint_shows_what_made_it_and_what_follows() {
    let alone = |cause, count| Commit {
        writes: Some(vec![set("count", count)]),
        due: vec![due("a"), due("b")],
        ..commit(cause)
    };
    let parallel = Commit {
        time: Time(77),
        due: vec![due("c")],
        ..commit(CommitCause::Step)
    };
    let records = [
        Record::Commit(alone(CommitCause::Input, 1)),
        enter(&[0]),
        Record::Commit(Commit::empty(vec![0])),
        done(&[1], vec![set("count", 2)]),
        done(&[0], Vec::new()),
        Record::Commit(parallel),
        Record::Commit(alone(CommitCause::Edit, 3)),
        Record::Commit(alone(CommitCause::EditAs("c".into()), 4)),
    ];
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    for record in records {
        journal.append(record).unwrap();
    }
    journal.flush().await.unwrap();

    let history = database.history().await.unwrap();
    let mut shown = Vec::new();
    for entry in history.iter().rev() {
        let changes: Vec<(&str, Json)> = entry.changes().collect();
        let place = (entry.id(), entry.parent(), entry.superstep());
        shown.push(json!([place, entry.origin(), changes, entry.next()]));
    }
    let expected = [
        json!([[1, null, 1], "input", [["START", { "count": 1 }]], ["a", "b"]]),
        json!([[6, 1, 2], "step", [["a", {}], ["b", { "count": 2 }]], ["c"]]),
        json!([[7, 6, 2], "edit", [["START", { "count": 3 }]], ["c"]]),
        json!([[8, 7, 3], "edit", [["c", { "count": 4 }]], ["a", "b"]]),
    ];
    assert_eq!(shown, expected);
    assert_eq!(history[2].time(), SystemTime::from(Time(77)));
}

#[test]
fn an_id_is_read_back_from_its_text() {
    let id = CheckpointId(42);
    assert_eq!(id.to_string().parse::<CheckpointId>().unwrap(), id);
    let error = "latest".parse::<CheckpointId>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
}
