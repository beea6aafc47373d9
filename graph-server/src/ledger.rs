//! What the server stores beside the threads, in a namespace of the store that no client can reach:
//!
//! - `threads`: the metadata of those that were created without a run
//! - `open`, thread: each run that has been accepted and has not ended, with all that it needs to begin
//! - `large`, thread: the whole of an open run with a large input, which `open` then leaves out
//! - `ended`, thread: the others
//! - `cancel`, how: requests to stop a run, for whichever replica has it
//! - `events`, run: a stream in batches, for the other replicas

use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use stepgraph::{CheckpointId, Durability, Result, Store, Summary, Tip};

use crate::objects::{Object, Run};
use crate::owner::{Owner, ThreadId};
use crate::trace::TraceHeaders;

pub(crate) const NAMESPACE: &str = "stepgraph-server";

/// How long a run's events, and a run without a thread, outlast the run.
pub(crate) const AFTERLIFE: Duration = Duration::from_secs(600);

/// The bytes from which an order is stored apart.
const LARGE: usize = 4096;

/// A run as it is stored. Fields may be added, with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub run: Run,
    pub thread: ThreadId,
    pub entry: Entry,
    #[serde(default)]
    pub options: Options,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Start(Json),
    /// `resume` is `None` or one value, which may be null.
    Proceed {
        resume: Vec<Json>,
        update: Option<Json>,
        go_to: Vec<String>,
    },
    Wake,
    Recover,
    /// It is stored apart, so that reading the queue stays cheap.
    Large,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    pub checkpoint: Option<CheckpointId>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub step_limit: Option<u64>,
    pub durability: Durability,
    pub strict: bool,
    pub modes: Vec<String>,
    pub subgraphs: bool,
    pub configurable: Object,
    pub context: Json,
    /// The thread goes when the run ends.
    pub temporary: bool,
    #[serde(skip_serializing_if = "TraceHeaders::is_empty")]
    pub trace: TraceHeaders,
}

/// A run that has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ended {
    pub run: Run,
    /// The data of its `error` event.
    pub error: Option<Json>,
    /// Its final values, if no thread keeps them.
    pub values: Option<Json>,
    /// Where it left the thread.
    pub checkpoint: Option<CheckpointId>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cancel {
    /// Keep the finished steps.
    #[default]
    Interrupt,
    /// Undo them, and delete the run.
    Rollback,
}

impl Cancel {
    fn namespace(self) -> [&'static str; 2] {
        [
            "cancel",
            if self == Self::Rollback {
                "rollback"
            } else {
                "interrupt"
            },
        ]
    }
}

/// Written into a thread's metadata with a run's claim, and so exactly when its input is. A replica
/// that finds its run's mark goes on from the log, and never gives the input again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Mark {
    pub run: String,
    pub owner: Owner,
    /// The thread before the run, for a rollback.
    pub before: Option<Tip>,
}

impl Mark {
    pub(crate) const KEY: &str = "stepgraph_run";

    pub(crate) fn of(summary: &Summary) -> Option<Self> {
        serde_json::from_value(summary.metadata().remove(Self::KEY)?).ok()
    }
}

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

    async fn all<T: DeserializeOwned>(&self, namespace: &[&str]) -> Result<Vec<T>> {
        self.0
            .search(namespace)
            .await?
            .iter()
            .map(|item| item.value())
            .collect()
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
        for namespace in [["ended", &thread.key()], ["large", &thread.key()]] {
            for item in self.0.search(&namespace).await? {
                self.0.delete(&namespace, item.key()).await?;
            }
        }
        self.0
            .delete(&["threads", &(thread.owner.prefix() + "/")], &thread.key())
            .await
            .map(drop)
    }

    pub(crate) async fn open(&self, order: &Order) -> Result<()> {
        let (thread, run) = (order.thread.key(), &order.run.run_id);
        if serde_json::to_vec(order).is_ok_and(|bytes| bytes.len() <= LARGE) {
            return self.0.put(&["open", &thread], run, order).await;
        }
        self.0.put(&["large", &thread], run, order).await?;
        let options = Options {
            temporary: order.options.temporary,
            ..Options::default()
        };
        let short = Order {
            run: order.run.clone(),
            thread: order.thread.clone(),
            entry: Entry::Large,
            options,
        };
        self.0.put(&["open", &thread], run, &short).await
    }

    /// An order from the queue, with its input. `None` if it has ended meanwhile.
    pub(crate) async fn whole(&self, order: &Order) -> Result<Option<Order>> {
        match order.entry {
            Entry::Large => {
                self.0
                    .get(&["large", &order.thread.key()], &order.run.run_id)
                    .await
            }
            _ => Ok(Some(order.clone())),
        }
    }

    pub(crate) async fn order(&self, thread: &str, run: &str) -> Result<Option<Order>> {
        self.0.get(&["open", thread], run).await
    }

    /// The open runs of one thread or of all, oldest first.
    pub(crate) async fn queue(&self, thread: Option<&str>) -> Result<Vec<Order>> {
        let mut orders: Vec<Order> = self
            .all(&["open"].into_iter().chain(thread).collect::<Vec<_>>())
            .await?;
        orders.sort_by(|a, b| a.run.created_at.cmp(&b.run.created_at));
        Ok(orders)
    }

    /// With `None`, the run leaves no record. A crash between the writes leaves it open, to end again.
    pub(crate) async fn close(&self, order: &Order, ended: Option<&Ended>) -> Result<()> {
        let (thread, run) = (order.thread.key(), &order.run.run_id);
        match ended {
            Some(ended) if order.options.temporary => {
                self.0
                    .put_for(&["ended", &thread], run, ended, AFTERLIFE)
                    .await?
            }
            Some(ended) => self.0.put(&["ended", &thread], run, ended).await?,
            None => {}
        }
        self.0.delete(&["open", &thread], run).await?;
        if self.0.item(&["large", &thread], run).await?.is_some() {
            self.0.delete(&["large", &thread], run).await?;
        }
        Ok(())
    }

    pub(crate) async fn ended(&self, thread: &str, run: &str) -> Result<Option<Ended>> {
        self.0.get(&["ended", thread], run).await
    }

    pub(crate) async fn all_ended(&self, thread: &str) -> Result<Vec<Ended>> {
        self.all(&["ended", thread]).await
    }

    /// The request outlasts any outage, and is swept if its run had just ended.
    pub(crate) async fn ask_to_cancel(&self, run: &str, how: Cancel) -> Result<()> {
        self.0
            .put_for(
                &how.namespace(),
                run,
                &(),
                Duration::from_secs(30 * 24 * 3600),
            )
            .await
    }

    /// A rollback stands, whatever is asked after it.
    pub(crate) async fn cancelled(&self, run: &str) -> Result<Option<Cancel>> {
        for how in [Cancel::Rollback, Cancel::Interrupt] {
            if self.0.item(&how.namespace(), run).await?.is_some() {
                return Ok(Some(how));
            }
        }
        Ok(None)
    }

    pub(crate) async fn all_cancelled(&self) -> Result<Vec<String>> {
        Ok(self
            .0
            .search(&["cancel"])
            .await?
            .iter()
            .map(|item| item.key().into())
            .collect())
    }

    pub(crate) async fn forget_cancel(&self, run: &str) -> Result<()> {
        self.0.delete(&Cancel::Rollback.namespace(), run).await?;
        self.0
            .delete(&Cancel::Interrupt.namespace(), run)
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
