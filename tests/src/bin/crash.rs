//! Crash tests that take longer than `cargo test` should. docs/storage.md has their commands.

use std::path::PathBuf;

use clap::Parser;
use stepgraph_tests::crash::{self, orders, volume};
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
    /// Kill a shop that runs the order example at random moments, until its orders have ended
    Orders {
        orders: u64,
        #[arg(default_value_t = 1)]
        seed: u64,
    },
    /// The process that `orders` starts; it works in the current directory
    Shop {
        orders: u64,
        /// Finish all work that is due, and say so, before the customers go on
        #[arg(long)]
        recover_first: bool,
    },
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
        Command::Orders { orders, seed } => {
            let tally = orders::kill_shop(&std::env::current_exe()?, orders, seed).await?;
            let outcome = tally.outcome;
            println!(
                "{} kills, {} of them in a run: {} orders were shipped once and {} released once; \
                 the warehouse ignored {} repeated requests",
                tally.kills,
                tally.kills_in_a_run,
                outcome.shipped,
                outcome.released,
                outcome.repeats
            );
        }
        Command::Shop {
            orders,
            recover_first,
        } => orders::keep_shop(orders, recover_first).await?,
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
