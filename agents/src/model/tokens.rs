//! Where a model sends its reply while it is being written.

use stepgraph::Context;

/// Takes a reply piece by piece. The default drops it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tokens<'a>(pub(super) Option<(&'a Context, &'a str)>);

impl Tokens<'_> {
    /// Passes on the next piece of text.
    pub async fn send(&self, text: &str) {
        if let Some((ctx, message)) = self.0.filter(|_| !text.is_empty()) {
            ctx.token(message, text).await;
        }
    }

    /// Passes on the next piece of reasoning.
    pub async fn send_reasoning(&self, _text: &str) {}

    /// Passes on the next piece of the JSON text of a call's arguments.
    ///
    /// `index` is the call's position in the reply's `tool_calls`. Its `id` and `name` are read
    /// from its first piece only, and may be empty in the others.
    pub async fn send_call(&self, _index: usize, _id: &str, _name: &str, _args: &str) {}

    /// Says that the server has sent something else, such as a ping, and so has not fallen silent.
    pub fn keep_alive(&self) {}
}
