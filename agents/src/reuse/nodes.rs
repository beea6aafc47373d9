//! [`Reuse`], which holds what all of the reuse nodes share.
//!
//! The bodies of the nodes are methods of `Reuse`, in the modules `judge`, `tiers` and `search`.

use std::sync::Arc;
use std::time::SystemTime;

use stepgraph::{AnyNode, Context, Data, NodeResult};

use super::source::EvidenceOf;
use super::{Policy, Reusing, Source};
use crate::model::Chat;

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
/// | `fallback` | The model or the source's version failed, and tier 1 goes on without it |
#[must_use]
pub struct Reuse<D> {
    pub(super) source: Arc<D>,
    pub(super) policy: Policy,
    /// The model that scores inexact matches, if there is one.
    pub(super) model: Option<Chat>,
}

impl<D: Source> Reuse<D> {
    /// Reuses what `source` finds, under the default policy and with no model.
    pub fn new(source: impl Into<Arc<D>>) -> Self {
        Self {
            source: source.into(),
            policy: Policy::default(),
            model: None,
        }
    }

    /// Replaces the default policy.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Lets a model score inexact matches. Its score cannot override a gate, and the person is
    /// still asked before an inexact match is reused.
    pub fn judge(self, model: Chat) -> Self {
        Self {
            model: Some(model),
            ..self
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
        let reuse = Arc::new(Self {
            source: self.source.clone(),
            policy: self.policy.clone(),
            model: self.model.clone(),
        });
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
