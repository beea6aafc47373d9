//! The rules of a queue: which run goes next, which wait, and which are stopped or refused.

use std::sync::Arc;

use super::queue::{Draft, IfBusy, QueuedRun, Ticket};
use super::run_state::{Ending, Holder, RunEvent, RunState, Stop};
use crate::checkpoint::{INPUT_SOURCE, Phase, Summary};
use crate::error::{Error, ErrorKind};

/// What a thread can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Availability {
    Idle,
    /// It takes answers and `proceed`, and new input only if that may discard what is pending.
    Paused,
    Busy,
}

impl Availability {
    pub(super) fn of(thread: Option<&Summary>) -> Self {
        match thread.map(Summary::phase) {
            None | Some(Phase::Done | Phase::Failed | Phase::Cancelled) => Self::Idle,
            Some(Phase::Paused) => Self::Paused,
            Some(Phase::Running | Phase::Drained | Phase::Queued) => Self::Busy,
        }
    }

    pub(super) fn takes(self, run: &Ticket) -> bool {
        self == Self::Idle || (self == Self::Paused && !run.needs_idle_thread)
    }
}

/// The number of the last accepted run whose input the thread has been given, or 0.
pub(super) fn last_input(thread: Option<&Summary>) -> u64 {
    let number = thread.and_then(|thread| thread.last_input(INPUT_SOURCE));
    number.unwrap_or(0)
}

/// What the caller of [`plan`] has seen of the thread, and what it can promise.
#[derive(Clone, Copy)]
pub(super) struct PlanInput<'a> {
    pub thread: Option<&'a Summary>,
    pub availability: Availability,
    /// The engine that will carry out the next run at once, if one has room for it.
    pub starter: Option<Holder>,
    /// Whether the caller will notice when the thread stops. If not, runs that wait for the thread
    /// stay due, which brings an engine that will.
    pub watches_thread: bool,
}

/// Gives each run whose time has come the state that it should have now.
pub(super) fn plan(draft: &mut Draft, plan_input: PlanInput<'_>) {
    stop_interrupted_runs(draft);
    let mut is_turn_taken = draft.queue.started().is_some();
    for run in in_line(draft) {
        let id = &run.ticket.id;
        let may_go =
            plan_input.availability.takes(&run.ticket) || run.is_about_to_interrupt(draft.now);
        if may_go && !is_turn_taken {
            is_turn_taken = true;
            let event = start_event(draft, plan_input).unwrap_or(RunEvent::Unblock);
            draft.apply_event(id, event);
        } else if run.ticket.if_busy == IfBusy::Reject {
            let ending = Ending::failed(&Error::new(ErrorKind::Busy, "the thread is busy"));
            draft.apply_event(id, RunEvent::Reject(ending));
        } else if plan_input.watches_thread || draft.queue.started().is_some() {
            draft.apply_event(id, RunEvent::Block);
        }
    }
}

/// Makes every blocked run due again, for when the run ahead of them has ended.
pub(super) fn unblock_all(draft: &mut Draft) {
    let blocked = draft
        .queue
        .open()
        .filter(|run| run.state == RunState::Blocked);
    let ids: Vec<Arc<str>> = blocked.map(|run| run.ticket.id.clone()).collect();
    for id in ids {
        draft.apply_event(&id, RunEvent::Unblock);
    }
}

fn in_line(draft: &Draft) -> Vec<QueuedRun> {
    let runs = draft.queue.open().filter(|run| run.is_in_line(draft.now));
    runs.cloned().collect()
}

fn stop_interrupted_runs(draft: &mut Draft) {
    let started = draft.queue.started();
    let mut ahead: Vec<Arc<str>> = started
        .iter()
        .map(|(run, _)| run.ticket.id.clone())
        .collect();
    for run in in_line(draft) {
        if run.is_about_to_interrupt(draft.now) {
            let stop = match run.ticket.if_busy {
                IfBusy::RollBack => Stop::RollBack,
                _ => Stop::Cancel,
            };
            for id in &ahead {
                draft.apply_event(id, RunEvent::Stop(stop));
            }
        }
        ahead.push(run.ticket.id.clone());
    }
}

fn start_event(draft: &Draft, plan_input: PlanInput<'_>) -> Option<RunEvent> {
    // A thread that was copied or imported has had inputs that this queue never saw.
    let last_number = draft.queue.last_number.max(last_input(plan_input.thread));
    Some(RunEvent::Start {
        by: plan_input.starter?,
        number: last_number + 1,
        before: plan_input.thread.map(Summary::tip),
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::clock::Time;
    use crate::engine::queue::Queue;
    use crate::value::Value;

    const ME: Holder = Holder {
        process: 1,
        engine: 1,
    };

    /// Makes a queue with a run for each word, plans it, and returns a word for each run's state.
    fn planned(runs: &str, availability: Availability) -> String {
        let mut draft = Draft::new(&Queue::default(), Time(10));
        for (position, word) in runs.split_whitespace().enumerate() {
            let id: Arc<str> = position.to_string().into();
            let ticket = Ticket {
                id: id.clone(),
                graph: "g".into(),
                accepted: Time(0),
                not_before: (word == "later").then_some(Time(20)),
                if_busy: match word {
                    "reject" => IfBusy::Reject,
                    "interrupt" => IfBusy::Interrupt,
                    "rollback" => IfBusy::RollBack,
                    _ => IfBusy::Enqueue,
                },
                needs_idle_thread: word != "answer",
                questions: Vec::new(),
                schedule: None,
                lifetime: Duration::MAX,
            };
            let run = QueuedRun {
                ticket: ticket.into(),
                request: None,
                data: Value::encode(&()).unwrap().into(),
                state: RunState::Waiting,
            };
            draft.accept(&run).unwrap();
            if word == "started" {
                draft.apply_event(
                    &id,
                    RunEvent::Start {
                        by: ME,
                        number: 1,
                        before: None,
                    },
                );
            }
        }
        let plan_input = PlanInput {
            thread: None,
            availability,
            starter: Some(ME),
            watches_thread: true,
        };
        plan(&mut draft, plan_input);
        let written = draft.changes.len();
        plan(&mut draft, plan_input);
        assert_eq!(
            draft.changes.len(),
            written,
            "a second plan must find nothing to do"
        );

        let word = |run: &QueuedRun| match &run.state {
            RunState::Waiting => "waiting",
            RunState::Blocked => "blocked",
            RunState::Started(start) => match start.stop {
                None => "started",
                Some(Stop::Cancel) => "cancelling",
                Some(Stop::RollBack) => "rolling-back",
            },
            RunState::Ended(end) if matches!(end.ending, Ending::Failed { .. }) => "refused",
            RunState::Ended(_) => "cancelled",
        };
        draft
            .queue
            .runs
            .values()
            .map(word)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn each_run_gets_the_state_that_its_place_and_its_thread_allow() {
        use Availability::{Busy, Idle, Paused};
        for (runs, thread, expected) in [
            ("input input", Idle, "started blocked"),
            ("later input", Idle, "waiting started"),
            ("input", Busy, "blocked"),
            ("input", Paused, "blocked"),
            ("input answer answer", Paused, "blocked started blocked"),
            ("answer", Busy, "blocked"),
            ("started input", Idle, "started blocked"),
            ("reject", Idle, "started"),
            ("reject", Paused, "refused"),
            ("input reject", Idle, "started refused"),
            ("later reject", Idle, "waiting started"),
            ("interrupt", Busy, "started"),
            (
                "input later interrupt input",
                Paused,
                "cancelled waiting started blocked",
            ),
            (
                "started input interrupt",
                Busy,
                "cancelling cancelled blocked",
            ),
            ("started rollback", Busy, "rolling-back blocked"),
            (
                "started rollback interrupt",
                Busy,
                "rolling-back cancelled blocked",
            ),
        ] {
            assert_eq!(
                planned(runs, thread),
                expected,
                "{runs} on a thread that is {thread:?}"
            );
        }
    }
}
