//! A real server: llama.cpp under `scripts/with-local-model`. Its model is too small to judge answers by.

use stepgraph::{Event, Graph, Topic};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::model::{
    Chat, Embedder, Message, ModelErrorKind, Provider, Request, StopReason,
};

use super::support::send;
use crate::agent::{halve, results, said};
use crate::support::Result;

/// llama.cpp speaks three of the wires.
const NAMES: [&str; 3] = ["local", "anthropic::local", "openai_resp::local"];

fn chat_model(name: &str) -> Result<Provider> {
    Ok(Provider::new(name)?.url(&std::env::var("STEPGRAPH_TEST_CHAT")?))
}

fn embedder() -> Result<Provider> {
    Ok(Provider::new("local")?.url(&std::env::var("STEPGRAPH_TEST_EMBED")?))
}

fn agent(name: &str) -> Result<Agent> {
    let agent = Agent::new(Chat::new(chat_model(name)?));
    Ok(agent.request(|request| {
        request.temperature = Some(0.0);
        request.max_tokens = Some(100);
    }))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_streams() -> Result {
    for name in NAMES {
        let graph = agent(name)?.build("agent")?;
        let mut events = graph.run(said("Say hello.")).stream(&[Topic::Tokens]);
        let mut pieces = Vec::new();
        let mut last = None;
        while let Some(event) = events.next().await {
            match event? {
                Event::Token { text, .. } => pieces.push(text),
                Event::End(end) => last = Some(end.state().clone()),
                _ => {}
            }
        }
        let state = last.ok_or("the run did not end")?;
        assert!(
            pieces.len() > 1 && state.usage.output > 0,
            "{name}: {state:?}"
        );
        assert_eq!(state.messages[1].content, pieces.concat(), "{name}");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_calls_a_tool_and_answers() -> Result {
    for name in NAMES {
        let agent = agent(name)?.instructions("Call a tool. Begin your reply with <tool_call>.");
        let graph = agent.tools([halve()]).max_rounds(2).build("agent")?;
        let outcome = graph.run(said("Use the tool halve with n = 8.")).await?;
        let messages = &outcome.state().messages;
        assert_eq!(results(messages), ["4"], "{name}: {messages:?}");
        assert!(messages.last().unwrap().tool_calls.is_empty());
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_gives_an_agents_typed_result() -> Result {
    #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    struct Verdict {
        even: bool,
    }
    let agent = agent("local")?.tools([halve()]).output::<Verdict>();
    let outcome = agent
        .max_rounds(1)
        .build("agent")?
        .run(said("Is 4 even?"))
        .await?;
    assert!(outcome.state().output::<Verdict>().is_ok());
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_answers_a_thread_that_outgrew_its_context() -> Result {
    let agent = agent("local")?.request(|request| {
        request.max_tokens = Some(5);
        request.accept_incomplete = true;
    });
    let messages = [
        Message::user("word ".repeat(2500)),
        Message::assistant("Noted."),
        Message::user("Say hello."),
    ];
    let outcome = agent
        .build("agent")?
        .run(Dialogue::update().messages(messages))
        .await?;
    let state = outcome.state();
    assert_eq!(state.messages.len(), 4);
    assert!((1..2048).contains(&state.usage.input), "{:?}", state.usage);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_follows_a_schema() -> Result {
    #[derive(serde::Deserialize, schemars::JsonSchema, Debug)]
    enum Parity {
        /// It can be halved.
        Even,
        /// It cannot.
        Odd,
    }
    let chat = Chat::new(chat_model("local")?);
    let mut graph = Graph::<Dialogue>::builder("typed");
    let node = graph.node_fn("typed", move |_, ctx| {
        let chat = chat.clone();
        async move {
            let request = Request::instruct("Classify the number.", "4").max_tokens(40);
            let (parity, _) = chat.typed::<Parity>(&ctx, "parity", request).await?;
            Ok(said(&format!("{parity:?}")))
        }
    });
    graph.sequence([node]);
    assert!(graph.build()?.run(Dialogue::update()).await?.is_done());
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_reports_an_overlong_prompt_and_a_cut_reply() -> Result {
    let overlong = "word ".repeat(5000);
    for name in NAMES {
        let request = Request::new([Message::user(&overlong)]);
        let error = send(&chat_model(name)?, &request).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::ContextLength, "{error}");
    }
    for name in NAMES {
        let request = Request::instruct("Be wordy.", "Tell a long story.").max_tokens(3);
        let reply = send(&chat_model(name)?, &request).await?;
        assert_eq!(
            reply.message.stop_reason,
            Some(StopReason::Length),
            "{name}"
        );
    }
    assert!(embedder()?.embed(&[overlong]).await.is_err());
    Ok(())
}

#[cfg(feature = "estate")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_serves_the_estate_assistant() -> Result {
    use crate::estate::support::Talk;

    let chat = Chat::new(chat_model("local")?)
        .time_limit(std::time::Duration::from_secs(20))
        .attempts(1);
    let embedder = embedder()?;
    let mut talk = Talk::new(|settings| {
        settings.model = Some(chat);
        settings.clock = None;
        settings.embed_with("local", embedder);
    });
    assert_eq!(
        talk.ask("전세금 인상 한도는?").await?.articles[0].article,
        "제7조"
    );
    let mut events = talk.events.iter();
    assert!(
        events.all(|(_, data)| data["stage"] != "statute_search"),
        "{:?}",
        talk.events
    );
    let market = talk.ask("강남구 시세").await?.market;
    assert_eq!(market, Talk::sample().ask("강남구 시세").await?.market);
    Ok(())
}
