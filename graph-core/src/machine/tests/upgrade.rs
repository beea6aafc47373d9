//! How stored work is fitted to today's graph, and found again for a thread's status.

use std::sync::Arc;

use super::support::{Notes, Walk, add_node, graph_of};
use crate::START;
use crate::error::{ErrorKind, Result};
use crate::graph::Topology;
use crate::machine::{Machine, upgrade};
use crate::record::{Commit, DueTask, Frontier, Progress, Record, StoredResult, TaskRecord};
use crate::test_support::records::*;

/// Today's graph. The nodes `old_…` have lost that prefix, and `inner` is a subgraph.
fn today() -> Topology<Notes> {
    let (mut graph, [a, b, joined]) = graph_of(["a", "b", "joined"]);
    let worker = add_node::<u32>(&mut graph, "worker");
    graph.edge(START, a).join([a, b], joined);
    graph.configure(a).alias("old_a");
    graph.configure(joined).alias("old_joined");
    graph.configure(worker).alias("old_worker");

    let (mut inner, [leaf]) = graph_of(["leaf"]);
    inner.edge(START, leaf);
    inner.configure(leaf).alias("old_leaf");
    graph.node_named("inner", inner.build().unwrap());
    graph.compile().unwrap()
}

fn frontier(due: Vec<DueTask>) -> Frontier {
    Frontier {
        due,
        ..Frontier::default()
    }
}

fn sent(node: &str, input: impl serde::Serialize) -> DueTask {
    DueTask {
        input: Some(value(input)),
        ..due(node)
    }
}

/// Upgrades what version 1 of the state stored.
fn upgraded(mut frontier: Frontier, records: Vec<Record>) -> Result<(Frontier, Progress)> {
    let graph = today();
    let mut progress = applied(records).progress;
    let machine = upgrade(&graph, 1, &[], &mut frontier, &mut progress)?;
    assert_eq!(machine.store(&graph)?, frontier);
    Ok((frontier, progress))
}

/// The records of a subgraph that the task at `path` has entered, and in which `node` is due.
fn in_subgraph(path: &[u32], node: &str) -> Vec<Record> {
    let commit = Commit {
        due: vec![due(node)],
        ..Commit::empty(path.into())
    };
    vec![enter(path), Record::Commit(commit)]
}

#[test]
fn renamed_nodes_get_their_new_names_everywhere() {
    let with_names = |a: &str, joined: &str| Frontier {
        arrivals: [((joined.into(), 0), a.into())].into(),
        deferred: [a.into()].into(),
        ..frontier(vec![due(a)])
    };
    let stored = with_names("old_a", "old_joined");
    let commit = Commit {
        pause_after: names(&["old_joined", "removed"]),
        ..Commit::empty(Vec::new())
    };
    let records = vec![Record::Commit(commit), breakpoint(&[], &["old_a"])];

    let (frontier, progress) = upgraded(stored, records).unwrap();
    assert_eq!(frontier, with_names("a", "joined"));
    let hit = progress.breakpoint_at(&[]).unwrap();
    assert_eq!(hit.before, names(&["a"]));
    assert_eq!(hit.after, names(&["joined", "removed"]));
}

#[test]
fn inputs_steps_updates_and_successors_are_migrated() {
    let finished = |field, successor| StoredResult {
        goto: vec![successor],
        ..result(vec![set(field, "Report")])
    };
    let stored = frontier(vec![due("a"), sent("old_worker", "abc")]);
    let old_result = finished("heading", sent("old_worker", "abcde"));
    let records = vec![
        task(&[0], TaskRecord::Done(old_result)),
        step(&[1], "price", 2),
    ];

    let (frontier, progress) = upgraded(stored, records).unwrap();
    assert_eq!(frontier.due, [due("a"), sent("worker", 3)]);
    let new_result = finished("title", sent("worker", 5));
    assert_eq!(progress.tasks[&vec![0]].result, Some(new_result));
    assert_eq!(progress.tasks[&vec![1]].steps["price"], value(200));
}

#[test]
fn a_subgraph_under_way_is_upgraded_too() {
    let stored = frontier(vec![due("inner")]);
    let (_, progress) = upgraded(stored, in_subgraph(&[0], "old_leaf")).unwrap();
    let subgraph = progress.subgraph(&[0]).unwrap();
    assert_eq!(subgraph.frontier.due, [due("leaf")]);
}

#[test]
fn work_that_no_longer_fits_is_refused_by_name() {
    let a_is_due = || frontier(vec![due("a")]);
    let arrived = |position, from: &str| Frontier {
        arrivals: [(("joined".into(), position), from.into())].into(),
        ..a_is_due()
    };
    let exited = Frontier {
        exits: names(&["Gone"]),
        ..Frontier::default()
    };
    let wrong_type = done(&[0], vec![set("title", 1)]);
    let cases = [
        (frontier(vec![due("gone")]), vec![], "no node `gone`"),
        (frontier(vec![sent("a", 1)]), vec![], "stored input of `a`"),
        (arrived(0, "worker"), vec![], "no join from `worker`"),
        (arrived(1, "a"), vec![], "no join from `a`"),
        (exited, vec![], "no exit `Gone`"),
        (a_is_due(), vec![wrong_type], "in `a`"),
        (a_is_due(), vec![enter(&[0])], "it was a subgraph"),
    ];
    for (stored, records, expected) in cases {
        let error = upgraded(stored, records).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Incompatible, "{error}");
        assert!(error.reason().contains(expected), "{error}");
    }
}

#[test]
fn progress_of_a_task_that_is_not_due_is_damage() {
    let error = upgraded(frontier(vec![due("a")]), vec![step(&[1], "k", 1)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
}

#[test]
fn a_finished_thread_forgets_a_join_that_is_gone() {
    let stored = Frontier {
        arrivals: [(("gone".into(), 0), "a".into())].into(),
        ..Frontier::default()
    };
    assert!(
        Machine::load(&today(), &stored)
            .unwrap()
            .arrivals
            .is_empty()
    );
}

#[test]
fn subgraphs_are_found_under_the_paths_of_their_tasks() {
    let (mut inner, [leaf]) = graph_of(["leaf"]);
    inner.edge(START, leaf);
    let inner = inner.build().unwrap();
    let (mut graph, [a]) = graph_of(["a"]);
    let entered = graph.node_named("entered", inner.clone());
    let not_entered = graph.node_named("not_entered", inner);
    graph.edge(START, [a, entered, not_entered]);
    let walk = Walk::start(graph);

    let progress = applied(in_subgraph(&[5, 1], "leaf")).progress;
    let state = Arc::new(walk.state);
    let mut found = Vec::new();
    walk.machine
        .inspect_subgraphs(&walk.graph, &state, &[5], "outer/", &progress, &mut found)
        .unwrap();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].node, "outer/entered");
    assert_eq!(found[0].next, names(&["leaf"]));
}
