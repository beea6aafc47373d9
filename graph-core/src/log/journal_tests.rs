//! In what order and when the journal writes, and what a failed write leaves.

use futures_util::{FutureExt, poll};

use super::Journal;
use super::test_thread::{Database, count_of, count_to, no_records};
use crate::checkpoint::{Checkpointer, Phase};
use crate::clock::Time;
use crate::error::{Error, ErrorKind};
use crate::record::{Claim, Commit, CommitCause, Durability, Execution, Frontier, Record, Stop};
use crate::test_support::records::{claim, commit, step, timer};

fn append_step(journal: &Journal) {
    journal.append(step(&[0], "k", 1)).unwrap();
}

fn has_progress(journal: &Journal) -> bool {
    journal.with_progress(|progress| progress.has_begun(&[]))
}

/// How each way of appending and flushing fails.
async fn refusals(journal: &Journal) -> [ErrorKind; 5] {
    let mut commit = commit(CommitCause::Step);
    let results = [
        journal.check_open(),
        journal.append(step(&[0], "k", 1)),
        journal.append_root_commit(&mut commit).map(drop),
        journal.append_snapshot(count_of(0), Frontier::default()),
        journal.flush().await,
    ];
    results.map(|result| result.unwrap_err().kind())
}

#[tokio::test]
async fn a_flush_sends_all_that_was_appended_as_one_write() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    assert!(journal.is_stored());
    append_step(&journal);
    assert!(has_progress(&journal));
    assert!(database.writes().is_empty());

    journal.flush().await.unwrap();
    journal.flush().await.unwrap();
    assert_eq!(count_to(&journal, 1).0, 2);
    journal.persist().await.unwrap();
    assert_eq!(database.writes(), [vec![0, 1], vec![2]]);

    let summary = database.stored_summary().await;
    assert_eq!((summary.tip.next, summary.tip.writer), (3, 1));
    assert_eq!(summary.owner, database.owner());
}

#[tokio::test]
async fn records_appended_during_a_write_share_the_next_one() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    let held = database.acknowledgement.lock().await;
    let mut flushes = Vec::new();
    for _ in 0..3 {
        append_step(&journal);
        let mut flush = Box::pin(journal.flush());
        assert!(poll!(&mut flush).is_pending());
        flushes.push(flush);
    }
    assert_eq!(database.writes(), [[0, 1]]);

    drop(held);
    for flush in flushes {
        flush.await.unwrap();
    }
    assert_eq!(database.writes(), [[0, 1], [2, 3]]);
}

#[tokio::test]
async fn a_write_that_was_dropped_is_repeated_before_any_later_record() {
    for durability in [Durability::EveryStep, Durability::Pipelined] {
        let database = Database::new();
        let journal = database.begin(durability);
        let held = database.acknowledgement.lock().await;
        assert!(journal.flush().now_or_never().is_none());
        drop(held);

        count_to(&journal, 1);
        journal.persist().await.unwrap();
        if durability == Durability::Pipelined {
            journal.flush().await.unwrap();
        }
        assert_eq!(database.writes(), [[0], [0], [1]]);
        assert_eq!(database.head().await.unwrap().1.values, count_of(1));
    }
}

#[tokio::test]
async fn a_run_that_was_taken_over_writes_nothing_more() {
    for durability in [Durability::EveryStep, Durability::Pipelined] {
        let database = Database::new();
        let first = database.begin(durability);
        first.flush().await.unwrap();
        let second = database.take_over().await;
        count_to(&second, 2);
        second.flush().await.unwrap();

        count_to(&first, 1);
        let is_noticed_at_once = first.persist().await.is_err();
        assert_eq!(is_noticed_at_once, durability == Durability::EveryStep);
        assert_eq!(first.flush().await.unwrap_err().kind(), ErrorKind::Busy);
        // The first reason stays, also when the run ends.
        first.close();
        assert_eq!(refusals(&first).await, [ErrorKind::Busy; 5]);
        assert_eq!(database.writes(), [[0], [1], [1]]);
        assert_eq!(database.head().await.unwrap().1.values, count_of(2));
    }
}

#[tokio::test]
async fn a_closed_journal_has_handed_over_what_a_reader_finds() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    journal.append(Record::Claim(claim())).unwrap();
    count_to(&journal, 1);
    journal.append(timer(&[0], "k", 5)).unwrap();
    journal.append(Record::Stop(Stop::Paused)).unwrap();
    journal.flush().await.unwrap();

    let (position, execution) = journal.close();
    let (read_position, head) = database.head().await.unwrap();
    assert_eq!(position.summary, read_position.summary);
    assert_eq!(execution, head.execution);
    assert_eq!(refusals(&journal).await, [ErrorKind::Usage; 5]);
}

#[tokio::test]
async fn a_record_whose_check_fails_takes_no_number() {
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    let refused = journal.append_checked(step(&[0], "k", 1), || Err(Error::usage("no")));
    assert_eq!(refused.unwrap_err().reason(), "no");
    assert!(!has_progress(&journal));

    let accepted = journal.append_checked(step(&[0], "k", 1), || Ok(()));
    accepted.unwrap();
    journal.flush().await.unwrap();
    assert_eq!(database.writes(), [[0, 1]]);
}

#[tokio::test]
async fn a_pipelined_run_is_at_most_one_write_ahead() {
    let database = Database::new();
    let journal = database.begin(Durability::Pipelined);
    let held = database.acknowledgement.lock().await;
    journal.persist().now_or_never().unwrap().unwrap();
    tokio::task::yield_now().await;
    assert_eq!(database.writes(), [[0]]);

    append_step(&journal);
    let mut second = Box::pin(journal.persist());
    assert!(poll!(&mut second).is_pending());
    drop(held);
    second.await.unwrap();
    // This waits for the second write, and has nothing to send itself.
    journal.persist().await.unwrap();
    tokio::task::yield_now().await;
    assert_eq!(database.writes(), [[0], [1]]);
}

#[tokio::test]
async fn a_run_that_writes_at_its_stop_holds_back_at_most_8_mb() {
    let database = Database::new();
    let journal = database.begin(Durability::AtStop);
    let megabyte = "x".repeat(1 << 20);
    for megabytes in 1..=8 {
        journal.append(step(&[0], "k", &megabyte)).unwrap();
        journal.persist().await.unwrap();
        assert_eq!(database.writes().is_empty(), megabytes < 8);
    }
}

#[tokio::test]
async fn the_summary_follows_the_records() {
    let claim_at = |time| {
        Record::Claim(Claim {
            time: Time(time),
            ..claim()
        })
    };
    let subgraph_commit = Record::Commit(Commit {
        time: Time(3),
        ..Commit::empty(vec![1])
    });
    let timer_time = Some(Time(50));
    let stages = [
        (claim_at(2), Phase::Running, 2, None),
        (subgraph_commit, Phase::Running, 3, None),
        (timer(&[0], "k", 50), Phase::Running, 3, None),
        (Record::Stop(Stop::Paused), Phase::Paused, 3, timer_time),
        (claim_at(4), Phase::Running, 4, None),
        (Record::Stop(Stop::Edited), Phase::Paused, 4, timer_time),
        (Record::Stop(Stop::Cancelled), Phase::Cancelled, 4, None),
    ];
    let database = Database::new();
    let journal = database.begin(Durability::EveryStep);
    for (record, phase, updated, wake) in stages {
        journal.append(record).unwrap();
        journal.flush().await.unwrap();
        let summary = database.stored_summary().await;
        let found = (summary.phase, summary.updated, summary.wake);
        assert_eq!(found, (phase, Time(updated), wake));
    }
}

#[tokio::test]
async fn a_journal_without_a_checkpointer_keeps_progress_for_one_superstep() {
    let execution = Execution::default();
    let journal = Journal::new(None, no_records(), execution, 1, Durability::EveryStep);
    assert!(!journal.is_stored());
    for _ in 0..2 {
        append_step(&journal);
        journal.flush().await.unwrap();
        assert!(has_progress(&journal));
        journal.clear_progress();
        assert!(!has_progress(&journal));
    }
}
