//! What reuse saves on a set of conversations, and whether it changes a figure. See docs/reuse.md.

mod folder;
mod play;
mod script;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::{Value as Json, json};
use stepgraph_agents::estate::{Reply, Settings};

use folder::Folder;
use play::{Played, play};

/// The keys of a reply that say how it came about, and so may differ.
const PROVENANCE: [&str; 4] = ["decision", "needs", "text", "warnings"];

#[derive(Parser)]
struct Arguments {
    /// Files with a conversation on each line; each file is measured apart [default: a built-in mix]
    conversations: Vec<PathBuf>,
    /// The data folder [default: the sample]
    #[arg(long)]
    data: Option<PathBuf>,
    /// Milliseconds added to each search
    #[arg(long, default_value_t = 0)]
    source_latency: u64,
    /// Milliseconds added to each model call
    #[arg(long, default_value_t = 0)]
    model_latency: u64,
    /// Share the results of public searches between threads
    #[arg(long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    share_evidence: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut sets = Vec::new();
    for path in &arguments.conversations {
        sets.push((path.display().to_string(), script::read(path)?));
    }
    if sets.is_empty() {
        sets.push(("mix".into(), script::mix()));
    }
    let mut folder = arguments.data.as_deref().map(Folder::copy_of).transpose()?;
    let model_latency = Duration::from_millis(arguments.model_latency);

    let mut changed = 0;
    for (name, conversations) in &sets {
        let mut settings = Settings::default();
        settings.source_latency = Duration::from_millis(arguments.source_latency);
        settings.share_evidence = arguments.share_evidence;
        let on = play(
            conversations,
            settings.clone(),
            folder.as_mut(),
            model_latency,
        )
        .await?;
        settings.policy.enabled = false;
        let off = play(conversations, settings, folder.as_mut(), model_latency).await?;

        println!("{}", report(name, &off, &on));
        for ((message, off), (_, on)) in off.replies.iter().zip(&on.replies) {
            if figures(off) != figures(on) || !keeps_numbers(&off.text, &on.text) {
                eprintln!("{message}\noff: {}\non: {}\n", json!(off), json!(on));
                changed += 1;
            }
        }
    }
    ensure!(changed == 0, "reuse changed a figure in {changed} turns");
    Ok(())
}

fn report(name: &str, off: &Played, on: &Played) -> Json {
    let saving = |off: f64, on: f64| {
        let percent = (1000.0 * (off - on) / off).round() / 10.0;
        json!({ "off": off, "on": on, "percent_saved": percent })
    };
    json!({
        "conversations": name,
        "turns": on.metrics.turns,
        "turns_reusing": on.metrics.full_reuse + on.metrics.partial_reuse,
        "needs_from_other_threads": on.metrics.shared,
        "searches": saving(off.metrics.source_calls as f64, on.metrics.source_calls as f64),
        "model_calls": saving(off.model_calls as f64, on.model_calls as f64),
        "seconds": saving(off.time.as_secs_f64(), on.time.as_secs_f64()),
    })
}

/// Takes every other key, so that a new kind of figure is compared too.
fn figures(reply: &Reply) -> Json {
    let mut json = json!(reply);
    for key in PROVENANCE {
        json[key] = Json::Null;
    }
    json
}

/// Whether `on` has all the numbers of `off`, in their order. It may have more, since it says what
/// was reused.
fn keeps_numbers(off: &str, on: &str) -> bool {
    let mut rest = numbers(on).into_iter();
    let is_kept = |number| rest.any(|other| other == number);
    numbers(off).into_iter().all(is_kept)
}

/// Leaves out the word before an arrow, as in `805 → 39`: it is the size of the evidence that a
/// filter began with.
fn numbers(text: &str) -> Vec<&str> {
    let mut numbers = Vec::new();
    let mut words = text.split_whitespace().peekable();
    while let Some(word) = words.next() {
        if words.peek() != Some(&"→") {
            let runs = word.split(|c: char| !c.is_ascii_digit());
            numbers.extend(runs.filter(|run| !run.is_empty()));
        }
    }
    numbers
}
