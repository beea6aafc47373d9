//! What is stored can be read back, and means the same as JSON.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::support::*;

/// An empty one is written without `items`, and then cannot be read.
#[derive(Question, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[question(answer = Cart)]
struct Cart {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<u8>,
}

const EMPTY: Cart = Cart { items: Vec::new() };

fn full() -> Cart {
    Cart { items: vec![1] }
}

fn keep_first(cart: &mut Option<Cart>, count: usize) {
    cart.get_or_insert_with(full).items.truncate(count);
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Shop {
    open: Option<Cart>,
    #[state(append)]
    sold: Vec<Cart>,
    #[state(reduce = keep_first, input = usize)]
    trimmed: Option<Cart>,
}

#[derive(State, Clone, Debug)]
struct Till {
    cart: Cart,
}

impl Default for Till {
    fn default() -> Self {
        Self { cart: EMPTY }
    }
}

/// Adds a node that returns `update`, after `START`.
fn returning<S: State>(graph: &mut Builder<S>, name: &'static str, update: S::Update) -> Handle {
    let node = graph.node_fn(name, move |_, _| std::future::ready(Ok(update.clone())));
    graph.edge(START, node);
    node
}

/// Requires that a run fails for what `subject` names, and leaves a thread that still opens.
async fn assert_refused(subject: &str, wire: impl FnOnce(&mut Builder<Shop>)) -> Result<()> {
    let rig = Rig::new(wire);
    let error = rig.start().await.expect_err(subject);
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::InvalidValue, "{message}");
    assert!(message.contains("read back"), "{message}");
    assert!(message.contains(subject), "{message}");

    let status = rig.restarted().status().await?;
    assert_eq!(status.phase(), Phase::Failed);
    assert_eq!(status.preview()?, Shop::default());
    assert!(status.subgraphs().is_ok());
    Ok(())
}

#[tokio::test]
async fn an_update_that_does_not_read_back_is_refused() -> Result<()> {
    let updates = [
        ("field `open`", Shop::update().open(Some(EMPTY))),
        ("field `sold`", Shop::update().sold([full(), EMPTY])),
    ];
    for (field, update) in updates {
        assert_refused(field, |graph| {
            returning(graph, "alone", update.clone());
        })
        .await?;
        assert_refused(field, |graph| {
            returning(graph, "parallel", update);
            returning(graph, "sibling", Shop::update());
        })
        .await?;
    }
    assert_refused("field `trimmed`", |graph| {
        returning(graph, "reduced", Shop::update().trimmed(0_usize));
    })
    .await
}

#[node]
async fn pack(_: &Shop, cart: Cart) -> NodeResult<ShopUpdate> {
    Ok(Shop::update().sold([cart]))
}

#[tokio::test]
async fn a_sent_input_or_a_subgraphs_start_that_does_not_read_back_is_refused() -> Result<()> {
    assert_refused("input of `pack`", |graph| {
        let first = returning(graph, "first", Shop::update());
        let pack = graph.node(Pack);
        graph.fan_out(first, pack, |_| [EMPTY]);
    })
    .await?;
    let till = built::<Till>("till", |graph| {
        returning(graph, "fill", Till::update().cart(full()));
    });
    assert_refused("field `cart`", |graph| {
        let till = graph.node(till.mapped(|_| Till::default(), |_| Shop::update()));
        graph.edge(START, till);
    })
    .await
}

#[tokio::test]
async fn a_question_or_its_default_that_does_not_read_back_is_refused() -> Result<()> {
    for (question, default) in [(EMPTY, full()), (full(), EMPTY)] {
        assert_refused("Cart", |graph| {
            let ask = graph.node_fn("ask", move |_, ctx| {
                let (question, default) = (question.clone(), default.clone());
                async move {
                    ctx.interrupt("q", question)
                        .or_after(SECOND, default)
                        .await?;
                    Ok(Shop::update())
                }
            });
            graph.edge(START, ask);
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn input_edits_and_answers_that_do_not_read_back_change_nothing() -> Result<()> {
    let rig = Rig::<Shop>::new(|graph| {
        let ask = graph.node_fn("ask", |_, ctx| async move {
            Ok(Shop::update().sold([ctx.interrupt("q", full()).await?]))
        });
        graph.edge(START, ask).asks::<Cart>();
    });
    let (thread, invalid) = (rig.thread(), ErrorKind::InvalidValue);
    let unreadable = Shop::update().sold([EMPTY]);
    rig.refuses(invalid, thread.start(unreadable.clone())).await;

    let question = rig.start().await?.status().question::<Cart>()?;
    let as_json = Answer::json(question.pending().id(), json!({"items": []}));
    rig.refuses(invalid, thread.edit(unreadable)).await;
    rig.refuses(invalid, thread.resume(question.answer(EMPTY)))
        .await;
    rig.refuses(invalid, thread.resume(as_json)).await;
    let done = rig.restarted().resume(question.answer(full())).await?;
    assert_eq!(done.state().sold, [full()]);
    Ok(())
}

#[tokio::test]
async fn a_default_state_that_does_not_read_back_is_refused_where_it_is_stored() -> Result<()> {
    let wire = |graph: &mut Builder<Till>| {
        returning(graph, "idle", Till::update());
    };
    let rig = Rig::new(wire);
    let message = rig.refuses(ErrorKind::InvalidValue, rig.start()).await;
    assert!(message.contains("field `cart`"), "{message}");

    let graph = built("till", wire);
    assert_eq!(graph.run(Till::update()).await?.state().cart, EMPTY);
    let in_memory = graph.with_checkpointer(MemoryCheckpointer::new());
    let run = in_memory.thread("t").start(Till::update()).await;
    assert_eq!(run.is_err(), cfg!(debug_assertions));
    Ok(())
}

#[tokio::test]
async fn a_checked_store_item_that_does_not_read_back_changes_nothing() -> Result<()> {
    let store = MemoryCheckpointer::new().store();
    store.put_checked(&["carts"], "ada", &full()).await?;
    let refused = store.put_checked(&["carts"], "ada", &EMPTY).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidValue);
    assert_eq!(store.get(&["carts"], "ada").await?, Some(full()));
    Ok(())
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Odd {
    reply: Option<Json>,
    patch: Option<Option<u8>>,
    #[state(add)]
    wei: u128,
    #[state(merge)]
    filter: BTreeMap<String, Json>,
    #[state(merge)]
    grid: BTreeMap<(u8, u8), i128>,
}

#[tokio::test]
async fn a_later_process_sees_the_state_that_the_run_had() -> Result<()> {
    let update = Odd::update()
        .reply(Some(Json::Null))
        .patch(Some(None))
        .wei(5_u128)
        .grid([((1, 2), i128::MIN)]);
    let rig = Rig::<Odd>::new(|graph| {
        returning(graph, "write", update);
    });
    let live = rig.start().await?.state().clone();
    assert_eq!((&live.reply, live.patch), (&Some(Json::Null), Some(None)));
    assert_eq!(rig.restarted().status().await?.state(), &live);

    let grid = json!({"[1,2]": i128::MIN.to_string()});
    let expected = json!({"reply": null, "patch": null, "wei": 5, "filter": {}, "grid": grid});
    assert_eq!(live.to_json()?, expected);
    assert_eq!(
        rig.thread().history().await?[0].values().to_json(),
        expected
    );
    Ok(())
}

#[tokio::test]
async fn an_updates_json_makes_the_same_change_as_the_update() -> Result<()> {
    let rig = Rig::<Odd>::new(|graph| {
        returning(graph, "idle", Odd::update());
    });
    let before = Odd::update().filter([("kept".to_owned(), json!(1))]);
    let operands = [json!({"a": 1}), json!([{"a": 1}]), json!({"$literal": {}})];
    for key in ["$set", "$each", "$remove", "$literal"] {
        for operand in &operands {
            let update = Odd::update()
                .filter([(key.to_owned(), operand.clone())])
                .wei(1_u128 << 100)
                .grid([((1, 2), -5)]);
            let json = update.to_json()?;
            let mut state = Odd::default();
            state.apply(before.clone())?;
            state.apply(OddUpdate::from_json(json.clone())?)?;
            assert_eq!(json!(state.filter), json!({"kept": 1, key: operand}));
            assert_eq!((state.wei, state.grid[&(1, 2)]), (1 << 100, -5));

            rig.thread().edit(update).await?;
            let newest = rig.thread().history().limit(1).await?;
            assert_eq!(newest[0].changes().collect::<Vec<_>>(), [("START", json)]);
        }
    }
    // An operator that a client sends is still an operator.
    let mut state = Odd::default();
    state.apply(before)?;
    state.apply(OddUpdate::from_json(json!({"filter": {"$set": {"a": 1}}}))?)?;
    assert_eq!(json!(state.filter), json!({"a": 1}));
    Ok(())
}

fn add_or_panic(total: &mut u8, more: u8) {
    *total = total.checked_add(more).expect("the total is too large");
}

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Totals {
    #[state(add)]
    added: u8,
    #[state(reduce = add_or_panic)]
    reduced: u8,
    #[state(add)]
    tasks: u8,
}

#[tokio::test]
async fn a_thread_whose_reducer_fails_can_be_read_and_mended() -> Result<()> {
    let add: fn(u8) -> TotalsUpdate = |amount| Totals::update().added(amount);
    let reduce: fn(u8) -> TotalsUpdate = |amount| Totals::update().reduced(amount);
    for (field, change) in [("added", add), ("reduced", reduce)] {
        let rig = Rig::<Totals>::new(|graph| {
            for name in ["a", "b"] {
                let node = graph.node_fn(name, move |_, ctx| async move {
                    calls(&ctx).note(name);
                    Ok(change(100).tasks(1))
                });
                graph.edge(START, node);
            }
        });
        let error = rig.thread().start(change(100)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Node);

        let thread = rig.restarted();
        let preview = thread.status().await?.preview()?;
        assert_eq!(
            (&preview.to_json()?[field], preview.tasks),
            (&json!(100), 2)
        );
        thread
            .edit(TotalsUpdate::from_json(json!({field: {"$set": 1}}))?)
            .await?;
        assert_eq!(thread.status().await?.preview()?.to_json()?[field], 201);
        assert_eq!(thread.proceed().await?.state().to_json()?[field], 201);
        assert_eq!((rig.calls.count("a"), rig.calls.count("b")), (1, 1));
    }
    Ok(())
}

#[tokio::test]
async fn a_paused_subgraph_whose_update_no_longer_fits_can_be_read_and_mended() -> Result<()> {
    let inner = built::<Totals>("inner", |graph| {
        let add = returning(graph, "add", Totals::update().reduced(100));
        let wait = graph.node_fn("wait", |_, ctx| async move {
            ctx.interrupt("q", ask("go on?")).await?;
            Ok(Totals::update())
        });
        graph.edge(add, wait);
    });
    let rig = Rig::<Totals>::new(|graph| {
        let inner = graph.node(inner);
        graph.edge(START, inner);
    });
    rig.start().await?;
    for (edited, shown) in [(200, 200), (1, 101)] {
        rig.thread()
            .edit(Totals::update().overwrite_reduced(edited))
            .await?;
        let subgraphs = rig.restarted().status().await?.subgraphs()?;
        assert_eq!(subgraphs[0].state::<Totals>()?.reduced, shown);
    }
    assert_eq!(rig.answer("yes").await?.state().reduced, 101);
    Ok(())
}

#[tokio::test]
async fn runs_without_a_thread_share_no_idempotency_key() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let key = ctx.step("key", |step| async move {
            NodeResult::Ok(step.idempotency_key().to_string())
        });
        Ok(item(key.await?))
    });
    let first = rig.graph.run(Log::update()).await?;
    let second = rig.graph.run(Log::update()).await?;
    assert_ne!(first.state().items, second.state().items);
    Ok(())
}
