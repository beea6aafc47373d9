//! The rolling summary (RSum) of a conversation.
//!
//! A summary is a few weighted lines that fit in the long-term tier's share of the budget. To renew
//! it, the old lines lose some weight, the new turns add lines of their own, and the heaviest lines
//! that fit are kept. If the memory has a model, the model rewrites the lines before that choice.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult};

use super::budget::Tier;
use super::text::{sentences, terms};
use super::{Memory, Turn};
use crate::fall_back;
use crate::model::{Chat, Request};

/// A sentence with more characters than this is cut into several lines.
const MAX_LINE_CHARS: usize = 300;

/// Only this many sentences from the start of a turn can enter a summary.
const MAX_SENTENCES_PER_TURN: usize = 20;

/// The weight of a line from a turn, before the turn's importance is added.
const BASE_WEIGHT: f32 = 0.5;

/// How much more a fact weighs than a sentence of the same turn would.
const FACT_BONUS: f32 = 0.5;

/// The weight of a line that the model wrote.
const MODEL_LINE_WEIGHT: f32 = 1.0;

/// Each renewal multiplies the weight of the old lines by this, so that they give way to new ones.
const DECAY: f32 = 0.9;

const INSTRUCTIONS: &str = "Merge these notes on a conversation into a few short lines, in their language. \
    Later notes correct earlier ones. Keep names and figures exactly, and add nothing.";

/// One conversation in a few lines, as the long-term memory stores it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub(super) thread: String,
    #[serde(rename = "points")]
    pub(super) lines: Vec<SummaryLine>,
    /// How many turns the conversation had when this summary was written.
    #[serde(rename = "turns")]
    pub(super) turns_covered: usize,
}

impl Summary {
    /// Returns the id of the conversation's thread.
    pub fn thread(&self) -> &str {
        &self.thread
    }

    /// Returns the lines of the summary, oldest first.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }
}

/// A line of a summary. It is stored as the pair `[text, weight]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "(String, f32)", into = "(String, f32)")]
pub(super) struct SummaryLine {
    text: String,
    /// When not all lines fit, the heavier ones are kept.
    weight: f32,
}

impl From<(String, f32)> for SummaryLine {
    fn from((text, weight): (String, f32)) -> Self {
        Self { text, weight }
    }
}

impl From<SummaryLine> for (String, f32) {
    fn from(line: SummaryLine) -> Self {
        (line.text, line.weight)
    }
}

impl Memory {
    /// Returns the lines of a summary that covers `new_turns` as well as what `old_lines` cover.
    pub(super) async fn summarize(
        &self,
        ctx: &Context,
        old_lines: Vec<SummaryLine>,
        new_turns: &[&Turn],
    ) -> NodeResult<Vec<SummaryLine>> {
        let mut lines = old_lines;
        for line in &mut lines {
            line.weight *= DECAY;
        }
        for turn in new_turns {
            lines.extend(lines_of_turn(turn));
        }
        if let Some(model) = &self.summarizer {
            match self.rewrite(model, ctx, &lines).await {
                Ok(rewritten) if rewritten.is_empty() => {}
                Ok(rewritten) => lines = rewritten,
                Err(error) => fall_back(ctx, "remember", "extracts", error).await?,
            }
        }
        Ok(self.keep_heaviest(lines))
    }

    /// Has the model merge `lines` into fewer.
    async fn rewrite(
        &self,
        model: &Chat,
        ctx: &Context,
        lines: &[SummaryLine],
    ) -> stepgraph::Result<Vec<SummaryLine>> {
        let notes: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let tokens = self.budget.share(Tier::LongTerm) as u32;
        let request = Request::instruct(INSTRUCTIONS, notes.join("\n")).answer_tokens(tokens);
        let reply = model.quiet_reply(ctx, "summary", &request).await?;

        let mut rewritten = Vec::new();
        for sentence in sentences(&reply.message.content, MAX_LINE_CHARS) {
            rewritten.push(SummaryLine {
                text: sentence.into(),
                weight: MODEL_LINE_WEIGHT,
            });
        }
        Ok(rewritten)
    }

    /// Keeps the heaviest lines that fit in the long-term tier's share, in their original order.
    ///
    /// Of two lines with the same weight, the later is tried first. A line is dropped if all of its
    /// terms are in lines that were kept before it.
    fn keep_heaviest(&self, lines: Vec<SummaryLine>) -> Vec<SummaryLine> {
        let mut heaviest_first: Vec<usize> = (0..lines.len()).rev().collect();
        heaviest_first.sort_by(|&a, &b| lines[b].weight.total_cmp(&lines[a].weight));

        let mut tokens_left = self.budget.share(Tier::LongTerm);
        let mut seen_terms = HashSet::new();
        let mut kept = Vec::new();
        for position in heaviest_first {
            let text = &lines[position].text;
            let line_terms = terms(text);
            // The line break takes one more token.
            let tokens = self.count(text) + 1;
            let adds_a_term = line_terms.iter().any(|term| !seen_terms.contains(term));
            if tokens <= tokens_left && adds_a_term {
                tokens_left -= tokens;
                seen_terms.extend(line_terms);
                kept.push(position);
            }
        }
        kept.sort_unstable();
        kept.into_iter()
            .map(|position| lines[position].clone())
            .collect()
    }
}

/// Returns the lines that a turn offers to a summary.
///
/// A turn that sets facts offers those in place of its sentences, since they are shorter. Pinned
/// facts are left out, because the long-term memory stores them as items of their own.
fn lines_of_turn(turn: &Turn) -> Vec<SummaryLine> {
    let weight = BASE_WEIGHT + turn.importance;
    let mut lines = Vec::new();
    if turn.slots.is_empty() {
        for sentence in sentences(&turn.text, MAX_LINE_CHARS).take(MAX_SENTENCES_PER_TURN) {
            lines.push(SummaryLine {
                text: format!("{}: {sentence}", turn.speaker),
                weight,
            });
        }
        return lines;
    }
    for slot in turn.slots.iter().filter(|slot| !slot.pinned) {
        if let Some(first_sentence) = sentences(&slot.text, MAX_LINE_CHARS).next() {
            lines.push(SummaryLine {
                text: first_sentence.into(),
                weight: FACT_BONUS + weight,
            });
        }
    }
    lines
}
