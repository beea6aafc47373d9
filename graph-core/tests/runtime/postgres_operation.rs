//! Deploying on PostgreSQL: TLS, roles, schemas, poolers, and messages between processes.

use std::sync::Arc;

use stepgraph::checkpoint::{Channels, Delivery, Subscription};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::postgres::{SERVER, new_database, setting, sql_client};
use crate::postgres_sharing::cut_connections;
use crate::support::*;

async fn next(subscription: &mut Subscription) -> Result<Delivery> {
    Ok(tokio::time::timeout(60 * SECOND, subscription.next()).await?)
}

/// Subscribes, and returns once other processes' messages arrive.
async fn listen(database: &impl Checkpointer, channel: &str) -> Result<Subscription> {
    let mut subscription = channels(database).subscribe(channel);
    assert_eq!(next(&mut subscription).await?, Delivery::Missed);
    Ok(subscription)
}

fn channels(database: &impl Checkpointer) -> Channels {
    database.channels().expect("PostgreSQL has channels")
}

async fn refusal(url: &str) -> String {
    let connected = PostgresCheckpointer::connect(url).await;
    connected.unwrap_err().to_string()
}

async fn run_thread(database: &PostgresCheckpointer, id: &str) -> Result<()> {
    let graph = built("one", line(&["a"])).with_context(Calls::default());
    let graph = graph.with_checkpointer(database.clone());
    graph.thread(id).start(Log::update()).await?;
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn messages_reach_another_process_whole_and_in_order() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let sender = PostgresCheckpointer::connect(&url).await?;
    let receiver = PostgresCheckpointer::connect(&url).await?;
    let mut news = listen(&receiver, "news").await?;
    let messages = [0, 1, 1, 5900, 5901, 1 << 20].map(|size| vec![7; size]);
    for message in &messages {
        channels(&sender).publish("other", b"not for this subscriber")?;
        channels(&sender).publish("news", message)?;
    }
    for message in messages {
        assert_eq!(next(&mut news).await?, Delivery::Message(message));
    }
    let too_large = channels(&sender).publish("news", &vec![0; 33 << 20]);
    assert_eq!(too_large.unwrap_err().kind(), ErrorKind::TooLarge);

    drop(sender);
    cut_connections(&sql_client(&url).await?).await?;
    assert_eq!(next(&mut news).await?, Delivery::Missed);
    let sender = PostgresCheckpointer::connect(&url).await?;
    channels(&sender).publish("news", b"again")?;
    assert_eq!(next(&mut news).await?, Delivery::Message(b"again".into()));
    Ok(())
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn messages_of_an_encrypted_database_are_encrypted() -> Result<()> {
    let memory = MemoryCheckpointer::new();
    let encrypted = Encrypted::new(memory.clone(), &[7; 32]);
    let mut without_key = channels(&memory).subscribe("news");
    let mut with_key = channels(&encrypted).subscribe("news");
    channels(&encrypted).publish("news", b"secret")?;
    let Delivery::Message(sent) = next(&mut without_key).await? else {
        panic!("the message was lost");
    };
    assert!(!sent.windows(6).any(|bytes| bytes == b"secret"));
    assert_eq!(
        next(&mut with_key).await?,
        Delivery::Message(b"secret".into())
    );

    channels(&memory).publish("news", b"in the clear")?;
    channels(&encrypted).publish("news", b"next")?;
    assert_eq!(
        next(&mut with_key).await?,
        Delivery::Message(b"next".into())
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn deployments_in_two_schemas_are_apart() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let blue_url = format!("{url}?options=-csearch_path%3Dblue");
    assert!(refusal(&blue_url).await.contains("names no schema"));
    let public = PostgresCheckpointer::connect(&url).await?;
    sql_client(&url)
        .await?
        .batch_execute("CREATE SCHEMA blue")
        .await?;
    let blue = PostgresCheckpointer::connect(&format!("{blue_url},public&pool_size=1")).await?;

    run_thread(&public, "same").await?;
    assert!(blue.summary("same").await?.is_none());
    run_thread(&blue, "same").await?;
    assert!(blue.delete("same").await?);
    assert!(blue.read("same", 0..u64::MAX).await?.is_empty());
    assert!(!public.read("same", 0..u64::MAX).await?.is_empty());

    let mut news = listen(&blue, "news").await?;
    channels(&public).publish("news", b"public")?;
    // Dropping it waits until its message is sent.
    drop(public);
    channels(&PostgresCheckpointer::connect(&blue_url).await?).publish("news", b"blue")?;
    assert_eq!(next(&mut news).await?, Delivery::Message(b"blue".into()));
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_role_that_may_not_create_tables_works_once_it_is_granted_them() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let role = format!("app_{}", fastrand::u32(..));
    let sql = format!("CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    sql_client(&url).await?.batch_execute(&sql).await?;
    let role_url = url.replace("test@", &format!("{role}@"));
    assert!(refusal(&role_url).await.contains("stepgraph migrate"));
    let owner = PostgresCheckpointer::connect(&url).await?;
    assert!(refusal(&role_url).await.contains("--grant"));

    owner.grant(&role).await?;
    let database = PostgresCheckpointer::connect(&role_url).await?;
    testing::conformance::check_checkpointer(&database).await;
    testing::conformance::check_store(&database).await;
    assert_eq!(
        database.compact().await.unwrap_err().kind(),
        ErrorKind::Usage
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn compaction_reports_the_size_of_every_table_that_it_rewrites() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    let database = PostgresCheckpointer::connect(&url).await?;
    run_thread(&database, "t").await?;
    let reported = database.compact().await?.after;

    let sql = "SELECT sum(pg_total_relation_size('stepgraph_' || name))::bigint
        FROM unnest(ARRAY['threads', 'records', 'items', 'receipts', 'index']) AS name";
    let size: i64 = sql_client(&url).await?.query_one(sql, &[]).await?.get(0);
    assert_eq!(reported, size as u64);
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_sslmode_checks_what_it_says() -> Result<()> {
    let _turn = SERVER.lock().await;
    let by_address = new_database().await?;
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let own = setting("STEPGRAPH_TEST_POSTGRES_CERTIFICATE");
    let folder = tempfile::tempdir()?;
    let make_other = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=other \
        -keyout other.key -out other.crt";
    let mut openssl = std::process::Command::new("openssl");
    openssl
        .args(make_other.split_whitespace())
        .current_dir(&folder);
    assert!(openssl.output()?.status.success());
    let other = folder.path().join("other.crt").display().to_string();

    let client = sql_client(&by_address).await?;
    for (index, (url, parameters, expected)) in [
        (&by_address, "disable".into(), Ok(false)),
        (&by_address, "prefer".into(), Ok(true)),
        (&by_address, format!("require&sslrootcert={own}"), Ok(true)),
        (
            &by_address,
            format!("verify-ca&sslrootcert={own}"),
            Ok(true),
        ),
        (&by_name, format!("verify-full&sslrootcert={own}"), Ok(true)),
        (&by_name, "verify-full&sslrootcert=system".into(), Ok(true)),
        (
            &by_address,
            format!("verify-full&sslrootcert={own}"),
            Err("not valid for name"),
        ),
        (
            &by_name,
            format!("verify-ca&sslrootcert={other}"),
            Err("UnknownIssuer"),
        ),
        (
            &by_name,
            format!("verify-full&sslrootcert={own}.gone"),
            Err("cannot read sslrootcert"),
        ),
        (
            &by_name,
            "verify-ca&sslrootcert=system".into(),
            Err("needs sslmode=verify-full"),
        ),
        (
            &by_name,
            format!("require&sslcert={other}"),
            Err("need each other"),
        ),
        (&by_name, "require&sslpassword=x".into(), Err("sslpassword")),
        (&by_name, "strict".into(), Err("sslmode must be")),
        (
            &by_name,
            "disable&pool_size=0".into(),
            Err("pool_size must be"),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("case{index}");
        let url = format!("{url}?application_name={name}&sslmode={parameters}");
        match expected {
            Ok(is_encrypted) => {
                let _connected = PostgresCheckpointer::connect(&url).await?;
                let sql = "SELECT bool_or(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                    WHERE application_name = $1";
                let row = client.query_one(sql, &[&name]).await?;
                assert_eq!(row.get::<_, bool>(0), is_encrypted, "{url}");
            }
            Err(words) => {
                let error = refusal(&url).await;
                assert!(error.contains(words), "{url}: {error}");
            }
        }
    }
    Ok(())
}

/// Reads one message of PostgreSQL's protocol, whose length follows `type_size` bytes.
async fn read_message(stream: &mut TcpStream, type_size: usize) -> Result<Vec<u8>> {
    let mut message = vec![0; type_size + 4];
    stream.read_exact(&mut message).await?;
    let length = u32::from_be_bytes(message[type_size..].try_into()?);
    message.resize(type_size + length as usize, 0);
    stream.read_exact(&mut message[type_size + 4..]).await?;
    Ok(message)
}

/// Sends a request, and returns all that the server says until it is ready for the next.
async fn exchange(server: &mut TcpStream, request: &[u8]) -> Result<Vec<u8>> {
    server.write_all(request).await?;
    let mut response = Vec::new();
    loop {
        let message = read_message(server, 1).await?;
        response.extend(&message);
        if message[0] == b'Z' {
            return Ok(response);
        }
    }
}

/// Serves the simple queries of all clients on one session, as a transaction pooler does.
async fn pool_transactions(listener: TcpListener, server: TcpStream) -> Result<()> {
    let server = Arc::new(tokio::sync::Mutex::new(server));
    let mut greeting = Vec::new();
    loop {
        let (mut client, _) = listener.accept().await?;
        let startup = read_message(&mut client, 0).await?;
        if greeting.is_empty() {
            greeting = exchange(&mut *server.lock().await, &startup).await?;
        }
        client.write_all(&greeting).await?;
        let server = Arc::clone(&server);
        tokio::spawn(async move {
            while let request @ [b'Q', ..] = &read_message(&mut client, 1).await?[..] {
                let response = exchange(&mut *server.lock().await, request).await?;
                client.write_all(&response).await?;
            }
            anyhow::Ok(())
        });
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_transaction_pooler_is_refused_by_name() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = setting("STEPGRAPH_TEST_POSTGRES");
    let address = url.split(['@', '/']).nth(3).expect("the URL has a host");
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let pooled_url = url.replace(address, &listener.local_addr()?.to_string());
    tokio::spawn(pool_transactions(
        listener,
        TcpStream::connect(address).await?,
    ));
    let error = refusal(&pooled_url).await;
    assert!(error.contains("transaction pooler"), "{error}");
    Ok(())
}
