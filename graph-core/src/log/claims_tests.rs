//! Which claims count as those of a run that is under way.

use futures_util::poll;

use super::test_thread::{Database, LIVE_OWNER, no_records};
use super::{LiveRun, is_claimed};
use crate::checkpoint::{Checkpointer, Phase};
use crate::control::{Control, StopRequest};
use crate::random;

async fn claimed(phase: Phase, owner: u64, writer: u64) -> bool {
    let mut summary = no_records().summary;
    summary.phase = phase;
    summary.owner = owner;
    summary.tip.writer = writer;
    is_claimed(&Database::new(), &summary).await.unwrap()
}

#[tokio::test]
async fn a_claim_of_this_process_holds_while_its_run_is_registered() {
    let owner = Database::new().owner();
    let writer = random::token();
    let run = LiveRun::register(writer, Control::new());
    assert!(claimed(Phase::Running, owner, writer).await);
    assert!(!claimed(Phase::Paused, owner, writer).await);
    drop(run);
    assert!(!claimed(Phase::Running, owner, writer).await);
}

#[tokio::test]
async fn a_claim_of_another_process_holds_while_that_process_is_alive() {
    assert!(claimed(Phase::Running, LIVE_OWNER, 1).await);
    assert!(!claimed(Phase::Running, LIVE_OWNER + 1, 1).await);
}

#[tokio::test]
async fn cancelling_asks_the_run_to_stop_and_waits_for_its_end() {
    let writer = random::token();
    let control = Control::new();
    let run = LiveRun::register(writer, control.clone());
    let mut ended = Box::pin(LiveRun::cancel(writer).unwrap());
    assert!(control.is_requested(StopRequest::Cancel));
    assert!(poll!(&mut ended).is_pending());

    drop(run);
    assert!(poll!(&mut ended).is_ready());
    assert!(LiveRun::cancel(writer).is_none());
}
