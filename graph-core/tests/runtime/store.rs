//! Memory that threads share.

use stepgraph::store::{Embedder, Item};

use crate::support::*;

/// Counts three letters.
struct Letters;

#[async_trait]
impl Embedder for Letters {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        Ok(texts
            .iter()
            .map(|text| {
                ['a', 'b', 'c']
                    .map(|c| text.matches(c).count() as f32)
                    .into()
            })
            .collect())
    }
}

fn keys(items: &[Item]) -> Vec<&str> {
    items.iter().map(Item::key).collect()
}

#[tokio::test]
async fn items_are_listed_filtered_and_ranked() -> Result<()> {
    let store = MemoryCheckpointer::new().store().with_embedder(Letters);
    for (key, text, age) in [("1", "aaa", 20), ("2", "abb", 30), ("3", "ccc", 40)] {
        store
            .put(
                &["users", "ada"],
                key,
                &json!({ "text": text, "about": { "age": age } }),
            )
            .await?;
    }
    for key in 0..600 {
        store
            .put(&["users", "adam", "deep"], &format!("{key:03}"), &key)
            .await?;
    }
    let ada = || store.search(&["users", "ada"]);
    assert_eq!(keys(&ada().await?), ["1", "2", "3"]);
    assert_eq!(keys(&ada().equals("about.age", 30.0).await?), ["2"]);
    assert_eq!(
        keys(&ada().in_range("about.age", 21..=40).offset(1).await?),
        ["3"]
    );
    assert_eq!(
        keys(&store.search(&["users"]).similar_to("bba").limit(2).await?),
        ["2", "1"]
    );
    assert_eq!(
        keys(&store.search(&["users", "adam"]).offset(598).await?),
        ["598", "599"]
    );
    assert_eq!(
        store.namespaces(&[], Some(2)).await?,
        [["users", "ada"], ["users", "adam"]]
    );
    assert_eq!(
        store.put(&["a\n"], "k", &1).await.unwrap_err().kind(),
        ErrorKind::Usage
    );
    assert_eq!(
        store
            .put(&["a"], &"k".repeat(400), &1)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::TooLarge
    );
    Ok(())
}

#[tokio::test]
async fn threads_share_items_until_they_expire_by_the_graphs_clock() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let earlier = ctx.store()?.get::<String>(&["visits"], "last").await?;
        ctx.store()?
            .put_for(&["visits"], "last", ctx.thread(), 60 * SECOND)
            .await?;
        Ok(Log::update().items(earlier))
    });
    let graph = rig.graph.with_store(MemoryCheckpointer::new().store());
    graph.thread("one").start(Log::update()).await?;
    assert_eq!(
        graph
            .thread("two")
            .start(Log::update())
            .await?
            .state()
            .items,
        ["one"]
    );
    rig.clock.advance(60 * SECOND);
    assert!(graph.store().unwrap().search(&[]).await?.is_empty());
    assert_eq!(graph.store().unwrap().sweep().await?, 1);
    Ok(())
}

#[tokio::test]
async fn only_the_chosen_fields_are_embedded() -> Result<()> {
    let store = MemoryCheckpointer::new().store().with_embedder(Letters);
    let value = serde_json::json!({ "body": "bbb", "parts": [{ "title": "a", "text": "ccc" }] });
    let titles = store
        .clone()
        .with_embedded_fields(["parts.title", "missing.field"]);
    titles.put(&["notes"], "one", &value).await?;
    let found = store.search(&["notes"]).similar_to("a").await?;
    assert_eq!(found[0].score(), Some(1.0));
    Ok(())
}

#[tokio::test]
async fn a_renewed_item_gets_its_whole_lifetime_again() -> Result<()> {
    let minutes = |count: u64| std::time::Duration::from_secs(60 * count);
    let clock = ManualClock::default();
    let store = MemoryCheckpointer::new().store().with_clock(clock.clone());
    store.put_for(&["notes"], "one", "old", minutes(10)).await?;
    for _ in 0..3 {
        clock.advance(minutes(9));
        let item = store.item(&["notes"], "one").await?.unwrap();
        assert!(store.renew(&item).await?);
    }
    let stale = store.item(&["notes"], "one").await?.unwrap();
    store.put_for(&["notes"], "one", "new", minutes(1)).await?;
    assert!(!store.renew(&stale).await?);
    clock.advance(minutes(1));
    assert!(store.item(&["notes"], "one").await?.is_none());
    Ok(())
}

#[tokio::test]
async fn a_search_leaves_out_a_namespace_before_it_counts() -> Result<()> {
    let store = MemoryCheckpointer::new().store();
    store.put(&["a", "inner"], "hidden", &1).await?;
    store.put(&["ab"], "shown", &2).await?;
    let found = store.search(&[]).except(&["a"]).limit(1).await?;
    assert_eq!(keys(&found), ["shown"]);
    Ok(())
}
