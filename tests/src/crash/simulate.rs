//! Crashes a scenario at each of its writes in turn, recovers, and compares with the unbroken run.
//!
//! It needs a runtime with one thread: there, all work that has finished when a write begins is in it.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use stepgraph::{Archive, Checkpointer, ErrorKind, Phase};

use crate::probe::{Crash, Probe};
use crate::scenario::{Op, Player, Scenario, World};

/// Returns how many crashes it tried.
pub async fn simulate(scenario: &Scenario) -> Result<usize> {
    let (expected, writes) = play(scenario, None).await?;
    for crash in (0..writes).flat_map(|write| [false, true].map(|stored| Crash { write, stored })) {
        let place = || format!("scenario {} with {crash:?}", scenario.id);
        let (seen, _) = play(scenario, Some(crash))
            .await
            .map_err(|error| error.context(place()))?;
        ensure!(
            seen == expected,
            "{}: {} instead of {}",
            place(),
            json!(seen),
            json!(expected)
        );
    }
    Ok(2 * writes)
}

/// Where the thread stands after each op, then its history; and the number of writes.
async fn play(scenario: &Scenario, crash: Option<Crash>) -> Result<(Vec<Json>, usize)> {
    let player = Player::new(
        scenario,
        World {
            audit: Some(Default::default()),
            ..World::default()
        },
    )?;
    let (probe, world) = (Probe::default(), player.world.clone());
    probe.state.lock().crash = crash;
    probe.state.lock().on_stored = Some(Box::new(move || {
        if let Some(audit) = &mut world.lock().audit {
            audit.stored.extend(audit.finished.drain(..));
        }
    }));
    let mut seen = Vec::new();
    for op in &scenario.ops {
        apply_or_recover(&player, &probe, op).await?;
        let thread = player.thread(probe.clone());
        let status = thread.status().await?;
        let mut standing = player.report(&thread, status.phase().as_str()).await?;
        standing["runs"] = json!(status.breakpoints());
        seen.push(standing);
    }
    seen.push(
        player
            .apply(&player.thread(probe.clone()), &Op::History)
            .await?,
    );
    Archive::new(probe.clone()).verify(&player.id).await?;
    let repeated = player
        .world
        .lock()
        .audit
        .take()
        .unwrap_or_default()
        .repeated;
    ensure!(repeated.is_empty(), "recorded work ran again: {repeated:?}");
    Ok((seen, probe.writes()))
}

async fn apply_or_recover(player: &Player, probe: &Probe, op: &Op) -> Result<()> {
    let before = probe.summary(&player.id).await?;
    let failures = player.world.lock().failures.clone();
    match player.apply(&player.thread(probe.clone()), op).await {
        Err(error)
            if error
                .downcast_ref::<stepgraph::Error>()
                .is_some_and(|e| e.kind() == ErrorKind::Storage) => {}
        result => return result.map(drop),
    }
    probe.restart();
    let (thread, after) = (
        player.thread(probe.clone()),
        probe.summary(&player.id).await?,
    );
    if after == before
        || after
            .as_ref()
            .is_some_and(|summary| summary.phase() == Phase::Running)
    {
        let mut world = player.world.lock();
        // A node that failed in the lost part fails again, as it did in the unbroken run.
        world.failures = failures;
        world
            .audit
            .iter_mut()
            .for_each(|audit| audit.finished.clear());
    } else {
        return Ok(());
    }
    if after == before {
        player.apply(&thread, op).await
    } else {
        player.finish(&thread, thread.recover()).await
    }
    .map(drop)
}
