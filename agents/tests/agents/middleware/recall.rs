//! `Remember` and `ReuseTool`.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepgraph::{Graph, ManualClock, MemoryCheckpointer, Store, async_trait};
use stepgraph_agents::memory::{self, Memory, recollect};
use stepgraph_agents::reuse::{Choice, Confirm, Match, Reuse, Rules, Source};

use super::support::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn what_bears_on_the_message_is_sent_in_place_of_the_earlier_turns() -> Result {
    let (stored, model) = (Stored::default(), calling_once([("look", json!({}))]));
    let memory = Memory::new("travel")
        .budget(memory::Budget::new(10, 30, 0))
        .counter(|text| text.split_whitespace().count());
    let agent = agent(&model).tool(Ran::default().tool("look", Ok("seen")).needs_approval());
    let agent = agent.with(Remember::new(memory));
    let mut messages = vec![Message::user("We land in Oslo on Friday.")];
    messages.extend((0..200).map(|number| Message::assistant(format!("filler {number}"))));
    messages.push(Message::user("When do we land?"));
    stored
        .under(&agent)
        .start(Dialogue::update().messages(messages))
        .await?;
    let done = stored
        .answer::<ApproveCall>(&agent, Approval::Approve)
        .await?;

    let sent = last_request(&model).messages;
    assert!(sent[0].content.contains("Friday") && !sent[0].content.contains("filler 100"));
    assert_eq!(sent[0].content, model.requests()[0].messages[0].content);
    assert_eq!(texts(&sent[1..]), ["When do we land?", "", "seen"]);
    assert_eq!(done.state().messages.len(), 205);
    Ok(())
}

#[tokio::test]
async fn a_fact_reaches_only_its_users_other_threads_until_it_is_withdrawn() -> Result {
    let (store, checkpointer) = (
        Store::new(MemoryCheckpointer::new()),
        MemoryCheckpointer::new(),
    );
    let say = async |model: &Scripted, thread: &str, text: &str| {
        let remember = Remember::new(Memory::new("travel").counter(str::len));
        let remember = remember.user(|_, ctx| ctx.thread().split('/').next().map(String::from));
        let agent = agent(model)
            .with(Redact::new().replace(Detector::email()))
            .with(remember);
        let graph = agent
            .build("agent")?
            .with_checkpointer(checkpointer.clone());
        graph
            .with_store(store.clone())
            .thread(thread)
            .start(said(text))
            .await?;
        Result::Ok(last_request(model).messages.remove(0).content)
    };
    let noting = |fact| calling_once([("remember", json!({ "topic": "diet", "fact": fact }))]);

    say(&noting("Eats no nuts."), "ada/1", "Book Oslo.").await?;
    let recalled = say(&saying("ok"), "ada/2", "Oslo mail goes to ada@example.com").await?;
    assert!(
        recalled.contains("Eats no nuts.") && recalled.contains("Book Oslo."),
        "{recalled}"
    );
    assert!(
        !say(&saying("ok"), "bo/1", "Dinner?")
            .await?
            .contains("nuts")
    );

    say(&noting(""), "ada/2", "Forget my diet.").await?;
    let kept = recollect(&store, "ada").await?;
    assert!(kept.facts.is_empty());
    let kept = format!("{kept:?}");
    assert!(
        kept.contains("[redacted email]") && !kept.contains("ada@"),
        "{kept}"
    );
    Ok(())
}

#[tokio::test]
async fn a_thread_does_not_pass_to_another_user() -> Result {
    let checkpointer = MemoryCheckpointer::new();
    let say = async |model: &Scripted, user: Option<&'static str>| {
        let remember = Remember::new(Memory::new("travel").counter(str::len));
        let agent = agent(model).with(remember.user(move |_, _| user.map(String::from)));
        let graph = agent.build("agent")?.with_store(checkpointer.store());
        let thread = graph.with_checkpointer(checkpointer.clone()).thread("t");
        thread.start(said("I take warfarin")).await.map(drop)
    };
    say(&saying("ok"), Some("ada")).await?;
    say(&saying("ok"), None).await?;
    let model = saying("ok");
    let error = say(&model, Some("bo")).await.unwrap_err();
    assert!(error.to_string().contains("another user"), "{error}");
    assert!(model.requests().is_empty());
    Ok(())
}

#[derive(Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
struct Parcel {
    kilos: f64,
}

/// Notes the weight of each parcel that it has quoted.
#[derive(Default)]
struct Carriers(Mutex<Vec<f64>>);

#[async_trait]
impl Source for Carriers {
    type Need = Parcel;
    type Found = f64;

    fn rules(&self, _: &Parcel) -> Rules {
        Rules::lasting(HOUR)
    }

    fn describe(&self, parcel: &Parcel) -> String {
        format!("{} kg", parcel.kilos)
    }

    fn compare(&self, need: &Parcel, earlier: &Parcel, _: &f64) -> Option<Match> {
        Match::new(3)
            .likeness(0.5, 1.0)
            .amount(0.3, need.kilos, earlier.kilos, 0.2)
    }

    async fn search(&self, parcel: &Parcel, _: &Context) -> Result<f64> {
        self.0.lock().push(parcel.kilos);
        match parcel.kilos {
            0.0 => Err("no such parcel".into()),
            kilos => Ok(kilos * 4.0),
        }
    }
}

#[derive(Default)]
struct Shop {
    carriers: Arc<Carriers>,
    clock: ManualClock,
    checkpointer: MemoryCheckpointer,
}

impl Shop {
    /// A new graph whose model asks for a quote for each weight.
    fn graph(&self, weights: &[f64]) -> Graph<Dialogue> {
        let calls = weights
            .iter()
            .map(|kilos| ("quote", json!({ "kilos": kilos })));
        let reuse = Reuse::<Carriers>::new(self.carriers.clone());
        let agent = agent(&calling_once(calls.collect::<Vec<_>>()));
        let graph = agent
            .with(ReuseTool::new("quote", "Quotes", reuse))
            .build("shop")
            .unwrap();
        graph
            .with_clock(self.clock.clone())
            .with_checkpointer(self.checkpointer.clone())
    }

    async fn quote(&self, weights: &[f64]) -> Result<Outcome<Dialogue>> {
        Ok(self.graph(weights).thread("t").start(said("quote")).await?)
    }

    fn searches(&self) -> usize {
        self.carriers.0.lock().len()
    }
}

#[tokio::test]
async fn results_are_reused_until_they_expire_and_failures_are_not() -> Result {
    let shop = Shop::default();
    shop.quote(&[10.0, 50.0, 0.0]).await?;
    let done = shop.quote(&[50.0, 10.0, 0.0]).await?;
    assert_eq!(
        results(&done.state().messages)[3..],
        ["200.0", "40.0", "no such parcel"]
    );
    assert_eq!(shop.searches(), 4);

    shop.clock.advance(HOUR);
    let done = shop.quote(&[10.0]).await?;
    assert_eq!(shop.searches(), 5);
    let slots = done.state().slots.values();
    assert_eq!(slots.filter(|value| !value.is_null()).count(), 1);
    Ok(())
}

#[tokio::test]
async fn a_similar_search_asks_once_and_the_model_is_told_what_it_got() -> Result {
    for (choice, expected, searches) in [
        (Choice::UsePrevious, "{\"kilos\":10.0}:\n40.0", 1),
        (Choice::SearchNew, "44.0", 2),
    ] {
        let shop = Shop::default();
        shop.quote(&[10.0]).await?;
        let question = shop.quote(&[11.0]).await?.status().question::<Confirm>()?;
        shop.clock.advance(Duration::from_secs(5));
        let done = shop
            .graph(&[])
            .thread("t")
            .resume(question.answer(choice))
            .await?;
        assert!(done.is_done() && results(&done.state().messages)[1].ends_with(expected));
        assert_eq!(shop.searches(), searches);
    }
    Ok(())
}
