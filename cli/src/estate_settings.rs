//! The assistant's settings, from flags and the environment.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use stepgraph::{Clock, SystemClock, async_trait};
use stepgraph_agents::estate::Settings;
use stepgraph_agents::model::{Chat, Provider};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The folder with market/, legal/ and loans/ [default: a made-up sample]
    #[arg(long, global = true, value_name = "DIR", env = "STEPGRAPH_ESTATE_DATA")]
    data: Option<PathBuf>,
    /// The encoding of CSV files without a byte order mark [default: cp949]
    #[arg(long, global = true, value_name = "NAME")]
    encoding: Option<String>,
    /// Set the clock
    #[arg(long, global = true, value_name = "RFC3339", value_parser = crate::output::parse_time)]
    now: Option<SystemTime>,
    #[command(flatten)]
    reuse: ReuseFlags,
    #[command(flatten)]
    models: ModelFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reuse")]
struct ReuseFlags {
    /// Reuse earlier results
    #[arg(long, global = true, env = "ENABLE_DATA_REUSE", default_value = "true")]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_data_reuse: bool,
    /// Reuse for some needs of a turn while searching for others
    #[arg(long, global = true, env = "ENABLE_PARTIAL_REUSE", default_value = "true")]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_partial_reuse: bool,
    /// Ask when unsure; otherwise search
    #[arg(long, global = true, env = "ENABLE_HUMAN_IN_THE_LOOP", default_value = "true")]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_human_in_the_loop: bool,
    /// Never offer a neighbouring district's results
    #[arg(long, global = true, env = "STRICT_REGION_MATCHING", default_value = "true")]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    strict_region_matching: bool,
    /// Reuse from this confidence up [default: 0.9]
    #[arg(long, global = true, env = "REUSE_CONFIDENCE_THRESHOLD", value_name = "0..1", value_parser = share)]
    reuse_confidence_threshold: Option<f64>,
    /// Ask from this confidence up [default: 0.6]
    #[arg(long, global = true, env = "HIL_CONFIDENCE_THRESHOLD", value_name = "0..1", value_parser = share)]
    hil_confidence_threshold: Option<f64>,
    /// How long to wait for an answer, in seconds or as in 5m [default: 30]
    #[arg(long, global = true, env = "CONFIRMATION_TIMEOUT", value_name = "TIME", value_parser = duration)]
    confirmation_timeout: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
struct ModelFlags {
    /// A chat model, such as gpt-4o-mini or ollama::qwen3 [default: rules only]
    #[arg(long, global = true, env = "STEPGRAPH_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// Its server, such as http://localhost:8080/v1. A key for it goes in STEPGRAPH_MODEL_KEY
    #[arg(long, global = true, env = "STEPGRAPH_MODEL_URL", hide_env_values = true, value_name = "URL")]
    model_url: Option<String>,
    /// How long to wait for the model before going on without it
    #[arg(long, global = true, default_value = "20s", value_name = "TIME", value_parser = duration)]
    model_timeout: Duration,
    /// An embedding model, for statute search
    #[arg(long, global = true, env = "STEPGRAPH_EMBED_MODEL", value_name = "NAME")]
    embed_model: Option<String>,
    /// Its server. A key for it goes in STEPGRAPH_EMBED_KEY
    #[arg(long, global = true, env = "STEPGRAPH_EMBED_URL", hide_env_values = true, value_name = "URL")]
    embed_url: Option<String>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

/// Keys come from the environment only, since other users can read a command line.
fn provider(flag: &str, name: Option<&str>, url: Option<&str>, key: &str) -> Result<Option<Provider>> {
    ensure!(name.is_some() || url.is_none(), "a server's URL needs {flag} too");
    ensure!(
        url.is_none_or(|url| url.starts_with("http://") || url.starts_with("https://")),
        "a server's URL begins with http:// or https://"
    );
    let Some(name) = name else { return Ok(None) };
    let provider = url.into_iter().fold(Provider::new(name)?, Provider::url);
    Ok(Some(std::env::var(key).into_iter().fold(provider, Provider::key)))
}

/// Begins at a given time and runs on from there, so that timeouts still end.
struct StartedAt {
    start: SystemTime,
    since: std::time::Instant,
}

#[async_trait]
impl Clock for StartedAt {
    /// In whole seconds, so that a quick turn sees exactly the time that was given.
    fn now(&self) -> SystemTime {
        self.start + Duration::from_secs(self.since.elapsed().as_secs())
    }

    async fn sleep_until(&self, time: SystemTime) {
        let clock = SystemClock::default();
        clock.sleep_until(clock.now() + time.duration_since(self.now()).unwrap_or_default()).await;
    }
}

impl Flags {
    pub(crate) fn settings(self) -> Result<Settings> {
        let (mut settings, Self { data, encoding, now, reuse, models }) = (Settings::default(), self);
        (settings.data, settings.encoding, settings.offer_neighbours) =
            (data, encoding, !reuse.strict_region_matching);
        settings.clock =
            now.map(|start| Arc::new(StartedAt { start, since: std::time::Instant::now() }) as _);

        let policy = &mut settings.policy;
        policy.enabled = reuse.enable_data_reuse;
        policy.partial = reuse.enable_partial_reuse;
        policy.ask = reuse.enable_human_in_the_loop;
        policy.reuse_threshold = reuse.reuse_confidence_threshold.unwrap_or(policy.reuse_threshold);
        policy.ask_threshold =
            reuse.hil_confidence_threshold.unwrap_or(policy.ask_threshold.min(policy.reuse_threshold));
        policy.answer_timeout = reuse.confirmation_timeout.unwrap_or(policy.answer_timeout);

        let model =
            provider("--model", models.model.as_deref(), models.model_url.as_deref(), "STEPGRAPH_MODEL_KEY")?;
        // Rules can always answer, so a second attempt is not worth the wait.
        settings.model = model.map(|model| Chat::new(model).timeout(models.model_timeout).attempts(1));
        let embedder = provider(
            "--embed-model",
            models.embed_model.as_deref(),
            models.embed_url.as_deref(),
            "STEPGRAPH_EMBED_KEY",
        )?;
        settings.embedder = models.embed_model.zip(embedder.map(|embedder| Arc::new(embedder) as _));
        Ok(settings)
    }
}
