//! The trait through which the reuse nodes search and compare an application's data.

use std::time::Duration;

use async_trait::async_trait;
use stepgraph::{Context, Data, NodeResult};

use super::{Evidence, Match};

/// Data that can be searched. For several kinds of data, make `Need` and `Found` enums.
///
/// The source knows what its needs mean, and the reuse nodes do not: they call it to search, and to
/// compare a new need with an earlier one. Implement it with `#[stepgraph::async_trait]`.
#[async_trait]
pub trait Source: Send + Sync + 'static {
    /// The parameters of a search. A new result replaces the evidence for an equal need.
    type Need: Data + PartialEq;
    /// What a search finds. It is copied with the state, so put anything large in an `Arc`.
    type Found: Data;

    /// Says how long evidence for this need lasts, and how far an inexact match is trusted.
    fn rules(&self, need: &Self::Need) -> Rules;

    /// Describes the need in a few words, for a person or a model.
    fn describe(&self, need: &Self::Need) -> String;

    /// Says how well `found`, which is the result of a search for `earlier`, serves `need`.
    ///
    /// Return `None` if it cannot serve the need at all. No score or answer overrides that.
    fn compare(
        &self,
        need: &Self::Need,
        earlier: &Self::Need,
        found: &Self::Found,
    ) -> Option<Match>;

    /// Searches for one need. An error is kept as this need's result, and fails neither the run nor
    /// the searches for the other needs.
    async fn search(&self, need: &Self::Need, ctx: &Context) -> NodeResult<Self::Found>;

    /// Returns a text that changes whenever the data does. Evidence from another version is never
    /// reused. By default the data never changes.
    async fn version(&self, _need: &Self::Need) -> NodeResult<String> {
        Ok(String::new())
    }

    /// Returns the form of `need` under which its evidence may be [shared](super::Reuse::share)
    /// with other threads and users. By default there is none, and nothing is shared.
    ///
    /// The form must hold none of the person's own figures, words or documents, and a search for it
    /// must find the same as one for `need`. It is looked up by its JSON, so avoid a `HashMap` in it.
    fn public(&self, _need: &Self::Need) -> Option<Self::Need> {
        None
    }

    /// Lists other public needs whose shared evidence may cover `need`, such as the same search
    /// without its filters. [`compare`](Self::compare) still decides whether it does.
    fn wider(&self, _need: &Self::Need) -> Vec<Self::Need> {
        Vec::new()
    }

    /// Lists the needs that often follow `need`, the likeliest first. Of the first four, those that
    /// are public are [fetched ahead](super::Reuse::fetch_ahead).
    fn likely_next(&self, _need: &Self::Need) -> Vec<Self::Need> {
        Vec::new()
    }

    /// Names the kind of a need. The person's answers adjust the confidence only in inexact matches
    /// of the same kind. By default all needs are of one kind.
    fn kind(&self, _need: &Self::Need) -> &str {
        ""
    }
}

/// The evidence that searches of the source `D` leave.
pub(super) type EvidenceOf<D> = Evidence<<D as Source>::Need, <D as Source>::Found>;

/// How long one kind of evidence lasts, and how far an inexact match of it is trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Rules {
    /// The age at which evidence expires. Evidence with a lifetime of zero is never reused.
    pub lifetime: Duration,
    /// The factor by which the calibrated confidence in an inexact match is multiplied.
    pub trust: f64,
}

impl Rules {
    /// Returns the rules for evidence that lasts this long, with a trust of 1.
    pub fn lasting(lifetime: Duration) -> Self {
        Self {
            lifetime,
            trust: 1.0,
        }
    }

    /// Trusts inexact matches more (above 1) or less (below 1).
    pub fn trust(self, trust: f64) -> Self {
        Self { trust, ..self }
    }
}
