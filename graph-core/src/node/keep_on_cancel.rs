//! Keeping a part of the work that a cancel cuts off, such as the text that a model had streamed.

use std::any::Any;

use super::context::Context;
use super::run_env::PartialUpdate;
use crate::control::StopRequest;
use crate::state::Update;

impl Context {
    /// Awaits `work`. If the thread is cancelled meanwhile, the update that `keep` returns is
    /// committed with the cancel. After a drain, a crash or any other end, `keep` is not called.
    ///
    /// The update must be one of this node's state. It reaches the thread from the graph itself and
    /// from subgraphs that share its state. Only the process that runs the node can keep it, so it
    /// is lost if another process cancels the thread.
    ///
    /// ```
    /// # use std::sync::Mutex;
    /// # use stepgraph::*;
    /// # #[derive(State, Clone, Default)] struct Essay { draft: String }
    /// # async fn write_into(_: &Mutex<String>) {}
    /// # async fn node(ctx: &Context) {
    /// let text = Mutex::new(String::new());
    /// let so_far = || Some(Essay::update().draft(text.lock().ok()?.clone()));
    /// ctx.keep_on_cancel(write_into(&text), so_far).await;
    /// # }
    /// ```
    pub async fn keep_on_cancel<U: Update, T>(
        &self,
        work: impl Future<Output = T>,
        keep: impl FnOnce() -> Option<U>,
    ) -> T {
        let mut keeper = Keeper {
            ctx: self,
            keep: Some(|| Some(Box::new(keep()?) as Box<dyn Any + Send>)),
        };
        let output = work.await;
        keeper.keep = None;
        output
    }
}

/// Hands an update to the run when it is dropped by a cancel.
struct Keeper<'a, F: FnOnce() -> Option<Box<dyn Any + Send>>> {
    ctx: &'a Context,
    keep: Option<F>,
}

impl<F: FnOnce() -> Option<Box<dyn Any + Send>>> Drop for Keeper<'_, F> {
    fn drop(&mut self) {
        let env = self.ctx.env();
        if let Some(keep) = self.keep.take()
            && env.is_requested(StopRequest::Cancel)
            && !std::thread::panicking()
            && let Some(update) = keep()
        {
            let path = self.ctx.attempt.path().to_vec();
            env.partial_updates
                .lock()
                .push(PartialUpdate { path, update });
        }
    }
}
