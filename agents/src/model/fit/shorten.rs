//! Cuts one message down to a number of tokens, and says in it what is missing.

use serde_json::json;

use super::size::{self, BYTES_PER_TOKEN};
use crate::model::message::Message;
use crate::model::part::{Media, Part};

/// The room that is kept for the note in the middle of a text.
const NOTE_BYTES: usize = 80;

/// A call or a file this small costs no more than the note that would replace it.
const NOTE_TOKENS: usize = 32;

/// Shortens the message to `limit` tokens, as far as that can be done. Reasoning and the calls
/// themselves stay, since providers want them back.
pub(super) fn shorten(message: &mut Message, limit: usize) {
    inline_text_files(message);
    // The text may have half of the room, or all that the rest leaves.
    let text_share = size::of_text(&message.content).min(limit / 2);
    let besides_text =
        |message: &Message| size::of_message(message) - size::of_text(&message.content);
    let mut excess = (besides_text(message) + text_share).saturating_sub(limit);
    let notes = drop_media(message, &mut excess);
    drop_arguments(message, excess);

    let room = limit.saturating_sub(besides_text(message)) * BYTES_PER_TOKEN;
    cut_middle(&mut message.content, room.saturating_sub(notes.len() + 1));
    add_line(&mut message.content, &notes);
    for part in &mut message.parts {
        if let Part::Reasoning(reasoning) = part {
            reasoning.text_before = message.content.floor_char_boundary(reasoning.text_before);
        }
    }
}

/// Moves files of text into the message's text, where a part of them can be kept.
fn inline_text_files(message: &mut Message) {
    let is_text_file = |part: &mut Part| match part {
        Part::File(file) => size::is_text(file) && file.bytes().is_some(),
        _ => false,
    };
    for part in message.parts.extract_if(.., is_text_file) {
        if let Some(file) = part.media() {
            add_line(&mut message.content, &format!("[{}:]", describe(file)));
            let text = String::from_utf8_lossy(file.bytes().unwrap_or_default());
            add_line(&mut message.content, &text);
        }
    }
}

/// Drops pictures and files, the last first, until `excess` tokens are saved. Returns the notes on them.
fn drop_media(message: &mut Message, excess: &mut usize) -> String {
    let mut dropped = Vec::new();
    for position in (0..message.parts.len()).rev() {
        let part = &message.parts[position];
        let tokens = size::of_part(part);
        if let Some(media) = part.media()
            && *excess > 0
            && tokens > NOTE_TOKENS
        {
            dropped.push(describe(media));
            *excess = excess.saturating_sub(tokens - NOTE_TOKENS);
            message.parts.remove(position);
        }
    }
    match &dropped[..] {
        [] => String::new(),
        [one] => format!("[{one} was left out to fit the context.]"),
        many => format!(
            "[The last {} attachments were left out to fit the context.]",
            many.len()
        ),
    }
}

fn drop_arguments(message: &mut Message, mut excess: usize) {
    for call in &mut message.tool_calls {
        let before = size::of_call(call);
        if excess > 0 && before > NOTE_TOKENS {
            call.args = json!({ "note": "The arguments were left out to fit the context." });
            excess = excess.saturating_sub(before.saturating_sub(size::of_call(call)));
        }
    }
}

/// Keeps the start and the end of a text, where a result has its heading and its verdict.
fn cut_middle(text: &mut String, max_bytes: usize) {
    if text.len() <= max_bytes.max(NOTE_BYTES) {
        return;
    }
    let kept = max_bytes.saturating_sub(NOTE_BYTES);
    let head = text.floor_char_boundary(kept - kept / 4);
    let tail = text.ceil_char_boundary(text.len() - kept / 4);
    let note = format!(
        "[{} bytes were left out here to fit the context.]",
        tail - head
    );
    *text = [&text[..head], &note, &text[tail..]].join("\n");
}

pub(super) fn describe(media: &Media) -> String {
    match media.name() {
        Some(name) => format!("The file `{}`", &name[..name.floor_char_boundary(60)]),
        None => "An attachment".into(),
    }
}

pub(super) fn add_line(text: &mut String, line: &str) {
    if !text.is_empty() && !line.is_empty() {
        text.push('\n');
    }
    text.push_str(line);
}
