//! The node cache that is kept in the store.

use stepgraph::store::Embedder;

use crate::support::*;

#[derive(Route, Clone, Copy)]
enum Turn {
    Left,
}

/// An embedder that no text may reach.
struct Refusing;

#[async_trait]
impl Embedder for Refusing {
    async fn embed(&self, _: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        panic!("a cached result must not be embedded")
    }
}

/// Wires a cached node, whose route leads to the node at position `target`.
fn program(target: usize) -> impl FnOnce(&mut Builder<Log>) {
    move |graph| {
        let costly = graph.node_fn("costly", |_, ctx| async move {
            calls(&ctx).note("costly");
            Ok((item("costly"), Turn::Left))
        });
        let targets = [say(graph, "a"), say(graph, "b")];
        graph.allow_unreachable();
        graph.routes(costly, move |Turn::Left| targets[target].into());
        graph.edge(START, costly);
        graph
            .configure(costly)
            .cache_in_store(60 * SECOND, |log| log.value);
    }
}

#[tokio::test]
async fn a_result_in_the_store_serves_other_processes_while_it_fits() -> Result<()> {
    let store = MemoryCheckpointer::new().store().with_embedder(Refusing);
    let rig = Rig::new(program(0));
    let run = async |target, value| {
        let graph = rig.deploy(program(target)).graph.with_store(store.clone());
        let outcome = graph.run(Log::update().value(value)).await?;
        assert_eq!(outcome.state().items, ["costly", ["a", "b"][target]]);
        anyhow::Ok(rig.calls.count("costly"))
    };
    assert_eq!([run(0, 1).await?, run(0, 1).await?], [1, 1]);
    assert_eq!(run(0, 2).await?, 2, "another key");
    assert_eq!(run(1, 1).await?, 3, "other wiring");
    rig.clock.advance(60 * SECOND);
    assert_eq!([run(0, 1).await?, run(0, 1).await?], [4, 4]);

    let store = store
        .clone()
        .without_embedder()
        .with_clock(rig.clock.clone());
    let cached = &store.search(&[]).await?[0];
    let renamed_field = cached.value::<String>()?.replace("items", "gone");
    store
        .put(&["stepgraph-cache"], cached.key(), &renamed_field)
        .await?;
    assert_eq!([run(0, 1).await?, run(0, 1).await?], [5, 5]);
    Ok(())
}

#[tokio::test]
async fn a_cache_in_the_store_needs_a_store() {
    let rig = Rig::new(program(0));
    let error = rig.graph.run(Log::update()).await.unwrap_err();
    assert!(
        error.to_string().contains("`cache_in_store` needs a store"),
        "{error}"
    );
    assert_eq!(rig.calls.count("costly"), 0);
}
