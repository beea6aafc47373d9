//! The real-estate assistant's settings, from flags and environment variables.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use stepgraph_agents::estate::Settings;
use stepgraph_agents::reuse::Policy;

use super::clock::ShiftedClock;
use super::deals_api::DealsApiFlags;
use super::sharing::SharingFlags;
use crate::model_flags::{ModelChoice, ModelFlags};
use crate::time::{parse_duration, parse_time};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The folder with market/, legal/ and loans/ [default: a made-up sample]
    #[arg(long, global = true, value_name = "DIR", env = "STEPGRAPH_ESTATE_DATA")]
    data: Option<PathBuf>,
    /// The encoding of CSV files without a byte order mark [default: cp949]
    #[arg(long, global = true, value_name = "NAME")]
    encoding: Option<String>,
    /// Set the clock
    #[arg(long, global = true, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<SystemTime>,
    #[command(flatten)]
    deals_api: DealsApiFlags,
    #[command(flatten)]
    reuse: ReuseFlags,
    #[command(flatten)]
    sharing: SharingFlags,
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
    #[arg(long, global = true, env = "REUSE_CONFIDENCE_THRESHOLD", value_name = "0..1", value_parser = parse_confidence)]
    reuse_confidence_threshold: Option<f64>,
    /// Ask from this confidence up [default: 0.6]
    #[arg(long, global = true, env = "HIL_CONFIDENCE_THRESHOLD", value_name = "0..1", value_parser = parse_confidence)]
    hil_confidence_threshold: Option<f64>,
    /// How long to wait for an answer, in seconds or as in 5m [default: 30]
    #[arg(long, global = true, env = "CONFIRMATION_TIMEOUT", value_name = "TIME", value_parser = parse_duration)]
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

impl Flags {
    /// Returns every setting except the store, which comes from the database.
    pub(crate) fn into_settings(self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.data = self.data;
        settings.encoding = self.encoding;
        settings.deals_api = self.deals_api.api()?;
        if let Some(now) = self.now {
            settings.clock = Some(Arc::new(ShiftedClock::starting_at(now)));
        }
        settings.offer_neighbours = !self.reuse.strict_region_matching;
        self.sharing.apply_to(&mut settings);
        self.reuse.apply_to(&mut settings.policy);
        settings.model = self.model.chat_for_assistant()?;
        self.embedder.apply_to(&mut settings)?;
        Ok(settings)
    }
}

impl ReuseFlags {
    fn apply_to(&self, policy: &mut Policy) {
        policy.enabled = self.enable_data_reuse;
        policy.partial = self.enable_partial_reuse;
        policy.ask = self.enable_human_in_the_loop;
        if let Some(threshold) = self.reuse_confidence_threshold {
            policy.reuse_threshold = threshold;
        }
        policy.ask_threshold = match self.hil_confidence_threshold {
            Some(threshold) => threshold,
            // Anything below the threshold for asking takes a search, so its default must not be
            // above a lowered threshold for reuse.
            None => policy.ask_threshold.min(policy.reuse_threshold),
        };
        if let Some(timeout) = self.confirmation_timeout {
            policy.answer_timeout = timeout;
        }
    }
}

impl EmbedderFlags {
    fn apply_to(self, settings: &mut Settings) -> Result<()> {
        let choice = ModelChoice {
            name: self.embed_model.as_deref(),
            url: self.embed_url.as_deref(),
            name_flag: "--embed-model",
            key_variable: "STEPGRAPH_EMBED_KEY",
        };
        if let Some(embedder) = choice.provider()?
            && let Some(name) = self.embed_model
        {
            settings.embed_with(name, embedder);
        }
        Ok(())
    }
}

fn parse_confidence(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(confidence) if (0.0..=1.0).contains(&confidence) => Ok(confidence),
        _ => Err("expected a number from 0 to 1"),
    }
}
