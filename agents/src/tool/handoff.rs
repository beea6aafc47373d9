//! A tool with which the model passes the conversation to another agent.

use std::marker::PhantomData;

use stepgraph::Route;

use super::context::ToolContext;
use super::definition::{IntoTool, Tool};
use super::output::ToolOutput;
use crate::conversation::AgentState;

/// A tool that ends the agent's turn and leaves its graph by the exit `route`. The graph around the
/// agent says where that leads, with [`exits`](stepgraph::Builder::exits).
///
/// For `Desk::Billing` it is named `transfer_to_billing`.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::tool::handoff;
///
/// # let chat = Chat::new(Scripted::new([]));
/// #[derive(stepgraph::Route)]
/// enum Desk {
///     Triage,
///     Billing,
/// }
///
/// let triage = Agent::new(chat).tool(handoff(Desk::Billing).description("For payments."));
/// ```
pub fn handoff<R: Route>(route: R) -> Handoff<R> {
    let route = R::NAMES[route.index()];
    Handoff {
        route,
        description: format!("Hands the conversation over to {route}."),
        route_type: PhantomData,
    }
}

/// The tool that [`handoff`] makes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Handoff<R> {
    route: &'static str,
    description: String,
    route_type: PhantomData<fn() -> R>,
}

impl<R> Handoff<R> {
    /// Tells the model when to hand over.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }
}

impl<S: AgentState, R: Route> IntoTool<S> for Handoff<R> {
    fn into_tool(self) -> Tool<S> {
        let route = self.route;
        let name = format!("transfer_to_{}", route.to_lowercase());
        let body = move |(), _: ToolContext<S>| async move {
            let output = ToolOutput::new(format!("The conversation is now with {route}."));
            Ok(output.hand_over_to(route))
        };
        Tool::from_fn(&name, &self.description, body).hands_over::<R>()
    }
}
