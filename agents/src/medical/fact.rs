//! One thing that is known of a patient.

use serde::{Deserialize, Serialize};

/// What a fact or a mention is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The patient's age in years.
    Age,
    /// `male` or `female`.
    Sex,
    /// What they do.
    Occupation,
    /// Whether they are pregnant.
    Pregnancy,
    /// Something that they feel or notice.
    #[default]
    Symptom,
    /// A disease of their own.
    Condition,
    /// A drug's ingredient, or a class of drugs.
    Medication,
    /// What they are allergic to.
    Allergy,
    /// A vital sign, weight or height.
    Vital,
    /// A laboratory result.
    Lab,
    /// A relative's disease.
    Family,
    /// A habit.
    Lifestyle,
    /// The last or the next visit to a clinician.
    Visit,
}

/// Whether a fact holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It does.
    #[default]
    Present,
    /// The patient says that it does not.
    Denied,
    /// A drug or a habit that they have given up, or took only long ago.
    Stopped,
    /// They only asked about it.
    Considered,
    /// A reading points to it, and nobody has diagnosed it.
    Suspected,
}

/// One thing that the patient has said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fact {
    /// What it is about.
    pub kind: Kind,
    /// Its English name; for a drug, the generic one.
    pub name: String,
    /// Whether it holds.
    pub status: Status,
    /// The turn that last spoke of it, from 1; 0 if it is from another conversation.
    pub turn: u32,
    /// An age, a sex, a reading or a date. Readings are in the units that the manual lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// How long a symptom has lasted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<u32>,
    /// From 0 to 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intensity: Option<u8>,
    /// How a symptom behaves, such as `morning`, `sudden` or `first`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<String>,
    /// Such as `100 mg`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dose: Option<String>,
    /// Doses a day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_day: Option<u8>,
    /// The brand or other name that was typed for a drug.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    /// Whose disease it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative: Option<String>,
    /// Its id in an ontology.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concept: Option<String>,
    /// Its id in the UMLS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cui: Option<String>,
}

impl Fact {
    pub(super) fn new(kind: Kind, name: &str) -> Self {
        Self {
            kind,
            name: name.into(),
            ..Self::default()
        }
    }

    pub(super) fn with_value(kind: Kind, name: &str, value: impl ToString) -> Self {
        Self {
            value: Some(value.to_string()),
            ..Self::new(kind, name)
        }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.kind, &self.name, &self.relative) == (other.kind, &other.name, &other.relative)
    }

    /// A drug that is only being considered counts, since the warning has to come before the dose.
    pub(super) fn holds(&self) -> bool {
        self.status == Status::Present
            || (self.status, self.kind) == (Status::Considered, Kind::Medication)
    }

    pub(super) fn number(&self) -> Option<f64> {
        self.value
            .as_ref()
            .map_or(self.intensity.map(f64::from), |value| value.parse().ok())
    }

    /// The systolic pressure, and the diastolic if it was given.
    pub(super) fn pressure(&self) -> Option<(f64, Option<f64>)> {
        let mut numbers = self
            .value
            .as_ref()
            .filter(|_| self.name == "blood pressure")?
            .split('/');
        Some((
            numbers.next()?.parse().ok()?,
            numbers.next().and_then(|low| low.parse().ok()),
        ))
    }

    pub(super) fn shows(&self, pattern: &str) -> bool {
        let implied = match pattern {
            "severe" => self.intensity >= Some(8),
            "weeks" => self.days >= Some(14),
            _ => false,
        };
        implied || self.patterns.iter().any(|said| said == pattern)
    }
}

/// Something that a text names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mention {
    /// As typed.
    pub text: String,
    /// What it is.
    pub kind: Kind,
    /// Its English name.
    pub name: String,
    /// Whether the text denies it.
    pub negated: bool,
    /// Its id in an ontology, if one is loaded and has it.
    pub concept: Option<String>,
    /// Its id in the UMLS, if the ontology gives one.
    pub cui: Option<String>,
    /// Whose it is, if not the patient's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative: Option<String>,
}
