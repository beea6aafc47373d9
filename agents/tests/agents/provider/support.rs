//! Requests that several tests send.

use stepgraph_agents::model::{
    Message, Model, ModelError, Part, Provider, Reply, Request, Tokens, ToolSpec,
};

use super::mock::{Mock, Say, Wire};
use crate::support::{Result, json};

pub(super) fn hello() -> Request {
    Request::new([Message::user("Hi")])
}

pub(super) async fn send(
    provider: &Provider,
    request: &Request,
) -> std::result::Result<Reply, ModelError> {
    provider.reply(request, Tokens::default()).await
}

pub(super) fn spec(name: &str) -> ToolSpec {
    let parameters = json!({ "type": "object", "properties": { "query": { "type": "string" } } });
    ToolSpec::new(name, "Looks something up", parameters)
}

/// What a reply says was left out of its request.
pub(super) fn not_sent(reply: &Reply) -> Vec<&str> {
    let names = reply
        .message
        .metadata
        .get("not_sent")
        .and_then(|names| names.as_array());
    names
        .into_iter()
        .flatten()
        .filter_map(|name| name.as_str())
        .collect()
}

/// A mock that always makes two calls, and a request that holds its first reply and the results.
pub(super) async fn second_round(wire: Wire) -> Result<(Mock, Request)> {
    let mock = Mock::start(wire, |_| {
        Say::text("Looking.")
            .call("web_search", json!({ "query": "a" }))
            .call("read", json!({}))
    })
    .await;
    let question = Message::user("What is this?").with_part(Part::image("image/png", *b"one"));
    let mut request = Request::new([Message::system("Be brief."), question]);
    request.tools = vec![spec("web_search"), spec("read")];
    let reply = send(&mock.provider, &request).await?.message;
    let found = Message::tool(&reply.tool_calls[0], "found");
    let failed = Message::tool_error(&reply.tool_calls[1], "no such page");
    request.messages.extend([reply, found, failed]);
    Ok((mock, request))
}
