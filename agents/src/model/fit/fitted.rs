//! The function that applies the rule, and its result.

use std::borrow::Cow;

use super::cuts::Cuts;
use super::{check, repair, shrink, size};
use crate::model::request::Request;

/// A request that follows the rule, and what it has lost.
#[derive(Clone, Debug)]
pub struct Fitted<'a> {
    request: Cow<'a, Request>,
    cuts: Cuts,
}

impl Fitted<'_> {
    /// The request to send. One that was fine is the very one that was given.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What was left out.
    pub fn cuts(&self) -> &Cuts {
        &self.cuts
    }
}

/// Makes a request one that providers accept. [`Chat`](crate::model::Chat) does so with every request.
///
/// - Each call has a legal id of its own, an object of arguments, and one result directly after it.
///   A result that came later is moved up, and a missing one says that the call was abandoned.
/// - No result lacks its call, and no message is empty.
/// - The person speaks first, and the model has not spoken last.
/// - By [an estimate](Request::estimated_tokens), it leaves room for the reply in `context_window`.
///   Huge messages lose their middle and the oldest exchanges are dropped, each with a note to the
///   model. Instructions, tools and the last round stay, even if they alone are too long.
///
/// ```
/// use stepgraph_agents::model::{Message, Request, ToolCall, fit};
///
/// let call = ToolCall::new("pay", serde_json::json!({}));
/// let request = Request::new([Message::user("Pay"), Message::assistant("").calling(call)]);
/// let fitted = fit(&request, 100_000);
/// let result = &fitted.request().messages[2];
/// assert_eq!(result.content, "The call was abandoned; it may not have run.");
/// ```
pub fn fit(request: &Request, context_window: u32) -> Fitted<'_> {
    let for_reply = request.max_tokens.unwrap_or(context_window / 8);
    let budget = context_window - for_reply.min(context_window / 2);
    fit_within(request, budget as usize)
}

/// As [`fit`], with `budget` tokens for the request alone.
pub(in crate::model) fn fit_within(request: &Request, budget: usize) -> Fitted<'_> {
    let mut cuts = Cuts::default();
    if check::size_if_well_formed(request).is_some_and(|tokens| tokens <= budget) {
        let request = Cow::Borrowed(request);
        return Fitted { request, cuts };
    }
    let mut messages = repair::repair(request, &mut cuts);
    let budget = budget.saturating_sub(size::of_declarations(request));
    shrink::shrink(&mut messages, budget, &mut cuts);
    let request = Cow::Owned(request.with_messages(messages));
    Fitted { request, cuts }
}
