//! [`Reuse`] as middleware.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use stepgraph::{Declarations, NodeResult};

use super::Middleware;
use crate::conversation::{HasSlots, Slot};
use crate::digest::digest;
use crate::reuse::{Action, Confirm, Evidence, Reason, Reuse, Source};
use crate::tool::{Tool, ToolContext, ToolOutput};

const INEXACT: &str = "The person chose to use these results of a similar search, which was for";

/// Gives the model a tool that searches a [`Source`] only for what the thread lacks.
///
/// The tool's arguments are the source's `Need`, which must be a struct. Each result is kept under the
/// slot `evidence` until it expires, and serves later calls by the [`Reuse`]'s policy. A doubtful match
/// asks the person [`Confirm`], and the model is told when it gets the results of another search.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::Chat;
/// use stepgraph_agents::middleware::ReuseTool;
/// use stepgraph_agents::reuse::{Reuse, Source};
///
/// # fn example<D: Source<Need: schemars::JsonSchema>>(chat: Chat, carriers: D) {
/// let quotes = ReuseTool::new("quote", "Gets freight quotes.", Reuse::<D>::new(carriers));
/// let agent = Agent::new(chat).with(quotes);
/// # }
/// ```
#[must_use]
pub struct ReuseTool<D> {
    name: String,
    description: String,
    reuse: Arc<Reuse<D>>,
}

impl<D: Source> ReuseTool<D> {
    /// A tool with this name and description.
    pub fn new(name: impl Into<String>, description: impl Into<String>, reuse: Reuse<D>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            reuse: Arc::new(reuse),
        }
    }
}

async fn search<D: Source, S: HasSlots>(
    reuse: &Reuse<D>,
    need: D::Need,
    call: &ToolContext<S>,
) -> NodeResult<ToolOutput<S>> {
    // Each need has a slot of its own, so parallel calls do not overwrite each other's evidence.
    let family = Slot::<Evidence<D::Need, D::Found>>::new("evidence").at(&call.call().name);
    let mut slots = Vec::new();
    let mut earlier = Vec::new();
    for name in family.names(call.state()) {
        let slot = family.at(name);
        if let Some(evidence) = slot.get(call.state())? {
            slots.push(slot);
            earlier.push(evidence);
        }
    }
    let own = family.at(&digest(&need)?);

    let served = reuse.serve(need, earlier, call.context()).await?;
    let mut text = match &served.evidence.found {
        Ok(found) => serde_json::to_string(found)?,
        Err(error) => return Ok(ToolOutput::error(error)),
    };
    if served.decision.is_inexact() {
        text = format!(
            "{INEXACT} {}:\n{text}",
            serde_json::to_string(&served.evidence.need)?
        );
    }
    let mut update = S::Update::default();
    for position in served.obsolete {
        slots[position].remove(&mut update);
    }
    if served.decision.action == Action::Searched || served.decision.reason == Reason::Shared {
        own.set(&mut update, &served.evidence)?;
    }
    Ok(ToolOutput::new(text).with_update(update))
}

#[async_trait]
impl<D: Source<Need: JsonSchema>, S: HasSlots> Middleware<S> for ReuseTool<D> {
    fn tools(&self) -> Vec<Tool<S>> {
        let reuse = self.reuse.clone();
        let body = move |need: D::Need, call: ToolContext<S>| {
            let reuse = reuse.clone();
            async move { search(&reuse, need, &call).await }
        };
        vec![Tool::from_fn(&self.name, &self.description, body)]
    }

    fn declarations(&self) -> Declarations {
        Declarations::new().asks::<Confirm>()
    }
}

impl<D> std::fmt::Debug for ReuseTool<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ReuseTool").field(&self.name).finish()
    }
}
