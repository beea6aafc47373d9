//! Who gets in.

use std::collections::{HashMap, HashSet};

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use sha2::{Digest, Sha256};
use stepgraph::{Error, ErrorKind, NodeResult, async_trait};

use crate::owner::{MAX_OWNER, is_a_name};

/// Tells whose a request is.
///
/// ```
/// use axum::http::request::Parts;
///
/// /// For a server that only a trusted proxy can reach.
/// struct Proxy;
///
/// #[stepgraph::async_trait]
/// impl stepgraph_server::Authenticator for Proxy {
///     async fn owner(&self, request: &Parts) -> stepgraph::NodeResult<Option<String>> {
///         Ok(request.headers.get("x-user").and_then(|name| name.to_str().ok()).map(String::from))
///     }
/// }
/// ```
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// The owner's name, of 1 to 64 bytes and no slash. `None` is answered with 401, and an error with 503.
    async fn owner(&self, request: &Parts) -> NodeResult<Option<String>>;

    /// Whether this owner may read `/metrics`, which counts the work of all owners. By default none may.
    fn may_read_metrics(&self, _owner: &str) -> bool {
        false
    }
}

/// A fixed set of keys, which arrive in `x-api-key` or as a bearer token.
#[derive(Clone, Default)]
pub struct ApiKeys {
    /// By the hash of each key.
    owners: HashMap<[u8; 32], String>,
    metrics_readers: HashSet<String>,
}

impl ApiKeys {
    /// No keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `key`, of at least 16 characters, in as `owner`. An owner may have several.
    pub fn add(&mut self, owner: &str, key: &str) -> stepgraph::Result<()> {
        let refuse = |why: String| Err(Error::new(ErrorKind::Usage, why));
        if !is_a_name(owner) {
            return refuse(format!(
                "an owner's name has 1 to {MAX_OWNER} bytes and no slash"
            ));
        }
        if key.len() < 16 || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return refuse("a key has at least 16 characters, all ASCII and no spaces".into());
        }
        // Only hashes are compared, so the time that a look-up takes tells nothing of a key.
        let hash = Sha256::digest(key).into();
        if self.owners.entry(hash).or_insert(owner.into()) != owner {
            return refuse("two owners have the same key".into());
        }
        Ok(())
    }

    /// Lets an owner who has a key read `/metrics`, which counts the work of all owners.
    pub fn allow_metrics(&mut self, owner: &str) -> stepgraph::Result<()> {
        if !self.owners.values().any(|known| known == owner) {
            return Err(Error::new(
                ErrorKind::Usage,
                format!("the owner `{owner}` has no key"),
            ));
        }
        self.metrics_readers.insert(owner.into());
        Ok(())
    }
}

#[async_trait]
impl Authenticator for ApiKeys {
    async fn owner(&self, request: &Parts) -> NodeResult<Option<String>> {
        let Some(key) = key_in(&request.headers) else {
            return Ok(None);
        };
        let hash: [u8; 32] = Sha256::digest(key).into();
        Ok(self.owners.get(&hash).cloned())
    }

    fn may_read_metrics(&self, owner: &str) -> bool {
        self.metrics_readers.contains(owner)
    }
}

fn key_in(headers: &HeaderMap) -> Option<&[u8]> {
    if let Some(key) = headers.get("x-api-key") {
        return Some(key.as_bytes());
    }
    let authorization = headers.get(header::AUTHORIZATION)?;
    authorization.as_bytes().strip_prefix(b"Bearer ")
}

impl std::fmt::Debug for ApiKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiKeys").finish_non_exhaustive()
    }
}
