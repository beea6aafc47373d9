//! The chat model, from flags and the environment.

use std::time::Duration;

use anyhow::{Result, ensure};
use stepgraph_agents::model::{Chat, Provider};

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub(crate) struct ModelFlags {
    /// A chat model, such as gpt-4o-mini or ollama::qwen3 [default: rules only]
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
    /// How long an assistant waits for the model before going on without it
    #[arg(long, global = true, default_value = "20s", value_name = "TIME", value_parser = duration)]
    model_timeout: Duration,
}

impl ModelFlags {
    pub(crate) fn chat(&self) -> Result<Option<Chat>> {
        let model = provider(
            "--model",
            self.model.as_deref(),
            self.model_url.as_deref(),
            "STEPGRAPH_MODEL_KEY",
        )?;
        Ok(model.map(Chat::new))
    }

    /// An assistant's rules can always answer, so a second attempt is not worth the wait.
    pub(crate) fn for_assistant(&self) -> Result<Option<Chat>> {
        Ok(self
            .chat()?
            .map(|chat| chat.timeout(self.model_timeout).attempts(1)))
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(text))
}

/// Keys come from the environment only, since other users can read a command line.
pub(crate) fn provider(
    flag: &str,
    name: Option<&str>,
    url: Option<&str>,
    key: &str,
) -> Result<Option<Provider>> {
    ensure!(
        name.is_some() || url.is_none(),
        "a server's URL needs {flag} too"
    );
    ensure!(
        url.is_none_or(|url| url.starts_with("http://") || url.starts_with("https://")),
        "a server's URL begins with http:// or https://"
    );
    let Some(name) = name else { return Ok(None) };
    let provider = url.into_iter().fold(Provider::new(name)?, Provider::url);
    Ok(Some(
        std::env::var(key).into_iter().fold(provider, Provider::key),
    ))
}
