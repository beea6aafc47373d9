//! Admits a request: loads the thread, refuses a request that does not fit it, and prepares the
//! run's first records. Nothing is written here, so a refusal changes nothing.

use std::collections::HashMap;
use std::sync::Arc;

use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use crate::checkpoint::{Checkpointer, Phase, Summary};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Reader, is_claimed, no_thread};
use crate::machine::Machine;
use crate::node::{Answer, AnswerValue};
use crate::progress::PendingWait;
use crate::record::{Claim, Execution, Id, Progress, Record, RunSettings};
use crate::state::State;
use crate::value::Value;

/// All that a run needs to make its first write.
pub(super) struct Admitted<S> {
    pub thread: LoadedThread<S>,
    pub claim: Claim,
    /// The records that end waits: the caller's answers, and the deadlines that have passed.
    pub ended_waits: Vec<Record>,
}

impl<S: State> RunRequest<S> {
    pub(super) async fn admit(&self) -> Result<Admitted<S>> {
        let settings = self.checked_settings()?;
        let now = self.graph.services.clock.now().into();
        let mut thread = self.load(now).await?;
        self.check_kind_fits(&thread, now)?;

        if let RunKind::Start(_) = self.kind {
            // New input replaces whatever was due.
            thread.machine = Ok(Machine::default());
            thread.execution.progress.clear();
        }
        if let Err(error) = &thread.machine {
            return Err(error.clone());
        }
        let progress = &thread.execution.progress;
        let mut ended_waits = Vec::new();
        if let RunKind::Resume(answers) = &self.kind {
            ended_waits = self.accept_answers(answers, progress, now)?;
        }
        if self.kind.continues() {
            ended_waits.extend(progress.expiries(now));
        }
        self.add_thread_metadata(&mut thread.position.summary)?;
        let claim = self.make_claim(settings, &thread.execution, now);
        Ok(Admitted {
            thread,
            claim,
            ended_waits,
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
        if !self.options.take_over && is_claimed(checkpointer, &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "another run is under way"));
        }
        if let Some(checkpoint) = self.options.at {
            return LoadedThread::read_fork(topology, reader, summary, checkpoint).await;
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

    fn check_kind_fits(&self, thread: &LoadedThread<S>, now: Time) -> Result<()> {
        let phase = thread.position.summary.phase;
        let progress = &thread.execution.progress;
        match &self.kind {
            RunKind::Start(_) if !self.options.discard_pending => match progress.pending().next() {
                Some(pending) => Err(still_pending(pending)),
                None => Ok(()),
            },
            RunKind::Resume(answers) if answers.is_empty() => {
                Err(Error::new(ErrorKind::NotAsked, "no answer was given"))
            }
            RunKind::Recover | RunKind::Cancel if !phase.is_unfinished() => {
                Err(Error::new(ErrorKind::NotFound, "no run was cut off"))
            }
            RunKind::Wake => match progress.wake_at() {
                Some(time) if phase == Phase::Paused && time <= now => Ok(()),
                _ => Err(Error::new(ErrorKind::NotFound, "nothing is due")),
            },
            _ => Ok(()),
        }
    }

    /// Returns the record of each answer. If any one is refused, so are all.
    fn accept_answers(
        &self,
        answers: &[Answer],
        progress: &Progress,
        now: Time,
    ) -> Result<Vec<Record>> {
        let mut unanswered: HashMap<Id, PendingWait<'_>> = progress
            .pending()
            .map(|pending| (pending.wait.id, pending))
            .collect();
        let mut records = Vec::new();
        for answer in answers {
            let not_pending = || {
                let message = format!("question {} is not pending", answer.id);
                Error::new(ErrorKind::NotAsked, message)
            };
            let pending = unanswered.remove(&answer.id.0).ok_or_else(not_pending)?;
            let question = pending.wait.question.as_ref().ok_or_else(not_pending)?;
            if pending.wait.has_expired(now) {
                let message = format!(
                    "the deadline of question `{}` has passed; proceed to take its default",
                    pending.key
                );
                return Err(Error::new(ErrorKind::Expired, message));
            }
            let value = self.encode_answer(&question.name, &answer.value)?;
            records.push(pending.end(Some(value)));
        }
        Ok(records)
    }

    fn encode_answer(&self, question: &str, answer: &AnswerValue) -> Result<Value> {
        let json = match answer {
            AnswerValue::Typed(value) => return value.clone(),
            AnswerValue::Json(json) => json,
        };
        match self.graph.topology.outline.answer_encoders.get(question) {
            Some(check_and_encode) => check_and_encode(json),
            None => Err(Error::usage(format!(
                "to take JSON answers, the graph must declare `asks::<{question}>()`"
            ))),
        }
    }

    fn add_thread_metadata(&self, summary: &mut Summary) -> Result<()> {
        if self.options.thread_metadata.is_empty() {
            return Ok(());
        }
        let header = Arc::make_mut(&mut summary.header);
        header.metadata.extend(self.options.thread_metadata.clone());
        header.check()
    }

    fn make_claim(&self, settings: RunSettings, execution: &Execution, now: Time) -> Claim {
        let mut claim = Claim {
            time: now,
            steps_used: 0,
            pass_breakpoints: false,
            woken: matches!(self.kind, RunKind::Wake),
            settings,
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
        claim
    }
}

fn still_pending(pending: PendingWait<'_>) -> Error {
    let what = match pending.wait.question {
        Some(_) => "an answer to",
        None => "the timer",
    };
    let message = format!(
        "`{}` waits for {what} `{}`; resume, or use `discard_pending`",
        pending.wait.node, pending.key
    );
    Error::new(ErrorKind::Pending, message)
}
