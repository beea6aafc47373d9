//! `stepgraph memory`

use anyhow::Result;
use serde_json::json;
use stepgraph_agents::memory::{forget, recollect};

use crate::database::Location;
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

pub(crate) async fn run(Arguments { command, location }: Arguments) -> Result<()> {
    let store = location.open(false).await?.store;
    match command {
        Command::Delete { user } => {
            output::print(format!("deleted {} items", forget(&store, &user).await?))
        }
        Command::Show { user, json: true } => {
            output::print_json(&json!(recollect(&store, &user).await?))
        }
        Command::Show { user, .. } => {
            let found = recollect(&store, &user).await?;
            let mut lines: Vec<_> = found.facts.iter().map(|fact| fact.text.clone()).collect();
            for summary in &found.summaries {
                lines.push(format!("thread {}:", summary.thread()));
                lines.extend(summary.lines().map(|line| format!("  {line}")));
            }
            output::print(if lines.is_empty() {
                format!("nothing is remembered of {user}")
            } else {
                lines.join("\n")
            })
        }
    }
}
