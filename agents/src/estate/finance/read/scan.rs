//! A message as labels, cues and numbers, and how near they are to each other.

use std::ops::Range;

use super::lexicon::{Class, Word, words};
use super::numbers::{Numbers, numbers};
use crate::assistants::text::is_hangul;

/// The distance that a comma adds, and the end of a sentence.
pub(super) const COMMA: usize = 5;
const FULL_STOP: usize = 10;

/// All that is found in one message. It is made once, and every rule reads it.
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
        let numbers = numbers(text);
        let mut scan = Self {
            text,
            labels: Vec::new(),
            transparent: transparent_bytes(text, &numbers, &cues),
            cues,
            numbers,
        };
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
        if let Some(last) = self.labels.last()
            && let Some(class) = self.joined_class(last, &label)
        {
            label.class = class;
            label.span.start = last.span.start;
            self.labels.pop();
        }
        self.labels.push(label);
    }

    /// The class of two labels together, if they name one thing.
    fn joined_class(&self, first: &Word, second: &Word) -> Option<Class> {
        let gap = first.span.end..second.span.start;
        let sums = &self.numbers.sums;
        let has_sum = sums.iter().any(|sum| gap.contains(&sum.span.start));
        if has_sum || self.has_within(Class::None, gap.clone()) || self.distance(gap) >= COMMA {
            return None;
        }
        match (first.class, second.class) {
            // "세입자 보증금"
            (Class::Prior | Class::Tenant, Class::Deposit | Class::Prior | Class::Tenant) => {
                Some(Class::Prior)
            }
            // "the deposit of earlier tenants"
            (Class::Deposit, Class::Prior) if second.english => Some(Class::Prior),
            // "근저당 채권최고액"
            (Class::Lien, Class::Lien | Class::Loan) => Some(Class::Lien),
            _ => None,
        }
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

    pub(super) fn has_within(&self, class: Class, range: Range<usize>) -> bool {
        self.within(class, range).is_some()
    }

    /// Roughly the syllables in `gap`. An English word counts as one, and punctuation as several.
    pub(super) fn distance(&self, gap: Range<usize>) -> usize {
        let mut distance = 0;
        let mut in_word = false;
        let text = self.text.get(gap.clone()).unwrap_or_default();
        for (offset, c) in text.char_indices() {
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

    pub(super) fn is_followed_by(&self, span: &Range<usize>, class: Class, reach: usize) -> bool {
        self.after(span, class, reach).is_some()
    }

    pub(super) fn is_preceded_by(&self, span: &Range<usize>, class: Class, reach: usize) -> bool {
        self.before(span, class, reach).is_some()
    }

    pub(super) fn beside(&self, span: &Range<usize>, class: Class, reach: usize) -> bool {
        self.is_preceded_by(span, class, reach) || self.is_followed_by(span, class, reach)
    }

    /// Whether a sum is for a month: "월 50만원", "500k a month".
    pub(super) fn is_monthly(&self, span: &Range<usize>) -> bool {
        self.beside(span, Class::Monthly, 1)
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
        let english_not = self.before(span, Class::Instead, 0);
        if english_not.is_some_and(|cue| cue.english) {
            return true;
        }
        // The other forms need the right figure to follow.
        let Some(next) = next else {
            return false;
        };
        if self.distance(span.end..next.start) > 2 * COMMA {
            return false;
        }
        let between = self.text[span.end..next.start].trim();
        let is_moved_from = (between == "에서" && self.is_target(next))
            || (between == "to" && self.text[..span.start].ends_with("from "));
        // "1억 말고도" means "besides".
        let is_replaced = self
            .after(span, Class::Instead, 1)
            .is_some_and(|cue| !cue.english && !self.text[cue.span.end..].starts_with('도'));
        is_moved_from || is_replaced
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
        if self.has_verb_of_change(span, Class::Down) {
            Some(-1.0)
        } else if self.has_verb_of_change(span, Class::Up) {
            Some(1.0)
        } else {
            None
        }
    }

    /// A Korean verb follows its figure. An English one precedes it, or touches it as in "1% higher".
    fn has_verb_of_change(&self, span: &Range<usize>, class: Class) -> bool {
        let follows = self
            .after(span, class, 2)
            .is_some_and(|cue| !cue.english || self.distance(span.end..cue.span.start) == 0);
        follows || self.before(span, class, 2).is_some_and(|cue| cue.english)
    }
}

/// Marks the bytes that add nothing to a distance.
fn transparent_bytes(text: &str, numbers: &Numbers, cues: &[Word]) -> Vec<bool> {
    let mut transparent = vec![false; text.len()];
    for measures in [&numbers.percents, &numbers.terms, &numbers.counts] {
        for measure in measures {
            transparent[measure.span.clone()].fill(true);
        }
    }
    for cue in cues {
        if [Class::Rate, Class::Mistaken, Class::Total, Class::Monthly].contains(&cue.class) {
            transparent[cue.span.clone()].fill(true);
        }
    }
    transparent
}
