//! `stepgraph agent`, which runs a general agent with files, skills, MCP tools and a sub-agent.
//!
//! `flags` builds the graph, for `stepgraph serve` too. A `Conversation` runs turns on one thread,
//! and keeps nothing of its own between them, so any later process can take its place.

mod approval;
mod attach;
mod chat;
mod conversation;
mod flags;
mod keyboard;
mod progress;
mod report;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use stepgraph::Phase;

use self::attach::Attachment;
use self::conversation::Conversation;
pub(crate) use self::flags::AgentFlags;
use self::keyboard::Keyboard;
use crate::database::{IfMissing, Location};
use crate::model_flags::ModelFlags;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The conversation
    #[arg(long, global = true, value_name = "ID", default_value = "agent")]
    thread: String,
    /// Print one JSON object for each turn
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Hold a conversation
    Chat {
        /// An image, a PDF or a text file for the first message; may be repeated
        #[arg(long, value_name = "FILE")]
        attach: Vec<PathBuf>,
        #[command(flatten)]
        flags: AgentFlags,
    },
    /// Run one turn
    Ask {
        /// The message [default: go on with the last turn]
        text: Vec<String>,
        /// An image, a PDF or a text file for the message; may be repeated
        #[arg(long, value_name = "FILE", requires = "text")]
        attach: Vec<PathBuf>,
        #[command(flatten)]
        flags: AgentFlags,
    },
    /// Decide on a tool call that waits for approval, and go on
    Answer {
        /// The id that was shown with the call
        id: String,
        /// approve, reject [REASON] or edit JSON
        #[arg(required = true)]
        decision: Vec<String>,
        #[command(flatten)]
        flags: AgentFlags,
    },
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    match &arguments.command {
        Command::Chat { attach, flags } => {
            let attachments = Attachment::read_all(attach)?;
            let conversation = arguments.open(flags, IfMissing::Create).await?;
            chat::run(&conversation, attachments).await
        }
        Command::Ask { text, flags, .. } if text.is_empty() => {
            let conversation = arguments.open(flags, IfMissing::Fail).await?;
            let phase = conversation.go_on(keyboard()?.as_mut()).await?;
            check_not_cancelled(phase)
        }
        Command::Ask {
            text,
            attach,
            flags,
        } => {
            let text = text.join(" ");
            ensure!(!text.trim().is_empty(), "the message is empty");
            let message = attach::message(&text, &Attachment::read_all(attach)?);
            let conversation = arguments.open(flags, IfMissing::Create).await?;
            let phase = conversation.ask(message, keyboard()?.as_mut()).await?;
            check_not_cancelled(phase)
        }
        Command::Answer {
            id,
            decision,
            flags,
        } => {
            let decision = approval::parse(&decision.join(" "))?;
            let conversation = arguments.open(flags, IfMissing::Fail).await?;
            let phase = conversation
                .answer(id, decision, keyboard()?.as_mut())
                .await?;
            check_not_cancelled(phase)
        }
    }
}

impl Arguments {
    async fn open(&self, flags: &AgentFlags, if_missing: IfMissing) -> Result<Conversation> {
        let chat = self.model.chat_for_agent()?;
        let chat = chat.ok_or_else(|| anyhow!("the agent needs a model; name one with --model"))?;
        // The graph comes first, so that a mistyped flag leaves no new database behind.
        let graph = flags.graph(chat, &self.location.paths()).await?;
        let database = self.location.open(if_missing).await?;
        let graph = graph.with_checkpointer(database.checkpointer);
        Ok(Conversation {
            thread: graph.with_store(database.store).thread(&self.thread),
            folder: flags.folder()?,
            has_prices: flags.has_prices(),
            as_json: self.json,
        })
    }
}

/// Outside a chat, only a person at a terminal is asked for approval, and never a pipe.
fn keyboard() -> Result<Option<Keyboard>> {
    let is_attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    is_attended.then(Keyboard::new).transpose()
}

fn check_not_cancelled(phase: Phase) -> Result<()> {
    if phase == Phase::Cancelled {
        bail!("the turn was cancelled");
    }
    Ok(())
}
