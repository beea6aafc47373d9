//! How a superstep ends, and which of its tasks run again.

use super::support::{Notes, Walk, graph_of};
use crate::START;
use crate::error::Error;
use crate::machine::{Superstep, TaskOutcome};
use crate::node::Pause;
use crate::record::Record;
use crate::test_support::records::{answer, applied, done, enter, question, reduce, step};

const TASKS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Finishes,
    Waits,
    IsDrained,
    IsSkipped,
    Fails,
}

/// A graph in which `a`, `b`, `c` and `d` are due, and `after` follows `c`.
fn four_due() -> Walk {
    let (mut graph, [a, b, c, d, after]) = graph_of(["a", "b", "c", "d", "after"]);
    graph.edge(START, [a, b, c, d]).edge(c, after);
    Walk::start(graph)
}

/// Every list of one item for each task.
fn every_choice<T: Copy>(items: &[T]) -> Vec<Vec<T>> {
    let mut lists = vec![Vec::new()];
    for _ in 0..TASKS {
        let shorter = std::mem::take(&mut lists);
        for list in shorter {
            lists.extend(items.iter().map(|&item| [&list[..], &[item]].concat()));
        }
    }
    lists
}

fn every_order() -> Vec<Vec<u32>> {
    let tasks: Vec<u32> = (0..TASKS as u32).collect();
    let mut orders = every_choice(&tasks);
    orders.retain(|order| tasks.iter().all(|task| order.contains(task)));
    assert_eq!(orders.len(), 24);
    orders
}

fn outcome(walk: &Walk, task: u32, ending: Ending) -> TaskOutcome<Notes> {
    match ending {
        Ending::Finishes => TaskOutcome::Finished(walk.result(task)),
        Ending::Waits => TaskOutcome::Paused(Pause::Waiting),
        Ending::IsDrained => TaskOutcome::Paused(Pause::Drained),
        Ending::IsSkipped => TaskOutcome::Skipped,
        Ending::Fails => TaskOutcome::Failed(Error::usage(task.to_string())),
    }
}

/// The first failure by position decides, then a drain, then a wait.
fn expected_conclusion(endings: &[Ending]) -> Result<Option<Pause>, String> {
    if let Some(task) = endings.iter().position(|&ending| ending == Ending::Fails) {
        Err(task.to_string())
    } else if endings.contains(&Ending::IsDrained) || endings.contains(&Ending::IsSkipped) {
        Ok(Some(Pause::Drained))
    } else if endings.contains(&Ending::Waits) {
        Ok(Some(Pause::Waiting))
    } else {
        Ok(None)
    }
}

fn finished(superstep: &Superstep<Notes>) -> Vec<u32> {
    superstep.results.iter().map(|result| result.task).collect()
}

/// Resumes `superstep` as that of the graph at `scope`, and returns the tasks that have to run.
fn resume(
    walk: &Walk,
    superstep: &mut Superstep<Notes>,
    records: &[Record],
    scope: &[u32],
    rerun_parked: bool,
) -> Vec<u32> {
    let progress = applied(records.to_vec()).progress;
    superstep
        .resume(&walk.graph, &walk.machine, &progress, scope, rerun_parked)
        .unwrap()
}

#[test]
fn every_mix_of_outcomes_concludes_alike_in_every_order() {
    use Ending::{Fails, Finishes, IsDrained, IsSkipped, Waits};
    let walk = four_due();
    let orders = every_order();
    for endings in every_choice(&[Finishes, Waits, IsDrained, IsSkipped, Fails]) {
        let expected = expected_conclusion(&endings);
        let mut finishers: Vec<u32> = (0..TASKS as u32).collect();
        finishers.retain(|&task| endings[task as usize] == Finishes);
        for order in &orders {
            let mut superstep = Superstep::new();
            for &task in order {
                superstep.add(task, outcome(&walk, task, endings[task as usize]));
            }
            let conclusion = superstep.conclude().map_err(|error| error.reason());
            assert_eq!(conclusion, expected, "{endings:?} in the order {order:?}");
            assert_eq!(finished(&superstep), finishers);
        }
    }
}

#[test]
fn a_crash_after_any_task_in_any_order_leads_to_the_same_commit() {
    for order in every_order() {
        for recorded in 0..=TASKS {
            let mut walk = four_due();
            let (before_crash, after_crash) = order.split_at(recorded);
            let mut records = Vec::new();
            for &task in before_crash {
                let stored = walk.result(task).store(&walk.graph).unwrap();
                records.push(done(&[task], stored.writes));
            }

            let mut superstep = Superstep::new();
            let mut unfinished = after_crash.to_vec();
            unfinished.sort_unstable();
            let must_run = resume(&walk, &mut superstep, &records, &[], false);
            assert_eq!(must_run, unfinished);
            for &task in after_crash {
                superstep.add(task, outcome(&walk, task, Ending::Finishes));
            }
            assert_eq!(superstep.conclude().unwrap(), None);
            walk.commit(&mut superstep.results).unwrap();
            assert_eq!(walk.state.log, ["a", "b", "c", "d"]);
            assert_eq!(walk.due(), "after");
        }
    }
}

#[test]
fn a_parked_task_runs_again_only_if_it_is_answered_or_asked_to() {
    let walk = four_due();
    let records = [
        done(&[0], Vec::new()),
        question(&[1], "open"),
        question(&[2], "answered"),
        answer(&[2], "answered", true),
        step(&[3], "halfway", 1),
    ];
    let cases = [
        (false, vec![2, 3], Some(Pause::Waiting)),
        (true, vec![1, 2, 3], None),
    ];
    for (rerun_parked, must_run, pause) in cases {
        let mut superstep = Superstep::new();
        let found = resume(&walk, &mut superstep, &records, &[], rerun_parked);
        assert_eq!(found, must_run);
        assert_eq!(superstep.conclude().unwrap(), pause);
        assert_eq!(finished(&superstep), [0]);
    }
}

#[test]
fn a_superstep_that_goes_on_keeps_its_results_once_and_forgets_its_pause() {
    let walk = four_due();
    let mut superstep = Superstep::new();
    superstep.add(0, outcome(&walk, 0, Ending::Finishes));
    superstep.add(1, outcome(&walk, 1, Ending::Waits));
    superstep.add(2, outcome(&walk, 2, Ending::Finishes));
    assert_eq!(superstep.conclude().unwrap(), Some(Pause::Waiting));

    let records = [done(&[0], vec![reduce("log", ["a"])])];
    assert_eq!(resume(&walk, &mut superstep, &records, &[], false), [1, 3]);
    assert_eq!(superstep.conclude().unwrap(), None);
    assert_eq!(finished(&superstep), [0, 2]);
}

#[test]
fn a_subgraph_takes_up_only_its_own_tasks() {
    let records = [
        done(&[0], Vec::new()),
        enter(&[1]),
        done(&[1, 2], Vec::new()),
        done(&[1, 3, 1], Vec::new()),
    ];
    let must_run = resume(&four_due(), &mut Superstep::new(), &records, &[1], false);
    assert_eq!(must_run, [0, 1, 3]);
}
