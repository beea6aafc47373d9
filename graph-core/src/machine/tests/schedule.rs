//! How results merge, and which tasks follow them.

use super::support::{Exit, Notes, Walk, add_node, graph_of};
use crate::error::ErrorKind;
use crate::machine::{ChangeLog, TaskResult};
use crate::node::Next;
use crate::record::FrontierChange;
use crate::state::OpLog;
use crate::test_support::records::{names, value};
use crate::{END, START};

#[test]
fn tasks_by_edge_run_once_in_order_of_name_and_sent_tasks_follow_as_sent() {
    let (mut graph, [z, m]) = graph_of(["z", "m"]);
    let a = add_node::<u32>(&mut graph, "a");
    graph.edge(START, a.send(2).and([z, m, z]).and(a.send(1)));
    let walk = Walk::start(graph);
    assert_eq!(walk.due(), "m z a a");

    let inputs = walk.frontier.due.into_iter().map(|task| task.input);
    let expected = [None, None, Some(value(2)), Some(value(1))];
    assert_eq!(inputs.collect::<Vec<_>>(), expected);
}

#[test]
fn a_lone_task_by_edge_also_comes_before_sent_tasks() {
    let (mut graph, [a, z]) = graph_of(["a", "z"]);
    graph.edge(START, a.send(()).and(z));
    assert_eq!(Walk::start(graph).due(), "z a");
}

#[test]
fn a_router_sees_the_update_of_its_own_task_and_of_no_other() {
    for has_siblings in [false, true] {
        let (mut graph, [a, b, c, next]) = graph_of(["a", "b", "c", "next"]);
        graph.edge(START, b);
        if has_siblings {
            graph.edge(START, [a, c]);
        }
        let sees_only_b = |notes: &Notes| notes.log == ["b"];
        graph.conditional(b, sees_only_b, |yes| if yes { next.into() } else { END });
        let mut walk = Walk::start(graph);
        let ran = walk.due();
        walk.step();
        assert_eq!(walk.due(), "next");
        assert_eq!(walk.state.log.join(" "), ran);
    }
}

#[test]
fn two_tasks_that_replace_one_field_conflict() {
    let (mut graph, nodes) = graph_of(["a", "b", "c"]);
    graph.edge(START, nodes);
    let mut walk = Walk::start(graph);
    let mut results = walk.results();
    results[0].update = Notes::update().title("first");
    results[1].update = Notes::update().title("second");

    let error = walk.commit(&mut results).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert!(error.reason().contains("`title` is also replaced by `a`"));
    assert_eq!(walk.name(walk.machine.current_node), "b");
    assert_eq!(walk.state, Notes::default());
}

#[test]
fn a_merge_tells_the_log_whose_update_it_is_and_leaves_the_due_tasks() {
    let (mut graph, nodes) = graph_of(["a", "b"]);
    graph.edge(START, nodes);
    let mut walk = Walk::start(graph);
    let mut log = ChangeLog {
        ops: Some(OpLog::reusing(Vec::new())),
        ..ChangeLog::default()
    };
    let mut result = walk.result(1);
    walk.machine
        .merge(&walk.graph, &mut walk.state, &mut result, Some(&mut log))
        .unwrap();
    assert_eq!(log.ops.unwrap().task, 1);
    assert_eq!(walk.state.log, ["b"]);
    assert_eq!(walk.due(), "a b");
}

#[test]
fn a_result_keeps_its_successors_when_it_is_stored() {
    for (skips_edges, expected) in [(false, "chosen edge joined sent"), (true, "chosen sent")] {
        let (mut graph, [a, chosen, edge, joined]) = graph_of(["a", "chosen", "edge", "joined"]);
        let sent = add_node::<u32>(&mut graph, "sent");
        graph.edge(START, a).edge(a, edge).join([a], joined);
        let mut walk = Walk::start(graph);
        let result = TaskResult {
            next: Next::Resolved(sent.send(7).and(chosen)),
            skips_edges,
            ..walk.result(0)
        };
        let stored = result.store(&walk.graph).unwrap();
        let loaded = TaskResult::load(&walk.graph, 0, result.node, &stored).unwrap();

        let commit = walk.commit(&mut [loaded]).unwrap();
        assert_eq!(walk.due(), expected);
        assert_eq!(commit.due.last().unwrap().input, Some(value(7)));
        assert_eq!(walk.state.log, ["a"]);
    }
}

#[test]
fn a_join_waits_across_supersteps_and_then_fills_anew() {
    let (mut graph, [a, b, c, joined]) = graph_of(["a", "b", "c", "joined"]);
    graph.edge(START, a).edge(a, b).edge(b, c);
    graph.join([a, c], joined);
    let twice = |notes: &Notes| notes.log.len() < 8;
    graph.conditional(joined, twice, |again| if again { a.into() } else { END });
    let supersteps = Walk::start(graph).finish();
    assert_eq!(supersteps, ["a", "b", "c", "joined"].repeat(2));
}

#[test]
fn a_half_filled_join_keeps_its_arrivals_when_an_edge_leads_to_its_target() {
    let (mut graph, [a, b, target]) = graph_of(["a", "b", "target"]);
    graph.edge(START, a).edge(a, target).join([a, b], target);
    let once = |notes: &Notes| notes.log.len() == 2;
    graph.conditional(target, once, |first| if first { b.into() } else { END });
    assert_eq!(Walk::start(graph).finish(), ["a", "target", "b", "target"]);
}

#[test]
fn two_tasks_of_a_node_arrive_and_defer_once() {
    let (mut graph, [a, b, joined, last]) = graph_of(["a", "b", "joined", "last"]);
    graph.edge(START, [a.send(()), a.send(())]);
    graph.edge(a, [b, last]).join([a, b], joined);
    graph.configure(last).defer();
    let expected = [
        FrontierChange::Arrived(("joined".into(), 0), "a".into()),
        FrontierChange::Deferred("last".into()),
    ];
    assert_eq!(Walk::start(graph).step().frontier_changes, expected);
}

#[test]
fn a_deferred_node_waits_for_every_other_task_also_for_sent_ones() {
    let (mut graph, [a, b, sent, last]) = graph_of(["a", "b", "sent", "last"]);
    graph.edge(START, [a, last]).edge(a, b);
    graph.edge(b, sent.send(()).and(last));
    graph.configure(last).defer();
    let mut walk = Walk::start(graph);
    assert_eq!(walk.finish(), ["a", "b", "sent", "last"]);
}

#[test]
fn a_deferred_node_that_is_triggered_again_runs_once() {
    let (mut graph, [a, last]) = graph_of(["a", "last"]);
    graph.edge(START, [a, last]).edge(a, last);
    graph.configure(last).defer();
    let mut walk = Walk::start(graph);
    assert_eq!(walk.step().frontier_changes, [FrontierChange::Released]);
    assert_eq!(walk.due(), "last");
    assert_eq!(walk.step().frontier_changes, []);
    assert_eq!(walk.due(), "");
}

#[test]
fn an_exit_ends_the_graph_whatever_else_was_to_follow() {
    let (mut graph, [a, b, next]) = graph_of(["a", "b", "next"]);
    let retry = graph.exit(Exit::Retry);
    let give_up = graph.exit(Exit::GiveUp);
    graph.edge(START, [a, b]);
    graph.edge(b, next.send(()).and(next).and(retry));
    let mut walk = Walk::start(graph);

    let mut results = walk.results();
    results[0].next = Next::Resolved(give_up);
    let stored = results[0].store(&walk.graph).unwrap();
    results[0] = TaskResult::load(&walk.graph, 0, results[0].node, &stored).unwrap();
    walk.commit(&mut results).unwrap();
    assert_eq!(walk.due(), "");
    assert_eq!(walk.frontier.exits, names(&["GiveUp", "Retry"]));
}
