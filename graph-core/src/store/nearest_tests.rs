//! Searches by the index, compared with exact ones.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::embedding::Embedder;
use super::handle::Store;
use super::index::Source;
use super::key::namespace_prefix;
use crate::error::{NodeResult, Result};
use crate::{ManualClock, MemoryCheckpointer, SledCheckpointer};

const DOCS: &[&str] = &["tenant", "docs"];
const MINUTE: Duration = Duration::from_secs(60);

/// Embeds a number as a random point near the centre of one of `topics` topics.
#[derive(Clone, Copy)]
struct Topics {
    dimensions: usize,
    topics: u64,
    /// How far points lie from their centre, as a share of how far centres lie apart.
    spread: f32,
}

const SMALL: Topics = Topics {
    dimensions: 8,
    topics: 20,
    spread: 0.5,
};

#[async_trait]
impl Embedder for Topics {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        let number: u64 = texts[0].parse()?;
        let mut centre = fastrand::Rng::with_seed(!(number % self.topics));
        let mut noise = fastrand::Rng::with_seed(number);
        let component = |_| centre.f32() - 0.5 + self.spread * (noise.f32() - 0.5);
        Ok(vec![(0..self.dimensions).map(component).collect()])
    }
}

fn document(number: u64) -> Json {
    json!({ "text": number.to_string(), "number": number })
}

async fn fill(store: &Store, count: u64) -> Result<()> {
    for first in (0..count).step_by(500) {
        let mut transaction = store.transaction();
        for number in first..count.min(first + 500) {
            transaction = transaction.put(DOCS, &number.to_string(), &document(number));
        }
        transaction.await?;
    }
    Ok(())
}

/// The keys that a search returned, and how many items it tested.
struct Found {
    keys: Vec<String>,
    tested: usize,
}

/// Finds the ten items nearest to `query` among those whose number is a multiple of `every`.
async fn top_ten(store: &Store, query: u64, every: u64, exact: bool) -> Result<Found> {
    let tested = AtomicUsize::new(0);
    let search = store.search(DOCS).similar_to(query.to_string()).limit(10);
    let search = search.filter(|value| {
        tested.fetch_add(1, Ordering::Relaxed);
        value["number"].as_u64().unwrap().is_multiple_of(every)
    });
    let items = if exact {
        search.exact().await?
    } else {
        search.await?
    };
    let keys = items.iter().map(|item| item.key().into()).collect();
    let tested = tested.into_inner();
    Ok(Found { keys, tested })
}

/// Searches with the index, checks that an exact search agrees, and returns what it found.
async fn checked(store: &Store, query: u64, every: u64) -> Result<Found> {
    let found = top_ten(store, query, every, false).await?;
    assert_eq!(found.keys, top_ten(store, query, every, true).await?.keys);
    Ok(found)
}

/// Waits until every vector is in the graph, and returns how many distances have been computed.
async fn distances_once_linked(store: &Store, dimensions: usize) -> Result<u64> {
    let prefix = &namespace_prefix(DOCS)?;
    let index = store.indexes().get(prefix, dimensions).unwrap();
    let backend = store.backend();
    let table = index.refresh(Source { backend, prefix }).await?.unwrap();
    while !table.read().is_linked() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(table.read().distances_computed())
}

#[tokio::test]
async fn the_index_follows_puts_deletes_expiry_filters_and_namespaces() -> Result<()> {
    let (memory, clock) = (MemoryCheckpointer::new(), ManualClock::new(UNIX_EPOCH));
    let open = || {
        memory
            .store()
            .with_embedder(SMALL)
            .with_clock(clock.clone())
    };
    let (store, other_handle) = (open(), open());
    fill(&store, 2100).await?;
    assert_eq!(checked(&store, 9000, 1).await?.tested, 2100);
    assert_eq!(checked(&store, 9000, 1).await?.tested, 10);
    distances_once_linked(&store, SMALL.dimensions).await?;
    let before = checked(&store, 9000, 1).await?;
    assert_eq!(before.tested, 10);

    let twin = document(9000);
    other_handle.put_for(DOCS, "brief", &twin, MINUTE).await?;
    other_handle
        .put(&["tenant", "docs", "below"], "deep", &twin)
        .await?;
    other_handle
        .put(&["tenant", "other"], "outside", &twin)
        .await?;
    other_handle
        .put(DOCS, &before.keys[0], &document(1))
        .await?;
    other_handle.delete(DOCS, &before.keys[1]).await?;
    let after = checked(&store, 9000, 1).await?;
    assert_eq!(after.keys[..3], ["brief", "deep", &before.keys[2]]);
    assert!(after.tested <= 20);

    clock.advance(MINUTE);
    other_handle.put(DOCS, &before.keys[1], &twin).await?;
    let later = checked(&store, 9000, 1).await?;
    assert_eq!(later.keys[..2], [&before.keys[1], "deep"]);

    // A narrowed store uses the same index, and sees its own namespaces.
    let tenant = store.within(&["tenant"])?;
    let tested = AtomicUsize::new(0);
    let search = tenant
        .search(&["docs"])
        .similar_to("9000")
        .offset(1)
        .limit(1);
    let second = search
        .filter(|_| tested.fetch_add(1, Ordering::Relaxed) < 2)
        .await?;
    assert_eq!(second[0].namespace(), ["docs", "below"]);
    assert_eq!(tested.into_inner(), 2);

    assert!(checked(&store, 9000, 13).await?.tested < 300);
    // So few items pass this filter that the search has to read them all.
    assert_eq!(checked(&store, 9000, 701).await?.keys.len(), 3);

    for number in 100..2100 {
        store.delete(DOCS, &number.to_string()).await?;
    }
    checked(&store, 9001, 1).await?;
    assert!(checked(&store, 9002, 1).await?.tested > 90, "it is exact");
    Ok(())
}

#[tokio::test]
async fn an_index_is_built_again_after_a_restart_and_after_every_item_has_changed() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let open = || Result::Ok(SledCheckpointer::open(&folder)?.store());
    fill(&open()?.with_embedder(SMALL), 2000).await?;

    let store = open()?.with_embedder(SMALL);
    assert_eq!(top_ten(&store, 9000, 1, false).await?.tested, 2000);
    assert_eq!(checked(&store, 9000, 1).await?.tested, 10);

    let store = store.with_embedder(Topics { topics: 7, ..SMALL });
    fill(&store, 2100).await?;
    assert_eq!(checked(&store, 9000, 1).await?.tested, 10);
    Ok(())
}

/// Prints the figures of docs/storage.md.
#[tokio::test]
#[ignore = "takes minutes"]
async fn recall_and_cost_at_twenty_thousand_items() -> Result<()> {
    const QUERIES: u64 = 50;
    for (topics, spread) in [(50, 0.2), (1000, 1.0)] {
        let dimensions = 32;
        let embedder = Topics {
            dimensions,
            topics,
            spread,
        };
        let store = MemoryCheckpointer::new().store().with_embedder(embedder);
        fill(&store, 20_000).await?;
        top_ten(&store, 0, 1, false).await?;
        for every in [1, 11] {
            let distances_before = distances_once_linked(&store, dimensions).await?;
            let (mut hits, mut read) = (0, 0);
            for query in 100_000..100_000 + QUERIES {
                let found = top_ten(&store, query, every, false).await?;
                let best = top_ten(&store, query, every, true).await?.keys;
                hits += found.keys.iter().filter(|key| best.contains(key)).count() as u64;
                read += found.tested as u64;
            }
            let distances = distances_once_linked(&store, dimensions).await? - distances_before;
            let recall = hits as f64 / (10 * QUERIES) as f64;
            let (distances, read) = (distances / QUERIES, read / QUERIES);
            println!(
                "{topics} topics, 1 in {every} passes: recall {recall}, {distances} distances, {read} items read"
            );
            assert!(recall >= 0.95 && read < 400);
        }
    }
    Ok(())
}
