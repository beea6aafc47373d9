//! Makes a [`Tool`] of each tool that a server lists, and two more for its resources.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, ErrorCode, ReadResourceRequestParams, RequestMetaObject,
    Tool as ListedTool,
};
use rmcp::service::MergedList;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use stepgraph::{NodeResult, Result};

use super::connection::{Client, Connection};
use super::content;
use super::names::tool_name;
use crate::model::trace;
use crate::tool::{Tool, ToolContext, ToolOutput};

/// Ends a listing whose server returns a next page for ever.
const MAX_PAGES: usize = 1000;
/// The key in a call's `_meta` by which a server can tell a call that is repeated after a crash.
const IDEMPOTENCY_KEY: &str = "stepgraph/idempotencyKey";

/// Connects, and returns the server's tools.
pub(super) async fn connect_and_list(
    connection: Connection,
    writes_need_approval: bool,
) -> Result<Vec<Tool>> {
    let connection = Arc::new(connection);
    connection.open().await?;
    let listing = connection.request(|client| Box::pin(list(client)));
    let listing = tokio::time::timeout(connection.handshake_timeout, listing).await;
    let listing = listing.map_err(|_| connection.too_slow("list its tools", None))??;

    let mut tools = Vec::new();
    let mut own_names = HashSet::new();
    for listed in &listing.tools {
        // A call goes by name, so a name that is listed twice is still one tool.
        if !own_names.insert(&*listed.name) {
            continue;
        }
        let mut tool = remote_tool(&connection, listed);
        if writes_need_approval && !is_read_only(listed) {
            tool = tool.needs_approval();
        }
        tools.push(tool);
    }
    // Without a server's name before them, these would clash with another server's.
    if let Some(server) = &connection.name
        && listing.has_resources
    {
        let free_name = |wanted: &str| {
            let mut name = wanted.to_owned();
            while own_names.contains(&*name) {
                name.push('_');
            }
            tool_name(Some(server), &name)
        };
        tools.push(resource_lister(&connection, &free_name("list_resources")));
        tools.push(resource_reader(&connection, &free_name("read_resource")));
    }
    Ok(tools)
}

struct Listing {
    tools: Vec<ListedTool>,
    has_resources: bool,
}

async fn list(client: &Client) -> Result<Listing, ServiceError> {
    let server = client.peer_info();
    Ok(Listing {
        tools: or_none(client.list_all_tools_with_max_pages(MAX_PAGES).await)?,
        has_resources: server.is_some_and(|server| server.capabilities.resources.is_some()),
    })
}

/// A server that has nothing of a kind need not know the method that lists it.
fn or_none<T>(listed: Result<MergedList<T>, ServiceError>) -> Result<Vec<T>, ServiceError> {
    match listed {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
            Ok(Vec::new())
        }
        other => Ok(other?.items),
    }
}

fn is_read_only(listed: &ListedTool) -> bool {
    let hints = listed.annotations.as_ref();
    hints.is_some_and(|hints| hints.read_only_hint == Some(true))
}

fn remote_tool(connection: &Arc<Connection>, listed: &ListedTool) -> Tool {
    let name = tool_name(connection.name.as_deref(), &listed.name);
    let description = listed.description.as_deref().unwrap_or_default();
    let schema = Json::Object((*listed.input_schema).clone());
    let connection = connection.clone();
    let request = CallToolRequestParams::new(listed.name.clone());
    Tool::from_schema(&name, description, schema, move |arguments, call| {
        call_tool(connection, request, arguments, call.idempotency_key())
    })
}

async fn call_tool(
    connection: Arc<Connection>,
    mut request: CallToolRequestParams,
    arguments: Json,
    idempotency_key: String,
) -> NodeResult<ToolOutput> {
    request.arguments = match arguments {
        Json::Object(arguments) => Some(arguments),
        Json::Null => None,
        Json::String(text) if text.trim().is_empty() => None,
        _ => return Err("invalid arguments: they must be an object".into()),
    };
    let mut meta = RequestMetaObject::new();
    meta.insert(IDEMPOTENCY_KEY.into(), idempotency_key.into());
    for (name, value) in trace::headers() {
        meta.insert(name.into(), value.into());
    }
    request.meta = Some(meta);

    let calling = connection.request(|client| Box::pin(client.call_tool(request)));
    let mut output = content::of_result(calling.await?);
    if output.is_error {
        output.content = connection.hide_secrets(&output.content);
        // Without parts to keep, it fails as a local tool does.
        if output.parts.is_empty() {
            return Err(output.content.into());
        }
    }
    Ok(output)
}

fn resource_lister(connection: &Arc<Connection>, name: &str) -> Tool {
    let description = "Lists this server's resources, and the templates of further URIs.";
    let connection = connection.clone();
    Tool::from_fn(name, description, |(), _: ToolContext| async move {
        let listing = connection.request(|client| Box::pin(list_resources(client)));
        Ok(listing.await?)
    })
}

/// Leaves out icons and the like, which would only fill a model's context.
async fn list_resources(client: &Client) -> Result<Json, ServiceError> {
    let resources = client.list_all_resources_with_max_pages(MAX_PAGES).await;
    let templates = client.list_all_resource_templates_with_max_pages(MAX_PAGES);
    let templates = templates.await;
    let resources = or_none(resources)?
        .into_iter()
        .map(|each| json!({ "uri": each.uri, "name": each.name, "description": each.description }));
    let templates = or_none(templates)?.into_iter().map(|each| {
        json!({ "uriTemplate": each.uri_template, "name": each.name, "description": each.description })
    });
    Ok(json!({ "resources": Json::from_iter(resources), "templates": Json::from_iter(templates) }))
}

#[derive(Deserialize, JsonSchema)]
struct ReadResource {
    /// A URI from the server's list of resources, or from a tool's result.
    uri: String,
}

fn resource_reader(connection: &Arc<Connection>, name: &str) -> Tool {
    let description = "Reads one of this server's resources.";
    let connection = connection.clone();
    Tool::from_fn(name, description, |ReadResource { uri }, _| async move {
        let request = ReadResourceRequestParams::new(uri);
        let reading = connection.request(|client| Box::pin(client.read_resource(request)));
        Ok(content::of_resources(reading.await?.contents))
    })
}
