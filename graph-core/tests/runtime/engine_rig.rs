//! What the tests of the engine and its schedules share.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use stepgraph::any::AnyRun;
use stepgraph::checkpoint::{Records, ThreadChanges, Write};
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Paid(pub String);

/// A graph of one node, which does what the thread's latest item says, and then appends "ok".
pub(crate) fn orders() -> Graph<Log> {
    built::<Log>("orders", |graph| {
        let obey = graph.node_fn("obey", |log, ctx| async move {
            let order = log.items.last().cloned().unwrap_or_default();
            let times = calls(&ctx).note(&order);
            match order.as_str() {
                "ask" => return Ok(item(ctx.interrupt("first", ask("?")).await?)),
                "ask twice" => {
                    let first = ctx.interrupt("first", ask("?")).await?;
                    return Ok(item(first + &ctx.interrupt("second", ask("?")).await?));
                }
                "sleep" => ctx.sleep("nap", log.value as u32 * SECOND).await?,
                "pay" => return Ok(item(ctx.signal::<Paid>("paid").await?.0)),
                "reserve" => {
                    let undone = calls(&ctx).clone();
                    let release = move |(), _| {
                        undone.note("released");
                        async { Ok(()) }
                    };
                    ctx.step("hold", |_| async { Ok(()) }).undo(release).await?;
                    calls(&ctx).note("reserved");
                    std::future::pending::<()>().await;
                }
                "fail" => return Err("on purpose".into()),
                "hang" | "hang once" if order == "hang" || times == 1 => {
                    let _guard = OnDrop(calls(&ctx).clone(), "dropped");
                    std::future::pending::<()>().await;
                }
                _ => {}
            }
            Ok(item("ok"))
        });
        graph.edge(START, obey).asks::<Ask>().receives::<Paid>();
    })
}

/// What stays the same when an engine is replaced by another.
#[derive(Clone, Default)]
pub(crate) struct World {
    pub calls: Calls,
    pub clock: ManualClock,
}

impl World {
    pub(crate) fn engine(&self, database: impl Checkpointer) -> Engine {
        let graph = orders().with_context(self.calls.clone());
        Engine::new(database).graph(graph).clock(self.clock.clone())
    }
}

pub(crate) fn graph(engine: &Engine) -> &AnyGraph {
    engine.graphs().next().expect("the engine has a graph")
}

pub(crate) fn order(engine: &Engine, thread: &str, text: &str) -> AnyRun {
    graph(engine)
        .thread(thread)
        .start(json!({ "items": [text] }))
}

pub(crate) async fn items(engine: &Engine, thread: &str) -> Result<Vec<String>> {
    let mut values = graph(engine).thread(thread).status().await?.values()?;
    Ok(serde_json::from_value(values["items"].take())?)
}

/// Runs the engine until the handle is dropped, which is as good as a crash.
pub(crate) fn spawn(engine: &Engine) -> AbortOnDropHandle<stepgraph::Result<()>> {
    let engine = engine.clone();
    AbortOnDropHandle::new(tokio::spawn(async move { engine.run().await }))
}

/// Fails a test that would otherwise hang.
pub(crate) async fn soon<T>(future: impl IntoFuture<Output = stepgraph::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(60 * SECOND, future.into_future()).await??)
}

/// One process's view of a database in memory, which counts its use and can be cut off.
/// Every other process seems dead to it, unless the two are in one cluster.
#[derive(Clone)]
pub(crate) struct Process {
    database: MemoryCheckpointer,
    owner: u64,
    calls: Arc<AtomicUsize>,
    listed: Arc<AtomicUsize>,
    is_cut_off: Arc<AtomicBool>,
    cluster: Option<Cluster>,
    notifies: bool,
}

/// The owners of the living processes that share a database.
pub(crate) type Cluster = Arc<Mutex<HashSet<u64>>>;

impl Process {
    pub(crate) fn on(database: &MemoryCheckpointer) -> Self {
        Self {
            database: database.clone(),
            owner: fastrand::u64(1..1 << 62),
            calls: Arc::default(),
            listed: Arc::default(),
            is_cut_off: Arc::default(),
            cluster: None,
            notifies: true,
        }
    }

    pub(crate) fn without_notifications(mut self) -> Self {
        self.notifies = false;
        self
    }

    /// Joins a cluster, in which each call takes a random time, so that the processes race.
    pub(crate) fn join(mut self, cluster: &Cluster) -> Self {
        cluster.lock().insert(self.owner);
        self.cluster = Some(cluster.clone());
        self
    }

    /// How many calls it has had since this was last asked.
    pub(crate) fn take_calls(&self) -> usize {
        self.calls.swap(0, SeqCst)
    }

    /// How many summaries its listings have returned.
    pub(crate) fn listed(&self) -> usize {
        self.listed.load(SeqCst)
    }

    pub(crate) fn cut_off(&self, is_cut_off: bool) {
        self.is_cut_off.store(is_cut_off, SeqCst);
    }

    async fn call(&self) -> stepgraph::Result<&MemoryCheckpointer> {
        if self.cluster.is_some() {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..8))).await;
        }
        self.calls.fetch_add(1, SeqCst);
        if self.is_cut_off.load(SeqCst) {
            return Err(Error::new(ErrorKind::Storage, "cut off on purpose"));
        }
        Ok(&self.database)
    }

    fn count(&self, summaries: Vec<Summary>) -> Vec<Summary> {
        self.listed.fetch_add(summaries.len(), SeqCst);
        summaries
    }
}

#[async_trait]
impl Checkpointer for Process {
    async fn append(&self, write: Write<'_>) -> stepgraph::Result<()> {
        self.call().await?.append(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> stepgraph::Result<()> {
        self.call().await?.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> stepgraph::Result<Option<Summary>> {
        self.call().await?.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> stepgraph::Result<Records> {
        self.call().await?.read(thread, range).await
    }

    async fn list(&self, query: &Query) -> stepgraph::Result<Vec<Summary>> {
        Ok(self.count(self.call().await?.list(query).await?))
    }

    async fn list_due(&self, graphs: &[String], limit: usize) -> stepgraph::Result<Vec<Summary>> {
        Ok(self.count(self.call().await?.list_due(graphs, limit).await?))
    }

    async fn delete(&self, thread: &str) -> stepgraph::Result<bool> {
        self.call().await?.delete(thread).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        self.database.subscribe().filter(|_| self.notifies)
    }

    fn is_shared(&self) -> bool {
        self.cluster.is_some()
    }

    fn owner(&self) -> u64 {
        self.owner
    }

    async fn is_alive(&self, owner: u64) -> stepgraph::Result<bool> {
        Ok(self
            .cluster
            .iter()
            .any(|cluster| cluster.lock().contains(&owner)))
    }
}
