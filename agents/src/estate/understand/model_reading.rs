//! A model's reading of what the rules could not read.

use schemars::JsonSchema;
use serde::Deserialize;

use super::parse::{Meaning, Parse};
use crate::estate::Intent;
use crate::estate::domain::Condition;

pub(in crate::estate) const INSTRUCTIONS: &str = "Classify the last message to a Korean real-estate assistant. \
    For each of the `unread` quotations, say whether it is harmless (courtesy, chatter), is a condition \
    on a field of a deal, or is neither. Reply in JSON.";

#[derive(Deserialize, JsonSchema)]
pub(in crate::estate) struct ModelReading {
    pub intent: Intent,
    #[serde(default)]
    parts: Vec<PartReading>,
}

#[derive(Deserialize, JsonSchema)]
struct PartReading {
    /// One of the unread quotations.
    quotation: String,
    /// Whether it asks for nothing.
    #[serde(default)]
    harmless: bool,
    /// What it asks of a deal, if one field can tell.
    condition: Option<Condition>,
}

impl ModelReading {
    /// Gives the unknown parts the meanings that the model gave them. It changes no other part.
    pub(super) fn fill_in(&self, parse: &mut Parse) {
        for at in 0..parse.scan.parts.len() {
            let part = &parse.scan.parts[at];
            let words = parse.scan.quote(&part.span);
            let by_model = self
                .parts
                .iter()
                .find(|by_model| by_model.quotation.contains(words));
            let Some(by_model) = by_model.filter(|_| part.meaning == Meaning::Unknown) else {
                continue;
            };
            parse.scan.parts[at].meaning = match by_model.condition.filter(is_sound) {
                Some(condition) => Meaning::Condition(condition),
                None if by_model.harmless => Meaning::Harmless,
                None => Meaning::Unknown,
            };
        }
    }
}

fn is_sound(condition: &Condition) -> bool {
    let ends: Vec<_> = [condition.min, condition.max]
        .into_iter()
        .flatten()
        .collect();
    !ends.is_empty() && ends.is_sorted() && ends.iter().all(|end| (-10..1 << 50).contains(end))
}
