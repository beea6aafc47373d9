//! What comes back over each wire.

use stepgraph_agents::model::{ModelErrorKind, Part, StopReason};

use super::mock::{End, Mock, Say, THINKING_TOKENS, THOUGHT, Wire};
use super::support::{hello, second_round, send};
use crate::support::{Result, json};

#[tokio::test]
async fn a_reply_has_its_text_reasoning_calls_and_usage() -> Result {
    const TEXT: &str = "반은 넷입니다. Half of eight is four. 반은 넷입니다.";
    for wire in Wire::ALL {
        let say = Say::text(TEXT)
            .call("read", json!({ "page": "하나" }))
            .call("read", json!({}));
        let mock = Mock::start(wire, move |_| say.clone()).await;
        let reply = send(&mock.provider, &hello()).await?;
        let message = &reply.message;
        assert_eq!(
            (message.content.as_str(), message.stop_reason),
            (TEXT, Some(StopReason::ToolCalls))
        );
        assert!(
            matches!(&message.parts[..], [Part::Reasoning(reasoning)] if reasoning.text == THOUGHT),
            "{wire:?}"
        );
        let [first, second] = &message.tool_calls[..] else {
            panic!("{wire:?}: {message:?}");
        };
        assert_ne!(first.id, second.id, "{wire:?}");
        assert_eq!(
            [&first.args, &second.args],
            [&json!({ "page": "하나" }), &json!({})]
        );

        let usage = reply.usage;
        assert_eq!(
            (usage.input, usage.output),
            (100, THINKING_TOKENS + 10),
            "{wire:?}"
        );
        let details = match wire {
            Wire::Anthropic => (60, 25, THINKING_TOKENS),
            Wire::Ollama => (0, 0, 0),
            _ => (60, 0, THINKING_TOKENS),
        };
        assert_eq!(
            (usage.cached, usage.cache_written, usage.reasoning),
            details,
            "{wire:?}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_reply_says_why_it_ended() -> Result {
    for wire in Wire::ALL {
        let mut cases = vec![
            (End::Normal, StopReason::End),
            (End::Length, StopReason::Length),
        ];
        if !matches!(wire, Wire::Ollama | Wire::Anthropic) {
            cases.push((End::Filter, StopReason::Filter));
        }
        if !matches!(wire, Wire::Ollama | Wire::Gemini) {
            cases.push((End::Refusal, StopReason::Refusal));
        }
        for (end, reason) in cases {
            let mock =
                Mock::start(wire, move |_| Say::text("Take half of the ta").ending(end)).await;
            let message = send(&mock.provider, &hello()).await?.message;
            assert_eq!(message.stop_reason, Some(reason), "{wire:?}");
            assert_eq!(message.content, "Take half of the ta");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_stream_that_breaks_off_or_reports_an_error_is_no_reply() -> Result {
    for wire in Wire::ALL {
        for (end, words) in [(End::CutOff, "broke off"), (End::ErrorEvent, "Overloaded")] {
            let mock = Mock::start(wire, move |_| Say::text("Take half").ending(end)).await;
            let error = send(&mock.provider, &hello()).await.unwrap_err();
            assert_eq!(error.kind(), ModelErrorKind::Unavailable, "{wire:?}");
            assert!(error.to_string().contains(words), "{wire:?}: {error}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_model_only() -> Result {
    for maker in Wire::ALL {
        let (own, mut request) = second_round(maker).await?;
        // A thread is stored between its rounds.
        request.messages = serde_json::from_value(json!(request.messages))?;
        send(&own.provider, &request).await?;
        assert_eq!(own.asked()[1].thoughts, 1, "{maker:?}");

        for wire in Wire::ALL.into_iter().filter(|wire| *wire != maker) {
            let other = Mock::start(wire, |_| Say::text("Done.")).await;
            send(&other.provider, &request).await?;
            let asked = &other.asked()[0];
            assert_eq!(
                (asked.thoughts, asked.results),
                (0, 2),
                "{maker:?} to {wire:?}"
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_response_that_used_every_token_was_cut_off_whatever_the_server_says() -> Result {
    let mock = Mock::start(Wire::Responses, |_| Say::text("Take half of the ta")).await;
    let used = THINKING_TOKENS as u32 + 10;
    for (limit, reason) in [(used, StopReason::Length), (used + 1, StopReason::End)] {
        let reply = send(&mock.provider, &hello().max_tokens(limit)).await?;
        assert_eq!(reply.message.stop_reason, Some(reason));
    }
    Ok(())
}
