//! What writers share on PostgreSQL: commits within a process, and notices between processes.

use futures_util::future::{join_all, try_join_all};
use stepgraph::checkpoint::{ThreadChange, ThreadChanges};
use tokio_postgres::Client;

use crate::postgres::{SERVER, new_database, sql_client};
use crate::support::*;
use crate::transactions::change_seen;

const STEPS: [&str; 5] = ["a", "b", "c", "d", "e"];

fn five_steps(postgres: &PostgresCheckpointer) -> Graph<Log> {
    let graph = built("five", line(&STEPS)).with_context(Calls::default());
    graph.with_checkpointer(postgres.clone())
}

async fn next(changes: &mut ThreadChanges) -> Result<ThreadChange> {
    Ok(tokio::time::timeout(60 * SECOND, changes.next()).await?)
}

async fn count(client: &Client, sql: &str) -> Result<i64> {
    Ok(client.query_one(sql, &[]).await?.get(0))
}

/// Ends every other session of the client's database.
pub(crate) async fn cut_connections(client: &Client) -> Result<()> {
    let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()";
    Ok(client.batch_execute(sql).await?)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn another_process_hears_of_writes_even_after_a_lost_connection() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let listener = PostgresCheckpointer::connect(&url).await?;
    let mut changes = listener.subscribe().unwrap();
    for thread in ["before", "after"] {
        // Each time that it begins to listen, it says that it may have missed something.
        assert_eq!(next(&mut changes).await?, ThreadChange::Missed);
        // The writer is gone as soon as it has written, as a short command would be.
        let writer = PostgresCheckpointer::connect(&url).await?;
        five_steps(&writer)
            .thread(thread)
            .start(Log::update())
            .await?;
        drop(writer);
        let heard = next(&mut changes).await?;
        let is_its_stop = matches!(&heard, ThreadChange::Written { thread: id, phase: Phase::Done, .. } if id == thread);
        assert!(is_its_stop, "{heard:?}");
        cut_connections(&sql_client(&url).await?).await?;
    }

    let writer = PostgresCheckpointer::connect(&url).await?.store();
    assert_eq!(next(&mut changes).await?, ThreadChange::Missed);
    let put = async { Ok(writer.put(&["n"], "watched", &1).await?) };
    assert!(change_seen(&listener.store(), None, put).await?.is_some());
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn concurrent_appends_share_commits_and_fail_alone() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let postgres = PostgresCheckpointer::connect(&url).await?;
    let client = sql_client(&url).await?;
    let refuse_one = "ALTER TABLE stepgraph_records ADD CHECK (thread <> '13' OR number < 5)";
    client.batch_execute(refuse_one).await?;

    let graph = five_steps(&postgres);
    let start = |id: usize| {
        let run = graph.thread(id.to_string()).start(Log::update());
        run.thread_metadata("id", &id).into_future()
    };
    // Thread 7 is started twice, and thread 21 is dropped in the middle of its first write.
    let dropped = async {
        let _ = tokio::time::timeout(Duration::from_millis(1), start(21)).await;
    };
    let ids: Vec<_> = (0..100).filter(|&id| id != 21).chain([7]).collect();
    let (results, ()) = tokio::join!(join_all(ids.iter().map(|&id| start(id))), dropped);
    let mut failures = Vec::new();
    for (id, result) in ids.into_iter().zip(results) {
        match result {
            Ok(_) => {
                let stored = five_steps(&postgres)
                    .thread(id.to_string())
                    .status()
                    .await?;
                assert_eq!(stored.state().items, STEPS);
            }
            Err(error) => failures.push((id, error.kind())),
        }
    }
    failures.sort_by_key(|(id, _)| *id);
    assert_eq!(failures, [(7, ErrorKind::Busy), (13, ErrorKind::Storage)]);
    let tagged = postgres.list(&Query::new().metadata("id", 42)).await?;
    assert!(tagged.iter().map(Summary::id).eq(["42"]));

    // A row's `xmin` is the transaction that wrote it. Each run makes six writes.
    let sql = "SELECT count(DISTINCT xmin::text) FROM stepgraph_records";
    let commits = count(&client, sql).await?;
    assert!(commits < 300, "600 writes took {commits} commits");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn writes_happen_once_though_connections_are_cut() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let postgres = PostgresCheckpointer::connect(&url).await?;
    let client = sql_client(&url).await?;
    let (graph, store) = (five_steps(&postgres), postgres.store());

    let work = async |id: usize| {
        let id = id.to_string();
        for round in 0..5 {
            graph.thread(&id).start(Log::update()).await?;
            let is_new = store.put_if_absent(&[&id], &round.to_string(), &1).await?;
            assert!(is_new, "a repeated write must not trip over itself");
        }
        let stored = five_steps(&postgres).thread(&id).status().await?;
        assert_eq!(stored.state().items, STEPS.repeat(5));
        anyhow::Ok(())
    };
    let cut = async {
        for _ in 0..10 {
            tokio::time::sleep(Duration::from_millis(40)).await;
            cut_connections(&client).await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(try_join_all((0..40).map(work)), cut)?;
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_conditional_write_that_is_repeated_reports_its_first_result() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    PostgresCheckpointer::connect(&url).await?;
    let client = sql_client(&url).await?;
    let create = async |receipt: u8| {
        let arguments = "'{k}', '{true}', '{NULL}', '{true}', '{v}', '{NULL}'";
        let sql = format!("SELECT stepgraph_write_items({receipt}, {arguments})::int::bigint");
        count(&client, &sql).await
    };
    let results = [
        create(1).await?,
        create(1).await?,
        create(2).await?,
        create(2).await?,
    ];
    assert_eq!(results, [1, 1, 0, 0]);
    Ok(())
}

#[cfg(feature = "similarity-index")]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_index_finds_what_another_process_commits_in_any_order() -> Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};

    /// Embeds a number as a point on a circle.
    struct Angle;

    #[async_trait]
    impl store::Embedder for Angle {
        async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
            let angle = texts[0].parse::<f32>()? / 500.0;
            Ok(vec![vec![angle.cos(), angle.sin()]])
        }
    }
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let reader = PostgresCheckpointer::connect(&url)
        .await?
        .store()
        .with_embedder(Angle);
    let writer = PostgresCheckpointer::connect(&url)
        .await?
        .store()
        .with_embedder(Angle);
    for numbers in [0..1000, 1000..2000] {
        let texts = numbers.map(|number| number.to_string());
        texts
            .fold(writer.transaction(), |all, text| {
                all.put(&["n"], &text, &text)
            })
            .await?;
    }
    let nearest = async || {
        let read = AtomicUsize::new(0);
        let search = reader.search(&["n"]).similar_to("2500").limit(1);
        let found = search
            .filter(|_| read.fetch_add(1, Ordering::Relaxed) < 9999)
            .await?;
        anyhow::Ok((found[0].key().to_owned(), read.into_inner()))
    };
    assert_eq!(nearest().await?, ("1999".into(), 2000));
    assert_eq!(nearest().await?, ("1999".into(), 1));

    // This transaction begins before the next put, and commits after the search that follows it.
    writer.put(&["aside"], "slow", "2500").await?;
    let client = sql_client(&url).await?;
    let copy = r"BEGIN; INSERT INTO stepgraph_items SELECT 'n\002\001slow', value
        FROM stepgraph_items WHERE key = 'aside\002\001slow'";
    client.batch_execute(copy).await?;
    writer.put(&["n"], "5", "2400").await?;
    assert_eq!(nearest().await?, ("5".into(), 1));
    client.batch_execute("COMMIT").await?;
    assert_eq!(nearest().await?, ("slow".into(), 1));

    writer.delete(&["n"], "slow").await?;
    assert_eq!(nearest().await?, ("5".into(), 1));
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn listings_pass_over_a_hundred_thousand_sleepers_without_reading_them() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let postgres = PostgresCheckpointer::connect(&url).await?;
    five_steps(&postgres)
        .thread("model")
        .start(Log::update())
        .await?;
    let client = sql_client(&url).await?;
    // One in a thousand is of the graph `few`, and these wake last. The summaries are all the same.
    let sleepers = "INSERT INTO stepgraph_threads
        SELECT n::text, CASE WHEN n > 99900 THEN 'few' ELSE 'many' END, 'paused', 0, n, tags, 0, 0, summary
        FROM stepgraph_threads, generate_series(1, 100000) AS n;
        ANALYZE stepgraph_threads";
    client.batch_execute(sleepers).await?;

    // Past its fifth run, a statement may get a plan that does not know its arguments.
    for _ in 0..10 {
        assert_eq!(postgres.list_due(&["few".into()], 10).await?.len(), 10);
        assert_eq!(postgres.list_due(&["many".into()], 10).await?.len(), 10);
        let running = Query::new().graph("many").phase(Phase::Running);
        assert_eq!(postgres.list(&running).await?, []);
        assert_eq!(postgres.list(&running.limit(10)).await?, []);
    }

    // A session hands in its statistics when it ends.
    drop(postgres);
    let sessions = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend'";
    let scans =
        "SELECT seq_scan + idx_scan FROM pg_stat_user_tables WHERE relname = 'stepgraph_threads'";
    let counted = async {
        while count(&client, sessions).await? > 1 || count(&client, scans).await? < 40 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(60 * SECOND, counted).await??;
    let sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'stepgraph_threads'";
    let rows_read = count(&client, sql).await?;
    assert!(rows_read < 1000, "{rows_read} rows were read");
    Ok(())
}
