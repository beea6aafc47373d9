//! Phrases and names in the patient's language.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

use super::knowledge::Lexicon;
use super::read::MEASURES;
use super::table::rows;
use super::{Fact, Kind, Status, causes};

static PHRASES: LazyLock<HashMap<&str, [&str; 2]>> = LazyLock::new(|| {
    rows(include_str!("tables/phrases.tsv"))
        .map(|[key, english, korean]| (key, [english, korean]))
        .collect()
});

/// Chooses between 은 and 는 by whether `text` is read with a final consonant.
fn with_particle(text: &str, piece: &str) -> String {
    let is_closed = |last: char| match last {
        '가'..='힣' => !(last as u32 - '가' as u32).is_multiple_of(28),
        _ => "013678".contains(last),
    };
    piece.replace(
        "은(는)",
        if text.ends_with(is_closed) {
            "은"
        } else {
            "는"
        },
    )
}

#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub lexicon: &'a Lexicon,
    pub korean: bool,
}

impl Words<'_> {
    pub(super) fn pick<T>(self, english: T, korean: T) -> T {
        if self.korean { korean } else { english }
    }

    pub(super) fn say(self, key: &str, values: &[&dyn Display]) -> String {
        let mut values = values.iter();
        let mut pieces = PHRASES[key][usize::from(self.korean)].split("{}");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |mut text, piece| {
            text.extend(values.next().map(ToString::to_string));
            let piece = with_particle(&text, piece);
            text + &piece
        })
    }

    pub(super) fn name(self, name: &str) -> String {
        let phrase = PHRASES
            .get(name)
            .map(|both| both[usize::from(self.korean)])
            .filter(|text| !text.contains("{}"));
        let korean = || {
            let measure = MEASURES
                .iter()
                .find(|measure| measure.name == name)
                .map(|measure| measure.korean);
            let concept = || {
                self.lexicon
                    .find(name)
                    .and_then(|id| self.lexicon[id].korean.as_deref())
            };
            measure.or_else(|| causes::korean(name)).or_else(concept)
        };
        self.korean
            .then(korean)
            .flatten()
            .or(phrase)
            .unwrap_or(name)
            .into()
    }

    pub(super) fn names<'n>(self, names: impl IntoIterator<Item = &'n String>) -> String {
        names
            .into_iter()
            .map(|name| self.name(name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn facts<'f>(self, facts: impl IntoIterator<Item = &'f Fact>) -> String {
        facts
            .into_iter()
            .map(|fact| self.fact(fact))
            .collect::<Vec<_>>()
            .join("; ")
    }

    /// A fact in a few words.
    pub(super) fn fact(self, fact: &Fact) -> String {
        let (name, value) = (
            self.name(&fact.name),
            fact.value.as_deref().unwrap_or_default(),
        );
        let unit = MEASURES
            .iter()
            .find(|measure| measure.name == fact.name)
            .map_or("", |measure| measure.unit);
        let name = match fact.kind {
            _ if value == "none" => name,
            Kind::Age => self.say("age_is", &[&value]),
            Kind::Sex => self.name(value),
            Kind::Allergy => self.say("allergy_to", &[&name]),
            Kind::Family => format!(
                "{}: {name}",
                self.name(fact.relative.as_deref().unwrap_or("family"))
            ),
            _ => format!("{name} {value} {unit}").trim_end().into(),
        };
        let is_brand = |product: &&String| product.to_lowercase() != name.to_lowercase();
        let details: Vec<_> = (fact.product.iter().filter(is_brand).cloned())
            .chain(fact.dose.clone())
            .chain(fact.per_day.map(|times| self.say("per_day", &[&times])))
            .chain(fact.days.map(|days| self.say("days", &[&days])))
            .chain(fact.intensity.map(|score| format!("{score}/10")))
            .chain(fact.patterns.iter().map(|pattern| self.name(pattern)))
            .collect();
        let whole = if details.is_empty() {
            name.clone()
        } else {
            format!("{name} ({})", details.join(", "))
        };
        match fact.status {
            Status::Present => whole,
            Status::Denied => self.say("denied", &[&name]),
            Status::Stopped => self.say("stopped", &[&name]),
            Status::Considered => self.say("considered", &[&name]),
            Status::Suspected => self.say("suspected", &[&whole]),
        }
    }
}
