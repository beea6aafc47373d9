//! Which waits a request ends: by the caller's answers, and by what has happened since the last run.

use std::collections::{HashMap, HashSet};

use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Wanted;
use crate::node::{Answer, AnswerValue};
use crate::progress::{Arrivals, PendingWait};
use crate::record::{Id, Progress, Record, Stop};
use crate::state::State;
use crate::value::Value;

impl<S: State> RunRequest<S> {
    /// The records that end waits, before any node runs.
    pub(super) async fn wait_endings(
        &self,
        thread: &LoadedThread<S>,
        now: Time,
    ) -> Result<Vec<Record>> {
        let progress = &thread.execution.progress;
        if !self.kind.continues() {
            return Ok(Vec::new());
        }
        let summary = &thread.position.summary;
        let taken = &summary.header.signals_taken;
        // Word of a child's end is dropped if the thread cannot be woken for it, as when it has failed.
        let trusts_inbox =
            matches!(self.kind, RunKind::Wake) && thread.execution.stop == Some(Stop::Paused);
        let wanted = Wanted::by_pending(progress, trusts_inbox);
        let mut arrivals = Arrivals::default();
        if !wanted.is_empty() {
            let logs = self.graph.logs()?;
            arrivals = logs.read_arrivals(summary.id(), wanted, taken, now).await?;
        }
        let mut records = Vec::new();
        if let RunKind::Resume(answers) = &self.kind {
            let has_ended = |pending: PendingWait<'_>| {
                let alternatives = progress.pending_at(pending.path, pending.node_key());
                !arrivals.endings(alternatives, taken, now).is_empty()
            };
            records = self.accept_answers(answers, progress, has_ended)?;
        }
        records.extend(arrivals.endings(progress.pending(), taken, now));
        Ok(records)
    }

    /// Returns the record of each answer. If any one is refused, so are all.
    fn accept_answers(
        &self,
        answers: &[Answer],
        progress: &Progress,
        has_ended: impl Fn(PendingWait<'_>) -> bool,
    ) -> Result<Vec<Record>> {
        let questions: HashMap<Id, PendingWait<'_>> = progress
            .pending()
            .filter(|pending| pending.wait.question.is_some())
            .map(|pending| (pending.wait.id, pending))
            .collect();
        // Of the alternatives of one `first`, only one can be answered.
        let mut answered = HashSet::new();
        let mut records = Vec::new();
        for answer in answers {
            let not_pending = || {
                let message = format!("question {} is not pending", answer.id);
                Error::new(ErrorKind::NotAsked, message)
            };
            let pending = *questions.get(&answer.id.0).ok_or_else(not_pending)?;
            let question = pending.wait.question.as_ref().ok_or_else(not_pending)?;
            if !answered.insert((pending.path, pending.node_key())) {
                return Err(not_pending());
            }
            if has_ended(pending) {
                return Err(too_late(pending));
            }
            let value = self.encode_answer(&question.name, &answer.value)?;
            records.push(pending.end(Some(value)));
        }
        Ok(records)
    }

    pub(super) fn encode_answer(&self, question: &str, answer: &AnswerValue) -> Result<Value> {
        let json = match answer {
            AnswerValue::Typed(value) => return value.clone(),
            AnswerValue::Json(json) => json,
        };
        let declarations = &self.graph.topology.outline.declarations;
        match declarations.answer_encoder(question) {
            Some(check_and_encode) => check_and_encode(json),
            None => Err(Error::usage(format!(
                "to take JSON answers, the graph must declare `asks::<{question}>()`"
            ))),
        }
    }
}

fn too_late(pending: PendingWait<'_>) -> Error {
    let key = pending.node_key();
    let message = match pending.wait.group {
        Some(_) => format!("another alternative of `{key}` came first; proceed to take it"),
        None => format!("the deadline of question `{key}` has passed; proceed to take its default"),
    };
    Error::new(ErrorKind::Expired, message)
}
