//! What is printed when a turn ends or waits.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::{Phase, Status};
use stepgraph_agents::agent::{ApproveCall, Dialogue};
use stepgraph_agents::middleware::{Todo, TodoStatus, Todos};
use stepgraph_agents::model::{Message, Role, Spent};

use super::approval;
use crate::output;

/// The messages after the person's last one.
fn last_turn(dialogue: &Dialogue) -> &[Message] {
    let input = dialogue.messages.iter().rposition(|m| m.role == Role::User);
    &dialogue.messages[input.map_or(0, |input| input + 1)..]
}

/// The text of the model's latest message in the last turn.
pub(super) fn reply(dialogue: &Dialogue) -> &str {
    let last = last_turn(dialogue)
        .iter()
        .rfind(|m| m.role == Role::Assistant);
    last.map_or("", |message| &message.content)
}

pub(super) fn show_todos(todos: &[Todo]) {
    for todo in todos {
        let mark = match todo.status {
            TodoStatus::Completed => 'x',
            TodoStatus::InProgress => '>',
            _ => ' ',
        };
        output::print_note(format_args!("  [{mark}] {}", todo.content));
    }
}

pub(super) fn show_spending(status: &Status<Dialogue>, has_prices: bool) {
    let Spent {
        calls, usage, cost, ..
    } = Spent::from_status(status);
    let cost = if calls > 0 && usage.total() == 0 {
        "the server reports no tokens, so no cost or budget is counted".into()
    } else if has_prices {
        format!("cost {cost:.4}")
    } else {
        "the cost is unknown without --input-price and --output-price".into()
    };
    let noun = if calls == 1 { "call" } else { "calls" };
    output::print_note(format_args!(
        "Thread so far: {calls} model {noun}, {} tokens in, {} out; {cost}.",
        usage.input, usage.output
    ));
}

/// Ends a turn whose reply has been streamed.
pub(super) fn show(status: &Status<Dialogue>, has_prices: bool) -> Result<()> {
    if status.phase() == Phase::Cancelled {
        output::print_note("Cancelled.");
    }
    for question in status.questions_of::<ApproveCall>()? {
        approval::show(&question);
        let id = approval::short_id(&question);
        output::print_note(format_args!(
            "To decide, run `stepgraph agent answer {id} approve` with the same flags. In place of \
             `approve`, you can give `reject [REASON]` or `edit JSON`."
        ));
    }
    show_spending(status, has_prices);
    Ok(())
}

pub(super) fn json(thread: &str, status: &Status<Dialogue>, has_prices: bool) -> Result<Json> {
    let mut approvals = Vec::new();
    for question in status.questions_of::<ApproveCall>()? {
        approvals.push(json!({
            "id": approval::short_id(&question),
            "tool": question.tool,
            "args": question.args,
            "sub_agent": approval::is_from_sub_agent(&question),
            "problem": question.problem,
        }));
    }
    let ending = match status.phase() {
        Phase::Done => "done",
        Phase::Cancelled => "cancelled",
        _ => "interrupted",
    };
    let spent = Spent::from_status(status);
    Ok(json!({
        "thread": thread,
        "status": ending,
        "text": reply(status.state()),
        "calls": calls(last_turn(status.state())),
        "approvals": approvals,
        "todos": Todos::of(status.state())?,
        "model_calls": spent.calls,
        "usage": spent.usage,
        "cost": has_prices.then_some(spent.cost),
    }))
}

/// Each tool call of a turn, with its result if it has one.
fn calls(turn: &[Message]) -> Vec<Json> {
    let mut calls = Vec::new();
    for (index, message) in turn.iter().enumerate() {
        for call in &message.tool_calls {
            let mut results = turn[index + 1..]
                .iter()
                .take_while(|m| m.role == Role::Tool);
            let result = results.find(|m| m.tool_call_id.as_ref() == Some(&call.id));
            calls.push(json!({
                "tool": call.name,
                "args": call.args,
                "result": result.map(|result| &result.content),
                "is_error": result.is_some_and(|result| result.is_error),
            }));
        }
    }
    calls
}
