//! Graphs without their state types.

use serde_json::Value as Json;
use stepgraph::any::{AnyEvent, AnyEvents};

use crate::support::*;

fn erased(rig: &Rig) -> AnyGraph {
    rig.graph.clone().into()
}

/// Callers write and see `items`, and `value` is private.
fn with_private_value(rig: &Rig) -> Result<AnyGraph> {
    let schema = json!({ "properties": { "items": {} }, "required": ["items"] });
    let graph = erased(rig).with_input_schema(schema.clone())?;
    Ok(graph.with_output_schema(schema)?)
}

fn asks_twice() -> Rig {
    Rig::new(|graph| {
        line(&["first?", "second?"])(graph);
        graph.asks::<Ask>();
    })
}

/// The states and updates among the events.
async fn fields_in(mut events: AnyEvents) -> Result<Vec<Json>> {
    let mut seen = Vec::new();
    while let Some(event) = events.next().await {
        match event? {
            AnyEvent::State { values, .. } | AnyEvent::SubgraphState { values, .. } => {
                seen.push(values)
            }
            AnyEvent::Update { update, .. } | AnyEvent::SubgraphUpdate { update, .. } => {
                seen.push(update)
            }
            AnyEvent::End(status) => seen.push(status.values()?),
            _ => {}
        }
    }
    Ok(seen)
}

#[tokio::test]
async fn a_thread_is_started_answered_edited_and_forked_in_json() -> Result<()> {
    let rig = asks_twice();
    let thread = erased(&rig).thread("t");
    let paused = thread
        .start(json!({ "value": 3 }))
        .metadata("by", "ada")
        .await?;
    assert_eq!(
        (paused.phase(), paused.next()),
        (Phase::Paused, vec!["first?"])
    );

    let answer = Answer::json(paused.questions()[0].id(), json!("one"));
    thread.resume(answer.clone()).await?;
    rig.refuses(ErrorKind::NotAsked, thread.resume(answer))
        .await;
    rig.refuses(ErrorKind::InvalidValue, thread.answer(json!(2)))
        .await;
    thread.edit(json!({ "value": 4 })).await?;
    let done = thread.answer(json!("two")).await?;
    assert_eq!(
        done.values()?,
        json!({ "items": ["one", "two"], "value": 4 })
    );
    rig.refuses(ErrorKind::NotAsked, thread.answer(json!("three")))
        .await;

    let input = thread.history().metadata("by", "ada").await?.remove(0);
    let forked = thread.fork(input.id()).await?;
    assert_eq!(forked.values()?, json!({ "items": [], "value": 3 }));
    Ok(())
}

#[tokio::test]
async fn an_answer_without_an_id_is_refused_among_several_questions() -> Result<()> {
    let rig = Rig::new(|graph| {
        let both = [asking(graph, "a"), asking(graph, "b")];
        graph.edge(START, both).asks::<Ask>();
    });
    let thread = erased(&rig).thread("t");
    thread.start(json!({})).await?;
    let message = rig
        .refuses(ErrorKind::Usage, thread.answer(json!("x")))
        .await;
    assert!(message.contains("2 questions"), "{message}");
    Ok(())
}

#[tokio::test]
async fn the_options_of_a_run_are_honoured() -> Result<()> {
    let rig = Rig::new(line(&["a", "b", "c"]));
    let thread = erased(&rig).thread("t");
    let paused = thread
        .start(json!({}))
        .pause_before("b")
        .thread_metadata("user", "ada")
        .await?;
    assert_eq!(paused.breakpoints(), ["b"]);
    assert_eq!(
        rig.probe
            .list(&Query::new().metadata("user", "ada"))
            .await?
            .len(),
        1
    );
    rig.refuses(ErrorKind::Busy, thread.proceed().if_unchanged(None))
        .await;

    let other_calls = Calls::default();
    let run = thread.proceed().go_to("c").edit(json!({ "value": 1 }));
    let done = run.context(other_calls.clone()).await?;
    assert_eq!(done.values()?, json!({ "items": ["a", "c"], "value": 1 }));
    assert_eq!(
        (rig.calls.all(), other_calls.all()),
        (vec!["a".into()], vec!["c".into()])
    );

    let limited = thread.start(json!({})).step_limit(1).await.unwrap_err();
    assert_eq!(limited.kind(), ErrorKind::StepLimit);
    Ok(())
}

#[tokio::test]
async fn a_field_outside_the_input_schema_is_refused_by_name() -> Result<()> {
    let rig = asks_twice();
    let thread = with_private_value(&rig)?.thread("t");
    let missing = rig
        .refuses(ErrorKind::InvalidValue, thread.start(json!({})))
        .await;
    assert!(missing.contains("`items`"), "{missing}");
    thread.start(json!({ "items": [] })).await?;

    let private = json!({ "items": [], "value": 1 });
    let kind = ErrorKind::InvalidValue;
    for message in [
        rig.refuses(kind, thread.start(private.clone()).discard_pending())
            .await,
        rig.refuses(kind, thread.edit(private.clone())).await,
        rig.refuses(kind, thread.answer(json!("x")).edit(private.clone()))
            .await,
    ] {
        assert!(message.contains("`value`"), "{message}");
    }
    Ok(())
}

#[tokio::test]
async fn a_field_outside_the_output_schema_is_shown_nowhere() -> Result<()> {
    let rig = Rig::new(|graph| {
        let secret = |graph: &mut Builder<Log>| {
            graph.node_fn("secret", |_, _| async { Ok(item("shown").value(7)) })
        };
        let inner = built("inner", |inner| {
            let nodes = [secret(inner), asking(inner, "ask")];
            inner.sequence(nodes);
        });
        let nodes = [secret(graph), graph.node(inner)];
        graph.sequence(nodes);
    });
    let graph = with_private_value(&rig)?;
    let thread = graph.thread("t");
    let mut seen = fields_in(thread.start(json!({ "items": ["in"] })).stream(Topic::ALL)).await?;
    assert_eq!(rig.thread().status().await?.state().value, 7);

    let status = thread.status().await?;
    seen.extend([graph.defaults()?, status.values()?, status.preview()?]);
    seen.push(status.subgraphs()?[0].values.to_json());
    for checkpoint in thread.history().await? {
        seen.push(checkpoint.values().to_json());
        seen.extend(checkpoint.changes().map(|(_, update)| update));
    }
    assert!(seen.len() >= 14, "{seen:?}");
    for fields in seen {
        let names: Vec<_> = fields.as_object().unwrap().keys().collect();
        assert_eq!(names, ["items"]);
    }
    Ok(())
}

#[test]
fn a_schema_that_does_not_fit_the_state_is_refused() {
    let graph = erased(&asks_twice());
    for (schema, complaint) in [
        (json!(true), "`properties`"),
        (json!({ "properties": { "itmes": {} } }), "`itmes`"),
        (
            json!({ "properties": {}, "required": ["items"] }),
            "`items`",
        ),
        (json!({ "properties": {}, "required": 1 }), "`required`"),
    ] {
        let message = graph
            .clone()
            .with_input_schema(schema)
            .unwrap_err()
            .to_string();
        assert!(message.contains(complaint), "{message}");
    }
    assert!(graph.typed::<Log>().is_some());
}

#[tokio::test]
async fn an_observer_gets_the_events_and_its_panic_harms_nothing() -> Result<()> {
    let rig = Rig::new(line(&["a", "b"]));
    let seen = Calls::default();
    let noted = seen.clone();
    let run = erased(&rig)
        .run(json!({}))
        .on_event(&[Topic::Updates], move |event| {
            if let Ok(AnyEvent::Update { node, .. }) = event {
                noted.note(&node);
                assert_ne!(node, "a", "on purpose");
            }
        });
    assert_eq!(run.await?.phase(), Phase::Done);
    assert_eq!(seen.all(), ["a", "b"]);
    Ok(())
}

#[tokio::test]
async fn a_hidden_field_is_not_converted_for_a_status() -> Result<()> {
    static CONVERSIONS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let conversions = || CONVERSIONS.load(std::sync::atomic::Ordering::Relaxed);

    #[derive(Clone, Default, serde::Deserialize)]
    struct Counted;

    impl serde::Serialize for Counted {
        fn serialize<S: serde::Serializer>(
            &self,
            serializer: S,
        ) -> std::result::Result<S::Ok, S::Error> {
            CONVERSIONS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            serializer.serialize_unit_struct("Counted")
        }
    }

    #[derive(stepgraph::State, Clone, Default)]
    struct Partly {
        shown: u32,
        hidden: Counted,
    }

    #[stepgraph::node]
    async fn set(_: &Partly) -> stepgraph::NodeResult<PartlyUpdate> {
        Ok(Partly::update().shown(7))
    }

    let mut graph = stepgraph::Graph::builder("partly");
    let set = graph.node(Set);
    graph.edge(stepgraph::START, set);
    let graph = AnyGraph::from(graph.build()?)
        .with_output_schema(json!({ "properties": { "shown": {} } }))?;
    let thread = graph
        .with_checkpointer(stepgraph::MemoryCheckpointer::new())
        .thread("t");
    let status = thread.start(json!({})).await?;

    let before = conversions();
    assert_eq!(status.values()?, json!({ "shown": 7 }));
    assert_eq!(conversions(), before);
    Ok(())
}
