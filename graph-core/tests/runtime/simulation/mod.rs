//! Random programs made of calls, signals, choices, children and undos, cut off at every write.
//!
//! Each program first runs uncut. It then runs again for each write of that run, dying once just
//! before the write is stored and once just after, and a new engine has to finish it. Signals come at
//! random writes. A second set of runs also cancels the thread at a random write.
//!
//! `STEPGRAPH_SIMULATED_PROGRAMS` sets the number of programs.

mod check;
mod database;
mod interpret;
mod process;
mod program;
mod world;

use check::{check_cancelled, check_same};
use database::Death;
use process::{Plan, play};
use program::Program;

fn seeds() -> std::ops::Range<u64> {
    let count = std::env::var("STEPGRAPH_SIMULATED_PROGRAMS");
    0..count.map_or(12, |count| count.parse().unwrap())
}

fn deaths(writes: usize) -> impl Iterator<Item = Death> {
    (0..writes).flat_map(|write| [false, true].map(|is_stored| Death { write, is_stored }))
}

#[test]
fn a_crash_at_any_write_of_a_random_program_changes_no_effect() {
    let mut recoveries = 0;
    for seed in seeds() {
        let program = Program::random(seed);
        let uncut = play(&program, &Plan::new(seed, 20));
        for (variant, death) in (0..).zip(deaths(uncut.writes)) {
            let mut plan = Plan::new(variant, uncut.writes);
            plan.death = Some(death);
            let cut = play(&program, &plan);
            recoveries += usize::from(cut.has_died);
            if let Err(fault) = check_same(&uncut, &cut) {
                panic!("{fault}\nseed {seed}: {program:?}\n{plan:?}\n{cut:#?}");
            }
        }
    }
    println!("{recoveries} recoveries");
    assert!(recoveries > 10 * seeds().count());
}

#[test]
fn a_cancel_and_a_crash_at_any_writes_leave_every_effect_kept_or_undone() {
    let mut recoveries = 0;
    let mut undos = 0;
    for seed in seeds() {
        let program = Program::random(seed);
        let uncut = play(&program, &Plan::new(seed, 20));
        for (variant, death) in (0..).zip(deaths(uncut.writes)) {
            let mut plan = Plan::new(variant, uncut.writes);
            // The cancel comes shortly before or after the crash, so that most runs meet both.
            let offset = fastrand::Rng::with_seed(variant).usize(..12);
            plan.cancel_at = Some((death.write + 3).saturating_sub(offset).max(1));
            plan.death = Some(death);
            let cut = play(&program, &plan);
            recoveries += usize::from(cut.has_died);
            undos += cut.ledger.undone.len();
            if let Err(fault) = check_cancelled(&uncut, &cut) {
                panic!("{fault}\nseed {seed}: {program:?}\n{plan:?}\n{cut:#?}");
            }
        }
    }
    println!("{recoveries} recoveries, {undos} undos");
    assert!(recoveries > 10 * seeds().count() && undos > 0);
}
