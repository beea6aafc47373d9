//! A source that counts its searches, and a graph of the reuse nodes around it.

pub(crate) use std::sync::Arc;
pub(crate) use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Graph, ManualClock, Outcome, START, State, async_trait};
pub(crate) use stepgraph::{MemoryCheckpointer, Store};
pub(crate) use stepgraph_agents::reuse::{Action, Choice, Reason, Reuse};
use stepgraph_agents::reuse::{Changes, Confirm, Evidence, Match, Plan, Reusing, Rules, Source};

pub(crate) use crate::support::Result;

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// The weight is the person's own figure, and a parcel to `home` is private altogether.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parcel {
    to: String,
    kilos: Option<f64>,
}

#[derive(Default)]
pub(crate) struct Carriers {
    pub searched: Mutex<Vec<String>>,
    pub version: Mutex<String>,
    pub is_down: Mutex<bool>,
}

#[async_trait]
impl Source for Carriers {
    type Need = Parcel;
    type Found = String;

    fn rules(&self, _: &Parcel) -> Rules {
        Rules::lasting(100 * HOUR)
    }

    fn describe(&self, parcel: &Parcel) -> String {
        format!("{:?} kg to {}", parcel.kilos, parcel.to)
    }

    fn compare(&self, need: &Parcel, earlier: &Parcel, _: &String) -> Option<Match> {
        if !need.to.starts_with(&earlier.to) {
            return None;
        }
        match need.kilos.zip(earlier.kilos) {
            Some((now, then)) => Match::new(3).amount(1.0, now, then, 0.2),
            None => Some(Match::new(3)),
        }
    }

    async fn search(&self, parcel: &Parcel, _: &Context) -> Result<String> {
        self.searched.lock().push(parcel.to.clone());
        if *self.is_down.lock() {
            return Err("the carriers are down".into());
        }
        Ok(format!("rates to {}", parcel.to))
    }

    async fn version(&self, _: &Parcel) -> Result<String> {
        Ok(self.version.lock().clone())
    }

    fn public(&self, parcel: &Parcel) -> Option<Parcel> {
        (parcel.to != "home").then(|| any_parcel(&parcel.to))
    }

    fn wider(&self, parcel: &Parcel) -> Vec<Parcel> {
        Vec::from_iter(parcel.to.split_once('/').map(|(city, _)| any_parcel(city)))
    }

    fn likely_next(&self, parcel: &Parcel) -> Vec<Parcel> {
        match &*parcel.to {
            "Lima" => vec![any_parcel("Cusco"), any_parcel("home")],
            _ => Vec::new(),
        }
    }

    fn kind(&self, parcel: &Parcel) -> &str {
        if parcel.to == "home" {
            "home"
        } else {
            "abroad"
        }
    }
}

fn any_parcel(to: &str) -> Parcel {
    Parcel {
        to: to.into(),
        kilos: None,
    }
}

#[derive(State, Clone, Default)]
pub(crate) struct Shop {
    parcels: Vec<Parcel>,
    refers_back: bool,
    pub plan: Plan<Parcel>,
    #[state(upsert)]
    pub evidence: Vec<Evidence<Parcel, String>>,
}

impl Reusing<Carriers> for Shop {
    fn fields(&self) -> (&Plan<Parcel>, &[Evidence<Parcel, String>]) {
        (&self.plan, &self.evidence)
    }

    fn changes(update: &mut ShopUpdate) -> Changes<'_, Parcel, String> {
        (&mut update.plan, &mut update.evidence)
    }
}

impl Shop {
    pub(crate) fn reason(&self) -> Reason {
        self.plan.decisions()[0].reason
    }

    pub(crate) fn actions(&self) -> Vec<Action> {
        let decisions = self.plan.decisions().iter();
        decisions.map(|decision| decision.action).collect()
    }

    pub(crate) fn confidence(&self) -> f64 {
        self.plan.decisions()[0].confidence()
    }
}

pub(crate) struct Rig {
    pub carriers: Arc<Carriers>,
    pub clock: ManualClock,
    pub graph: Graph<Shop>,
    pub refers_back: bool,
}

impl Rig {
    pub(crate) fn new(
        adjust: impl FnOnce(Reuse<Carriers>, &ManualClock) -> Reuse<Carriers>,
    ) -> Self {
        let carriers = Arc::new(Carriers::default());
        let clock = ManualClock::default();
        let reuse = adjust(Reuse::new(carriers.clone()), &clock);
        let mut graph = Graph::<Shop>::builder("freight");
        let plan = graph.node_fn("plan", |shop, _| async move {
            let plan = shop.plan.next(shop.parcels.clone());
            Ok(Shop::update().plan(plan.referring_back(shop.refers_back)))
        });
        let tiers = reuse.tiers(&mut graph);
        let search = graph.node(reuse.search().unwrap());
        graph
            .edge(START, plan)
            .edge(plan, tiers.first)
            .edge(tiers.last, search);
        let graph = graph
            .build()
            .unwrap()
            .with_checkpointer(MemoryCheckpointer::new());
        Self {
            carriers,
            graph: graph.with_clock(clock.clone()),
            clock,
            refers_back: false,
        }
    }

    pub(crate) fn sharing(store: &Store) -> Self {
        Self::new(|reuse, _| reuse.share(store.clone()))
    }

    pub(crate) async fn ask(&self, thread: &str, parcels: &[(&str, f64)]) -> Result<Shop> {
        let parcel = |&(to, kilos): &(&str, f64)| Parcel {
            to: to.into(),
            kilos: Some(kilos),
        };
        let parcels: Vec<_> = parcels.iter().map(parcel).collect();
        let input = Shop::update()
            .parcels(parcels)
            .refers_back(self.refers_back);
        let outcome = self
            .graph
            .thread(thread)
            .start(input)
            .discard_pending()
            .await?;
        Ok(outcome.state().clone())
    }

    pub(crate) async fn answer(&self, thread: &str, choice: Choice) -> Result<Shop> {
        let thread = self.graph.thread(thread);
        let answer = thread.status().await?.question::<Confirm>()?.answer(choice);
        match thread.resume(answer).await? {
            Outcome::Done(status) => Ok(status.state().clone()),
            _ => Err("the turn did not end".into()),
        }
    }

    pub(crate) fn searched(&self) -> Vec<String> {
        self.carriers.searched.lock().clone()
    }
}
