//! A request, fitted to what one server takes.

use std::collections::{BTreeSet, HashMap};

use genai::adapter::AdapterKind;
use serde_json::{Value as Json, json};

use super::failure::invalid;
use super::identifiers::{legal_id, legal_name};
use super::media::{carries, text_of};
use super::name::vendor_of_prefix;
use super::quirks::Quirks;
use super::schema;
use super::target::{Target, Wire};
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::{Media, Part, Reasoning};
use crate::model::reply::Reply;
use crate::model::request::{Request, ToolChoice};

/// The key in a reply's metadata that lists what the server could not be sent.
const NOT_SENT: &str = "not_sent";

/// A copy of a request that holds only what the target takes. The client makes one for each try,
/// and a wire writes its body from it.
///
/// Names and ids are legal, reasoning is the target's own, and pictures and files are of types that
/// the wire carries. Whatever was left out to get there is named in `not_sent`.
pub(super) struct Outgoing<'a> {
    pub target: &'a Target,
    pub quirks: Quirks,
    pub request: Request,
    pub not_sent: BTreeSet<String>,
    /// The tools' own names, by the names that are sent in their place.
    pub tool_names: HashMap<String, String>,
    /// The reply's JSON is asked for inside an object.
    is_wrapped: bool,
    /// A digest of all that is sent, for a model that binds its reasoning to that.
    pub binding: Option<String>,
}

impl<'a> Outgoing<'a> {
    pub(super) fn new(
        request: &Request,
        target: &'a Target,
        quirks: Quirks,
    ) -> Result<Self, ModelError> {
        let mut outgoing = Self {
            target,
            quirks,
            request: request.clone(),
            not_sent: BTreeSet::new(),
            tool_names: HashMap::new(),
            is_wrapped: false,
            binding: None,
        };
        outgoing.fit_tools()?;
        outgoing.fit_options();
        let mut messages = std::mem::take(&mut outgoing.request.messages);
        for message in &mut messages {
            outgoing.fit_calls(message);
            outgoing.fit_parts(message);
        }
        outgoing.request.messages = messages;
        Ok(outgoing)
    }

    pub(super) fn leave_out(&mut self, what: &str) {
        self.not_sent.insert(what.into());
    }

    pub(super) fn leave_out_temperature(&mut self) {
        if self.request.temperature.take().is_some() {
            self.leave_out("temperature");
        }
    }

    pub(super) fn forces_call(&self) -> bool {
        matches!(
            self.request.tool_choice,
            ToolChoice::Required | ToolChoice::Tool(_)
        )
    }

    /// Asks in words for the call that the server cannot be made to force.
    pub(super) fn ask_for_call(&mut self) {
        let wish = match &self.request.tool_choice {
            ToolChoice::Required => "Answer by calling a tool.".into(),
            ToolChoice::Tool(name) => format!("Answer by calling the tool `{name}`."),
            ToolChoice::Auto | ToolChoice::None => return,
        };
        self.add_instructions(&wish);
        self.request.tool_choice = ToolChoice::Auto;
        self.leave_out("tool_choice");
    }

    /// Tells the model the schema. A server that only enforces it as a grammar does not.
    pub(super) fn show_schema(&mut self) {
        if let Some(schema) = &self.request.schema {
            self.add_instructions(&format!(
                "Reply with JSON only, following this schema: {schema}"
            ));
        }
    }

    pub(super) fn add_instructions(&mut self, text: &str) {
        let messages = &mut self.request.messages;
        match messages
            .first_mut()
            .filter(|first| first.role == Role::System)
        {
            Some(first) => append(&mut first.content, text),
            None => messages.insert(0, Message::system(text)),
        }
    }

    fn fit_tools(&mut self) -> Result<(), ModelError> {
        let request = &mut self.request;
        match &mut request.tool_choice {
            ToolChoice::Tool(name) if request.tools.iter().all(|tool| tool.name != *name) => {
                return Err(invalid(format!(
                    "`tool_choice` names `{name}`, which is not among the tools"
                )));
            }
            ToolChoice::Tool(name) => *name = legal_name(name),
            ToolChoice::Required if request.tools.is_empty() => {
                return Err(invalid(
                    "`tool_choice` requires a call, but there are no tools",
                ));
            }
            choice if request.tools.is_empty() => *choice = ToolChoice::Auto,
            _ => {}
        }
        for tool in &mut request.tools {
            let legal = legal_name(&tool.name);
            let own = std::mem::replace(&mut tool.name, legal.clone());
            if let Some(own) = self.tool_names.insert(legal, own) {
                return Err(invalid(format!("two tools are named `{own}`")));
            }
            tool.parameters = schema::parameters(&tool.parameters);
        }
        Ok(())
    }

    fn fit_options(&mut self) {
        self.request.reasoning_effort = self.request.reasoning_effort.or(self.target.effort);
        if self.quirks.refuses_temperature {
            self.leave_out_temperature();
        }
        if self.quirks.refuses_forced_call {
            self.ask_for_call();
        }
        if matches!(self.target.wire, Wire::Responses | Wire::Completions)
            && let Some(wrapped) = self.request.schema.as_ref().and_then(schema::wrapped)
        {
            self.request.schema = Some(wrapped);
            self.is_wrapped = true;
        }
        // Options under a name that no `Provider` has are likely misspelt.
        for name in self.request.provider_options.keys() {
            let is_vendor = vendor_of_prefix(name).is_some_and(|vendor| {
                vendor != AdapterKind::OpenAIResp && vendor.as_lower_str() == name
            });
            if !is_vendor {
                self.not_sent.insert(format!("provider_options.{name}"));
            }
        }
    }

    fn fit_calls(&mut self, message: &mut Message) {
        let vendor = self.target.vendor;
        for call in &mut message.tool_calls {
            call.id = legal_id(&call.id, vendor);
            call.name = legal_name(&call.name);
            if !call.args.is_object() {
                call.args = json!({});
            }
            if self.quirks.refuses_reasoning && !call.signatures.is_empty() {
                call.signatures.clear();
                self.not_sent.insert("reasoning".into());
            }
        }
        if let Some(id) = &mut message.tool_call_id {
            *id = legal_id(id, vendor);
        }
    }

    fn fit_parts(&mut self, message: &mut Message) {
        for part in std::mem::take(&mut message.parts) {
            match part {
                Part::Reasoning(reasoning) => self.put_back_reasoning(message, reasoning),
                Part::Image(media) => self.put_back_media(message, media, true),
                Part::File(media) => {
                    let is_image = media.mime().is_some_and(|mime| mime.starts_with("image/"));
                    self.put_back_media(message, media, is_image);
                }
            }
        }
    }

    /// Only the model that made a block of reasoning can verify it, so no other is sent it.
    fn put_back_reasoning(&mut self, message: &mut Message, reasoning: Reasoning) {
        let is_own = reasoning.provider.as_deref() == Some(self.target.vendor_name())
            && reasoning.model.as_ref() == Some(&self.target.model);
        if is_own && message.role == Role::Assistant && !self.quirks.refuses_reasoning {
            message.parts.push(Part::Reasoning(reasoning));
        } else {
            self.leave_out("reasoning");
        }
    }

    /// Adds a picture or a file as a part if the wire carries it, or else as text, or else as a note.
    fn put_back_media(&mut self, message: &mut Message, media: Media, is_image: bool) {
        let takes_media = matches!(message.role, Role::User | Role::Tool);
        if takes_media && carries(self.target.wire, &media, is_image) {
            let part = if is_image {
                Part::Image(media)
            } else {
                Part::File(media)
            };
            message.parts.push(part);
            return;
        }

        let name = media.name().unwrap_or("without a name");
        if let Some(text) = text_of(&media) {
            let file = format!("[File {name}]\n{text}\n[End of file]");
            append(&mut message.content, &file);
            return;
        }

        // A refusal would fail every later turn of the thread too.
        let noun = if is_image { "image" } else { "file" };
        let (place, kind) = match media.url() {
            Some(url) => (url, "URL"),
            None => (name, media.mime().unwrap_or("URL")),
        };
        let note = format!("[You cannot be shown the {noun} {place} ({kind}).]");
        append(&mut message.content, &note);
        self.leave_out(&format!("{noun} ({kind})"));
    }

    /// Merges the request's options for this vendor into `body`.
    pub(super) fn add_provider_options(&self, body: &mut Json) -> Result<(), ModelError> {
        let vendor = self.target.vendor_name();
        match self.request.provider_options.get(vendor) {
            Some(options) if options.is_object() => merge(body, options),
            Some(_) => {
                return Err(invalid(format!(
                    "the `provider_options` for `{vendor}` must be an object"
                )));
            }
            None => {}
        }
        Ok(())
    }

    /// Adds to a reply what only its request tells, such as whose reasoning it holds and what was
    /// left out.
    pub(super) fn complete(&self, reply: &mut Reply) {
        let message = &mut reply.message;
        for part in &mut message.parts {
            if let Part::Reasoning(reasoning) = part {
                reasoning.provider = Some(self.target.vendor_name().into());
                reasoning.model = Some(self.target.model.clone());
                if let Some(binding) = &self.binding {
                    reasoning.extra_content = Some(json!({ "binding": binding }));
                }
            }
        }
        // llama.cpp's Responses call a reply complete when it was cut off at the limit.
        let is_at_limit = self
            .request
            .max_tokens
            .is_some_and(|limit| reply.usage.output >= limit.into());
        if is_at_limit && self.target.wire == Wire::Responses && self.target.is_own_url {
            message.stop_reason = Some(StopReason::Length);
        }
        if self.is_wrapped
            && let Ok(wrapper) = serde_json::from_str::<Json>(&message.content)
            && let Some(value) = wrapper.get(schema::WRAPPER_FIELD)
        {
            message.content = value.to_string();
        }
        if !self.not_sent.is_empty() {
            message
                .metadata
                .insert(NOT_SENT.into(), json!(self.not_sent));
        }
    }
}

fn append(content: &mut String, paragraph: &str) {
    if !content.is_empty() {
        *content += "\n\n";
    }
    *content += paragraph;
}

/// A JSON merge patch: objects are merged, `null` removes a field, and all else replaces.
fn merge(body: &mut Json, patch: &Json) {
    let (Some(fields), Some(changes)) = (body.as_object_mut(), patch.as_object()) else {
        *body = patch.clone();
        return;
    };
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            merge(fields.entry(name).or_insert(Json::Null), change);
        }
    }
}
