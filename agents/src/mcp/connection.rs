//! The link to one server, which outlives any one process or session of that server.

use std::error::Error as StdError;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::ServiceError;
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{DynamicTransportError, Transport};
use stepgraph::{Error, ErrorKind, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::child::{Child, Launcher};
use super::http::{Address, HttpError, MAX_MESSAGE_BYTES};
use super::secrets::Secrets;

/// Long enough for `npx` or `uvx` to download a server first.
pub(super) const DEFAULT_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Client = RunningService<RoleClient, ClientConfig>;
type Greeting = BoxFuture<'static, Result<Client, ClientInitializeError>>;
type Reader = Pin<Box<dyn AsyncRead + Send>>;
type Writer = Pin<Box<dyn AsyncWrite + Send>>;

/// How a server is reached.
pub(super) enum Endpoint {
    Command(Box<Launcher>),
    Http(Address),
    /// It is `None` once used, since a stream cannot be opened again.
    Stream(Option<(Reader, Writer)>),
}

impl Endpoint {
    pub(super) fn stream(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Self {
        let (reader, writer) = tokio::io::split(stream);
        Self::Stream(Some((Box::pin(reader), Box::pin(writer))))
    }
}

/// One server, shared by all of its tools. It owns the current session, and opens another when a
/// request finds that one closed. It never sends a request twice, and its errors hold no secret.
pub(super) struct Connection {
    pub(super) name: Option<String>,
    pub(super) handshake_timeout: Duration,
    secrets: Secrets,
    /// Locked while a session is opened, so that parallel calls share one restart.
    link: Mutex<Link>,
}

struct Link {
    endpoint: Endpoint,
    session: Option<Arc<Session>>,
}

/// A server that has answered the handshake.
struct Session {
    client: Client,
    child: Option<Child>,
}

impl Session {
    fn is_open(&self) -> bool {
        let has_exited = self.child.as_ref().is_some_and(Child::has_exited);
        !self.client.is_transport_closed() && !has_exited
    }
}

/// Why a session could not be opened.
struct OpenError {
    error: Error,
    /// The server is there, and answered the handshake with an error.
    is_refusal: bool,
}

impl Connection {
    pub(super) fn new(
        name: Option<String>,
        endpoint: Endpoint,
        secrets: Secrets,
        handshake_timeout: Duration,
    ) -> Self {
        let link = Link {
            endpoint,
            session: None,
        };
        Self {
            name,
            handshake_timeout,
            secrets,
            link: Mutex::new(link),
        }
    }

    pub(super) fn unnamed(endpoint: Endpoint) -> Self {
        Self::new(
            None,
            endpoint,
            Secrets::default(),
            DEFAULT_HANDSHAKE_TIMEOUT,
        )
    }

    /// Sends a request, first opening a session if there is no open one.
    pub(super) async fn request<T>(
        &self,
        send: impl for<'a> FnOnce(&'a Client) -> BoxFuture<'a, Result<T, ServiceError>>,
    ) -> Result<T> {
        let session = self.session().await?;
        let cause = match send(&session.client).await {
            Ok(reply) => return Ok(reply),
            Err(ServiceError::TransportClosed) => "the connection closed".to_owned(),
            Err(ServiceError::TransportSend(error)) => describe(&error),
            Err(ServiceError::McpError(error)) => {
                let problem = format!("answered with error {}: {}", error.code.0, error.message);
                return Err(self.error(ErrorKind::Node, &problem, None));
            }
            Err(ServiceError::ResponseTooLarge { max_line_length }) => {
                let problem = format!("answered with more than {max_line_length} bytes");
                return Err(self.error(ErrorKind::Node, &problem, None));
            }
            Err(error) => {
                let problem = format!("gave an answer that cannot be used: {error}");
                return Err(self.error(ErrorKind::Node, &problem, None));
            }
        };
        // An HTTP session outlives a failed request, but a broken pipe stays broken.
        if let Some(child) = &session.child {
            self.discard(&session).await;
            child.settle().await;
        }
        let problem = format!(
            "failed during a request ({cause}). The request may have taken effect, and was not repeated"
        );
        Err(self.error(ErrorKind::Node, &problem, session.child.as_ref()))
    }

    pub(super) async fn open(&self) -> Result<()> {
        self.session().await.map(drop)
    }

    pub(super) fn hide_secrets(&self, text: &str) -> String {
        self.secrets.hide(text)
    }

    /// The error for a server that took longer than the handshake's limit to do something.
    pub(super) fn too_slow(&self, task: &str, child: Option<&Child>) -> Error {
        let problem = format!("did not {task} within {:?}", self.handshake_timeout);
        self.error(ErrorKind::Timeout, &problem, child)
    }

    /// An error that names the server. It has no cause, since a cause's text would not have its
    /// secrets hidden.
    fn error(&self, kind: ErrorKind, problem: &str, child: Option<&Child>) -> Error {
        let problem = self.secrets.hide(problem);
        let mut message = match &self.name {
            Some(name) => format!("the MCP server `{name}` {problem}"),
            None => format!("the MCP server {problem}"),
        };
        if let Some(child) = child {
            message += &child.report(&self.secrets);
        }
        Error::new(kind, message)
    }

    async fn session(&self) -> Result<Arc<Session>> {
        let mut link = self.link.lock().await;
        link.session.take_if(|session| !session.is_open());
        if let Some(session) = &link.session {
            return Ok(session.clone());
        }
        let session = Arc::new(self.open_session(&mut link.endpoint).await?);
        link.session = Some(session.clone());
        Ok(session)
    }

    async fn discard(&self, broken: &Arc<Session>) {
        let mut link = self.link.lock().await;
        link.session.take_if(|session| Arc::ptr_eq(session, broken));
    }

    /// Tries `initialize` first, since some servers die of any other first message. A server that
    /// speaks only the protocol of 2026-07-28 refuses it, and is then asked with `server/discover`.
    async fn open_session(&self, endpoint: &mut Endpoint) -> Result<Session> {
        let refusal = match self
            .attempt(endpoint, ClientLifecycleMode::Initialize)
            .await
        {
            Ok(session) => return Ok(session),
            Err(failure) if failure.is_refusal => failure.error,
            Err(failure) => return Err(failure.error),
        };
        let discover = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        };
        self.attempt(endpoint, discover).await.map_err(|_| refusal)
    }

    async fn attempt(
        &self,
        endpoint: &mut Endpoint,
        mode: ClientLifecycleMode,
    ) -> Result<Session, OpenError> {
        let unreachable = |cause: &dyn std::fmt::Display| OpenError {
            error: self.error(ErrorKind::Node, &format!("is not available: {cause}"), None),
            is_refusal: false,
        };
        match endpoint {
            Endpoint::Command(launcher) => {
                let (child, stdout, stdin) = launcher.start().map_err(|e| unreachable(&e))?;
                let transport = line_transport(Box::pin(stdout), Box::pin(stdin));
                self.handshake(greet(transport, mode), Some(child)).await
            }
            Endpoint::Http(address) => {
                let transport = address
                    .transport()
                    .map_err(|e| unreachable(&with_causes(&e)))?;
                self.handshake(greet(transport, mode), None).await
            }
            Endpoint::Stream(stream) => {
                let stream = stream.take();
                let (reader, writer) =
                    stream.ok_or_else(|| unreachable(&"its stream has closed"))?;
                self.handshake(greet(line_transport(reader, writer), mode), None)
                    .await
            }
        }
    }

    async fn handshake(
        &self,
        greeting: Greeting,
        child: Option<Child>,
    ) -> Result<Session, OpenError> {
        let error = match timeout(self.handshake_timeout, greeting).await {
            Ok(Ok(client)) => return Ok(Session { client, child }),
            Ok(Err(error)) => error,
            Err(_) => {
                return Err(OpenError {
                    error: self.too_slow("answer the handshake", child.as_ref()),
                    is_refusal: false,
                });
            }
        };

        if let Some(child) = &child {
            child.settle().await;
        }
        let cause = match &error {
            ClientInitializeError::TransportError { error, .. } => describe(error),
            ClientInitializeError::ConnectionClosed(_) => "the connection closed".to_owned(),
            other => other.to_string(),
        };
        let problem = format!("failed the handshake ({cause})");
        Err(OpenError {
            error: self.error(ErrorKind::Node, &problem, child.as_ref()),
            is_refusal: matches!(error, ClientInitializeError::JsonRpcError(_)),
        })
    }
}

fn greet(transport: impl Transport<RoleClient> + 'static, mode: ClientLifecycleMode) -> Greeting {
    let mut config = ClientConfig::default();
    config.client_info = Implementation::new("stepgraph", env!("CARGO_PKG_VERSION"));
    if mode == ClientLifecycleMode::Initialize {
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    }
    Box::pin(config.serve_with_lifecycle(transport, mode))
}

/// The transport of one JSON message a line.
fn line_transport(reader: Reader, writer: Writer) -> AsyncRwTransport<RoleClient, Reader, Writer> {
    AsyncRwTransport::new(reader, writer).with_max_line_length(MAX_MESSAGE_BYTES)
}

/// What went wrong, without the names of rmcp's types that its own message has.
fn describe(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref() {
        Some(HttpError::Client(error)) => with_causes(error),
        Some(HttpError::AuthRequired(_)) => {
            "HTTP 401: it needs valid credentials, which go in `headers`".to_owned()
        }
        _ => error.error.to_string(),
    }
}

/// The messages of an error and of all its causes, on one line.
fn with_causes(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let messages: Vec<String> = causes.map(ToString::to_string).collect();
    messages.join(": ")
}
