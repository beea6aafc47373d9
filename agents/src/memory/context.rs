//! Choosing the lines of a context within the budget.
//!
//! The pinned facts go in first, whatever they cost. All other lines are ranked by their score times
//! their tier's weight, and are tried in that order twice: first each within its own tier's share,
//! and then for whatever the tiers have left unused.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::budget::Tier;
use super::candidates::{self, Line};
use super::{Budget, Memory, Recollection, Transcript};

/// Few tokens are longer than this many bytes. Text that would not fit even at this rate is passed
/// over without counting its tokens, which is slow.
const MAX_BYTES_PER_TOKEN: usize = 12;

/// A context for a prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recalled {
    /// The summaries of earlier conversations, the facts, the turns and the present message, in
    /// that order and under headings in square brackets.
    pub text: String,
    /// The number of tokens in `text`. Only pinned facts can take it past the budget.
    pub tokens: usize,
}

impl Memory {
    /// Builds the context for `question`. It has all pinned facts, and as much as fits of whatever
    /// else is most relevant in `transcript` and in the user's `earlier` conversations.
    pub fn context(
        &self,
        question: &str,
        transcript: &Transcript,
        earlier: &Recollection,
    ) -> Recalled {
        let max_question_bytes = self.budget.total().saturating_mul(MAX_BYTES_PER_TOKEN);
        let question = &question[..question.floor_char_boundary(max_question_bytes)];

        let mut selection = Selection::new(self);
        for line in candidates::pinned(transcript, earlier) {
            selection.add_pinned(line);
        }

        let mut lines = candidates::working(question, self.budget.share(Tier::Working));
        lines.extend(candidates::conversation(question, transcript));
        lines.extend(candidates::long_term(question, earlier));
        lines.sort_by(|a, b| self.rank(b).total_cmp(&self.rank(a)));
        let passed_over = selection.add_what_fits(lines, Limit::TierShare);
        selection.add_what_fits(passed_over, Limit::WholeBudget);

        let text = selection.render();
        let tokens = self.count(&text);
        Recalled { text, tokens }
    }

    fn rank(&self, line: &Line<'_>) -> f32 {
        self.budget.weight(line.tier()) * line.score
    }
}

/// What a line has to fit in.
#[derive(Clone, Copy)]
enum Limit {
    /// What is left of its own tier's share, and of the whole budget.
    TierShare,
    /// What is left of the whole budget.
    WholeBudget,
}

/// The lines that have been chosen for one context, and the tokens that are left for more.
struct Selection<'a> {
    memory: &'a Memory,
    lines: Vec<Line<'a>>,
    /// The headings of `lines`. Only the first line with a heading pays for it.
    headings: HashSet<&'a str>,
    /// What is left of the whole budget.
    tokens_left: usize,
    /// What is left of each tier's share. Pinned facts are paid for from no tier's share.
    shares_left: Budget,
}

impl<'a> Selection<'a> {
    fn new(memory: &'a Memory) -> Self {
        Self {
            memory,
            lines: Vec::new(),
            headings: HashSet::new(),
            tokens_left: memory.budget.total(),
            shares_left: memory.budget.clone(),
        }
    }

    /// Adds a line even if it does not fit.
    fn add_pinned(&mut self, line: Line<'a>) {
        let cost = self.cost(&line);
        self.add(line, cost);
    }

    /// Tries the lines in order, adds each one that fits, and returns the others.
    fn add_what_fits(&mut self, lines: Vec<Line<'a>>, limit: Limit) -> Vec<Line<'a>> {
        let mut passed_over = Vec::new();
        for line in lines {
            match self.cost_if_it_fits(&line, limit) {
                Some(cost) => {
                    self.shares_left.spend(line.tier(), cost);
                    self.add(line, cost);
                }
                None => passed_over.push(line),
            }
        }
        passed_over
    }

    fn add(&mut self, line: Line<'a>, cost: usize) {
        self.tokens_left = self.tokens_left.saturating_sub(cost);
        self.headings.insert(line.heading);
        self.lines.push(line);
    }

    fn cost_if_it_fits(&self, line: &Line<'_>, limit: Limit) -> Option<usize> {
        let room = match limit {
            Limit::TierShare => self.tokens_left.min(self.shares_left.share(line.tier())),
            Limit::WholeBudget => self.tokens_left,
        };
        if line.text.len() > room.saturating_mul(MAX_BYTES_PER_TOKEN) {
            return None;
        }
        let cost = self.cost(line);
        (cost <= room).then_some(cost)
    }

    /// Counts the tokens that the line would add, with its heading if that is new.
    fn cost(&self, line: &Line<'_>) -> usize {
        let with_heading = !self.headings.contains(line.heading);
        self.memory.count(&render_line(line, with_heading))
    }

    fn render(mut self) -> String {
        self.lines.sort_by_key(|line| (line.section, line.order));
        let mut text = String::new();
        let mut shown_headings = HashSet::new();
        for line in &self.lines {
            let is_new_heading = shown_headings.insert(line.heading);
            text.push_str(&render_line(line, is_new_heading));
        }
        text
    }
}

fn render_line(line: &Line<'_>, with_heading: bool) -> String {
    if with_heading {
        format!("[{}]\n{}\n", line.heading, line.text)
    } else {
        format!("{}\n", line.text)
    }
}
