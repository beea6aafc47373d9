//! Inexact matches: the model, the embedder and the person's answers.

use parking_lot::Mutex;
use stepgraph::async_trait;
use stepgraph_agents::model::{Chat, Embedder, Message, Scripted};

use super::rig::*;

const FIRST: &[(&str, f64)] = &[("Oslo", 10.0), ("Rome", 10.0), ("Bern", 10.0)];
const NEAR: &[(&str, f64)] = &[("Oslo", 11.0), ("Rome", 10.0), ("Bern", 11.0)];

fn model(reply: &'static str) -> Scripted {
    Scripted::from_fn(move |_| Ok(Message::assistant(reply)))
}

#[tokio::test]
async fn one_model_call_judges_all_the_inexact_needs_of_a_turn() -> Result {
    // The policy's score stands if the reply has too few scores, or one out of range.
    for (reply, last) in [
        (r#"{"scores": [0.9, 0.1]}"#, Action::Searched),
        (r#"{"scores": [0.1]}"#, Action::Asked),
        (r#"{"scores": [7, 0.1]}"#, Action::Asked),
    ] {
        let model = model(reply);
        let rig = Rig::new(|reuse, _| reuse.judge(Chat::new(model.clone())));
        rig.ask("t", FIRST).await?;
        assert_eq!(
            rig.ask("t", NEAR).await?.actions(),
            [Action::Asked, Action::Reused, last]
        );
        rig.answer("t", Choice::UsePrevious).await?;
        assert_eq!(model.requests().len(), 1);
    }
    Ok(())
}

/// Finds only the new parcel to Bern unlike the rest.
#[derive(Default)]
struct Vectors {
    calls: Mutex<usize>,
    is_broken: bool,
}

#[async_trait]
impl Embedder for Vectors {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        *self.calls.lock() += 1;
        let vector = |text: &String| match &**text {
            _ if self.is_broken => vec![0.0, 0.0],
            "Some(11.0) kg to Bern" => vec![0.0, 1.0],
            _ => vec![1.0, 0.0],
        };
        Ok(texts.iter().map(vector).collect())
    }
}

#[tokio::test]
async fn an_embedder_judges_in_one_call_and_the_model_only_if_it_fails() -> Result {
    for is_broken in [false, true] {
        let model = model(r#"{"scores": [0.9, 0.1]}"#);
        let vectors = Arc::new(Vectors {
            is_broken,
            ..Vectors::default()
        });
        let rig = Rig::new(|reuse, _| {
            reuse
                .judge(Chat::new(model.clone()))
                .judge_by_embeddings(vectors.clone())
        });
        rig.ask("t", FIRST).await?;
        assert_eq!(
            rig.ask("t", NEAR).await?.actions(),
            [Action::Asked, Action::Reused, Action::Searched]
        );
        assert_eq!(*vectors.calls.lock(), 1);
        assert_eq!(model.requests().len(), usize::from(is_broken));
    }
    Ok(())
}

#[tokio::test]
async fn acceptances_raise_the_confidence_but_pass_no_gate_and_skip_no_question() -> Result {
    let rig = Rig::new(|reuse, _| reuse);
    rig.ask("t", &[("Oslo", 10.0)]).await?;
    let mut confidences = Vec::new();
    for _ in 0..10 {
        let shop = rig.ask("t", &[("Oslo", 11.0)]).await?;
        assert_eq!(shop.actions(), [Action::Asked]);
        confidences.push(shop.confidence());
        rig.answer("t", Choice::UsePrevious).await?;
    }
    assert!(confidences.is_sorted() && confidences[0] < confidences[1]);
    assert_eq!(confidences[9], 0.89);
    assert_eq!(
        rig.ask("t", &[("Oslo", 13.0)]).await?.reason(),
        Reason::NoEvidence
    );
    Ok(())
}

/// Asks about a new place twice, with weights that differ a little.
async fn offer(rig: &Rig, thread: &str, to: &str) -> Result<Shop> {
    rig.ask(thread, &[(to, 10.0)]).await?;
    rig.ask(thread, &[(to, 11.0)]).await
}

#[tokio::test]
async fn refusals_end_the_offers_of_their_kind_in_their_thread_for_a_while() -> Result {
    let rig = Rig::new(|reuse, _| reuse);
    for to in ["a", "b", "c", "d"] {
        offer(&rig, "t", to).await?;
        rig.answer("t", Choice::SearchNew).await?;
    }
    assert_eq!(offer(&rig, "t", "e").await?.reason(), Reason::LowConfidence);
    assert_eq!(offer(&rig, "t", "home").await?.actions(), [Action::Asked]);
    assert_eq!(offer(&rig, "other", "e").await?.actions(), [Action::Asked]);
    rig.clock.advance(7 * 24 * HOUR);
    assert_eq!(offer(&rig, "t", "f").await?.actions(), [Action::Asked]);
    Ok(())
}

#[tokio::test]
async fn silence_teaches_nothing() -> Result {
    let rig = Rig::new(|reuse, _| reuse);
    let before = offer(&rig, "t", "a").await?.confidence();
    rig.clock.advance(Duration::from_secs(30));
    let outcome = rig.graph.thread("t").proceed().await?;
    assert_eq!(outcome.state().reason(), Reason::Declined);
    assert_eq!(offer(&rig, "t", "b").await?.confidence(), before);
    Ok(())
}
