//! The rules for a checkpointer. Each assertion's message states the rule that it checks.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value as Json, json};

use super::data::{random_bytes, time_at};
use super::suite::{Suite, one_record};
use crate::checkpoint::{Checkpointer, Phase, Query, Records, Summary};
use crate::clock::Time;
use crate::error::{ErrorKind, Result};
use crate::record::Id;
use crate::value::Value;

/// A metadata key with characters that SQL and JSON have to escape.
const AWKWARD_KEY: &str = "it's \"\0\"";

/// Checks that a checkpointer stores, refuses, lists, notifies and deletes as the runtime expects.
///
/// # Panics
///
/// Panics at the first rule that the checkpointer breaks, with a message that names the rule.
pub async fn check_checkpointer(checkpointer: &impl Checkpointer) {
    let suite = Suite {
        checkpointer,
        graph: format!("conformance-{}", Id::random()),
    };
    suite.run().await.expect("no call should fail");
}

/// One of several writes that race to extend the same tip.
struct Rival {
    summary: Summary,
    records: Records,
}

impl Suite<'_> {
    async fn run(&self) -> Result<()> {
        self.records_come_back().await?;
        self.threads_with_similar_ids_stay_apart().await?;
        self.writes_follow_the_tip().await?;
        self.one_of_many_writers_wins().await?;
        self.rewrites_replace_and_deletes_remove().await?;

        let paused = self.create_paused_threads().await?;
        self.queries_select_threads(&paused).await?;
        self.woken_and_deleted_threads_are_not_due(&paused).await?;

        self.delete_all_threads().await?;

        self.check_waking().await
    }

    async fn records_come_back(&self) -> Result<()> {
        let records = records_of_many_sizes();
        let summary = self.summary("it's \"한글\" %_\\", records.len() as u64, 1);
        let stored_summary = self.checkpointer.summary(summary.id()).await?;
        assert_eq!(stored_summary, None, "a new thread has no summary");
        let stored = self.read_all(&summary).await?;
        assert!(stored.is_empty(), "a new thread has no records");

        self.append(None, &summary, &records).await?;
        let stored_summary = self.checkpointer.summary(summary.id()).await?;
        assert_eq!(
            stored_summary.as_ref(),
            Some(&summary),
            "summaries come back"
        );
        let stored = self.read_all(&summary).await?;
        assert!(stored == records, "records of any size come back");

        let stored = self.checkpointer.read(summary.id(), 2..5).await?;
        let expected: Records = records.within(2..5).collect();
        assert!(stored == expected, "a read has its start but not its end");
        Ok(())
    }

    async fn threads_with_similar_ids_stay_apart(&self) -> Result<()> {
        // The numbers pass 255, so that sorting them as text or by their low byte goes wrong.
        let mut records = Records::new();
        for number in 0..300_u64 {
            records.push(number, &number.to_be_bytes());
        }
        let short_id = self.summary("a", 300, 1);
        let long_id = self.summary("ab", 7, 1);
        self.append(None, &short_id, &records).await?;
        self.append(None, &long_id, &records_of_many_sizes())
            .await?;

        let stored = self.read_all(&short_id).await?;
        assert!(
            stored == records,
            "records are in order, and an id is no prefix of another"
        );
        Ok(())
    }

    async fn writes_follow_the_tip(&self) -> Result<()> {
        // Writer 1 stores `first` and then `second`. The other two are never stored.
        let first = self.summary("tip", 1, 1);
        let second = self.summary("tip", 2, 1);
        let rival_first = self.summary("tip", 1, 3);
        let rival_second = self.summary("tip", 2, 2);

        let result = self.append(Some(&first), &second, &one_record(1, 1)).await;
        assert!(is_refused(result), "a missing thread has no tip");

        self.append(None, &first, &one_record(0, 1)).await?;
        let result = self.append(None, &rival_first, &one_record(0, 9)).await;
        assert!(is_refused(result), "a thread is created once");
        let result = self
            .append(Some(&rival_first), &rival_second, &one_record(1, 9))
            .await;
        assert!(is_refused(result), "the writer is part of the tip");

        self.append(Some(&first), &second, &one_record(1, 2))
            .await?;
        let result = self.append(Some(&first), &second, &one_record(1, 2)).await;
        result.expect("an identical append succeeds");
        let result = self
            .append(Some(&first), &rival_second, &one_record(1, 9))
            .await;
        assert!(is_refused(result), "a stale tip is refused");

        let stored = self.read_all(&second).await?;
        let expected = Records::from_iter([(0, [1]), (1, [2])]);
        assert_eq!(
            stored, expected,
            "refused and repeated writes change nothing"
        );
        Ok(())
    }

    /// Eight writers race for each of a thread's first five records, so also for its creation.
    async fn one_of_many_writers_wins(&self) -> Result<()> {
        let mut latest: Option<Summary> = None;
        for number in 0..5 {
            let mut rivals = Vec::new();
            for writer in 1..=8_u8 {
                rivals.push(Rival {
                    summary: self.summary("race", number + 1, writer.into()),
                    records: one_record(number, writer),
                });
            }
            let appends = rivals
                .iter()
                .map(|rival| self.append(latest.as_ref(), &rival.summary, &rival.records));
            let results = join_all(appends).await;

            let mut winners = Vec::new();
            for (rival, result) in rivals.iter().zip(results) {
                if result.is_ok() {
                    winners.push(rival);
                }
            }
            assert_eq!(winners.len(), 1, "exactly one of several writers wins");
            let Rival { summary, records } = winners[0];
            let stored = self
                .checkpointer
                .read(summary.id(), number..u64::MAX)
                .await?;
            assert_eq!(&stored, records, "only its record stays");
            latest = Some(summary.clone());
        }
        Ok(())
    }

    async fn rewrites_replace_and_deletes_remove(&self) -> Result<()> {
        let old = self.summary("rewrite", 4, 1);
        let old_records: Records = (0..4)
            .map(|number| (number, random_bytes(10_000)))
            .collect();
        self.append(None, &old, &old_records).await?;

        let new = self.summary("rewrite", 4, 2);
        let new_records = Records::from_iter([(2, [7]), (3, [8])]);
        let result = self.rewrite(None, &new, &new_records).await;
        assert!(result.is_err(), "a rewrite checks the tip");
        self.rewrite(Some(&old), &new, &new_records).await?;
        let stored = self.read_all(&new).await?;
        assert_eq!(stored, new_records, "a rewrite replaces every record");

        let existed = self.checkpointer.delete(new.id()).await?;
        assert!(existed, "delete reports a thread that existed");
        let existed = self.checkpointer.delete(new.id()).await?;
        assert!(!existed, "delete reports one that did not");
        let stored = self.read_all(&new).await?;
        assert!(stored.is_empty(), "delete removes the records");

        self.rewrite(None, &new, &new_records).await?;
        let stored = self.read_all(&new).await?;
        assert_eq!(stored, new_records, "a rewrite can create a thread");
        Ok(())
    }

    /// Stores four paused threads, and returns their summaries in the order of their ids.
    ///
    /// | Index | Updated | Wakes | Metadata |
    /// |---|---|---|---|
    /// | 0 | 10 | 99 | `even` is false |
    /// | 1 | 20 | 98 | `even` is true, and the awkward key has the awkward value |
    /// | 2 | 30 | 97 | `even` is false |
    /// | 3 | 40 | 96 | `even` is true |
    async fn create_paused_threads(&self) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for (ordinal, name) in (1..).zip(["q1", "q2", "q3", "qé"]) {
            let mut summary = self.summary(name, 1, 1);
            summary.phase = Phase::Paused;
            summary.updated = Time(ordinal * 10);
            summary.wake = Some(Time(100 - ordinal));
            let metadata = &mut Arc::make_mut(&mut summary.header).metadata;
            metadata.insert("even".into(), Value::encode(&(ordinal % 2 == 0))?);
            if ordinal == 2 {
                metadata.insert(AWKWARD_KEY.into(), Value::encode(&awkward_value())?);
            }
            summaries.push(summary);
        }
        // They are stored in reverse, so that a listing in the order of creation would be wrong.
        for summary in summaries.iter().rev() {
            self.append(None, summary, &one_record(0, 0)).await?;
        }
        Ok(summaries)
    }

    async fn queries_select_threads(&self, paused: &[Summary]) -> Result<()> {
        let all = Query::new().graph(&self.graph).phase(Phase::Paused);
        self.assert_lists(&all, paused, "graph and phase, by id")
            .await?;

        let page = all.clone().after(paused[0].id()).limit(2);
        self.assert_lists(&page, &paused[1..3], "pages").await?;

        let even = all.clone().metadata("even", true);
        self.assert_lists(&even, [&paused[1], &paused[3]], "metadata")
            .await?;

        let awkward = even.metadata(AWKWARD_KEY, awkward_value());
        self.assert_lists(&awkward, [&paused[1]], "any key and value")
            .await?;

        let two_odd = all.clone().metadata("even", false).limit(2);
        let rule = "the limit comes after the conditions";
        self.assert_lists(&two_odd, [&paused[0], &paused[2]], rule)
            .await?;

        let by_age = all
            .clone()
            .updated_since(time_at(20))
            .updated_before(time_at(40));
        self.assert_lists(&by_age, &paused[1..3], "age").await?;

        let due = all.due_by(time_at(97));
        self.assert_lists(&due, &paused[2..], "due time, by id")
            .await?;

        let other_graph = due.graph("no such graph");
        self.assert_lists(&other_graph, [], "another graph").await
    }

    async fn woken_and_deleted_threads_are_not_due(&self, paused: &[Summary]) -> Result<()> {
        let woken = self.summary("qé", 2, 1);
        self.append(Some(&paused[3]), &woken, &one_record(1, 0))
            .await?;
        self.checkpointer.delete(paused[2].id()).await?;

        let query = Query::new().graph(&self.graph).due_by(time_at(97));
        let due = self.checkpointer.list(&query).await?;
        assert!(
            due.is_empty(),
            "woken and deleted threads are no longer due"
        );
        Ok(())
    }

    async fn delete_all_threads(&self) -> Result<()> {
        let query = Query::new().graph(&self.graph);
        for summary in self.checkpointer.list(&query).await? {
            self.checkpointer.delete(summary.id()).await?;
        }
        Ok(())
    }
}

/// Returns seven records, with sizes around and far beyond that of one of sled's chunks.
fn records_of_many_sizes() -> Records {
    let sizes = [1, 200, 4095, 4096, 4097, 8192, 300_000];
    (0..).zip(sizes.map(random_bytes)).collect()
}

/// Returns a metadata value that has a NUL, fields out of order, and more bytes than an index takes.
fn awkward_value() -> Json {
    json!({ "b": "\0", "a": [1, "x".repeat(9000)] })
}

/// Returns whether a write failed because the thread did not have the expected tip.
fn is_refused(result: Result<()>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::Busy)
}
