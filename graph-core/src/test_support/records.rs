//! Builds records for the unit tests, which name only the fields that they are about.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::clock::Time;
use crate::record::{
    Claim, Commit, CommitCause, Deadline, DueTask, Durability, Execution, Id, Input, Name, Record,
    RunSettings, StoredQuestion, StoredResult, TaskRecord, Wait, Write, Writes,
};
use crate::value::Value;

pub(crate) fn value(value: impl Serialize) -> Value {
    Value::encode(&value).unwrap()
}

pub(crate) fn names(names: &[&str]) -> Vec<Name> {
    names.iter().map(|&name| name.into()).collect()
}

pub(crate) fn settings() -> RunSettings {
    RunSettings {
        step_limit: 10,
        subgraph_step_limit: 10,
        concurrency: None,
        durability: Durability::EveryStep,
        pause_before: Vec::new(),
        pause_after: Vec::new(),
        metadata: BTreeMap::new(),
        ..RunSettings::default()
    }
}

pub(crate) fn claim() -> Claim {
    Claim {
        time: Time(0),
        steps_used: 0,
        pass_breakpoints: false,
        woken: false,
        settings: settings(),
        ..Claim::default()
    }
}

/// A commit of the root graph that changes nothing.
pub(crate) fn commit(cause: CommitCause) -> Commit {
    Commit {
        cause,
        ..Commit::empty(Vec::new())
    }
}

pub(crate) fn due(node: &str) -> DueTask {
    DueTask {
        node: node.into(),
        input: None,
    }
}

/// A write that replaces `field`.
pub(crate) fn set(field: &str, new: impl Serialize) -> Write {
    Write {
        field: field.into(),
        set: Some(value(new)),
        inputs: Vec::new(),
    }
}

/// A write that gives `input` to the reducer of `field`.
pub(crate) fn reduce(field: &str, input: impl Serialize) -> Write {
    Write {
        field: field.into(),
        set: None,
        inputs: vec![Input::Apply(value(input))],
    }
}

pub(crate) fn result(writes: Writes) -> StoredResult {
    StoredResult {
        writes,
        ..StoredResult::default()
    }
}

pub(crate) fn task(path: &[u32], entry: TaskRecord) -> Record {
    Record::Task {
        path: path.into(),
        entry,
    }
}

pub(crate) fn done(path: &[u32], writes: Writes) -> Record {
    task(path, TaskRecord::Done(result(writes)))
}

pub(crate) fn step(path: &[u32], key: &str, returned: impl Serialize) -> Record {
    let entry = TaskRecord::Step {
        key: key.into(),
        value: value(returned),
        timing: Default::default(),
    };
    task(path, entry)
}

/// The task at `path` enters a subgraph that shares its parent's state.
pub(crate) fn enter(path: &[u32]) -> Record {
    let entry = TaskRecord::Enter {
        version: 1,
        values: None,
    };
    task(path, entry)
}

/// A question with no deadline.
pub(crate) fn question(path: &[u32], key: &str) -> Record {
    let question = StoredQuestion {
        name: "Approve".into(),
        payload: value(()),
    };
    wait(path, key, Some(question), None)
}

/// A timer that ends at `time`, with the answer `"late"`.
pub(crate) fn timer(path: &[u32], key: &str, time: u64) -> Record {
    let deadline = Deadline {
        time: Time(time),
        default: value("late"),
    };
    wait(path, key, None, Some(deadline))
}

pub(crate) fn answer(path: &[u32], key: &str, answer: impl Serialize) -> Record {
    let entry = TaskRecord::Answer {
        key: key.into(),
        value: Some(value(answer)),
    };
    task(path, entry)
}

pub(crate) fn breakpoint(scope: &[u32], before: &[&str]) -> Record {
    Record::Breakpoint {
        scope: scope.into(),
        before: names(before),
    }
}

/// What `records` add up to, if they are numbered from 0.
pub(crate) fn applied(records: impl IntoIterator<Item = Record>) -> Execution {
    let mut execution = Execution::default();
    for (number, record) in (0..).zip(records) {
        execution.apply(number, record);
    }
    execution
}

fn wait(
    path: &[u32],
    key: &str,
    question: Option<StoredQuestion>,
    deadline: Option<Deadline>,
) -> Record {
    let wait = Wait {
        id: Id::default(),
        node: "node".into(),
        question,
        deadline,
        answer: None,
        ..Wait::default()
    };
    let entry = TaskRecord::Wait {
        key: key.into(),
        wait: Box::new(wait),
    };
    task(path, entry)
}
