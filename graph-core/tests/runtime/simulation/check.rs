//! What must be true of a run that was cut off, given the same program's uncut run.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use stepgraph::Phase;

use super::process::{End, ROOT};

/// Every thread has ended in the same way, with the same effects.
pub(super) fn check_same(uncut: &End, cut: &End) -> Result<()> {
    check_rules(cut)?;
    ensure!(
        cut.ledger.effects.keys().eq(uncut.ledger.effects.keys()),
        "other effects than {:?}",
        uncut.ledger.effects.keys()
    );
    ensure!(
        ends_by_label(cut) == ends_by_label(uncut),
        "other ends than {:?}",
        uncut.threads
    );
    ensure!(
        cut.ledger.cleaned_up.is_empty(),
        "a clean-up with no cancel"
    );
    let taken = cut.ledger.taken.values().flatten().count();
    let waiting: usize = cut
        .threads
        .values()
        .map(|thread| thread.signals_waiting)
        .sum();
    ensure!(
        taken + waiting == cut.ledger.sent.len(),
        "a signal was lost or repeated"
    );
    Ok(())
}

/// The cancel has only left work out, or undone it.
pub(super) fn check_cancelled(uncut: &End, cut: &End) -> Result<()> {
    check_rules(cut)?;
    let root = &cut.threads[ROOT];
    ensure!(
        matches!(root.phase, Phase::Cancelled | Phase::Done),
        "the cancel was lost"
    );
    if root.phase == Phase::Done {
        return check_same(uncut, cut);
    }
    for label in cut.ledger.effects.keys() {
        let is_expected = uncut.ledger.effects.contains_key(label) || label.starts_with("undo ");
        ensure!(is_expected, "{label} is no effect of the uncut run");
    }
    for label in &cut.ledger.cleaned_up {
        ensure!(
            !cut.ledger.seen.contains(label),
            "{label} cleaned up after it had ended"
        );
    }
    for (id, thread) in &cut.threads {
        let is_detached = id.starts_with("detached");
        ensure!(
            !is_detached || thread.phase != Phase::Cancelled,
            "{id} was cancelled"
        );

        let parent = thread
            .parent
            .as_ref()
            .map(|parent| cut.threads[parent].phase);
        ensure!(
            parent != Some(Phase::Done) || thread.phase != Phase::Cancelled,
            "{id} was cancelled alone"
        );
    }
    Ok(())
}

/// What holds with a cancel and without.
fn check_rules(end: &End) -> Result<()> {
    let ledger = &end.ledger;
    ensure!(ledger.faults.is_empty(), "{:?}", ledger.faults);
    for (id, thread) in &end.threads {
        let has_ended = matches!(thread.phase, Phase::Done | Phase::Failed | Phase::Cancelled);
        ensure!(has_ended, "{id} is left {}", thread.phase);
    }

    let mut taken = BTreeSet::new();
    for signal in ledger.taken.values().flatten() {
        ensure!(taken.insert(signal), "signal {signal} was taken twice");
    }

    let done = end
        .threads
        .values()
        .filter(|thread| thread.phase == Phase::Done);
    let done: BTreeSet<&String> = done.filter_map(|thread| thread.label.as_ref()).collect();
    for (label, task) in &ledger.undoable {
        let is_undone = ledger.undone.contains(label);
        if ledger.seen.contains(task) || done.contains(task) {
            ensure!(!is_undone, "{label} was undone after its task had finished");
        } else if ledger.effects.contains_key(label) && !ledger.returned.contains(task) {
            ensure!(is_undone, "{label} was not undone");
        }
    }
    check_order_of_undos(&ledger.undone)
}

/// Of two steps in one sequence, the later is undone first.
fn check_order_of_undos(undone: &[String]) -> Result<()> {
    for (position, label) in undone.iter().enumerate() {
        let place = label.rsplit_once('.');
        for later in &undone[position + 1..] {
            let later_place = later.rsplit_once('.');
            let is_same_sequence = place.map(|place| place.0) == later_place.map(|place| place.0);
            ensure!(
                !is_same_sequence || later_place <= place,
                "{label} was undone before {later}"
            );
        }
    }
    Ok(())
}

fn ends_by_label(end: &End) -> BTreeSet<(&Option<String>, &str, &Option<String>)> {
    let threads = end.threads.values();
    threads
        .map(|thread| (&thread.label, thread.phase.as_str(), &thread.output))
        .collect()
}
