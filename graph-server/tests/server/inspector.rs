//! The routes of the inspector's page. What they give is tested in a browser.

use serde_json::{Value, json};

use crate::harness::{Client, keys};
use crate::run_rig::*;

#[tokio::test]
async fn an_owner_sees_no_thread_of_another() {
    let server = Rig::new().server().authenticator(keys(&["ada", "bo"]));
    let nobody = Client::start(server).await;
    let (ada, bo) = (nobody.as_owner("ada"), nobody.as_owner("bo"));
    ada.post("/threads/t/runs/wait", job("x", Value::Null))
        .await
        .ok();

    let list = "/inspector/api/threads";
    assert_eq!(
        ada.post(list, json!({})).await.ok()["rows"][0]["status"],
        "done"
    );
    assert_eq!(bo.post(list, json!({})).await.ok()["rows"], json!([]));
    nobody.post(list, json!({})).await.fails(401, "API key");
    for route in ["", "/checkpoints", "/spans", "/trail"] {
        let path = format!("{list}/t{route}");
        ada.get(&path).await.ok();
        bo.get(&path).await.fails(404, "no thread");
    }
}

#[tokio::test]
async fn bad_requests_name_their_cause() {
    let client = Rig::new().start().await;
    client
        .post("/threads/t/runs/wait", job("x", Value::Null))
        .await
        .ok();
    let thread = "/inspector/api/threads/t";
    client
        .get(&format!("{thread}/spans?checkpoint=999"))
        .await
        .fails(404, "999");
    client
        .get(&format!("{thread}/input?message=m"))
        .await
        .fails(404, "message");
    let endless = json!([{ "node": "work", "path": "work", "graph": "absent" }]);
    let drawing = json!({ "graph": "job", "open": ["work"], "calls": endless });
    client
        .post("/inspector/api/drawing", drawing)
        .await
        .fails(422, "inside its node");
}
