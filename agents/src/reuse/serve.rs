//! The three tiers and the search for a single need, with no graph around them.

use stepgraph::{Context, NodeResult};

use super::source::EvidenceOf;
use super::{Action, Decision, Evidence, Plan, Reuse, Source};

/// How [`Reuse::serve`] has served a need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Served<N, F> {
    /// Whether the source was searched, and why.
    pub decision: Decision<N>,
    /// The evidence that serves the need. If the source was searched, or the reason is
    /// [`Shared`](super::Reason::Shared), keep it for later needs.
    pub evidence: Evidence<N, F>,
    /// The positions of the earlier evidence that has been replaced or has expired.
    pub obsolete: Vec<usize>,
}

impl<D: Source> Reuse<D> {
    /// Serves one need from `earlier` evidence or by a search, as the reuse nodes would.
    ///
    /// It is for code that keeps the evidence itself, such as a tool. It may ask
    /// [`Confirm`](super::Confirm). Give each call a [scope](Context::scope) of its own, and the same
    /// evidence when the node runs again.
    pub async fn serve(
        &self,
        need: D::Need,
        mut earlier: Vec<EvidenceOf<D>>,
        ctx: &Context,
    ) -> NodeResult<Served<D::Need, D::Found>> {
        // Calls that ran in parallel have given their evidence the same id.
        for (position, evidence) in earlier.iter_mut().enumerate() {
            evidence.id.1 = position;
        }
        let mut plan = Plan::default().next([need]);
        plan.metrics.turns += earlier.iter().map(Evidence::turn).max().unwrap_or(0);

        let mut borrowed = Vec::new();
        if self.active_store().is_some() {
            let borrow = async |inner: Context| self.borrow_shared(&plan, &earlier, &inner).await;
            borrowed = ctx.compound_step("borrow", borrow).await?;
        }
        let held = earlier.len();
        let mut evidence = earlier;
        evidence.extend(borrowed);

        // The scores depend on the time, so they are recorded before the person is shown them.
        let decide = |inner: Context| {
            let evidence = &evidence;
            async move {
                let (earlier, borrowed) = evidence.split_at(held);
                self.judge_plan(&mut plan, earlier, borrowed, &inner)
                    .await?;
                self.choose_actions(&mut plan, evidence, &inner).await?;
                Ok(plan)
            }
        };
        let mut plan: Plan<D::Need> = ctx.compound_step("decide", decide).await?;
        self.confirm_plan(&mut plan, &evidence, || None, ctx)
            .await?;

        if plan.has(Action::Searched) {
            evidence.push(self.search_for(&plan, 0, &ctx.scope("search")).await?);
        }
        self.look_ahead(&plan, &evidence, ctx).await?;
        let mut obsolete = self.obsolete_evidence(&plan, &evidence, ctx.now());
        // The caller does not hold what this call has borrowed.
        obsolete.retain(|(turn, _)| *turn != plan.metrics.turns);
        let (decision, used) = plan
            .results(&evidence)
            .next()
            .ok_or("the earlier evidence has changed since it was judged")?;
        Ok(Served {
            decision: decision.clone(),
            evidence: used.clone(),
            obsolete: obsolete.into_iter().map(|(_, position)| position).collect(),
        })
    }
}
