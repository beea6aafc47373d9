//! The `stepgraph` command: arguments and terminal output only.

mod database;
mod estate;
mod medical;
mod memory;
mod model_flags;
mod output;
mod prompt;
mod threads;

use std::process::ExitCode;

use clap::Parser;

/// Typed agent graphs that pause, survive crashes and resume
#[derive(Parser)]
#[command(name = "stepgraph", version)]
enum Command {
    /// Ask about Korean real estate: prices, loans, tenancy law and leases
    Estate(Box<estate::Arguments>),
    /// Ask about symptoms and medicines; it informs, and does not diagnose or prescribe
    Medical(Box<medical::Arguments>),
    /// Show or delete what the assistants remember of a user
    Memory(memory::Arguments),
    /// Look after the threads in a database, whatever program wrote them
    Threads(Box<threads::Arguments>),
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Estate(arguments) => estate::run(*arguments).await,
        Command::Medical(arguments) => medical::run(*arguments).await,
        Command::Memory(arguments) => memory::run(arguments).await,
        Command::Threads(arguments) => threads::run(*arguments).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&error);
            ExitCode::FAILURE
        }
    }
}
