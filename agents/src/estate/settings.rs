//! How the assistant is set up.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stepgraph::{Clock, Store};

use super::data::DealsApi;
use crate::model::{Chat, Embedder};
use crate::reuse::Policy;

/// How to set an [`Assistant`](super::Assistant) up. Change the fields of the default.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The folder with `market/`, `legal/` and `loans/`. Without one, a made-up sample is used.
    pub data: Option<PathBuf>,
    /// The encoding of CSV files that have no byte order mark; CP949 by default.
    pub encoding: Option<String>,
    /// Fetches deals from the ministry's API, in place of those in `market/`. The sample is then not used.
    pub deals_api: Option<DealsApi>,
    /// When to reuse and when to ask.
    pub policy: Policy,
    /// Whether a neighbouring district's results may be offered, which always takes a question.
    pub offer_neighbours: bool,
    /// Whether the evidence for public needs serves every thread and user, through `store` or else in
    /// memory. The default is `true`.
    pub share_evidence: bool,
    /// Whether turns leave work for [`Assistant::fetch_ahead`](super::Assistant::fetch_ahead). It needs `share_evidence`.
    pub fetch_ahead: bool,
    /// A model for unclear messages, inexact matches and a summary.
    pub model: Option<Chat>,
    /// Keeps users' memory, the places' index and the statutes' vectors from one process to the next.
    pub store: Option<Store>,
    /// The clock; the machine's by default.
    pub clock: Option<Arc<dyn Clock>>,
    /// A wait added to each search. For our benchmark, and no part of the public API.
    #[doc(hidden)]
    pub source_latency: Duration,
    pub(super) embedder: Option<(String, Arc<dyn Embedder>)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            data: None,
            encoding: None,
            deals_api: None,
            policy: Policy::default(),
            offer_neighbours: false,
            share_evidence: true,
            fetch_ahead: false,
            model: None,
            store: None,
            clock: None,
            source_latency: Duration::ZERO,
            embedder: None,
        }
    }
}

impl Settings {
    /// Adds an embedder to statute search and the judging of inexact matches. Its name must change
    /// when its vectors do.
    pub fn embed_with(&mut self, name: impl Into<String>, embedder: impl Embedder) {
        self.embedder = Some((name.into(), Arc::new(embedder)));
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Settings")
            .field("data", &self.data)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
