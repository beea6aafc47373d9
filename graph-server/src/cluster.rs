//! Shares runs between replicas, through graphile_worker.
//!
//! A job only names a run. The order of a thread's runs comes from the ledger, since a later job can
//! overtake a recovered one, and the checkpointer's claim fences a worker that wakes after its job
//! has gone to another.

use std::sync::{Arc, Weak};
use std::time::Duration;

use graphile_worker::{
    IntoTaskHandlerResult, JobKeyMode, JobSpec, LocalQueueConfig, TaskHandler, WorkerContext,
    WorkerOptions, WorkerRecoveryConfig, WorkerUtils,
};
use serde::{Deserialize, Serialize};
use stepgraph::{Error, ErrorKind, PostgresCheckpointer, Result, async_trait};

use crate::app::{App, Queue};

#[derive(Serialize, Deserialize)]
struct Job {
    thread: String,
    run: String,
}

impl TaskHandler for Job {
    const IDENTIFIER: &'static str = "stepgraph_run";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        if let Some(app) = context.get_ext::<Weak<App>>().and_then(Weak::upgrade) {
            // Its own task, so that the server's drain decides when it stops. The upkeep queues again what is left.
            let work = app
                .tasks
                .clone()
                .spawn(async move { crate::worker::work(&app, &self.thread, &self.run).await });
            work.await.map_err(|error| error.to_string())?;
        }
        Ok::<(), String>(())
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Storage, "the queue failed").caused_by(cause.to_string())
}

#[async_trait]
impl Queue for WorkerUtils {
    async fn add(&self, thread: &str, run: &str) -> Result<()> {
        // The only mode that leaves a job alone while it is being worked on.
        let spec = JobSpec {
            job_key: Some(run.into()),
            job_key_mode: Some(JobKeyMode::UnsafeDedupe),
            ..JobSpec::default()
        };
        self.add_job(
            Job {
                thread: thread.into(),
                run: run.into(),
            },
            spec,
        )
        .await
        .map(drop)
        .map_err(failed)
    }
}

pub(crate) async fn join(app: &Arc<App>, database: &PostgresCheckpointer) -> Result<()> {
    let silence = app.limits.silence;
    // Recovery is off by default, and without a local queue a worker takes only a few jobs a second.
    let recovery = WorkerRecoveryConfig::default()
        .heartbeat_interval(silence / 6)
        .sweep_interval(silence / 3)
        .sweep_threshold(silence)
        .recovery_delay(Duration::ZERO);
    let options = WorkerOptions::default()
        .database(database.pool())
        .schema("stepgraph_queue")
        .concurrency(app.limits.concurrency)
        .local_queue(LocalQueueConfig::default().with_size(app.limits.concurrency.min(16)))
        .poll_interval(Duration::from_millis(50))
        .worker_recovery(recovery)
        .listen_os_shutdown_signals(false)
        .shutdown_signal(app.draining.clone().cancelled_owned())
        .shutdown_grace_period(app.limits.drain)
        .add_extension(Arc::downgrade(app))
        .define_job::<Job>();
    let worker = options.init().await.map_err(failed)?;
    let _ = app.queue.set(Box::new(worker.create_utils()));
    let draining = app.draining.clone();
    app.tasks.spawn(async move {
        while let Err(error) = worker.run().await {
            tracing::warn!(%error, "the queue's worker stopped");
            if draining
                .run_until_cancelled(tokio::time::sleep(Duration::from_secs(1)))
                .await
                .is_none()
            {
                return;
            }
        }
    });
    Ok(())
}
