//! Gives a conversation the shape that providers require.
//!
//! The result depends only on the messages, so that a provider's cache of the prompt stays valid
//! from one round to the next.

use foldhash::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::check::{self, MAX_NAME};
use super::cuts::Cuts;
use super::shorten::{add_line, describe};
use crate::model::call::{ToolCall, parse_args};
use crate::model::message::{Message, Role};
use crate::model::part::Part;
use crate::model::request::Request;

const ABANDONED: &str = "The call was abandoned; it may not have run.";
const NO_OUTPUT: &str = "(no output)";
const OPENING: &str = "(The conversation begins here.)";
const CONTINUE: &str = "Continue.";

/// A message that is no tool's result, with the result of each of its calls.
struct Round<'a> {
    message: &'a Message,
    results: Vec<Option<&'a Message>>,
}

/// Returns the request's messages in a shape that `check` accepts.
pub(super) fn repair(request: &Request, cuts: &mut Cuts) -> Vec<Message> {
    let mut messages = Vec::with_capacity(request.messages.len() + 2);
    let mut ids = CallIds::default();
    for round in pair_results(&request.messages, cuts) {
        let mut message = with_legal_content(round.message, cuts);
        if check::is_empty(&message) {
            continue;
        }
        let mut results = Vec::new();
        for (call, result) in message.tool_calls.iter_mut().zip(round.results) {
            ids.make_unique(call);
            repair_call(call, request);
            results.push(result_of(call, result, cuts));
        }
        messages.push(message);
        messages.append(&mut results);
    }
    repair_ends(&mut messages);
    messages
}

/// Gives each result to the latest call before it that has its id and no result yet.
fn pair_results<'a>(messages: &'a [Message], cuts: &mut Cuts) -> Vec<Round<'a>> {
    let mut rounds: Vec<Round<'a>> = Vec::new();
    // By id, a stack of the positions of a round and of a call in it.
    let mut unanswered: HashMap<&str, Vec<(usize, usize)>> = HashMap::default();
    for message in messages {
        if message.role == Role::Tool {
            let id = message.tool_call_id.as_deref();
            match id.and_then(|id| unanswered.get_mut(id)?.pop()) {
                Some((round, call)) => rounds[round].results[call] = Some(message),
                None => cuts.orphans.push(message.id.clone()),
            }
            continue;
        }
        let calls = match message.role {
            Role::Assistant => &message.tool_calls[..],
            _ => &[],
        };
        for (position, call) in calls.iter().enumerate().rev() {
            let stack = unanswered.entry(&call.id).or_default();
            stack.push((rounds.len(), position));
        }
        let results = vec![None; calls.len()];
        rounds.push(Round { message, results });
    }
    rounds
}

/// Copies a message without what its role cannot have.
fn with_legal_content(original: &Message, cuts: &mut Cuts) -> Message {
    let mut message = original.clone();
    if message.role != Role::Assistant {
        message.tool_calls.clear();
    }
    if check::is_blank(&message.content) {
        message.content.clear();
        for part in &mut message.parts {
            if let Part::Reasoning(reasoning) = part {
                reasoning.text_before = 0;
            }
        }
    }
    let role = message.role;
    let mut has_lost_media = false;
    for part in message
        .parts
        .extract_if(.., |part| !check::may_hold(role, part))
    {
        if let Some(media) = part.media() {
            let note = format!("[{} cannot be shown here.]", describe(media));
            add_line(&mut message.content, &note);
            has_lost_media = true;
        }
    }
    if has_lost_media {
        cuts.shortened.push(message.id.clone());
    }
    message
}

/// The ids that the calls so far have.
#[derive(Default)]
struct CallIds {
    taken: HashSet<String>,
    last_number: usize,
}

impl CallIds {
    fn make_unique(&mut self, call: &mut ToolCall) {
        while !check::is_legal_id(&call.id) || !self.taken.insert(call.id.clone()) {
            self.last_number += 1;
            call.id = format!("renamed_{}", self.last_number);
        }
    }
}

fn repair_call(call: &mut ToolCall, request: &Request) {
    if !check::has_legal_name(call, request) {
        let legal = |byte| {
            if check::is_word_byte(byte) {
                char::from(byte)
            } else {
                '_'
            }
        };
        call.name = call.name.bytes().take(MAX_NAME).map(legal).collect();
        if call.name.is_empty() {
            call.name = "unnamed".into();
        }
    }
    if let Json::String(text) = &call.args {
        call.args = parse_args(text);
    }
    call.args = match call.args.take() {
        Json::Null => json!({}),
        object @ Json::Object(_) => object,
        other => json!({ "input": other }),
    };
}

fn result_of(call: &ToolCall, result: Option<&Message>, cuts: &mut Cuts) -> Message {
    let Some(result) = result else {
        return Message::tool_error(call, ABANDONED);
    };
    let mut result = with_legal_content(result, cuts);
    result.tool_call_id = Some(call.id.clone());
    if check::is_empty(&result) {
        result.content = NO_OUTPUT.into();
    }
    result
}

/// Providers want the person to speak first, and the model not to have spoken last.
fn repair_ends(messages: &mut Vec<Message>) {
    let is_spoken = |message: &Message| message.role != Role::System;
    if let Some(first) = messages.iter().position(is_spoken)
        && messages[first].role != Role::User
    {
        messages.insert(first, Message::user(OPENING));
    }
    let last = messages.iter().rfind(|message| is_spoken(message));
    if last.is_none_or(|last| last.role == Role::Assistant) {
        messages.push(Message::user(CONTINUE));
    }
}
