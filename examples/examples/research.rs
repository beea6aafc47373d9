//! Deep research: clarify the question, write a brief, let a supervisor send researchers out in
//! parallel, compress what each has found, and write a report.
//!
//! Every model call and search is recorded, so on a durable checkpointer a crash repeats none that had
//! returned. Put `Provider::new("…")?` in place of the stand-in, and a real search in `search`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Graph, MemoryCheckpointer, NodeResult, Question, Workflow};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::model::{Chat, Message, Request};
use stepgraph_agents::tool::{Tool, ToolContext, tool};

const CLARIFY: &str =
    "Ask the one question that you need answered before you research this, if any.";
const BRIEF: &str = "Write a research brief: what to find out, and within what limits.";
const SUPERVISE: &str =
    "Split the brief into topics, and have each researched. Stop when you know enough.";
const RESEARCH: &str = "Research the topic with your tools.";
const COMPRESS: &str = "Condense these notes. Keep every finding and its source.";
const REPORT: &str =
    "Write the report that the brief asks for, from the findings. Cite the sources.";

/// Asks the person what they mean.
#[derive(Question, Serialize, Deserialize)]
#[question(answer = String)]
pub(crate) struct Clarify(pub String);

#[derive(Deserialize, JsonSchema)]
struct Doubt {
    question: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Topic {
    /// One topic, in enough detail for someone who has not seen the brief.
    topic: String,
}

/// Searches the web.
#[tool]
async fn search(query: String) -> NodeResult<String> {
    Ok(format!("[example.org] A page about {query}"))
}

/// One call to the model, with no tools.
async fn write(ctx: &Context, key: &str, instructions: &str, text: &str) -> NodeResult<String> {
    let request = Request::instruct(instructions, text);
    let reply = ctx.get::<Chat>()?.reply(ctx, key, &request).await?;
    Ok(reply.message.content)
}

/// Runs an agent, and returns all that it and its tools have said.
async fn notes_of(agent: &Graph<Dialogue>, task: &str, ctx: &Context) -> NodeResult<String> {
    let input = Dialogue::update().messages([Message::user(task)]);
    let last = ctx.call("agent", agent, input).await?;
    let notes = last.messages()[1..].iter().map(|message| &*message.content);
    Ok(notes.collect::<Vec<_>>().join("\n"))
}

fn supervisor(chat: &Chat) -> stepgraph::Result<Graph<Dialogue>> {
    let researcher = Agent::new(chat.clone()).instructions(RESEARCH);
    let researcher = researcher
        .tool(search())
        .max_rounds(10)
        .build("researcher")?;
    let research = |Topic { topic }, call: ToolContext| async move {
        let notes = notes_of(&researcher, &topic, call.context()).await?;
        write(call.context(), "compress", COMPRESS, &notes).await
    };
    let research = Tool::from_fn("research", "Has one topic researched.", research);
    let supervisor = Agent::new(chat.clone()).instructions(SUPERVISE);
    supervisor
        .tool(research.without_timeout())
        .max_rounds(6)
        .build("supervisor")
}

async fn research(mut request: String, ctx: Context) -> NodeResult<String> {
    let chat = ctx.get::<Chat>()?;
    let clarify = Request::instruct(CLARIFY, &request);
    let (Doubt { question }, _) = chat.typed(&ctx, "doubt", clarify).await?;
    if let Some(question) = question {
        let answer = ctx.interrupt("clarify", Clarify(question.clone())).await?;
        request += &format!("\n{question}\n{answer}");
    }
    let brief = write(&ctx, "brief", BRIEF, &request).await?;
    let findings = notes_of(ctx.get()?, &brief, &ctx).await?;
    write(&ctx, "report", REPORT, &format!("{brief}\n\n{findings}")).await
}

/// The whole of it, from a request to a report.
pub(crate) fn deep_research(chat: Chat) -> stepgraph::Result<Workflow<String, String>> {
    let workflow = Workflow::new("deep_research", research)?;
    Ok(workflow.with_context(supervisor(&chat)?).with_context(chat))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let chat = Chat::new(stepgraph_examples::researching_model());
    let workflow = deep_research(chat)?.with_checkpointer(MemoryCheckpointer::new());

    let paused = workflow
        .start("trip", "Compare night trains and flights.".into())
        .await?;
    let question = paused.status().question::<Clarify>()?;
    println!("{}", question.0);
    let answer = question.answer("Between Vienna and Paris.".into());
    let done = workflow.thread("trip").resume(answer).await?;
    println!("{}", done.state().output().unwrap_or_default());
    Ok(())
}
