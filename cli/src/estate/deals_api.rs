//! The flags for the ministry's API, which `stepgraph estate` and `stepgraph serve` share.

use std::env::VarError;

use anyhow::{Result, bail, ensure};
use stepgraph_agents::estate::DealsApi;

/// No flag takes the key, because other users of the machine can read a command line.
const KEY_VARIABLE: &str = "STEPGRAPH_DEALS_KEY";

#[derive(clap::Args)]
#[command(next_help_heading = "Live deals, with a data.go.kr service key in STEPGRAPH_DEALS_KEY")]
pub(crate) struct DealsApiFlags {
    /// How many months to fetch, ending with this one [default: 6]
    #[arg(long, global = true, env = "STEPGRAPH_DEALS_MONTHS", value_name = "N")]
    deals_months: Option<u32>,
    /// The API's address [default: the ministry's, at apis.data.go.kr]
    #[arg(long, global = true, env = "STEPGRAPH_DEALS_URL", value_name = "URL")]
    #[arg(hide_env_values = true)]
    deals_url: Option<String>,
}

impl DealsApiFlags {
    /// Returns `None` if no key is set.
    pub(crate) fn api(&self) -> Result<Option<DealsApi>> {
        let key = match std::env::var(KEY_VARIABLE) {
            Ok(key) => key,
            Err(VarError::NotPresent) => String::new(),
            // This error's own text would show the key.
            Err(VarError::NotUnicode(_)) => bail!("{KEY_VARIABLE} is not valid text"),
        };
        if key.trim().is_empty() {
            ensure!(
                self.deals_months.is_none() && self.deals_url.is_none(),
                "--deals-months and --deals-url need a service key in {KEY_VARIABLE}"
            );
            return Ok(None);
        }
        let mut api = DealsApi::new(key);
        if let Some(url) = &self.deals_url {
            api = api.url(url);
        }
        if let Some(months) = self.deals_months {
            api = api.months(months);
        }
        Ok(Some(api))
    }
}
