//! Phrases and names in the patient's language.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

use super::hangul::Syllable;
use super::hangul::final_consonant::{GIYEOK, IEUNG, MIEUM, NONE, RIEUL};
use super::knowledge::Lexicon;
use super::people::{self, SOMEONE};
use super::read::MEASURES;
use super::table::rows;
use super::{Fact, Kind, Region, Status, causes};

/// Each phrase in English and in Korean.
static PHRASES: LazyLock<HashMap<&str, [&str; 2]>> = LazyLock::new(|| {
    rows(include_str!("tables/phrases.tsv"))
        .map(|[key, english, korean]| (key, [english, korean]))
        .collect()
});

/// The services whose numbers a phrase can name, as `{ambulance}` does.
const SERVICES: [&str; 4] = ["ambulance", "poison_line", "crisis_line", "police"];

/// Puts things into the words of one conversation.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub lexicon: &'a Lexicon,
    pub korean: bool,
    pub region: Option<Region>,
}

impl Words<'_> {
    pub(super) fn pick<T>(self, english: T, korean: T) -> T {
        if self.korean { korean } else { english }
    }

    fn phrase(self, key: &str) -> Option<&'static str> {
        let [english, korean] = PHRASES.get(key)?;
        Some(self.pick(english, korean))
    }

    pub(super) fn has_phrase(self, key: &str) -> bool {
        PHRASES.contains_key(key)
    }

    /// The phrase, with a value in the place of each `{}`.
    pub(super) fn say(self, key: &str, values: &[&dyn Display]) -> String {
        let phrase = self.with_numbers(
            self.phrase(key)
                .expect("the code names only phrases of the table"),
        );
        let mut pieces = phrase.split("{}");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for (value, piece) in values.iter().zip(pieces) {
            text += &value.to_string();
            text += &with_particle(&text, piece);
        }
        text
    }

    fn with_numbers(self, phrase: &str) -> String {
        let region = match self.region {
            Some(Region::Korea) => "kr",
            Some(Region::UnitedStates) => "us",
            None => "any",
        };
        let mut phrase = phrase.to_owned();
        for service in SERVICES {
            let number = self
                .phrase(&format!("{service}_{region}"))
                .unwrap_or_default();
            phrase = phrase.replace(&format!("{{{service}}}"), number);
        }
        phrase
    }

    /// A fact's, a pattern's or a cause's name.
    pub(super) fn name(self, name: &str) -> String {
        let korean = if self.korean {
            self.korean_name(name)
        } else {
            None
        };
        let phrase = self.phrase(name).filter(|text| !text.contains('{'));
        korean.or(phrase).unwrap_or(name).into()
    }

    fn korean_name(&self, name: &str) -> Option<&str> {
        if let Some(measure) = MEASURES.iter().find(|measure| measure.name == name) {
            return Some(measure.korean);
        }
        causes::korean(name).or_else(|| self.lexicon[self.lexicon.find(name)?].korean.as_deref())
    }

    pub(super) fn names<'n>(self, names: impl IntoIterator<Item = &'n String>) -> String {
        let names: Vec<String> = names.into_iter().map(|name| self.name(name)).collect();
        names.join(", ")
    }

    /// "Your mother", for the name of a person other than the user.
    pub(super) fn person(self, person: &str) -> String {
        let Some(role) = people::role(person).filter(|role| role.name != SOMEONE) else {
            return self.say("someone", &[]);
        };
        let which = match person.split_once(' ') {
            Some(("older", _)) => "큰",
            Some(_) => "작은",
            None => "",
        };
        let english = if person == "other" {
            "relative"
        } else {
            person
        };
        self.say(
            "your",
            &[&self.pick(english.into(), format!("{which}{}", role.korean))],
        )
    }

    pub(super) fn facts<'f>(self, facts: impl IntoIterator<Item = &'f Fact>) -> String {
        let facts: Vec<String> = facts.into_iter().map(|fact| self.fact(fact)).collect();
        facts.join("; ")
    }

    /// A fact in a few words.
    pub(super) fn fact(self, fact: &Fact) -> String {
        let subject = self.subject(fact);
        let details = self.details(fact, &subject);
        let whole = if details.is_empty() {
            subject.clone()
        } else {
            format!("{subject} ({})", details.join(", "))
        };
        match fact.status {
            Status::Present => whole,
            Status::Considered if fact.is_planned() => whole,
            Status::Denied => self.say("denied", &[&subject]),
            Status::Stopped => self.say("stopped", &[&subject]),
            Status::Considered => self.say("considered", &[&subject]),
            Status::Suspected => self.say("suspected", &[&whole]),
        }
    }

    /// What the fact is, with its value and without its details.
    pub(super) fn subject(self, fact: &Fact) -> String {
        let name = self.name(&fact.name);
        let value = fact.value.as_deref().unwrap_or_default();
        match fact.kind {
            _ if value == "none" => name,
            Kind::Age => self.age(fact.number().unwrap_or_default()),
            Kind::Sex => self.name(value),
            Kind::Allergy => self.say("allergy_to", &[&name]),
            Kind::Family => {
                let relative = self.name(fact.relative.as_deref().unwrap_or("family"));
                format!("{relative}: {name}")
            }
            _ => {
                let measure = MEASURES.iter().find(|measure| measure.name == fact.name);
                let unit = measure.map_or("", |measure| measure.unit);
                format!("{name} {value} {unit}").trim_end().into()
            }
        }
    }

    fn age(self, years: f64) -> String {
        if years < 0.25 {
            self.say("age_in_weeks", &[&(years * 52.0).round()])
        } else if years < 2.0 {
            self.say("age_in_months", &[&(years * 12.0).round()])
        } else {
            self.say("age_is", &[&years])
        }
    }

    fn details(self, fact: &Fact, subject: &str) -> Vec<String> {
        let mut details = Vec::new();
        let brand = fact
            .product
            .iter()
            .filter(|typed| typed.to_lowercase() != subject.to_lowercase());
        details.extend(brand.cloned());
        details.extend(fact.dose.clone());
        details.extend(fact.per_day.map(|times| self.say("per_day", &[&times])));
        details.extend(fact.days.map(|days| self.say("days", &[&days])));
        details.extend(fact.intensity.map(|score| format!("{score}/10")));
        details.extend(fact.patterns.iter().map(|pattern| self.name(pattern)));
        details
    }
}

/// Chooses between 은 and 는, or 으로 and 로, by whether `before` is read with a final consonant.
fn with_particle(before: &str, piece: &str) -> String {
    let last = before.trim_end_matches('"').chars().last().unwrap_or(' ');
    let final_consonant = match last {
        // A digit is read as its name: 영, 삼, 육, and 일, 칠, 팔.
        '0' => IEUNG,
        '3' => MIEUM,
        '6' => GIYEOK,
        '1' | '7' | '8' => RIEUL,
        _ => Syllable::of(last).map_or(NONE, |syllable| syllable.last),
    };
    let topic = if final_consonant == NONE {
        "는"
    } else {
        "은"
    };
    let direction = if matches!(final_consonant, NONE | RIEUL) {
        "로"
    } else {
        "으로"
    };
    piece.replace("은(는)", topic).replace("(으)로", direction)
}
