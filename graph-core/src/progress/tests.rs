//! What records add up to: the head, the tasks' progress, breakpoints and waits.

use crate::clock::Time;
use crate::record::{
    Attempts, BreakpointHit, Claim, Commit, CommitCause, Path, Progress, Record, Stop,
    TaskProgress, TaskRecord, Write,
};
use crate::test_support::records::*;

fn progress(records: impl IntoIterator<Item = Record>) -> Progress {
    applied(records).progress
}

fn paths(progress: &Progress) -> Vec<Path> {
    progress.tasks.keys().cloned().collect()
}

/// A superstep of the graph at `scope`, after which `node` has a breakpoint.
fn commit_with_pause_after(scope: &[u32], node: &str) -> Record {
    Record::Commit(Commit {
        pause_after: names(&[node]),
        ..Commit::empty(scope.into())
    })
}

/// Whether the graph at `scope` may run `nodes`, each of which has a breakpoint before it.
fn may_run(records: &[Record], scope: &[u32], nodes: &[&str]) -> bool {
    let hit = progress(records.to_vec()).breakpoint_at(scope);
    hit.is_some_and(|hit| hit.allows(&names(nodes)))
}

#[test]
fn each_cause_of_a_commit_counts_in_its_own_way() {
    let cases = [
        (CommitCause::Input, 1, 0, false),
        (CommitCause::Step, 1, 1, false),
        (CommitCause::EditAs("a".into()), 1, 0, false),
        (CommitCause::Edit, 0, 0, true),
    ];
    for (cause, supersteps, steps_used, keeps_progress) in cases {
        let execution = applied([step(&[0], "k", 1), Record::Commit(commit(cause.clone()))]);
        assert_eq!(execution.step, supersteps, "{cause:?}");
        assert_eq!(execution.steps_used, steps_used, "{cause:?}");
        assert_eq!(execution.progress.has_begun(&[]), keeps_progress);
        assert_eq!(execution.head.unwrap().cause, cause);
    }
}

#[test]
fn only_a_commit_of_the_root_graph_moves_the_head() {
    let execution = applied([
        Record::Commit(commit(CommitCause::Input)),
        step(&[0], "k", 1),
        Record::Commit(commit(CommitCause::Step)),
        enter(&[0]),
        Record::Commit(Commit::empty(vec![0])),
    ]);
    let head = execution.head.unwrap();
    assert_eq!((head.id, head.parent), (2, Some(0)));
    assert_eq!((execution.step, execution.steps_used), (2, 1));
}

#[test]
fn a_claim_reopens_the_thread_and_keeps_its_progress() {
    let recovery = Claim {
        steps_used: 7,
        ..claim()
    };
    let execution = applied([
        step(&[0], "k", 1),
        Record::Stop(Stop::Cancelled),
        Record::Claim(recovery),
    ]);
    assert_eq!((execution.stop, execution.steps_used), (None, 7));
    assert!(execution.progress.has_begun(&[]));
}

#[test]
fn a_finished_task_keeps_only_its_result() {
    let progress = progress([
        step(&[0], "k", 1),
        step(&[1], "k", 1),
        enter(&[1]),
        question(&[1, 0], "ask"),
        breakpoint(&[1], &["a"]),
        step(&[2], "k", 1),
        done(&[1], Vec::new()),
    ]);
    let finished = TaskProgress {
        result: Some(result(Vec::new())),
        ..TaskProgress::default()
    };
    assert_eq!(paths(&progress), [[0], [1], [2]]);
    assert_eq!(progress.tasks[&vec![1]], finished);
    assert!(progress.breakpoints.is_empty());
}

#[test]
fn a_step_that_succeeds_forgets_only_its_own_failures() {
    let failed = |key: Option<&str>, failed| {
        let attempts = Attempts {
            failed,
            ..Attempts::default()
        };
        let key = key.map(String::from);
        task(&[0], TaskRecord::Failed { key, attempts })
    };
    let progress = progress([
        failed(None, 1),
        failed(Some("pay"), 2),
        failed(Some("ship"), 3),
        step(&[0], "pay", "receipt"),
    ]);
    let task = &progress.tasks[&vec![0]];
    assert_eq!(task.attempts.failed, 1);
    assert_eq!(task.step_attempts.keys().collect::<Vec<_>>(), ["ship"]);
    assert_eq!(task.steps["pay"], value("receipt"));
}

#[test]
fn a_graph_has_only_the_tasks_directly_beneath_its_scope() {
    let all: [&[u32]; 6] = [&[0], &[1], &[1, 0], &[1, 0, 5], &[1, 3], &[2, 4]];
    let progress = progress(all.map(|path| step(path, "k", 1)));
    let positions = |scope| {
        let tasks = progress.tasks_of(scope);
        tasks.map(|(position, _)| position).collect::<Vec<_>>()
    };
    assert_eq!(positions(&[]), [0, 1]);
    assert_eq!(positions(&[1]), [0, 3]);
    assert!(!progress.has_begun(&[0]));
}

#[test]
fn a_subgraph_merges_its_tasks_by_position_however_they_finish() {
    for order in [[0, 1], [1, 0]] {
        let mut records = vec![enter(&[0]), done(&[1], vec![reduce("log", 9)])];
        records.extend(order.map(|task| done(&[0, task], vec![reduce("log", task)])));
        records.push(Record::Commit(Commit {
            due: vec![due("next")],
            ..Commit::empty(vec![0])
        }));
        let progress = progress(records);

        let mut merged = reduce("log", 0);
        merged.inputs.extend(reduce("log", 1).inputs);
        let subgraph = progress.subgraph(&[0]).unwrap();
        assert_eq!(subgraph.writes, [merged]);
        assert_eq!(subgraph.step, 1);
        assert_eq!(subgraph.frontier.due, [due("next")]);
        assert_eq!(paths(&progress), [[0], [1]]);
    }
}

#[test]
fn a_subgraph_that_sets_a_field_drops_its_earlier_writes_to_it() {
    let superstep = |write: Write| {
        Record::Commit(Commit {
            writes: Some(vec![write]),
            ..Commit::empty(vec![0])
        })
    };
    let progress = progress([
        enter(&[0]),
        superstep(reduce("a", 1)),
        superstep(reduce("b", 2)),
        superstep(set("a", 3)),
    ]);
    let writes = &progress.subgraph(&[0]).unwrap().writes;
    assert_eq!(*writes, [set("a", 3), reduce("b", 2)]);
}

#[test]
fn a_breakpoint_opens_only_when_a_run_has_paused_at_it() {
    let endings = [
        (None, false),
        (Some(Stop::Failed(Default::default())), false),
        (Some(Stop::Cancelled), false),
        (Some(Stop::Drained), false),
        (Some(Stop::Edited), false),
        (Some(Stop::Paused), true),
    ];
    for (stop, opens) in endings {
        let mut records = vec![breakpoint(&[], &["a"])];
        records.extend(stop.clone().map(Record::Stop));
        records.push(Record::Claim(claim()));
        assert_eq!(may_run(&records, &[], &["a"]), opens, "{stop:?}");
    }
}

#[test]
fn a_pause_opens_only_the_breakpoints_that_it_reported() {
    let mut records = vec![breakpoint(&[], &["a", "b"]), Record::Stop(Stop::Paused)];
    assert!(may_run(&records, &[], &["b"]));
    assert!(!may_run(&records, &[], &["a", "c"]));

    records.push(Record::Commit(commit(CommitCause::Step)));
    assert!(!may_run(&records, &[], &["a"]));
}

#[test]
fn a_breakpoint_after_a_node_is_reported_once() {
    for scope in [&[][..], &[0]] {
        let hit = |records: &[Record]| progress(records.to_vec()).breakpoint_at(scope).unwrap();
        let mut records = vec![enter(&[0]), commit_with_pause_after(scope, "a")];
        assert!(hit(&records).must_stop_after());

        records.push(breakpoint(scope, &[]));
        assert_eq!(hit(&records), BreakpointHit::after(names(&["a"])));

        records.push(Record::Stop(Stop::Paused));
        assert!(!hit(&records).must_stop_after());
        assert!(!may_run(&records, scope, &["b"]));

        // The next run has added a breakpoint before `b`, and stops for that one alone.
        records.push(breakpoint(scope, &["b"]));
        assert_eq!(hit(&records).before, names(&["b"]));
        assert!(!hit(&records).must_stop_after());
    }
}

#[test]
fn a_claim_that_passes_breakpoints_opens_those_of_every_graph_under_way() {
    let passing = Claim {
        pass_breakpoints: true,
        ..claim()
    };
    let records = [breakpoint(&[], &["a"]), Record::Claim(passing.clone())];
    assert!(may_run(&records, &[], &["a", "b"]));

    let records = [enter(&[0]), step(&[1], "k", 1), Record::Claim(passing)];
    assert!(may_run(&records, &[0], &["inner"]));
    assert!(!may_run(&records, &[1], &["inner"]));
}

#[test]
fn a_superstep_that_has_begun_is_past_every_breakpoint() {
    let records = [enter(&[0])];
    assert!(may_run(&records, &[], &["added"]));
    assert!(!may_run(&records, &[0], &["inner"]));
}

#[test]
fn a_task_is_parked_until_any_of_its_waits_ends() {
    let mut records = vec![question(&[0], "first"), timer(&[0], "second", 5)];
    let waiting = progress(records.clone());
    assert!(waiting.tasks[&vec![0]].parked);
    assert!(waiting.has_pending_question());

    records.push(answer(&[0], "first", true));
    let answered = progress(records);
    let pending: Vec<_> = answered.pending().map(|wait| wait.key).collect();
    assert_eq!(pending, ["second"]);
    assert!(!answered.tasks[&vec![0]].parked);
    assert!(!answered.has_pending_question());
}

#[test]
fn a_wait_expires_at_its_deadline_and_takes_its_default() {
    let mut records = vec![
        timer(&[0], "later", 20),
        timer(&[1, 0], "sooner", 10),
        question(&[2], "never"),
    ];
    let waiting = progress(records.clone());
    assert_eq!(waiting.wake_at(), Some(Time(10)));
    let expired = [9, 10, 19, 20, u64::MAX].map(|now| expiries(&waiting, Time(now)).len());
    assert_eq!(expired, [0, 1, 1, 2, 2]);

    records.extend(expiries(&waiting, Time(10)));
    let woken = progress(records);
    let wait = &woken.tasks[&vec![1, 0]].waits["sooner"];
    assert_eq!(wait.answer, Some(value("late")));
    assert_eq!(woken.wake_at(), Some(Time(20)));
}

#[test]
fn a_wait_that_was_answered_in_time_never_expires() {
    let progress = progress([timer(&[0], "k", 10), answer(&[0], "k", "early")]);
    let wait = &progress.tasks[&vec![0]].waits["k"];
    assert_eq!(wait.answer, Some(value("early")));
    assert_eq!(expiries(&progress, Time(11)), []);
    assert_eq!(progress.wake_at(), None);
}

fn expiries(progress: &Progress, now: Time) -> Vec<Record> {
    super::Arrivals::default().endings(progress.pending(), &Default::default(), now)
}
