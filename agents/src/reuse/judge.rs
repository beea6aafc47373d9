//! Tier 1: finding and scoring the best evidence for each need.
//!
//! This tier records scores in the plan and leaves the choice of an action to tier 2. If the source
//! cannot report its version, the need takes a search. If the embedder and the model fail, the
//! policy's score stands.

use std::cmp::Ordering;
use std::time::SystemTime;

use serde_json::json;
use stepgraph::state::Edit;
use stepgraph::{Context, NodeResult};

use super::decision::Scores;
use super::opinion::{Pair, ask_embedder, ask_model};
use super::source::EvidenceOf;
use super::state::{edit_evidence, plan_update};
use super::{Decision, Plan, Reason, Reuse, Reusing, Source};
use crate::fall_back;

/// Evidence that has passed the gates for a need, with its scores.
pub(super) struct Candidate<'a, D: Source> {
    evidence: &'a EvidenceOf<D>,
    pub scores: Scores,
}

impl<D: Source> Candidate<'_, D> {
    /// An exact match ranks above an inexact one, and a close match above a distant one. The raw
    /// confidence decides between the rest.
    fn compare_rank(&self, other: &Self) -> Ordering {
        let ours = &self.scores;
        let theirs = &other.scores;
        ours.exact
            .cmp(&theirs.exact)
            .then(ours.close.cmp(&theirs.close))
            .then(ours.raw_confidence.total_cmp(&theirs.raw_confidence))
    }
}

impl<D: Source> Reuse<D> {
    /// The body of the node `judge`.
    pub(super) async fn judge_needs<S: Reusing<D>>(
        &self,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<S::Update> {
        let (plan, evidence) = state.fields();
        let mut plan = plan.clone();
        let borrowed = self.borrow_shared(&plan, evidence, ctx).await?;
        self.judge_plan(&mut plan, evidence, &borrowed, ctx).await?;
        let mut update = plan_update::<D, S>(plan);
        if !borrowed.is_empty() {
            edit_evidence::<D, S>(&mut update, Edit::Upsert(borrowed));
        }
        Ok(update)
    }

    /// Scores the thread's `own` evidence, and what this turn has `borrowed`, for every need.
    pub(super) async fn judge_plan(
        &self,
        plan: &mut Plan<D::Need>,
        own: &[EvidenceOf<D>],
        borrowed: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<()> {
        let event = json!({ "turn": plan.metrics.turns, "evidence": own.len() });
        ctx.emit("history_retrieval_complete", &event).await?;

        let mut inexact = Vec::new();
        for (position, decision) in plan.decisions.iter_mut().enumerate() {
            let Some(mut best) = self.find_best(decision, own, borrowed, ctx).await? else {
                continue;
            };
            let id = best.evidence.id;
            best.scores.just_borrowed = borrowed.iter().any(|evidence| evidence.id == id);
            if best.scores.exact {
                plan.metrics.model_calls_avoided += u64::from(self.model.is_some());
            } else if best.scores.close && !plan.refers_back {
                inexact.push(Pair {
                    position,
                    earlier_search: self.source.describe(&best.evidence.need),
                    new_need: self.source.describe(&decision.need),
                });
            }
            decision.best = Some((id, best.scores));
        }
        if !inexact.is_empty() {
            self.take_second_opinion(plan, &inexact, ctx).await?;
        }

        for pair in &inexact {
            let decision = &mut plan.decisions[pair.position];
            let kind = self.source.kind(&decision.need);
            if let Some((_, scores)) = &mut decision.best {
                scores.confidence =
                    plan.answers
                        .adjust(scores.confidence, kind, ctx.now(), &self.policy);
            }
        }
        Ok(())
    }

    /// Returns the best evidence for the decision's need. If none may be looked for, it notes why.
    async fn find_best<'a>(
        &self,
        decision: &mut Decision<D::Need>,
        own: &'a [EvidenceOf<D>],
        borrowed: &'a [EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<Option<Candidate<'a, D>>> {
        if !self.policy.enabled {
            decision.reason = Reason::Disabled;
            return Ok(None);
        }
        match self.source.version(&decision.need).await {
            Ok(version) => {
                let evidence = own.iter().chain(borrowed);
                Ok(self.best_candidate(&decision.need, &version, evidence, ctx.now()))
            }
            Err(error) => {
                decision.reason = Reason::Error;
                fall_back(ctx, "judge", "search", error).await?;
                Ok(None)
            }
        }
    }

    /// Has the embedder, or else the model, score the inexact matches.
    async fn take_second_opinion(
        &self,
        plan: &mut Plan<D::Need>,
        pairs: &[Pair],
        ctx: &Context,
    ) -> NodeResult<()> {
        if let Some(embedder) = &self.embedder {
            match ask_embedder(&**embedder, pairs, ctx).await {
                Ok(cosines) => {
                    for (pair, cosine) in pairs.iter().zip(cosines) {
                        self.rescore(&mut plan.decisions[pair.position], |raw| raw.min(cosine));
                    }
                    return Ok(());
                }
                Err(error) => {
                    let next = if self.model.is_some() {
                        "model"
                    } else {
                        "rules"
                    };
                    fall_back(ctx, "judge", next, error).await?;
                }
            }
        }
        if let Some(model) = &self.model {
            match ask_model(model, pairs, ctx).await {
                Ok(opinion) => {
                    plan.count_model_call(opinion.cached);
                    for (pair, score) in pairs.iter().zip(opinion.scores) {
                        self.rescore(&mut plan.decisions[pair.position], |_| score);
                    }
                }
                Err(error) => fall_back(ctx, "judge", "rules", error).await?,
            }
        }
        Ok(())
    }

    /// Changes the raw confidence in the decision's best evidence, and calibrates it again.
    fn rescore(&self, decision: &mut Decision<D::Need>, change: impl FnOnce(f64) -> f64) {
        let rules = self.source.rules(&decision.need);
        if let Some((_, scores)) = &mut decision.best {
            scores.raw_confidence = change(scores.raw_confidence);
            scores.confidence = self.policy.calibrate(scores.raw_confidence, rules);
        }
    }

    /// Returns the candidate of the highest rank. Of equal candidates, the newest wins.
    pub(super) fn best_candidate<'a>(
        &self,
        need: &D::Need,
        version: &str,
        evidence: impl IntoIterator<Item = &'a EvidenceOf<D>>,
        now: SystemTime,
    ) -> Option<Candidate<'a, D>> {
        evidence
            .into_iter()
            .filter_map(|evidence| self.candidate(need, version, evidence, now))
            .max_by(Candidate::compare_rank)
    }

    /// Scores `evidence` for `need`. Returns `None` if it fails a gate or records a failed search.
    pub(super) fn candidate<'a>(
        &self,
        need: &D::Need,
        version: &str,
        evidence: &'a EvidenceOf<D>,
        now: SystemTime,
    ) -> Option<Candidate<'a, D>> {
        if evidence.version != version {
            return None;
        }
        let found = evidence.found.as_ref().ok()?;
        let fit = self.source.compare(need, &evidence.need, found)?;
        if self.has_expired(evidence, now) {
            return None;
        }
        let rules = self.source.rules(&evidence.need);
        let mut scores = self.policy.score(&fit, evidence.age(now), rules);
        scores.held_for = evidence
            .borrowed
            .map(|time| now.duration_since(time).unwrap_or_default());
        Some(Candidate { evidence, scores })
    }
}
