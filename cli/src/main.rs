//! The `stepgraph` command: arguments and terminal output only.

mod database;
mod estate;
mod medical;
mod memory;
mod model_flags;
mod output;
mod prompt;
mod serve;
mod telemetry;
mod threads;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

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
    /// Serve the assistants to LangGraph's clients, with a page to watch and answer runs
    Serve(Box<serve::Arguments>),
    /// Look after the threads in a database, whatever program wrote them
    Threads(Box<threads::Arguments>),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Estate(arguments) => estate::run(*arguments).await,
        Command::Medical(arguments) => medical::run(*arguments).await,
        Command::Memory(arguments) => memory::run(arguments).await,
        Command::Serve(arguments) => serve::run(*arguments).await,
        Command::Threads(arguments) => threads::run(*arguments).await,
        Command::Completions { shell } => {
            // Into a buffer, since the generator panics if the reader has gone.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "stepgraph", &mut script);
            std::io::stdout().write_all(&script).map_err(Into::into)
        }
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
