//! What `Chat` does around a model: limits, retries, totals, streaming and cancels.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value as Json;
use stepgraph::{
    Clock, Context, Control, ErrorKind, Event, Graph, IntoNode, ManualClock, MemoryCheckpointer,
    NodeResult, Phase, START, Topic, async_trait, node,
};
use stepgraph_agents::agent::{Agent, Dialogue, DialogueUpdate};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, ModelErrorKind, Part, Prices, Reasoning, ReasoningEffort,
    Reply, Request, Scripted, Spent, StopReason, Tokens, ToolCall, ToolChoice, Usage,
};
use stepgraph_agents::tool::Tool;
use tokio::sync::Notify;

use crate::support::*;

fn said(text: &str) -> DialogueUpdate {
    Dialogue::update().messages([Message::user(text)])
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| &*message.content).collect()
}

fn stored(agent: Agent) -> Result<Graph<Dialogue>> {
    Ok(agent
        .build("agent")?
        .with_checkpointer(MemoryCheckpointer::new()))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    count: u32,
}

/// Replies to the request in the run's context, or gives its `Count` if the request has a schema.
#[node]
async fn ask(_: &Dialogue, ctx: &Context) -> NodeResult<DialogueUpdate> {
    let (chat, request) = ctx.get::<(Chat, Request)>()?;
    if request.schema.is_none() {
        let reply = chat.reply(ctx, "reply", request).await?;
        return Ok(Dialogue::update().messages([reply.message]));
    }
    let (Count { count }, reply) = chat.typed(ctx, "reply", request.clone()).await?;
    Ok(said(&count.to_string()).usage(reply.usage))
}

/// The state after one call, and what the thread has spent.
async fn call(chat: &Chat, request: Request) -> Result<(stepgraph::Result<Dialogue>, Spent)> {
    let mut graph = Graph::builder("call");
    let node = graph.node(Ask);
    graph.edge(START, node);
    let thread = graph
        .build()?
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    let outcome = thread
        .start(Dialogue::update())
        .context((chat.clone(), request))
        .await;
    let spent = Spent::from_status(&thread.status().await?);
    Ok((outcome.map(|outcome| outcome.state().clone()), spent))
}

fn question() -> Request {
    Request::new([Message::user("How much?")])
}

#[tokio::test]
async fn an_incomplete_reply_is_an_error_that_is_paid_for_unless_it_is_accepted() -> Result {
    let endings = [
        (StopReason::Length, ModelErrorKind::Length),
        (StopReason::Filter, ModelErrorKind::Filter),
        (StopReason::Refusal, ModelErrorKind::Refusal),
    ];
    for (reason, kind) in endings {
        let model = Scripted::from_fn(move |_| {
            Ok(Message::assistant("Take half of").with_stop_reason(reason))
        });
        let chat = Chat::new(model).prices(Prices::per_million(1_000.0, 10_000.0));
        let (result, spent) = call(&chat, question()).await?;
        let error = result.unwrap_err();
        let error = error.downcast_ref::<ModelError>().unwrap();
        assert_eq!(error.kind(), kind);
        assert_eq!(
            error.partial_reply().unwrap().message.content,
            "Take half of"
        );
        assert_eq!(
            (spent.calls, spent.usage, spent.cost),
            (1, Usage::new(2, 3), 0.032)
        );

        let reply = &call(&chat, question().accept_incomplete())
            .await?
            .0?
            .messages[0];
        assert_eq!(
            (reply.stop_reason, reply.usage),
            (Some(reason), Some(Usage::new(2, 3)))
        );
    }
    Ok(())
}

#[tokio::test]
async fn attempts_that_fail_count_with_the_prices_of_cached_tokens() -> Result {
    let mut usage = Usage::new(100, 10);
    (usage.cached, usage.cache_written, usage.reasoning) = (50, 20, 5);
    let broken = ModelError::transient("broke off", Some(Duration::ZERO)).with_usage(usage);
    let prices = Prices::per_million(10.0, 20.0)
        .cached(1.0)
        .cache_written(15.0);
    let chat = Chat::new(Scripted::from_fn(move |_| Err(broken.clone())));
    let (result, spent) = call(&chat.attempts(2).prices(prices), question()).await?;
    assert!(result.is_err());
    usage.include(usage);
    assert_eq!((spent.calls, spent.usage, spent.cost), (2, usage, 0.0017));
    Ok(())
}

#[tokio::test]
async fn a_typed_reply_is_asked_for_again_with_the_reason() -> Result {
    let replies = ["{}", r#"{"count": 7}"#, "no", "no", "no"];
    let model = Scripted::new(replies.map(Message::assistant));
    let mut request = question();
    request.schema = Some(json!({}));
    let chat = Chat::new(model.clone());
    let (state, spent) = call(&chat, request.clone()).await?;
    let state = state?;
    assert_eq!(
        (texts(&state.messages), spent.calls, spent.usage),
        (vec!["7"], 2, state.usage)
    );
    let again = &model.requests()[1].messages;
    assert!(again[1].content == "{}" && again[2].content.contains("missing field `count`"));

    let error = call(&chat, request).await?.0.unwrap_err();
    assert_eq!((error.kind(), model.calls()), (ErrorKind::InvalidValue, 5));
    Ok(())
}

#[tokio::test]
async fn the_cache_tells_apart_all_that_a_model_sees_and_nothing_else() -> Result {
    let model = Scripted::from_fn(|_| Ok(Message::assistant("ok")));
    let chat = Chat::new(model.clone()).cache(100);
    let changed =
        |change: fn(Message) -> Message| Request::new(question().messages.into_iter().map(change));
    let requests = || {
        [
            question(),
            question().tool_choice(ToolChoice::None),
            question().reasoning_effort(ReasoningEffort::Low),
            question().cache_prompt(),
            question().stop("."),
            question().provider_options("openai", json!({ "seed": 1 })),
            question().accept_incomplete(),
            changed(|message| message.with_name("ada")),
            changed(|message| message.with_part(Part::image("image/png", [1]))),
            changed(|message| message.with_part(Part::image("image/png", [2]))),
        ]
    };
    for expected_calls in [1, 0] {
        for request in requests() {
            assert_eq!(call(&chat, request).await?.1.calls, expected_calls);
        }
    }
    assert_eq!(model.calls(), 10);
    Ok(())
}

#[tokio::test]
async fn a_choice_of_a_tool_that_is_not_offered_is_refused() -> Result {
    let request = question().tool_choice(ToolChoice::Tool("pay".into()));
    let error = call(&Chat::new(Scripted::new([])), request)
        .await?
        .0
        .unwrap_err();
    assert!(
        error.to_string().contains("`pay`, but does not offer it"),
        "{error}"
    );
    Ok(())
}

#[tokio::test]
async fn a_result_of_5_mb_is_cut_until_the_provider_takes_it_and_the_thread_goes_on() -> Result {
    let model = Scripted::from_fn(|request| {
        let texts = texts(&request.messages);
        if texts.concat().len() > 20_000 {
            return Err(ModelError::new(ModelErrorKind::ContextLength, "too long"));
        }
        Ok(match texts[..] {
            ["Read"] => Message::assistant("").calling(ToolCall::new("read", json!({}))),
            _ => Message::assistant("ok"),
        })
    });
    let read = Tool::new(
        "read",
        "Reads",
        async |_: Json, _| Ok("x".repeat(5_000_000)),
    );
    let thread = stored(Agent::new(Chat::new(model.clone())).tools([read]))?.thread("t");
    for input in ["Read", "Go on"] {
        let mut events = thread.start(said(input)).stream(&[Topic::Custom]);
        let mut cuts = Vec::new();
        while let Some(event) = events.next().await {
            if let Event::Custom { name, data, .. } = event? {
                assert_eq!(name, "request_cut");
                cuts.push(data);
            }
        }
        let status = thread.status().await?;
        let messages = &status.state().messages;
        assert_eq!(texts(messages).last(), Some(&"ok"));
        assert_eq!(messages[2].content.len(), 5_000_000);
        assert_eq!(cuts[0]["shortened"], json!([messages[2].id]));
        let sent = model.requests().pop().unwrap();
        assert!(
            sent.messages[2]
                .content
                .contains("bytes were left out here")
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_request_that_cannot_shrink_fails_with_the_providers_error() -> Result {
    let model =
        Scripted::from_fn(|_| Err(ModelError::new(ModelErrorKind::ContextLength, "too long")));
    let error = call(&Chat::new(model.clone()), question())
        .await?
        .0
        .unwrap_err();
    let kind = error.downcast_ref().map(ModelError::kind);
    assert_eq!(
        (kind, model.calls()),
        (Some(ModelErrorKind::ContextLength), 1)
    );
    Ok(())
}

/// Streams the first of its two calls, and only returns the rest of its reply. Both have one id.
struct Caller;

#[async_trait]
impl Model for Caller {
    async fn reply(
        &self,
        request: &Request,
        tokens: Tokens<'_>,
    ) -> std::result::Result<Reply, ModelError> {
        if request.messages.len() > 4 {
            return Ok(Reply::new(Message::assistant("Done"), Usage::default()));
        }
        tokens.send_call(0, "call_0", "look", "{\"n\"").await;
        tokens.send_call(0, "", "", ":1}").await;
        let message = Message::assistant("Looking")
            .with_part(Part::Reasoning(Reasoning::new("Hm")))
            .calling(ToolCall::from_text("call_0", "look", "{\"n\":1}"))
            .calling(ToolCall::new("look", json!("")).with_id("call_0"));
        Ok(Reply::new(message, Usage::default()))
    }
}

#[tokio::test]
async fn calls_and_reasoning_stream_under_the_unique_ids_that_the_thread_keeps() -> Result {
    let look = Tool::new("look", "Looks", async |args: Json, _| Ok(args.to_string()));
    let thread = stored(Agent::new(Chat::new(Caller)).tools([look]))?.thread("t");
    let mut events = thread.start(said("Look")).stream(&[Topic::Tokens]);
    let mut pieces = Vec::new();
    while let Some(event) = events.next().await {
        match event? {
            Event::Token { message, text, .. } => pieces.push((message, json!(text))),
            Event::Chunk { message, data, .. } => pieces.push((message, data)),
            _ => {}
        }
    }
    let status = thread.status().await?;
    let messages = &status.state().messages;
    assert_eq!(texts(&messages[2..4]), ["{\"n\":1}", "{}"]);
    let piece = |index: usize, id: Option<&str>, args: &str| {
        let name = id.map(|_| "look");
        json!({ "tool_call_chunks": [{ "type": "tool_call_chunk", "index": index, "id": id, "name": name, "args": args }] })
    };
    let mut expected = Vec::new();
    let mut ids = std::collections::HashSet::new();
    for reply in [&messages[1], &messages[4]] {
        let [first, second] = [0, 1].map(|at| &*reply.tool_calls[at].id);
        ids.extend([first, second]);
        let of_reply = [
            piece(0, Some(first), "{\"n\""),
            piece(0, None, ":1}"),
            json!({ "additional_kwargs": { "reasoning_content": "Hm" } }),
            json!("Looking"),
            piece(1, Some(second), "{}"),
        ];
        expected.extend(of_reply.map(|data| (reply.id.clone(), data)));
    }
    assert_eq!(pieces, expected);
    assert!(ids.len() == 4 && ids.contains("call_0"));
    Ok(())
}

/// Sends ten words, and lets this much time pass before each.
struct Slow(Arc<ManualClock>, Duration);

#[async_trait]
impl Model for Slow {
    async fn reply(
        &self,
        _: &Request,
        tokens: Tokens<'_>,
    ) -> std::result::Result<Reply, ModelError> {
        for _ in 0..10 {
            self.0.advance(self.1);
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            tokens.send("word ").await;
        }
        Ok(Reply::new(
            Message::assistant("word ".repeat(10)),
            Usage::default(),
        ))
    }
}

#[tokio::test]
async fn the_timeout_is_for_silence_and_a_whole_attempt_may_take_an_hour() -> Result {
    for (gap, limit, fails_after) in [
        (100, 120, None),
        (130, 120, Some(130)),
        (500, 600, Some(4000)),
    ] {
        let clock = Arc::new(ManualClock::new(std::time::UNIX_EPOCH));
        let start = clock.now();
        let chat = Chat::new(Slow(clock.clone(), Duration::from_secs(gap)));
        let chat = chat.timeout(Duration::from_secs(limit)).attempts(1);
        let graph = Agent::new(chat).build("agent")?.with_clock(clock.clone());
        let error = graph.run(said("Hi")).await.err();
        let elapsed = clock.now().duration_since(start)?.as_secs();
        let failure = error.map(|error| (error.kind(), elapsed));
        assert_eq!(failure, fails_after.map(|time| (ErrorKind::Timeout, time)));
    }
    Ok(())
}

/// Hangs in the middle of its first reply. Later it repeats what it was asked.
#[derive(Clone, Default)]
struct Hanging {
    calls: Arc<AtomicUsize>,
    has_begun: Arc<Notify>,
}

#[async_trait]
impl Model for Hanging {
    async fn reply(
        &self,
        request: &Request,
        tokens: Tokens<'_>,
    ) -> std::result::Result<Reply, ModelError> {
        if self.calls.fetch_add(1, Ordering::SeqCst) == 0 {
            tokens.send("Take ").await;
            tokens.send("half").await;
            self.has_begun.notify_one();
            std::future::pending::<()>().await;
        }
        let message = Message::assistant(texts(&request.messages).join("/"));
        Ok(Reply::new(message, Usage::default()))
    }
}

/// Starts a run of an agent, or of what `wrap` makes of it, and waits until its model hangs.
async fn hanging(
    wrap: fn(Graph<Dialogue>) -> Result<Graph<Dialogue>>,
    control: &Control,
) -> Result<(stepgraph::Thread<Dialogue>, tokio::task::JoinHandle<bool>)> {
    let model = Hanging::default();
    let graph = wrap(Agent::new(Chat::new(model.clone())).build("agent")?)?;
    let thread = graph
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    let run = thread.start(said("Dose?")).control(control).into_future();
    let run = tokio::spawn(async { run.await.is_ok() });
    model.has_begun.notified().await;
    Ok((thread, run))
}

fn around(node: impl IntoNode<Dialogue, Input = (), Route = ()>) -> Result<Graph<Dialogue>> {
    let mut graph = Graph::builder("outer");
    let node = graph.node(node);
    graph.edge(START, node);
    Ok(graph.build()?)
}

#[tokio::test]
async fn a_cancel_keeps_the_text_that_was_streamed() -> Result {
    for wrap in [Ok, |agent: Graph<Dialogue>| around(agent)] {
        let (thread, run) = hanging(wrap, &Control::new()).await?;
        assert!(thread.cancel().await? && run.await?);
        let status = thread.status().await?;
        let messages = &status.state().messages;
        assert_eq!(
            (status.phase(), texts(messages)),
            (Phase::Cancelled, vec!["Dose?", "Take half"])
        );
        assert_eq!(messages[1].stop_reason, Some(StopReason::Cancelled));
        let next = thread.start(said("Why?")).await?;
        assert_eq!(
            texts(&next.state().messages)[1..],
            ["Take half", "Why?", "Dose?/Take half/Why?"]
        );
    }
    Ok(())
}

#[tokio::test]
async fn the_text_of_a_subgraph_with_its_own_state_stays_out_of_the_thread() -> Result {
    let wrap = |agent: Graph<Dialogue>| around(agent.mapped(Dialogue::clone, |_| said("Done")));
    let (thread, run) = hanging(wrap, &Control::new()).await?;
    assert!(thread.cancel().await? && run.await?);
    assert_eq!(texts(&thread.status().await?.state().messages), ["Dose?"]);
    Ok(())
}

#[tokio::test]
async fn proceeding_after_a_cancel_replaces_the_text_with_a_whole_reply() -> Result {
    let control = Control::new();
    let (thread, run) = hanging(Ok, &control).await?;
    control.cancel();
    assert!(run.await?);
    assert_eq!(thread.status().await?.state().messages.len(), 2);
    assert_eq!(
        texts(&thread.proceed().await?.state().messages),
        ["Dose?", "Dose?"]
    );
    Ok(())
}

#[tokio::test]
async fn a_drain_that_is_cut_short_keeps_nothing_and_the_call_is_made_again() -> Result {
    let control = Control::new();
    let (thread, run) = hanging(Ok, &control).await?;
    control.drain();
    run.abort();
    assert!(run.await.is_err());
    assert_eq!(texts(&thread.status().await?.state().messages), ["Dose?"]);
    assert_eq!(
        texts(&thread.proceed().await?.state().messages),
        ["Dose?", "Dose?"]
    );
    Ok(())
}

#[tokio::test]
async fn a_scripted_model_forgets_its_oldest_requests() -> Result {
    let model = Scripted::from_fn(|_| Ok(Message::assistant("ok")));
    for number in 0..40 {
        let request = Request::new([Message::user("x".repeat(1 << 20))]).max_tokens(number);
        model.reply(&request, Tokens::default()).await?;
    }
    let kept: Vec<_> = model
        .requests()
        .iter()
        .flat_map(|request| request.max_tokens)
        .collect();
    assert_eq!((model.calls(), kept), (40, (9..40).collect()));
    Ok(())
}
