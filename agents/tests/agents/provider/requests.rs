//! What goes out over each wire.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::Value as Json;
use stepgraph_agents::model::{
    Message, ModelErrorKind, Part, ReasoningEffort, Request, ToolChoice, ToolSpec, fit,
};

use super::mock::{Mock, Say, Wire};
use super::support::{hello, not_sent, second_round, send, spec};
use crate::support::{Result, json};
use crate::threads::damaged_thread;

fn assert_holds(body: &Json, expected: &Json) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            body.pointer(pointer).unwrap_or(&Json::Null),
            value,
            "{pointer} in {body}"
        );
    }
}

#[tokio::test]
async fn every_option_is_sent_or_named() -> Result {
    let cases = [
        (
            Wire::Anthropic,
            vec!["temperature"],
            json!({
                "/model": "claude-sonnet-5-5", "/max_tokens": 2000, "/stop_sequences": ["END"],
                "/thinking/type": "adaptive", "/output_config/effort": "low",
                "/cache_control/type": "ephemeral", "/tool_choice": { "type": "tool", "name": "read" },
            }),
        ),
        (
            Wire::Responses,
            vec!["temperature"],
            json!({
                "/model": "gpt-5.2", "/max_output_tokens": 2000, "/reasoning/effort": "low", "/store": false,
                "/tool_choice": { "type": "function", "name": "read" }, "/tools/0/name": "web_search",
            }),
        ),
        (
            Wire::Completions,
            vec![],
            json!({
                "/model": "qwen3-max", "/max_tokens": 2000, "/temperature": 0.0, "/stop": ["END"],
                "/reasoning_effort": "low", "/tool_choice": "required",
                "/tools/0/function/name": "read", "/tools/1": null,
            }),
        ),
        (
            Wire::Gemini,
            vec![],
            json!({
                "/generationConfig": {
                    "maxOutputTokens": 2000, "temperature": 0.0, "stopSequences": ["END"],
                    "thinkingConfig": { "thinkingLevel": "LOW", "includeThoughts": true },
                },
                "/toolConfig/functionCallingConfig": { "mode": "ANY", "allowedFunctionNames": ["read"] },
            }),
        ),
        (
            Wire::Ollama,
            vec!["tool_choice"],
            json!({
                "/model": "qwen3:8b", "/think": true, "/tools/0/function/name": "read", "/tools/1": null,
                "/options": { "num_predict": 2000, "temperature": 0.0, "stop": ["END"] },
            }),
        ),
    ];
    for (wire, left_out, expected) in cases {
        let mock = Mock::start(wire, |_| Say::text("Done.")).await;
        let mut request = Request::instruct("Be brief.", "Hi")
            .max_tokens(2000)
            .reasoning_effort(ReasoningEffort::Low)
            .tool_choice(ToolChoice::Tool("read".into()))
            .cache_prompt()
            .stop("END");
        request.tools = vec![spec("web_search"), spec("read")];
        if wire == Wire::Responses {
            let error = send(&mock.provider, &request).await.unwrap_err();
            assert!(error.to_string().contains("`stop`"), "{error}");
            request.stop.clear();
        }
        assert_eq!(not_sent(&send(&mock.provider, &request).await?), left_out);
        assert_holds(&mock.asked()[0].body, &expected);
    }
    Ok(())
}

#[tokio::test]
async fn options_for_one_provider_reach_only_that_one() -> Result {
    let request = Request::instruct("Be brief.", "Hi")
        .provider_options("ollama", json!({ "options": { "num_ctx": 8192 } }))
        .provider_options(
            "gemini",
            json!({ "generationConfig": { "seed": 7, "temperature": null } }),
        )
        .provider_options("olama", json!({}));
    let cases = [
        (
            Wire::Ollama,
            json!({ "/options": { "temperature": 0.0, "num_ctx": 8192 } }),
        ),
        (Wire::Gemini, json!({ "/generationConfig": { "seed": 7 } })),
    ];
    for (wire, expected) in cases {
        let mock = Mock::start(wire, |_| Say::text("Done.")).await;
        assert_eq!(
            not_sent(&send(&mock.provider, &request).await?),
            ["provider_options.olama"]
        );
        assert_holds(&mock.asked()[0].body, &expected);
    }
    Ok(())
}

#[tokio::test]
async fn a_request_that_cannot_be_met_is_refused_before_it_is_sent() -> Result {
    let mock = Mock::start(Wire::Ollama, |_| Say::text("Done.")).await;
    let mut twins = hello();
    twins.tools = vec![spec("read"), spec("read")];
    let cases = [
        (hello().tool_choice(ToolChoice::Required), "no tools"),
        (
            hello().tool_choice(ToolChoice::Tool("read".into())),
            "not among the tools",
        ),
        (
            hello().provider_options("ollama", json!(1)),
            "must be an object",
        ),
        (twins, "two tools are named `read`"),
    ];
    for (request, words) in cases {
        let error = send(&mock.provider, &request).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::InvalidRequest);
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(mock.asked().is_empty());
    Ok(())
}

#[tokio::test]
async fn pictures_and_files_are_sent_or_named_also_in_results() -> Result {
    for wire in Wire::ALL {
        let (mock, mut request) = second_round(wire).await?;
        request.messages[3].parts = vec![
            Part::image("image/jpeg", *b"two"),
            Part::file("a.pdf", "application/pdf", *b"pdf"),
            Part::file("a.csv", "text/csv", *b"x,y"),
            Part::file("a.zip", "application/zip", *b"zip"),
        ];
        request
            .messages
            .push(Message::user("").with_part(Part::image_url("https://example.invalid/a.png")));
        let reply = send(&mock.provider, &request).await?;

        let body = mock.asked()[1].body.to_string();
        // `one`, `two` and `pdf` in base64.
        for content in [
            "b25l",
            "dHdv",
            "x,y",
            "example.invalid/a.png",
            "cannot be shown the file a.zip",
            "no such page",
        ] {
            assert!(body.contains(content), "{wire:?}: {content}");
        }
        assert_eq!(body.contains("cGRm"), wire != Wire::Ollama);
        let left_out = match wire {
            Wire::Ollama => vec![
                "file (application/pdf)",
                "file (application/zip)",
                "image (URL)",
            ],
            _ => vec!["file (application/zip)"],
        };
        assert_eq!(not_sent(&reply), left_out);
    }
    Ok(())
}

#[tokio::test]
async fn a_tool_of_any_name_is_called_under_that_name() -> Result {
    let long = "x".repeat(70);
    let names = [
        "files.read",
        "files/read",
        "1st",
        "검색",
        &long,
        "web_search",
    ];
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| {
            asked
                .callable
                .iter()
                .fold(Say::default(), |say, name| say.call(name, json!({})))
        })
        .await;
        let mut request = hello();
        request.tools = names.map(spec).into();
        let reply = send(&mock.provider, &request).await?.message;
        let called: Vec<_> = reply
            .tool_calls
            .iter()
            .map(|call| call.name.as_str())
            .collect();
        assert_eq!(called, names);

        let results: Vec<_> = reply
            .tool_calls
            .iter()
            .map(|call| Message::tool(call, "ok"))
            .collect();
        request.messages.push(reply);
        request.messages.extend(results);
        send(&mock.provider, &request).await?;
        assert_eq!(mock.asked()[1].results, names.len());
    }
    Ok(())
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "only its schema is used")]
struct Ticket {
    level: Level,
    count: u32,
    note: Option<String>,
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "only its schema is used")]
enum Level {
    /// It can wait.
    Low,
    /// It cannot.
    High,
}

#[derive(JsonSchema)]
#[serde(tag = "kind")]
#[allow(dead_code, reason = "only its schema is used")]
enum Step {
    Refund { cents: u64 },
    Group { steps: Vec<Step> },
}

#[tokio::test]
async fn every_shape_of_schema_is_accepted_and_shown_to_the_model() -> Result {
    let schemas = [
        schemars::schema_for!(Ticket),
        schemars::schema_for!(Level),
        schemars::schema_for!(Step),
        schemars::schema_for!(Vec<(u8, Level)>),
        schemars::schema_for!(BTreeMap<String, Level>),
    ];
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |_| Say::text("{}")).await;
        for schema in &schemas {
            let mut request = hello();
            request.schema = Some(json!(schema));
            send(&mock.provider, &request).await?;
            request.schema = None;
            request.tools = vec![ToolSpec::new("act", "Acts", json!(schema))];
            send(&mock.provider, &request).await?;
        }
        for asked in mock.asked() {
            let body = asked.body.to_string();
            assert!(
                body.contains("It can wait.") || body.contains("Refund"),
                "{wire:?}: {body}"
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_schema_is_enforced_with_its_limits_and_need_not_be_an_object() -> Result {
    let mock = Mock::start(Wire::Anthropic, |_| Say::text("1")).await;
    let mut request = hello();
    request.schema = Some(json!({ "type": "integer", "minimum": 1 }));
    send(&mock.provider, &request).await?;
    let expected = json!({ "type": "integer", "description": r#"{"minimum":1}"# });
    assert_eq!(mock.asked()[0].schema, Some(expected));

    let mock = Mock::start(Wire::Responses, |_| Say::text(r#"{"value": 4}"#)).await;
    assert_eq!(send(&mock.provider, &request).await?.message.content, "4");
    let expected =
        json!({ "/text/format/strict": true, "/text/format/schema/properties/value/minimum": 1 });
    assert_holds(&mock.asked()[0].body, &expected);
    Ok(())
}

#[tokio::test]
async fn claude_gets_no_thinking_that_was_made_under_another_prompt() -> Result {
    let (mock, mut request) = second_round(Wire::Anthropic).await?;
    request.messages[0].content = "Be thorough.".into();
    let reply = send(&mock.provider, &request).await?;
    assert_eq!(not_sent(&reply), ["reasoning"]);

    // What it thinks from then on goes back again.
    let results: Vec<_> = reply
        .message
        .tool_calls
        .iter()
        .map(|call| Message::tool(call, "ok"))
        .collect();
    request.messages.push(reply.message);
    request.messages.extend(results);
    send(&mock.provider, &request).await?;
    let thoughts: Vec<_> = mock.asked().iter().map(|asked| asked.thoughts).collect();
    assert_eq!(thoughts, [0, 0, 1]);
    Ok(())
}

#[tokio::test]
async fn reasoning_that_the_server_cannot_verify_does_not_end_a_thread() -> Result {
    for wire in [Wire::Anthropic, Wire::Responses, Wire::Gemini] {
        let (mock, sound) = second_round(wire).await?;
        let mut request = sound.clone();
        let reply = &mut request.messages[2];
        reply.tool_calls[0].signatures = vec!["forged".into()];
        if let Part::Reasoning(reasoning) = &mut reply.parts[0] {
            reasoning.text = "Edited.".into();
            reasoning.id = Some("rs_other".into());
        }
        assert_eq!(
            not_sent(&send(&mock.provider, &request).await?),
            ["reasoning"]
        );
        assert_eq!(mock.take_refusals().len(), 1, "{wire:?}");
        send(&mock.provider, &sound).await?;
        assert_eq!(mock.asked()[2].thoughts, 1);
    }
    Ok(())
}

#[tokio::test]
async fn an_azure_deployment_is_refused_each_option_only_once() -> Result {
    let mock = Mock::start(Wire::Azure, |_| Say::text("Done.")).await;
    let mut request = Request::instruct("Be brief.", "Hi")
        .max_tokens(2000)
        .tool_choice(ToolChoice::Tool("read".into()));
    request.tools = vec![spec("read")];
    for refusals in [2, 0] {
        assert_eq!(
            not_sent(&send(&mock.provider.clone(), &request).await?),
            ["temperature"]
        );
        assert_eq!(mock.take_refusals().len(), refusals);
    }
    let expected = json!({ "/max_completion_tokens": 2000, "/tool_choice/function/name": "read" });
    assert_holds(&mock.asked()[1].body, &expected);
    Ok(())
}

#[tokio::test]
async fn every_wire_accepts_the_request_made_from_any_thread() -> Result {
    const SEEDS: u64 = 120;
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |_| Say::default().call("look", json!({}))).await;
        for seed in 0..SEEDS {
            let window = [1_000, 4_000, 1_000_000][seed as usize % 3];
            let mut request = Request::new(damaged_thread(seed));
            request.tools = vec![spec("look")];
            // The second request holds the model's own reasoning, after a history that may have changed.
            for _ in 0..2 {
                let reply = send(&mock.provider, fit(&request, window).request()).await;
                assert_eq!(mock.take_refusals(), [""; 0], "{wire:?}, seed {seed}");
                request
                    .messages
                    .drain(..request.messages.len().min(seed as usize % 4));
                request.messages.push(reply?.message);
            }
        }
        assert_eq!(mock.asked().len() as u64, 2 * SEEDS);
    }
    Ok(())
}
