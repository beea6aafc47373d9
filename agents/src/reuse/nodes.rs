//! The three tiers, as nodes.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepgraph::{AnyNode, Builder, Context, Handle, NodeResult, Question};

use super::grounds::Scores;
use super::{Action, Decision, Evidence, Plan, Policy, Reason, Reusing, Source};
use crate::fall_back;
use crate::model::{Chat, Request};

/// Adds the reuse nodes for one [`Source`] to graphs.
///
/// They emit `history_retrieval_complete`, `user_confirmation_required`, `data_reuse_decision` for
/// each need, and `fallback` when a model or a source fails them.
#[must_use]
pub struct Reuse<D> {
    pub(super) source: Arc<D>,
    pub(super) policy: Policy,
    judge: Option<Chat>,
}

/// The ends of the three tiers, which are wired in a line.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tiers {
    /// Lead here once the state has the turn's [`Plan`].
    pub first: Handle,
    /// Lead from here to [`Reuse::search`].
    pub last: Handle,
}

/// Asks whether earlier results will do. There is at most one a turn.
#[derive(Question, Clone, Debug, Serialize, Deserialize)]
#[question(answer = Choice, name = "ConfirmReuse")]
#[non_exhaustive]
pub struct Confirm {
    /// What is on offer.
    pub offers: Vec<Offer>,
}

/// Evidence that might serve a need.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// What is needed now.
    pub need: String,
    /// What was searched for then.
    pub earlier: String,
    /// Why it takes a question.
    pub reason: Reason,
    /// From 0 to 1.
    pub confidence: f64,
    /// The evidence's age in seconds.
    pub age_seconds: u64,
}

/// The answer to [`Confirm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// Reuse what is on offer.
    UsePrevious,
    /// Search again.
    SearchNew,
}

#[derive(Deserialize, JsonSchema)]
struct Sufficiency {
    /// From 0 (useless) to 1 (as good as a new search).
    score: f64,
}

type Held<D> = Evidence<<D as Source>::Need, <D as Source>::Found>;

impl<D: Source> Reuse<D> {
    /// Reuses what `source` finds, under the default policy and with no model.
    pub fn new(source: impl Into<Arc<D>>) -> Self {
        Self {
            source: source.into(),
            policy: Policy::default(),
            judge: None,
        }
    }

    /// Uses another policy.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Lets a model score inexact matches. It cannot override a gate, or spare the question.
    pub fn judge(self, model: Chat) -> Self {
        Self {
            judge: Some(model),
            ..self
        }
    }

    /// Adds the nodes `judge`, `check_quality` and `confirm`.
    pub fn tiers<S: Reusing<D>>(&self, graph: &mut Builder<S>) -> Tiers {
        let first = graph.node(self.node("judge", |this, state, (), ctx| async move {
            this.tier_1(&*state, &ctx).await
        }));
        let check = graph.node(
            self.node("check_quality", |this, state, (), ctx| async move {
                this.tier_2(&*state, &ctx).await
            }),
        );
        let last = graph.node(self.node("confirm", |this, state, (), ctx| async move {
            this.tier_3(&*state, &ctx).await
        }));
        graph.edge(first, check).edge(check, last).asks::<Confirm>();
        Tiers { first, last }
    }

    pub(super) fn node<S, I, F>(
        &self,
        name: &str,
        body: fn(Arc<Self>, Arc<S>, I, Context) -> F,
    ) -> AnyNode<S, I>
    where
        S: Reusing<D>,
        I: stepgraph::Data,
        F: Future<Output = NodeResult<S::Update>> + Send + 'static,
    {
        let this = Arc::new(Self {
            source: self.source.clone(),
            policy: self.policy.clone(),
            judge: self.judge.clone(),
        });
        AnyNode::from_fn(name, move |state, input, ctx| {
            body(this.clone(), state, input, ctx)
        })
    }

    pub(super) fn age(&self, evidence: &Held<D>, now: SystemTime) -> Option<Duration> {
        let age = now.duration_since(evidence.time).unwrap_or_default();
        Some(age).filter(|age| *age < self.source.rules(&evidence.need).lifetime)
    }

    async fn tier_1<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> NodeResult<S::Update> {
        let (mut plan, evidence) = (state.fields().0.clone(), state.fields().1);
        ctx.emit(
            "history_retrieval_complete",
            &json!({ "turn": plan.metrics.turns, "evidence": evidence.len() }),
        )
        .await?;
        for position in 0..plan.decisions.len() {
            let need = plan.decisions[position].need.clone();
            if !self.policy.enabled {
                plan.decisions[position].reason = Reason::Disabled;
                continue;
            }
            let version = match self.source.version(&need).await {
                Ok(version) => version,
                Err(error) => {
                    plan.decisions[position].reason = Reason::Error;
                    fall_back(ctx, "judge", "search", error).await?;
                    continue;
                }
            };
            let Some((best, mut scores)) = self.best(&need, &version, evidence, ctx.now()) else {
                continue;
            };
            match &self.judge {
                Some(_) if scores.exact => plan.count_model_call(true),
                Some(model) if scores.close && !plan.refers_back => {
                    match self.consult(model, ctx, position, &need, best).await {
                        Ok((raw, cached)) => {
                            plan.count_model_call(cached);
                            (scores.raw, scores.confidence) =
                                (raw, self.policy.calibrate(raw, self.source.rules(&need)));
                        }
                        Err(error) => fall_back(ctx, "judge", "rules", error).await?,
                    }
                }
                _ => {}
            }
            plan.decisions[position].best = Some((best.id, scores));
        }
        Ok(planned::<D, S>(plan))
    }

    fn best<'a>(
        &self,
        need: &D::Need,
        version: &str,
        all: &'a [Held<D>],
        now: SystemTime,
    ) -> Option<(&'a Held<D>, Scores)> {
        let rate = |evidence: &'a Held<D>| {
            let found = self
                .source
                .compare(need, &evidence.need, evidence.found.as_ref().ok()?)?;
            Some((
                evidence,
                self.policy.score(
                    &found,
                    self.age(evidence, now)?,
                    self.source.rules(&evidence.need),
                ),
            ))
        };
        let rated = all
            .iter()
            .filter(|evidence| evidence.version == version)
            .filter_map(rate);
        rated.max_by(|(_, a), (_, b)| {
            (a.exact, a.close)
                .cmp(&(b.exact, b.close))
                .then(a.raw.total_cmp(&b.raw))
        })
    }

    async fn consult(
        &self,
        model: &Chat,
        ctx: &Context,
        key: usize,
        need: &D::Need,
        held: &Held<D>,
    ) -> NodeResult<(f64, bool)> {
        let instructions = "Judge how well the results of an earlier search would serve a new need. Reply in JSON.";
        let question = json!({ "earlier_search": self.source.describe(&held.need), "new_need": self.source.describe(need) });
        let request = Request::instruct(instructions, question.to_string()).max_tokens(50);
        match model.typed(ctx, ("judge", key), request).await? {
            (
                Sufficiency {
                    score: score @ 0.0..=1.0,
                },
                reply,
            ) => Ok((score, reply.cached)),
            (Sufficiency { score }, _) => {
                Err(format!("the model's score {score} is not between 0 and 1").into())
            }
        }
    }

    async fn tier_2<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> NodeResult<S::Update> {
        let (mut plan, evidence) = (state.fields().0.clone(), state.fields().1);
        for decision in &mut plan.decisions {
            if let Some((_, scores)) = &decision.best {
                (decision.action, decision.reason) = self.policy.decide(scores, plan.refers_back);
            } else if plan.refers_back && decision.reason == Reason::NoEvidence {
                decision.reason = Reason::EarlierResultsGone;
            }
        }
        self.all_or_nothing(&mut plan);
        // Counted and announced here, since the node that asks runs again for the answer.
        if plan.has(Action::Asked) {
            plan.metrics.asked += 1;
            ctx.emit(
                "user_confirmation_required",
                &self.question(&plan, evidence),
            )
            .await?;
        }
        Ok(planned::<D, S>(plan))
    }

    async fn tier_3<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> NodeResult<S::Update> {
        let (mut plan, evidence) = (state.fields().0.clone(), state.fields().1);
        if plan.has(Action::Asked) {
            let question = ctx.interrupt("confirm", self.question(&plan, evidence));
            let accepted = question
                .or_after(self.policy.answer_timeout, Choice::SearchNew)
                .await?
                == Choice::UsePrevious;
            plan.metrics.accepted += u64::from(accepted);
            for decision in plan
                .decisions
                .iter_mut()
                .filter(|decision| decision.action == Action::Asked)
            {
                (decision.action, decision.reason) = if accepted {
                    (Action::Reused, Reason::Accepted)
                } else {
                    (Action::Searched, Reason::Declined)
                };
            }
            self.all_or_nothing(&mut plan);
        }
        for decision @ Decision {
            need,
            action,
            reason,
            best,
        } in &plan.decisions
        {
            let event = json!({ "need": self.source.describe(need), "action": action, "reason": reason,
                "raw_confidence": best.as_ref().map_or(0.0, |(_, scores)| scores.raw), "confidence": decision.confidence() });
            ctx.emit("data_reuse_decision", &event).await?;
        }
        Ok(planned::<D, S>(plan))
    }

    fn all_or_nothing(&self, plan: &mut Plan<D::Need>) {
        if !self.policy.partial && plan.has(Action::Searched) {
            let others = plan
                .decisions
                .iter_mut()
                .filter(|decision| decision.action != Action::Searched);
            others.for_each(|decision| {
                (decision.action, decision.reason) = (Action::Searched, Reason::Disabled)
            });
        }
    }

    fn question(&self, plan: &Plan<D::Need>, evidence: &[Held<D>]) -> Confirm {
        let offer = |(decision, held): (&Decision<D::Need>, &Held<D>)| Offer {
            need: self.source.describe(&decision.need),
            earlier: self.source.describe(&held.need),
            reason: decision.reason,
            confidence: decision.confidence(),
            age_seconds: decision.age().unwrap_or_default().as_secs(),
        };
        Confirm {
            offers: plan
                .results(evidence)
                .filter(|(decision, _)| decision.action == Action::Asked)
                .map(offer)
                .collect(),
        }
    }
}

pub(super) fn planned<D: Source, S: Reusing<D>>(plan: Plan<D::Need>) -> S::Update {
    let mut update = S::Update::default();
    S::changes(&mut update).0.set(plan);
    update
}

impl<D> std::fmt::Debug for Reuse<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reuse").finish_non_exhaustive()
    }
}
