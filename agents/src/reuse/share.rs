//! Sharing the evidence for public needs between threads.
//!
//! A search for a public need leaves a copy of its evidence in the shared store. Tier 1 *borrows* from the
//! shared store for a need that the thread's own evidence does not serve: it copies the evidence into the
//! thread, where it is scored like any other. A failure of the store never fails a turn.

use std::time::{Duration, SystemTime};

use stepgraph::{Context, NodeResult};

use super::evidence::SHARED_ID;
use super::shared_store::SharedStore;
use super::source::EvidenceOf;
use super::{Action, Evidence, Plan, Reason, Reuse, Source};
use crate::fall_back;

/// How far another process's clock may be ahead. Evidence that is dated later still would seem
/// fresh for too long.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);

impl<D: Source> Reuse<D> {
    /// Returns the shared store, unless sharing or all reuse is off.
    pub(super) fn active_store(&self) -> Option<&SharedStore> {
        self.store.as_ref().filter(|_| self.policy.enabled)
    }

    /// Leaves a copy of new evidence for other threads, if its need has a public form.
    pub(super) async fn publish(&self, evidence: &EvidenceOf<D>, ctx: &Context) -> NodeResult<()> {
        let Some(store) = self.active_store() else {
            return Ok(());
        };
        let Some(need) = self.source.public(&evidence.need) else {
            return Ok(());
        };
        let lifetime = self.source.rules(&need).lifetime;
        if evidence.found.is_err() || lifetime.is_zero() {
            return Ok(());
        }
        let public = Evidence {
            id: SHARED_ID,
            need,
            ..evidence.clone()
        };
        if let Err(error) = store.put(&public, lifetime).await {
            fall_back(ctx, "share", "thread", error).await?;
        }
        Ok(())
    }

    /// Returns copies of the shared evidence that serves the plan's needs, with ids of this turn.
    pub(super) async fn borrow_shared(
        &self,
        plan: &Plan<D::Need>,
        own: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<Vec<EvidenceOf<D>>> {
        let mut borrowed = Vec::new();
        let Some(store) = self.active_store() else {
            return Ok(borrowed);
        };
        // "The earlier results" are those that this person has seen.
        if plan.refers_back {
            return Ok(borrowed);
        }
        let first_free = first_free_position(plan, own);
        for decision in &plan.decisions {
            let shared = self.find_shared(store, &decision.need, own, ctx.now());
            match shared.await {
                Ok(Some(mut evidence)) => {
                    evidence.id = plan.new_evidence_id(first_free + borrowed.len());
                    evidence.borrowed = Some(ctx.now());
                    borrowed.push(evidence);
                }
                Ok(None) => {}
                Err(error) => fall_back(ctx, "share", "thread", error).await?,
            }
        }
        Ok(borrowed)
    }

    /// Returns shared evidence that would be reused for `need` without a question.
    async fn find_shared(
        &self,
        store: &SharedStore,
        need: &D::Need,
        own: &[EvidenceOf<D>],
        now: SystemTime,
    ) -> NodeResult<Option<EvidenceOf<D>>> {
        let public = self.source.public(need);
        let mut keys = Vec::from_iter(public.clone());
        keys.extend(self.source.wider(need));
        if keys.is_empty() {
            return Ok(None);
        }
        // Tier 1 reports a version that cannot be read.
        let Ok(version) = self.source.version(need).await else {
            return Ok(None);
        };
        // The thread's own evidence comes first, unless all that it lacks is freshness.
        if let Some(best) = self.best_candidate(need, &version, own, now) {
            let (action, reason) = self.policy.decide(&best.scores, false);
            if action != Action::Searched && reason != Reason::Ageing {
                return Ok(None);
            }
        }

        for key in keys {
            let Some(mut shared) = store.get::<D::Need, D::Found>(&key).await? else {
                continue;
            };
            // The gates have ruled on the thread's own copy, and the shared store is no way around them.
            let is_held = own.iter().any(|held| self.is_same_search(held, &shared));
            if is_held || shared.time > now + MAX_CLOCK_SKEW {
                continue;
            }
            if public.as_ref() == Some(&key) {
                // The source has promised that both searches find the same.
                shared.need = need.clone();
            }
            let Some(candidate) = self.candidate(need, &version, &shared, now) else {
                continue;
            };
            let (action, _) = self.policy.decide(&candidate.scores, false);
            if action == Action::Reused {
                return Ok(Some(shared));
            }
        }
        Ok(None)
    }

    fn is_same_search(&self, held: &EvidenceOf<D>, shared: &EvidenceOf<D>) -> bool {
        held.time == shared.time
            && held.version == shared.version
            && self.source.public(&held.need).as_ref() == Some(&shared.need)
    }
}

/// Returns the first position in this turn that neither a search nor held evidence takes.
fn first_free_position<N, F>(plan: &Plan<N>, own: &[Evidence<N, F>]) -> usize {
    let mut first_free = plan.decisions.len();
    for evidence in own {
        let (turn, position) = evidence.id;
        if turn == plan.metrics.turns {
            first_free = first_free.max(position + 1);
        }
    }
    first_free
}
