//! An MCP server's tools, over an in-process pipe.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use stepgraph_agents::agent::Agent;
use stepgraph_agents::model::{Chat, Message, Scripted};

use crate::agent::{calling, results, said};
use crate::support::*;

struct Echo;

impl ServerHandler for Echo {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![
            rmcp::model::Tool::new("echo", "Repeats", serde_json::Map::new()),
        ]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let result = match call
            .arguments
            .as_ref()
            .and_then(|arguments| arguments.get("text")?.as_str())
        {
            Some(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            None => CallToolResult::error(vec![ContentBlock::text("no text")]),
        };
        Ok(result.into())
    }
}

#[tokio::test]
async fn an_mcp_servers_tools_are_tools() -> Result {
    let (ours, theirs) = tokio::io::duplex(4096);
    tokio::spawn(async {
        Echo.serve(tokio::io::split(theirs))
            .await
            .unwrap()
            .waiting()
            .await
    });
    let model = Scripted::new([
        calling([("echo", json!({ "text": "hi" })), ("echo", json!({}))]),
        Message::assistant("Done."),
    ]);
    let graph = Agent::new(Chat::new(model))
        .tools(stepgraph_agents::mcp::connect(ours).await?)
        .build("agent")?;
    assert_eq!(
        results(&graph.run(said("Go")).await?.state().messages),
        ["hi", "Error: `call`: no text"]
    );
    Ok(())
}
