//! Switches for the ablation.

/// The parts that can be switched off. For our evaluation, and no part of the public API.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parts {
    /// Build the context from the conversation's tree (HAT); otherwise it is the whole history.
    pub tree: bool,
    /// Keep rolling summaries for later conversations (RSum).
    pub summaries: bool,
    /// Search only when needed (Self-RAG); otherwise in every turn.
    pub adaptive_search: bool,
    /// Weigh every explanation (tree of thoughts); otherwise take the most common one.
    pub thoughts: bool,
}

impl Default for Parts {
    fn default() -> Self {
        Self {
            tree: true,
            summaries: true,
            adaptive_search: true,
            thoughts: true,
        }
    }
}
