//! The wire: faults against a mock on loopback, and the real thing against `scripts/with-local-model`.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use stepgraph::{Checkpointer, Event, Graph, MemoryCheckpointer, Topic};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::{Chat, Embedder, Message, Model, Provider, Request, Role, Tokens};

use crate::agent::{halve, said};
#[cfg(feature = "estate")]
use crate::estate::support::Talk;
use crate::support::*;

const KEY: &str = "sk-very-secret";

fn hello() -> Response {
    let chunks = [
        json!({ "choices": [{ "delta": { "content": "Hel" } }] }),
        json!({ "choices": [{ "delta": { "content": "lo" }, "finish_reason": "stop" }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 3, "completion_tokens": 2 } }),
    ];
    let body: String = chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect();
    (
        [("content-type", "text/event-stream")],
        body + "data: [DONE]\n\n",
    )
        .into_response()
}

fn refusal(status: u16, retry_after: &'static str) -> Response {
    (
        axum::http::StatusCode::from_u16(status).unwrap(),
        [("retry-after", retry_after)],
        format!("bad key {KEY}"),
    )
        .into_response()
}

/// Gives the responses in order and then hangs. Returns the model, and the paths that were asked for.
async fn mock(name: &str, responses: Vec<Response>) -> Result<(Provider, Arc<Mutex<Vec<String>>>)> {
    let (responses, paths) = (
        Arc::new(Mutex::new(responses.into_iter())),
        Arc::<Mutex<Vec<String>>>::default(),
    );
    let seen = paths.clone();
    let respond = move |uri: axum::http::Uri| async move {
        seen.lock().push(uri.path().into());
        let response = responses.lock().next();
        if let Some(response) = response {
            response
        } else {
            std::future::pending().await
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(respond)).into_future());
    Ok((Provider::new(name)?.url(&url).key(KEY), paths))
}

fn agent(chat: Chat) -> Graph<Dialogue> {
    Agent::new(chat).build("agent").unwrap()
}

#[tokio::test]
async fn passing_faults_are_retried_after_the_wait_that_is_asked_for() -> Result {
    let cut = (
        [("content-type", "text/event-stream")],
        "data: {\"choices\":[{\"delta\":{\"content\":\"He\"}}]}\n\n",
    )
        .into_response();
    let (model, paths) = mock(
        "any",
        vec![refusal(429, "7"), refusal(503, "0"), cut, hello()],
    )
    .await?;
    let error = model
        .reply(&Request::new([Message::user("Hi")]), Tokens::default())
        .await
        .unwrap_err();
    assert_eq!(error.retry_after(), Some(Duration::from_secs(7)));
    let outcome = agent(Chat::new(model)).run(said("Hi")).await?;
    assert_eq!(
        (
            &*outcome.state().messages[1].content,
            outcome.state().usage.input
        ),
        ("Hello", 3)
    );
    assert_eq!(*paths.lock(), ["/v1/chat/completions"; 4]);
    Ok(())
}

#[tokio::test]
async fn what_cannot_succeed_is_not_retried_and_the_key_stays_out_of_everything() -> Result {
    for response in [refusal(401, "0"), refusal(400, "0"), refusal(429, "86400")] {
        let ((model, paths), memory) = (
            mock("any", vec![response]).await?,
            MemoryCheckpointer::new(),
        );
        let shown = format!("{model:?}");
        let error = agent(Chat::new(model))
            .with_checkpointer(memory.clone())
            .thread("t")
            .start(said("Hi"))
            .await
            .unwrap_err();
        let stored = memory.read("t", 0..u64::MAX).await?;
        let stored: String = stored
            .iter()
            .map(|(_, bytes)| String::from_utf8_lossy(bytes))
            .collect();
        assert!(
            stored.contains("bad key [key]") && !format!("{shown}{error:?}{stored}").contains(KEY)
        );
        assert_eq!(paths.lock().len(), 1);
    }
    Ok(())
}

#[tokio::test]
async fn a_prefix_chooses_the_providers_protocol() -> Result {
    for (name, path) in [
        ("anthropic::m", "/v1/messages"),
        ("gemini::m", "/v1/models/m:streamGenerateContent"),
        ("ollama::m", "/v1/api/chat"),
    ] {
        let (model, paths) = mock(name, vec![refusal(429, "7")]).await?;
        let error = model
            .reply(&Request::new([Message::user("Hi")]), Tokens::default())
            .await
            .unwrap_err();
        assert_eq!(
            (error.retry_after(), &*paths.lock()[0]),
            (Some(Duration::from_secs(7)), path)
        );
    }
    Ok(())
}

#[cfg(feature = "estate")]
#[tokio::test]
async fn the_assistant_goes_on_without_a_model_that_hangs() -> Result {
    let chat = Chat::new(mock("any", Vec::new()).await?.0)
        .timeout(Duration::from_millis(50))
        .attempts(1);
    let mut talk = Talk::new(|settings| (settings.model, settings.clock) = (Some(chat), None));
    assert_eq!(
        talk.ask("강남구 시세").await?.text,
        Talk::sample().ask("강남구 시세").await?.text
    );
    assert!(talk.saw("fallback"));
    Ok(())
}

/// The server whose URL is in this environment variable.
fn local_model(variable: &str) -> Result<Provider> {
    Ok(Provider::new("local")?.url(&std::env::var(variable)?))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_speaks_the_wire() -> Result {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Verdict {
        is_even: bool,
    }
    let chat = Chat::new(local_model("STEPGRAPH_TEST_CHAT")?);
    let embedder = local_model("STEPGRAPH_TEST_EMBED")?;

    let (mut events, mut streamed) = (
        agent(chat.clone())
            .run(said("Say hello."))
            .stream(&[Topic::Tokens]),
        String::new(),
    );
    while let Some(event) = events.next().await {
        match event? {
            Event::Token { text, .. } => streamed += &text,
            Event::End(end) => {
                assert!(end.state().messages[1].content == streamed && end.state().usage.output > 0)
            }
            _ => {}
        }
    }
    let tools =
        Agent::new(chat.clone()).instructions("Call a tool. Begin your reply with <tool_call>.");
    let (tools, mut called) = (tools.tools([halve()]).max_rounds(2).build("agent")?, false);
    // So small a model calls a tool only about every other time.
    for _ in 0..12 {
        let outcome = tools.run(said("What is half of 8?")).await?;
        called = outcome
            .state()
            .messages
            .iter()
            .any(|message| message.role == Role::Tool);
        if called {
            break;
        }
    }
    assert!(called);

    let (mut typed, model) = (Graph::<Dialogue>::builder("typed"), chat.clone());
    let node = typed.node_fn("typed", move |_, ctx| {
        let (model, request) = (
            model.clone(),
            Request::instruct("Reply in JSON.", "Is 4 even?").max_tokens(40),
        );
        async move {
            Ok(said(
                &model
                    .typed::<Verdict>(&ctx, "even", request)
                    .await?
                    .0
                    .is_even
                    .to_string(),
            ))
        }
    });
    typed.sequence([node]);
    assert!(typed.build()?.run(Dialogue::update()).await?.is_done());

    let too_long = agent(chat.clone())
        .run(said(&"word ".repeat(5000)))
        .await
        .unwrap_err();
    assert!(
        too_long
            .downcast_ref::<stepgraph_agents::model::ModelError>()
            .is_some_and(|error| !error.is_transient())
    );
    assert!(embedder.embed(&["word ".repeat(5000)]).await.is_err());
    Ok(())
}

#[cfg(feature = "estate")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs scripts/with-local-model"]
async fn local_model_serves_the_estate_assistant() -> Result {
    let chat = Chat::new(local_model("STEPGRAPH_TEST_CHAT")?);
    let embedder = local_model("STEPGRAPH_TEST_EMBED")?;
    let mut talk = Talk::new(|settings| {
        (settings.model, settings.clock) = (Some(chat), None);
        settings.embed_with("local", embedder);
    });
    assert_eq!(
        talk.ask("전세금 인상 한도는?").await?.articles[0].article,
        "제7조"
    );
    assert!(
        talk.events
            .iter()
            .all(|(_, data)| data["stage"] != "statute_search"),
        "{:?}",
        talk.events
    );
    assert_eq!(
        talk.ask("강남구 시세").await?.market,
        Talk::sample().ask("강남구 시세").await?.market
    );
    Ok(())
}
