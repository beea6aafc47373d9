//! The flags for sharing and fetching ahead, which `stepgraph estate` and `stepgraph serve` both take.

use clap::ArgAction;
use clap::builder::BoolishValueParser;
use stepgraph_agents::estate::{Assistant, Settings};

use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Sharing real-estate searches")]
pub(crate) struct SharingFlags {
    /// Share the results of public searches between threads and users
    #[arg(long, global = true, env = "STEPGRAPH_SHARE_EVIDENCE")]
    #[arg(value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    share_evidence: bool,
    /// Refresh popular results before they expire, and fetch the likely next ones
    #[arg(long, global = true, env = "STEPGRAPH_FETCH_AHEAD")]
    #[arg(value_name = "BOOL", default_value = "false")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    fetch_ahead: bool,
}

impl SharingFlags {
    pub(crate) fn apply_to(&self, settings: &mut Settings) {
        settings.share_evidence = self.share_evidence;
        settings.fetch_ahead = self.fetch_ahead;
    }
}

/// Fetches ahead for as long as the process runs, if the flags ask for that.
pub(crate) fn fetch_ahead_in_background(assistant: &Assistant) {
    let fetching = assistant.keep_fetching_ahead();
    tokio::spawn(async move {
        if let Err(error) = fetching.await {
            output::print_note(format_args!("fetching ahead has stopped: {error}"));
        }
    });
}
