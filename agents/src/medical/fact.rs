//! One thing that is known of a patient.

use serde::{Deserialize, Serialize};

/// The pattern of a pregnancy that is hoped for and has not begun.
pub(super) const PLANNED: &str = "planned";

/// What a fact or a mention is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// An age in years, with two decimals under 2.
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
    /// They only asked about it, or it is a pregnancy that they plan.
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
    /// How a symptom behaves, such as `morning`, `sudden` or `first`. A pregnancy can be `planned`.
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

    /// Whether both are about the same thing of the same person, whatever they say of it.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name == other.name && self.relative == other.relative
    }

    /// Whether the rules should count it. A drug that is only being considered counts, since the
    /// warning has to come before the dose.
    pub(super) fn holds(&self) -> bool {
        match self.status {
            Status::Present => true,
            Status::Considered => self.kind == Kind::Medication,
            _ => false,
        }
    }

    /// Whether it is a pregnancy that is hoped for and has not begun.
    pub(super) fn is_planned(&self) -> bool {
        self.kind == Kind::Pregnancy && self.shows(PLANNED)
    }

    /// Its value as a number or, if it has no value, its intensity.
    pub(super) fn number(&self) -> Option<f64> {
        match &self.value {
            Some(value) => value.parse().ok(),
            None => self.intensity.map(f64::from),
        }
    }

    /// The systolic pressure, and the diastolic if it was given.
    pub(super) fn pressure(&self) -> Option<(f64, Option<f64>)> {
        if self.name != "blood pressure" {
            return None;
        }
        let value = self.value.as_ref()?;
        let (systolic, diastolic) = value.split_once('/').unwrap_or((value, ""));
        Some((systolic.parse().ok()?, diastolic.parse().ok()))
    }

    /// Whether it has the pattern, either in so many words or by its intensity or duration.
    pub(super) fn shows(&self, pattern: &str) -> bool {
        let is_implied = match pattern {
            "severe" => self.intensity >= Some(8),
            "weeks" => self.days >= Some(14),
            _ => false,
        };
        is_implied || self.patterns.iter().any(|said| said == pattern)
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
