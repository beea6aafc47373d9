//! All three tiers of reuse for a shop's freight quotes: the same parcel is not quoted twice, a
//! similar one takes a question, and any other is searched for.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepgraph::{
    Context, Graph, MemoryCheckpointer, NodeResult, Outcome, START, State, async_trait, node,
};
use stepgraph_agents::reuse::{
    Changes, Choice, Confirm, Evidence, Match, Plan, Reuse, Reusing, Rules, Source,
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Parcel {
    to: String,
    kilos: f64,
}

/// Each carrier's price.
type Quotes = Vec<f64>;

struct Carriers;

#[async_trait]
impl Source for Carriers {
    type Need = Parcel;
    type Found = Quotes;

    fn rules(&self, _: &Parcel) -> Rules {
        Rules::lasting(Duration::from_secs(3600))
    }

    fn describe(&self, parcel: &Parcel) -> String {
        format!("{} kg to {}", parcel.kilos, parcel.to)
    }

    fn compare(&self, need: &Parcel, earlier: &Parcel, quotes: &Quotes) -> Option<Match> {
        Match::new(quotes.len())
            .likeness(0.5, 1.0)
            .amount(0.3, need.kilos, earlier.kilos, 0.2)
            .filter(|_| need.to == earlier.to)
    }

    async fn search(&self, parcel: &Parcel, _: &Context) -> NodeResult<Quotes> {
        Ok(vec![4.0 * parcel.kilos, 9.0 + 3.0 * parcel.kilos, 60.0])
    }
}

#[derive(State, Clone, Default)]
struct Shop {
    parcel: Parcel,
    plan: Plan<Parcel>,
    #[state(upsert)]
    evidence: Vec<Evidence<Parcel, Quotes>>,
}

impl Reusing<Carriers> for Shop {
    fn fields(&self) -> (&Plan<Parcel>, &[Evidence<Parcel, Quotes>]) {
        (&self.plan, &self.evidence)
    }

    fn changes(update: &mut ShopUpdate) -> Changes<'_, Parcel, Quotes> {
        (&mut update.plan, &mut update.evidence)
    }
}

#[node]
async fn plan_needs(shop: &Shop) -> NodeResult<ShopUpdate> {
    Ok(Shop::update().plan(shop.plan.next([shop.parcel.clone()])))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let reuse = Reuse::new(Carriers);
    let mut graph = Graph::builder("freight");
    let plan = graph.node(PlanNeeds);
    let tiers = reuse.tiers(&mut graph);
    let search = graph.node(reuse.search()?);
    graph
        .edge(START, plan)
        .edge(plan, tiers.first)
        .edge(tiers.last, search);
    let thread = graph
        .build()?
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("shop");

    for (to, kilos) in [
        ("Oslo", 10.0),
        ("Oslo", 10.0),
        ("Oslo", 11.0),
        ("Lima", 10.0),
    ] {
        let mut outcome = thread
            .start(Shop::update().parcel(Parcel {
                to: to.into(),
                kilos,
            }))
            .await?;
        if let Outcome::Interrupted(paused) = &outcome {
            let question = paused.question::<Confirm>()?;
            println!(
                "Will the quotes for {} do? Yes.",
                question.offers[0].earlier
            );
            outcome = thread.resume(question.answer(Choice::UsePrevious)).await?;
        }
        let shop = outcome.state();
        for (decision, evidence) in shop.plan.results(&shop.evidence) {
            println!(
                "{kilos} kg to {to}: {:?} ({:?}), {:?}",
                decision.action, decision.reason, evidence.found
            );
        }
    }
    Ok(())
}
