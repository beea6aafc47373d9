//! Closing a run: its record, its rollback, and the last of its events.

use std::time::SystemTime;

use serde_json::{Value as Json, json};
use stepgraph::{CheckpointId, Error, ErrorKind, Result};

use crate::app::App;
use crate::feed::{END, Feed};
use crate::frames::failure;
use crate::ledger::{Cancel, Ended, Mark, Order};
use crate::objects::{Run, RunStatus, timestamp};

pub(crate) struct Ending {
    pub status: RunStatus,
    /// Its values, or the data of its `error` event.
    pub result: Result<Json, Json>,
    pub checkpoint: Option<CheckpointId>,
}

impl Ending {
    pub(crate) fn failed(error: &Error) -> Self {
        let status = if error.kind() == ErrorKind::Timeout {
            RunStatus::Timeout
        } else {
            RunStatus::Error
        };
        Self {
            status,
            result: Err(failure(error)),
            checkpoint: None,
        }
    }

    /// Stores the end before any client hears of it, since they fetch the run as its stream closes.
    pub(crate) async fn close(self, app: &App, order: &Order, feed: &Feed) -> Result<()> {
        let (
            Self {
                status,
                result,
                checkpoint,
            },
            id,
        ) = (self, &order.run.run_id);
        let cancel = app.ledger.cancelled(id).await?;
        let is_undone = cancel == Some(Cancel::Rollback);
        // The thread that the run was to create stays, even if the run leaves nothing in it.
        if (checkpoint.is_none() || is_undone)
            && !order.options.temporary
            && app.ledger.created(&order.thread).await?.is_none()
        {
            app.ledger
                .create_thread(&order.thread, &Default::default())
                .await?;
        }
        if is_undone {
            roll_back(app, order).await?;
        }
        let ended = Ended {
            run: Run {
                status,
                updated_at: timestamp(SystemTime::now()),
                ..order.run.clone()
            },
            error: result.as_ref().err().cloned(),
            values: result
                .as_ref()
                .ok()
                .filter(|_| order.options.temporary)
                .cloned(),
            checkpoint,
        };
        app.ledger
            .close(order, Some(&ended).filter(|_| !is_undone))
            .await?;
        // Another replica may have accepted it since this one last counted.
        if app.metrics.open.dec() <= 0 {
            app.metrics.open.inc();
        }
        if order.options.temporary {
            app.archive.delete(&order.thread.key()).await?;
        }
        ended
            .error
            .inspect(|error| feed.push("error".into(), error));
        feed.push(
            END.into(),
            &result.unwrap_or_else(|error| json!({ "__error__": error })),
        );
        app.feeds.close(id, !app.is_shared());
        if cancel.is_some() {
            app.ledger.forget_cancel(id).await
        } else {
            Ok(())
        }
    }
}

async fn roll_back(app: &App, order: &Order) -> Result<()> {
    let thread = order.thread.key();
    let mark = app
        .checkpointer
        .summary(&thread)
        .await?
        .as_ref()
        .and_then(Mark::of);
    match mark
        .filter(|mark| mark.run == order.run.run_id)
        .map(|mark| mark.before)
    {
        None => Ok(()),
        Some(None) => app.archive.delete(&thread).await.map(drop),
        Some(Some(tip)) => match app.archive.rewind(&thread, tip).await {
            Err(pruned) if pruned.kind() == ErrorKind::NotFound => Ok(()),
            // Trying again would not help, and the thread must keep what it has yet to undo.
            Err(error) if error.kind() == ErrorKind::Pending => {
                tracing::warn!(%error, "a run is not rolled back");
                Ok(())
            }
            result => result,
        },
    }
}
