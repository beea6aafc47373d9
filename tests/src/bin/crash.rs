//! Crash tests that take longer than `cargo test` should. docs/storage.md has their commands.

use std::path::PathBuf;

use clap::Parser;
use stepgraph_tests::crash::{self, volume};
use stepgraph_tests::scenario;

#[derive(Parser)]
enum Command {
    /// Fail every write of every scenario in turn, and recover
    Simulate,
    /// Kill a worker process at random moments
    Kill {
        rounds: u32,
        #[arg(default_value_t = 1)]
        seed: u64,
    },
    /// The process that `kill` starts
    Worker { folder: PathBuf },
    /// Write values of a size, and print the number of each that is acknowledged
    Write {
        folder: PathBuf,
        size: usize,
        values: u64,
        #[arg(long)]
        abort: bool,
    },
    /// Check what `write` left
    Check {
        folder: PathBuf,
        size: usize,
        acknowledged: u64,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Simulate => {
            let (cases, mut crashes) = (scenario::cases(), 0);
            for case in &cases {
                crashes += crash::simulate(&case.scenario).await?;
            }
            println!(
                "{} scenarios recovered from each of {crashes} crashes",
                cases.len()
            );
        }
        Command::Kill { rounds, seed } => {
            let steps = crash::kill_rounds(&std::env::current_exe()?, rounds, seed).await?;
            println!("{rounds} kills: none of {steps} acknowledged steps was lost or repeated");
        }
        Command::Worker { folder } => crash::work_until_killed(&folder).await?,
        Command::Write {
            folder,
            size,
            values,
            abort,
        } => volume::write(&folder, size, values, abort).await?,
        Command::Check {
            folder,
            size,
            acknowledged,
        } => volume::check(&folder, size, acknowledged).await?,
    }
    Ok(())
}
