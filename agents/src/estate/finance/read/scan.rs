//! A message as labels, cues and numbers, and how near they are to each other.

use std::ops::Range;

use super::lexicon::{Class, Word, words};
use super::numbers::{Numbers, numbers};
use crate::assistants::text::is_hangul;

/// The distance that a comma adds, and the end of a sentence.
pub(super) const COMMA: usize = 5;
const FULL_STOP: usize = 10;

pub(super) struct Scan<'a> {
    /// Folded. All spans are into it.
    pub text: &'a str,
    /// In order, and none overlaps another.
    pub labels: Vec<Word>,
    pub cues: Vec<Word>,
    pub numbers: Numbers,
    /// For each byte, whether it is part of a rate, a term or a count. Those may stand between a
    /// sum and its label, as in "4억을 금리 4%로 20년 빌리면".
    transparent: Vec<bool>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (labels, cues): (Vec<_>, Vec<_>) = words(text)
            .into_iter()
            .partition(|word| word.class.is_label());
        let mut scan = Self {
            text,
            labels: Vec::new(),
            cues,
            numbers: numbers(text),
            transparent: vec![false; text.len()],
        };
        let Numbers {
            percents,
            terms,
            counts,
            ..
        } = &scan.numbers;
        let measures = percents
            .iter()
            .chain(terms)
            .chain(counts)
            .map(|measure| &measure.span);
        let silent = [Class::Rate, Class::Mistaken, Class::Total, Class::Monthly];
        let cues = scan.cues.iter().filter(|cue| silent.contains(&cue.class));
        for span in measures.chain(cues.map(|cue| &cue.span)) {
            scan.transparent[span.clone()].fill(true);
        }
        let mut end = 0;
        for label in labels {
            if label.span.start >= end {
                end = label.span.end;
                scan.push_label(label);
            }
        }
        scan
    }

    /// Adds a label, or joins it to the one before: "다른 세입자 3명의 보증금" is one label.
    fn push_label(&mut self, mut label: Word) {
        if label.class == Class::NoLabel {
            self.cues.push(label);
            return;
        }
        let Some(last) = self.labels.last() else {
            self.labels.push(label);
            return;
        };
        let gap = last.span.end..label.span.start;
        let has_sum = self
            .numbers
            .sums
            .iter()
            .any(|sum| gap.contains(&sum.span.start));
        let is_denied = self.within(Class::None, gap.clone()).is_some();
        let near = !has_sum && !is_denied && self.distance(gap) < COMMA;
        let joined = match (last.class, label.class) {
            (Class::Prior | Class::Tenant, Class::Deposit | Class::Prior | Class::Tenant)
            | (Class::Deposit, Class::Prior)
                if near && (last.class != Class::Deposit || label.english) =>
            {
                Some(Class::Prior)
            }
            (Class::Lien, Class::Lien | Class::Loan) if near => Some(Class::Lien),
            _ => None,
        };
        if let Some(class) = joined {
            label.class = class;
            label.span.start = last.span.start;
            self.labels.pop();
        }
        self.labels.push(label);
    }

    pub(super) fn has(&self, class: Class) -> bool {
        self.all(class).next().is_some()
    }

    pub(super) fn has_any(&self, classes: &[Class]) -> bool {
        classes.iter().any(|class| self.has(*class))
    }

    pub(super) fn all(&self, class: Class) -> impl Iterator<Item = &Word> {
        let words = if class.is_label() {
            &self.labels
        } else {
            &self.cues
        };
        words.iter().filter(move |word| word.class == class)
    }

    /// The first word of a class that starts in `range`.
    pub(super) fn within(&self, class: Class, range: Range<usize>) -> Option<&Word> {
        self.all(class)
            .find(|word| range.contains(&word.span.start))
    }

    /// Roughly the syllables in `gap`. An English word counts as one, and punctuation as several.
    pub(super) fn distance(&self, gap: Range<usize>) -> usize {
        let mut distance = 0;
        let mut in_word = false;
        for (offset, c) in self
            .text
            .get(gap.clone())
            .unwrap_or_default()
            .char_indices()
        {
            if self.transparent[gap.start + offset] {
                continue;
            }
            distance += match c {
                ',' | ';' | '/' => COMMA,
                '.' | '?' | '!' => FULL_STOP,
                _ if is_hangul(c) => 1,
                _ => usize::from(c.is_ascii_alphanumeric() && !in_word),
            };
            in_word = c.is_ascii_alphanumeric() || c == '\'';
        }
        distance
    }

    /// A cue that follows `span` within `reach`.
    pub(super) fn after(&self, span: &Range<usize>, class: Class, reach: usize) -> Option<&Word> {
        self.all(class).find(|cue| {
            cue.span.start >= span.end && self.distance(span.end..cue.span.start) <= reach
        })
    }

    /// A cue that precedes `span` within `reach`.
    pub(super) fn before(&self, span: &Range<usize>, class: Class, reach: usize) -> Option<&Word> {
        let near = |cue: &&Word| {
            cue.span.end <= span.start && self.distance(cue.span.end..span.start) <= reach
        };
        self.all(class).filter(near).last()
    }

    pub(super) fn beside(&self, span: &Range<usize>, class: Class, reach: usize) -> bool {
        self.before(span, class, reach).is_some() || self.after(span, class, reach).is_some()
    }

    /// The text after `span`, up to the next sum, the next label of a sum or the sentence's end.
    pub(super) fn tail(&self, span: &Range<usize>) -> Range<usize> {
        let labels = self
            .labels
            .iter()
            .filter(|label| label.class != Class::Home);
        let sums = self.numbers.sums.iter().map(|sum| sum.span.start);
        let starts = labels.map(|label| label.span.start).chain(sums);
        let next = starts
            .filter(|start| *start >= span.end)
            .min()
            .unwrap_or(self.text.len());
        let stop = self.text[span.end..next].find(['.', '?', '!']);
        span.end..stop.map_or(next, |stop| span.end + stop)
    }

    /// The text before `span`, back to the last sum or punctuation.
    pub(super) fn head(&self, span: &Range<usize>) -> Range<usize> {
        let ends = self.numbers.sums.iter().map(|sum| sum.span.end);
        let last = ends.filter(|end| *end <= span.start).max().unwrap_or(0);
        let stop = self.text[last..span.start].rfind(['.', '?', '!', ',']);
        stop.map_or(last, |stop| last + stop + 1)..span.start
    }

    /// Whether a figure is the one being corrected: "1억이 아니라", "not 4%", "3억에서 2억으로".
    pub(super) fn is_rejected(&self, span: &Range<usize>, next: Option<&Range<usize>>) -> bool {
        if self
            .before(span, Class::Instead, 0)
            .is_some_and(|cue| cue.english)
        {
            return true;
        }
        let Some(next) = next.filter(|next| self.distance(span.end..next.start) <= 2 * COMMA)
        else {
            return false;
        };
        let gap = self.text[span.end..next.start].trim();
        let moves = gap == "에서" && self.is_target(next)
            || gap == "to" && self.text[..span.start].ends_with("from ");
        let denied = self
            .after(span, Class::Instead, 1)
            .filter(|cue| !cue.english);
        moves || denied.is_some_and(|cue| !self.text[cue.span.end..].starts_with('도'))
    }

    /// Whether a figure is where a change ends, and not its size: "2억으로 내리면", "up to 5%".
    pub(super) fn is_target(&self, span: &Range<usize>) -> bool {
        let after = self.text[span.end..].trim_start();
        ["로", "으로", "까지"]
            .iter()
            .any(|particle| after.starts_with(particle))
            || self.text[..span.start].ends_with(" to ")
    }

    /// 1 or -1 if a figure is the size of a change: "5천 올리면", "drops by 1%".
    pub(super) fn direction(&self, span: &Range<usize>) -> Option<f64> {
        if self.is_target(span) {
            return None;
        }
        let moves = |class| {
            let after = self
                .after(span, class, 2)
                .filter(|cue| !cue.english || self.distance(span.end..cue.span.start) == 0);
            after.is_some() || self.before(span, class, 2).is_some_and(|cue| cue.english)
        };
        [(Class::Down, -1.0), (Class::Up, 1.0)]
            .into_iter()
            .find(|(class, _)| moves(*class))
            .map(|(_, sign)| sign)
    }
}
