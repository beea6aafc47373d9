//! What passes through the hooks.

use crate::conversation::AgentState;
use crate::model::{Chat, Message, Reply, Request, Role, ToolCall};

/// A call to the model that is about to be made.
#[derive(Clone)]
#[non_exhaustive]
pub struct ModelCall<S: AgentState> {
    /// What the model is asked. Changing it does not change the thread.
    pub request: Request,
    /// The model.
    pub chat: Chat,
    /// Is applied to the state together with the reply.
    pub update: S::Update,
    /// This is the first call since the agent was given input.
    pub is_first: bool,
    pub(crate) has_added_messages: bool,
}

impl<S: AgentState> ModelCall<S> {
    /// Adds a paragraph to the request's system message.
    pub fn add_instructions(&mut self, text: &str) {
        match self.request.messages.first_mut() {
            Some(first) if first.role == Role::System => {
                first.content.push_str("\n\n");
                first.content.push_str(text);
            }
            _ => self.request.messages.insert(0, Message::system(text)),
        }
    }

    /// Adds a message to the request, and to the thread before the reply. It replaces one with the same id.
    pub fn add_message(&mut self, message: Message) {
        S::add_message(&mut self.update, message.clone());
        self.has_added_messages = true;
        // The thread has it already if a cancel has kept it.
        let messages = &mut self.request.messages;
        match messages.iter().rposition(|known| known.id == message.id) {
            Some(position) => messages[position] = message,
            None => messages.push(message),
        }
    }

    /// Ends the call with this reply, in place of the model's.
    pub fn answer(self, reply: Reply) -> ModelOutput<S> {
        ModelOutput {
            reply,
            update: self.update,
            follow_ups: Vec::new(),
        }
    }
}

/// The model's reply, before it is stored and its calls are made.
#[derive(Clone)]
#[non_exhaustive]
pub struct ModelOutput<S: AgentState> {
    /// Its message is added to the thread.
    pub reply: Reply,
    /// Is applied to the state together with the reply.
    pub update: S::Update,
    pub(crate) follow_ups: Vec<Message>,
}

impl<S: AgentState> ModelOutput<S> {
    /// Adds `message` to the thread after the reply, and has the model called again. The reply's tool
    /// calls are not made.
    pub fn ask_again(&mut self, message: Message) {
        self.follow_ups.push(message);
    }
}

/// A call to a tool that is about to be made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolRequest {
    /// The tool's name and arguments. Changing them does not change the thread.
    pub call: ToolCall,
    /// Whether a person is asked first. They are asked after all middleware, so they see the call as
    /// it will be made.
    pub needs_approval: bool,
}

impl<S: AgentState> std::fmt::Debug for ModelCall<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelCall")
            .field("request", &self.request)
            .finish_non_exhaustive()
    }
}

impl<S: AgentState> std::fmt::Debug for ModelOutput<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelOutput")
            .field("reply", &self.reply)
            .finish_non_exhaustive()
    }
}
