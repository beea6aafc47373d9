//! What is known of the patient, merged turn by turn.

use serde::{Deserialize, Serialize};

use super::read::Reading;
use super::{Fact, Kind, Status};

/// All that a conversation has told of its patient.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Profile {
    /// In the order of their first mention.
    pub facts: Vec<Fact>,
    /// The facts that a later turn contradicted, as they were; the last 50.
    pub replaced: Vec<Fact>,
    /// From 0 to 1: how much of what a clinician would ask is known.
    pub completeness: f64,
    /// From 0 to 1.
    pub urgency: f64,
    /// `worried` or `frustrated`, if the last message shows it.
    pub emotion: Option<String>,
    /// `plain` or `technical`, once a message has shown it.
    pub literacy: Option<String>,
    /// `formal` or `casual`.
    pub style: String,
}

/// What can be missing, in the order of asking, with its share of the completeness.
const WANTED: [(&str, f64); 12] = [
    ("ask_symptom", 0.05),
    ("ask_intensity", 0.1),
    ("ask_condition", 0.1),
    ("ask_medication", 0.1),
    ("ask_days", 0.05),
    ("ask_age", 0.075),
    ("ask_sex", 0.075),
    ("ask_family", 0.1),
    ("ask_lifestyle", 0.1),
    ("ask_pattern", 0.05),
    ("ask_allergy", 0.125),
    ("ask_vital", 0.05),
];

/// The rest of it: a visit, or a plan for one.
const VISIT: f64 = 0.025;

impl Profile {
    pub(super) fn of(&self, kind: Kind) -> impl Iterator<Item = &Fact> + Clone {
        self.facts
            .iter()
            .filter(move |fact| fact.kind == kind && fact.holds())
    }

    pub(super) fn named(&self, name: &str) -> Option<&Fact> {
        self.facts
            .iter()
            .find(|fact| fact.name == name && !matches!(fact.kind, Kind::Family | Kind::Allergy))
    }

    /// Takes a fact from the user's long-term memory, which has the latest word on it.
    pub(super) fn recall(&mut self, fact: Fact) {
        let is_unchanged = |known: &Fact| {
            Fact {
                turn: fact.turn,
                ..known.clone()
            } == fact
        };
        match self.facts.iter_mut().find(|known| known.is_same(&fact)) {
            Some(known) if is_unchanged(known) || known.status == Status::Considered => {}
            Some(known) => *known = Fact { turn: 0, ..fact },
            None => self.facts.push(Fact { turn: 0, ..fact }),
        }
    }

    /// Merges a turn, and returns the facts that it contradicts.
    pub(super) fn take(&mut self, reading: &Reading, turn: u32, has_plan: bool) -> Vec<Fact> {
        let mut replaced = Vec::new();
        for fact in &reading.facts {
            // "It is the first time that my pressure is high" reports a reading, and no diagnosis.
            let is_high = self
                .facts
                .iter()
                .filter_map(Fact::pressure)
                .any(|(high, _)| high >= 140.0);
            let is_new = fact.shows("first") || (fact.status == Status::Denied && is_high);
            let is_new = is_new && fact.name == "hypertension" && fact.kind == Kind::Condition;
            let status = if is_new {
                Status::Suspected
            } else {
                fact.status
            };
            replaced.extend(self.merge(Fact {
                turn,
                status,
                ..fact.clone()
            }));
        }
        self.emotion.clone_from(&reading.emotion);
        let literacy = ["plain", "technical"]
            .into_iter()
            .find(|level| reading.has(level));
        self.literacy = literacy.map(String::from).or(self.literacy.take());
        self.style = if reading.has("formal") {
            "formal"
        } else {
            "casual"
        }
        .into();
        let has_visit = has_plan || self.of(Kind::Visit).next().is_some();
        let known = WANTED
            .iter()
            .filter(|(question, _)| self.answers(question))
            .map(|(_, share)| share);
        self.completeness =
            (1e3 * (known.sum::<f64>() + VISIT * f64::from(has_visit))).round() / 1e3;
        self.replaced.extend(replaced.clone());
        self.replaced
            .drain(..self.replaced.len().saturating_sub(50));
        replaced
    }

    fn merge(&mut self, new: Fact) -> Option<Fact> {
        if new.value.as_deref() == Some("none") && self.of(new.kind).next().is_some() {
            return None;
        }
        if new.holds() {
            self.facts
                .retain(|fact| fact.kind != new.kind || fact.value.as_deref() != Some("none"));
        }
        let Some(old) = self.facts.iter_mut().find(|old| old.is_same(&new)) else {
            self.facts.push(new);
            return None;
        };
        // Asking about a drug does not mean that they no longer take it.
        let keeps = old.status == Status::Present
            && matches!(new.status, Status::Considered | Status::Suspected);
        let status = if keeps { old.status } else { new.status };
        let differs = |old: &Option<String>, new: &Option<String>| {
            old.is_some() && new.is_some() && old != new
        };
        let was_stated = !matches!(old.status, Status::Considered | Status::Suspected);
        let contradicts = (was_stated && status != old.status)
            || differs(&old.value, &new.value)
            || differs(&old.dose, &new.dose);
        let replaced = (contradicts && old.turn != new.turn).then(|| old.clone());
        let mut patterns = [std::mem::take(&mut old.patterns), new.patterns].concat();
        patterns.sort();
        patterns.dedup();
        *old = Fact {
            status,
            patterns,
            value: new.value.or(old.value.take()),
            days: new.days.or(old.days),
            intensity: new.intensity.or(old.intensity),
            dose: new.dose.or(old.dose.take()),
            per_day: new.per_day.or(old.per_day),
            product: new.product.or(old.product.take()),
            concept: new.concept.or(old.concept.take()),
            cui: new.cui.or(old.cui.take()),
            ..new
        };
        replaced
    }

    fn answers(&self, question: &str) -> bool {
        let told = |kind| {
            self.facts
                .iter()
                .any(|fact| fact.kind == kind && fact.status != Status::Considered)
        };
        let mut symptoms = self.of(Kind::Symptom);
        match question {
            "ask_symptom" => symptoms.next().is_some(),
            "ask_intensity" => symptoms.any(|symptom| symptom.intensity.is_some()),
            "ask_days" => symptoms.any(|symptom| symptom.days.is_some()),
            "ask_pattern" => symptoms.any(|symptom| !symptom.patterns.is_empty()),
            "ask_condition" => told(Kind::Condition),
            "ask_medication" => told(Kind::Medication),
            "ask_age" => told(Kind::Age),
            "ask_sex" => told(Kind::Sex) || self.of(Kind::Pregnancy).next().is_some(),
            "ask_family" => told(Kind::Family),
            "ask_lifestyle" => told(Kind::Lifestyle),
            "ask_allergy" => told(Kind::Allergy),
            _ => told(Kind::Vital),
        }
    }

    /// The phrases that ask for what is missing, the most pressing first.
    pub(super) fn missing(&self) -> impl Iterator<Item = &'static str> {
        let has_symptom = self.answers("ask_symptom");
        let applies = move |question: &&str| {
            has_symptom
                || !["ask_intensity", "ask_days", "ask_pattern", "ask_vital"].contains(question)
        };
        WANTED
            .iter()
            .map(|(question, _)| *question)
            .filter(applies)
            .filter(|question| !self.answers(question))
    }
}
