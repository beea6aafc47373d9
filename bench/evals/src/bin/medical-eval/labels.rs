//! The format of the labelled dialogues.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value as Json;
use stepgraph_agents::medical::AlertKind;

#[derive(Deserialize)]
pub(crate) struct Dialogue {
    pub id: String,
    /// The names of which any one is right as the top hypothesis after the last turn.
    pub hypothesis: Vec<String>,
    pub turns: Vec<Turn>,
}

#[derive(Deserialize)]
pub(crate) struct Turn {
    pub text: String,
    /// What the turn states, with the fields of a `Fact`. An age or a sex has its value as its name.
    pub facts: Vec<Json>,
    pub alerts: Vec<AlertKind>,
    /// The fact that the turn speaks of without naming it.
    pub refers: Option<String>,
    /// The names of the earlier facts that bear on the answer to the turn's question.
    #[serde(default)]
    pub bears: Vec<String>,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Dialogue>> {
    let shown = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
    let dialogues: Vec<Dialogue> = serde_json::Deserializer::from_str(&text)
        .into_iter()
        .collect::<Result<_, _>>()
        .with_context(|| format!("{shown} has a dialogue that cannot be read"))?;
    ensure!(!dialogues.is_empty(), "{shown} has no dialogues");
    Ok(dialogues)
}
