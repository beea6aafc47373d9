//! An engine that runs beside a workload, and a way to see its threads end.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use stepgraph::checkpoint::ThreadChange;
use stepgraph::{Checkpointer, Control, Data, Engine, Phase, Workflow};
use tokio::task::JoinHandle;

/// A workload fails if a thread has not ended after this long.
const END_TIMEOUT: Duration = Duration::from_secs(120);

/// A running engine with one workflow.
pub(crate) struct Serving<I: Data, O: Data> {
    pub engine: Engine,
    /// The workflow, on the engine's database.
    pub workflow: Workflow<I, O>,
    database: Arc<dyn Checkpointer>,
    control: Control,
    task: JoinHandle<stepgraph::Result<()>>,
}

impl<I: Data, O: Data> Serving<I, O> {
    pub(crate) fn begin(database: Arc<dyn Checkpointer>, workflow: Workflow<I, O>) -> Self {
        let control = Control::new();
        let engine = Engine::new(database.clone())
            .graph(workflow.graph().clone())
            .control(&control);
        let running = engine.clone();
        Self {
            engine,
            workflow: workflow.with_checkpointer(database.clone()),
            database,
            control,
            task: tokio::spawn(async move { running.run().await }),
        }
    }

    /// Does `action`, waits until the engine has run the thread to its end, and reads its output.
    pub(crate) async fn output_after<T>(
        &self,
        id: &str,
        action: impl IntoFuture<Output = stepgraph::Result<T>>,
    ) -> Result<O> {
        let mut changes = self.database.subscribe().context("no notices of changes")?;
        action.await?;
        loop {
            let change = tokio::time::timeout(END_TIMEOUT, changes.next()).await;
            match change.with_context(|| format!("thread {id} did not end"))? {
                ThreadChange::Written { thread, phase, .. }
                    if thread == id && phase != Phase::Paused => {}
                ThreadChange::Missed => {}
                _ => continue,
            }
            let status = self.workflow.thread(id).status().await?;
            if let Some(error) = status.error() {
                bail!("thread {id} failed: {error}");
            }
            if let Some(output) = status.state().output() {
                return Ok(output);
            }
        }
    }

    /// Stops the engine, and lets go of the database.
    pub(crate) async fn end(self) -> Result<()> {
        self.control.drain();
        Ok(self.task.await??)
    }
}
