//! When snapshots are taken.

use super::Journal;
use super::snapshot::{ReadCost, snapshot_records};
use super::test_thread::{Database, count_of, count_to, snapshot_of};
use crate::error::ErrorKind;
use crate::record::{self, CommitCause, Durability, Fields, Frontier, Record};
use crate::test_support::records::{commit, step, value};

const KB: usize = 1024;

fn state_of(size: usize) -> Fields {
    Fields::from([("text".into(), value("x".repeat(size)))])
}

/// Appends a superstep that takes about `size` bytes, and returns whether a snapshot is due.
fn grow_by(journal: &Journal, size: usize) -> bool {
    journal.append(step(&[0], "k", "x".repeat(size))).unwrap();
    let committed = journal.append_root_commit(&mut commit(CommitCause::Step));
    committed.unwrap().snapshot_is_due
}

/// Offers a state of `size` bytes, and returns whether it became the latest snapshot.
async fn is_taken(database: &Database, journal: &Journal, size: usize) -> bool {
    journal
        .offer_snapshot(state_of(size), Frontier::default())
        .unwrap();
    journal.flush().await.unwrap();
    database.stored_summary().await.base > 0
}

#[test]
fn a_snapshot_is_due_past_64_kb_and_past_four_times_the_last_one() {
    for (last, threshold) in [(0, 64 * KB), (16 * KB, 64 * KB), (50 * KB, 200 * KB)] {
        // A record counts as 100 bytes more than its size.
        let due_after = |size: usize| {
            let mut cost = ReadCost::of_snapshot(last);
            cost.add_record(size - 100);
            assert_eq!(cost.total(), last + size);
            cost.snapshot_is_due()
        };
        assert!(!due_after(threshold));
        assert!(due_after(threshold + 1));
    }
}

#[tokio::test]
async fn a_snapshot_that_halves_the_read_is_taken() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    assert!(!grow_by(&journal, 60 * KB));
    assert!(grow_by(&journal, 20 * KB));
    assert!(is_taken(&database, &journal, 39 * KB).await);
    assert_eq!(database.head().await.unwrap().1.values, state_of(39 * KB));
    assert!(!grow_by(&journal, 150 * KB));
    assert!(grow_by(&journal, 10 * KB));
}

#[tokio::test]
async fn a_snapshot_that_saves_less_is_put_off() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    assert!(grow_by(&journal, 80 * KB));
    assert!(!is_taken(&database, &journal, 42 * KB).await);
    // The next is due when the log has five times the size of the state.
    assert!(!grow_by(&journal, 125 * KB));
    assert!(grow_by(&journal, 10 * KB));
}

#[test]
fn a_postponed_snapshot_is_due_again_when_the_log_has_grown_fivefold() {
    let journal = Database::new().begin(Durability::EveryStep);
    assert!(grow_by(&journal, 80 * KB));
    journal.postpone_snapshot();
    assert!(!grow_by(&journal, 315 * KB));
    assert!(grow_by(&journal, 10 * KB));
}

#[tokio::test]
async fn the_next_run_counts_on_from_what_it_has_read() {
    let database = Database::new();
    let first = database.begin(Durability::EveryStep);
    first
        .append_snapshot(state_of(20 * KB), Frontier::default())
        .unwrap();
    grow_by(&first, 50 * KB);
    first.flush().await.unwrap();

    let second = database.take_over().await;
    assert!(!grow_by(&second, 25 * KB));
    assert!(grow_by(&second, 10 * KB));
}

#[tokio::test]
async fn each_snapshot_points_to_the_one_before() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    for count in 1..=2 {
        count_to(&journal, count);
        journal
            .append_snapshot(count_of(count), Frontier::default())
            .unwrap();
    }
    let last = count_to(&journal, 3);
    journal.flush().await.unwrap();

    let reader = database.reader();
    let summary = database.stored_summary().await;
    let ranges = reader.segment_ranges(&summary).await.unwrap();
    assert_eq!(ranges, [0..2, 2..4, 4..6]);
    assert_eq!(reader.base_of(last).await.unwrap(), 4);
    assert_eq!(database.head().await.unwrap().1.execution.step, 3);
}

#[test]
fn a_small_snapshot_is_one_record_under_the_number_that_it_is_given() {
    let snapshot = snapshot_of(count_of(1));
    let records = snapshot_records(snapshot.clone(), |count| Some(10 - count)).unwrap();
    let [(9, bytes)] = records.iter().collect::<Vec<_>>()[..] else {
        panic!("{records:?}");
    };
    let stored: Record = record::unseal(bytes, 9).unwrap();
    assert_eq!(stored, Record::Snapshot(Box::new(snapshot.clone())));

    let no_room = snapshot_records(snapshot, |_| None).unwrap_err();
    assert_eq!(no_room.kind(), ErrorKind::Usage);
}

#[test]
fn a_snapshot_too_large_for_a_record_is_split_and_only_its_last_part_says_so() {
    let snapshot = snapshot_of(state_of(record::MAX_RECORD));
    let records = snapshot_records(snapshot, |count| Some(10 - count)).unwrap();
    let mut parts = Vec::new();
    for (number, bytes) in records.iter() {
        let Record::Part { last, .. } = record::unseal(bytes, number).unwrap() else {
            panic!("record {number} is not a part");
        };
        parts.push((number, last));
    }
    assert_eq!(parts, [(8, false), (9, true)]);
}
