//! `stepgraph memory`, which shows and deletes a user's long-term memory.

use anyhow::Result;
use serde_json::json;
use stepgraph_agents::memory::{Recollection, forget, recollect};

use crate::database::{IfMissing, Location};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a user's pinned facts and the summaries of their conversations
    Show {
        /// The id that was given as --user
        user: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Delete them. The user's threads stay; `threads delete` removes those
    Delete {
        /// The id that was given as --user
        user: String,
    },
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let store = arguments.location.open(IfMissing::Fail).await?.store;
    match arguments.command {
        Command::Show { user, json } => {
            let recollection = recollect(&store, &user).await?;
            if json {
                output::print_json(&json!(recollection))
            } else {
                output::print(describe(&recollection, &user))
            }
        }
        Command::Delete { user } => {
            let deleted = forget(&store, &user).await?;
            output::print(format!("deleted {deleted} items"))
        }
    }
}

/// Lists the facts, and then each summary under the id of its thread.
fn describe(recollection: &Recollection, user: &str) -> String {
    let mut lines = Vec::new();
    for fact in &recollection.facts {
        lines.push(fact.text.clone());
    }
    for summary in &recollection.summaries {
        lines.push(format!("thread {}:", summary.thread()));
        for line in summary.lines() {
            lines.push(format!("  {line}"));
        }
    }
    if lines.is_empty() {
        return format!("nothing is remembered of {user}");
    }
    lines.join("\n")
}
