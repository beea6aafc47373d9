//! The names and the bytes under which the engine's records are stored. They may be added to, and
//! never changed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::queue::{Crashes, QueueChange, Ticket};
use super::run_state::RunState;
use super::schedule::Rules;
use super::schedule_log::{Progress, ScheduleChange};
use super::stored_run::StoredRun;
use crate::clock::Time;
use crate::test_support::pinned;
use crate::test_support::records::value;
use crate::value::Value;

/// Requires that `stored` is read as a `T`, and that nothing of it is lost when it is written again.
fn is_read_whole<T: Serialize + DeserializeOwned>(stored: Json) {
    let read: T = Value::encode(&stored).unwrap().decode().unwrap();
    assert_contains(&Value::encode(&read).unwrap().to_json(), &stored);
}

fn assert_contains(written: &Json, stored: &Json) {
    match stored.as_object() {
        Some(fields) => fields
            .iter()
            .for_each(|(name, value)| assert_contains(&written[name], value)),
        None => assert_eq!(written, stored),
    }
}

#[test]
fn what_a_queue_stored_is_read_whole() {
    let question = "000102030405060708090a0b0c0d0e0f";
    for if_busy in ["enqueue", "reject", "interrupt", "roll_back"] {
        is_read_whole::<Ticket>(json!({
            "id": "r", "graph": "g", "accepted": 1, "not_before": 2, "if_busy": if_busy,
            "needs_idle_thread": true, "questions": [question], "schedule": "s",
            "lifetime": { "secs": 3, "nanos": 0 },
        }));
    }
    let options = json!({
        "step_limit": 1, "subgraph_step_limit": 2, "concurrency": 3, "durability": "at_stop",
        "edit": { "a": 1 }, "go_to": ["a"], "pause_before": ["b"], "pause_after": ["c"],
        "metadata": { "d": 4 }, "thread_metadata": { "e": 5 }, "at": 6, "discard_pending": true,
        "pass_breakpoints": true, "park_after": { "secs": 7, "nanos": 0 },
    });
    let answers = json!({ "resume": [{ "question": question, "value": "c3" }] });
    for action in [json!({ "start": { "a": 1 } }), answers, json!("proceed")] {
        is_read_whole::<StoredRun>(json!({ "action": action, "options": options }));
    }
    for state in ["waiting", "blocked"] {
        is_read_whole::<RunState>(json!(state));
    }
    for stop in ["cancel", "roll_back"] {
        is_read_whole::<RunState>(json!({ "started": {
            "number": 1, "before": { "next": 2, "writer": 3 }, "holder": { "process": 4, "engine": 5 },
            "since": 6, "stop": stop,
        } }));
    }
    let endings = ["done", "paused", "cancelled", "rolled_back"].map(Json::from);
    for ending in endings
        .into_iter()
        .chain([json!({ "failed": { "kind": "step_limit", "message": "why" } })])
    {
        is_read_whole::<RunState>(
            json!({ "ended": { "ending": ending, "checkpoint": 1, "time": 2 } }),
        );
    }
    is_read_whole::<Crashes>(
        json!({ "count": 1, "run": 2, "records": 3, "writer": 4, "process": 5 }),
    );
}

#[test]
fn what_a_schedule_stored_is_read_whole() {
    for (overlap, catch_up) in [
        ("skip", "latest"),
        ("interrupt", "all"),
        ("enqueue", "skip"),
        ("allow", "skip"),
    ] {
        is_read_whole::<Rules>(json!({
            "graph": "g", "thread": "t", "line": "* * * * *", "zone": "UTC", "until": 1,
            "overlap": overlap, "catch_up": catch_up, "is_enabled": true,
        }));
    }
    is_read_whole::<Progress>(json!({ "next": 3, "chosen": 2, "last": [1, "t"], "error": "why" }));
}

fn read<T: DeserializeOwned>(stored: Json) -> T {
    value(stored).decode().unwrap()
}

pub(crate) fn check_pinned_queue() {
    let ticket: Ticket = read(json!({
        "id": "r", "graph": "g", "accepted": 1, "not_before": 2, "if_busy": "reject",
        "needs_idle_thread": true, "questions": [], "schedule": "s",
        "lifetime": { "secs": 3, "nanos": 0 },
    }));
    let request = value(json!({ "action": "proceed" }));
    let crashes = json!({ "count": 1, "run": 2, "records": 3, "writer": 4, "process": 5 });
    let changes = [
        QueueChange::Accepted(ticket.into(), Some(request.into()), value("data").into()),
        QueueChange::Moved("r".into(), RunState::Blocked),
        QueueChange::Forgotten("r".into()),
        QueueChange::Ticked("s".into(), Time(6)),
        QueueChange::Crashed(read(crashes)),
        QueueChange::Numbered(7),
    ];
    pinned::check_reading("queue.hex", &changes);
}

pub(crate) fn check_pinned_schedule() {
    let rules = read(json!({
        "graph": "g", "thread": "t", "line": "* * * * *", "zone": "UTC", "until": 1,
        "overlap": "skip", "catch_up": "all", "is_enabled": true,
    }));
    let run = value(json!({ "action": "proceed" }));
    let progress = json!({ "next": 3, "chosen": 2, "last": [1, "t"], "error": "why" });
    let changes = [
        ScheduleChange::Defined(rules, run.into(), value("data").into()),
        ScheduleChange::Progressed(read(progress)),
    ];
    pinned::check_reading("schedule.hex", &changes);
}
