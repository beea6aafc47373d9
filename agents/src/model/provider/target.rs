//! The choice of a server, a wire and a key.

use genai::adapter::AdapterKind;
use genai::resolver::AuthData;
use genai::{ClientConfig, ModelIden};
use reqwest::Url;

use super::failure::invalid;
use super::name::{Name, split_effort};
use crate::model::error::{ModelError, ModelErrorKind};
use crate::model::request::ReasoningEffort;

/// A protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wire {
    Anthropic,
    Responses,
    Completions,
    Gemini,
    Ollama,
    /// One that `genai` speaks for us.
    Delegated,
}

/// Where a call goes. It is made for each call, without any connection.
///
/// A URL that the user gave always wins, and never gets a key from the environment.
pub(super) struct Target {
    pub vendor: AdapterKind,
    pub wire: Wire,
    /// The name that the server is sent.
    pub model: String,
    /// The effort that the name's suffix asks for.
    pub effort: Option<ReasoningEffort>,
    /// Its path ends with a slash.
    pub base: Url,
    /// Whether `base` is the user's, so that any server may be behind it.
    pub is_own_url: bool,
    /// The key, or why the vendor's variable has none.
    key: Result<Option<String>, String>,
}

impl Target {
    pub(super) async fn resolve(
        name: &Name,
        url: Option<&str>,
        key: Option<&str>,
    ) -> Result<Self, ModelError> {
        let vendor = name.vendor(url.is_some());
        let defaults = ClientConfig::default()
            .resolve_service_target(ModelIden::new(vendor, &name.given))
            .await
            .map_err(|error| invalid(error.to_string()))?;
        let default_url = match name.prefix() {
            "zai_coding" => "https://api.z.ai/api/coding/paas/v4/",
            "baidu-coding-openai" => "https://qianfan.baidubce.com/v2/coding/",
            "baidu-coding-anthropic" => "https://qianfan.baidubce.com/anthropic/coding/",
            _ => defaults.endpoint.base_url(),
        };
        let key = match (key, url) {
            (Some(key), _) => Ok(Some(key.to_owned())),
            (None, Some(_)) => Ok(None),
            (None, None) => key_from_environment(vendor, &defaults.auth),
        };

        let mut target = Self {
            vendor,
            wire: wire_of(vendor, name),
            model: name.model().to_owned(),
            effort: None,
            base: parse_base(url.unwrap_or(default_url))?,
            is_own_url: url.is_some(),
            key,
        };
        let is_major = matches!(target.vendor_name(), "openai" | "anthropic" | "gemini");
        if is_major
            && url.is_none()
            && let Some((model, effort)) = split_effort(name.model())
        {
            target.model = model.to_owned();
            target.effort = Some(effort);
        }
        if vendor == AdapterKind::Fireworks && !target.model.contains('/') {
            target.model = format!("accounts/fireworks/models/{}", target.model);
        }
        Ok(target)
    }

    /// The name under which a request holds options for this vendor, and a message its reasoning.
    pub(super) fn vendor_name(&self) -> &'static str {
        match self.vendor {
            AdapterKind::OpenAIResp => "openai",
            vendor => vendor.as_lower_str(),
        }
    }

    pub(super) fn key(&self) -> Result<Option<&str>, ModelError> {
        match &self.key {
            Ok(key) => Ok(key.as_deref().map(str::trim)),
            Err(problem) => Err(ModelError::new(ModelErrorKind::Auth, problem)),
        }
    }

    pub(super) fn chat_url(&self) -> Url {
        let model = &self.model;
        let is_vertex = self.vendor == AdapterKind::Vertex;
        let mut url = self.url(&match self.wire {
            Wire::Anthropic if is_vertex => {
                format!("publishers/anthropic/models/{model}:streamRawPredict")
            }
            Wire::Gemini if is_vertex => {
                format!("publishers/google/models/{model}:streamGenerateContent")
            }
            Wire::Gemini => format!("models/{model}:streamGenerateContent"),
            Wire::Anthropic => "messages".into(),
            Wire::Responses => "responses".into(),
            Wire::Completions | Wire::Delegated => "chat/completions".into(),
            Wire::Ollama => "api/chat".into(),
        });
        if self.wire == Wire::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    /// Adds to the base's path, and keeps its query.
    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url
    }

    pub(super) fn is_azure(&self) -> bool {
        let has_version = self
            .base
            .query_pairs()
            .any(|(name, _)| name == "api-version");
        has_version
            || self
                .base
                .domain()
                .is_some_and(|host| host.ends_with(".azure.com"))
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        host == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }
}

/// The key in the vendor's usual variable, or what to tell the user if one is needed and missing.
fn key_from_environment(vendor: AdapterKind, auth: &AuthData) -> Result<Option<String>, String> {
    let needs_no_key = matches!(
        vendor,
        AdapterKind::Ollama | AdapterKind::Omlx | AdapterKind::Custom(_)
    );
    match auth.single_key_value() {
        Ok(key) if vendor != AdapterKind::Ollama => Ok(Some(key)),
        _ if needs_no_key => Ok(None),
        _ => {
            let variable = vendor.default_key_env_name().unwrap_or("one");
            Err(format!("there is no key: set {variable}"))
        }
    }
}

fn wire_of(vendor: AdapterKind, name: &Name) -> Wire {
    use AdapterKind as Vendor;
    let model = name.model().to_lowercase();
    match vendor {
        Vendor::Anthropic | Vendor::MiniMax => Wire::Anthropic,
        Vendor::Vertex if model.starts_with("claude") => Wire::Anthropic,
        Vendor::OpenCodeGo if model.starts_with("minimax-") => Wire::Anthropic,
        Vendor::Baidu if name.prefix() == "baidu-coding-anthropic" => Wire::Anthropic,
        Vendor::OpenAIResp => Wire::Responses,
        Vendor::Gemini | Vendor::Vertex => Wire::Gemini,
        Vendor::Ollama | Vendor::OllamaCloud => Wire::Ollama,
        Vendor::Cohere | Vendor::BedrockApi | Vendor::GeminiIx => Wire::Delegated,
        _ => Wire::Completions,
    }
}

/// The error leaves out the URL, which may hold a secret.
fn parse_base(url: &str) -> Result<Url, ModelError> {
    let mut base = Url::parse(url)
        .map_err(|error| invalid(format!("the server's URL is not valid: {error}")))?;
    if !matches!(base.scheme(), "http" | "https") {
        return Err(invalid(
            "the server's URL must begin with http:// or https://",
        ));
    }
    // Azure's portal shows the whole URL of the call.
    let path = base.path().trim_end_matches('/');
    let path = path.strip_suffix("/chat/completions").unwrap_or(path);
    base.set_path(&format!("{path}/"));
    Ok(base)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn resolve(name: &str, url: Option<&str>) -> Target {
        let name = Name::parse(name.into()).unwrap();
        Target::resolve(&name, url, None).await.unwrap()
    }

    #[tokio::test]
    async fn a_name_that_may_be_local_goes_unchanged_to_ollama() {
        let names = "deepseek-r1 deepseek-r1:8b glm4 glm-4.6 gpt-oss gpt-oss-120b gpt2 gpt4all gpt-j \
            command-r kimi-k2 mimo-7b minimax-m2 qwen3-max mistral-medium o1x embed-mine my-fireworks \
            codexa claude-distill:7b gemini-3-flash-preview:cloud text-embedding-nomic llama3";
        for name in names.split_whitespace() {
            let target = resolve(name, None).await;
            assert_eq!(
                target.chat_url().as_str(),
                "http://localhost:11434/api/chat",
                "{name}"
            );
            assert_eq!(target.model, name);
            assert!(target.is_loopback() && target.key().unwrap().is_none());
        }
    }

    #[tokio::test]
    async fn a_vendor_that_is_named_gets_the_call() {
        let cases = "
            gpt-4o-mini gpt-4o-mini api.openai.com/v1/chat/completions
            o3-mini o3-mini api.openai.com/v1/chat/completions
            gpt-5.1-codex-max gpt-5.1-codex-max api.openai.com/v1/responses
            gpt-5-high gpt-5 api.openai.com/v1/responses
            claude-sonnet-5 claude-sonnet-5 api.anthropic.com/v1/messages
            gemini-3-pro gemini-3-pro generativelanguage.googleapis.com/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse
            grok-4 grok-4 api.x.ai/v1/chat/completions
            deepseek::deepseek-chat deepseek-chat api.deepseek.com/v1/chat/completions
            aliyun::qwen3-max qwen3-max dashscope.aliyuncs.com/compatible-mode/v1/chat/completions
            mistral::mistral-medium mistral-medium api.mistral.ai/v1/chat/completions
            zai_coding::glm-5 glm-5 api.z.ai/api/coding/paas/v4/chat/completions
            minimax::MiniMax-M2 MiniMax-M2 api.minimax.io/anthropic/v1/messages
            fireworks::qwen3 accounts/fireworks/models/qwen3 api.fireworks.ai/inference/v1/chat/completions
            ollama_cloud::glm4 glm4 ollama.com/api/chat";
        for case in cases.trim().lines() {
            let words: Vec<&str> = case.split_whitespace().collect();
            let target = resolve(words[0], None).await;
            assert_eq!(target.model, words[1]);
            assert_eq!(target.chat_url().as_str(), format!("https://{}", words[2]));
        }
    }

    #[tokio::test]
    async fn a_given_url_wins_under_every_prefix_and_gets_no_key() {
        let mut prefixes: Vec<&str> = AdapterKind::all()
            .iter()
            .map(|kind| kind.as_lower_str())
            .collect();
        prefixes.extend([
            "zai_coding",
            "baidu-coding-openai",
            "baidu-coding-anthropic",
            "genai_1",
        ]);
        for prefix in prefixes {
            let target = resolve(
                &format!("{prefix}::a/b-high"),
                Some("http://127.0.0.1:9/v1?a=b"),
            )
            .await;
            let url = target.chat_url();
            assert!(url.as_str().starts_with("http://127.0.0.1:9/v1/"), "{url}");
            assert!(url.query().unwrap().starts_with("a=b"), "{url}");
            assert_eq!(
                (target.model.as_str(), target.key().unwrap()),
                ("a/b-high", None)
            );
        }
    }

    #[test]
    fn a_misspelt_prefix_and_a_bad_url_are_refused() {
        let error = Name::parse("antropic::claude".into()).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("no provider has the prefix `antropic`")
        );
        assert!(parse_base("localhost:8080").is_err() && parse_base("").is_err());
    }
}
