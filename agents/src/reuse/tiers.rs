//! The wiring of the three tiers, and the two tiers that choose each need's action.
//!
//! Tier 2 applies the policy to the scores from tier 1, and may leave needs as [`Action::Asked`].
//! Tier 3 asks the person about those. After it, every need is either reused or searched for.

use std::time::SystemTime;

use serde_json::json;
use stepgraph::{Builder, Context, Handle, NodeResult};

use super::source::EvidenceOf;
use super::state::plan_update;
use super::{
    Action, Choice, Confirm, Decision, Offer, Plan, Reason, Reuse, Reusing, Source, Wording,
};

/// The keys of the question, without a wording and with one. A question that changes is asked anew,
/// so a thread that already waits under the plain key gets no wording.
const PLAIN_KEY: &str = "confirm";
const WORDED_KEY: &str = "choose";

/// The first and the last node of the three tiers, which [`Reuse::tiers`] wires in a line.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tiers {
    /// The node `judge`. Add an edge to it from the node that puts the turn's [`Plan`] in the state.
    pub first: Handle,
    /// The node `confirm`. Add an edge from it to the subgraph that [`Reuse::search`] returns.
    pub last: Handle,
}

impl<D: Source> Reuse<D> {
    /// Adds the nodes `judge`, `check_quality` and `confirm` to `graph`, with edges in that order.
    pub fn tiers<S: Reusing<D>>(&self, graph: &mut Builder<S>) -> Tiers {
        let judge = self.node("judge", |reuse, state, (), ctx| async move {
            reuse.judge_needs(&*state, &ctx).await
        });
        let check_quality = self.node("check_quality", |reuse, state, (), ctx| async move {
            reuse.check_quality(&*state, &ctx).await
        });
        let confirm = self.node("confirm", |reuse, state, (), ctx| async move {
            reuse.confirm(&*state, &ctx).await
        });

        let first = graph.node(judge);
        let second = graph.node(check_quality);
        let last = graph.node(confirm);
        graph.edge(first, second);
        graph.edge(second, last);
        graph.asks::<Confirm>();
        Tiers { first, last }
    }

    /// Tier 2: chooses an action for each need from the scores of its best evidence.
    async fn check_quality<S: Reusing<D>>(
        &self,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<S::Update> {
        let (plan, evidence) = state.fields();
        let mut plan = plan.clone();
        self.choose_actions(&mut plan, evidence, ctx).await?;
        Ok(plan_update::<D, S>(plan))
    }

    pub(super) async fn choose_actions(
        &self,
        plan: &mut Plan<D::Need>,
        evidence: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<()> {
        for decision in &mut plan.decisions {
            if let Some(scores) = decision.scores() {
                let (action, reason) = self.policy.decide(scores, plan.refers_back);
                decision.set(action, reason);
            } else if plan.refers_back && decision.reason == Reason::NoEvidence {
                decision.reason = Reason::EarlierResultsGone;
            }
        }
        self.enforce_partial_policy(plan);

        // The question is counted and announced here and not in `confirm`, because `confirm` runs
        // a second time when the answer arrives.
        if plan.has(Action::Asked) {
            plan.metrics.asked += 1;
            plan.asked_at = Some(ctx.now());
            let question = self.question(plan, evidence);
            ctx.emit("user_confirmation_required", &question).await?;
        }
        Ok(())
    }

    /// Tier 3: asks the person about the doubtful needs, if there are any, and then announces the
    /// final decision for every need.
    async fn confirm<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> NodeResult<S::Update> {
        let (plan, evidence) = state.fields();
        let mut plan = plan.clone();
        self.confirm_plan(&mut plan, evidence, || state.wording(), ctx)
            .await?;
        Ok(plan_update::<D, S>(plan))
    }

    pub(super) async fn confirm_plan(
        &self,
        plan: &mut Plan<D::Need>,
        evidence: &[EvidenceOf<D>],
        wording: impl FnOnce() -> Option<Wording>,
        ctx: &Context,
    ) -> NodeResult<()> {
        if plan.has(Action::Asked) {
            let mut question = self.question(plan, evidence);
            if !ctx.unread_questions().iter().any(|key| key == PLAIN_KEY) {
                question.wording = wording();
            }
            let key = match question.wording {
                Some(_) => WORDED_KEY,
                None => PLAIN_KEY,
            };
            let choice = ctx
                .interrupt(key, question)
                .or_after(self.policy.answer_timeout, Choice::SearchNew)
                .await?;
            self.learn(plan, choice, ctx.now());
            apply_choice(plan, choice);
            self.enforce_partial_policy(plan);
        }
        for decision in &plan.decisions {
            self.announce(decision, ctx).await?;
        }
        Ok(())
    }

    /// Notes the person's choice, once for each kind of need that had an inexact match on offer.
    fn learn(&self, plan: &mut Plan<D::Need>, choice: Choice, now: SystemTime) {
        let accepted = choice == Choice::UsePrevious;
        let waited = plan
            .asked_at
            .map(|asked| now.duration_since(asked).unwrap_or_default());
        let is_in_time = waited.is_some_and(|waited| waited < self.policy.answer_timeout);
        // Silence also gives `SearchNew`, but says nothing about the offer.
        if !accepted && !is_in_time {
            return;
        }
        let mut kinds = Vec::new();
        for decision in &plan.decisions {
            let kind = self.source.kind(&decision.need);
            if decision.reason == Reason::Similar && !kinds.contains(&kind) {
                kinds.push(kind);
                plan.answers.record(kind, accepted, now);
            }
        }
    }

    /// If the policy forbids partial reuse and one need takes a search, makes every need take one.
    fn enforce_partial_policy(&self, plan: &mut Plan<D::Need>) {
        if self.policy.partial || !plan.has(Action::Searched) {
            return;
        }
        for decision in &mut plan.decisions {
            if decision.action != Action::Searched {
                decision.set(Action::Searched, Reason::Disabled);
            }
        }
    }

    /// Builds the question that offers the best evidence for each doubtful need.
    fn question(&self, plan: &Plan<D::Need>, evidence: &[EvidenceOf<D>]) -> Confirm {
        let mut offers = Vec::new();
        for (decision, offered) in plan.results(evidence) {
            if decision.action == Action::Asked {
                offers.push(Offer {
                    need: self.source.describe(&decision.need),
                    earlier: self.source.describe(&offered.need),
                    reason: decision.reason,
                    confidence: decision.confidence(),
                    age_seconds: decision.age().unwrap_or_default().as_secs(),
                });
            }
        }
        Confirm {
            offers,
            wording: None,
        }
    }

    async fn announce(&self, decision: &Decision<D::Need>, ctx: &Context) -> stepgraph::Result<()> {
        let raw_confidence = decision
            .scores()
            .map_or(0.0, |scores| scores.raw_confidence);
        let event = json!({
            "need": self.source.describe(&decision.need),
            "action": decision.action,
            "reason": decision.reason,
            "raw_confidence": raw_confidence,
            "confidence": decision.confidence(),
        });
        ctx.emit("data_reuse_decision", &event).await
    }
}

/// Applies the person's answer to every need that the question was about.
fn apply_choice<N>(plan: &mut Plan<N>, choice: Choice) {
    if choice == Choice::UsePrevious {
        plan.metrics.accepted += 1;
    }
    for decision in &mut plan.decisions {
        if decision.action == Action::Asked {
            match choice {
                Choice::UsePrevious => decision.set(Action::Reused, Reason::Accepted),
                Choice::SearchNew => decision.set(Action::Searched, Reason::Declined),
            }
        }
    }
}
