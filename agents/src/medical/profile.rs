//! What is known of the patient, merged turn by turn.

use serde::{Deserialize, Serialize};

use super::fact::PLANNED;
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
    /// From 0 to 1: a score for ranking, from the worst symptom, the blood pressure and the gravest alert.
    /// [`Reply::urgency`](super::Reply::urgency) says how soon help is needed.
    pub urgency: f64,
    /// `worried` or `frustrated`, if the last message shows it.
    pub emotion: Option<String>,
    /// `plain` or `technical`, once a message has shown it.
    pub literacy: Option<String>,
    /// `formal` or `casual`.
    pub style: String,
}

/// The questions that a clinician would ask, in order, each with its share of the completeness.
const QUESTIONS: [(&str, f64); 12] = [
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

/// The share of the completeness that a visit, or a plan for one, adds.
const VISIT_SHARE: f64 = 0.025;

/// These are not asked until there is a symptom.
const ABOUT_A_SYMPTOM: [&str; 4] = ["ask_intensity", "ask_days", "ask_pattern", "ask_vital"];

const MAX_REPLACED: usize = 50;

impl Profile {
    /// The facts of one kind that hold.
    pub(super) fn of(&self, kind: Kind) -> impl Iterator<Item = &Fact> + Clone {
        self.facts
            .iter()
            .filter(move |fact| fact.kind == kind && fact.holds())
    }

    /// The fact with this name, whatever its status. A relative's disease and an allergy are left out.
    pub(super) fn named(&self, name: &str) -> Option<&Fact> {
        self.facts
            .iter()
            .find(|fact| fact.name == name && !matches!(fact.kind, Kind::Family | Kind::Allergy))
    }

    /// Takes a fact from the user's long-term memory. Where it differs from this thread's, another
    /// thread has changed it since, so it stands.
    pub(super) fn recall(&mut self, mut fact: Fact) {
        let Some(known) = self.facts.iter_mut().find(|known| known.is_same(&fact)) else {
            fact.turn = 0;
            self.facts.push(fact);
            return;
        };
        // The turn is no part of the comparison, and memory never holds what is only considered.
        fact.turn = known.turn;
        if *known != fact && known.status != Status::Considered {
            fact.turn = 0;
            *known = fact;
        }
    }

    /// Merges a turn, and returns the facts that it contradicts.
    pub(super) fn take(&mut self, reading: &Reading, turn: u32, has_plan: bool) -> Vec<Fact> {
        let mut replaced = Vec::new();
        for fact in &reading.facts {
            let mut fact = fact.clone();
            fact.turn = turn;
            if self.is_undiagnosed_hypertension(&fact) {
                fact.status = Status::Suspected;
            }
            replaced.extend(self.merge(fact));
        }
        self.take_tone(reading);
        self.completeness = self.share_known(has_plan);

        self.replaced.extend(replaced.clone());
        let excess = self.replaced.len().saturating_sub(MAX_REPLACED);
        self.replaced.drain(..excess);
        replaced
    }

    /// "It is the first time that my pressure is high" reports a reading, and no diagnosis. So does
    /// "I have no hypertension" after a high reading.
    fn is_undiagnosed_hypertension(&self, fact: &Fact) -> bool {
        if fact.kind != Kind::Condition || fact.name != "hypertension" {
            return false;
        }
        let mut pressures = self.facts.iter().filter_map(Fact::pressure);
        let has_high_reading = pressures.any(|(systolic, _)| systolic >= 140.0);
        fact.shows("first") || (fact.status == Status::Denied && has_high_reading)
    }

    fn take_tone(&mut self, reading: &Reading) {
        self.emotion.clone_from(&reading.emotion);
        if reading.has("plain") {
            self.literacy = Some("plain".into());
        } else if reading.has("technical") {
            self.literacy = Some("technical".into());
        }
        let is_formal = reading.has("formal");
        self.style = String::from(if is_formal { "formal" } else { "casual" });
    }

    /// The completeness, to three decimals.
    fn share_known(&self, has_plan: bool) -> f64 {
        let mut known = 0.0;
        for (question, share) in QUESTIONS {
            if self.answers(question) {
                known += share;
            }
        }
        if has_plan || self.of(Kind::Visit).next().is_some() {
            known += VISIT_SHARE;
        }
        (known * 1000.0).round() / 1000.0
    }

    /// Adds a fact or updates its earlier version. Returns that version if the new one contradicts it.
    fn merge(&mut self, mut new: Fact) -> Option<Fact> {
        // "No medicines" beside a named one means no others, and a named one ends "no medicines".
        let is_none_of_any = |fact: &Fact| fact.value.as_deref() == Some("none");
        if is_none_of_any(&new) && self.of(new.kind).next().is_some() {
            return None;
        }
        if new.holds() {
            self.facts
                .retain(|fact| fact.kind != new.kind || !is_none_of_any(fact));
        }

        let Some(old) = self.facts.iter_mut().find(|old| old.is_same(&new)) else {
            self.facts.push(new);
            return None;
        };
        // Asking about a drug does not mean that they no longer take it.
        let only_asks = old.status == Status::Present && !is_stated(new.status);
        // Nor does "I'm not pregnant" end a plan to be.
        let still_plans = old.is_planned() && new.status == Status::Denied;
        if only_asks || still_plans {
            new.status = old.status;
        }
        let is_corrected = old.turn != new.turn && contradicts(old, &new);
        let replaced = is_corrected.then(|| old.clone());
        *old = with_earlier_details(new, std::mem::take(old));
        replaced
    }

    fn answers(&self, question: &str) -> bool {
        let was_told = |kind| {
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
            "ask_condition" => was_told(Kind::Condition),
            "ask_medication" => was_told(Kind::Medication),
            "ask_age" => was_told(Kind::Age),
            "ask_sex" => was_told(Kind::Sex) || self.of(Kind::Pregnancy).next().is_some(),
            "ask_family" => was_told(Kind::Family),
            "ask_lifestyle" => was_told(Kind::Lifestyle),
            "ask_allergy" => was_told(Kind::Allergy),
            "ask_vital" => was_told(Kind::Vital),
            _ => false,
        }
    }

    /// The phrases that ask for what is missing, the most pressing first.
    pub(super) fn missing(&self) -> impl Iterator<Item = &'static str> {
        let has_symptom = self.answers("ask_symptom");
        QUESTIONS
            .into_iter()
            .map(|(question, _)| question)
            .filter(move |question| has_symptom || !ABOUT_A_SYMPTOM.contains(question))
            .filter(|question| !self.answers(question))
    }
}

/// Whether the patient said that it is so, or that it is not.
fn is_stated(status: Status) -> bool {
    !matches!(status, Status::Considered | Status::Suspected)
}

fn contradicts(old: &Fact, new: &Fact) -> bool {
    let differs =
        |old: &Option<String>, new: &Option<String>| old.is_some() && new.is_some() && old != new;
    // To plan a pregnancy agrees with not being pregnant.
    let changes_status = is_stated(old.status) && new.status != old.status && !new.is_planned();
    changes_status || differs(&old.value, &new.value) || differs(&old.dose, &new.dose)
}

/// The new fact, with the details that only the old one gave.
fn with_earlier_details(new: Fact, old: Fact) -> Fact {
    let mut patterns = [old.patterns, new.patterns].concat();
    patterns.sort();
    patterns.dedup();
    if new.status != Status::Considered {
        patterns.retain(|pattern| pattern != PLANNED);
    }
    Fact {
        patterns,
        value: new.value.or(old.value),
        days: new.days.or(old.days),
        intensity: new.intensity.or(old.intensity),
        dose: new.dose.or(old.dose),
        per_day: new.per_day.or(old.per_day),
        product: new.product.or(old.product),
        concept: new.concept.or(old.concept),
        cui: new.cui.or(old.cui),
        ..new
    }
}
