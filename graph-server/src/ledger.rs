//! The metadata of threads that were created without a run, in a namespace that no client can reach.

use std::time::SystemTime;

use stepgraph::{Result, Store};

use crate::objects::Object;
use crate::owner::{Owner, ThreadId};

pub(crate) const NAMESPACE: &str = "stepgraph-server";

/// A thread that a client created.
pub(crate) struct Created {
    pub key: String,
    pub time: SystemTime,
    pub metadata: Object,
}

#[derive(Clone)]
pub(crate) struct Ledger(pub Store);

impl Ledger {
    pub(crate) fn new(store: &Store) -> Result<Self> {
        store.within(&[NAMESPACE]).map(Self)
    }

    pub(crate) async fn create_thread(&self, thread: &ThreadId, metadata: &Object) -> Result<()> {
        self.0
            .put(
                &["threads", &(thread.owner.prefix() + "/")],
                &thread.key(),
                metadata,
            )
            .await
    }

    pub(crate) async fn created(&self, thread: &ThreadId) -> Result<Option<Created>> {
        self.0
            .item(&["threads", &(thread.owner.prefix() + "/")], &thread.key())
            .await?
            .map(created)
            .transpose()
    }

    pub(crate) async fn created_by(&self, owner: &Owner) -> Result<Vec<Created>> {
        self.0
            .search(&["threads", &(owner.prefix() + "/")])
            .await?
            .into_iter()
            .map(created)
            .collect()
    }

    pub(crate) async fn delete_thread(&self, thread: &ThreadId) -> Result<()> {
        self.0
            .delete(&["threads", &(thread.owner.prefix() + "/")], &thread.key())
            .await
            .map(drop)
    }
}

fn created(item: stepgraph::store::Item) -> Result<Created> {
    Ok(Created {
        key: item.key().into(),
        time: item.created_at(),
        metadata: item.value()?,
    })
}
