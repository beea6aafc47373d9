//! [`Reuse`], which holds what all of the reuse nodes share.
//!
//! The bodies of the nodes are methods of `Reuse`, in the modules `judge`, `tiers` and `search`.
//! They call those in `share` and `ahead`.

use std::sync::Arc;
use std::time::SystemTime;

use stepgraph::{AnyNode, Context, Data, Engine, NodeResult, Store};

use super::shared_store::SharedStore;
use super::source::EvidenceOf;
use super::{Policy, Reusing, Source};
use crate::model::{Chat, Embedder};

/// Adds the reuse nodes for one [`Source`] to graphs.
///
/// It owns the source, the policy and an optional model, and each node gets its own handle to them.
/// It keeps nothing about a conversation: the plan and the evidence are in the graph's state, so
/// one `Reuse` serves every thread. Add the nodes with [`Reuse::tiers`] and [`Reuse::search`].
///
/// The nodes emit these events:
///
/// | Event | When |
/// |---|---|
/// | `history_retrieval_complete` | Tier 1 begins |
/// | `user_confirmation_required` | The person is about to be asked |
/// | `data_reuse_decision` | The decision for a need is final |
/// | `fallback` | The model, the embedder, the source's version, the store or the engine failed, and the turn goes on without it |
#[must_use]
pub struct Reuse<D> {
    pub(super) source: Arc<D>,
    pub(super) policy: Policy,
    /// The model that scores inexact matches, if there is one.
    pub(super) model: Option<Chat>,
    /// The embedder that scores them in the model's place, if there is one.
    pub(super) embedder: Option<Arc<dyn Embedder>>,
    /// Where evidence is shared between threads, if it is.
    pub(super) store: Option<SharedStore>,
    /// What fetches ahead, if anything does.
    pub(super) fetcher: Option<Fetcher>,
}

/// An engine, and the name of its workflow that fetches ahead.
#[derive(Clone)]
pub(super) struct Fetcher {
    pub engine: Engine,
    pub graph: String,
}

impl<D: Source> Reuse<D> {
    /// Reuses what `source` finds, under the default policy and with no model.
    pub fn new(source: impl Into<Arc<D>>) -> Self {
        Self {
            source: source.into(),
            policy: Policy::default(),
            model: None,
            embedder: None,
            store: None,
            fetcher: None,
        }
    }

    /// Replaces the default policy.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Lets a model score a turn's inexact matches, all in one call. Its score cannot override a
    /// gate, and the person is still asked before an inexact match is reused.
    pub fn judge(self, model: Chat) -> Self {
        Self {
            model: Some(model),
            ..self
        }
    }

    /// Scores inexact matches by the cosine of their [descriptions](Source::describe), in one call
    /// for a turn. A [model](Self::judge) is then asked only if the embedder fails.
    ///
    /// Vectors hardly tell two amounts apart, so the cosine can only lower the policy's score.
    pub fn judge_by_embeddings(self, embedder: Arc<dyn Embedder>) -> Self {
        Self {
            embedder: Some(embedder),
            ..self
        }
    }

    /// Shares the evidence for [public](Source::public) needs with every thread and user, through
    /// `store`. Give each source a part of its own with [`Store::within`].
    ///
    /// The run's store is not used, because a server with keys gives each owner another one, and
    /// lets clients write to it. Whoever can write to `store` can change everyone's answers.
    pub fn share(self, store: Store) -> Self {
        Self {
            store: Some(SharedStore::new(store)),
            ..self
        }
    }

    pub(super) fn copy(&self) -> Self {
        Self {
            source: self.source.clone(),
            policy: self.policy.clone(),
            model: self.model.clone(),
            embedder: self.embedder.clone(),
            store: self.store.clone(),
            fetcher: self.fetcher.clone(),
        }
    }

    /// Makes a node that calls `body` with a copy of this `Reuse`, since the node outlives `self`.
    pub(super) fn node<S, I, F>(
        &self,
        name: &str,
        body: fn(Arc<Self>, Arc<S>, I, Context) -> F,
    ) -> AnyNode<S, I>
    where
        S: Reusing<D>,
        I: Data,
        F: Future<Output = NodeResult<S::Update>> + Send + 'static,
    {
        let reuse = Arc::new(self.copy());
        AnyNode::from_fn(name, move |state, input, ctx| {
            body(reuse.clone(), state, input, ctx)
        })
    }

    pub(super) fn has_expired(&self, evidence: &EvidenceOf<D>, now: SystemTime) -> bool {
        evidence.age(now) >= self.source.rules(&evidence.need).lifetime
    }
}

impl<D> std::fmt::Debug for Reuse<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reuse").finish_non_exhaustive()
    }
}
