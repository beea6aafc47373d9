//! `/mcp`: each assistant as a tool, by the Model Context Protocol's streamable HTTP.
//!
//! There are no sessions, so any replica can answer any request. A call is a run without a thread.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::ready;
use futures_util::{FutureExt, StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::graphs::GraphSchemas;
use super::input::{BodyWithNulls, Caller, Shared, from_json};
use super::openapi::{Api, Input, Operation, Output};
use super::runs::begin_and_follow;
use crate::app::App;
use crate::assistants::{Assistant, Assistants};
use crate::error::{ApiError, ApiResult};
use crate::feed::END;
use crate::objects::Object;
use crate::runs::{Follower, OnDisconnect, RunBody};

/// The newest first.
const PROTOCOL_VERSIONS: [&str; 3] = ["2025-11-25", "2025-06-18", "2025-03-26"];

const TOOLS_PER_PAGE: usize = 100;

/// Model providers take names of up to 64 letters, and one may need a suffix of 9.
const MAX_NAME: usize = 55;

/// How often a call that has not ended sends a blank line, so that proxies keep its connection.
const HEARTBEAT: Duration = Duration::from_secs(5);

// JSON-RPC's error codes.
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

pub(super) fn routes(api: &mut Api) {
    api.post(
        "/mcp",
        "Take a message of the Model Context Protocol",
        receive,
    );
}

/// A JSON-RPC request, notification or response.
#[derive(Deserialize, JsonSchema)]
struct McpMessage {
    jsonrpc: String,
    id: Option<Value>,
    method: Option<String>,
    params: Option<Object>,
}

struct McpResponse(Response);

impl McpResponse {
    fn result(id: &Value, result: Value) -> Self {
        Self(Json(result_message(id, result)).into_response())
    }

    fn error(status: StatusCode, id: &Value, code: i32, message: impl ToString) -> Self {
        let error = json!({ "code": code, "message": message.to_string() });
        let message = json!({ "jsonrpc": "2.0", "id": id, "error": error });
        Self((status, Json(message)).into_response())
    }
}

fn result_message(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

impl IntoResponse for McpResponse {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Output for McpResponse {
    fn describe(operation: &mut Operation) {
        operation.json_response::<Object>();
        operation.response("202", json!({}));
    }
}

impl<T: Input> Input for ApiResult<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

async fn receive(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    message: ApiResult<BodyWithNulls<McpMessage>>,
) -> ApiResult<McpResponse> {
    let refuse = |id: &Value, why: &str| {
        Ok(McpResponse::error(
            StatusCode::BAD_REQUEST,
            id,
            INVALID_REQUEST,
            why,
        ))
    };
    let message = match message {
        Ok(BodyWithNulls(message)) => message,
        Err(error) if is_invalid(&error) => return refuse(&Value::Null, &error.message),
        Err(error) => return Err(error),
    };
    let id = message.id.unwrap_or_default();
    if message.jsonrpc != "2.0" {
        return refuse(&id, "`jsonrpc` is \"2.0\"");
    }
    let version = headers.get("mcp-protocol-version");
    let is_known =
        version.is_none_or(|version| PROTOCOL_VERSIONS.iter().any(|known| version == known));
    if !is_known && message.method.as_deref() != Some("initialize") {
        return refuse(
            &id,
            &format!("the protocol's version is one of {PROTOCOL_VERSIONS:?}"),
        );
    }
    let Some(method) = message.method.filter(|_| !id.is_null()) else {
        return Ok(McpResponse(StatusCode::ACCEPTED.into_response()));
    };
    let params = Value::from(message.params.unwrap_or_default());
    let response = match method.as_str() {
        "initialize" => Ok(McpResponse::result(&id, initialize(&params))),
        "ping" => Ok(McpResponse::result(&id, json!({}))),
        "tools/list" => list_tools(&app, &caller, params)
            .await
            .map(|tools| McpResponse::result(&id, tools)),
        "tools/call" => call_tool(app, caller, id.clone(), params).await,
        _ => Ok(McpResponse::error(
            StatusCode::OK,
            &id,
            METHOD_NOT_FOUND,
            format_args!("there is no method `{method}`"),
        )),
    };
    match response {
        Err(error) if is_invalid(&error) => Ok(McpResponse::error(
            StatusCode::OK,
            &id,
            INVALID_PARAMS,
            error.message,
        )),
        response => response,
    }
}

fn is_invalid(error: &ApiError) -> bool {
    error.status == StatusCode::UNPROCESSABLE_ENTITY
}

fn initialize(params: &Value) -> Value {
    let asked = PROTOCOL_VERSIONS
        .into_iter()
        .find(|known| params["protocolVersion"] == *known);
    json!({
        "protocolVersion": asked.unwrap_or(PROTOCOL_VERSIONS[0]),
        "capabilities": { "tools": {} },
        "serverInfo": { "name": "stepgraph", "version": env!("CARGO_PKG_VERSION") },
    })
}

/// The caller's assistants, oldest first, with their tools' names. Of several assistants with one name,
/// the oldest has it, and the others get a suffix that follows from their ids.
async fn tools(app: &App, caller: &Caller) -> ApiResult<Vec<(String, Assistant)>> {
    let is_served = |assistant: &Assistant| app.graphs.contains_key(&assistant.graph_id);
    let mut assistants = Assistants::of(app, &caller.owner)?
        .matching(is_served)
        .await?;
    assistants.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let mut taken = HashSet::from([String::new()]);
    let mut tools = Vec::new();
    for assistant in assistants {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '-' {
                letter
            } else {
                '_'
            }
        };
        let mut name: String = assistant.name.chars().take(MAX_NAME).map(plain).collect();
        while !taken.insert(name.clone()) {
            let hash = Sha256::digest(&assistant.assistant_id);
            name = format!("{name}_{}", hex::encode(&hash[..4]));
        }
        tools.push((name, assistant));
    }
    Ok(tools)
}

#[derive(Deserialize)]
struct ListParams {
    cursor: Option<String>,
}

async fn list_tools(app: &App, caller: &Caller, params: Value) -> ApiResult<Value> {
    let ListParams { cursor } = from_json(params)?;
    let start = cursor.map_or(Ok(0), |cursor| cursor.parse::<usize>());
    let start =
        start.map_err(|_| ApiError::invalid("`cursor` is not one that this server gave"))?;
    let all = tools(app, caller).await?;
    let mut page = Vec::new();
    for (name, assistant) in all.iter().skip(start).take(TOOLS_PER_PAGE) {
        let mut schema = GraphSchemas::of(app.graph(&assistant.graph_id)?)?.input_schema;
        schema["type"] = "object".into();
        let fallback = || format!("Runs the graph `{}`.", assistant.graph_id);
        let description = assistant.description.clone().unwrap_or_else(fallback);
        page.push(json!({ "name": name, "title": assistant.name, "description": description, "inputSchema": schema }));
    }
    let mut result = json!({ "tools": page });
    let end = start.saturating_add(TOOLS_PER_PAGE);
    if end < all.len() {
        result["nextCursor"] = end.to_string().into();
    }
    Ok(result)
}

#[derive(Deserialize)]
struct CallParams {
    name: String,
    arguments: Option<Object>,
}

async fn call_tool(
    app: Arc<App>,
    caller: Caller,
    id: Value,
    params: Value,
) -> ApiResult<McpResponse> {
    let CallParams { name, arguments } = from_json(params)?;
    let found = tools(&app, &caller)
        .await?
        .into_iter()
        .find(|(tool, _)| *tool == name);
    let (_, assistant) =
        found.ok_or_else(|| ApiError::invalid(format_args!("there is no tool `{name}`")))?;
    let body = RunBody {
        assistant_id: assistant.assistant_id,
        input: Some(arguments.unwrap_or_default()),
        // Without a session, a client that has left cannot come back for the result.
        on_disconnect: OnDisconnect::Cancel,
        ..RunBody::default()
    };
    let follower = match begin_and_follow(app, caller, body).await {
        Ok((_, follower)) => follower,
        // The model that wrote the arguments can mend them if it is told.
        Err(error) if is_invalid(&error) => {
            return Ok(McpResponse::result(&id, tool_error(&error.message)));
        }
        Err(error) => return Err(error),
    };
    let message = tool_result(follower).map(move |result| result_message(&id, result).to_string());
    let pieces = stream::unfold(Some(message.boxed()), async |message| {
        let mut message = message?;
        Some(match tokio::time::timeout(HEARTBEAT, &mut message).await {
            Ok(text) => (text, None),
            Err(_) => ("\n".to_owned(), Some(message)),
        })
    });
    let body = Body::from_stream(pieces.map(Ok::<_, Infallible>));
    Ok(McpResponse(
        ([(header::CONTENT_TYPE, "application/json")], body).into_response(),
    ))
}

async fn tool_result(follower: Follower) -> Value {
    let mut ends = follower
        .frames()
        .filter(|frame| ready(frame.event == END))
        .boxed();
    let Some(end) = ends.next().await else {
        return tool_error("the server stopped before the run did");
    };
    let values: Value = serde_json::from_str(&end.data).unwrap_or_default();
    if let Some(error) = values.get("__error__") {
        return tool_error(error["message"].as_str().unwrap_or("the run failed"));
    }
    if let Some(questions) = values.get("__interrupt__") {
        return tool_error(&format!(
            "the run stopped to ask, and a tool's call cannot answer: {questions}"
        ));
    }
    json!({ "content": [{ "type": "text", "text": end.data }], "structuredContent": values, "isError": false })
}

fn tool_error(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "isError": true })
}
