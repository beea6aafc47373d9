//! Streamable HTTP, against a loopback server that forgets sessions and fails on request.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::post;
use parking_lot::Mutex;
use stepgraph_agents::model::Part;

use super::*;

#[derive(Default)]
struct Mock {
    /// The number of the one session that is valid.
    session: u32,
    has_expired: bool,
    /// Whether an unknown session gets the reference server's 400 in place of a 404.
    answers_400: bool,
    calls: Vec<String>,
}

type Shared = Arc<Mutex<Mock>>;

async fn answer(
    State(mock): State<Shared>,
    headers: HeaderMap,
    axum::Json(request): axum::Json<Json>,
) -> Response {
    let mut mock = mock.lock();
    let header = |name| Some(headers.get(name)?.to_str().unwrap());
    let error = |message| {
        let error = json!({ "code": -32000, "message": message });
        let body = json!({ "jsonrpc": "2.0", "id": null, "error": error });
        (StatusCode::BAD_REQUEST, axum::Json(body)).into_response()
    };
    if header("authorization") != Some("Bearer sk-right") {
        let text = format!("{:?} is wrong", header("authorization"));
        return (StatusCode::FORBIDDEN, text).into_response();
    }

    let method = request["method"].as_str().unwrap();
    if method == "initialize" {
        mock.session += 1;
        mock.has_expired = false;
    } else if mock.has_expired || header("mcp-session-id") != Some(&mock.session.to_string()) {
        if mock.answers_400 {
            return error("Bad Request: No valid session ID provided");
        }
        return StatusCode::NOT_FOUND.into_response();
    }
    let result = match method {
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "mock", "version": "1" },
        }),
        "tools/list" => {
            json!({ "tools": [{ "name": "act", "inputSchema": { "type": "object" } }] })
        }
        "tools/call" => {
            let action = request["params"]["arguments"]["do"].as_str().unwrap();
            mock.calls.push(action.into());
            match action {
                "crash" => return StatusCode::BAD_GATEWAY.into_response(),
                "refuse" => return error("not today"),
                "draw" => json!({ "isError": true, "content": [
                    { "type": "image", "mimeType": "image/png", "data": "UE\n5H" },
                    { "type": "audio", "mimeType": "audio/wav", "data": "?" },
                    { "type": "resource", "resource": { "uri": "file:///a/b.bin", "blob": "AQ" } },
                ]}),
                "hang up" => return [("content-type", "text/event-stream")].into_response(),
                _ => json!({ "content": [], "structuredContent": { "session": mock.session } }),
            }
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let body = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
    let session = [("mcp-session-id", mock.session.to_string())];
    (session, axum::Json(body)).into_response()
}

/// Serves at `/mcp`. `/old` redirects there, and `/away` to the same path of another mock.
async fn serve(mock: &Shared, other: &str) -> Result<String> {
    let away = Redirect::temporary(&format!("{other}/mcp"));
    let router = axum::Router::new()
        .route("/mcp", post(answer))
        .route("/old", post(Redirect::temporary("/mcp")))
        .route("/away", post(away))
        .with_state(mock.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let base = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(base)
}

async fn connect(url: String, key: &str) -> stepgraph::Result<Vec<Tool>> {
    let headers = json!({ "Authorization": format!("Bearer {key}") });
    let servers = server(json!({ "type": "http", "url": url, "headers": headers }))?;
    servers.connect().await
}

async fn act(tools: &[Tool], action: &str) -> Result<String> {
    let result = call(tools, "s__act", json!({ "do": action })).await?;
    Ok(result.content)
}

#[tokio::test]
async fn an_expired_session_is_replaced_and_the_call_runs_once() -> Result {
    for answers_400 in [false, true] {
        let mock = Shared::default();
        mock.lock().answers_400 = answers_400;
        let tools = connect(serve(&mock, "").await? + "/old", "sk-right").await?;
        assert_eq!(act(&tools, "a").await?, r#"{"session":1}"#);
        mock.lock().has_expired = true;
        assert_eq!(act(&tools, "b").await?, r#"{"session":2}"#);
        assert_eq!(mock.lock().calls, ["a", "b"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_failed_call_is_not_repeated_and_the_session_goes_on() -> Result {
    let mock = Shared::default();
    let tools = connect(serve(&mock, "").await? + "/mcp", "sk-right").await?;
    assert_has(&act(&tools, "crash").await?, "502");
    assert_has(&act(&tools, "refuse").await?, "not today");
    assert_has(&act(&tools, "hang up").await?, "was not repeated");
    assert_eq!(act(&tools, "a").await?, r#"{"session":1}"#);
    assert_eq!(mock.lock().calls, ["crash", "refuse", "hang up", "a"]);
    Ok(())
}

#[tokio::test]
async fn a_failure_keeps_its_parts_and_names_those_that_are_damaged() -> Result {
    let tools = connect(serve(&Shared::default(), "").await? + "/mcp", "sk-right").await?;
    let result = call(&tools, "s__act", json!({ "do": "draw" })).await?;
    assert!(result.is_error);
    let text = "[audio is not valid base64]\n[resource file:///a/b.bin]";
    assert_eq!(result.content, text);
    let file = Part::file("b.bin", "application/octet-stream", [1]);
    assert_eq!(result.parts, [Part::image("image/png", *b"PNG"), file]);
    Ok(())
}

#[tokio::test]
async fn a_key_is_in_no_error_and_follows_no_redirect_to_another_server() -> Result {
    let other = Shared::default();
    let base = serve(&Shared::default(), &serve(&other, "").await?).await?;

    let refused = connect(format!("{base}/mcp?key=sk-query"), "sk-wrong").await;
    let error = format!("{:?}", refused.unwrap_err());
    assert_has(&error, "403");
    assert_has(&error, "<Authorization>");
    assert!(!error.contains("sk-"), "{error}");

    let redirected = connect(format!("{base}/away"), "sk-right").await;
    assert_has(&redirected.unwrap_err().to_string(), "307");
    assert_eq!(other.lock().session, 0);
    Ok(())
}
