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
    /// Whether one of them is an emergency. [`urgency`](Self::urgency) also covers one from an earlier turn.
    pub emergency: bool,
    /// How soon help is needed, or `None` if the assistant cannot tell. An emergency stays in later turns.
    pub urgency: Option<Urgency>,
    /// The parts of the message that were not understood.
    pub not_understood: Vec<String>,
    /// The patient's current drugs that no interaction table has.
    pub unchecked: Vec<String>,
    /// All that is known of the user's own health.
    pub profile: Profile,
    /// The other people that the conversation has spoken of.
    pub people: Vec<Person>,
    /// The name of the [`Person`] whom the reply is about, or `None` if it is about the user.
    pub person: Option<String>,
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

/// How soon a person needs help.
///
/// ```
/// use stepgraph::MemoryCheckpointer;
/// use stepgraph_agents::medical::{Assistant, Region, Settings, Urgency};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::NodeResult<()> {
/// let mut settings = Settings::default();
/// settings.region = Some(Region::UnitedStates);
/// let assistant = Assistant::new(settings, MemoryCheckpointer::new())?;
///
/// let reply = assistant.ask("thread-1", "My father is not breathing.").await?;
/// assert_eq!(reply.urgency, Some(Urgency::Emergency));
/// assert_eq!(reply.person.as_deref(), Some("father"));
/// assert!(reply.text.contains("911"));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Urgency {
    /// Now, from an emergency service or a crisis line.
    Emergency,
    /// From a clinician or a pharmacist, as the reply says.
    Soon,
    /// The complaint is a minor one, and can usually be looked after at home.
    SelfCare,
}

/// Someone other than the user, with a profile of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Person {
    /// Who they are to the user, in English: `mother`, `older son`, `friend`, or `someone` if that was not said.
    pub name: String,
    /// All that is known of their health.
    pub profile: Profile,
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
    /// The name of the [`Person`] who is in danger, or `None` if it is the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    /// For an emergency, its sign in the triage protocol, such as `stroke` or `poisoning`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign: Option<String>,
}

impl Alert {
    pub(super) fn is_emergency(&self) -> bool {
        matches!(self.kind, AlertKind::RedFlag | AlertKind::CriticalVital)
    }

    /// The same for one danger, whichever table names it.
    pub(super) fn key(&self) -> String {
        let mut about = self.about.clone();
        about.sort();
        let danger = self.sign.clone().unwrap_or_else(|| about.join(", "));
        match &self.person {
            Some(person) => format!("{person}/{:?}: {danger}", self.kind),
            None => format!("{:?}: {danger}", self.kind),
        }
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
