//! Notices that a followed run is not this process's to end, and follows it in the database then.
//!
//! Most clients follow a run on the replica that carries it out. They cost the database and the
//! other replicas nothing.

use std::sync::Arc;
use std::time::Duration;

use stepgraph::Result;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cancel::{is_open, join};
use crate::app::App;
use crate::relay::Interest;

/// How long a run that was accepted here is given to begin here.
const TIME_TO_BEGIN: Duration = Duration::from_millis(20);
/// How long the end of a run is given to be stored after its last node.
const TIME_TO_END: Duration = Duration::from_millis(500);
/// How long other replicas are given to send the frames of a run that has ended.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
/// How often to see whether another replica has ended a run that still has a node under way here.
const TAKEOVER_CHECK_INTERVAL: Duration = Duration::from_secs(30);

/// Returns when the run has ended, unless its last frame is sure to be written in this process.
///
/// With `wants_frames`, other replicas are asked for theirs until the result is dropped.
pub(super) async fn until_end_is_stored(
    app: Arc<App>,
    thread: String,
    run: Arc<str>,
    wants_frames: bool,
) -> Result<Option<Interest>> {
    if app.checkpointer.is_shared() {
        return Box::pin(follow_shared(&app, &thread, &run, wants_frames)).await;
    }
    if app.open_runs.contains(&run) || Box::pin(is_open(&app, &thread, &run)).await? {
        std::future::pending::<()>().await;
    }
    Ok(None)
}

async fn follow_shared(
    app: &App,
    thread: &str,
    run: &str,
    wants_frames: bool,
) -> Result<Option<Interest>> {
    until_not_here(app, thread, run).await?;
    let relay = app.relay.as_ref().filter(|_| wants_frames);
    let interest = relay.map(|relay| relay.ask_for(thread));
    let asked = Instant::now();
    Box::pin(join(app, thread, run)).await?;
    if relay.is_some_and(|relay| relay.has_peers()) {
        sleep_until(asked + TIME_TO_ANSWER).await;
    }
    Ok(interest)
}

async fn until_not_here(app: &App, thread: &str, run: &str) -> Result<()> {
    if app.open_runs.contains(run) {
        sleep(TIME_TO_BEGIN).await;
    }
    while let Some(writing) = app.feeds.writing(run) {
        if timeout(TAKEOVER_CHECK_INTERVAL, writing).await.is_ok() {
            sleep(TIME_TO_END).await;
        } else if !Box::pin(is_open(app, thread, run)).await? {
            break;
        }
    }
    Ok(())
}
