//! `stepgraph medical`

use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow};
use serde_json::json;
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::medical::{Assistant, Reply, Settings};

use crate::database::Location;
use crate::model_flags::ModelFlags;
use crate::{output, prompt};

const WELCOME: &str =
    "증상과 복용 중인 약을 말씀해 주세요. Tell me your symptoms and medicines; Ctrl-D ends.
진단이나 처방이 아닙니다. 응급 상황이면 119. This is no diagnosis; in an emergency, call for help.";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// A folder of public tables, to add to the built-in ones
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
    /// Print one JSON object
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
    let Arguments {
        command,
        data,
        thread,
        user,
        json,
        location,
        model,
    } = arguments;
    let mut settings = Settings::default();
    (settings.data, settings.model) = (data, model.for_assistant()?);
    if let Command::Extract = command {
        return extract(&Assistant::new(settings, MemoryCheckpointer::new())?);
    }
    if let Some(missing) = settings.data.as_ref().filter(|folder| !folder.is_dir()) {
        // Before the database is opened, so that a mistyped folder leaves none behind.
        return Err(anyhow!("there is no data folder at {}", missing.display()));
    }
    let database = location.open(true).await?;
    settings.store = Some(database.store);
    let assistant = Assistant::new(settings, database.checkpointer)?;
    let thread = thread.unwrap_or_else(|| {
        user.as_ref()
            .map_or("medical".into(), |user| format!("medical-{user}"))
    });
    let ask = async |message: &str| assistant.ask(&thread, message).user(user.as_deref()).await;
    if let Command::Ask { text } = command {
        return show(&ask(&text.join(" ")).await?, json);
    }
    if !json {
        output::print(WELCOME)?;
    }
    let mut editor = rustyline::DefaultEditor::new()?;
    while let Some(line) = prompt::next_line(&mut editor, "> ")? {
        match ask(&line).await {
            Ok(reply) => show(&reply, json)?,
            Err(error) => output::complain(&error.into()),
        }
    }
    Ok(())
}

fn show(reply: &Reply, as_json: bool) -> Result<()> {
    if as_json {
        return output::print_json(&json!(reply));
    }
    reply.warnings.iter().for_each(output::note);
    output::print(&reply.text)
}

fn extract(assistant: &Assistant) -> Result<()> {
    for (number, line) in (1..).zip(std::io::stdin().lock().lines()) {
        let mentions = line
            .map_err(Error::from)
            .and_then(|line| Ok(assistant.extract(&line)?));
        output::print_json(
            &json!({ "mentions": mentions.map_err(|error| anyhow!("line {number}: {error}"))? }),
        )?;
    }
    Ok(())
}
