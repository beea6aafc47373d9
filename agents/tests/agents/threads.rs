//! Seeded conversations as a thread can come to hold them: cancelled, edited, trimmed and cut off.

use fastrand::Rng;
use stepgraph_agents::model::{Message, Part, Reasoning, Role, StopReason, ToolCall};

use crate::support::json;

/// A conversation with calls of the tool `look`, after up to six mishaps.
pub(crate) fn damaged_thread(seed: u64) -> Vec<Message> {
    let mut random = Rng::with_seed(seed);
    let mut messages = conversation(&mut random);
    for _ in 0..random.usize(..=6) {
        if !messages.is_empty() {
            damage(&mut messages, &mut random);
        }
    }
    messages
}

/// A conversation that any provider accepts.
pub(crate) fn sound_thread(seed: u64) -> Vec<Message> {
    conversation(&mut Rng::with_seed(seed))
}

fn text(random: &mut Rng) -> String {
    let words = ["rent ", "보증금 ", "🙂 ", "a\n"];
    (0..random.usize(1..40))
        .map(|_| words[random.usize(..4)])
        .collect()
}

fn conversation(random: &mut Rng) -> Vec<Message> {
    let mut messages = Vec::from_iter(random.bool().then(|| Message::system("Be brief.")));
    for _ in 0..random.usize(..6) {
        messages.push(Message::user(text(random)));
        for _ in 0..random.usize(..4) {
            let mut reply = Message::assistant(if random.bool() {
                text(random)
            } else {
                String::new()
            });
            for _ in 0..random.usize(1..4) {
                let call = ToolCall::new("look", json!({ "query": text(random) }));
                reply = reply.calling(call.with_id(format!("call_{:x}", random.u64(..))));
            }
            messages.push(reply.clone());
            for call in &reply.tool_calls {
                messages.push(Message::tool(call, text(random)));
            }
        }
        messages.push(Message::assistant(text(random)));
    }
    messages.push(Message::user(text(random)));
    messages
}

fn damage(messages: &mut Vec<Message>, random: &mut Rng) {
    let at = random.usize(..messages.len());
    let is_instruction = messages[at].role == Role::System;
    match random.u8(..14) {
        0 => messages.truncate(at),
        1 => drop(messages.drain(..at)),
        2 => drop(messages.remove(at)),
        3 => messages.insert(at, Message::user(text(random))),
        4 => {
            let moved = messages.remove(at);
            messages.insert(random.usize(..=messages.len()), moved);
        }
        5 => messages.insert(
            at,
            messages[at]
                .clone()
                .with_id(format!("{:x}", random.u64(..))),
        ),
        6 => messages[at].content = ["", " \n"][random.usize(..2)].into(),
        7 if !is_instruction => messages[at].content = text(random).repeat(500),
        8 => {
            let cut = Message::assistant(text(random)).with_stop_reason(StopReason::Cancelled);
            messages.insert(at + 1, cut);
        }
        9 => {
            let thought = Part::Reasoning(Reasoning::new(text(random)));
            messages.insert(at, Message::assistant("").with_part(thought));
        }
        10 => messages[at]
            .parts
            .push(Part::image("image/png", vec![7; random.usize(..3)])),
        11 => give_one_id(&mut messages[at..], random),
        _ => damage_a_call(&mut messages[at..], random),
    }
}

/// As some servers do, which number no call.
fn give_one_id(messages: &mut [Message], random: &mut Rng) {
    let id = ["call_0", "", "functions.look:0", &"x".repeat(80)][random.usize(..4)].to_owned();
    for message in messages {
        for call in &mut message.tool_calls {
            call.id.clone_from(&id);
        }
        if message.role == Role::Tool {
            message.tool_call_id = Some(id.clone());
        }
    }
}

fn damage_a_call(messages: &mut [Message], random: &mut Rng) {
    let Some(call) = messages
        .iter_mut()
        .find_map(|message| message.tool_calls.last_mut())
    else {
        return;
    };
    match random.u8(..7) {
        0 => call.args = json!(null),
        1 => call.args = json!(""),
        2 => call.args = json!("{\"query\": \"cut o"),
        3 => call.args = json!([1, 2]),
        4 => call.args = json!({ "query": text(random).repeat(500) }),
        5 => call.name = "multi_tool_use.parallel".into(),
        _ => call.name.clear(),
    }
}
