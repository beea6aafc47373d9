//! What earlier turns contribute to the reading of a message.

use serde::{Deserialize, Serialize};

/// What the conversation so far gives a pronoun or a bare answer to refer to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::medical) struct Focus {
    /// Whose health is being discussed; `None` for the user's own.
    pub patient: Option<String>,
    /// Whether the patient has a complaint.
    pub is_ill: bool,
    /// If the user has broken off their own consultation to speak of the patient: for how many more
    /// messages that name nobody the patient stays the patient.
    pub digression: Option<u8>,
    /// The patient's symptom that is being discussed.
    pub symptom: Option<String>,
    pub drug: Option<String>,
    /// The person that the last message named.
    pub relative: Option<String>,
    /// The parts of findings that each of the last two messages had, the later one last.
    pub parts: Vec<Vec<String>>,
    /// The first of the last reply's questions.
    pub asked: Option<String>,
}
