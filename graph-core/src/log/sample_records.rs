//! Records that between them use every stored field and variant.
//!
//! Fixtures hold their bytes, so these samples never change. A new tag gets a new sample and file.

use super::fold::Fold;
use crate::clock::Time;
use crate::record::*;
use crate::test_support::records::{due, set};
use crate::value::Value;

fn value(json: serde_json::Value) -> Value {
    Value::encode(&json).unwrap()
}

fn commit(scope: Path) -> Record {
    let write = |field: &str, input| Write {
        field: field.into(),
        set: Some(input),
        inputs: Vec::new(),
    };
    let inputs = vec![
        Input::Apply(value([1].into())),
        Input::Remove(value([1].into())),
    ];
    let entries = vec![Input::Apply(value(serde_json::json!({ "k": 1 })))];
    let source = Source { task: 0, input: 0 };
    let op = |field: &str, action| Op {
        field: field.into(),
        action,
    };
    let join = || ("j".into(), 0);
    Record::Commit(Commit {
        scope,
        base: 0,
        time: Time(2),
        cause: CommitCause::EditAs("a".into()),
        writes: Some(vec![
            Write {
                inputs,
                ..write("l", value([0].into()))
            },
            Write {
                inputs: entries,
                ..write("m", value(serde_json::json!({})))
            },
        ]),
        ops: vec![
            op("l", Action::Adopt { task: 0 }),
            op("l", Action::Append(source)),
            op("l", Action::Upsert(source, vec![2])),
            op("l", Action::Remove(vec![1])),
            op("m", Action::Set(value(serde_json::json!({})))),
            op("m", Action::Merge(source)),
        ],
        due: vec![DueTask {
            node: "a".into(),
            input: Some(value(1.into())),
        }],
        frontier_changes: vec![
            FrontierChange::Arrived(join(), "a".into()),
            FrontierChange::Emptied(join()),
            FrontierChange::Deferred("d".into()),
            FrontierChange::Released,
            FrontierChange::Exited("E".into()),
        ],
        pause_after: vec!["a".into()],
    })
}

/// One of every kind of record that format 1 has, ending with a snapshot of all that they add up to.
pub(super) fn format_1_samples() -> Vec<Record> {
    let key = || "k".to_owned();
    let one = || value(1.into());
    let settings = RunSettings {
        step_limit: 9,
        subgraph_step_limit: 8,
        concurrency: Some(7),
        durability: Durability::AtStop,
        pause_before: vec!["a".into()],
        pause_after: Vec::new(),
        metadata: [(key(), one())].into(),
        ..RunSettings::default()
    };
    let wait = Wait {
        id: Id([3; 16]),
        node: "a".into(),
        question: Some(StoredQuestion {
            name: "Q".into(),
            payload: one(),
        }),
        deadline: Some(Deadline {
            time: Time(5),
            default: one(),
        }),
        ..Wait::default()
    };
    let values = Fields::from([("l".into(), one()), ("m".into(), one())]);
    let task = |index, entry| Record::Task {
        path: vec![index],
        entry,
    };
    let records = vec![
        Record::Snapshot(Box::new(Snapshot {
            previous: None,
            execution: Execution::default(),
            frontier: Frontier::default(),
            values,
        })),
        Record::Claim(Claim {
            time: Time(1),
            steps_used: 0,
            pass_breakpoints: true,
            woken: false,
            settings,
            ..Claim::default()
        }),
        commit(Path::new()),
        task(
            0,
            TaskRecord::Step {
                key: key(),
                value: one(),
                timing: Default::default(),
            },
        ),
        task(
            0,
            TaskRecord::Wait {
                key: key(),
                wait: Box::new(wait),
            },
        ),
        task(
            0,
            TaskRecord::Answer {
                key: key(),
                value: None,
            },
        ),
        task(
            0,
            TaskRecord::Failed {
                key: Some(key()),
                attempts: Attempts {
                    failed: 1,
                    retry_at: Time(6),
                    ..Attempts::default()
                },
            },
        ),
        task(
            1,
            TaskRecord::Enter {
                version: 1,
                values: None,
            },
        ),
        commit(vec![1]),
        task(
            2,
            TaskRecord::Done(StoredResult {
                writes: Vec::new(),
                goto: Vec::new(),
                exits: vec!["E".into()],
                skips_edges: true,
                ..StoredResult::default()
            }),
        ),
        Record::Breakpoint {
            scope: vec![1],
            before: vec!["a".into()],
        },
        Record::Part {
            bytes: vec![1],
            last: false,
        },
        Record::Stop(Stop::Failed(RunFailure::from_format_1("why".into()))),
    ];
    with_snapshot(records)
}

/// The samples of format 1, followed by one of every kind of record that format 2 added.
pub(super) fn samples() -> Vec<Record> {
    let key = || "n".to_owned();
    let one = || value(1.into());
    let error = || StoredError {
        kind: "timeout".into(),
        message: "why".into(),
        node: Some("a".into()),
        superstep: Some(2),
        cause: Some(one()),
    };
    let wait = |key: &str, awaited| TaskRecord::Wait {
        key: key.into(),
        wait: Box::new(Wait {
            awaited: Some(awaited),
            group: Some("g".into()),
            since: Time(4),
            ..Wait::default()
        }),
    };
    let signal = StoredSignal {
        name: "S".into(),
        number: 3,
        time: Time(4),
        value: one(),
        is_unchecked: true,
    };
    let child = ChildLink {
        id: "c".into(),
        graph: "G".into(),
        version: 1,
        token: "t".into(),
        is_detached: false,
    };
    let child_ended = |ending| TaskRecord::ChildEnded {
        key: "c".into(),
        ending,
    };
    let attempts = Attempts {
        last_error: "why".into(),
        failed_at: Time(5),
        ..Attempts::default()
    };
    let entries = [
        TaskRecord::Enter {
            version: 1,
            values: None,
        },
        TaskRecord::CleansUp,
        TaskRecord::Failed {
            key: None,
            attempts,
        },
        TaskRecord::FailureCleared { key: key() },
        TaskRecord::FailureStands {
            key: key(),
            error: error(),
        },
        TaskRecord::Call {
            key: key(),
            graph: "G".into(),
        },
        wait("s", Awaited::Signal("S".into())),
        wait("c", Awaited::Child("c".into())),
        wait("r", Awaited::Retry("why".into())),
        wait("l", Awaited::Limit("L".into())),
        TaskRecord::Received {
            key: "s".into(),
            signal,
        },
        TaskRecord::Took {
            key: key(),
            name: "S".into(),
            last: 4,
            value: one(),
        },
        TaskRecord::Refused {
            key: key(),
            reason: "why".into(),
        },
        child_ended(Ending::Cancelled),
        child_ended(Ending::Failed("why".into())),
        child_ended(Ending::Done {
            version: 1,
            values: [("l".into(), one())].into(),
        }),
        TaskRecord::Spawn { key: key(), child },
        TaskRecord::UndoDisarmed { key: key() },
        TaskRecord::UndoArmed { key: key() },
        TaskRecord::Unwinding(error()),
        TaskRecord::Step {
            key: key(),
            value: one(),
            timing: Timing::between(Time(3), Time(5)),
        },
    ];
    let settings = RunSettings {
        park_after: Some(std::time::Duration::from_secs(5)),
        ..RunSettings::default()
    };
    let mut records = format_1_samples();
    records.extend([
        Record::Claim(Claim {
            cleans_up: true,
            settings,
            ..Claim::default()
        }),
        Record::Branch(Id([4; 16])),
        Record::Usage {
            path: vec![0],
            key: key(),
            amounts: [(key(), 7)].into(),
        },
        Record::Commit(Commit {
            cause: CommitCause::Cancel,
            ..Commit::default()
        }),
    ]);
    records.extend(entries.map(|entry| Record::Task {
        path: vec![0],
        entry,
    }));
    records.extend([
        Record::Migrated {
            path: vec![0, 0],
            progress: Progress::default(),
        },
        Record::Task {
            path: vec![3],
            entry: TaskRecord::Done(StoredResult {
                finished_at: Time(8),
                ..StoredResult::default()
            }),
        },
        Record::Cancel(Time(9)),
        Record::Stop(Stop::Queued),
        Record::Reported,
    ]);
    with_snapshot(records)
}

/// The tags that [`samples`] leaves out. These records do not make up a thread.
pub(super) fn samples_with_other_tags() -> Vec<Record> {
    let failure = RunFailure {
        message: "why".into(),
        node: Some("a".into()),
    };
    let stops = [
        Stop::Done,
        Stop::Paused,
        Stop::Failed(failure),
        Stop::Cancelled,
        Stop::Drained,
        Stop::Edited,
    ];
    let mut records = Vec::from(stops.map(Record::Stop));
    for cause in [CommitCause::Input, CommitCause::Edit] {
        records.push(Record::Commit(Commit {
            cause,
            base: 1,
            ..Commit::default()
        }));
    }
    let settings = RunSettings {
        durability: Durability::Pipelined,
        pause_after: vec!["a".into()],
        ..RunSettings::default()
    };
    records.push(Record::Claim(Claim {
        steps_used: 2,
        woken: true,
        settings,
        ..Claim::default()
    }));
    records.push(Record::Snapshot(Box::new(snapshot_with_other_tags())));
    records
}

fn snapshot_with_other_tags() -> Snapshot {
    let child = ChildLink {
        is_detached: true,
        ..ChildLink::default()
    };
    let frontier = Frontier {
        arrivals: [(("j".into(), 0), "a".into())].into(),
        deferred: ["d".into()].into(),
        exits: vec!["E".into()],
        ..Frontier::default()
    };
    let result = StoredResult {
        writes: vec![set("l", 1)],
        goto: vec![due("a")],
        ..StoredResult::default()
    };
    let wait = Wait {
        is_unchecked: true,
        ending: Some(Ending::Cancelled),
        ..Wait::default()
    };
    let call = Call {
        position: 1,
        graph: "G".into(),
        restarts: 2,
    };
    let subgraph = SubgraphProgress {
        start: Some(Fields::new()),
        frontier,
        ..SubgraphProgress::default()
    };
    let task = TaskProgress {
        result: Some(result),
        waits: [("w".into(), wait)].into(),
        parked: true,
        subgraph: Some(Box::new(subgraph)),
        may_diverge: true,
        calls: [("c".into(), call)].into(),
        ..TaskProgress::default()
    };
    let head = Head {
        id: 3,
        parent: Some(4),
        ..Head::default()
    };
    let execution = Execution {
        version: 5,
        head: Some(head),
        steps_used: 6,
        progress: Progress {
            tasks: [(vec![0], task)].into(),
            ..Progress::default()
        },
        children: [("c".into(), child)].into(),
        ..Execution::default()
    };
    Snapshot {
        previous: Some(7),
        execution,
        ..Snapshot::default()
    }
}

/// Adds a snapshot of all that `records` add up to.
fn with_snapshot(mut records: Vec<Record>) -> Vec<Record> {
    let mut fold = Fold::default();
    for (number, record) in (0..).zip(records.clone()) {
        fold.apply(number, record).unwrap();
    }
    records.push(Record::Snapshot(Box::new(fold.into_snapshot())));
    records
}
