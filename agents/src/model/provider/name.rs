//! What a model's name says about its vendor.

use genai::adapter::AdapterKind;

use crate::model::error::{ModelError, ModelErrorKind};
use crate::model::request::ReasoningEffort;

/// A name as the user gave it, split at `::`.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub given: String,
    /// The vendor that the prefix names.
    pub prefixed: Option<AdapterKind>,
}

impl Name {
    pub(super) fn parse(given: String) -> Result<Self, ModelError> {
        let invalid = |problem: String| {
            let message = format!("model `{given}`: {problem}");
            ModelError::new(ModelErrorKind::InvalidRequest, message)
        };
        let prefixed = match given.split_once("::") {
            None => None,
            Some((prefix, _)) => {
                let unknown = || invalid(format!("no provider has the prefix `{prefix}`"));
                Some(vendor_of_prefix(prefix).ok_or_else(unknown)?)
            }
        };
        Ok(Self { given, prefixed })
    }

    pub(super) fn vendor(&self, has_url: bool) -> AdapterKind {
        match self.prefixed {
            Some(vendor) => vendor,
            None if has_url => AdapterKind::OpenAI,
            None => vendor_of_model(self.model()),
        }
    }

    pub(super) fn prefix(&self) -> &str {
        self.given.split_once("::").map_or("", |(prefix, _)| prefix)
    }

    pub(super) fn model(&self) -> &str {
        self.given
            .split_once("::")
            .map_or(&self.given, |(_, model)| model)
    }
}

pub(super) fn vendor_of_prefix(prefix: &str) -> Option<AdapterKind> {
    match prefix {
        "zai_coding" => Some(AdapterKind::Zai),
        "baidu-coding-openai" | "baidu-coding-anthropic" => Some(AdapterKind::Baidu),
        _ => AdapterKind::from_lower_str(prefix),
    }
}

/// Only a name that one vendor alone serves goes to that vendor. The name of a model with open
/// weights may mean a copy on this machine, so it goes to Ollama.
fn vendor_of_model(model: &str) -> AdapterKind {
    const ONE_VENDOR: [&str; 14] = [
        "accounts/fireworks/",
        "chatgpt-",
        "claude-",
        "codex-",
        "embed-english-",
        "embed-multilingual-",
        "embed-v4",
        "gemini-",
        "gpt-audio",
        "grok-",
        "moonshot-",
        "omlx-",
        "text-embedding-3-",
        "text-embedding-ada-",
    ];
    let has_ollama_tag = model.contains(':');
    let has_one_vendor = ONE_VENDOR.iter().any(|start| model.starts_with(start))
        || gpt_generation(model).is_some()
        || is_o_series(model);
    match AdapterKind::from_model(model) {
        Ok(vendor) if has_one_vendor && !has_ollama_tag => vendor,
        _ => AdapterKind::Ollama,
    }
}

/// The vendor as OpenTelemetry's `gen_ai.provider.name` has it.
pub(super) fn name_in_traces(vendor: AdapterKind) -> &'static str {
    match vendor {
        AdapterKind::OpenAIResp => "openai",
        AdapterKind::Gemini | AdapterKind::GeminiIx => "gcp.gemini",
        AdapterKind::Vertex => "gcp.vertex_ai",
        AdapterKind::BedrockApi => "aws.bedrock",
        AdapterKind::Mistral => "mistral_ai",
        AdapterKind::Xai => "x_ai",
        vendor => vendor.as_lower_str(),
    }
}

/// The window of a family that differs from `Chat`'s default. A guess that is too large costs one
/// refused request, and one that is too small costs messages, so each is its family's largest.
pub(super) fn context_window(model: &str) -> Option<u32> {
    let is_new_gpt = gpt_generation(model).is_some_and(|generation| generation >= 5);
    let is_new_claude = claude_version(model).is_some_and(|version| version >= (4, 6));
    if model.starts_with("gpt-4o") {
        Some(128_000)
    } else if is_new_gpt
        || is_new_claude
        || model.starts_with("gpt-4.1")
        || model.starts_with("gemini-")
    {
        Some(1_000_000)
    } else {
        None
    }
}

/// The 5 of `gpt-5.2`.
pub(super) fn gpt_generation(model: &str) -> Option<u32> {
    let mut numbers = model
        .strip_prefix("gpt-")?
        .split(|letter: char| !letter.is_ascii_digit());
    numbers.next()?.parse().ok()
}

pub(super) fn is_o_series(model: &str) -> bool {
    matches!(model.split('-').next(), Some("o1" | "o3" | "o4"))
}

/// The (4, 5) of `claude-opus-4-5-20251101`. A Claude without a number is taken to be the newest.
pub(super) fn claude_version(model: &str) -> Option<(u32, u32)> {
    let (_, rest) = model.split_once("claude-")?;
    let short_words = rest.split(['-', '.', '@']).filter(|word| word.len() <= 2);
    let mut numbers = short_words.filter_map(|word| word.parse().ok());
    Some((
        numbers.next().unwrap_or(u32::MAX),
        numbers.next().unwrap_or(0),
    ))
}

/// Reads `gpt-5-high` as a model and an effort. It is for OpenAI, Anthropic and Gemini, none of
/// which has a model whose name ends so.
pub(super) fn split_effort(name: &str) -> Option<(&str, ReasoningEffort)> {
    let (model, suffix) = name.rsplit_once('-')?;
    let effort = match suffix {
        "none" | "zero" => ReasoningEffort::None,
        "minimal" => ReasoningEffort::Minimal,
        "low" => ReasoningEffort::Low,
        "medium" => ReasoningEffort::Medium,
        "high" | "xhigh" => ReasoningEffort::High,
        "max" if !model.ends_with("codex") => ReasoningEffort::High,
        _ => return None,
    };
    Some((model, effort))
}
