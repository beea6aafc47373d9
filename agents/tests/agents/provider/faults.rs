//! Failures of HTTP, and servers that depart from their wire.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use stepgraph::{Checkpointer, Graph, MemoryCheckpointer};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::{
    Chat, Embedder, Message, Model, ModelErrorKind, Provider, Request, StopReason, Tokens,
    ToolChoice,
};

use super::mock::KEY;
use super::support::{self, not_sent, send, spec};
use crate::agent::said;
#[cfg(feature = "estate")]
use crate::estate::support::Talk;
use crate::support::*;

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

fn response(status: u16, body: impl ToString) -> Response {
    (
        axum::http::StatusCode::from_u16(status).unwrap(),
        body.to_string(),
    )
        .into_response()
}

fn events(events: impl IntoIterator<Item = serde_json::Value>) -> Response {
    let events = events.into_iter().map(|event| format!("data: {event}\n\n"));
    response(200, events.collect::<String>())
}

#[tokio::test]
async fn each_providers_errors_have_a_kind() -> Result {
    use ModelErrorKind::*;
    let cases = [
        (
            400,
            ContextLength,
            json!({ "type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum" }),
        ),
        (
            400,
            ContextLength,
            json!({ "code": "context_length_exceeded", "message": "Too long." }),
        ),
        (
            400,
            ContextLength,
            json!({ "type": "exceed_context_size_error", "message": "request exceeds the available context size" }),
        ),
        (
            400,
            ContextLength,
            json!({ "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)." }),
        ),
        (413, ContextLength, json!({ "type": "request_too_large" })),
        (
            400,
            Quota,
            json!({ "message": "Your credit balance is too low" }),
        ),
        (429, Quota, json!({ "code": "insufficient_quota" })),
        (
            429,
            Quota,
            json!({ "details": [{ "violations": [{ "quotaId": "GenerateRequestsPerDayPerProject" }] }] }),
        ),
        (
            429,
            Rate,
            json!({ "type": "rate_limit_error", "message": "Reduce the context length" }),
        ),
        (400, Filter, json!({ "code": "content_filter" })),
        (
            400,
            Auth,
            json!({ "details": [{ "reason": "API_KEY_INVALID" }] }),
        ),
        (403, Auth, json!("forbidden")),
        (404, InvalidRequest, json!("model 'x' not found")),
        (529, Unavailable, json!({ "type": "overloaded_error" })),
    ];
    let responses = cases
        .iter()
        .map(|(status, _, error)| response(*status, json!({ "error": error })));
    let (model, _) = mock("any", responses.collect()).await?;
    for (_, kind, body) in cases {
        let error = send(&model, &support::hello()).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{body}");
    }
    Ok(())
}

#[tokio::test]
async fn gemini_gives_its_wait_in_the_body_and_a_blocked_prompt_is_final() -> Result {
    let details =
        json!([{ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17.5s" }]);
    let busy = response(
        429,
        json!([{ "error": { "code": 429, "details": details } }]),
    );
    let blocked = events([json!({ "promptFeedback": { "blockReason": "SAFETY" } })]);
    let (model, paths) = mock("gemini::m", vec![busy, blocked, refusal(400, "0")]).await?;
    let error = send(&model, &support::hello()).await.unwrap_err();
    assert_eq!(error.retry_after(), Some(Duration::from_millis(17_500)));

    let error = agent(Chat::new(model)).run(said("Hi")).await.unwrap_err();
    assert!(format!("{error:?}").contains("the prompt was blocked: SAFETY"));
    assert_eq!(paths.lock().len(), 2);
    Ok(())
}

#[tokio::test]
async fn calls_stay_apart_when_a_server_repeats_their_index_and_id() -> Result {
    let call = |args: &str| {
        let call =
            json!({ "index": 0, "id": "0", "function": { "name": "read", "arguments": args } });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
    };
    let end = json!({ "choices": [{ "finish_reason": "stop" }] });
    let stream = events([
        call(r#"{"n":"#),
        call("1}"),
        call(r#"{"n":2}"#),
        call(r#"{"n"#),
        end,
    ]);
    let (model, _) = mock("any", vec![stream]).await?;
    let message = send(&model, &support::hello()).await?.message;
    let args: Vec<_> = message
        .tool_calls
        .iter()
        .map(|call| call.args.clone())
        .collect();
    assert_eq!(
        args,
        [json!({ "n": 1 }), json!({ "n": 2 }), json!(r#"{"n"#)]
    );
    let ids: std::collections::HashSet<_> =
        message.tool_calls.iter().map(|call| &call.id).collect();
    assert_eq!(
        (ids.len(), message.stop_reason),
        (3, Some(StopReason::ToolCalls))
    );
    Ok(())
}

#[tokio::test]
async fn what_is_not_a_stream_is_an_error_that_shows_it() -> Result {
    let responses = vec![
        response(200, "<html>Sign in</html>"),
        response(200, "data: {oops\n\n"),
        response(200, "data: [DONE]\n\n"),
    ];
    let (model, _) = mock("any", responses).await?;
    for expected in ["not a stream: <html>", "not JSON: {oops", "broke off"] {
        let error = send(&model, &support::hello()).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn a_redirect_is_followed_only_on_the_same_server() -> Result {
    let redirect = |to: &str| axum::response::Redirect::temporary(to).into_response();
    let elsewhere = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let away = redirect(&format!("http://{}/", elsewhere.local_addr()?));
    let router = axum::Router::new().fallback(async || hello());
    tokio::spawn(axum::serve(elsewhere, router).into_future());

    let (model, _) = mock("any", vec![redirect("/moved"), hello(), away]).await?;
    assert_eq!(
        send(&model, &support::hello()).await?.message.content,
        "Hello"
    );
    let error = send(&model, &support::hello()).await.unwrap_err();
    assert!(error.to_string().contains("HTTP 307"), "{error}");
    Ok(())
}

#[tokio::test]
async fn an_option_that_the_server_refuses_is_left_out_and_named() -> Result {
    let complaint = |message: &str| response(400, json!({ "error": { "message": message } }));
    let responses = vec![
        complaint("this model does not support this tool_choice"),
        complaint("This response_format type is unavailable now"),
        hello(),
        complaint("this model does not support this tool_choice"),
    ];
    let (model, paths) = mock("any", responses).await?;
    let mut request = support::hello().tool_choice(ToolChoice::Required);
    request.tools = vec![spec("read")];
    request.schema = Some(spec("read").parameters);
    assert_eq!(
        not_sent(&send(&model, &request).await?),
        ["schema", "tool_choice"]
    );
    // The same complaint teaches nothing new, so it is the call's error.
    assert_eq!(
        send(&model, &request).await.unwrap_err().kind(),
        ModelErrorKind::InvalidRequest
    );
    assert_eq!(paths.lock().len(), 4);
    Ok(())
}

#[tokio::test]
async fn embeddings_come_in_the_order_of_their_texts() -> Result {
    let texts = ["a".to_owned(), "b".to_owned()];
    let cases = [
        (
            "any",
            "/v1/embeddings",
            json!({ "data": [{ "index": 1, "embedding": [2] }, { "index": 0, "embedding": [1] }] }),
        ),
        (
            "ollama::m",
            "/v1/api/embed",
            json!({ "model": "m", "embeddings": [[1], [2]] }),
        ),
        (
            "gemini::m",
            "/v1/models/m:batchEmbedContents",
            json!({ "embeddings": [{ "values": [1] }, { "values": [2] }] }),
        ),
    ];
    for (name, path, body) in cases {
        let responses = [&body, &body].map(|body| axum::Json(body.clone()).into_response());
        let (model, paths) = mock(name, responses.into()).await?;
        assert_eq!(model.embed(&texts).await?, [[1.0], [2.0]]);
        assert_eq!(paths.lock()[0], path);
        assert!(
            model
                .embed(&[texts.clone(), texts.clone()].concat())
                .await
                .is_err()
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_wire_that_genai_speaks_goes_to_the_given_url_and_reports_its_end() -> Result {
    let lines = [
        json!({ "is_finished": false, "event_type": "text-generation", "text": "Hel" }),
        json!({ "is_finished": true, "event_type": "stream-end", "finish_reason": "MAX_TOKENS" }),
    ];
    let body: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let (model, _) = mock("cohere::command-a", vec![response(200, body)]).await?;
    let reply = send(&model, &support::hello().cache_prompt()).await?;
    assert_eq!(
        (reply.message.content.as_str(), not_sent(&reply)),
        ("Hel", vec!["cache_prompt"])
    );
    assert_eq!(reply.message.stop_reason, Some(StopReason::Length));

    for name in [
        "cohere::m",
        "bedrock_api::m",
        "gemini_ix::m",
        "zai::m",
        "baidu::m",
        "vertex::claude-m",
    ] {
        let (model, paths) = mock(name, vec![refusal(429, "7")]).await?;
        let error = send(&model, &support::hello()).await.unwrap_err();
        assert_eq!(
            (error.kind(), paths.lock().len()),
            (ModelErrorKind::Rate, 1),
            "{name}"
        );
    }
    Ok(())
}

/// A stream that repeats `event` and never ends.
#[cfg(feature = "estate")]
fn endless(event: String) -> Response {
    let next = async |event: String| {
        tokio::task::yield_now().await;
        Some((std::io::Result::Ok(event.clone()), event))
    };
    axum::body::Body::from_stream(futures_util::stream::unfold(event, next)).into_response()
}

#[cfg(feature = "estate")]
#[tokio::test]
async fn the_assistant_goes_on_without_a_model_that_never_ends() -> Result {
    let words = json!({ "choices": [{ "delta": { "content": "and so on " } }] });
    let cases = [
        (
            format!("data: {words}\n\n"),
            Duration::from_secs(3600),
            "cut off",
        ),
        (": ping\n\n".into(), Duration::from_millis(50), "time"),
    ];
    for (event, limit, reason) in cases {
        let (model, _) = mock("any", vec![endless(event)]).await?;
        let chat = Chat::new(model).time_limit(limit).attempts(1);
        let mut talk = Talk::new(|settings| (settings.model, settings.clock) = (Some(chat), None));
        talk.ask("강남구 시세").await?;
        let (_, fallback) = talk
            .events
            .iter()
            .find(|(name, _)| name == "fallback")
            .unwrap();
        assert!(fallback.to_string().contains(reason), "{fallback}");
    }
    Ok(())
}
