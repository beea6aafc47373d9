//! What a turn gives back.

use serde::{Deserialize, Serialize};

use super::{Label, Profile};

/// The result of a turn.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// The answer, in the patient's language.
    pub text: String,
    /// The dangers that this turn raised.
    pub alerts: Vec<Alert>,
    /// Whether one of them is an emergency.
    pub emergency: bool,
    /// Current drugs that no interaction table has.
    pub unchecked: Vec<String>,
    /// All that is known of the patient.
    pub profile: Profile,
    /// Explanations to raise with a clinician, the likeliest first.
    pub hypotheses: Vec<Hypothesis>,
    /// Whether the library was searched.
    pub retrieved: bool,
    /// The passages that the answer draws on.
    pub citations: Vec<Citation>,
    /// The drug label that the answer quotes.
    pub label: Option<Label>,
    /// For our evaluation, and no part of the public API.
    #[doc(hidden)]
    #[serde(skip)]
    pub context: String,
    /// The size of what a model is shown of the conversation; 0 in an emergency, which is answered without it.
    pub context_tokens: usize,
    /// Files that were left out, and sources or models that failed.
    pub warnings: Vec<String>,
}

/// A kind of danger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AlertKind {
    /// Symptoms of an emergency.
    RedFlag,
    /// A dangerous vital sign or laboratory result.
    CriticalVital,
    /// A drug with an allergy to it or to its class.
    Allergy,
    /// A drug with a drug.
    Interaction,
    /// A drug with a condition, a pregnancy or an age.
    Contraindication,
    /// A close relative's disease.
    FamilyRisk,
}

/// A danger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// Its kind.
    pub kind: AlertKind,
    /// The names of the facts that make it.
    pub about: Vec<String>,
    /// The table or guideline that says so.
    pub source: String,
    /// The warning, in the patient's language.
    pub text: String,
}

impl Alert {
    pub(super) fn is_emergency(&self) -> bool {
        matches!(self.kind, AlertKind::RedFlag | AlertKind::CriticalVital)
    }

    /// The same for one danger, whichever table names it.
    pub(super) fn key(&self) -> String {
        let mut about = self.about.clone();
        about.sort();
        format!("{:?}: {}", self.kind, about.join(", "))
    }
}

/// A possible explanation of the symptoms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hypothesis {
    /// Its English name.
    pub name: String,
    /// From 0 to 1. It ranks, and is no probability.
    pub confidence: f64,
    /// The names of the facts that speak for it.
    pub evidence: Vec<String>,
}

/// A passage from the library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// The page's subject.
    pub title: String,
    /// Its address.
    pub url: String,
    /// The sentences quoted.
    pub text: String,
}
