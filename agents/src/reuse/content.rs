//! A ready source for work on documents and images, which is reused by the hash of the content.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepgraph::state::Blob;
use stepgraph::{Context, Data, NodeResult};

use super::{Match, Rules, Source};

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// How many digits of the hash a description shows.
const SHORT_HASH: usize = 12;

/// A reading is whole however short it is, so it counts as this many items.
const WHOLE: usize = 3;

/// A document or an image, as a need. Two are equal if their hashes are, whatever the files' names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Content {
    hash: String,
    bytes: Blob,
}

impl Content {
    /// Copies and hashes the bytes of a file, or those of a [`Media`](crate::model::Media).
    pub fn new(bytes: &[u8]) -> Self {
        Self {
            hash: hex::encode(Sha256::digest(bytes)),
            bytes: Blob::new(bytes),
        }
    }

    /// Returns the SHA-256 of the bytes, in hex.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Returns the content itself.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

/// Work whose result depends only on a file's content, such as reviewing a contract or describing a
/// picture. Implement it with `#[stepgraph::async_trait]`.
#[async_trait]
pub trait ContentReader: Send + Sync + 'static {
    /// What the work gives.
    type Output: Data;

    /// Does the work. An error is kept as this turn's result, and is never reused.
    async fn read(&self, content: &Content, ctx: &Context) -> NodeResult<Self::Output>;

    /// Returns a text that changes whenever the same content would give another result, such as the
    /// name of a model. By default that never happens.
    fn version(&self) -> String {
        String::new()
    }

    /// Says how long a thread keeps a result, and the content with it. The default is a year.
    fn lifetime(&self) -> Duration {
        YEAR
    }
}

/// The [`Source`] that reads each [`Content`] once in a thread. Its results are never shared.
///
/// ```
/// use stepgraph::{Context, NodeResult, async_trait};
/// use stepgraph_agents::reuse::{ByContent, Content, ContentReader, Reuse};
///
/// struct CountLines;
///
/// #[async_trait]
/// impl ContentReader for CountLines {
///     type Output = usize;
///
///     async fn read(&self, content: &Content, _: &Context) -> NodeResult<usize> {
///         Ok(str::from_utf8(content.bytes())?.lines().count())
///     }
/// }
///
/// let reuse = Reuse::new(ByContent::new(CountLines));
/// ```
#[derive(Debug)]
pub struct ByContent<R>(R);

impl<R: ContentReader> ByContent<R> {
    /// Reuses what `reader` gives.
    pub fn new(reader: R) -> Self {
        Self(reader)
    }
}

#[async_trait]
impl<R: ContentReader> Source for ByContent<R> {
    type Need = Content;
    type Found = R::Output;

    fn rules(&self, _: &Content) -> Rules {
        Rules::lasting(self.0.lifetime())
    }

    fn describe(&self, content: &Content) -> String {
        let hash: String = content.hash.chars().take(SHORT_HASH).collect();
        format!("the file {hash} ({} bytes)", content.bytes.len())
    }

    fn compare(&self, content: &Content, earlier: &Content, _: &R::Output) -> Option<Match> {
        (content == earlier).then(|| Match::new(WHOLE))
    }

    async fn search(&self, content: &Content, ctx: &Context) -> NodeResult<R::Output> {
        self.0.read(content, ctx).await
    }

    async fn version(&self, _: &Content) -> NodeResult<String> {
        Ok(self.0.version())
    }
}
