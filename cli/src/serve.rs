//! `stepgraph serve`

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, ensure};
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::agent::{Agent, ApproveCall};
use stepgraph_agents::reuse::Confirm;
use stepgraph_agents::{estate, medical};
use stepgraph_server::{ApiKeys, Limits, Server};

use crate::database::Location;
use crate::model_flags::{ModelFlags, duration};
use crate::output;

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
    /// Let the pages of this origin call the server; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The real-estate assistant's data [default: a made-up sample]
    #[arg(long, value_name = "DIR", env = "STEPGRAPH_ESTATE_DATA")]
    estate_data: Option<PathBuf>,
    /// The medical assistant's public tables [default: only the built-in ones]
    #[arg(long, value_name = "DIR", env = "STEPGRAPH_MEDICAL_DATA")]
    medical_data: Option<PathBuf>,
    /// The most runs to work on at once [default: 2000]
    #[arg(long, value_name = "N")]
    concurrency: Option<std::num::NonZeroUsize>,
    /// How long a shutdown waits for running nodes [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    drain_timeout: Option<std::time::Duration>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    model: ModelFlags,
}

fn api_keys(path: &Path) -> Result<ApiKeys> {
    let bytes =
        std::fs::read(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let (text, mut keys) = (encoding_rs::UTF_8.decode(&bytes).0, ApiKeys::new());
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'))
        .peekable();
    ensure!(lines.peek().is_some(), "{} has no keys", path.display());
    for (number, line) in lines {
        // No message repeats the line, which holds a key.
        let added = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [owner, key] if !owner.contains('\u{fffd}') => {
                keys.add(owner, key).map_err(Error::from)
            }
            _ => Err(anyhow!(
                "expected an owner and a key, in UTF-8, with a space between them"
            )),
        };
        added.map_err(|error| anyhow!("{}, line {number}: {error}", path.display()))?;
    }
    Ok(keys)
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        host,
        port,
        location,
        model,
        ..
    } = &arguments;
    let keys = arguments.api_keys.as_deref().map(api_keys).transpose()?;
    ensure!(
        host.is_loopback() || keys.is_some(),
        "serving on {host} needs --api-keys"
    );
    let _telemetry = crate::telemetry::start()?;

    // The server gives each graph its own checkpointer and store.
    let (mut estate, mut medical) = (estate::Settings::default(), medical::Settings::default());
    (estate.data, estate.model) = (arguments.estate_data.clone(), model.for_assistant()?);
    (medical.data, medical.model) = (arguments.medical_data.clone(), model.for_assistant()?);
    let estate = estate::Assistant::new(estate, MemoryCheckpointer::new())?;
    let medical = medical::Assistant::new(medical, MemoryCheckpointer::new())?;
    let listener = tokio::net::TcpListener::bind((*host, *port))
        .await
        .map_err(|error| anyhow!("cannot listen on port {port} of {host}: {error}"))?;

    let (database, mut limits) = (location.open(true).await?, Limits::default());
    limits.concurrency = arguments.concurrency.map_or(limits.concurrency, Into::into);
    limits.drain = arguments.drain_timeout.unwrap_or(limits.drain);
    let mut server = Server::new(database.checkpointer, database.store)
        .graph(estate.graph())
        .graph(medical.graph())
        .question::<Confirm>()
        .question::<ApproveCall>()
        .count("data_reuse_decision", &["action", "reason"])
        .count("fallback", &["stage"])
        .limits(limits);
    if let Some(chat) = model.chat()? {
        server = server.graph(Agent::new(chat).build("agent")?);
    }
    server = keys.into_iter().fold(server, Server::authenticator);
    server = arguments
        .allow_origin
        .into_iter()
        .fold(server, Server::allow_origin);
    server = database.postgres.iter().fold(server, Server::replicated);
    output::print(format_args!("serving on http://{}", listener.local_addr()?))?;
    Ok(server.serve(listener).await?)
}
