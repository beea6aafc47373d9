//! Approvals of tool calls, in the form of LangChain's front ends.
//!
//! An agent asks one question for each call. Those front ends expect one interrupt that lists all
//! calls, and answer it with a decision for each and no id.

use serde_json::Value as Json;

use crate::objects::Interrupt;

const LISTS: [&str; 2] = ["action_requests", "review_configs"];

/// Whether a question's payload asks for the approval of one call.
pub(crate) fn is_approval(payload: &Json) -> bool {
    LISTS.iter().all(|list| {
        payload[list]
            .as_array()
            .is_some_and(|items| items.len() == 1)
    })
}

/// Has every approval list the calls of all, so that whichever a page shows can be answered in full.
pub(crate) fn list_all_calls(interrupts: &mut [Interrupt]) {
    let payloads = interrupts.iter_mut().map(|interrupt| &mut interrupt.value);
    let mut approvals: Vec<&mut Json> = payloads.filter(|payload| is_approval(payload)).collect();
    for list in LISTS {
        let all: Json = approvals
            .iter()
            .map(|payload| payload[list][0].clone())
            .collect();
        for payload in &mut approvals {
            payload[list] = all.clone();
        }
    }
}
