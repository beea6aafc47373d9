//! Admits a request: loads the thread, refuses a request that does not fit it, and prepares the
//! run's first records. Nothing is written here, so a refusal changes nothing.

use std::sync::Arc;

use super::cleanup::combine_finished;
use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use crate::checkpoint::{Checkpointer, Phase, Summary};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Reader, is_claimed, no_thread};
use crate::machine::Machine;
use crate::node::{Reason, Waiting};
use crate::record::{Claim, Durability, Execution, Id, Record, RunSettings};
use crate::state::State;

/// All that a run needs to make its first write.
pub(super) struct Admitted<S: State> {
    pub thread: LoadedThread<S>,
    pub claim: Claim,
    /// The records that follow the claim, such as those that end waits.
    pub records: Vec<Record>,
    /// What a cancelled superstep had finished, to be committed before the new input.
    pub kept_update: Option<S::Update>,
}

impl<S: State> RunRequest<S> {
    pub(super) async fn admit(&self) -> Result<Admitted<S>> {
        let settings = self.checked_settings()?;
        let now = self.graph.services.clock.now().into();
        let mut thread = self.load(now).await?;
        self.check_kind_fits(&thread)?;

        let mut kept_update = None;
        if let RunKind::Start(_) = self.kind {
            if thread.position.summary.phase == Phase::Cancelled {
                let finished = thread.execution.progress.finished_updates(&[]);
                kept_update = combine_finished(&self.graph.topology, &thread.state, &finished);
            }
            // New input replaces whatever was due.
            thread.machine = Ok(Machine::default());
            thread.execution.progress.clear();
            thread.execution.end_cancelling();
        }
        if let Err(error) = &thread.machine {
            return Err(error.clone());
        }
        let mut records = self.wait_endings(&thread, now).await?;
        if matches!(self.kind, RunKind::Wake) && records.is_empty() {
            return Err(nothing_is_due());
        }
        if self.may_reuse_keys(&thread.execution) {
            thread.execution.branch = Id::random();
            records.push(Record::Branch(thread.execution.branch));
        }
        self.update_header(&mut thread.position.summary)?;
        let claim = self.make_claim(settings, &thread.execution, now);
        Ok(Admitted {
            thread,
            claim,
            records,
            kept_update,
        })
    }

    async fn load(&self, now: Time) -> Result<LoadedThread<S>> {
        let id = self.thread.as_deref().unwrap_or("");
        let is_plain_start = matches!(self.kind, RunKind::Start(_)) && self.options.at.is_none();
        if is_plain_start && !self.is_stored() {
            return Ok(LoadedThread::new(
                &self.graph.topology,
                id,
                Id::default(),
                now,
            ));
        }
        let checkpointer = self.graph.checkpointer()?;
        if self.thread.is_none() {
            return Err(Error::usage("a run without a thread has no checkpoints"));
        }
        self.load_stored(&**checkpointer, id, now).await
    }

    async fn load_stored(
        &self,
        checkpointer: &dyn Checkpointer,
        id: &str,
        now: Time,
    ) -> Result<LoadedThread<S>> {
        let topology = &self.graph.topology;
        let reader = Reader {
            checkpointer,
            thread: id,
        };
        // The claim is refused if a thread that was missing has been created, so it needs no read.
        if self.options.if_unchanged == Some(None) && self.may_create_thread() {
            return Ok(LoadedThread::new(topology, id, Id::random(), now));
        }
        let summary = reader.summary().await?;
        let tip = summary.as_ref().map(|summary| summary.tip);
        if self.options.if_unchanged.is_some_and(|seen| seen != tip) {
            return Err(Error::new(ErrorKind::Busy, "has changed since it was read"));
        }
        let summary = match summary {
            Some(summary) => summary,
            None if self.may_create_thread() => {
                return Ok(LoadedThread::new(topology, id, Id::random(), now));
            }
            None => return Err(no_thread(id)),
        };
        self.check_input_is_new(&summary)?;
        if !self.options.take_over && is_claimed(checkpointer, &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "another run is under way"));
        }
        if let Some(checkpoint) = self.options.at {
            let head = read_head_unless_damaged(reader, summary.clone()).await?;
            if let Some(head) = &head
                && !self.options.discard_pending
            {
                head.check_nothing_to_undo()?;
            }
            return LoadedThread::read_fork(topology, reader, summary, checkpoint, head).await;
        }
        match self.graph.cache.take(id, summary.tip) {
            Some(mut cached) => {
                topology.schema.reset_skipped(&mut cached.state);
                Ok(cached)
            }
            None => LoadedThread::read(topology, reader, summary).await,
        }
    }

    fn may_create_thread(&self) -> bool {
        let brings_content = match self.kind {
            RunKind::Start(_) | RunKind::Edit { .. } => true,
            RunKind::Proceed => self.edits_or_jumps(),
            _ => false,
        };
        brings_content && self.options.at.is_none()
    }

    /// Refuses an input that the thread has had, by the number of [`Run::once`](crate::Run::once).
    fn check_input_is_new(&self, summary: &Summary) -> Result<()> {
        match &self.options.once {
            Some((source, number)) if summary.last_input(source) >= Some(*number) => {
                let message = format!("has already had input {number} from `{source}`");
                Err(Error::new(ErrorKind::Duplicate, message))
            }
            _ => Ok(()),
        }
    }

    fn check_kind_fits(&self, thread: &LoadedThread<S>) -> Result<()> {
        let phase = thread.position.summary.phase;
        let edits_as_node = match &self.kind {
            RunKind::Edit { as_node, .. } => as_node.is_some(),
            _ => false,
        };
        let replaces_due_tasks = edits_as_node || !self.options.go_to.is_empty();
        if replaces_due_tasks && !self.options.discard_pending {
            thread.execution.check_nothing_to_undo()?;
        }
        match &self.kind {
            RunKind::Start(_) if !self.options.discard_pending => {
                check_nothing_pending(&thread.execution)
            }
            RunKind::Resume(answers) if answers.is_empty() => {
                Err(Error::new(ErrorKind::NotAsked, "no answer was given"))
            }
            RunKind::Recover if !phase.is_unfinished() => {
                Err(Error::new(ErrorKind::NotFound, "no run was cut off"))
            }
            RunKind::Wake if phase != Phase::Paused => Err(nothing_is_due()),
            _ => Ok(()),
        }
    }

    /// Whether this run's work could get the idempotency keys of other work that a crash has lost.
    ///
    /// A key is made from the number of its superstep. If the last run did not wait for its writes,
    /// it may have come to later supersteps than the log shows. Going on with the same data repeats
    /// that work, and should repeat its keys, but new data makes it other work.
    fn may_reuse_keys(&self, execution: &Execution) -> bool {
        let Some(claim) = &execution.claim else {
            return false;
        };
        let may_have_lost_work =
            claim.settings.durability != Durability::EveryStep && execution.stop.is_none();
        match self.kind {
            // The run that lost work may have been cancelled since, and new input needs no old keys.
            RunKind::Start(_) => true,
            RunKind::Edit { .. } | RunKind::Resume(_) => may_have_lost_work,
            _ => may_have_lost_work && self.edits_or_jumps(),
        }
    }

    fn update_header(&self, summary: &mut Summary) -> Result<()> {
        let options = &self.options;
        if options.thread_metadata.is_empty() && options.once.is_none() && options.parent.is_none()
        {
            return Ok(());
        }
        let header = Arc::make_mut(&mut summary.header);
        header.metadata.extend(options.thread_metadata.clone());
        header.inputs_given.extend(options.once.clone());
        if options.parent.is_some() {
            header.parent.clone_from(&options.parent);
        }
        header.check()
    }

    fn make_claim(&self, settings: RunSettings, execution: &Execution, now: Time) -> Claim {
        let park_after = settings.park_after;
        let mut claim = Claim {
            time: now,
            steps_used: 0,
            pass_breakpoints: false,
            woken: matches!(self.kind, RunKind::Wake),
            settings,
            cleans_up: self.graph.topology.cleanup_node.is_some(),
        };
        match (&self.kind, &execution.claim) {
            (RunKind::Proceed | RunKind::Resume(_), _) => {
                claim.pass_breakpoints = self.options.pass_breakpoints;
            }
            (RunKind::Start(_), _) | (_, None) => {}
            // Recovery is the same run as the one that was cut off.
            (RunKind::Recover, Some(previous)) => {
                claim.settings = previous.settings.clone();
                claim.steps_used = execution.steps_used;
                claim.woken = previous.woken;
            }
            // No caller chooses settings for the other kinds, so the last caller's still hold.
            (_, Some(previous)) => claim.settings = previous.settings.clone(),
        }
        // Whether long waits are parked is up to whoever runs the thread now, and will wake it.
        claim.settings.park_after = claim.settings.park_after.or(park_after);
        claim
    }
}

/// How a thread stands before it is forked. Damage is no error, since a fork is one way to get past it.
async fn read_head_unless_damaged(
    reader: Reader<'_>,
    summary: Summary,
) -> Result<Option<Execution>> {
    match reader.head(summary).await {
        Ok((_, head)) => Ok(Some(head.execution)),
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        Err(error) => Err(error),
    }
}

fn nothing_is_due() -> Error {
    Error::new(ErrorKind::NotFound, "nothing is due")
}

/// Fails if new input would drop a wait, or something that is still to be undone.
fn check_nothing_pending(execution: &Execution) -> Result<()> {
    let Some(wait) = execution.progress.pending().next().map(Waiting::new) else {
        return execution.check_nothing_to_undo();
    };
    let what = match wait.reason {
        Reason::Answer(_) => "an answer to".into(),
        Reason::Timer => "the timer".into(),
        other => format!("{other} at"),
    };
    let message = format!(
        "`{}` waits for {what} `{}`; resume, or use `discard_pending`",
        wait.node, wait.key
    );
    Err(Error::new(ErrorKind::Pending, message))
}
