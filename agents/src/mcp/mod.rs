//! The tools of MCP servers, over standard input and output or streamable HTTP.
//!
//! [`Servers`] reads the usual `mcpServers` JSON, and connects to all that it lists:
//!
//! ```no_run
//! use stepgraph_agents::{agent::Agent, mcp, model::Chat};
//!
//! # async fn example(chat: Chat) -> stepgraph::Result<()> {
//! let servers = mcp::Servers::from_file("mcp.json")?.writes_need_approval();
//! let graph = Agent::new(chat).tools(servers.connect().await?).build("helper")?;
//! # Ok(()) }
//! ```
//!
//! A server that has died is started again for the next call. A call that was under way fails, and
//! is not repeated, since it may have taken effect.

mod child;
mod config;
mod connection;
mod content;
mod http;
mod names;
mod secrets;
mod servers;
mod tools;

use stepgraph::Result;
use tokio::io::{AsyncRead, AsyncWrite};

use self::child::Launcher;
use self::connection::{Connection, Endpoint};
pub use self::servers::Servers;
use crate::tool::Tool;

/// Starts a server that speaks over standard input and output. It ends with the last of its tools,
/// and is started again if it dies before then. The tools have the server's own names for them.
///
/// Prefer [`Servers`], which also reads a settings file, reaches HTTP servers and hides secrets.
pub async fn spawn(command: tokio::process::Command) -> Result<Vec<Tool>> {
    let launcher = Launcher::new(command).showing_stderr();
    let connection = Connection::unnamed(Endpoint::Command(Box::new(launcher)));
    tools::connect_and_list(connection, false).await
}

/// Connects to a server over a stream, such as a socket. If the stream closes, the tools fail.
pub async fn connect(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Result<Vec<Tool>> {
    tools::connect_and_list(Connection::unnamed(Endpoint::stream(stream)), false).await
}
