//! Leaves assistants, crons, threads, runs and an item on the server.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph_tests::format_2::served::Client;

/// Returns requests that read all of it, each with its reply.
pub(crate) async fn write(client: &Client) -> Result<Vec<Json>> {
    let assistant = json!({
        "assistant_id": "terse", "graph_id": "echo", "name": "Terse", "description": "Says little.",
        "config": { "tags": ["short"] }, "context": { "tone": "old" }, "metadata": { "team": "blue" },
    });
    client.post("/assistants", assistant).await?;
    let patch = json!({ "context": { "tone": "terse" } });
    client.send("PATCH", "/assistants/terse", patch).await?;

    for (thread, task, options) in [
        ("done", "talk", json!({ "metadata": { "turn": 1 } })),
        ("woken", "wait", json!({})),
        ("waiting", "wait", json!({})),
        ("delayed", "talk", json!({ "after_seconds": 600 })),
        (
            "hooked",
            "talk",
            json!({ "after_seconds": 86_400, "webhook": "https://hooks.invalid/" }),
        ),
    ] {
        let ttl = json!({ "ttl": 50_000_000, "strategy": "keep_latest" });
        let new = json!({ "thread_id": thread, "metadata": { "user": "ada" }, "ttl": ttl });
        client.post("/threads", new).await?;
        begin(client, thread, task, options).await?;
    }
    for thread in ["done", "woken", "waiting"] {
        client.output_after(thread, 1).await?;
    }
    let paid = json!({ "name": "Paid", "value": { "cents": 1 } });
    client.post("/threads/woken/signals", paid).await?;
    client.output_after("woken", 2).await?;

    let cron = json!({
        "assistant_id": "terse", "schedule": "0 11 * * *", "timezone": "Asia/Seoul",
        "end_time": "2027-01-01T00:00:00Z", "input": { "input": "tick" }, "metadata": { "daily": true },
    });
    client.post("/threads/done/runs/crons", cron).await?;
    let item =
        json!({ "namespace": ["notes"], "key": "tea", "value": { "sugar": 0 }, "ttl": 50_000_000 });
    client.send("PUT", "/store/items", item).await?;

    let replies = read_all(client).await?;
    begin(
        client,
        "cut-off",
        "hang",
        json!({ "if_not_exists": "create" }),
    )
    .await?;
    Ok(replies)
}

async fn begin(client: &Client, thread: &str, task: &str, mut body: Json) -> Result<()> {
    body["assistant_id"] = "terse".into();
    body["input"] = json!({ "input": task });
    client
        .post(&format!("/threads/{thread}/runs"), body)
        .await?;
    Ok(())
}

async fn read_all(client: &Client) -> Result<Vec<Json>> {
    // The record of the woken run is stored a moment after the run is seen to have ended.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let mut requests = vec![
        (
            "POST",
            "/assistants/search".to_owned(),
            json!({ "metadata": { "team": "blue" } }),
        ),
        ("POST", "/assistants/terse/versions".into(), json!({})),
        ("POST", "/runs/crons/search".into(), json!({})),
        (
            "POST",
            "/threads/search".into(),
            json!({ "metadata": { "user": "ada" } }),
        ),
        (
            "POST",
            "/store/items/search".into(),
            json!({ "namespace_prefix": ["notes"] }),
        ),
        ("GET", "/threads/done?include=ttl".into(), json!({})),
        ("POST", "/threads/done/history".into(), json!({})),
        ("GET", "/threads/waiting/waits".into(), json!({})),
    ];
    for thread in ["done", "woken", "waiting", "delayed", "hooked"] {
        requests.push(("GET", format!("/threads/{thread}/runs"), json!({})));
    }
    let mut replies = Vec::new();
    for (method, path, body) in requests {
        let mut reply = client.send(method, &path, body.clone()).await?;
        // A cron comes with the server's present time.
        if let Some(Json::Object(first)) = reply.get_mut(0) {
            first.remove("now");
        }
        replies.push(json!({ "method": method, "path": path, "body": body, "reply": reply }));
    }
    Ok(replies)
}
