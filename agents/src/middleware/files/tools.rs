//! The file tools, as the model is told of them. Their bodies are in `read` and `write`.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use stepgraph::Result;

use super::change::{Change, DELETE_FILE, EDIT_FILE, WRITE_FILE};
use super::layout::Layout;
use super::read;
use super::refusal::catch_refusal;
use super::workspace::Workspace;
use super::write::change_file;
use crate::conversation::HasSlots;
use crate::model::ToolCall;
use crate::tool::{Tool, ToolContext, ToolOutput};

pub(super) fn all<S: HasSlots>(layout: &Arc<Layout>) -> Vec<Tool<S>> {
    vec![
        tool(layout, "ls", "Lists a folder.", |files, _, args| {
            Box::pin(read::ls(files, args))
        }),
        tool(
            layout,
            "read_file",
            "Reads a page of a text file, with a number and a tab before each line. It also \
                 shows images and PDFs.",
            |files, _, args| Box::pin(read::read_file(files, args)),
        ),
        tool(
            layout,
            WRITE_FILE,
            "Creates a file, with any folders above it, or replaces all of its text.",
            |files, call, args| Box::pin(change_file(files, call, Change::Write(args))),
        ),
        tool(
            layout,
            EDIT_FILE,
            "Replaces a piece of text in a file. Wait for the result before you change the \
                 same file again.",
            |files, call, args| Box::pin(change_file(files, call, Change::Edit(args))),
        ),
        tool(
            layout,
            DELETE_FILE,
            "Deletes a file.",
            |files, call, args| Box::pin(change_file(files, call, Change::Delete(args))),
        ),
        tool(layout, "glob", "Finds files by name.", |files, _, args| {
            Box::pin(read::glob(files, args))
        }),
        tool(layout, "grep", "Finds text in files.", |files, _, args| {
            Box::pin(read::grep(files, args))
        }),
    ]
}

/// The body of a file tool.
type Body<S, A> =
    for<'a> fn(Workspace<'a, S>, &'a ToolCall, A) -> BoxFuture<'a, Result<ToolOutput<S>>>;

fn tool<S, A>(layout: &Arc<Layout>, name: &str, description: &str, body: Body<S, A>) -> Tool<S>
where
    S: HasSlots,
    A: DeserializeOwned + JsonSchema + Send + 'static,
{
    let layout = layout.clone();
    Tool::from_fn(
        name,
        description,
        move |args: A, call: ToolContext<S>| async move {
            let files = Workspace {
                layout: &layout,
                state: call.state(),
                ctx: call.context(),
            };
            let output = catch_refusal(body(files, call.call(), args).await)?;
            Ok(output.unwrap_or_else(|reason| ToolOutput::error(format!("Error: {reason}"))))
        },
    )
}
