//! Starting the shop and killing it.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::check::{Outcome, check};
use super::customers::{FOUND_CUT_OFF_RUN, HAS_RECOVERED};

/// An engine fails a thread whose process has died five times at one point, and these processes live
/// for milliseconds. So one in this many is left to finish its recovery before it is killed.
const RECOVERY_INTERVAL: usize = 4;

/// What a whole test has seen.
pub struct Tally {
    pub kills: usize,
    /// The kills after which the next process found a run that had been cut off.
    pub kills_in_a_run: usize,
    pub outcome: Outcome,
}

/// Runs `program shop ORDERS` and kills it until it ends by itself. Then checks every order.
pub async fn kill_shop(program: &Path, orders: u64, seed: u64) -> Result<Tally> {
    let folder = tempfile::tempdir()?;
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut kills, mut kills_in_a_run) = (0, 0);
    loop {
        let recovers_first = (kills + 1) % RECOVERY_INTERVAL == 0;
        let mut shop = Command::new(program)
            .args(["shop", &orders.to_string()])
            .args(recovers_first.then_some("--recover-first"))
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()?;
        let mut output = BufReader::new(shop.stdout.take().expect("piped")).lines();
        let mut lines = Vec::new();
        if recovers_first {
            lines = read_until_recovered(&mut output)?;
        }
        // One process in ten is killed at once, which for most is while they are still starting.
        let progress = match random.u8(..10) {
            0 => 0,
            _ => random.usize(1..24),
        };
        for line in output.by_ref().take(progress) {
            lines.push(line?);
        }
        std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
        shop.kill()?;
        let status = shop.wait()?;
        lines.extend(output.collect::<Result<Vec<_>, _>>()?);

        kills_in_a_run += usize::from(lines.iter().any(|line| line == FOUND_CUT_OFF_RUN));
        if status.success() {
            break;
        }
        ensure!(status.signal() == Some(9), "the shop failed: {status}");
        kills += 1;
    }
    Ok(Tally {
        kills,
        kills_in_a_run,
        outcome: check(folder.path(), orders).await?,
    })
}

/// Returns the lines that the shop prints before it has recovered.
fn read_until_recovered(output: &mut Lines<impl BufRead>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for line in output {
        let line = line?;
        if line == HAS_RECOVERED {
            return Ok(lines);
        }
        lines.push(line);
    }
    bail!("the shop ended before it had recovered")
}
