//! Admits a request: loads the thread, refuses what cannot be, and says what to write first.

use std::sync::Arc;

use super::loaded::Loaded;
use super::request::{Entry, Request};
use crate::checkpoint::Phase;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::log::{Reader, is_claimed, no_thread};
use crate::machine::Machine;
use crate::node::{Answer, Given};
use crate::record::{self, Claim, Progress, Record};
use crate::state::State;

/// All that a run needs to know before its first write.
pub(super) struct Admitted<S> {
    pub loaded: Loaded<S>,
    pub claim: Claim,
    /// Answers, and the ends of waits whose time has come.
    pub answers: Vec<Record>,
}

impl<S: State> Request<S> {
    pub(super) async fn admit(&self) -> Result<Admitted<S>> {
        let settings = self.settings()?;
        let now = self.graph.services.clock.now().into();
        let mut loaded = self.load(now).await?;
        let Loaded {
            ledger,
            machine,
            position,
            ..
        } = &mut loaded;
        self.check_entry(position.summary.phase, &ledger.progress, now)?;

        let mut answers = Vec::new();
        if let Entry::Start(_) = self.entry {
            *machine = Ok(Machine::default());
            ledger.progress.clear();
        }
        machine.as_ref().map_err(Error::clone)?;
        if let Entry::Resume(given) = &self.entry {
            answers = accept(&self.graph.topology, &ledger.progress, given, now)?;
        }
        if matches!(
            self.entry,
            Entry::Proceed | Entry::Resume(_) | Entry::Recover | Entry::Wake
        ) {
            answers.extend(ledger.progress.expiries(now));
        }
        if !self.options.thread_metadata.is_empty() {
            let about = Arc::make_mut(&mut position.summary.about);
            about.metadata.extend(self.options.thread_metadata.clone());
            about.check()?;
        }

        let earlier = ledger.run.as_ref().map(|claim| claim.settings.clone());
        let (settings, used) = match (&self.entry, earlier) {
            (Entry::Recover, Some(earlier)) => (earlier, ledger.used),
            (Entry::Wake | Entry::Edit { .. } | Entry::Fork | Entry::Cancel, Some(earlier)) => {
                (earlier, 0)
            }
            _ => (settings, 0),
        };
        let pass = self.options.pass_breakpoints
            && matches!(self.entry, Entry::Proceed | Entry::Resume(_));
        let was_woken = ledger.run.as_ref().is_some_and(|claim| claim.woken);
        let woken =
            matches!(self.entry, Entry::Wake) || was_woken && matches!(self.entry, Entry::Recover);
        Ok(Admitted {
            loaded,
            claim: Claim {
                time: now,
                used,
                pass,
                woken,
                settings,
            },
            answers,
        })
    }

    async fn load(&self, now: Time) -> Result<Loaded<S>> {
        let (topology, thread) = (&self.graph.topology, self.thread.as_deref().unwrap_or(""));
        let commands = matches!(self.entry, Entry::Proceed)
            && (self.edit.is_some() || !self.options.go_to.is_empty());
        let creates = (commands || matches!(self.entry, Entry::Start(_) | Entry::Edit { .. }))
            && self.options.at.is_none();
        let checkpointer = match self.graph.checkpointer() {
            Ok(checkpointer) if self.thread.is_some() => &**checkpointer,
            _ if creates && matches!(self.entry, Entry::Start(_)) => {
                return Ok(Loaded::new(topology, thread, now));
            }
            Ok(_) => return Err(Error::usage("a run without a thread has no checkpoints")),
            Err(missing) => return Err(missing),
        };
        let reader = Reader {
            checkpointer,
            thread,
        };
        let summary = reader.summary().await?;
        if self
            .options
            .unchanged
            .is_some_and(|seen| seen != summary.as_ref().map(|summary| summary.tip))
        {
            return Err(Error::new(ErrorKind::Busy, "has changed since it was read"));
        }
        let Some(summary) = summary else {
            return if creates {
                Ok(Loaded::new(topology, thread, now))
            } else {
                Err(no_thread(thread))
            };
        };
        if !self.options.take_over && is_claimed(checkpointer, &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "another run is under way"));
        }
        match self
            .graph
            .cache
            .take(thread, summary.tip)
            .filter(|_| self.options.at.is_none())
        {
            Some(mut cached) => {
                topology.schema.forget_skipped(&mut cached.state);
                Ok(cached)
            }
            None => Loaded::read(topology, reader, summary, self.options.at).await,
        }
    }

    fn check_entry(&self, phase: Phase, progress: &Progress, now: Time) -> Result<()> {
        let refuse = |kind, message: &str| Err(Error::new(kind, message));
        match (&self.entry, progress.pending().next()) {
            (Entry::Start(_), Some((_, key, wait))) if !self.options.discard_pending => {
                let what = if wait.question.is_some() {
                    "an answer to"
                } else {
                    "the timer"
                };
                let message = format!(
                    "`{}` waits for {what} `{key}`; resume, or use `discard_pending`",
                    wait.node
                );
                refuse(ErrorKind::Pending, &message)
            }
            (Entry::Resume(answers), _) if answers.is_empty() => {
                refuse(ErrorKind::NotAsked, "no answer was given")
            }
            (Entry::Recover | Entry::Cancel, _) if !phase.is_open() => {
                refuse(ErrorKind::NotFound, "no run was cut off")
            }
            (Entry::Wake, _)
                if phase != Phase::Paused || progress.wake_at().is_none_or(|time| now < time) =>
            {
                refuse(ErrorKind::NotFound, "nothing is due")
            }
            _ => Ok(()),
        }
    }
}

fn accept<S: State>(
    graph: &Topology<S>,
    progress: &Progress,
    answers: &[Answer],
    now: Time,
) -> Result<Vec<Record>> {
    let mut pending: std::collections::HashMap<_, _> = progress
        .pending()
        .map(|found| (found.2.id, found))
        .collect();
    let accept_one = |answer: &Answer| {
        let found = pending
            .remove(&answer.id.0)
            .and_then(|found| Some((found, &found.2.question.as_ref()?.0)));
        let Some(((path, key, wait), name)) = found else {
            return Err(Error::new(
                ErrorKind::NotAsked,
                format!("question {} is not pending", answer.id),
            ));
        };
        if wait
            .deadline
            .as_ref()
            .is_some_and(|(deadline, _)| *deadline <= now)
        {
            let message =
                format!("the deadline of question `{key}` has passed; proceed to take its default");
            return Err(Error::new(ErrorKind::Expired, message));
        }
        let value = match (&answer.given, graph.outline.answers.get(name.as_str())) {
            (Given::Typed(value), _) => value.clone()?,
            (Given::Json(json), Some(check)) => check(json)?,
            (Given::Json(_), None) => {
                return Err(Error::usage(format!(
                    "to take JSON answers, the graph must declare `asks::<{name}>()`"
                )));
            }
        };
        Ok(Record::Task {
            path: path.clone(),
            entry: record::Entry::Answer {
                key: key.into(),
                value: Some(value),
            },
        })
    };
    answers.iter().map(accept_one).collect()
}
