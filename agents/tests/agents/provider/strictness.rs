//! Every rule of the mocks can fire. Each test spoils a request that passed, in one place at a time.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::mock::Wire;
use super::support::{second_round, send};
use crate::support::{Result, json};

/// Each line of `cases` has a JSON pointer, the value to put there or `-` to remove what is there,
/// and after `=>` a part of the complaint. Together they must fire every `require` in `source`.
async fn assert_refusals(wire: Wire, source: &str, cases: &str) -> Result {
    let (mock, mut request) = second_round(wire).await?;
    request.schema =
        Some(json!({ "type": "object", "properties": { "n": { "type": "integer" } } }));
    send(&mock.provider, &request).await?;
    mock.take_refusals();
    let sound = mock.asked().remove(1).body;

    let mut fired = BTreeSet::new();
    for case in cases.trim().lines() {
        let (change, expected) = case.trim().split_once(" => ").unwrap();
        let (pointer, value) = change.split_once(' ').unwrap();
        let complaint = wire.check(&spoil(&sound, pointer, value)).expect_err(case);
        assert!(complaint.contains(expected), "{case}: {complaint}");
        fired.insert(complaint);
    }
    assert_eq!(fired.len(), source.matches("require(").count());
    Ok(())
}

fn spoil(body: &Json, pointer: &str, value: &str) -> Json {
    let mut body = body.clone();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match (body.pointer_mut(parent).expect(pointer), value) {
        (Json::Array(items), "-") => drop(items.remove(key.parse().unwrap())),
        (Json::Array(items), _) => items[key.parse::<usize>().unwrap()] = value.parse().unwrap(),
        (Json::Object(fields), "-") => drop(fields.remove(key).expect(pointer)),
        (object, _) => object[key] = value.parse().unwrap(),
    }
    body
}

#[tokio::test]
async fn anthropic_refuses() -> Result {
    let cases = r#"
        /temperature 0 => temperature
        /stop ["x"] => Extra inputs
        /max_tokens - => max_tokens
        /thinking {"type":"enabled"} => enabled
        /tools/0/name "a.b" => tool names
        /tools/0/input_schema/oneOf [] => input_schema
        /tool_choice {"type":"tool","name":"other"} => tool_choice
        /output_config/format/schema/properties/n/minimum 0 => keyword
        /output_config/format/schema/properties/n/oneOf [] => keyword
        /messages/2 - => must end with a user
        /messages/1/content [] => non-empty
        /messages/2/content/0 - => one tool_result
        /messages/1/content/2/id "a:b" => ids
        /messages/1/content/2/name "a.b" => tool_use.name
        /messages/1/content/2/input "{}" => dictionary
        /messages/1/content/0/thinking "edited" => signature
        /tools - => signature
        /system "Another" => signature
        /messages/2/content/1/content [] => is_error
        /messages/1/content/1/text " " => whitespace
        /messages/0/content/1/source/media_type "image/bmp" => media_type"#;
    assert_refusals(Wire::Anthropic, include_str!("mock/anthropic.rs"), cases).await
}

#[tokio::test]
async fn responses_refuses() -> Result {
    let cases = r#"
        /temperature 0 => temperature
        /stop ["x"] => Unknown parameter
        /max_output_tokens 5 => at least 16
        /tools/0/name "a.b" => tools.name
        /tools/0/parameters/anyOf [] => schema for function
        /tool_choice {"type":"function","name":"other"} => tool_choice
        /text/format/schema/properties/n/oneOf [] => response_format
        /text/format/schema/required [] => response_format
        /input [] => must be provided
        /input/2/encrypted_content - => encrypted
        /input/3/role "user" => following item
        /input/4/call_id "" => call_id
        /input/4/name "a.b" => input.name
        /input/4/arguments {} => arguments
        /input/4 - => No tool call found
        /input/6 - => No tool output found
        /input/1/content [] => 'content'
        /input/1/content/1/type "image_url" => content part"#;
    assert_refusals(Wire::Responses, include_str!("mock/responses.rs"), cases).await
}

#[tokio::test]
async fn completions_refuses() -> Result {
    let cases = r#"
        /max_tokens 5 => max_completion_tokens
        /temperature 0 => temperature
        /cache_control {} => Unrecognized
        /tools/0/function/name "a.b" => tools.function.name
        /tools/0/function/parameters/oneOf [] => schema for function
        /tools [] => must not be empty
        /response_format/json_schema/schema/properties/n/format "uint32" => response_format
        /messages [] => empty array
        /messages/1/content null => 'content'
        /messages/3/content [{"type":"image_url"}] => only allowed
        /messages/1/name "a b" => messages.name
        /messages/2 - => must be a response
        /messages/4 - => must be followed
        /messages/2/tool_calls/0/id "" => tool_calls.id
        /messages/2/tool_calls/0/function/name "a.b" => tool_calls.function.name
        /messages/2/tool_calls/0/function/arguments "{" => arguments
        /messages/2/reasoning_content - => reasoning_content
        /messages/2/tool_calls/0/extra_content - => thought_signature"#;
    assert_refusals(Wire::Azure, include_str!("mock/completions.rs"), cases).await
}

#[tokio::test]
async fn gemini_refuses() -> Result {
    let cases = r#"
        /model "m" => Unknown name
        /generationConfig/responseMimeType - => mime type
        /tools/0/functionDeclarations/0/name "1st" => function name
        /toolConfig {"functionCallingConfig":{"allowedFunctionNames":["other"]}} => calling config
        /contents/2 - => end with a user
        /contents/0/parts [] => must not be empty
        /contents/2/parts/0 - => must match
        /contents/0 - => immediately after
        /contents/1/parts/1/thoughtSignature - => missing a thought_signature
        /contents/1/parts/1/thoughtSignature "other" => Corrupted
        /contents/2/parts/0/functionResponse/response "text" => Struct"#;
    assert_refusals(Wire::Gemini, include_str!("mock/gemini.rs"), cases).await
}

#[tokio::test]
async fn ollama_refuses() -> Result {
    let cases = r#"
        /tool_choice "none" => ignored
        /format "xml" => format
        /think "minimal" => think
        /messages [] => no messages
        /messages/1/content [] => content
        /messages/1/images/0 "data:image/png" => base64
        /messages/2/tool_calls/0/function/arguments "{}" => arguments"#;
    assert_refusals(Wire::Ollama, include_str!("mock/ollama.rs"), cases).await
}
