//! Showing a tool call that waits for approval, and reading the person's decision.

use anyhow::{Result, anyhow, bail};
use serde_json::Value as Json;
use stepgraph::Asked;
use stepgraph_agents::agent::{Approval, ApproveCall};

use super::keyboard::{Keyboard, Typed};
use crate::output;

const PROMPT: &str = "approve (y), reject (n [REASON]) or edit (e JSON)? ";
const ID_DIGITS: usize = 8;

/// How asking the person ended.
pub(super) enum Response {
    Decided(Approval),
    /// The person wants the whole turn stopped.
    Cancel,
    /// The person has left, and the call goes on waiting.
    Left,
}

/// The id by which `stepgraph agent answer` names the question.
pub(super) fn short_id(question: &Asked<ApproveCall>) -> String {
    let id = question.pending().id().to_string();
    id.chars().take(ID_DIGITS).collect()
}

pub(super) fn is_from_sub_agent(question: &Asked<ApproveCall>) -> bool {
    question.pending().node().contains('/')
}

/// Shows the call whole, so that nobody approves what they could not see.
pub(super) fn show(question: &Asked<ApproveCall>) {
    let who = if is_from_sub_agent(question) {
        "A sub-agent"
    } else {
        "The agent"
    };
    let id = short_id(question);
    output::print_note(format_args!(
        "{who} wants to call {} ({id}):",
        question.tool
    ));
    match &question.args {
        Json::Object(arguments) => {
            for (name, value) in arguments {
                show_argument(name, value);
            }
        }
        other => output::print_note(format_args!("  {other}")),
    }
    if let Some(problem) = &question.problem {
        output::print_note(format_args!("The edit does not fit the tool: {problem}"));
    }
}

/// Each line of a text has a margin, so that it cannot pass for another argument or a prompt.
fn show_argument(name: &str, value: &Json) {
    match value {
        Json::String(text) if text.contains('\n') => {
            output::print_note(format_args!("  {name}:"));
            for line in text.split_terminator('\n') {
                output::print_indented_note(format_args!("  | {line}"));
            }
        }
        _ => output::print_note(format_args!("  {name}: {value}")),
    }
}

pub(super) async fn ask(
    question: &Asked<ApproveCall>,
    keyboard: &mut Keyboard,
) -> Result<Response> {
    show(question);
    loop {
        match keyboard.read(PROMPT).await? {
            Typed::Line(line) => match parse(&line) {
                Ok(approval) => return Ok(Response::Decided(approval)),
                Err(error) => output::print_note(error),
            },
            Typed::Interrupt => return Ok(Response::Cancel),
            Typed::End => return Ok(Response::Left),
        }
    }
}

pub(super) fn parse(line: &str) -> Result<Approval> {
    let line = line.trim();
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let word = word.trim_end_matches([',', ':', '.']).to_lowercase();
    match (word.as_str(), rest.trim()) {
        // "yes, but only the first" is no plain approval.
        ("y" | "yes" | "approve", "") => Ok(Approval::Approve),
        ("n" | "no" | "reject", "") => Ok(Approval::Reject("no reason was given".into())),
        ("n" | "no" | "reject", reason) => Ok(Approval::Reject(reason.into())),
        ("e" | "edit", json) => {
            let arguments = serde_json::from_str(json).map_err(|error| {
                anyhow!("edit takes all the arguments as a JSON object: {error}")
            })?;
            Ok(Approval::Edit(Json::Object(arguments)))
        }
        _ => bail!("the decision is approve, reject [REASON] or edit JSON"),
    }
}
