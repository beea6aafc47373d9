//! Tells whether a request has the shape that providers require. It copies nothing.

use foldhash::{HashSet, HashSetExt};

use super::size;
use crate::model::call::ToolCall;
use crate::model::message::{Message, Role};
use crate::model::part::Part;
use crate::model::request::Request;

/// OpenAI's limits, which are the lowest.
const MAX_ID: usize = 40;
pub(super) const MAX_NAME: usize = 64;

/// Returns the estimated tokens of a request that has the right shape, and `None` for any other.
pub(super) fn size_if_well_formed(request: &Request) -> Option<usize> {
    let mut tokens = size::of_declarations(request);
    let mut ids = HashSet::with_capacity(request.messages.len() / 2);
    let mut unanswered: &[ToolCall] = &[];
    let mut last_speaker = None;
    for message in &request.messages {
        if let [call, others @ ..] = unanswered {
            if message.role != Role::Tool || message.tool_call_id.as_ref() != Some(&call.id) {
                return None;
            }
            unanswered = others;
        } else if message.role == Role::Tool {
            return None;
        } else {
            unanswered = &message.tool_calls;
        }
        for call in &message.tool_calls {
            let is_fine = is_legal_id(&call.id)
                && ids.insert(call.id.as_str())
                && has_legal_name(call, request)
                && call.args.is_object();
            if !is_fine {
                return None;
            }
        }
        if !has_legal_content(message) {
            return None;
        }
        match message.role {
            Role::System => {}
            Role::Assistant if last_speaker.is_none() => return None,
            speaker => last_speaker = Some(speaker),
        }
        tokens += size::of_message(message);
    }
    let ends_well = unanswered.is_empty() && matches!(last_speaker, Some(Role::User | Role::Tool));
    ends_well.then_some(tokens)
}

fn has_legal_content(message: &Message) -> bool {
    let is_fine_text = if message.content.is_empty() {
        !is_empty(message)
    } else {
        !is_blank(&message.content)
    };
    is_fine_text
        && (message.role == Role::Assistant || message.tool_calls.is_empty())
        && message
            .parts
            .iter()
            .all(|part| may_hold(message.role, part))
}

/// Reasoning does not count, since providers may drop it and find nothing left.
pub(super) fn is_empty(message: &Message) -> bool {
    message.content.is_empty()
        && message.tool_calls.is_empty()
        && message.parts.iter().all(|part| part.media().is_none())
}

pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

pub(super) fn may_hold(role: Role, part: &Part) -> bool {
    match part.media() {
        Some(media) => matches!(role, Role::User | Role::Tool) && media.bytes() != Some(&[]),
        None => role == Role::Assistant,
    }
}

pub(in crate::model) fn is_legal_id(id: &str) -> bool {
    is_word(id, MAX_ID)
}

/// The name of a tool that the request offers is left to the provider, since the two must agree.
pub(super) fn has_legal_name(call: &ToolCall, request: &Request) -> bool {
    is_word(&call.name, MAX_NAME) || request.tools.iter().any(|tool| tool.name == call.name)
}

fn is_word(text: &str, max_length: usize) -> bool {
    // Without an early exit, the compiler tests many bytes at once.
    let is_legal = |so_far, byte| so_far & is_word_byte(byte);
    (1..=max_length).contains(&text.len()) && text.bytes().fold(true, is_legal)
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'-')
}
