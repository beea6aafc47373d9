//! What nobody asks for: waking threads, finishing runs that were cut off, and tidying.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use stepgraph::{Phase, Query, Result, Summary};

use crate::app::App;
use crate::ledger::{Entry, Mark, Options, Order};
use crate::objects::{Run, RunStatus, timestamp};
use crate::owner::ThreadId;
use crate::worker::dispatch;

const TICK: Duration = Duration::from_millis(250);

/// In ticks.
const QUEUE_EVERY: u32 = 8;
const SWEEP_EVERY: u32 = 240;

/// Runs until the server drains, and outlasts database errors.
pub(crate) async fn keep_up(app: Arc<App>) {
    for tick in (0..SWEEP_EVERY).cycle() {
        if let Err(error) = once(&app, tick).await {
            tracing::warn!(%error, "the upkeep failed");
        }
        if app
            .draining
            .run_until_cancelled(tokio::time::sleep(TICK))
            .await
            .is_none()
        {
            return;
        }
    }
}

async fn once(app: &Arc<App>, tick: u32) -> Result<()> {
    if app.is_shared() && !app.live.lock().is_empty() {
        for run in app.ledger.all_cancelled().await? {
            app.live
                .lock()
                .get(&run)
                .inspect(|live| live.control.cancel());
        }
    }
    let due = app
        .checkpointer
        .list(&Query::new().due_by(SystemTime::now()))
        .await?;
    futures_util::future::try_join_all(
        due.iter()
            .map(|thread| adopt(app, thread, entry_when_due(thread))),
    )
    .await?;
    if tick.is_multiple_of(QUEUE_EVERY) {
        let (orders, mut seen) = (app.ledger.queue(None).await?, HashSet::new());
        app.metrics.open.set(orders.len() as i64);
        let cancelled: HashSet<_> = app.ledger.all_cancelled().await?.into_iter().collect();
        // Each thread's first run, the one that has begun if that is another, and those to be cancelled.
        for order in &orders {
            let (thread, run) = (order.thread.key(), &order.run.run_id);
            let is_due = seen.insert(thread.clone()) || cancelled.contains(run);
            let mark = async || {
                Result::Ok(
                    app.checkpointer
                        .summary(&thread)
                        .await?
                        .as_ref()
                        .and_then(Mark::of),
                )
            };
            if !app.live.lock().contains_key(run)
                && (is_due || mark().await?.is_some_and(|mark| mark.run == *run))
            {
                dispatch(app, &thread, run).await;
            }
        }
        app.feeds.expire();
    }
    if tick == 0 {
        app.store.sweep().await?;
    }
    Ok(())
}

fn entry_when_due(thread: &Summary) -> Entry {
    // A child has no mark of its owner, and must not run with another's store.
    if thread.phase() == Phase::Queued && thread.parent().is_none() {
        Entry::Recover
    } else {
        Entry::Wake
    }
}

/// Takes up the runs that another program left unfinished in this database.
pub(crate) async fn recover(app: &Arc<App>) -> Result<()> {
    for phase in [Phase::Running, Phase::Drained] {
        for thread in app.checkpointer.list(&Query::new().phase(phase)).await? {
            adopt(app, &thread, Entry::Recover).await?;
        }
    }
    Ok(())
}

/// Makes a run for a thread that has none. Its id follows from the thread's tip, so that replicas
/// make the same one, and one that fails is not made again.
async fn adopt(app: &Arc<App>, summary: &Summary, entry: Entry) -> Result<()> {
    let key = summary.id();
    if !app.graphs.contains_key(summary.graph()) {
        return Ok(());
    }
    let _turn = app.admissions.lock(key).await;
    let hash = Sha256::digest(format!(
        "{key} {} {}",
        summary.tip().next(),
        summary.tip().writer()
    ));
    let run_id = uuid::Builder::from_slice(&hash[..16])
        .map(|id| id.into_uuid().to_string())
        .unwrap_or_default();
    if !app.ledger.queue(Some(key)).await?.is_empty()
        || app
            .ledger
            .ended(key, &run_id)
            .await?
            .is_some_and(|ended| ended.run.status != RunStatus::Interrupted)
        || app
            .checkpointer
            .summary(key)
            .await?
            .is_none_or(|now| now.tip() != summary.tip())
    {
        return Ok(());
    }
    // A thread that was copied to another id has kept its mark.
    let owner = Mark::of(summary)
        .map(|mark| mark.owner)
        .filter(|owner| key.starts_with(&owner.prefix()));
    let owner = owner.unwrap_or_default();
    let thread = ThreadId {
        id: key[owner.prefix().len()..].into(),
        owner,
    };
    let now = timestamp(SystemTime::now());
    let run = Run {
        run_id,
        thread_id: thread.id.clone(),
        assistant_id: summary.graph().into(),
        created_at: now.clone(),
        updated_at: now,
        metadata: Default::default(),
        multitask_strategy: Default::default(),
        status: RunStatus::Pending,
    };
    let options = Options {
        modes: ["values", "updates"].map(String::from).into(),
        ..Options::default()
    };
    let order = Order {
        run,
        thread,
        entry,
        options,
    };
    app.ledger.open(&order).await?;
    app.metrics.open.inc();
    dispatch(app, key, &order.run.run_id).await;
    Ok(())
}
