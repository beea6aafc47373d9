//! The state of an accepted run, and the one function that moves it on.

use serde::{Deserialize, Serialize};

use super::by_name::stored_by_name;
use crate::checkpoint::Tip;
use crate::clock::Time;
use crate::error::Error;
use crate::log::CheckpointId;
use crate::record::name_of_kind;

/// The most bytes of an error's message that are kept with a run.
const MAX_MESSAGE: usize = 16 << 10;

/// Where an accepted run stands. It is stored in its thread's queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RunState {
    /// It waits for its time, or for an engine to have room.
    Waiting,
    /// Its time has come, and it waits for its thread.
    Blocked,
    /// It has the thread's turn. Whether its input has been given is known only to the thread.
    Started(Start),
    Ended(End),
}

stored_by_name!(RunState);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Start {
    /// The number under which the input is given [once](crate::Run::once).
    pub number: u64,
    /// The tip on which the input is given, and to which a rollback returns.
    pub before: Option<Tip>,
    /// The engine that carries it out. `None` after a drain.
    pub holder: Option<Holder>,
    /// When the holder or `stop` last changed.
    pub since: Time,
    pub stop: Option<Stop>,
}

/// Names one engine. It spares the others needless work, while the thread's claim is the fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Holder {
    /// The [`owner`](crate::Checkpointer::owner) of its checkpointer.
    pub process: u64,
    pub engine: u64,
}

/// How a run has been asked to stop. The later variant includes the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stop {
    Cancel,
    RollBack,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct End {
    pub ending: Ending,
    /// Where the run left the thread.
    pub checkpoint: Option<CheckpointId>,
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    Done,
    Paused,
    Failed {
        /// The [stored name](name_of_kind) of the error's kind.
        kind: String,
        message: String,
    },
    Cancelled,
    RolledBack,
}

impl Ending {
    pub(super) fn failed(error: &Error) -> Self {
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        let kind = name_of_kind(error.kind()).into();
        Self::Failed { kind, message }
    }
}

/// Something that happens to a run. `by` is the engine that makes it happen.
#[derive(Clone, Debug)]
pub(super) enum RunEvent {
    Block,
    Unblock,
    /// The thread was busy, and the run may not wait for it.
    Reject(Ending),
    Start {
        by: Holder,
        number: u64,
        before: Option<Tip>,
    },
    /// The thread has changed since the run was started, and can still take its input.
    Rebase {
        by: Holder,
        before: Option<Tip>,
    },
    /// The thread has changed since the run was started, and cannot take its input now.
    PutBack {
        by: Holder,
    },
    TakeUp {
        by: Holder,
        from: Option<Holder>,
    },
    Release {
        by: Holder,
    },
    Stop(Stop),
    End {
        by: Holder,
        ending: Ending,
        checkpoint: Option<CheckpointId>,
        /// The request to stop that the holder has carried out.
        honoured: Option<Stop>,
    },
}

impl RunState {
    /// The state after `event`, or `None` if the event does not apply to this state.
    pub(super) fn next(&self, event: RunEvent, now: Time) -> Option<Self> {
        match self {
            Self::Waiting | Self::Blocked => self.next_before_start(event, now),
            Self::Started(start) => start.next(event, now),
            Self::Ended(_) => None,
        }
    }

    fn next_before_start(&self, event: RunEvent, now: Time) -> Option<Self> {
        match event {
            RunEvent::Block if *self == Self::Waiting => Some(Self::Blocked),
            RunEvent::Unblock if *self == Self::Blocked => Some(Self::Waiting),
            RunEvent::Reject(ending) => Some(Self::ended(ending, None, now)),
            RunEvent::Stop(Stop::Cancel) => Some(Self::ended(Ending::Cancelled, None, now)),
            RunEvent::Stop(Stop::RollBack) => Some(Self::ended(Ending::RolledBack, None, now)),
            RunEvent::Start { by, number, before } => Some(Self::Started(Start {
                number,
                before,
                holder: Some(by),
                since: now,
                stop: None,
            })),
            _ => None,
        }
    }

    fn ended(ending: Ending, checkpoint: Option<CheckpointId>, time: Time) -> Self {
        Self::Ended(End {
            ending,
            checkpoint,
            time,
        })
    }
}

impl Start {
    fn next(mut self, event: RunEvent, now: Time) -> Option<RunState> {
        match event {
            RunEvent::Rebase { by, before } if self.may_go_on(by) => self.before = before,
            RunEvent::PutBack { by } if self.may_go_on(by) => return Some(RunState::Blocked),
            RunEvent::TakeUp { by, from } if self.holder == from => self.holder = Some(by),
            RunEvent::Release { by } if self.holder == Some(by) => self.holder = None,
            RunEvent::Stop(stop) if self.stop < Some(stop) => self.stop = Some(stop),
            RunEvent::End {
                by,
                ending,
                checkpoint,
                honoured,
            } if self.holder == Some(by) => {
                // A cancel that comes too late changes nothing, but a rollback is still owed.
                let owes_rollback = self.stop == Some(Stop::RollBack) && honoured != self.stop;
                return (!owes_rollback).then(|| RunState::ended(ending, checkpoint, now));
            }
            _ => return None,
        }
        self.since = now;
        Some(RunState::Started(self))
    }

    /// Whether `engine` holds the run, and nobody has asked it to stop.
    pub(super) fn may_go_on(&self, engine: Holder) -> bool {
        self.holder == Some(engine) && self.stop.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: Holder = Holder {
        process: 1,
        engine: 1,
    };
    const B: Holder = Holder {
        process: 2,
        engine: 2,
    };

    fn started(holder: Option<Holder>, stop: Option<Stop>) -> RunState {
        RunState::Started(Start {
            number: 1,
            before: None,
            holder,
            since: Time(0),
            stop,
        })
    }

    fn end(by: Holder, honoured: Option<Stop>) -> RunEvent {
        RunEvent::End {
            by,
            ending: Ending::Done,
            checkpoint: None,
            honoured,
        }
    }

    /// The word for a state in the table below.
    fn word(state: Option<RunState>) -> String {
        match state {
            None => "-".into(),
            Some(RunState::Waiting) => "wait".into(),
            Some(RunState::Blocked) => "block".into(),
            Some(RunState::Ended(end)) => format!("{:?}", end.ending),
            Some(RunState::Started(start)) => {
                let holder = start
                    .holder
                    .map_or("free", |holder| if holder == A { "A" } else { "B" });
                let stop = match start.stop {
                    None => "",
                    Some(Stop::Cancel) => "+c",
                    Some(Stop::RollBack) => "+r",
                };
                format!("{holder}{stop}")
            }
        }
    }

    #[test]
    fn every_event_in_every_state() {
        let states = [
            RunState::Waiting,
            RunState::Blocked,
            started(Some(A), None),
            started(None, None),
            started(Some(A), Some(Stop::Cancel)),
            started(Some(A), Some(Stop::RollBack)),
            RunState::ended(Ending::Paused, None, Time(0)),
        ];
        #[rustfmt::skip]
        let table = [
            //                                                     wait       block      A    free   A+c    A+r    ended
            (RunEvent::Block,                                     "block      -          -    -      -      -      -"),
            (RunEvent::Unblock,                                   "-          wait       -    -      -      -      -"),
            (RunEvent::Reject(Ending::Paused),                    "Paused     Paused     -    -      -      -      -"),
            (RunEvent::Start { by: B, number: 1, before: None },  "B          B          -    -      -      -      -"),
            (RunEvent::Rebase { by: A, before: None },            "-          -          A    -      -      -      -"),
            (RunEvent::Rebase { by: B, before: None },            "-          -          -    -      -      -      -"),
            (RunEvent::PutBack { by: A },                         "-          -          block -     -      -      -"),
            (RunEvent::PutBack { by: B },                         "-          -          -    -      -      -      -"),
            (RunEvent::TakeUp { by: B, from: Some(A) },           "-          -          B    -      B+c    B+r    -"),
            (RunEvent::TakeUp { by: B, from: None },              "-          -          -    B      -      -      -"),
            (RunEvent::Release { by: A },                         "-          -          free -      free+c free+r -"),
            (RunEvent::Release { by: B },                         "-          -          -    -      -      -      -"),
            (RunEvent::Stop(Stop::Cancel),                        "Cancelled  Cancelled  A+c  free+c -      -      -"),
            (RunEvent::Stop(Stop::RollBack),                      "RolledBack RolledBack A+r  free+r A+r    -      -"),
            (end(A, None),                                        "-          -          Done -      Done   -      -"),
            (end(A, Some(Stop::Cancel)),                          "-          -          Done -      Done   -      -"),
            (end(A, Some(Stop::RollBack)),                        "-          -          Done -      Done   Done   -"),
            (end(B, Some(Stop::RollBack)),                        "-          -          -    -      -      -      -"),
        ];
        for (event, expected) in table {
            let after = states
                .iter()
                .map(|state| word(state.next(event.clone(), Time(5))));
            let expected: Vec<_> = expected.split_whitespace().collect();
            assert_eq!(after.collect::<Vec<_>>(), expected, "{event:?}");
        }
    }
}
