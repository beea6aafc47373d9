//! This process: what it has used, and running its program again. Usage is read from Linux's `/proc`.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

/// The most bytes that have been resident at once. `None` where there is no `/proc`.
pub(crate) fn peak_resident() -> Option<u64> {
    status_bytes("VmHWM:")
}

/// The bytes that are resident now. `None` where there is no `/proc`.
pub(crate) fn resident() -> Option<u64> {
    status_bytes("VmRSS:")
}

fn status_bytes(label: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(label))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// The user and system time of all threads so far, which Linux counts in ticks of 10 ms.
pub(crate) fn cpu_time() -> Result<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat").context("reading the CPU time")?;
    // The program's name comes in brackets and may hold spaces. The times are 12th and 13th after it.
    let (_, fields) = stat.rsplit_once(')').context("no name in the status")?;
    let times = fields.split_whitespace().skip(11).take(2);
    let ticks: u64 = times.map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(10 * ticks))
}

/// Runs this program in a fresh process, and returns what it printed.
pub(crate) fn run_again(arguments: &[&str]) -> Result<String> {
    let output = Command::new(std::env::current_exe()?)
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "{} failed", arguments.join(" "));
    Ok(String::from_utf8(output.stdout)?)
}
