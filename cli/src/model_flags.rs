//! Choosing a model by flags and environment variables.

use std::time::Duration;

use anyhow::{Result, ensure};
use stepgraph_agents::model::{Chat, Provider};

use crate::time::parse_duration;

const ASSISTANT_TIMEOUT: Duration = Duration::from_secs(20);

/// The flags that choose the chat model. Every subcommand that runs an assistant has them.
#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct ModelFlags {
    /// A chat model, such as gpt-4o-mini, qwen3 (on Ollama) or deepseek::deepseek-chat [default: none; an assistant then uses rules]
    #[arg(long, global = true, env = "STEPGRAPH_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// Its server, such as http://localhost:8080/v1. A key for it goes in STEPGRAPH_MODEL_KEY
    #[arg(
        long,
        global = true,
        env = "STEPGRAPH_MODEL_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    model_url: Option<String>,
    /// How long an assistant waits for the model before going on without it [default: 20s], and
    /// how long the agent lets it stay silent [default: 2m]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    model_timeout: Option<Duration>,
}

impl ModelFlags {
    /// Returns the chat model with the library's timeout and retries, or `None` if none was named.
    pub(crate) fn chat(&self) -> Result<Option<Chat>> {
        let choice = ModelChoice {
            name: self.model.as_deref(),
            url: self.model_url.as_deref(),
            name_flag: "--model",
            key_variable: "STEPGRAPH_MODEL_KEY",
        };
        Ok(choice.provider()?.map(Chat::new))
    }

    /// Returns the chat model with `--model-timeout` and no retries. An assistant can always answer
    /// by its rules, so a second attempt is not worth the wait.
    pub(crate) fn chat_for_assistant(&self) -> Result<Option<Chat>> {
        let Some(chat) = self.chat()? else {
            return Ok(None);
        };
        let limit = self.model_timeout.unwrap_or(ASSISTANT_TIMEOUT);
        Ok(Some(chat.timeout(limit).time_limit(limit).attempts(1)))
    }

    /// Returns the chat model with the library's retries, and its timeout unless one was given.
    pub(crate) fn chat_for_agent(&self) -> Result<Option<Chat>> {
        let chat = self.chat()?;
        Ok(match self.model_timeout {
            Some(timeout) => chat.map(|chat| chat.timeout(timeout)),
            None => chat,
        })
    }
}

/// What the flags say about one model, which is the chat model or the embedding model.
pub(crate) struct ModelChoice<'a> {
    pub name: Option<&'a str>,
    pub url: Option<&'a str>,
    /// The flag that gives `name`, for error messages.
    pub name_flag: &'static str,
    /// The environment variable that holds the API key. No flag takes a key, because other users of
    /// the machine can read a command line.
    pub key_variable: &'static str,
}

impl ModelChoice<'_> {
    /// Returns a client for the model, or `None` if no model was named.
    pub(crate) fn provider(&self) -> Result<Option<Provider>> {
        let Some(name) = self.name else {
            let name_flag = self.name_flag;
            ensure!(self.url.is_none(), "a server's URL needs {name_flag} too");
            return Ok(None);
        };
        if let Some(url) = self.url {
            ensure!(
                url.starts_with("http://") || url.starts_with("https://"),
                "a server's URL begins with http:// or https://"
            );
        }
        let mut provider = Provider::new(name)?;
        if let Some(url) = self.url {
            provider = provider.url(url);
        }
        if let Ok(key) = std::env::var(self.key_variable) {
            provider = provider.key(key);
        }
        Ok(Some(provider))
    }
}
