//! `stepgraph estate`

mod chat;
mod settings;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde_json::{Value as Json, json};
use stepgraph::{MemoryCheckpointer, Query, Summary};
use stepgraph_agents::estate::{Assistant, Reply};
use stepgraph_agents::reuse::{Choice, Metrics};

use crate::database::Location;
use crate::output;
use settings::Flags;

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
    Chat,
    /// Run one turn
    Ask {
        /// The message
        #[arg(required = true)]
        text: Vec<String>,
        /// A text file to add to the message, such as a lease to review
        #[arg(long, value_name = "FILE")]
        attach: Option<PathBuf>,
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
    let Arguments {
        command,
        thread,
        user,
        json,
        location,
        flags,
    } = arguments;
    let mut settings = flags.settings()?;
    // A wrong --data should not leave a new database behind.
    Assistant::new(settings.clone(), MemoryCheckpointer::new())?;
    let database = location.open(!matches!(command, Command::Stats)).await?;
    settings.store = Some(database.store);
    let assistant = Assistant::new(settings, database.checkpointer.clone())?;

    let (id, mut events) = (thread.as_deref().unwrap_or("default"), Vec::new());
    let record = |name: &str, data: &Json| events.push(json!({ "event": name, "data": data }));
    let reply = match command {
        Command::Chat => return chat::run(&assistant, id, user.as_deref(), json).await,
        Command::Stats => {
            let threads = database
                .checkpointer
                .list(&Query::new().graph(assistant.graph().name()))
                .await?;
            let ids = threads
                .iter()
                .map(Summary::id)
                .filter(|id| thread.as_deref().is_none_or(|only| only == *id));
            return stats(&assistant, ids.collect(), json).await;
        }
        Command::Ask { text, attach } => {
            let read = |path: PathBuf| {
                std::fs::read_to_string(&path)
                    .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
            };
            let attached = attach
                .map(read)
                .transpose()?
                .map(|text| format!("\n{text}"))
                .unwrap_or_default();
            assistant
                .ask(id, &(text.join(" ") + &attached))
                .user(user.as_deref())
                .on_event(record)
                .await
        }
        Command::Answer { choice } => {
            assistant
                .answer(id, serde_json::from_value::<Choice>(choice.into())?)
                .user(user.as_deref())
                .on_event(record)
                .await
        }
    };
    show(&reply?, events, json)
}

fn show(reply: &Reply, events: Vec<Json>, as_json: bool) -> Result<()> {
    if as_json {
        let mut json = json!(reply);
        json["events"] = events.into();
        return output::print_json(&json);
    }
    for fall in events
        .iter()
        .filter(|event| event["event"] == "fallback")
        .map(|event| &event["data"])
    {
        let [stage, to, error] =
            ["stage", "to", "error"].map(|key| fall[key].as_str().unwrap_or_default());
        output::note(format_args!("{stage} fell back to {to}: {error}"));
    }
    output::print(&reply.text)
}

async fn stats(assistant: &Assistant, threads: Vec<&str>, as_json: bool) -> Result<()> {
    let mut all = Vec::new();
    for thread in &threads {
        all.push(assistant.metrics(thread).await?);
    }
    let sum: Metrics = all.into_iter().sum();
    let rates = [
        sum.reuse_rate(),
        sum.acceptance_rate(),
        sum.source_saving_rate(),
        sum.model_saving_rate(),
    ];
    if as_json {
        let mut json = json!(sum);
        (json["threads"], json["time_saved"]) =
            (threads.len().into(), sum.time_saved.as_secs_f64().into());
        let names = [
            "reuse_rate",
            "acceptance_rate",
            "source_saving_rate",
            "model_saving_rate",
        ];
        names
            .into_iter()
            .zip(rates)
            .for_each(|(name, rate)| json[name] = rate.into());
        return output::print_json(&json);
    }
    let [reused, accepted, searches, calls] = rates.map(|rate| format!("{:.0}%", 100.0 * rate));
    let lines = [
        format!("turns        {} in {} threads", sum.turns, threads.len()),
        format!(
            "reuse        {} full, {} partial, {} none ({reused})",
            sum.full_reuse, sum.partial_reuse, sum.no_reuse
        ),
        format!(
            "questions    {} asked, {} accepted ({accepted})",
            sum.asked, sum.accepted
        ),
        format!(
            "searches     {} made, {} avoided ({searches})",
            sum.source_calls, sum.source_calls_avoided
        ),
        format!(
            "model calls  {} made, {} avoided ({calls})",
            sum.model_calls, sum.model_calls_avoided
        ),
        format!("time saved   {:.3} s", sum.time_saved.as_secs_f64()),
    ];
    output::print(lines.join("\n"))
}
