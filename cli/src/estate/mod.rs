//! `stepgraph estate`, which runs the real-estate assistant in the terminal.
//!
//! The assistant may end a turn with a question: whether to reuse earlier results. The question is
//! stored with the thread, so `estate ask` can exit and a later `estate answer` can finish the turn.
//! `estate chat` does both in one process.

mod chat;
mod clock;
mod conversation;
mod deals_api;
mod settings;
mod sharing;
mod stats;

use std::path::PathBuf;

use anyhow::Result;
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::estate::{Assistant, LeaseFile};
use stepgraph_agents::reuse::Choice;

use crate::database::{IfMissing, Location};
use conversation::{Conversation, Input};
pub(crate) use deals_api::DealsApiFlags;
use settings::Flags;
pub(crate) use sharing::{SharingFlags, fetch_ahead_in_background};

const DEFAULT_THREAD: &str = "default";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The conversation [default: default; for stats, all of them]
    #[arg(long, global = true, value_name = "ID")]
    thread: Option<String>,
    /// Begin this user's new conversations with the places that they last asked about
    #[arg(long, global = true, value_name = "ID")]
    user: Option<String>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Hold a conversation
    Chat {
        /// A lease to review with the first message: text, docx or PDF. `/attach FILE` adds one later
        #[arg(long, value_name = "FILE")]
        attach: Vec<PathBuf>,
    },
    /// Run one turn
    Ask {
        /// The message
        #[arg(required_unless_present = "attach")]
        text: Vec<String>,
        /// A lease to review: text, docx or PDF. It may be repeated
        #[arg(long, value_name = "FILE")]
        attach: Vec<PathBuf>,
    },
    /// Say whether to reuse the earlier results
    Answer {
        #[arg(value_parser = ["use_previous", "search_new"])]
        choice: String,
    },
    /// Show the reuse metrics of the stored threads
    Stats,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let mut settings = arguments.flags.into_settings()?;
    // A trial assistant checks the settings first, so that a wrong `--data` leaves no new database
    // behind.
    Assistant::new(settings.clone(), MemoryCheckpointer::new())?;
    let if_missing = match arguments.command {
        Command::Stats => IfMissing::Fail,
        Command::Chat { .. } | Command::Ask { .. } | Command::Answer { .. } => IfMissing::Create,
    };
    let database = arguments.location.open(if_missing).await?;
    settings.store = Some(database.store);
    let assistant = Assistant::new(settings, database.checkpointer.clone())?;

    let thread = arguments.thread.as_deref();
    let conversation = Conversation {
        assistant: &assistant,
        thread: thread.unwrap_or(DEFAULT_THREAD),
        user: arguments.user.as_deref(),
        as_json: arguments.json,
    };
    match arguments.command {
        Command::Chat { attach } => {
            fetch_ahead_in_background(&assistant);
            chat::run(&conversation, &attach).await
        }
        Command::Ask { text, attach } => {
            let mut message = text.join(" ");
            for lease in open_leases(&attach)? {
                lease.attach_to(&mut message);
            }
            run_one_turn(&conversation, Input::Message(&message)).await
        }
        Command::Answer { choice } => {
            let choice: Choice = serde_json::from_value(choice.into())?;
            run_one_turn(&conversation, Input::Answer(choice)).await
        }
        Command::Stats => {
            stats::run(&assistant, &*database.checkpointer, thread, arguments.json).await
        }
    }
}

async fn run_one_turn(conversation: &Conversation<'_>, input: Input<'_>) -> Result<()> {
    let turn = conversation.run_turn(input, |_name, _data| {}).await?;
    conversation.print_turn(turn)?;
    // No process stays behind to fetch ahead, so this one does, now that the reply is out.
    conversation.assistant.fetch_ahead().await?;
    Ok(())
}

fn open_leases(paths: &[PathBuf]) -> Result<Vec<LeaseFile>> {
    paths
        .iter()
        .map(|path| Ok(LeaseFile::open(path)?))
        .collect()
}
