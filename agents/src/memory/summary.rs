//! The rolling summary (RSum): the last summary and the turns since, made short again.

use std::collections::HashSet;

use stepgraph::{Context, NodeResult};

use super::terms::terms;
use super::{Memory, Turn};
use crate::fall_back;
use crate::model::Request;

/// The letters in a summary's line, at most.
const LONGEST_LINE: usize = 300;

/// What a kept line's weight is multiplied by at each renewal, so that old news gives way.
const FADING: f32 = 0.9;

/// A line, and how much it matters.
pub(super) type Point = (String, f32);

/// The sentences of `text`, with those of more than `longest` letters cut into pieces.
pub(super) fn sentences(text: &str, longest: usize) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let limit = rest
            .char_indices()
            .nth(longest)
            .map_or(rest.len(), |(at, _)| at);
        let head = &rest[..limit];
        let stop = ["\n", ". ", "? ", "! "]
            .iter()
            .filter_map(|mark| head.find(mark))
            .min();
        let space = head.rfind(' ').filter(|_| limit < rest.len());
        let (sentence, after) = rest.split_at(stop.or(space).map_or(limit, |at| at + 1));
        rest = after.trim_start();
        Some(sentence.trim_end()).filter(|sentence| !sentence.is_empty())
    })
}

/// A turn's facts if it has any, since they are shorter than its sentences. Pinned ones are kept apart.
fn points(turn: &Turn) -> Vec<Point> {
    let weight = 0.5 + turn.importance;
    if turn.slots.is_empty() {
        let point = |sentence| (format!("{}: {sentence}", turn.speaker), weight);
        return sentences(&turn.text, LONGEST_LINE)
            .take(20)
            .map(point)
            .collect();
    }
    let facts = turn.slots.iter().filter(|slot| !slot.pinned);
    facts
        .filter_map(|slot| {
            Some((
                sentences(&slot.text, LONGEST_LINE).next()?.into(),
                0.5 + weight,
            ))
        })
        .collect()
}

impl Memory {
    pub(super) async fn summarise(
        &self,
        ctx: &Context,
        old: Vec<Point>,
        new: &[&Turn],
    ) -> NodeResult<Vec<Point>> {
        let faded = old
            .into_iter()
            .map(|(line, weight)| (line, weight * FADING));
        let points: Vec<_> = faded
            .chain(new.iter().flat_map(|turn| points(turn)))
            .collect();
        let Some(model) = &self.summarizer else {
            return Ok(self.extract(points));
        };
        let instructions = "Merge these notes on a conversation into a few short lines, in their language. \
            Later notes correct earlier ones. Keep names and figures exactly, and add nothing.";
        let notes: Vec<_> = points.iter().map(|(line, _)| line.as_str()).collect();
        let request = Request::instruct(instructions, notes.join("\n"))
            .max_tokens(self.budget.tokens[2] as u32);
        let written: Vec<_> = match model.quiet_reply(ctx, "summary", &request).await {
            Ok(reply) => sentences(&reply.message.content, LONGEST_LINE)
                .map(|line| (line.into(), 1.0))
                .collect(),
            Err(error) => fall_back(ctx, "remember", "extracts", error)
                .await
                .map(|()| Vec::new())?,
        };
        Ok(self.extract(if written.is_empty() { points } else { written }))
    }

    /// The weightiest points that fit and that add a word, in their order. Of equals, the later wins.
    fn extract(&self, points: Vec<Point>) -> Vec<Point> {
        let mut ranked: Vec<_> = points.into_iter().enumerate().rev().collect();
        ranked.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
        let (mut left, mut said) = (self.budget.tokens[2], HashSet::new());
        ranked.retain(|(_, (line, _))| {
            let (words, cost) = (terms(line), self.count(line) + 1);
            let keep = cost <= left && words.iter().any(|word| !said.contains(word));
            if keep {
                left -= cost;
                said.extend(words);
            }
            keep
        });
        ranked.sort_by_key(|(order, _)| *order);
        ranked.into_iter().map(|(_, point)| point).collect()
    }
}
