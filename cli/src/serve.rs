//! `stepgraph serve`, which serves the two assistants over HTTP, and the deep agent too if a
//! model is named.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use stepgraph::{Graph, MemoryCheckpointer};
use stepgraph_agents::agent::{ApproveCall, Dialogue};
use stepgraph_agents::reuse::Confirm;
use stepgraph_agents::{estate, medical};
use stepgraph_server::{Limits, Server};
use tokio::net::TcpListener;

use crate::agent::AgentFlags;
use crate::database::{IfMissing, Location};
use crate::estate::{DealsApiFlags, SharingFlags, fetch_ahead_in_background};
use crate::model_flags::ModelFlags;
use crate::telemetry::LogFormat;
use crate::time::parse_duration;
use crate::{api_keys, output, telemetry};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The address to listen on. Any but loopback needs --api-keys
    #[arg(long, default_value = "127.0.0.1", env = "STEPGRAPH_HOST")]
    host: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 2024, env = "STEPGRAPH_PORT")]
    port: u16,
    /// A file with an owner and a key on each line
    #[arg(long, value_name = "FILE", env = "STEPGRAPH_API_KEYS_FILE")]
    api_keys: Option<PathBuf>,
    /// Let this owner read /metrics; may be repeated
    #[arg(long, value_name = "OWNER", requires = "api_keys")]
    metrics_reader: Vec<String>,
    /// How to write the log; RUST_LOG chooses what is in it
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "text",
        env = "STEPGRAPH_LOG_FORMAT"
    )]
    log_format: LogFormat,
    /// Let the pages of this origin call the server; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Let webhooks go to loopback and private addresses
    #[arg(long)]
    allow_private_webhooks: bool,
    /// The real-estate assistant's data [default: a made-up sample]
    #[arg(long, value_name = "DIR", env = "STEPGRAPH_ESTATE_DATA")]
    estate_data: Option<PathBuf>,
    /// The medical assistant's public tables [default: only the built-in ones]
    #[arg(long, value_name = "DIR", env = "STEPGRAPH_MEDICAL_DATA")]
    medical_data: Option<PathBuf>,
    /// Whose emergency numbers it gives [default: Korea's in Korean, and both countries' in English]
    #[arg(long, value_name = "REGION", env = "STEPGRAPH_MEDICAL_REGION")]
    medical_region: Option<crate::medical::RegionFlag>,
    /// The most runs to work on at once [default: 2000]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// How long a shutdown waits for running nodes [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    drain_timeout: Option<Duration>,
    /// Delete a thread this long after its last update, unless it has a `ttl` [default: never]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    thread_lifetime: Option<Duration>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    deals_api: DealsApiFlags,
    #[command(flatten)]
    sharing: SharingFlags,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { host, port, .. } = arguments;
    let keys = match &arguments.api_keys {
        Some(path) => Some(api_keys::read(path, &arguments.metrics_reader)?),
        None => None,
    };
    ensure!(
        host.is_loopback() || keys.is_some(),
        "serving on {host} needs --api-keys"
    );
    let _telemetry = telemetry::start(arguments.log_format)?;

    // The database is opened last, so that bad data or a busy port leaves no new one behind.
    let estate = arguments.estate_assistant()?;
    let medical = arguments.medical_assistant()?;
    let agent = arguments.agent_graph().await?;
    let listener = TcpListener::bind((host, port))
        .await
        .map_err(|error| anyhow!("cannot listen on port {port} of {host}: {error}"))?;
    let database = arguments.location.open(IfMissing::Create).await?;

    let mut server = Server::new(database.checkpointer, database.store)
        .graph(estate.graph())
        .any_graph(medical.served_graph()?)
        .question::<Confirm>()
        .question::<ApproveCall>()
        .count("data_reuse_decision", &["action", "reason"])
        .count("fallback", &["stage"])
        .limits(arguments.limits());
    if let Some(agent) = agent {
        server = server.graph(agent);
    }
    if let Some(keys) = keys {
        server = server.authenticator(keys);
    }
    if arguments.allow_private_webhooks {
        server = server.allow_private_webhooks();
    }
    for origin in arguments.allow_origin {
        server = server.allow_origin(origin);
    }
    if let Some(postgres) = &database.postgres {
        server = server.replicated(postgres);
    }

    fetch_ahead_in_background(&estate);

    output::print(format_args!("serving on http://{}", listener.local_addr()?))?;
    server.serve(listener).await?;
    Ok(())
}

// The server takes only the graph of each assistant and runs it on its own checkpointer and store,
// so the checkpointers that the assistants get here hold only the runs that fetch ahead.
impl Arguments {
    fn estate_assistant(&self) -> Result<estate::Assistant> {
        let mut settings = estate::Settings::default();
        settings.data = self.estate_data.clone();
        self.sharing.apply_to(&mut settings);
        settings.deals_api = self.deals_api.api()?;
        settings.model = self.model.chat_for_assistant()?;
        Ok(estate::Assistant::new(settings, MemoryCheckpointer::new())?)
    }

    fn medical_assistant(&self) -> Result<medical::Assistant> {
        let mut settings = medical::Settings::default();
        settings.data = self.medical_data.clone();
        settings.region = self.medical_region.map(medical::Region::from);
        settings.model = self.model.chat_for_assistant()?;
        Ok(medical::Assistant::new(
            settings,
            MemoryCheckpointer::new(),
        )?)
    }

    async fn agent_graph(&self) -> Result<Option<Graph<Dialogue>>> {
        let Some(chat) = self.model.chat_for_agent()? else {
            ensure!(
                !self.agent.is_any_given(),
                "the agent's flags need --model too"
            );
            return Ok(None);
        };
        let mut private = self.location.paths();
        private.extend(self.api_keys.clone());
        Ok(Some(self.agent.graph(chat, &private).await?))
    }

    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        if let Some(concurrency) = self.concurrency {
            limits.concurrency = concurrency.get();
        }
        limits.thread_lifetime = self.thread_lifetime;
        if let Some(timeout) = self.drain_timeout {
            limits.drain = timeout;
        }
        limits
    }
}
