//! The subgraph that runs after the three tiers: it searches, and then tidies the evidence.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use stepgraph::state::Edit;
use stepgraph::{Context, Graph, NodeResult, START};

use super::evidence::EvidenceId;
use super::source::EvidenceOf;
use super::state::{edit_evidence, plan_update};
use super::{Action, Evidence, Metrics, Plan, Reason, Reuse, Reusing, Source, Verdict};

impl<D: Source> Reuse<D> {
    /// Builds the subgraph `search`.
    ///
    /// Its node `fetch` runs once for each need that takes a search, and these run in parallel. Its
    /// node `recall` then updates the metrics, and drops the evidence that has been replaced, has
    /// expired or records an earlier failure. It also gives the engine what is to be fetched ahead.
    pub fn search<S: Reusing<D>>(&self) -> stepgraph::Result<Graph<S>> {
        let fetch = self.node("fetch", |reuse, state, position, ctx| async move {
            reuse.fetch(&*state, position, &ctx).await
        });
        let recall = self.node("recall", |reuse, state: Arc<S>, (), ctx| async move {
            let (plan, evidence) = state.fields();
            reuse.look_ahead(plan, evidence, &ctx).await?;
            Ok(reuse.recall(&*state, &ctx))
        });

        let mut graph = Graph::builder("search");
        let fetch = graph.node(fetch);
        let recall = graph.node(recall);
        graph.fan_out(START, fetch, |state: &S| {
            let (plan, _) = state.fields();
            positions_to_search(plan)
        });
        // An edge from `fetch` would skip `recall` in a turn with no searches. Deferring it makes
        // it wait for the searches that there are.
        graph.edge(START, recall);
        graph.configure(recall).defer();
        graph.build()
    }

    /// Searches for the need at `position` in the plan, and adds the result to the evidence.
    async fn fetch<S: Reusing<D>>(
        &self,
        state: &S,
        position: usize,
        ctx: &Context,
    ) -> NodeResult<S::Update> {
        let (plan, _) = state.fields();
        let evidence = self.search_for(plan, position, ctx).await?;
        let mut update = S::Update::default();
        edit_evidence::<D, S>(&mut update, Edit::Upsert(vec![evidence]));
        Ok(update)
    }

    pub(super) async fn search_for(
        &self,
        plan: &Plan<D::Need>,
        position: usize,
        ctx: &Context,
    ) -> NodeResult<EvidenceOf<D>> {
        let Some(decision) = plan.decisions.get(position) else {
            return Err("the plan has changed under the search".into());
        };
        let id = plan.new_evidence_id(position);
        let evidence = self.search_source(decision.need.clone(), id, ctx).await;
        self.publish(&evidence, ctx).await?;
        Ok(evidence)
    }

    pub(super) async fn search_source(
        &self,
        need: D::Need,
        id: EvidenceId,
        ctx: &Context,
    ) -> EvidenceOf<D> {
        let time = ctx.now();
        let stopwatch = Instant::now();

        // The version is read before the search. If the data changes in between, the evidence then
        // looks stale, which is safer than looking fresh.
        let (version, found) = match self.source.version(&need).await {
            Ok(version) => (version, self.source.search(&need, ctx).await),
            Err(error) => (String::new(), Err(error)),
        };
        Evidence {
            id,
            need,
            found: found.map_err(|error| error.to_string()),
            time,
            took: stopwatch.elapsed(),
            version,
            borrowed: None,
            fetched_ahead: false,
        }
    }

    /// Adds the finished turn to the metrics, and drops the evidence that no turn can use again.
    fn recall<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> S::Update {
        let (plan, evidence) = state.fields();
        let mut counted = plan.clone();
        counted.metrics = metrics_after_turn(plan, evidence);
        let mut update = plan_update::<D, S>(counted);

        let obsolete = self.obsolete_evidence(plan, evidence, ctx.now());
        if !obsolete.is_empty() {
            edit_evidence::<D, S>(&mut update, Edit::Remove(obsolete));
        }
        update
    }

    /// Lists the evidence to drop. What this turn uses always stays, since the answer is still to
    /// be written from it.
    pub(super) fn obsolete_evidence(
        &self,
        plan: &Plan<D::Need>,
        evidence: &[EvidenceOf<D>],
        now: SystemTime,
    ) -> Vec<EvidenceId> {
        let in_use: Vec<_> = plan.results(evidence).map(|(_, used)| used).collect();
        let mut obsolete = Vec::new();
        for old in evidence {
            if in_use.iter().any(|used| used.id == old.id) {
                continue;
            }
            let is_replaced = in_use
                .iter()
                .any(|used| used.found.is_ok() && used.need == old.need);
            if is_replaced || old.found.is_err() || self.has_expired(old, now) {
                obsolete.push(old.id);
            }
        }
        obsolete
    }
}

fn positions_to_search<N>(plan: &Plan<N>) -> Vec<usize> {
    let mut positions = Vec::new();
    for (position, decision) in plan.decisions.iter().enumerate() {
        if decision.action == Action::Searched {
            positions.push(position);
        }
    }
    positions
}

/// Returns the plan's metrics with this turn's verdict, searches and savings added.
fn metrics_after_turn<N, F>(plan: &Plan<N>, evidence: &[Evidence<N, F>]) -> Metrics {
    let mut metrics = plan.metrics;
    match plan.verdict() {
        Some(Verdict::FullReuse) => metrics.full_reuse += 1,
        Some(Verdict::PartialReuse) => metrics.partial_reuse += 1,
        Some(Verdict::NoReuse) => metrics.no_reuse += 1,
        Some(Verdict::Uncertain) | None => {}
    }
    for (decision, used) in plan.results(evidence) {
        let is_shared = decision.reason == Reason::Shared;
        metrics.shared += u64::from(is_shared);
        if decision.action == Action::Searched {
            metrics.source_calls += 1;
        } else if is_shared && used.fetched_ahead {
            metrics.source_calls += 1;
            metrics.fetched_ahead += 1;
        } else {
            metrics.source_calls_avoided += 1;
            metrics.time_saved += used.took;
        }
    }
    metrics
}
