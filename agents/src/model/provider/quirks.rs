//! What a model refuses although its wire allows it.

use serde_json::Value as Json;

use super::name::{claude_version, gpt_generation, is_o_series};

/// The quirks of one model. Some follow from its name. The rest are learnt from its refusals, since
/// the name of a deployment or of a new model tells nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Quirks {
    pub refuses_temperature: bool,
    pub refuses_max_tokens: bool,
    pub refuses_forced_call: bool,
    pub refuses_schema: bool,
    /// It cannot verify some reasoning in the thread. This holds for one request only.
    pub refuses_reasoning: bool,
}

impl Quirks {
    /// Adds the quirks that are known of the model of this name.
    pub(super) fn add_known(&mut self, model: &str) {
        let is_new_gpt = gpt_generation(model).is_some_and(|generation| generation >= 5);
        let is_reasoning_gpt = is_o_series(model) || (is_new_gpt && !model.contains("-chat"));
        let is_new_claude = claude_version(model).is_some_and(|version| version >= (4, 7));
        self.refuses_temperature |= is_reasoning_gpt || is_new_claude;
        self.refuses_max_tokens |= is_reasoning_gpt || is_new_gpt;
    }

    /// Learns from the server's complaint about `body`. Returns whether there was anything new.
    pub(super) fn learn(&mut self, complaint: &str, body: &Json) -> bool {
        let complaint = complaint.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let is_unsupported = says(&[
            "not support",
            "unsupported",
            "deprecated",
            "unavailable",
            "only 1",
        ]);
        let refuses = |field: &str| is_unsupported && says(&[field]) && body.get(field).is_some();

        let before = *self;
        self.refuses_temperature |= refuses("temperature");
        self.refuses_max_tokens |= refuses("max_tokens") && says(&["max_completion_tokens"]);
        self.refuses_forced_call |= refuses("tool_choice");
        // A complaint about one schema says nothing of the next.
        self.refuses_schema |= refuses("response_format") && !says(&["invalid schema"]);
        self.refuses_reasoning |= says(&["`signature`", "thought signature", "encrypted content"]);
        *self != before
    }
}
