//! Who gets in, and which part of the database is theirs.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepgraph::{Error, ErrorKind, Store, async_trait};

use crate::app::App;
use crate::error::{Refusal, Reply};

/// With the owner's name, it has to fit a thread's id and a key in the store.
const MAX_THREAD_ID: usize = 180;
const MAX_OWNER: usize = 64;

/// Tells whose a request is. Implement it with `#[stepgraph::async_trait]`.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// The owner's name, or `None` to refuse the request. A name has 1 to 64 bytes and no slash.
    async fn owner(&self, headers: &HeaderMap) -> Option<String>;
}

/// A fixed set of keys, which arrive in `x-api-key` or as a bearer token.
#[derive(Clone, Default)]
pub struct ApiKeys(HashMap<[u8; 32], String>);

impl ApiKeys {
    /// No keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `key`, of at least 16 characters, in as `owner`. An owner may have several.
    pub fn add(&mut self, owner: &str, key: &str) -> stepgraph::Result<()> {
        let refuse = |why: String| Err(Error::new(ErrorKind::Usage, why));
        if !is_a_name(owner) {
            return refuse(format!("an owner's name has 1 to {MAX_OWNER} bytes and no slash"));
        }
        if key.len() < 16 || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return refuse("a key has at least 16 characters, all ASCII and no spaces".into());
        }
        // Only hashes are compared, so the time that a look-up takes tells nothing of a key.
        if self.0.entry(Sha256::digest(key).into()).or_insert(owner.into()) != owner {
            return refuse("two owners have the same key".into());
        }
        Ok(())
    }
}

#[async_trait]
impl Authenticator for ApiKeys {
    async fn owner(&self, headers: &HeaderMap) -> Option<String> {
        let bearer = || headers.get(header::AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ");
        let key = headers.get("x-api-key").map(|key| key.as_bytes()).or_else(bearer)?;
        self.0.get(&<[u8; 32]>::from(Sha256::digest(key))).cloned()
    }
}

impl std::fmt::Debug for ApiKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiKeys").finish_non_exhaustive()
    }
}

fn is_a_name(owner: &str) -> bool {
    (1..=MAX_OWNER).contains(&owner.len())
        && !owner.contains(|letter: char| letter == '/' || letter.is_control())
}

/// `None` on a server with no keys, whose one user has the whole database.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Owner(pub Option<String>);

impl Owner {
    /// What the ids of their threads begin with in the database.
    pub(crate) fn prefix(&self) -> String {
        self.0.as_ref().map_or(String::new(), |name| format!("{name}/"))
    }

    pub(crate) fn thread(&self, id: &str) -> Reply<ThreadId> {
        if id.is_empty() || id.len() > MAX_THREAD_ID || id.contains(char::is_control) {
            return Err(Refusal::invalid(format!(
                "a thread's id has 1 to {MAX_THREAD_ID} bytes and no control characters"
            )));
        }
        Ok(ThreadId { owner: self.clone(), id: id.into() })
    }

    pub(crate) fn store(&self, whole: &Store) -> stepgraph::Result<Store> {
        self.0.as_ref().map_or(Ok(whole.clone()), |name| whole.within(&["owners", name]))
    }
}

/// A thread as its owner knows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThreadId {
    pub owner: Owner,
    pub id: String,
}

impl ThreadId {
    /// Its id in the database.
    pub(crate) fn key(&self) -> String {
        self.owner.prefix() + &self.id
    }
}

/// With no keys, any page in the user's browser could reach the server, directly or by rebinding a name.
fn check_local(app: &App, request: &Request) -> Reply<()> {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST).or(request.uri().authority().map(Authority::as_str)).unwrap_or_default();
    let is_loopback = host.parse::<Authority>().is_ok_and(|host| {
        let address = host.host().trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        host.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
    });
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://") == Some(host) || app.origins.iter().any(|allowed| allowed == origin)
    };
    let refuse = |why: &str| Err(Refusal(StatusCode::FORBIDDEN, why.into()));
    match text(header::ORIGIN) {
        _ if !is_loopback => refuse("without API keys, the server answers only as localhost"),
        Some(origin) if !is_ours(origin) => refuse("this origin is not allowed"),
        _ => Ok(()),
    }
}

/// For every route.
pub(crate) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Reply<Response> {
    if app.authenticator.is_none() {
        check_local(&app, &request)?;
    }
    Ok(next.run(request).await)
}

/// For every route that has data.
pub(crate) async fn identify(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let owner =
        match &app.authenticator {
            None => None,
            Some(authenticator) => {
                let owner = authenticator.owner(request.headers()).await.filter(|name| is_a_name(name));
                Some(owner.ok_or(Refusal(
                    StatusCode::UNAUTHORIZED,
                    "a valid API key is needed, in x-api-key".into(),
                ))?)
            }
        };
    request.extensions_mut().insert(Owner(owner));
    Ok(next.run(request).await)
}
