//! The `stepgraph` command: arguments and terminal output only.

mod chat;
mod database;
mod estate;
mod estate_settings;
mod output;
mod threads;

use std::process::ExitCode;

use clap::Parser;

/// Typed agent graphs that pause, survive crashes and resume
#[derive(Parser)]
#[command(name = "stepgraph", version)]
enum Command {
    /// Ask about Korean real estate: prices, loans, tenancy law and leases
    Estate(Box<estate::Arguments>),
    /// Look after the threads in a database, whatever program wrote them
    Threads(Box<threads::Arguments>),
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Estate(arguments) => estate::run(*arguments).await,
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
