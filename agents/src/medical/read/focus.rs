//! What earlier turns contribute to the reading of a message.

use serde::{Deserialize, Serialize};

/// What the conversation so far gives a pronoun or a bare answer to refer to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::medical) struct Focus {
    pub symptom: Option<String>,
    pub drug: Option<String>,
    /// The relative that the last message named.
    pub relative: Option<String>,
    /// The first of the last reply's questions.
    pub asked: Option<String>,
}
