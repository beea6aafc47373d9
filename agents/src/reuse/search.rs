//! Searching for what is lacking, and tidying the evidence.

use std::time::Instant;

use stepgraph::state::Edit;
use stepgraph::{Context, Graph, NodeResult, START};

use super::nodes::planned;
use super::{Action, Evidence, Reuse, Reusing, Source, Verdict};

impl<D: Source> Reuse<D> {
    /// The subgraph `search`: one `fetch` for each need that lacks evidence, in parallel, then `recall`,
    /// which drops what has been replaced or has expired and brings the metrics up to date.
    pub fn search<S: Reusing<D>>(&self) -> stepgraph::Result<Graph<S>> {
        let mut graph = Graph::builder("search");
        let fetch = graph.node(self.node("fetch", |this, state, at, ctx| async move {
            this.fetch(&*state, at, &ctx).await
        }));
        let recall = graph.node(self.node("recall", |this, state, (), ctx| async move {
            Ok(this.recall(&*state, &ctx))
        }));
        graph.fan_out(START, fetch, |state: &S| {
            let decisions = state.fields().0.decisions.iter().enumerate();
            decisions
                .filter(|(_, decision)| decision.action == Action::Searched)
                .map(|(at, _)| at)
                .collect::<Vec<_>>()
        });
        graph.edge(START, recall).configure(recall).defer();
        graph.build()
    }

    async fn fetch<S: Reusing<D>>(
        &self,
        state: &S,
        position: usize,
        ctx: &Context,
    ) -> NodeResult<S::Update> {
        let plan = state.fields().0;
        let need = plan
            .decisions
            .get(position)
            .ok_or("the plan has changed under the search")?
            .need
            .clone();
        let (time, began) = (ctx.now(), Instant::now());
        // Taken first: if the data changes meanwhile, the evidence looks stale rather than fresh.
        let (version, found) = match self.source.version(&need).await {
            Ok(version) => (version, self.source.search(&need, ctx).await),
            Err(error) => (String::new(), Err(error)),
        };
        let found = found.map_err(|error| error.to_string());
        let evidence = Evidence {
            id: (plan.metrics.turns, position),
            need,
            found,
            time,
            took: began.elapsed(),
            version,
        };
        let mut update = S::Update::default();
        S::changes(&mut update).1.push(Edit::Upsert(vec![evidence]));
        Ok(update)
    }

    fn recall<S: Reusing<D>>(&self, state: &S, ctx: &Context) -> S::Update {
        let (plan, evidence) = state.fields();
        let mut metrics = plan.metrics;
        match plan.verdict() {
            Some(Verdict::FullReuse) => metrics.full_reuse += 1,
            Some(Verdict::PartialReuse) => metrics.partial_reuse += 1,
            Some(Verdict::NoReuse) => metrics.no_reuse += 1,
            Some(Verdict::Uncertain) | None => {}
        }
        let mut in_use = Vec::new();
        for (decision, held) in plan.results(evidence) {
            if decision.action == Action::Searched {
                metrics.source_calls += 1;
            } else {
                metrics.source_calls_avoided += 1;
                metrics.time_saved += held.took;
            }
            in_use.push(held);
        }
        let is_spent = |old: &&Evidence<_, _>| {
            let replaced = in_use
                .iter()
                .any(|new| new.found.is_ok() && new.need == old.need);
            in_use.iter().all(|held| held.id != old.id)
                && (replaced || old.found.is_err() || self.age(old, ctx.now()).is_none())
        };
        let spent: Vec<_> = evidence.iter().filter(is_spent).map(|old| old.id).collect();
        let mut update = planned::<D, S>(super::Plan {
            metrics,
            ..plan.clone()
        });
        if !spent.is_empty() {
            S::changes(&mut update).1.push(Edit::Remove(spent));
        }
        update
    }
}
