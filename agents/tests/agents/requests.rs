//! The one rule for requests.

use std::collections::HashSet;

use stepgraph_agents::model::{Message, Part, Request, Role, ToolCall, fit};

use crate::support::*;
use crate::threads::{damaged_thread, sound_thread};

const ABANDONED: &str = "The call was abandoned; it may not have run.";

fn is_word(text: &str, max_length: usize) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    !text.is_empty() && text.len() <= max_length && text.chars().all(is_legal)
}

fn assert_accepted(messages: &[Message], seed: u64) {
    let mut ids = HashSet::new();
    let mut results = 0;
    for (at, message) in messages.iter().enumerate() {
        let has_media = message.parts.iter().any(|part| part.media().is_some());
        let has_text = !message.content.trim().is_empty();
        assert!(
            has_text || has_media || !message.tool_calls.is_empty(),
            "{seed}"
        );
        assert!(has_text || message.content.is_empty(), "{seed}");
        assert!(
            !has_media || matches!(message.role, Role::User | Role::Tool),
            "{seed}"
        );
        for (call, at) in message.tool_calls.iter().zip(at + 1..) {
            assert!(is_word(&call.id, 40) && ids.insert(&call.id), "{seed}");
            assert!(is_word(&call.name, 64) && call.args.is_object(), "{seed}");
            assert_eq!(messages[at].role, Role::Tool, "{seed}");
            assert_eq!(messages[at].tool_call_id.as_ref(), Some(&call.id), "{seed}");
        }
        results += usize::from(message.role == Role::Tool);
    }
    assert_eq!(results, ids.len(), "{seed}");
    let mut spoken = messages.iter().map(|message| message.role);
    assert_eq!(
        spoken.clone().find(|role| *role != Role::System),
        Some(Role::User),
        "{seed}"
    );
    assert_ne!(
        spoken.rfind(|role| *role != Role::System),
        Some(Role::Assistant),
        "{seed}"
    );
}

fn texts(request: &Request) -> Vec<&str> {
    let messages = request.messages.iter();
    messages.map(|message| &*message.content).collect()
}

#[test]
fn any_thread_gives_a_request_that_providers_accept_and_no_cut_is_silent() {
    let (mut dropped, mut shortened, mut orphans) = (0, 0, 0);
    for seed in 0..1500 {
        let window = [1_000, 4_000, 1_000_000][seed as usize % 3];
        let request = Request::new(damaged_thread(seed));
        let fitted = fit(&request, window);
        let (sent, cuts) = (fitted.request(), fitted.cuts());
        assert_accepted(&sent.messages, seed);
        assert!(sent.estimated_tokens() < window as usize, "{seed}");
        assert!(
            std::ptr::eq(fit(sent, window * 2).request(), sent),
            "{seed}"
        );
        assert_eq!(
            texts(fit(&request, window).request()),
            texts(sent),
            "{seed}"
        );

        let note = format!("[{} earlier messages were left out", cuts.dropped);
        assert_eq!(
            texts(sent).concat().contains(&note),
            cuts.dropped > 0,
            "{seed}"
        );
        let mut missing = 0;
        for original in request
            .messages
            .iter()
            .filter(|message| !message.content.trim().is_empty())
        {
            match sent
                .messages
                .iter()
                .find(|message| message.id == original.id)
            {
                Some(kept) if kept.content.contains(&original.content) => {}
                Some(kept) => {
                    assert!(cuts.shortened.contains(&kept.id), "{seed}");
                    assert!(kept.content.contains("left out here"), "{seed}");
                }
                None => {
                    assert_ne!(original.role, Role::System, "{seed}");
                    missing += usize::from(!cuts.orphans.contains(&original.id));
                }
            }
        }
        assert!(missing <= cuts.dropped, "{seed}");
        assert!(window < 1_000_000 || cuts.dropped == 0, "{seed}");
        dropped += usize::from(cuts.dropped > 0);
        shortened += usize::from(!cuts.shortened.is_empty());
        orphans += usize::from(!cuts.orphans.is_empty());
    }
    assert!(dropped > 100 && shortened > 100 && orphans > 100);
}

#[test]
fn a_request_that_is_fine_is_not_copied() {
    for seed in 0..100 {
        let request = Request::new(sound_thread(seed));
        assert!(std::ptr::eq(fit(&request, 100_000).request(), &request));
    }
}

#[test]
fn a_late_result_moves_up_and_each_result_stays_with_its_call() {
    let call = |name| ToolCall::new(name, json!({})).with_id("call_0");
    let request = Request::new([
        Message::tool(&call("trimmed"), "orphan"),
        Message::assistant("one").calling(call("lost")),
        Message::user("again"),
        Message::assistant("two")
            .calling(call("pay"))
            .calling(call("ship")),
        Message::tool(&call("pay"), "paid"),
        Message::user("well?"),
        Message::tool(&call("ship"), "shipped"),
        Message::assistant(""),
    ]);
    let fitted = fit(&request, 100_000);
    let opening = "(The conversation begins here.)";
    let expected = [
        opening, "one", ABANDONED, "again", "two", "paid", "shipped", "well?",
    ];
    assert_eq!(texts(fitted.request()), expected);
    assert_accepted(&fitted.request().messages, 0);
    assert_eq!(fitted.cuts().orphans, [request.messages[0].id.clone()]);
}

#[test]
fn a_long_turn_keeps_its_task_and_the_start_of_its_prompt_seldom_changes() {
    let mut request = Request::new([Message::system("Be brief."), Message::user("The task")]);
    let mut starts = HashSet::new();
    for round in 0..300 {
        let call = ToolCall::new("look", json!({}));
        let result = Message::tool(&call, format!("{round:>100}"));
        request
            .messages
            .extend([Message::assistant("").calling(call), result.clone()]);
        let fitted = fit(&request, 8_000);
        let sent = &fitted.request().messages;
        assert!(sent[1].content.ends_with("The task") && sent.last() == Some(&result));
        assert!(fitted.cuts().dropped == 0 || fitted.request().estimated_tokens() > 6_000);
        starts.insert(sent[2].id.clone());
    }
    assert!((3..10).contains(&starts.len()), "{}", starts.len());
}

#[test]
fn a_huge_file_of_text_keeps_its_start_and_end() {
    let log = format!("first{}last", "line\n".repeat(100_000));
    let file = Part::file("build.log", "text/plain", log.into_bytes());
    let request = Request::new([Message::user("Why?").with_part(file)]);
    let fitted = fit(&request, 8_000);
    let sent = texts(fitted.request())[0];
    assert!(sent.starts_with("Why?\n[The file `build.log`:]\nfirstline") && sent.ends_with("last"));
    assert!(sent.contains("bytes were left out here") && sent.len() < 28_000);
}
