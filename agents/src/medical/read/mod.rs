//! From a message to the facts that it states.

mod assertion;
mod details;
mod focus;
mod numbers;
mod owner;
mod span;
mod tense;
mod terms;
mod text;

use serde::{Deserialize, Serialize};

use super::knowledge::Knowledge;
use super::table::{group, is, pattern};
use super::{Fact, Kind, Mention, Status};
pub(super) use focus::Focus;
pub(super) use numbers::MEASURES;
use span::Span;
use text::Text;

/// What a message says and wants.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reading {
    pub facts: Vec<Fact>,
    /// How many of the facts it names or asks about. Of the rest, it only gives details.
    pub named: usize,
    /// What it asks about, without having it.
    pub topics: Vec<String>,
    /// What other people have now.
    pub others: Vec<Fact>,
    /// The last relative that it names.
    pub relative: Option<String>,
    /// The names of the `wants_` patterns, and of the other marks of tone, that it matches.
    pub signals: Vec<String>,
    pub emotion: Option<String>,
    /// What it asks of its topic, such as `prevention`.
    pub aspect: Option<String>,
    /// `None` if it has no words to tell by.
    pub korean: Option<bool>,
}

impl Reading {
    pub(super) fn has(&self, signal: &str) -> bool {
        self.signals.iter().any(|found| found == signal)
    }
}

const SIGNALS: [&str; 10] = [
    "question",
    "wants_plan",
    "wants_watch",
    "wants_change",
    "wants_cause",
    "wants_risk",
    "wants_recall",
    "technical",
    "plain",
    "formal",
];

/// `heard` are further phrases of the message, each with its English name.
fn spans(knowledge: &Knowledge, text: &Text, heard: &[(String, String)]) -> Vec<Span> {
    let numbers = numbers::find(text);
    let mut spans = terms::find(knowledge, text, heard, &numbers);
    spans.extend(numbers);
    spans.sort_by_key(|span| span.range.start);
    assertion::judge(&knowledge.lexicon, text, &mut spans);

    tense::judge(text, &mut spans);
    spans
}

pub(super) fn mentions(knowledge: &Knowledge, message: &str) -> Vec<Mention> {
    let text = Text::new(message);
    let mention = |Span { range, fact, .. }| Mention {
        text: text.typed(&range).trim().into(),
        kind: fact.kind,
        negated: fact.status == Status::Denied,
        name: fact.name,
        concept: fact.concept,
        cui: fact.cui,
        relative: fact.relative,
    };
    let mut spans = spans(knowledge, &text, &[]);
    owner::assign(&text, &mut spans, None);
    spans.into_iter().map(mention).collect()
}

pub(super) fn read(
    knowledge: &Knowledge,
    message: &str,
    focus: &Focus,
    heard: &[(String, String)],
) -> Reading {
    let text = Text::new(message);
    let mut spans = spans(knowledge, &text, heard);
    let relative = owner::assign(&text, &mut spans, focus.relative.as_deref());
    let referred = details::attach(&text, &mut spans, focus);
    let named = |name| {
        group(pattern(name), &pattern(name).captures(&text.plain)?)
            .map(|(name, _)| name.replace('_', " "))
    };
    let has_hangul = text.plain.contains(crate::assistants::text::is_hangul);
    let has_words = text
        .plain
        .split(|letter: char| !letter.is_ascii_alphabetic())
        .any(|word| word.len() > 3);
    let mut reading = Reading {
        signals: SIGNALS
            .iter()
            .filter(|name| pattern(name).is_match(&text.plain))
            .map(|&name| name.into())
            .collect(),
        relative,
        emotion: named("emotion"),
        aspect: named("aspect"),
        korean: (has_hangul || has_words).then_some(has_hangul),
        ..Reading::default()
    };
    // Of two readings in one message, the later in this order stands.
    spans.sort_by(|a, b| numbers::abnormality(&a.fact).total_cmp(&numbers::abnormality(&b.fact)));
    for Span { fact, range, .. } in spans {
        if fact.relative.is_some() && fact.kind != Kind::Family {
            let said = &text.plain[text.sentence(&range)];
            let is_now = matches!(fact.kind, Kind::Symptom | Kind::Vital)
                && fact.holds()
                && (is("just_now", said) || !is("in_the_past", said));
            reading.others.extend(is_now.then_some(Fact {
                relative: None,
                ..fact
            }));
        } else if fact.status == Status::Considered && fact.kind != Kind::Medication {
            reading.topics.push(fact.name);
        } else if fact.status != Status::Stopped
            || matches!(fact.kind, Kind::Medication | Kind::Lifestyle)
        {
            // An old symptom or reading is left out, so that it cannot replace today's.
            reading.facts.extend(ingredients(knowledge, fact));
        }
    }
    // "My blood pressure pill, amlodipine" is one drug.
    let drugs: Vec<_> = reading
        .facts
        .iter()
        .filter(|fact| fact.kind == Kind::Medication && fact.holds())
        .map(|fact| fact.name.clone())
        .collect();
    let has_member = |class: &Fact| {
        drugs
            .iter()
            .any(|drug| *drug != class.name && knowledge.lexicon.is_a(drug, &class.name))
    };
    reading
        .facts
        .retain(|fact| fact.kind != Kind::Medication || !fact.holds() || !has_member(fact));
    let (asked, detailed): (Vec<_>, _) = referred
        .into_iter()
        .partition(|fact| fact.status == Status::Considered);
    reading.facts.extend(asked);
    reading.named = reading.facts.len();
    reading.facts.extend(detailed);
    reading
}

fn ingredients(knowledge: &Knowledge, fact: Fact) -> Vec<Fact> {
    let lexicon = &knowledge.lexicon;
    match lexicon
        .find(&fact.name)
        .map(|id| &lexicon[id].ingredients[..])
    {
        Some(several @ [_, ..]) => {
            let part = |&id: &usize| Fact {
                name: lexicon[id].name.clone(),
                dose: None,
                ..fact.clone()
            };
            several.iter().map(part).collect()
        }
        _ => vec![fact],
    }
}
