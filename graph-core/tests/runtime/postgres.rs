//! These need a server:
//! `scripts/with-postgres cargo test -p stepgraph --all-features --test runtime -- --ignored`.

use stepgraph::testing::conformance::{check_checkpointer, check_store};

use crate::support::*;

/// One of the tests restarts the server, so they take turns.
pub(crate) static SERVER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run this under scripts/with-postgres"))
}

/// Each connection stands for a process of its own.
async fn connect() -> Result<PostgresCheckpointer> {
    Ok(PostgresCheckpointer::connect(&setting("STEPGRAPH_TEST_POSTGRES")).await?)
}

/// Creates an empty database on the tests' server, and returns its URL.
pub(crate) async fn new_database() -> Result<String> {
    let url = setting("STEPGRAPH_TEST_POSTGRES");
    let name = format!("test_{}", fastrand::u64(..));
    let client = sql_client(&url).await?;
    client
        .batch_execute(&format!("CREATE DATABASE {name}"))
        .await?;
    let (server, _) = url.rsplit_once('/').expect("the URL names a database");
    Ok(format!("{server}/{name}"))
}

pub(crate) async fn sql_client(url: &str) -> Result<tokio_postgres::Client> {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_conforms() -> Result<()> {
    let _turn = SERVER.lock().await;
    let (postgres, _) = tokio::try_join!(connect(), connect())?;
    check_checkpointer(&postgres).await;
    check_store(&postgres).await;
    crate::transactions::check_transactions(postgres.store()).await?;
    crate::backends::awkward_text_round_trips(postgres).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_checks_the_certificate() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = setting("STEPGRAPH_TEST_POSTGRES") + "?sslmode=require";
    check_store(&PostgresCheckpointer::connect(&url.replace("127.0.0.1", "localhost")).await?)
        .await;
    let other_name = PostgresCheckpointer::connect(&url)
        .await
        .unwrap_err()
        .to_string();
    assert!(other_name.contains("certificate"), "{other_name}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn of_two_processes_one_wins_and_a_dead_ones_run_is_recovered() -> Result<()> {
    let _turn = SERVER.lock().await;
    let (id, calls) = (format!("two-{}", fastrand::u64(..)), Calls::default());
    let stuck = built("two", |graph| {
        let work = hanging(graph, "work");
        graph.edge(START, work);
    });
    // Only the run holds this connection, so aborting it is the death of its process.
    let first = stuck
        .with_context(calls.clone())
        .with_checkpointer(connect().await?)
        .thread(&id)
        .start(item("input"));
    let first = tokio::spawn(first.into_future());
    calls.wait_for("work", 1).await;

    let second = built("two", line(&["work"]))
        .with_context(calls)
        .with_checkpointer(connect().await?);
    assert_eq!(
        second
            .thread(&id)
            .start(item("lost"))
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Busy
    );
    assert_eq!(second.background().recover().await?, 0);
    first.abort();
    let recovered = async {
        while second.background().recover().await? == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(60 * SECOND, recovered).await??;
    assert_eq!(
        second.thread(&id).status().await?.state().items,
        ["input", "work"]
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_run_outlasts_a_server_crash() -> Result<()> {
    let _turn = SERVER.lock().await;
    let (id, calls, control) = (
        format!("restart-{}", fastrand::u64(..)),
        Calls::default(),
        Control::new(),
    );
    let graph = built("restart", |graph| {
        let spin = say(graph, "spin");
        graph.sequence([spin, spin]);
    });
    let graph = graph.with_context(calls.clone());
    let thread = graph
        .clone()
        .with_checkpointer(connect().await?)
        .thread(&id);
    let run = tokio::spawn(
        thread
            .start(Log::update())
            .step_limit(u64::MAX)
            .control(&control)
            .into_future(),
    );
    calls.wait_for("spin", 20).await;
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &setting("STEPGRAPH_TEST_POSTGRES_RESTART")])
            .status()?
            .success()
    );
    calls.wait_for("spin", calls.count("spin") + 20).await;
    control.drain();
    run.await??;
    let stored = graph
        .with_checkpointer(connect().await?)
        .thread(&id)
        .status()
        .await?;
    assert_eq!(stored.state().items.len(), calls.count("spin"));
    Ok(())
}
