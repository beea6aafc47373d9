//! Remembers replies by what was asked.

use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::message::Message;
use super::request::Request;

pub(super) type Fingerprint = [u8; 32];

/// The replies to the latest requests.
pub(super) struct Cache(Mutex<LruCache<Fingerprint, Message>>);

impl Cache {
    pub(super) fn new(capacity: NonZeroUsize) -> Self {
        Self(LruCache::new(capacity).into())
    }

    pub(super) fn get(&self, request: &Fingerprint) -> Option<Message> {
        self.0.lock().get(request).cloned()
    }

    pub(super) fn put(&self, request: Fingerprint, reply: Message) {
        self.0.lock().put(request, reply);
    }
}

/// Covers all that a model sees. The patterns name every field, so that a new one cannot be forgotten.
pub(super) fn fingerprint(request: &Request, context_window: u32) -> Fingerprint {
    let Request {
        messages,
        tools,
        schema,
        max_tokens,
        max_answer_tokens,
        temperature,
        tool_choice,
        reasoning_effort,
        cache_prompt,
        stop,
        provider_options,
        accept_incomplete,
        refuse_cuts,
    } = request;
    let mut hash = Sha256::new();
    let limits = json!([
        context_window,
        max_tokens,
        max_answer_tokens,
        stop,
        accept_incomplete,
        refuse_cuts
    ]);
    let options = json!([
        temperature,
        reasoning_effort,
        cache_prompt,
        provider_options
    ]);
    hash.update(json!([tools, tool_choice, schema, limits, options]).to_string());
    for message in messages {
        let Message {
            role,
            content,
            tool_calls,
            tool_call_id,
            parts,
            name,
            is_error,
            id: _,
            metadata: _,
            stop_reason: _,
            usage: _,
        } = message;
        let seen = json!([
            role,
            content,
            tool_calls,
            tool_call_id,
            parts,
            name,
            is_error
        ]);
        hash.update(seen.to_string());
    }
    hash.finalize().into()
}
