//! The tools of an MCP server.

use std::sync::Arc;

use rmcp::ServiceExt;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::TokioChildProcess;
use serde_json::Value as Json;
use stepgraph::{Error, ErrorKind, NodeError, NodeResult, Result};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::tool::Tool;

/// Starts a server that speaks over standard input and output. It ends with the last of its tools.
pub async fn spawn(command: tokio::process::Command) -> Result<Vec<Tool>> {
    let server = TokioChildProcess::new(command).map_err(failed)?;
    tools(().serve(server).await.map_err(failed)?)
        .await
        .map_err(failed)
}

/// Connects to a server over a stream, such as a socket.
pub async fn connect(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Result<Vec<Tool>> {
    tools(().serve(tokio::io::split(stream)).await.map_err(failed)?)
        .await
        .map_err(failed)
}

fn failed(cause: impl Into<NodeError>) -> Error {
    Error::new(ErrorKind::Node, "cannot get the MCP server's tools").caused_by(cause)
}

async fn tools(client: RunningService<RoleClient, ()>) -> NodeResult<Vec<Tool>> {
    let client = Arc::new(client);
    let tool = |listed: rmcp::model::Tool| {
        let (client, name) = (client.clone(), listed.name.clone());
        let call = move |arguments: Json, _| {
            let (client, mut request) = (client.clone(), CallToolRequestParams::new(name.clone()));
            async move {
                request.arguments = serde_json::from_value(arguments)?;
                text(client.call_tool(request).await?)
            }
        };
        let parameters = Json::Object((*listed.input_schema).clone());
        Tool::untyped(
            &listed.name,
            listed.description.as_deref().unwrap_or_default(),
            parameters,
            call,
        )
    };
    Ok(client
        .list_all_tools()
        .await?
        .into_iter()
        .map(tool)
        .collect())
}

fn text(result: CallToolResult) -> NodeResult<String> {
    let blocks = result.content.iter().map(|block| {
        block
            .as_text()
            .map_or("[content that is not text]", |block| &block.text)
    });
    let text = match (
        blocks.collect::<Vec<_>>().join("\n"),
        result.structured_content,
    ) {
        (text, Some(structured)) if text.is_empty() => structured.to_string(),
        (text, _) => text,
    };
    if result.is_error == Some(true) {
        Err(text.into())
    } else {
        Ok(text)
    }
}
