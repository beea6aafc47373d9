//! Threads' details, the index that finds them, and their lifetimes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use stepgraph::catalog::{Activity, Catalog, ChildPrefix, Details, Search, SortBy, Sweeper};
use stepgraph::checkpoint::{IndexPage, IndexScan, Records, Write};

use crate::support::*;

/// Counts the entries, summaries and records that are read from a database.
#[derive(Clone)]
struct Counting {
    inner: Arc<dyn Checkpointer>,
    reads: Arc<AtomicUsize>,
}

impl Counting {
    fn count(&self, reads: usize) {
        self.reads.fetch_add(reads, Ordering::Relaxed);
    }
}

#[async_trait]
impl Checkpointer for Counting {
    async fn append(&self, write: Write<'_>) -> stepgraph::Result<()> {
        self.inner.append(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> stepgraph::Result<()> {
        self.inner.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> stepgraph::Result<Option<Summary>> {
        self.count(1);
        self.inner.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> stepgraph::Result<Records> {
        self.count(1);
        self.inner.read(thread, range).await
    }

    async fn list(&self, query: &Query) -> stepgraph::Result<Vec<Summary>> {
        let listed = self.inner.list(query).await?;
        self.count(listed.len());
        Ok(listed)
    }

    async fn delete(&self, thread: &str) -> stepgraph::Result<bool> {
        self.inner.delete(thread).await
    }

    async fn build_index(&self) -> stepgraph::Result<()> {
        self.inner.build_index().await
    }

    async fn scan_index(&self, scan: &IndexScan) -> stepgraph::Result<Option<IndexPage>> {
        let page = self.inner.scan_index(scan).await?;
        self.count(page.as_ref().map_or(0, |page| page.entries_read));
        Ok(page)
    }
}

struct Shop {
    database: Counting,
    clock: ManualClock,
    archive: Archive,
    catalog: Catalog,
}

impl Shop {
    fn new(database: impl Checkpointer) -> Self {
        let database = Counting {
            inner: Arc::new(database),
            reads: Arc::default(),
        };
        let clock = ManualClock::new(std::time::UNIX_EPOCH + Duration::from_secs(1 << 30));
        let archive = Archive::new(database.clone()).with_clock(clock.clone());
        Self {
            catalog: Catalog::new(archive.clone()),
            database,
            clock,
            archive,
        }
    }

    fn graph(&self, name: &str, wire: impl FnOnce(&mut Builder<Log>)) -> Graph<Log> {
        let graph = built(name, wire).with_checkpointer(self.database.clone());
        graph.with_clock(self.clock.clone())
    }

    fn wait(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }

    /// Runs the graph `plain`, which ends, or `asking`, which pauses.
    async fn run(&self, graph: &str, thread: &str) -> Result<()> {
        self.wait(1);
        let nodes: &[_] = if graph == "asking" { &["a?"] } else { &["a"] };
        let thread = self.graph(graph, line(nodes)).thread(thread);
        let run = thread.start(item("in")).context(Calls::default());
        let run = run.thread_metadata("stepgraph_note", &json!({ "on": graph }));
        run.thread_metadata("ran", &json!({ "on": graph })).await?;
        Ok(())
    }

    async fn create(&self, id: &str, metadata: serde_json::Value) -> Result<bool> {
        self.wait(1);
        Ok(self.catalog.create(id, details(metadata)).await?)
    }

    async fn find(&self, search: Search) -> Result<Vec<String>> {
        let mut matches = self.catalog.search(search);
        let mut ids = Vec::new();
        while let Some(thread) = matches.next().await? {
            ids.push(thread.id().to_owned());
        }
        Ok(ids)
    }
}

fn details(metadata: serde_json::Value) -> Details {
    let mut details = Details::default();
    details.metadata = serde_json::from_value(metadata).expect("metadata is an object");
    details
}

async fn check_searches(database: impl Checkpointer) -> Result<()> {
    let shop = Shop::new(database);
    let all = Search::new;
    let by_update = || all().sort_by(SortBy::Updated);
    let ada = json!({ "user": { "name": "ada", "roles": ["admin", "author"] } });
    // The build has to find these two.
    shop.run("plain", "ada/old").await?;
    assert!(shop.create("ada/empty", ada.clone()).await?);
    shop.catalog.build_index().await?;
    assert!(shop.create("bo/asks", ada.clone()).await?);
    shop.run("asking", "bo/asks").await?;
    shop.run("plain", "ada/old").await?;
    assert!(!shop.create("ada/old", json!({})).await?);

    assert_eq!(shop.find(all()).await?, ["bo/asks", "ada/empty", "ada/old"]);
    assert_eq!(
        shop.find(by_update().ascending()).await?,
        ["ada/empty", "bo/asks", "ada/old"]
    );
    assert_eq!(
        shop.find(all().group("ada")).await?,
        ["ada/empty", "ada/old"]
    );
    assert_eq!(
        shop.find(all().graphs(["asking", ""])).await?,
        ["bo/asks", "ada/empty"]
    );
    assert_eq!(
        shop.find(all().activity(Activity::Paused)).await?,
        ["bo/asks"]
    );
    let authors = || all().metadata("user", json!({ "roles": ["author"] }));
    assert_eq!(shop.find(authors()).await?, ["bo/asks", "ada/empty"]);
    assert_eq!(shop.find(authors().group("bo")).await?, ["bo/asks"]);
    assert_eq!(
        shop.find(all().metadata("ran", json!({ "on": "plain" })))
            .await?,
        ["ada/old"]
    );

    // A thread is found by a value that is past the limit of terms, too.
    shop.wait(1);
    let many = json!((0..100).collect::<Vec<_>>());
    let add = |details: &mut Details| drop(details.metadata.insert("many".into(), many.clone()));
    shop.catalog.update("bo/asks", add).await?;
    assert_eq!(
        shop.find(all().metadata("many", json!([99]))).await?,
        ["bo/asks"]
    );
    assert_eq!(
        shop.find(all().metadata("many", json!([100]))).await?,
        [""; 0]
    );
    assert_eq!(shop.find(by_update()).await?[0], "bo/asks");

    // An accepted run makes a thread before it begins.
    let engine = Engine::new(shop.database.clone()).clock(shop.clock.clone());
    let engine = engine.graph(built("plain", line(&["a"])));
    let run = engine.accept(engine.get("plain")?.thread("later").start(json!({})));
    let run = run.after(Duration::from_secs(3600)).await?;
    assert_eq!(
        shop.find(all().activity(Activity::Busy).graphs(["plain"]))
            .await?,
        ["later"]
    );
    engine.cancel("later", run.id()).await?;
    assert!(!shop.catalog.exists("later").await?);

    let copy_of_old = async {
        shop.wait(1);
        shop.archive.copy("ada/old", "copy").await
    };
    copy_of_old.await?;
    assert_eq!(
        shop.find(all().ascending()).await?[..2],
        ["ada/old", "copy"]
    );

    for id in ["ada/old", "ada/empty", "bo/asks", "copy"] {
        assert!(shop.archive.delete(id).await?);
    }
    assert_eq!(shop.catalog.search(all()).skip(usize::MAX).await?, 0);
    let (first, second) = tokio::join!(shop.create("once", ada.clone()), shop.create("once", ada));
    assert_ne!(first?, second?);
    Ok(())
}

/// The first pages of several searches must read no more among 600 threads than among 60.
async fn check_cost(database: impl Checkpointer) -> Result<()> {
    let shop = Shop::new(database);
    shop.catalog.build_index().await?;
    shop.run("asking", "ada/asks").await?;
    let searches = [
        Search::new(),
        Search::new().group("ada").sort_by(SortBy::Updated),
        Search::new().metadata("user", json!({ "early": true })),
        Search::new().metadata("all", 1).metadata("n", 3),
        Search::new().group("ada").activity(Activity::Paused),
        Search::new().graphs(["asking"]).ascending(),
    ];
    let mut costs = Vec::new();
    for numbers in [0..60, 60..600] {
        let shop = &shop;
        let create = |n: usize| async move {
            let metadata = json!({ "all": 1, "n": n, "user": { "early": n < 20 } });
            shop.create(&format!("ada/{n}"), metadata).await
        };
        let created = stream::iter(numbers).map(create).buffered(16);
        created.try_collect::<Vec<_>>().await?;
        let mut reads = Vec::new();
        for search in &searches {
            shop.database.reads.store(0, Ordering::Relaxed);
            let mut matches = shop.catalog.search(search.clone());
            assert!(matches.next().await?.is_some());
            for _ in 1..10 {
                matches.next().await?;
            }
            reads.push(shop.database.reads.load(Ordering::Relaxed));
        }
        costs.push(reads);
    }
    assert_eq!(costs[0], costs[1]);
    assert!(costs[1].iter().all(|&reads| reads < 80), "{costs:?}");
    assert_eq!(
        shop.catalog.search(Search::new()).skip(usize::MAX).await?,
        601
    );
    assert_eq!(
        shop.find(Search::new().metadata("all", 1).ascending())
            .await?
            .len(),
        600
    );
    Ok(())
}

#[tokio::test]
async fn searches_agree_with_and_without_an_index() -> Result<()> {
    let folder = tempfile::tempdir()?;
    check_searches(MemoryCheckpointer::new()).await?;
    check_searches(SledCheckpointer::open(&folder)?).await
}

#[tokio::test]
async fn a_search_reads_what_its_page_needs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    check_cost(SledCheckpointer::open(&folder)?).await
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_searches_by_its_index() -> Result<()> {
    let _turn = crate::postgres::SERVER.lock().await;
    let url = crate::postgres::new_database().await?;
    check_searches(PostgresCheckpointer::connect(&url).await?).await?;
    let url = crate::postgres::new_database().await?;
    check_cost(PostgresCheckpointer::connect(&url).await?).await?;

    // PostgreSQL itself must not read the whole of a long list either.
    let client = crate::postgres::sql_client(&url).await?;
    let scan = "BEGIN; SELECT FROM stepgraph_scan_index(
        ARRAY[stepgraph_term('group:ada')], 'updated', true, 0, '', 10)";
    client.batch_execute(scan).await?;
    let read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
        WHERE relname LIKE 'stepgraph\\_index%'";
    let read: i64 = client.query_one(read, &[]).await?.get(0);
    assert!((10..200).contains(&read), "{read}");
    Ok(())
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn encrypted_details_are_found_only_with_a_key() -> Result<()> {
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    let sled = SledCheckpointer::open(&folders[0])?;
    let encrypted = |key| Encrypted::new(sled.clone(), &[key; 32]);
    check_searches(encrypted(1)).await?;

    let ada = Search::new().metadata("user", json!({ "name": "ada" }));
    let rotated = Shop::new(encrypted(2).with_old_key(&[1; 32]));
    assert_eq!(rotated.find(ada.clone()).await?, ["once"]);
    let keyless = Shop::new(sled.clone());
    assert_eq!(keyless.find(ada.clone()).await?, [""; 0]);
    assert_eq!(keyless.database.reads.load(Ordering::Relaxed), 0);

    let mut export = Vec::new();
    rotated.archive.export(["once"], &mut export, drop).await?;
    let other = Shop::new(Encrypted::new(
        SledCheckpointer::open(&folders[1])?,
        &[3; 32],
    ));
    other.catalog.build_index().await?;
    other.archive.import(&export[..], drop).await?;
    assert_eq!(other.find(ada).await?, ["once"]);
    Ok(())
}

#[tokio::test]
async fn a_deleted_thread_leaves_nothing_in_a_compacted_folder() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let is_on_disk = |text: &str| -> Result<bool> {
        SledCheckpointer::compact(&folder, drop)?;
        let bytes = std::fs::read(folder.path().join("data/sled/db"))?;
        Ok(bytes
            .windows(text.len())
            .any(|part| part == text.as_bytes()))
    };
    let shop = Shop::new(SledCheckpointer::open(&folder)?);
    shop.catalog.build_index().await?;
    shop.create("patient-17", json!({ "takes": "warfarin" }))
        .await?;
    drop(shop);
    assert!(is_on_disk("warfarin")?);
    Archive::new(SledCheckpointer::open(&folder)?)
        .delete("patient-17")
        .await?;
    assert!(!is_on_disk("warfarin")? && !is_on_disk("patient-17")?);
    Ok(())
}

#[tokio::test]
async fn lifetimes_count_from_the_last_update() -> Result<()> {
    let shop = Shop::new(MemoryCheckpointer::new());
    for (id, seconds, keeps_latest) in [
        ("short", 50, false),
        ("pruned", 50, true),
        ("long", 500, false),
    ] {
        let mut details = Details::default();
        details.lifetime = Some(Duration::from_secs(seconds));
        details.keeps_latest = keeps_latest;
        shop.catalog.create(id, details).await?;
    }
    shop.run("plain", "pruned").await?;
    shop.run("plain", "default").await?;
    let sleeping = shop.graph("sleeping", |graph| {
        let nap = graph.node_fn("nap", |_, ctx| async move {
            ctx.sleep("nap", Duration::from_secs(1 << 20)).await?;
            Ok(item("up"))
        });
        graph.edge(START, nap);
    });
    sleeping.thread("asleep").start(item("in")).await?;
    let sweeper = Sweeper::new(shop.catalog.clone(), ["plain", "sleeping"]);
    let mut sweeper = sweeper.default_lifetime(Duration::from_secs(200));
    let mut left_after = async |seconds| {
        shop.wait(seconds);
        sweeper.sweep(|_| {}).await?;
        let mut ids = shop.find(Search::new()).await?;
        ids.sort();
        anyhow::Ok(ids.join(" "))
    };

    assert_eq!(left_after(30).await?, "asleep default long pruned short");
    shop.run("plain", "short").await?;
    assert_eq!(left_after(30).await?, "asleep default long pruned short");
    assert_eq!(shop.archive.history("pruned").await?.len(), 1);
    assert_eq!(left_after(30).await?, "asleep default long pruned");
    assert_eq!(left_after(200).await?, "asleep long pruned");
    assert_eq!(left_after(300).await?, "asleep pruned");
    Ok(())
}

#[tokio::test]
async fn a_branch_can_begin_before_the_first_input() -> Result<()> {
    let shop = Shop::new(MemoryCheckpointer::new());
    shop.run("plain", "t").await?;
    let thread = shop.graph("plain", line(&["a"])).thread("t");
    let again = || {
        thread
            .start(item("other"))
            .context(Calls::default())
            .at(CheckpointId::EMPTY)
    };
    again().await?;
    let history = thread.history().await?;
    assert_eq!(
        history[0].values().to_json()["items"],
        json!(["other", "a"])
    );
    assert_eq!((history.len(), history[1].parent()), (4, None));

    shop.archive.prune("t", Keep::Last(1)).await?;
    assert_eq!(again().await.unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[tokio::test]
async fn children_get_the_prefix_of_their_run() -> Result<()> {
    let shop = Shop::new(MemoryCheckpointer::new());
    let parent = shop.graph("parent", |graph| {
        let spawn = graph.node_fn("spawn", |_, ctx| async move {
            let child = built("child", line(&["a"]));
            ctx.spawn("named", &child, item("in")).id("bo/x").await?;
            ctx.spawn("unnamed", &child, item("in")).await?;
            Ok(item("done"))
        });
        graph.edge(START, spawn);
    });
    let run = parent.thread("ada/t").start(item("in"));
    run.context(ChildPrefix::new("ada/")).await?;
    let children = shop
        .find(Search::new().parent("ada/t").group("ada").ascending())
        .await?;
    assert_eq!((children.len(), &*children[0]), (2, "ada/bo/x"));
    Ok(())
}
