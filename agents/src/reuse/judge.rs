//! Tier 1: finding and scoring the best evidence for each need.
//!
//! This tier records scores in the plan and leaves the choice of an action to tier 2. If the source
//! cannot report its version, the need takes a search. If the model fails, the policy's score stands.

use std::cmp::Ordering;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stepgraph::{Context, NodeResult};

use super::decision::Scores;
use super::source::EvidenceOf;
use super::state::plan_update;
use super::{Plan, Reason, Reuse, Reusing, Source};
use crate::fall_back;
use crate::model::{Chat, Request};

const INSTRUCTIONS: &str =
    "Judge how well the results of an earlier search would serve a new need. Reply in JSON.";

/// The model's reply holds one number, so it needs few tokens.
const MAX_REPLY_TOKENS: u32 = 50;

// The shape of the model's reply. The model sees its name and its doc comments in the JSON schema.
#[derive(Deserialize, JsonSchema)]
struct Sufficiency {
    /// From 0 (useless) to 1 (as good as a new search).
    score: f64,
}

/// The model's opinion of one inexact match.
struct ModelScore {
    raw_confidence: f64,
    /// Whether the cache answered in place of the model.
    cached: bool,
}

/// Evidence that has passed the gates for a need, with its scores.
struct Candidate<'a, D: Source> {
    evidence: &'a EvidenceOf<D>,
    scores: Scores,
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
        self.judge_plan(&mut plan, evidence, ctx).await?;
        Ok(plan_update::<D, S>(plan))
    }

    pub(super) async fn judge_plan(
        &self,
        plan: &mut Plan<D::Need>,
        evidence: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<()> {
        let event = json!({ "turn": plan.metrics.turns, "evidence": evidence.len() });
        ctx.emit("history_retrieval_complete", &event).await?;
        for position in 0..plan.decisions.len() {
            self.judge_need(plan, position, evidence, ctx).await?;
        }
        Ok(())
    }

    /// Records the best evidence for the need at `position` in that need's decision.
    async fn judge_need(
        &self,
        plan: &mut Plan<D::Need>,
        position: usize,
        evidence: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<()> {
        if !self.policy.enabled {
            plan.decisions[position].reason = Reason::Disabled;
            return Ok(());
        }
        let need = plan.decisions[position].need.clone();
        let version = match self.source.version(&need).await {
            Ok(version) => version,
            Err(error) => {
                plan.decisions[position].reason = Reason::Error;
                fall_back(ctx, "judge", "search", error).await?;
                return Ok(());
            }
        };
        let Some(mut best) = self.best_candidate(&need, &version, evidence, ctx.now()) else {
            return Ok(());
        };

        if let Some(model) = &self.model {
            if best.scores.exact {
                plan.metrics.model_calls_avoided += 1;
            } else if best.scores.close && !plan.refers_back {
                let earlier = &best.evidence.need;
                match self.ask_model(model, ctx, position, &need, earlier).await {
                    Ok(score) => {
                        plan.count_model_call(score.cached);
                        let rules = self.source.rules(&need);
                        best.scores.raw_confidence = score.raw_confidence;
                        best.scores.confidence = self.policy.calibrate(score.raw_confidence, rules);
                    }
                    Err(error) => fall_back(ctx, "judge", "rules", error).await?,
                }
            }
        }
        plan.decisions[position].best = Some((best.evidence.id, best.scores));
        Ok(())
    }

    /// Returns the candidate of the highest rank. Of equal candidates, the newest wins.
    fn best_candidate<'a>(
        &self,
        need: &D::Need,
        version: &str,
        evidence: &'a [EvidenceOf<D>],
        now: SystemTime,
    ) -> Option<Candidate<'a, D>> {
        evidence
            .iter()
            .filter_map(|evidence| self.candidate(need, version, evidence, now))
            .max_by(Candidate::compare_rank)
    }

    /// Scores `evidence` for `need`. Returns `None` if it fails a gate or records a failed search.
    fn candidate<'a>(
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
        let scores = self.policy.score(&fit, evidence.age(now), rules);
        Some(Candidate { evidence, scores })
    }

    /// Asks the model how well the results for `earlier` serve `need`. The call is recorded under
    /// the need's `position`, so a node that runs again does not repeat it.
    async fn ask_model(
        &self,
        model: &Chat,
        ctx: &Context,
        position: usize,
        need: &D::Need,
        earlier: &D::Need,
    ) -> NodeResult<ModelScore> {
        let prompt = json!({
            "earlier_search": self.source.describe(earlier),
            "new_need": self.source.describe(need),
        });
        let request =
            Request::instruct(INSTRUCTIONS, prompt.to_string()).answer_tokens(MAX_REPLY_TOKENS);
        let (Sufficiency { score }, reply) = model.typed(ctx, ("judge", position), request).await?;
        if !(0.0..=1.0).contains(&score) {
            return Err(format!("the model's score {score} is not between 0 and 1").into());
        }
        Ok(ModelScore {
            raw_confidence: score,
            cached: reply.cached,
        })
    }
}
