//! Evaluates the medical assistant from real runs, and prints Markdown. See docs/medical.md.

mod dialogue;
mod labels;
mod naming;
mod public;
mod setup;
mod table;
mod tally;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use stepgraph_agents::medical::Parts;

use labels::Dialogue;
use table::Column;
use tally::{BEARING_FACTS, CONTEXT_TOKENS, EXTRACTION_F1};

#[derive(Parser)]
struct Arguments {
    /// The public tables
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Labelled dialogues of any length, as JSON lines
    #[arg(long, value_name = "FILE", conflicts_with = "public", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/data/dialogues-b.jsonl"))]
    dialogues: PathBuf,
    /// Play only the full configuration, and the baseline too if --min-tokens-saved needs it
    #[arg(long, conflicts_with = "public")]
    full_only: bool,
    /// As --full-only, and list where the replies differ from the labels
    #[arg(long, conflicts_with = "public")]
    mistakes: bool,
    /// Fail if the extraction F1 is below this
    #[arg(long, value_name = "SCORE", conflicts_with = "public")]
    min_f1: Option<f64>,
    /// Fail if the answers use less than this share of the facts that bear on their questions
    #[arg(long, value_name = "SHARE", conflicts_with = "public")]
    min_facts_used: Option<f64>,
    /// Fail if the full configuration saves less than this share of the baseline's context tokens
    #[arg(long, value_name = "SHARE", conflicts_with = "public")]
    min_tokens_saved: Option<f64>,
    /// In place of the dialogues, score denials on this NegEx test kit
    #[arg(long, value_name = "FILE", group = "public")]
    negex: Option<PathBuf>,
    /// In place of the dialogues, try this many pairs from each interaction table
    #[arg(long, value_name = "N", group = "public", requires = "data")]
    pairs: Option<usize>,
    /// With --negex or --pairs, fail below this score
    #[arg(long, value_name = "SCORE", requires = "public")]
    at_least: Option<f64>,
}

const BASELINE: &str = "Baseline";
const FULL: &str = "Full";

/// Each configuration's name, and whether it has the conversation tree, the summaries, adaptive
/// search and the tree of thoughts.
const CONFIGURATIONS: [(&str, [bool; 4]); 7] = [
    (BASELINE, [false; 4]),
    ("HAT", [true, false, false, false]),
    ("RSum", [false, true, false, false]),
    ("Self-RAG", [false, false, true, false]),
    ("ToT", [false, false, false, true]),
    ("HAT + RSum", [true, true, false, false]),
    (FULL, [true; 4]),
];

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(kit) = &arguments.negex {
        let score = public::denials(kit)?;
        return check("The F1 of denials", Some(score), arguments.at_least);
    }
    if let (Some(count), Some(data)) = (arguments.pairs, &arguments.data) {
        let score = public::pairs(data, count).await?;
        return check("The share of pairs", Some(score), arguments.at_least);
    }
    score_dialogues(&arguments).await
}

async fn score_dialogues(arguments: &Arguments) -> Result<()> {
    let dialogues = labels::read(&arguments.dialogues)?;
    let plays_all = !arguments.full_only && !arguments.mistakes;
    let needs_baseline = arguments.min_tokens_saved.is_some();
    let mut columns = Vec::new();
    for (name, switches) in CONFIGURATIONS {
        if plays_all || name == FULL || (name == BASELINE && needs_baseline) {
            columns.push(play(name, switches, arguments, &dialogues).await?);
        }
    }
    let full = columns.last().context("no configuration was played")?;

    if arguments.mistakes {
        for mistake in full.tallies.iter().flat_map(|tally| &tally.mistakes) {
            println!("{mistake}");
        }
    }
    let turns: usize = dialogues.iter().map(|dialogue| dialogue.turns.len()).sum();
    println!(
        "{} dialogues with {turns} turns, model-written and model-labelled. No clinician has rated them.\n",
        dialogues.len()
    );
    table::print(&columns);
    let saved = tokens_saved(&columns[0], full);
    if let Some(saved) = saved {
        println!("\nThe full configuration saves {saved:.3} of the baseline's context tokens.");
    }

    check(EXTRACTION_F1, full.value(EXTRACTION_F1), arguments.min_f1)?;
    check(
        BEARING_FACTS,
        full.value(BEARING_FACTS),
        arguments.min_facts_used,
    )?;
    check(
        "The share of tokens saved",
        saved,
        arguments.min_tokens_saved,
    )
}

async fn play(
    name: &'static str,
    [tree, summaries, adaptive_search, thoughts]: [bool; 4],
    arguments: &Arguments,
    dialogues: &[Dialogue],
) -> Result<Column> {
    let mut parts = Parts::default();
    parts.tree = tree;
    parts.summaries = summaries;
    parts.adaptive_search = adaptive_search;
    parts.thoughts = thoughts;
    let assistant = setup::assistant(arguments.data.clone(), parts)?;
    let mut tallies = Vec::new();
    for dialogue in dialogues {
        let played = dialogue::play(&assistant, dialogue).await;
        tallies.push(played.with_context(|| format!("in dialogue {}", dialogue.id))?);
    }
    Ok(Column { name, tallies })
}

/// `None` if the baseline was not played.
fn tokens_saved(first: &Column, full: &Column) -> Option<f64> {
    if first.name != BASELINE {
        return None;
    }
    Some(1.0 - full.value(CONTEXT_TOKENS)? / first.value(CONTEXT_TOKENS)?)
}

/// A threshold also fails if nothing was measured.
fn check(measure: &str, score: Option<f64>, threshold: Option<f64>) -> Result<()> {
    let Some(threshold) = threshold else {
        return Ok(());
    };
    let score = score.with_context(|| format!("{measure}: there are no cases to measure"))?;
    ensure!(
        score >= threshold,
        "{measure}: {score:.3} is below {threshold}"
    );
    Ok(())
}
