//! The tests that every [`Checkpointer`] and [`StoreBackend`] must pass.
//!
//! They use random names and remove what they wrote, so the database need not be empty.
//!
//! ```
//! # #[tokio::main] async fn main() {
//! use stepgraph::testing::conformance;
//!
//! let backend = stepgraph::MemoryCheckpointer::new();
//! conformance::check_checkpointer(&backend).await;
//! conformance::check_store(&backend).await;
//! # }
//! ```

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use serde_json::json;

use crate::checkpoint::{Checkpointer, Phase, Query, Records, Summary, Tip, Write};
use crate::clock::Time;
use crate::error::{ErrorKind, Result};
use crate::record::Id;
use crate::store::StoreBackend;
use crate::value::Value;

/// Checks a checkpointer.
///
/// # Panics
///
/// At the first rule that it breaks, which the message names.
pub async fn check_checkpointer(checkpointer: &impl Checkpointer) {
    let suite = Suite {
        checkpointer,
        graph: format!("conformance-{}", Id::random()),
    };
    let run = async {
        suite.records_come_back().await?;
        suite.writes_follow_the_tip().await?;
        suite.one_of_many_writers_wins().await?;
        suite.rewrites_and_deletes().await?;
        suite.queries().await?;
        for summary in checkpointer.list(&Query::new().graph(&suite.graph)).await? {
            checkpointer.delete(summary.id()).await?;
        }
        Result::<()>::Ok(())
    };
    run.await.expect("no call should fail");
}

struct Suite<'a> {
    checkpointer: &'a dyn Checkpointer,
    graph: String,
}

/// Bytes that do not compress or repeat by the chunk.
fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

impl Suite<'_> {
    fn summary(&self, name: &str, next: u64, writer: u64) -> Summary {
        Summary {
            tip: Tip { next, writer },
            ..Summary::new(&format!("{}/{name}", self.graph), &self.graph, Time(1))
        }
    }

    async fn append(
        &self,
        after: Option<&Summary>,
        summary: &Summary,
        records: &Records,
    ) -> Result<()> {
        self.checkpointer
            .append(Write {
                after: after.map(Summary::tip),
                records,
                summary,
            })
            .await
    }

    async fn all(&self, summary: &Summary) -> Result<Records> {
        self.checkpointer.read(summary.id(), 0..u64::MAX).await
    }

    async fn records_come_back(&self) -> Result<()> {
        let sizes = [1, 200, 4095, 4096, 4097, 8192, 300_000];
        let records: Records = (0..).zip(sizes.map(noise)).collect();
        let summary = self.summary("it's \"한글\" %_\\", records.len() as u64, 1);
        assert_eq!(
            self.checkpointer.summary(summary.id()).await?,
            None,
            "a new thread has no summary"
        );
        assert!(
            self.all(&summary).await?.is_empty(),
            "a new thread has no records"
        );
        self.append(None, &summary, &records).await?;
        assert_eq!(
            self.checkpointer.summary(summary.id()).await?.as_ref(),
            Some(&summary),
            "summaries come back"
        );
        assert!(
            self.all(&summary).await? == records,
            "records of any size come back"
        );
        let some = self.checkpointer.read(summary.id(), 2..5).await?;
        assert!(
            some == records.within(2..5).collect(),
            "a read has its start but not its end"
        );

        let many: Records = (0..300_u64)
            .map(|number| (number, number.to_be_bytes()))
            .collect();
        let (short, long) = (self.summary("a", 300, 1), self.summary("ab", 7, 1));
        self.append(None, &short, &many).await?;
        self.append(None, &long, &records).await?;
        assert!(
            self.all(&short).await? == many,
            "records are in order, and an id is no prefix of another"
        );
        Ok(())
    }

    async fn writes_follow_the_tip(&self) -> Result<()> {
        let record = |number, byte| Records::from_iter([(number, [byte])]);
        let [first, second, rival, stranger] =
            [(1, 1), (2, 1), (2, 2), (1, 3)].map(|(n, w)| self.summary("tip", n, w));
        let refused =
            |result: Result<()>| result.is_err_and(|error| error.kind() == ErrorKind::Busy);
        assert!(
            refused(self.append(Some(&first), &second, &record(1, 1)).await),
            "a missing thread has no tip"
        );
        self.append(None, &first, &record(0, 1)).await?;
        assert!(
            refused(self.append(None, &stranger, &record(0, 9)).await),
            "a thread is created once"
        );
        assert!(
            refused(self.append(Some(&stranger), &rival, &record(1, 9)).await),
            "the writer is part of the tip"
        );
        self.append(Some(&first), &second, &record(1, 2)).await?;
        self.append(Some(&first), &second, &record(1, 2))
            .await
            .expect("an identical append succeeds");
        assert!(
            refused(self.append(Some(&first), &rival, &record(1, 9)).await),
            "a stale tip is refused"
        );
        let expected = Records::from_iter([(0, [1]), (1, [2])]);
        assert_eq!(
            self.all(&second).await?,
            expected,
            "refused and repeated writes change nothing"
        );
        Ok(())
    }

    async fn one_of_many_writers_wins(&self) -> Result<()> {
        let mut tip = None;
        for number in 0..5 {
            let rivals: Vec<_> = (1..=8_u8)
                .map(|n| {
                    (
                        self.summary("race", number + 1, n.into()),
                        Records::from_iter([(number, [n])]),
                    )
                })
                .collect();
            let results = join_all(
                rivals
                    .iter()
                    .map(|(summary, records)| self.append(tip.as_ref(), summary, records)),
            )
            .await;
            let winners: Vec<_> = rivals
                .iter()
                .zip(results)
                .filter(|(_, result)| result.is_ok())
                .collect();
            assert_eq!(winners.len(), 1, "exactly one of several writers wins");
            let (summary, records) = winners[0].0;
            assert_eq!(
                &self
                    .checkpointer
                    .read(summary.id(), number..u64::MAX)
                    .await?,
                records,
                "only its record stays"
            );
            tip = Some(summary.clone());
        }
        Ok(())
    }

    async fn rewrites_and_deletes(&self) -> Result<()> {
        let (old, new) = (self.summary("rewrite", 4, 1), self.summary("rewrite", 4, 2));
        self.append(
            None,
            &old,
            &(0..4).map(|number| (number, noise(10_000))).collect(),
        )
        .await?;
        let records = Records::from_iter([(2, [7]), (3, [8])]);
        let rewrite = |after| {
            self.checkpointer.rewrite(Write {
                after,
                records: &records,
                summary: &new,
            })
        };
        assert!(rewrite(None).await.is_err(), "a rewrite checks the tip");
        rewrite(Some(old.tip)).await?;
        assert_eq!(
            self.all(&new).await?,
            records,
            "a rewrite replaces every record"
        );
        assert!(
            self.checkpointer.delete(new.id()).await?,
            "delete reports a thread that existed"
        );
        assert!(
            !self.checkpointer.delete(new.id()).await?,
            "delete reports one that did not"
        );
        assert!(
            self.all(&new).await?.is_empty(),
            "delete removes the records"
        );
        rewrite(None).await?;
        assert_eq!(
            self.all(&new).await?,
            records,
            "a rewrite can create a thread"
        );
        Ok(())
    }

    async fn queries(&self) -> Result<()> {
        let (key, value) = (
            "it's \"\0\"",
            json!({ "b": "\0", "a": [1, "x".repeat(9000)] }),
        );
        let mut summaries = ["q1", "q2", "q3", "qé"].map(|name| self.summary(name, 1, 1));
        for (summary, n) in summaries.iter_mut().zip(1..) {
            (summary.phase, summary.updated, summary.wake) =
                (Phase::Paused, Time(n * 10), Some(Time(100 - n)));
            let metadata = &mut Arc::make_mut(&mut summary.about).metadata;
            metadata.insert("even".into(), Value::encode(&(n % 2 == 0))?);
            metadata.extend((n == 2).then_some((key.into(), Value::encode(&value)?)));
        }
        for summary in summaries.iter().rev() {
            self.append(None, summary, &Records::from_iter([(0, [0])]))
                .await?;
        }
        let at = |micros| UNIX_EPOCH + Duration::from_micros(micros);
        let paused = || Query::new().graph(&self.graph).phase(Phase::Paused);
        let cases: [(Query, &[usize], &str); 8] = [
            (paused(), &[0, 1, 2, 3], "graph and phase, by id"),
            (paused().after(summaries[0].id()).limit(2), &[1, 2], "pages"),
            (paused().metadata("even", true), &[1, 3], "metadata"),
            (
                paused().metadata("even", true).metadata(key, value),
                &[1],
                "any key and value",
            ),
            (
                paused().metadata("even", false).limit(2),
                &[0, 2],
                "the limit comes after the conditions",
            ),
            (
                paused().updated_since(at(20)).updated_before(at(40)),
                &[1, 2],
                "age",
            ),
            (paused().due_by(at(97)), &[2, 3], "due time, by id"),
            (
                paused().graph("no such graph").due_by(at(97)),
                &[],
                "another graph",
            ),
        ];
        for (query, expected, rule) in cases {
            let expected: Vec<_> = expected
                .iter()
                .map(|&index| summaries[index].clone())
                .collect();
            assert!(
                self.checkpointer.list(&query).await? == expected,
                "listing by {rule}"
            );
        }
        let woken = self.summary("qé", 2, 1);
        self.append(Some(&summaries[3]), &woken, &Records::from_iter([(1, [0])]))
            .await?;
        self.checkpointer.delete(summaries[2].id()).await?;
        let due = self
            .checkpointer
            .list(&Query::new().graph(&self.graph).due_by(at(97)))
            .await?;
        assert!(
            due.is_empty(),
            "woken and deleted threads are no longer due"
        );
        Ok(())
    }
}

/// Checks a store's back end.
///
/// # Panics
///
/// At the first rule that it breaks, which the message names.
pub async fn check_store(store: &impl StoreBackend) {
    let prefix = format!("conformance-{}\x01", Id::random());
    let key = |name: &[u8]| [prefix.as_bytes(), name].concat();
    let at = |micros| UNIX_EPOCH + Duration::from_micros(micros);
    let run = async {
        let keys = [
            &b"a"[..],
            b"a\0",
            b"a\0\0",
            b"a\0b",
            b"a\x01",
            b"ab",
            "é".as_bytes(),
            &[0xF0; 350],
        ]
        .map(key);
        for (key, size) in keys
            .iter()
            .zip([1, 4088, 4089, 9000, 300_000, 2, 3, 4])
            .rev()
        {
            assert_eq!(store.get(key).await?, None, "a new key has no value");
            store.put(key, noise(size), None).await?;
            assert!(
                store.get(key).await? == Some(noise(size)),
                "values of any size come back"
            );
        }
        store.put(&keys[4], vec![7], None).await?;
        let all = store.scan(&key(b""), &key(b"\xFF"), usize::MAX).await?;
        assert!(
            all.iter().map(|(key, _)| key).eq(&keys),
            "a scan is in byte order"
        );
        assert_eq!(all[4].1, [7], "a shorter value replaces a longer one");
        assert!(
            store.scan(&keys[1], &keys[3], 9).await? == all[1..3],
            "a scan has its start but not its end"
        );
        assert!(
            store.scan(&keys[1], &keys[6], 3).await? == all[1..4],
            "a scan has a limit"
        );

        for (key, expires) in [
            (0, Some(at(5))),
            (1, Some(at(6))),
            (2, Some(at(5))),
            (2, None),
        ] {
            store.put(&keys[key], vec![1], expires).await?;
        }
        assert_eq!(
            store.sweep(at(5)).await?,
            1,
            "a sweep removes what has expired, and no more"
        );
        assert!(
            !store.remove(&keys[0]).await?,
            "remove reports a key that was not there"
        );
        for key in &keys[1..] {
            assert!(
                store.remove(key).await?,
                "remove reports a key that was there, and takes no other"
            );
            assert_eq!(store.get(key).await?, None, "a removed key has no value");
        }
        Result::<()>::Ok(())
    };
    run.await.expect("no call should fail");
}
