//! When the next superstep may begin.

use super::support::{Walk, graph_of};
use crate::START;
use crate::machine::{Breakpoints, NextAction};
use crate::record::{BreakpointHit, RunSettings};
use crate::test_support::records::{names, settings};

/// A graph with no breakpoints of its own, in which `a` and two tasks of `b` are due.
fn plain() -> Walk {
    let (mut graph, [a, b, c]) = graph_of(["a", "b", "c"]);
    graph.edge(START, b.send(()).and([a, b])).edge(b, c);
    Walk::start(graph)
}

fn breakpoints(walk: &Walk, prefix: &str, before: &[&str], after: &[&str]) -> Breakpoints {
    let paths = |paths: &[&str]| paths.iter().map(|&path| path.to_owned()).collect();
    let settings = RunSettings {
        pause_before: paths(before),
        pause_after: paths(after),
        ..settings()
    };
    Breakpoints::new(&walk.graph, prefix, &settings)
}

/// What comes next in a run that has breakpoints `before` these nodes.
fn next(walk: &Walk, before: &[&str], hit: Option<&BreakpointHit>, steps: bool) -> NextAction {
    let breakpoints = breakpoints(walk, "", before, &[]);
    walk.machine
        .next_action(&walk.graph, &breakpoints, hit, steps)
}

fn stop(before: &[&str]) -> NextAction {
    NextAction::StopAtBreakpoint {
        before: names(before),
    }
}

#[test]
fn tasks_run_until_the_step_limit() {
    let walk = plain();
    assert_eq!(next(&walk, &[], None, true), NextAction::RunTasks);
    assert_eq!(next(&walk, &["c"], None, true), NextAction::RunTasks);
    assert_eq!(next(&walk, &[], None, false), NextAction::FailAtStepLimit);
}

#[test]
fn a_graph_with_nothing_due_finishes_whatever_else_holds() {
    let mut walk = plain();
    walk.finish();
    let hit = BreakpointHit::after(names(&["c"]));
    assert_eq!(next(&walk, &["*"], Some(&hit), false), NextAction::Finish);
}

#[test]
fn a_breakpoint_before_a_node_holds_until_it_has_been_reported() {
    let walk = plain();
    assert_eq!(next(&walk, &["b"], None, true), stop(&["b"]));

    let mut hit = BreakpointHit {
        before: names(&["b"]),
        ..BreakpointHit::default()
    };
    assert_eq!(next(&walk, &["b"], Some(&hit), true), stop(&["b"]));

    hit.may_pass = true;
    assert_eq!(next(&walk, &["b"], Some(&hit), true), NextAction::RunTasks);
    assert_eq!(next(&walk, &["*"], Some(&hit), true), stop(&["a", "b"]));
}

#[test]
fn the_step_limit_comes_between_the_two_kinds_of_breakpoint() {
    let walk = plain();
    let after = BreakpointHit::after(names(&["earlier"]));
    assert_eq!(next(&walk, &[], Some(&after), true), stop(&[]));
    assert_eq!(next(&walk, &["a"], Some(&after), false), stop(&["a"]));
    let without_after = next(&walk, &["a"], None, false);
    assert_eq!(without_after, NextAction::FailAtStepLimit);
}

#[test]
fn a_run_adds_its_breakpoints_to_those_of_the_graph() {
    let (mut graph, [a, b]) = graph_of(["a", "b"]);
    graph.edge(START, [a, b]);
    graph.configure(a).pause_before().pause_after();
    let walk = Walk::start(graph);
    assert_eq!(next(&walk, &[], None, true), stop(&["a"]));
    assert_eq!(next(&walk, &["b"], None, true), stop(&["a", "b"]));

    let after = |paths| breakpoints(&walk, "", &[], paths).after(&walk.graph, 0..3);
    assert_eq!(after(&[]), names(&["a"]));
    assert_eq!(after(&["b"]), names(&["a", "b"]));
}

#[test]
fn a_graph_takes_only_the_breakpoints_under_its_own_path() {
    let walk = plain();
    let after = |paths| breakpoints(&walk, "inner/", &[], paths).after(&walk.graph, 0..4);
    assert_eq!(after(&["a", "*", "other/a", "inner/deeper/a"]), []);
    assert_eq!(after(&["inner/b"]), names(&["b"]));
    // `START`, at index 0, is not among all nodes.
    assert_eq!(after(&["inner/*"]), names(&["a", "b", "c"]));
}
