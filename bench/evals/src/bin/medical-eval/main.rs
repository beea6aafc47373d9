//! Evaluates the medical assistant from real runs, and prints Markdown. See docs/medical.md.

mod dialogue;
mod public;
mod setup;
mod table;

use std::path::PathBuf;

use anyhow::{Error, Result};
use clap::Parser;
use stepgraph_agents::medical::Parts;

use dialogue::Dialogue;
use setup::assistant;

#[derive(Parser)]
struct Arguments {
    /// The public tables
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Labelled dialogues, as JSON lines
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/data/dialogues-b.jsonl"))]
    dialogues: PathBuf,
    /// In place of the ablation, list where the full configuration differs from the labels
    #[arg(long)]
    mistakes: bool,
    /// In place of the dialogues, score denials on this NegEx test kit
    #[arg(long, value_name = "FILE")]
    negex: Option<PathBuf>,
    /// In place of the dialogues, try this many pairs from each interaction table
    #[arg(long, value_name = "N", requires = "data")]
    pairs: Option<usize>,
    /// With --negex or --pairs, fail below this score
    #[arg(long, default_value_t = 0.0)]
    at_least: f64,
}

/// The tree, the summaries, adaptive search and the tree of thoughts.
const CONFIGURATIONS: [(&str, [bool; 4]); 7] = [
    ("Baseline", [false; 4]),
    ("HAT", [true, false, false, false]),
    ("RSum", [false, true, false, false]),
    ("Self-RAG", [false, false, true, false]),
    ("ToT", [false, false, false, true]),
    ("HAT + RSum", [true, true, false, false]),
    ("Full", [true; 4]),
];

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments {
        data,
        dialogues,
        mistakes,
        negex,
        pairs,
        at_least,
    } = Arguments::parse();
    if let Some(score) = match (negex, pairs.zip(data.clone())) {
        (Some(kit), _) => Some(public::denials(&kit)?),
        (_, Some((count, data))) => Some(public::pairs(&data, count).await?),
        _ => None,
    } {
        anyhow::ensure!(score >= at_least, "{score:.3} is below {at_least}");
        return Ok(());
    }
    let text = std::fs::read_to_string(dialogues)?;
    let dialogues = text
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Dialogue>, _>>()?;
    let mut columns = Vec::new();
    for (name, switches) in CONFIGURATIONS
        .into_iter()
        .skip(if mistakes { 6 } else { 0 })
    {
        let mut parts = Parts::default();
        [
            parts.tree,
            parts.summaries,
            parts.adaptive_search,
            parts.thoughts,
        ] = switches;
        let (assistant, mut tallies) = (assistant(data.clone(), parts)?, Vec::new());
        for dialogue in &dialogues {
            tallies.push(dialogue.play(&assistant).await.map_err(Error::from_boxed)?);
        }
        columns.push((name, tallies));
    }
    if mistakes {
        columns[0]
            .1
            .iter()
            .flat_map(|tally| &tally.mistakes)
            .for_each(|mistake| println!("{mistake}"));
    }
    println!(
        "{} dialogues of five turns, model-written and model-labelled. No clinician has rated them.\n",
        dialogues.len()
    );
    table::print(&columns);
    Ok(())
}
