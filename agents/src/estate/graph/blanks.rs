//! Findings with their figures and names left blank, for the model to sum up.
//!
//! The model words the summary around the blanks, and the figures are put in afterwards. So it cannot
//! miscopy one, it is not sent the person's own, and findings of the same form share one cached reply.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::estate::answer::Turn;
use crate::estate::domain::{Items, Need};

/// A date, or a number with the words that make it a sum of money. Other units stay in the text,
/// where they tell the model what a blank is.
const FIGURE: &str =
    r"[0-9]{4}(?:-[0-9]{2})+|(?:[0-9][0-9,]*[억천만]+ ?)+원|[0-9]+(?:[,.][0-9]+)*(?: 원| won)?";

/// A text in which `{1}`, `{2}` and so on stand for the parts that were taken out.
pub(in crate::estate) struct Blanks {
    pub text: String,
    parts: Vec<String>,
}

impl Blanks {
    /// Takes out of `facts` the figures, and the names of the turn's places and buildings.
    pub(in crate::estate) fn new(facts: &str, turn: &Turn<'_>) -> Result<Self, regex::Error> {
        let mut names = Vec::from_iter(names(turn));
        names.retain(|name| !name.is_empty() && facts.contains(name));
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let mut patterns: Vec<_> = names.into_iter().map(regex::escape).collect();
        patterns.push(FIGURE.into());

        let mut parts = Vec::new();
        let text = Regex::new(&patterns.join("|"))?.replace_all(facts, |found: &Captures<'_>| {
            parts.push(found[0].to_owned());
            format!("{{{}}}", parts.len())
        });
        Ok(Self {
            text: text.into(),
            parts,
        })
    }

    /// Leaves the text whole, for statutes, whose numbers are part of their meaning.
    pub(in crate::estate) fn none(facts: &str) -> Self {
        Self {
            text: facts.into(),
            parts: Vec::new(),
        }
    }

    /// Puts the parts into the model's summary. Returns `None` if it has a blank that was not given.
    pub(in crate::estate) fn fill(&self, summary: &str) -> Option<String> {
        static BLANK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{([0-9]+)\}").expect("valid"));
        let mut filled = String::new();
        let mut end = 0;
        for blank in BLANK.captures_iter(summary) {
            let whole = blank.get(0)?;
            let position = blank[1].parse::<usize>().ok()?.checked_sub(1)?;
            filled.push_str(&summary[end..whole.start()]);
            filled.push_str(self.parts.get(position)?);
            end = whole.end();
        }
        Some(filled + &summary[end..])
    }
}

fn names<'a>(turn: &Turn<'a>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for (decision, held) in turn.results.iter().copied() {
        if let Need::Market(need) = &decision.need {
            names.extend(need.region.0.iter().map(String::as_str));
        }
        if let Ok(found) = &held.found
            && let Items::Deals(deals) = &found.items
        {
            names.extend(deals.iter().map(|deal| &*deal.name));
        }
    }
    names
}
