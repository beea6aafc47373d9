//! An agent as a tool of another.

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Graph, NodeResult, State};

use super::context::ToolContext;
use super::definition::Tool;
use super::output::ToolOutput;
use crate::conversation::{AgentState, HasSlots, Slots};
use crate::model::{Message, Part};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Task {
    /// What to do and what to report, with all the background. The agent sees nothing else.
    task: String,
}

/// A tool that gives a task to another agent, which starts with no messages but that task. Its
/// [answer](AgentState::answer) is the result.
///
/// The sub-agent logs in the same thread, so it goes on where it was after a crash, and its questions
/// and approvals are in the thread's status. Several calls of one reply run in parallel. They have no
/// timeout.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::tool::sub_agent;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let researcher = Agent::new(chat.clone()).instructions("Cite your sources.").build("researcher")?;
/// let lead = Agent::new(chat).tool(sub_agent("research", "Researches one question.", researcher));
/// # Ok::<(), stepgraph::Error>(())
/// ```
pub fn sub_agent<C: AgentState>(name: &str, description: &str, agent: Graph<C>) -> Tool {
    let callee = agent.clone();
    let body = |Task { task }, call: ToolContext| async move {
        let last = work_on(task, C::Update::default(), &callee, &call).await?;
        answer_of(&last)
    };
    Tool::from_fn(name, description, body)
        .without_timeout()
        .calls(&agent)
}

/// A [`sub_agent`] on the same type of state, which starts with its caller's values of these slots and their families, such as
/// `files`. The values that it changes go back to the caller with its answer.
pub fn sub_agent_sharing<S: HasSlots>(
    name: &str,
    description: &str,
    agent: Graph<S>,
    slots: &'static [&'static str],
) -> Tool<S> {
    let callee = agent.clone();
    let body = move |Task { task }, call: ToolContext<S>| async move {
        let before = call.state().slots();
        let mut input = S::Update::default();
        S::merge_slots(&mut input, select(before, slots));
        let last = work_on(task, input, &callee, &call).await?;

        let mut changed = select(last.slots(), slots);
        changed.retain(|name, value| before.get(name) != Some(value));
        let mut output = answer_of(&last)?;
        S::merge_slots(&mut output.update, changed);
        Ok(output)
    };
    Tool::from_fn(name, description, body)
        .without_timeout()
        .calls(&agent)
}

async fn work_on<C: AgentState, S>(
    task: String,
    mut input: C::Update,
    agent: &Graph<C>,
    call: &ToolContext<S>,
) -> stepgraph::Result<C> {
    C::add_message(&mut input, Message::user(task));
    // The key shows in the paths of the sub-agent's nodes, so it is the tool's name.
    let key = call.call().name.as_str();
    call.context().call(key, agent, input).await
}

fn answer_of<S: State>(last: &impl AgentState) -> NodeResult<ToolOutput<S>> {
    let answer = last.answer().ok_or("the agent ended without an answer")?;
    let mut output = ToolOutput::new(&answer.content);
    output.is_error = answer.is_error;
    output.parts.clone_from(&answer.parts);
    output
        .parts
        .retain(|part| !matches!(part, Part::Reasoning(_)));
    Ok(output)
}

fn select(slots: &Slots, families: &[&str]) -> Slots {
    let is_wanted = |name: &str| {
        let family = name.split_once('/').map_or(name, |(family, _)| family);
        families.contains(&family)
    };
    let wanted = slots.iter().filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
