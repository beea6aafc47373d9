//! The `stepgraph` command.
//!
//! This crate only reads arguments and writes to the terminal; the libraries do the work. Each
//! subcommand has a module with its `Arguments` and a `run` function. The other modules hold what
//! several subcommands share: the flags for the database and the model, input and output.
//!
//! Results go to standard output and everything else goes to standard error. A subcommand returns
//! its error to `main`, which prints it on one line and exits with status 1.
//!
//! The doc comments on the fields and variants that clap reads are the text of `--help`.

mod agent;
mod api_keys;
mod database;
mod estate;
mod medical;
mod memory;
mod migrate;
mod model_flags;
mod output;
mod prompt;
mod serve;
mod telemetry;
mod threads;
mod time;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// sled copies a page for each write, and with the system's allocator that is a third of a server's work.
/// A debug build would compile this one without optimisation, and be slower for it.
#[cfg(not(debug_assertions))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Typed agent graphs that pause, survive crashes and resume
#[derive(Parser)]
#[command(name = "stepgraph", version)]
enum Command {
    /// Work with a general agent that has files, skills, MCP tools and a sub-agent
    Agent(Box<agent::Arguments>),
    /// Ask about Korean real estate: prices, loans, tenancy law and leases
    Estate(Box<estate::Arguments>),
    /// Ask about symptoms and medicines; it informs, and does not diagnose or prescribe
    Medical(Box<medical::Arguments>),
    /// Show or delete what the assistants remember of a user
    Memory(memory::Arguments),
    /// Create or upgrade the database, for servers whose role may not
    Migrate(migrate::Arguments),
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
        Command::Agent(arguments) => agent::run(*arguments).await,
        Command::Estate(arguments) => estate::run(*arguments).await,
        Command::Medical(arguments) => medical::run(*arguments).await,
        Command::Memory(arguments) => memory::run(arguments).await,
        Command::Migrate(arguments) => migrate::run(arguments).await,
        Command::Serve(arguments) => serve::run(*arguments).await,
        Command::Threads(arguments) => threads::run(*arguments).await,
        Command::Completions { shell } => print_completions(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` may close the pipe once it has read enough.
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_error(&error);
            ExitCode::FAILURE
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // The script goes into a buffer first, because the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "stepgraph", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(())
}
