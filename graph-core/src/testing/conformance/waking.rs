//! The rules for finding threads that need attention: listing those that are due, listing
//! children, and subscribing. A checkpointer that keeps the default methods passes them.

use std::sync::Arc;
use std::time::Duration;

use super::suite::{Suite, one_record};
use crate::checkpoint::{Phase, Query, Summary, ThreadChange, ThreadChanges, list_matching};
use crate::clock::Time;
use crate::error::Result;
use crate::record::Parent;

/// How long a change may take to arrive before it counts as never reported.
const PATIENCE: Duration = Duration::from_secs(60);

impl Suite<'_> {
    pub(super) async fn check_waking(&self) -> Result<()> {
        self.due_threads_come_earliest_first().await?;
        self.internal_logs_are_listed_only_on_request().await?;
        self.children_are_listed_by_parent().await?;
        self.subscribers_hear_of_stops_wakes_and_deletes().await
    }

    async fn due_threads_come_earliest_first(&self) -> Result<()> {
        let graphs = ["a", "b", "c"].map(|name| format!("{}-{name}", self.graph));
        let [a, b, c] = &graphs;
        let id = |number| format!("{}/{number}", self.graph);
        let mut threads = [
            sleeper(b, &id(5), Some(10)),
            sleeper(a, &id(3), Some(256)),
            sleeper(b, &id(4), Some(256)),
            sleeper(a, &id(1), Some(Time::LATEST.0)),
            sleeper(a, &id(2), None),
            sleeper(c, &id(6), Some(1)),
        ];
        threads[1].phase = Phase::Done;
        for summary in threads.iter().rev() {
            self.append(None, summary, &one_record(0, 0)).await?;
        }
        let due = self.checkpointer.list_due(&graphs[..2], usize::MAX).await?;
        assert_eq!(due, threads[..4], "due threads come by time, then by id");
        let named_twice = [b.clone(), a.clone(), b.clone()];
        let due = self.checkpointer.list_due(&named_twice, 2).await?;
        assert_eq!(due, threads[..2], "the limit keeps the earliest");
        let due = self.checkpointer.list_due(&[], 9).await?;
        assert_eq!(due, [], "no graphs have no due threads");
        let due = self.checkpointer.list_due(&graphs, 0).await?;
        assert_eq!(due, [], "a limit of 0 lists nothing");

        let moved = next_write(&threads[0], Some(300));
        self.append(Some(&threads[0]), &moved, &one_record(1, 0))
            .await?;
        let woken = next_write(&threads[1], None);
        self.rewrite(Some(&threads[1]), &woken, &one_record(1, 0))
            .await?;
        self.checkpointer.delete(threads[3].id()).await?;
        let due = self.checkpointer.list_due(&graphs[..2], 9).await?;
        let expected = [threads[2].clone(), moved];
        assert_eq!(due, expected, "writes and deletes change what is due");

        for summary in &threads {
            self.checkpointer.delete(summary.id()).await?;
        }
        Ok(())
    }

    async fn internal_logs_are_listed_only_on_request(&self) -> Result<()> {
        let graph = format!("\u{1}{}", self.graph);
        let log = sleeper(&graph, &format!("{graph}/log"), Some(7));
        self.append(None, &log, &one_record(0, 0)).await?;

        let first = Query::new().after(&graph).limit(1);
        let listed = list_matching(self.checkpointer, &first).await?;
        assert!(!listed.contains(&log), "a listing leaves out internal logs");
        let listed = list_matching(self.checkpointer, &first.with_internal()).await?;
        assert!(listed.contains(&log), "internal logs can be asked for");
        self.assert_lists(&Query::new().graph(&graph), [&log], "an internal graph")
            .await?;
        let due = self.checkpointer.list_due(&[graph], 9).await?;
        assert!(due.iter().eq([&log]), "an internal log can be due");

        self.checkpointer.delete(log.id()).await?;
        Ok(())
    }

    async fn children_are_listed_by_parent(&self) -> Result<()> {
        let id = |name| format!("{}/{name}", self.graph);
        let mut threads = Vec::new();
        for (name, parent) in [("1", "x"), ("2", "p"), ("3", "x"), ("4", "p"), ("5", "p")] {
            let mut child = sleeper(&self.graph, &id(name), None);
            Arc::make_mut(&mut child.header).parent = Some(Parent {
                thread: id(parent),
                ..Parent::default()
            });
            self.append(None, &child, &one_record(0, 0)).await?;
            threads.push(child);
        }

        let query = Query::new().graph(&self.graph).parent(id("p")).limit(2);
        let listed = list_matching(self.checkpointer, &query).await?;
        let expected = [&threads[1], &threads[3]];
        assert!(listed.iter().eq(expected), "listing by parent");

        for summary in &threads {
            self.checkpointer.delete(summary.id()).await?;
        }
        Ok(())
    }

    async fn subscribers_hear_of_stops_wakes_and_deletes(&self) -> Result<()> {
        let Some(mut changes) = self.checkpointer.subscribe() else {
            // Subscriptions are optional: the runtime polls a checkpointer that has none.
            return Ok(());
        };
        let mut running = sleeper(&self.graph, &self.graph, None);
        running.phase = Phase::Running;
        let timed = next_write(&running, Some(5));
        let mut stopped = next_write(&timed, None);
        stopped.phase = Phase::Done;
        let refused = next_write(&running, Some(6));
        let thread = running.id();

        self.append(None, &running, &one_record(0, 0)).await?;
        self.append(Some(&running), &timed, &one_record(1, 0))
            .await?;
        let heard = next_change(&mut changes, thread).await;
        let rule = "a write with a wake time is reported, and a step is not";
        assert_eq!(heard, ThreadChange::written(&timed), "{rule}");

        self.rewrite(Some(&timed), &stopped, &one_record(2, 0))
            .await?;
        let heard = next_change(&mut changes, thread).await;
        assert_eq!(heard, ThreadChange::written(&stopped), "a stop is reported");

        let result = self.append(None, &refused, &one_record(1, 0)).await;
        assert!(result.is_err(), "a thread is created once");
        self.checkpointer.delete(thread).await?;
        let heard = next_change(&mut changes, thread).await;
        let rule = "a delete is reported, and a refused write is not";
        assert!(matches!(heard, ThreadChange::Deleted { .. }), "{rule}");
        Ok(())
    }
}

/// Makes the summary of a paused thread with one record.
fn sleeper(graph: &str, id: &str, wake: Option<u64>) -> Summary {
    let mut summary = Summary::new(id, graph, Time(1));
    summary.tip.next = 1;
    summary.tip.writer = 1;
    summary.phase = Phase::Paused;
    summary.wake = wake.map(Time);
    summary
}

/// Returns the summary after a write that adds one record and sets the wake time.
fn next_write(summary: &Summary, wake: Option<u64>) -> Summary {
    let mut next = summary.clone();
    next.tip.next += 1;
    next.wake = wake.map(Time);
    next
}

/// Waits for the next change to `wanted`. Others may be using the database too.
async fn next_change(changes: &mut ThreadChanges, wanted: &str) -> ThreadChange {
    loop {
        let change = tokio::time::timeout(PATIENCE, changes.next()).await;
        let change = change.expect("a subscriber hears of a change");
        if let ThreadChange::Written { thread, .. } | ThreadChange::Deleted { thread } = &change
            && thread == wanted
        {
            return change;
        }
    }
}
