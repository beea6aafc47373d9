//! Sending a signal to a thread.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use crate::clock::{Clock, Time};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Outline;
use crate::log::InternalLogs;
use crate::node::{Signal, SignalType};
use crate::record::StoredSignal;
use crate::value::Value;

/// A signal that is sent when it is awaited. It gives false if its [id](Self::id) is a repeat.
///
/// Once it has returned, the signal is durable. It is refused, and nothing changes, if it is larger
/// than 1 MiB, does not fit what the graph has [declared](crate::Builder::receives), or finds
/// 100,000 signals or 32 MiB of them waiting.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(Signal, serde::Serialize, serde::Deserialize)] struct Paid { cents: u64 }
/// # async fn webhook<S: State>(orders: Graph<S>) -> Result<()> {
/// let is_new = orders.thread("order-17").signal(Paid { cents: 250 }).id("webhook-93").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "a signal is not sent until it is awaited"]
pub struct SendSignal {
    // Whatever is wrong is reported when the signal is awaited.
    logs: Result<InternalLogs>,
    value: Result<Value>,
    graph: String,
    thread: String,
    clock: Arc<dyn Clock>,
    name: String,
    id: Option<String>,
    is_unchecked: bool,
}

debug_by_name!(SendSignal);

impl SendSignal {
    /// Drops the signal if one with this id has been sent to the thread before, so that a sender can
    /// safely try again. A thread remembers the ids of its last 100,000 signals.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    pub(super) fn typed<T: Signal>(
        logs: Result<&InternalLogs>,
        graph: &str,
        thread: &str,
        clock: &Arc<dyn Clock>,
        signal: &T,
    ) -> Self {
        Self {
            value: Value::encode_checked(signal),
            is_unchecked: false,
            ..Self::unchecked(logs, graph, thread, clock, T::NAME, &Json::Null)
        }
    }

    /// A signal whose type only the node that takes it can check.
    pub(crate) fn unchecked(
        logs: Result<&InternalLogs>,
        graph: &str,
        thread: &str,
        clock: &Arc<dyn Clock>,
        name: &str,
        signal: &Json,
    ) -> Self {
        Self {
            logs: logs.cloned(),
            value: Value::encode(signal),
            graph: graph.into(),
            thread: thread.into(),
            clock: clock.clone(),
            name: name.into(),
            id: None,
            is_unchecked: true,
        }
    }

    /// Holds a typed signal to the graph's declarations, if it has any.
    pub(super) fn checked_against(mut self, outline: &Outline) -> Self {
        if !outline.declarations.signals.is_empty() {
            let declared = declared(outline, &self.name);
            self.value = self.value.and_then(|value| {
                (declared?.check)(&value)?;
                Ok(value)
            });
        }
        self
    }

    /// Takes the value from `json`, by the type that the graph has declared.
    pub(super) fn decoded_by(mut self, outline: &Outline, json: &Json) -> Self {
        self.value = declared(outline, &self.name).and_then(|declared| (declared.from_json)(json));
        self.is_unchecked = false;
        self
    }

    async fn send(&self) -> Result<bool> {
        let logs = self.logs.as_ref().map_err(Error::clone)?;
        let value = self.value.clone();
        let signal = StoredSignal {
            value: value
                .map_err(|error| error.with_subject(format_args!("the signal `{}`", self.name)))?,
            name: self.name.clone(),
            number: 0,
            time: Time::from(self.clock.now()),
            is_unchecked: self.is_unchecked,
        };
        logs.send_signal(&self.thread, &self.graph, signal, self.id.as_deref())
            .await
    }
}

fn declared(outline: &Outline, name: &str) -> Result<SignalType> {
    if let Some(declared) = outline.declarations.signals.get(name) {
        return Ok(*declared);
    }
    let mut message =
        String::from("is not among those that the graph has declared with `receives`");
    let names: Vec<&str> = outline.declarations.signals.keys().copied().collect();
    if !names.is_empty() {
        message += &format!(": {}", names.join(", "));
    }
    Err(Error::new(ErrorKind::InvalidValue, message))
}

impl IntoFuture for SendSignal {
    type Output = Result<bool>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.send()
                .await
                .map_err(|error| error.in_thread(&self.thread))
        })
    }
}
