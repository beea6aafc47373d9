//! A set of servers, as an `mcpServers` file describes it.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::Value as Json;
use stepgraph::{Error, ErrorKind, Result};

use super::config::{self, Server};
use super::connection::{Connection, DEFAULT_HANDSHAKE_TIMEOUT};
use super::tools;
use crate::tool::Tool;

/// MCP servers that have been described but not yet started.
///
/// A server has a `command`, with `args`, `env` and `cwd`, or a `url`, with `headers`. Either may
/// have a `type` and be `disabled`. Any other key is refused by name. Strings may hold `${VARIABLE}`
/// and `${VARIABLE:-default}`.
///
/// ```
/// use stepgraph_agents::mcp::Servers;
///
/// let servers = Servers::from_json(&serde_json::json!({ "mcpServers": {
///     "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "."] },
///     "issues": { "url": "https://example.com/mcp", "headers": { "X-Team": "${TEAM:-support}" } },
/// }}))?;
/// assert_eq!(servers.names().collect::<Vec<_>>(), ["files", "issues"]);
/// # Ok::<(), stepgraph::Error>(())
/// ```
#[must_use]
pub struct Servers {
    servers: Vec<Server>,
    handshake_timeout: Duration,
    writes_need_approval: bool,
}

impl Servers {
    /// Reads a JSON file that has an object `mcpServers`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = || {
            let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
            // Editors on Windows may begin a file with a byte order mark.
            let json = serde_json::from_str(text.trim_start_matches('\u{feff}'));
            config::read(&json.map_err(|error| format!("it is not JSON: {error}"))?)
        };
        Self::new(path.display(), read())
    }

    /// Reads what such a file would hold.
    pub fn from_json(json: &Json) -> Result<Self> {
        Self::new("the MCP settings", config::read(json))
    }

    fn new(source: impl fmt::Display, read: Result<Vec<Server>, String>) -> Result<Self> {
        let unusable = |problem| Error::new(ErrorKind::Usage, format!("{source}: {problem}"));
        Ok(Self {
            servers: read.map_err(unusable)?,
            handshake_timeout: DEFAULT_HANDSHAKE_TIMEOUT,
            writes_need_approval: false,
        })
    }

    /// The names of the servers that are not disabled.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.servers.iter().map(|server| &*server.name)
    }

    /// How long a server may take to answer the handshake, and again to list its tools. It is one
    /// minute by default.
    pub fn handshake_timeout(mut self, timeout: Duration) -> Self {
        self.handshake_timeout = timeout;
        self
    }

    /// Makes every tool [need approval](Tool::needs_approval), unless its server marks it as
    /// read-only. That mark is the server's own word.
    pub fn writes_need_approval(mut self) -> Self {
        self.writes_need_approval = true;
        self
    }

    /// Starts or reaches all the servers at once, and returns their tools, named `server__tool`.
    /// A server with resources also gives `server__list_resources` and `server__read_resource`.
    ///
    /// It fails if any server does. A server's process ends when the last of its tools is dropped.
    pub async fn connect(self) -> Result<Vec<Tool>> {
        let connecting = self.servers.into_iter().map(|server| {
            let connection = Connection::new(
                Some(server.name),
                server.endpoint,
                server.secrets,
                self.handshake_timeout,
            );
            tools::connect_and_list(connection, self.writes_need_approval)
        });
        let by_server = try_join_all(connecting).await?;
        let mut tools: Vec<Tool> = by_server.into_iter().flatten().collect();
        // A provider's cache of a prompt holds only while the tools keep their order.
        tools.sort_by(|a, b| a.spec().name.cmp(&b.spec().name));
        Ok(tools)
    }
}

impl fmt::Debug for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.names().collect();
        f.debug_tuple("Servers").field(&names).finish()
    }
}
