//! The runtime's overhead, one JSON line for each workload and store. See docs/performance.md.
//!
//! Nodes are trivial, settings are the defaults, and every result is checked. Building the graph and
//! opening the store are not timed. Databases go under `$TMPDIR`.

mod counted;
mod long;
mod process;
mod sample;
mod scale;
mod serving;
mod waiting;
mod workflows;
mod workloads;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use serde_json::{Value as Json, json};

use sample::{Place, Sample};

#[derive(Parser)]
struct Arguments {
    /// Only these workloads
    #[arg(long, num_args = 1..)]
    only: Vec<String>,
    /// Only these stores
    #[arg(long, num_args = 1..)]
    store: Vec<String>,
    /// Run one workload at this size, once, and report the peak memory too
    #[arg(long, requires = "only")]
    size: Option<u64>,
    /// Run each scaling workload at its size and at ten times that, each in a process of its own
    #[arg(long, conflicts_with = "size")]
    scale: bool,
    /// Run long workflows and waiting threads, each in a process of its own
    #[arg(long, exclusive = true)]
    scale_workflows: bool,
    /// Measure the threads that `waiting` has left in this folder
    #[arg(long, exclusive = true, hide = true)]
    reopen: Option<PathBuf>,
}

const ALL: &[&str] = &["none", "memory", "sled"];
const LOCAL: &[&str] = &["memory", "sled"];
const DURABLE: &[&str] = &["sled", "postgres"];

/// Without `--size`, a workload is repeated at least this many times, and for at least this long.
const MIN_REPEATS: usize = 5;
const MIN_TIME: Duration = Duration::from_millis(500);

/// Name, size, unit and stores.
type Workload = (&'static str, u64, &'static str, &'static [&'static str]);

const BY_DEFAULT: [Workload; 8] = [
    ("chain", 100, "step", ALL),
    ("loop", 1000, "step", ALL),
    ("loop_100kb", 1000, "step", ALL),
    ("fanout", 1000, "task", ALL),
    ("chat", 500, "turn", LOCAL),
    ("resume", 200, "thread", LOCAL),
    ("concurrent", 500, "step", ALL),
    ("fdatasync", 1000, "sync", &["none"]),
];

/// These take long or need a server, so they run only by name.
const BY_NAME: [Workload; 10] = [
    ("cold_resume", 10_000, "resume", &["sled"]),
    ("paused", 10_000, "thread", &["sled"]),
    ("workflows", 1000, "workflow", DURABLE),
    ("workflows_accepted", 1000, "workflow", DURABLE),
    ("signal", 100, "trip", DURABLE),
    ("steps", 1000, "step", LOCAL),
    ("signals_buffered", 1000, "signal", LOCAL),
    ("signals_repeating", 1000, "signal", LOCAL),
    ("signals_replayed", 1000, "signal", LOCAL),
    ("waiting", 10_000, "thread", &["sled"]),
];

fn bytes_in(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

async fn sample(name: &str, store: &'static str, size: u64) -> Result<Sample> {
    let place = Place {
        store,
        folder: std::sync::LazyLock::new(|| tempfile::tempdir().expect("a temporary folder")),
    };
    let mut sample = match name {
        "chain" => workloads::chain(&place, size).await?,
        "loop" => workloads::cycle(&place, size, 0).await?,
        "loop_100kb" => workloads::cycle(&place, size, 200).await?,
        "fanout" => workloads::fanout(&place, size).await?,
        "chat" => workloads::chat(&place, size).await?,
        "resume" => workloads::resume(&place, size).await?,
        "concurrent" => workloads::concurrent(&place, size).await?,
        "cold_resume" => scale::cold_resume(&place, size).await?,
        "paused" => scale::paused(&place, size).await?,
        "workflows" => workflows::started(&place, size).await?,
        "workflows_accepted" => workflows::accepted(&place, size).await?,
        "signal" => workflows::signal(&place, size).await?,
        "steps" => long::steps(&place, size).await?,
        "signals_buffered" => long::signals_buffered(&place, size).await?,
        "signals_repeating" => long::signals_repeating(&place, size).await?,
        "signals_replayed" => long::signals_replayed(&place, size).await?,
        "waiting" => waiting::waiting(&place, size).await?,
        _ => workloads::fdatasync(&place, size)?,
    };
    if store == "sled" {
        sample.more["bytes_on_disk"] = bytes_in(place.folder.path()).into();
    }
    Ok(sample)
}

/// Returns the samples of one workload on one store, the fastest first.
async fn repeat(name: &str, store: &'static str, size: u64) -> Result<Vec<Sample>> {
    let began = Instant::now();
    let mut samples = Vec::new();
    while samples.len() < MIN_REPEATS || began.elapsed() < MIN_TIME {
        samples.push(sample(name, store, size).await?);
    }
    samples.sort_by_key(|sample| sample.elapsed);
    Ok(samples)
}

/// Describes the median of the sorted samples.
fn median_line(name: &str, store: &str, unit: &str, mut samples: Vec<Sample>) -> Json {
    let repeats = samples.len();
    let median = samples.swap_remove((repeats - 1) / 2);
    let seconds = median.elapsed.as_secs_f64();
    let micros = (seconds * 1e9 / median.units as f64).round() / 1e3;
    let mut line = median.more;
    line["name"] = json!(name);
    line["store"] = json!(store);
    line["repeats"] = json!(repeats);
    line["units"] = json!(median.units);
    line["unit"] = json!(unit);
    line["median_seconds"] = json!(seconds);
    line["us_per_unit"] = json!(micros);
    line
}

/// A flag that was not given chooses everything.
fn is_chosen(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|item| item == name)
}

async fn report(arguments: Arguments) -> Result<()> {
    let mut workloads = BY_DEFAULT.to_vec();
    if !arguments.only.is_empty() {
        workloads.extend(BY_NAME);
    }
    for (name, usual_size, unit, stores) in workloads {
        for &store in stores {
            if !is_chosen(&arguments.only, name) || !is_chosen(&arguments.store, store) {
                continue;
            }
            let samples = match arguments.size {
                Some(size) => vec![sample(name, store, size).await?],
                None => repeat(name, store, usual_size).await?,
            };
            let mut line = median_line(name, store, unit, samples);
            if let Some(size) = arguments.size {
                line["size"] = json!(size);
                line["peak_resident_bytes"] = json!(process::peak_resident());
            }
            println!("{line}");
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if arguments.scale {
        return scale::run_all();
    }
    if arguments.scale_workflows {
        return scale::run_workflows();
    }
    if let Some(folder) = &arguments.reopen {
        println!("{}", waiting::reopen(folder).await?);
        return Ok(());
    }
    // Spawned, as a server would run it and as the peers are measured.
    tokio::spawn(report(arguments)).await?
}
