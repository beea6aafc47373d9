//! `stepgraph medical`, which runs the medical assistant in the terminal.

use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::medical::{Assistant, Mention, Region, Reply, Settings};

use crate::database::{IfMissing, Location};
use crate::model_flags::ModelFlags;
use crate::{output, prompt};

const WELCOME: &str =
    "증상과 복용 중인 약을 말씀해 주세요. Tell me your symptoms and medicines; Ctrl-D ends.
진단이나 처방이 아닙니다. 응급 상황이면 119. This is no diagnosis; in an emergency, call 911 or 119.";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A folder of public tables and drug labels, to add to the built-in tables
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "STEPGRAPH_MEDICAL_DATA"
    )]
    data: Option<PathBuf>,
    /// The conversation [default: medical, or medical-USER]
    #[arg(long, global = true, value_name = "ID")]
    thread: Option<String>,
    /// Remember allergies, medicines and conditions across this user's conversations
    #[arg(long, global = true, value_name = "ID")]
    user: Option<String>,
    /// Whose emergency numbers to give [default: Korea's in Korean, and both countries' in English]
    #[arg(long, global = true, env = "STEPGRAPH_MEDICAL_REGION")]
    region: Option<RegionFlag>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum RegionFlag {
    /// Korea
    Kr,
    /// The United States
    Us,
}

impl From<RegionFlag> for Region {
    fn from(flag: RegionFlag) -> Self {
        match flag {
            RegionFlag::Kr => Self::Korea,
            RegionFlag::Us => Self::UnitedStates,
        }
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Hold a conversation
    Chat,
    /// Run one turn
    Ask {
        /// The message
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// For each line of standard input, print what it names as one JSON object
    Extract,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    match &arguments.command {
        Command::Chat => Conversation::open(&arguments).await?.chat().await,
        Command::Ask { text } => {
            let conversation = Conversation::open(&arguments).await?;
            let reply = conversation.ask(&text.join(" ")).await?;
            conversation.print_reply(&reply)
        }
        Command::Extract => {
            // Extracting stores nothing, so it opens no database.
            let assistant = Assistant::new(arguments.settings()?, MemoryCheckpointer::new())?;
            extract(&assistant)
        }
    }
}

impl Arguments {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.data = self.data.clone();
        settings.region = self.region.map(Region::from);
        settings.model = self.model.chat_for_assistant()?;
        Ok(settings)
    }

    /// Each user has a default thread of their own, because a thread cannot change its user.
    fn thread_id(&self) -> String {
        match (&self.thread, &self.user) {
            (Some(thread), _) => thread.clone(),
            (None, Some(user)) => format!("medical-{user}"),
            (None, None) => "medical".into(),
        }
    }
}

/// The assistant, with the thread and the user that the flags chose for all of its turns.
struct Conversation {
    assistant: Assistant,
    thread: String,
    user: Option<String>,
    as_json: bool,
}

impl Conversation {
    async fn open(arguments: &Arguments) -> Result<Self> {
        let mut settings = arguments.settings()?;
        // The folder is checked first, so that a mistyped one leaves no new database behind.
        if let Some(folder) = &settings.data
            && !folder.is_dir()
        {
            bail!("there is no data folder at {}", folder.display());
        }
        let database = arguments.location.open(IfMissing::Create).await?;
        settings.store = Some(database.store);
        Ok(Self {
            assistant: Assistant::new(settings, database.checkpointer)?,
            thread: arguments.thread_id(),
            user: arguments.user.clone(),
            as_json: arguments.json,
        })
    }

    async fn ask(&self, message: &str) -> Result<Reply> {
        let turn = self.assistant.ask(&self.thread, message);
        Ok(turn.user(self.user.as_deref()).await?)
    }

    /// Answers lines from the terminal until the person leaves. A failed turn does not end the chat.
    async fn chat(&self) -> Result<()> {
        if !self.as_json {
            output::print(WELCOME)?;
        }
        let mut editor = rustyline::DefaultEditor::new()?;
        while let Some(line) = prompt::next_line(&mut editor, "> ")? {
            match self.ask(&line).await {
                Ok(reply) => self.print_reply(&reply)?,
                Err(error) => output::print_error(&error),
            }
        }
        Ok(())
    }

    fn print_reply(&self, reply: &Reply) -> Result<()> {
        if self.as_json {
            return output::print_json(&json!(reply));
        }
        for warning in &reply.warnings {
            output::print_note(warning);
        }
        output::print(&reply.text)
    }
}

/// Prints one JSON object for each line of standard input, and stops at the first bad line.
fn extract(assistant: &Assistant) -> Result<()> {
    for (index, line) in std::io::stdin().lock().lines().enumerate() {
        let mentions = mentions_in_line(assistant, line)
            .map_err(|error| anyhow!("line {}: {error}", index + 1))?;
        output::print_json(&json!({ "mentions": mentions }))?;
    }
    Ok(())
}

fn mentions_in_line(assistant: &Assistant, line: std::io::Result<String>) -> Result<Vec<Mention>> {
    Ok(assistant.extract(&line?)?)
}
