//! How a commit's operations change fields whose types are unknown.

use serde_json::{Value as Json, json};

use super::fold::Fold;
use super::test_thread::snapshot_of;
use crate::error::{ErrorKind, Result};
use crate::record::{Action, Commit, CommitCause, Fields, Op, Record, Source, Write};
use crate::test_support::records::{commit, done, reduce, set, value};

/// The first input of the second task.
const INPUT: Source = Source { task: 1, input: 0 };

/// What becomes of the field `f` in a superstep whose second task has made `write`.
fn after(start: Json, write: Write, actions: Vec<Action>) -> Result<Json> {
    let snapshot = snapshot_of(Fields::from([("f".into(), value(start))]));
    let op = |action| Op {
        field: "f".into(),
        action,
    };
    let commit = Commit {
        ops: actions.into_iter().map(op).collect(),
        ..commit(CommitCause::Step)
    };
    let records = [
        Record::Snapshot(Box::new(snapshot)),
        done(&[0], vec![set("f", "of another task")]),
        done(&[1], vec![set("g", "of another field"), write]),
        // A subgraph's commit has no say over the thread's fields.
        Record::Commit(Commit {
            ops: vec![op(Action::Set(value("of a subgraph")))],
            ..Commit::empty(vec![2])
        }),
        Record::Commit(commit),
    ];
    let mut fold = Fold::default();
    for (number, record) in (0..).zip(records) {
        fold.apply(number, record)?;
    }
    Ok(fold.values()["f"].to_json())
}

#[test]
fn each_operation_changes_a_list_as_its_reducer_did() {
    let write = Write {
        inputs: reduce("f", [8, 9]).inputs,
        ..set("f", [7])
    };
    let adopt = || Action::Adopt { task: 1 };
    let cases = [
        (vec![Action::Set(value([5]))], json!([5])),
        (vec![adopt()], json!([7])),
        (vec![Action::Append(INPUT)], json!([1, 2, 3, 8, 9])),
        (vec![Action::Upsert(INPUT, vec![3, 1])], json!([1, 9, 3, 8])),
        (vec![Action::Remove(vec![0, 2])], json!([2])),
        (vec![adopt(), Action::Append(INPUT)], json!([7, 8, 9])),
    ];
    for (actions, expected) in cases {
        let found = after(json!([1, 2, 3]), write.clone(), actions);
        assert_eq!(found.unwrap(), expected);
    }
}

#[test]
fn a_merge_replaces_entries_and_adds_new_ones() {
    let write = reduce("f", json!({ "b": 3, "c": 4 }));
    let found = after(json!({ "a": 1, "b": 2 }), write, vec![Action::Merge(INPUT)]);
    assert_eq!(found.unwrap(), json!({ "a": 1, "b": 3, "c": 4 }));
}

#[test]
fn an_operation_that_does_not_fit_is_damage() {
    let cases = [
        (json!("no list"), Action::Append(INPUT)),
        (json!({}), Action::Remove(vec![0])),
        (json!({}), Action::Merge(INPUT)),
        (json!([]), Action::Upsert(INPUT, vec![1])),
        (json!([]), Action::Append(Source { task: 1, input: 1 })),
        (json!([]), Action::Append(Source { task: 5, input: 0 })),
        (json!([]), Action::Adopt { task: 1 }),
    ];
    for (start, action) in cases {
        let error = after(start, reduce("f", [8]), vec![action]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
        assert_eq!(error.reason(), "record 4: does not fit field `f`");
    }
}
