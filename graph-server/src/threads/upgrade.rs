//! Takes over the threads of release 1, which kept the metadata that clients gave them in the store.

use futures_util::future::try_join_all;
use stepgraph::catalog::Details;
use stepgraph::store::Item;
use stepgraph::{Result, Store};

use super::lookup::graph_named_in;
use crate::app::App;

/// How many threads are moved at once. Their writes share commits.
const BATCH_SIZE: usize = 64;

/// Moves those items into the catalog, and builds its index. A crash may cut it short at any point.
pub(crate) async fn upgrade(app: &App) -> Result<()> {
    let store = &app.run_store;
    loop {
        let items = store.search(&["threads"]).limit(BATCH_SIZE).await?;
        if items.is_empty() {
            return app.catalog.build_index().await;
        }
        try_join_all(items.iter().map(|item| move_thread(app, store, item))).await?;
    }
}

async fn move_thread(app: &App, store: &Store, item: &Item) -> Result<()> {
    let mut details = Details::default();
    details.metadata = item.value()?;
    details.graph = graph_named_in(app, &details.metadata);
    app.catalog
        .import(item.key(), details, item.created_at())
        .await?;
    let namespace: Vec<_> = item.namespace().iter().map(String::as_str).collect();
    store.delete(&namespace, item.key()).await.map(drop)
}
