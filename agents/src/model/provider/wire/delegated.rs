//! What `genai` speaks for us: Cohere, Bedrock and Gemini's Interactions, with text and tools only,
//! and the embeddings that are not OpenAI's.

use std::collections::HashMap;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, JsonSpec, StreamEnd,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};

use super::shared;
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::provider::draft::Draft;
use crate::model::provider::failure::{self, invalid, unavailable};
use crate::model::provider::outgoing::Outgoing;
use crate::model::provider::target::Target;
use crate::model::request::ToolChoice;
use crate::model::tokens::Tokens;
use crate::model::trace;
use crate::model::usage::Usage;

pub(in crate::model::provider) async fn reply(
    http: &reqwest::Client,
    outgoing: &mut Outgoing<'_>,
    draft: &mut Draft,
    tokens: Tokens<'_>,
) -> Result<(), ModelError> {
    let (client, service) = connect(http, outgoing.target)?;
    let options = options(outgoing)?;
    let response = client
        .exec_chat_stream(service, request(outgoing), Some(&options))
        .await;
    let mut stream = response.map_err(|error| classify(&error))?.stream;
    while let Some(event) = stream.next().await {
        tokens.keep_alive();
        match event.map_err(|error| classify(&error))? {
            ChatStreamEvent::Chunk(chunk) => draft.add_text(&chunk.content),
            ChatStreamEvent::End(end) => read_end(end, draft),
            _ => {}
        }
        draft.stream_to(tokens).await?;
        if draft.is_closed {
            break;
        }
    }
    Ok(())
}

pub(in crate::model::provider) async fn embed(
    http: &reqwest::Client,
    target: &Target,
    texts: &[String],
) -> Result<Vec<Vec<f32>>, ModelError> {
    let (client, service) = connect(http, target)?;
    let response = client.embed_batch(service, texts.into(), None).await;
    Ok(response.map_err(|error| classify(&error))?.into_vectors())
}

fn connect(http: &reqwest::Client, target: &Target) -> Result<(Client, ServiceTarget), ModelError> {
    if target.base.query().is_some() {
        return Err(invalid("this provider's URL cannot have a query"));
    }
    let client = Client::builder().with_reqwest(http.clone()).build();
    let service = ServiceTarget {
        endpoint: Endpoint::from_owned(target.base.as_str()),
        auth: AuthData::from_single(target.key()?.unwrap_or("none")),
        model: ModelIden::new(target.vendor, &target.model),
    };
    Ok((client.map_err(|error| classify(&error))?, service))
}

fn options(outgoing: &mut Outgoing) -> Result<ChatOptions, ModelError> {
    let target = outgoing.target;
    if target.vendor == AdapterKind::Cohere && !outgoing.request.tools.is_empty() {
        return Err(invalid(
            "`cohere::` takes no tools; Cohere's OpenAI-compatible URL does",
        ));
    }
    outgoing.ask_for_call();
    let request = &outgoing.request;
    let mut options = ChatOptions::default()
        .with_capture_usage(true)
        .with_capture_tool_calls(true);
    options.extra_headers = Some(trace::headers().into());
    options.max_tokens = request.max_tokens;
    options.temperature = request.temperature;
    options.stop_sequences = request.stop.clone();
    options.response_format = request
        .schema
        .clone()
        .map(|schema| JsonSpec::new("reply", schema).into());
    let unsupported = [
        ("tool_choice", request.tool_choice == ToolChoice::None),
        ("reasoning_effort", request.reasoning_effort.is_some()),
        ("cache_prompt", request.cache_prompt),
        (
            "provider_options",
            request.provider_options.contains_key(target.vendor_name()),
        ),
        (
            "schema",
            request.schema.is_some() && target.vendor != AdapterKind::GeminiIx,
        ),
    ];
    for (option, is_set) in unsupported {
        if is_set {
            outgoing.leave_out(option);
        }
    }
    if outgoing.request.tool_choice == ToolChoice::None {
        outgoing.add_instructions("Answer without calling a tool.");
    }
    outgoing.show_schema();
    Ok(options)
}

fn request(outgoing: &Outgoing) -> ChatRequest {
    let messages = &outgoing.request.messages;
    let tools_by_call = shared::tools_by_call(messages);
    let mut request = ChatRequest::new(
        messages
            .iter()
            .map(|given| message(given, &tools_by_call))
            .collect(),
    );
    for tool in &outgoing.request.tools {
        // Given as a string, `web_search` would become the provider's own tool.
        let spec = chat::Tool::new(chat::ToolName::Custom(tool.name.clone()));
        request = request.append_tool(
            spec.with_description(&tool.description)
                .with_schema(tool.parameters.clone()),
        );
    }
    request
}

fn message(message: &Message, tools_by_call: &HashMap<&str, &str>) -> ChatMessage {
    match message.role {
        Role::System => ChatMessage::system(&message.content),
        Role::User => ChatMessage::user(&message.content),
        Role::Assistant => {
            let signatures = message
                .tool_calls
                .iter()
                .flat_map(|call| call.signatures.clone());
            let mut parts: Vec<_> = signatures.map(ContentPart::ThoughtSignature).collect();
            if !message.content.is_empty() {
                parts.push(ContentPart::Text(message.content.clone()));
            }
            for call in &message.tool_calls {
                parts.push(ContentPart::ToolCall(chat::ToolCall {
                    call_id: call.id.clone(),
                    fn_name: call.name.clone(),
                    fn_arguments: call.args.clone(),
                    thought_signatures: (!call.signatures.is_empty())
                        .then(|| call.signatures.clone()),
                }));
            }
            ChatMessage::assistant(parts)
        }
        Role::Tool => {
            let id = message.tool_call_id.as_deref().unwrap_or_default();
            let mut response = chat::ToolResponse::new(id, shared::result_text(message));
            response.fn_name = tools_by_call.get(id).map(|name| name.to_string());
            ChatMessage::tool(response)
        }
    }
}

fn read_end(end: StreamEnd, draft: &mut Draft) {
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or(0)).unwrap_or(0);
    if let Some(usage) = &end.captured_usage {
        draft.usage = Usage::new(count(usage.prompt_tokens), count(usage.completion_tokens));
    }
    draft.is_closed = true;
    draft.stop_reason = Some(match end.captured_stop_reason {
        Some(chat::StopReason::MaxTokens(_)) => StopReason::Length,
        Some(chat::StopReason::ContentFilter(_)) => StopReason::Filter,
        _ => StopReason::End,
    });
    for call in end.captured_into_tool_calls().into_iter().flatten() {
        let index = draft.next_index();
        draft
            .begin_call(index, &call.call_id, &call.fn_name)
            .signatures = call.thought_signatures.unwrap_or_default();
        draft.add_args(index, &call.fn_arguments.to_string());
    }
}

fn classify(error: &genai::Error) -> ModelError {
    use genai::Error::{
        ChatResponse, ChatResponseGeneration, HttpError, WebAdapterCall, WebModelCall, WebStream,
    };
    match error {
        HttpError {
            status,
            body,
            headers,
            ..
        } => failure::from_response(status.as_u16(), headers, body),
        WebModelCall { webc_error, .. } | WebAdapterCall { webc_error, .. } => match webc_error {
            webc::Error::ResponseFailedStatus {
                status,
                body,
                headers,
            } => failure::from_response(status.as_u16(), headers, body),
            webc::Error::Reqwest(cause) => failure::from_transport(cause),
            other => ModelError::permanent(other.to_string()),
        },
        WebStream { error, cause, .. } => error
            .downcast_ref()
            .map_or_else(|| unavailable(cause), classify),
        // Its own text would repeat the whole request.
        ChatResponseGeneration { cause, .. } => ModelError::permanent(cause),
        ChatResponse { body, .. } => failure::from_event(body),
        other => ModelError::permanent(other.to_string()),
    }
}
