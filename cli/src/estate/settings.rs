//! The assistant's settings, from flags and the environment.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use stepgraph::{Clock, SystemClock, async_trait};
use stepgraph_agents::estate::Settings;

use crate::model_flags::{ModelFlags, duration, provider};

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
    model: ModelFlags,
    #[command(flatten)]
    embedder: EmbedderFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reuse")]
struct ReuseFlags {
    /// Reuse earlier results
    #[arg(long, global = true, env = "ENABLE_DATA_REUSE", default_value = "true")]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_data_reuse: bool,
    /// Reuse for some needs of a turn while searching for others
    #[arg(
        long,
        global = true,
        env = "ENABLE_PARTIAL_REUSE",
        default_value = "true"
    )]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_partial_reuse: bool,
    /// Ask when unsure; otherwise search
    #[arg(
        long,
        global = true,
        env = "ENABLE_HUMAN_IN_THE_LOOP",
        default_value = "true"
    )]
    #[arg(value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_human_in_the_loop: bool,
    /// Never offer a neighbouring district's results
    #[arg(
        long,
        global = true,
        env = "STRICT_REGION_MATCHING",
        default_value = "true"
    )]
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
struct EmbedderFlags {
    /// An embedding model, for statute search
    #[arg(
        long,
        global = true,
        env = "STEPGRAPH_EMBED_MODEL",
        value_name = "NAME"
    )]
    embed_model: Option<String>,
    /// Its server. A key for it goes in STEPGRAPH_EMBED_KEY
    #[arg(
        long,
        global = true,
        env = "STEPGRAPH_EMBED_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    embed_url: Option<String>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a number from 0 to 1")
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
        clock
            .sleep_until(clock.now() + time.duration_since(self.now()).unwrap_or_default())
            .await;
    }
}

impl Flags {
    pub(crate) fn settings(self) -> Result<Settings> {
        let (
            mut settings,
            Self {
                data,
                encoding,
                now,
                reuse,
                model,
                embedder: models,
            },
        ) = (Settings::default(), self);
        (settings.data, settings.encoding, settings.offer_neighbours) =
            (data, encoding, !reuse.strict_region_matching);
        settings.clock = now.map(|start| {
            Arc::new(StartedAt {
                start,
                since: std::time::Instant::now(),
            }) as _
        });

        let policy = &mut settings.policy;
        policy.enabled = reuse.enable_data_reuse;
        policy.partial = reuse.enable_partial_reuse;
        policy.ask = reuse.enable_human_in_the_loop;
        policy.reuse_threshold = reuse
            .reuse_confidence_threshold
            .unwrap_or(policy.reuse_threshold);
        policy.ask_threshold = reuse
            .hil_confidence_threshold
            .unwrap_or(policy.ask_threshold.min(policy.reuse_threshold));
        policy.answer_timeout = reuse.confirmation_timeout.unwrap_or(policy.answer_timeout);

        settings.model = model.for_assistant()?;
        let embedder = provider(
            "--embed-model",
            models.embed_model.as_deref(),
            models.embed_url.as_deref(),
            "STEPGRAPH_EMBED_KEY",
        )?;
        if let Some((name, embedder)) = models.embed_model.zip(embedder) {
            settings.embed_with(name, embedder);
        }
        Ok(settings)
    }
}
