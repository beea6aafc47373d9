//! The parts of a sentence: its statements, and each one's party, conditions and negations.
//!
//! "임차인은 전입신고를 할 수 없고, 집이 팔리면 퇴거한다" has two statements, cut at the joint 없고. The tenant
//! is the party of both. In the first, 없 negates 전입신고. In the second, "집이 팔리면" is a condition.

use std::ops::Range;

use super::quantity::normalize;
use super::words::Folded;
use crate::estate::text::Language;

type Span = Range<usize>;

pub(super) struct Sentence {
    pub words: Folded,
    pub statements: Vec<Statement>,
    /// The parts that say when or if something applies, and lay nothing down themselves.
    conditions: Vec<Span>,
    /// The words that negate, forbid or waive. Two of them cancel out.
    negations: Vec<Span>,
}

/// One thing that a sentence lays down, with its conditions.
pub(super) struct Statement {
    pub span: Span,
    /// Who acts, as `tenant` or `landlord`. A statement that names nobody keeps the party before.
    pub party: Option<&'static str>,
}

/// How a statement speaks of something.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stance {
    /// It is done, allowed or required: "전입신고를 한다".
    Granted,
    /// It is not done, forbidden or waived: "전입신고를 하지 않는다".
    Denied,
    /// Something follows if it is done: "전입신고를 하면".
    Supposed,
    /// Something follows if it is not done: "전입신고를 하지 않으면".
    SupposedNot,
}

impl Sentence {
    pub(super) fn new(text: &str) -> Self {
        let words = normalize(text);
        let idioms = words.find("idiom");
        let outside_idioms = |class: &str| {
            let mut found = words.find(class);
            found.retain(|word| !idioms.iter().any(|idiom| idiom.contains(&word.start)));
            found
        };
        let mut negations = outside_idioms("negation");
        // "Waives and gives up" negates once.
        negations.dedup_by(|next, first| words.has_in("alike_joint", first.end..next.start));
        let markers = outside_idioms("condition");
        let spans = statement_spans(&words, &outside_idioms("joint"));
        let conditions = spans
            .iter()
            .flat_map(|span| conditions_in(&words, span, &markers))
            .collect();
        let mut sentence = Self {
            words,
            statements: Vec::new(),
            conditions,
            negations,
        };
        let mut party = None;
        for span in spans {
            party = sentence.party_in(&span).or(party);
            sentence.statements.push(Statement { span, party });
        }
        sentence
    }

    fn condition_at(&self, position: usize) -> Option<&Span> {
        self.conditions.iter().find(|span| span.contains(&position))
    }

    /// Korean marks with 은 or 는 what the whole statement is about, even ahead of a condition.
    fn is_topic(&self, word: &Span) -> bool {
        let rest = word.end..self.words.text.len();
        self.words.text[word.clone()].ends_with(['은', '는'])
            || self.words.has_in("topic_particle", rest)
    }

    /// The party that is the statement's topic, or else the last that acts outside its conditions.
    fn party_in(&self, statement: &Span) -> Option<&'static str> {
        let mut named = Vec::new();
        for (party, class) in [("tenant", "tenant_acts"), ("landlord", "landlord_acts")] {
            for word in self.words.find_in(class, statement.clone()) {
                if self.condition_at(word.start).is_none() || self.is_topic(&word) {
                    named.push((self.is_topic(&word), word.start, party));
                }
            }
        }
        named.into_iter().max().map(|(.., party)| party)
    }

    /// How the words of a class are spoken of, in a part of the sentence.
    pub(super) fn stances(&self, class: &str, part: Span) -> Vec<Stance> {
        let words = self.words.find_in(class, part.clone());
        words.iter().map(|word| self.stance(word, &part)).collect()
    }

    fn stance(&self, word: &Span, statement: &Span) -> Stance {
        let condition = self.condition_at(word.start);
        let condition = condition.filter(|_| !self.is_topic(word));
        let reach = self.reach(word, condition, statement);
        let negations = self.negations.iter().filter(|negation| {
            reach.contains(&negation.start)
                && !word.contains(&negation.start)
                && self.condition_at(negation.start) == condition
        });
        match (condition, negations.count() % 2 == 1) {
            (None, false) => Stance::Granted,
            (None, true) => Stance::Denied,
            (Some(_), false) => Stance::Supposed,
            (Some(_), true) => Stance::SupposedNot,
        }
    }

    /// Where a negation bears on `word`: up to the next other matter, and in Korean only after it.
    fn reach(&self, word: &Span, own_condition: Option<&Span>, statement: &Span) -> Span {
        let part = own_condition.unwrap_or(statement);
        let mut reach = part.clone();
        if self.words.language == Language::Korean {
            reach.start = word.end;
        }
        for other in self.words.find_in("other_matter", part.clone()) {
            let condition = self.condition_at(other.start);
            if condition.is_some() && condition != own_condition {
                continue;
            }
            if other.start >= word.end && !self.is_list(word.end..other.start) {
                reach.end = reach.end.min(other.start);
            } else if other.end <= word.start && !self.is_list(other.end..word.start) {
                reach.start = reach.start.max(other.end);
            }
        }
        reach
    }

    /// Whether the text between two matters only joins them, so that one negation bears on both:
    /// "전입신고 및 전대를 할 수 없다".
    fn is_list(&self, between: Span) -> bool {
        self.words.has_in("list_joint", between)
    }
}

/// Cuts a sentence at its joints. A Korean joint ends a statement, and an English one begins one.
fn statement_spans(words: &Folded, joints: &[Span]) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    for joint in joints {
        let cut = match words.language {
            Language::Korean => joint.end,
            Language::English => joint.start,
        };
        spans.push(start..cut);
        start = cut;
    }
    spans.push(start..words.text.len());
    spans
}

/// A Korean marker ends its condition. An English one begins it, and the main clause ends it.
fn conditions_in(words: &Folded, statement: &Span, markers: &[Span]) -> Vec<Span> {
    let mut conditions = Vec::new();
    let mut from = statement.start;
    for marker in markers {
        if !(from..statement.end).contains(&marker.start) {
            continue;
        }
        let condition = match words.language {
            Language::Korean => from..marker.end,
            Language::English => marker.start..english_condition_end(words, statement, marker),
        };
        from = condition.end;
        conditions.push(condition);
    }
    conditions
}

/// At the comma, or else at the last main verb if the statement began with the condition.
fn english_condition_end(words: &Folded, statement: &Span, marker: &Span) -> usize {
    let rest = marker.end.min(statement.end)..statement.end;
    if let Some(comma) = words.text[rest.clone()].find(", ") {
        return rest.start + comma;
    }
    let follows_main_verb = words.has_in("main_verb", statement.start..marker.start);
    match words.find_in("main_verb", rest).last() {
        Some(verb) if !follows_main_verb => verb.start,
        _ => statement.end,
    }
}
