//! Searches that no turn waits for: refreshing popular evidence, and fetching likely needs.
//!
//! Both are runs that an engine has accepted, so they outlast a crash. Each public need has one
//! thread, on which its runs take turns, and a run does nothing if the shared store is fresh by then. The
//! results go in the shared store only, where a later turn finds them through the usual gates.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::json;
use stepgraph::{Context, Engine, Error, ErrorKind, NodeResult, Workflow};

use super::evidence::SHARED_ID;
use super::nodes::Fetcher;
use super::shared_store::SharedStore;
use super::source::EvidenceOf;
use super::{Plan, Reuse, Source};
use crate::digest::digest;
use crate::fall_back;

/// The most needs that are fetched ahead for one need of a turn.
const MAX_LIKELY: usize = 4;

/// A likely need is given to the engine at most this many times in one lifetime of its evidence.
const OFFERS_PER_LIFETIME: u32 = 8;

/// The input of a run that fetches ahead. The engine stores it.
#[derive(Clone, Serialize, Deserialize)]
struct Job<N> {
    need: N,
    /// Shared evidence that is younger than this takes no search.
    refresh_age: Duration,
}

impl<D: Source> Reuse<D> {
    /// Refreshes shared evidence that is used often before it expires, and fetches the
    /// [likely next](Source::likely_next) needs before they are asked for.
    ///
    /// It adds a workflow called `name` to `engine`, which you must [run](Engine::run). Give
    /// the engine its clock first. It fails unless [`share`](Self::share) has been called.
    pub fn fetch_ahead(self, name: &str, engine: &mut Engine) -> stepgraph::Result<Self> {
        let Some(store) = self.store.clone() else {
            let message = "fetching ahead needs a store; call `share` first";
            return Err(Error::new(ErrorKind::Usage, message));
        };
        let reuse = Arc::new(self.copy());
        let workflow = Workflow::new(name, move |job: Job<D::Need>, ctx| {
            let reuse = reuse.clone();
            let store = store.clone();
            async move {
                let fetch = |inner: Context| async move {
                    // A failure ends only this run. The turn that has the need will search itself.
                    let fetched = reuse.fetch_unless_fresh(&store, job, &inner).await;
                    if let Err(error) = &fetched {
                        tracing::warn!(%error, "cannot fetch ahead");
                    }
                    Ok(fetched.map_err(|error| error.to_string()))
                };
                Ok(ctx.compound_step("fetch", fetch).await?)
            }
        })?;
        *engine = engine.clone().graph(workflow);
        let fetcher = Fetcher {
            engine: engine.clone(),
            graph: name.into(),
        };
        Ok(Self {
            fetcher: Some(fetcher),
            ..self
        })
    }

    /// Returns whether it searched.
    async fn fetch_unless_fresh(
        &self,
        store: &SharedStore,
        Job { need, refresh_age }: Job<D::Need>,
        ctx: &Context,
    ) -> NodeResult<bool> {
        let version = self.source.version(&need).await?;
        // An item that cannot be read counts as missing, so that it is replaced.
        let held: Option<EvidenceOf<D>> = store.get(&need).await.unwrap_or_default();
        if let Some(held) = held
            && held.version == version
            && held.age(ctx.now()) < refresh_age
        {
            return Ok(false);
        }
        let lifetime = self.source.rules(&need).lifetime;
        let mut evidence = self.search_source(need, SHARED_ID, ctx).await;
        if let Err(error) = evidence.found {
            return Err(error.into());
        }
        evidence.fetched_ahead = true;
        store.put(&evidence, lifetime).await?;
        Ok(true)
    }

    /// Gives the engine the work that this turn's results call for.
    pub(super) async fn look_ahead(
        &self,
        plan: &Plan<D::Need>,
        evidence: &[EvidenceOf<D>],
        ctx: &Context,
    ) -> NodeResult<()> {
        let (Some(fetcher), Some(store)) = (&self.fetcher, self.active_store()) else {
            return Ok(());
        };
        let results: Vec<_> = plan.results(evidence).collect();
        for (position, (decision, used)) in results.into_iter().enumerate() {
            if used.found.is_err() {
                continue;
            }
            let use_id = ctx.idempotency_key(("use", position));
            let now = ctx.now();
            let scheduled = async {
                self.refresh_if_popular(fetcher, store, used, use_id, now)
                    .await?;
                self.fetch_likely(fetcher, &decision.need, now).await
            };
            if let Err(error) = scheduled.await {
                fall_back(ctx, "fetch_ahead", "search", error).await?;
            }
        }
        Ok(())
    }

    /// One refresh is set for each search. The next takes new uses, so refreshing ends with demand.
    async fn refresh_if_popular(
        &self,
        fetcher: &Fetcher,
        store: &SharedStore,
        used: &EvidenceOf<D>,
        use_id: String,
        now: SystemTime,
    ) -> NodeResult<()> {
        let Some(need) = self.shareable(&used.need) else {
            return Ok(());
        };
        let lifetime = self.source.rules(&need).lifetime;
        let enough = self.policy.refresh_uses;
        let is_popular = store
            .count_use(&need, use_id, now, lifetime, enough)
            .await?;
        if is_popular && let Some(due) = used.time.checked_add(self.refresh_age(&need)) {
            let run = format!("refresh-{}", digest(&used.time)?);
            self.submit(fetcher, &need, run, due).await?;
        }
        Ok(())
    }

    async fn fetch_likely(
        &self,
        fetcher: &Fetcher,
        need: &D::Need,
        now: SystemTime,
    ) -> NodeResult<()> {
        for likely in self.source.likely_next(need).into_iter().take(MAX_LIKELY) {
            let Some(likely) = self.shareable(&likely) else {
                continue;
            };
            let version = self.source.version(&likely).await?;
            let period = self.source.rules(&likely).lifetime / OFFERS_PER_LIFETIME;
            let elapsed = now.duration_since(SystemTime::UNIX_EPOCH)?;
            let periods = elapsed.as_secs() / period.as_secs().max(1);
            let run = format!("likely-{}", digest(&(version, periods))?);
            self.submit(fetcher, &likely, run, now).await?;
        }
        Ok(())
    }

    /// The engine ignores a second run with the same id, so a turn that runs again adds nothing.
    async fn submit(
        &self,
        fetcher: &Fetcher,
        need: &D::Need,
        run_id: String,
        due: SystemTime,
    ) -> NodeResult<()> {
        let Fetcher { engine, graph } = fetcher;
        let thread = format!("{graph}-{}", digest(need)?);
        let job = Job {
            need,
            refresh_age: self.refresh_age(need),
        };
        let input = json!({ "input": serde_json::to_value(job)? });
        let run = engine.get(graph)?.thread(&thread).start(input);
        engine.accept(run).id(run_id).at(due).await?;
        Ok(())
    }

    /// Returns the public form of `need`, if it has one whose evidence lasts.
    fn shareable(&self, need: &D::Need) -> Option<D::Need> {
        let public = self.source.public(need)?;
        let lifetime = self.source.rules(&public).lifetime;
        (!lifetime.is_zero()).then_some(public)
    }

    fn refresh_age(&self, need: &D::Need) -> Duration {
        let lifetime = self.source.rules(need).lifetime;
        let seconds = lifetime.as_secs_f64() * self.policy.refresh_age;
        Duration::try_from_secs_f64(seconds).map_or(lifetime, |age| age.min(lifetime))
    }
}
