//! Taking the signals that are waiting, without pausing.

use std::collections::BTreeMap;

use super::attempt::Attempt;
use super::choice::refused_signal;
use super::context::Context;
use super::key::Key;
use super::pause::Pause;
use super::signal::Signal;
use super::step::decode_result;
use crate::error::Result;
use crate::log::Wanted;
use crate::record::{StoredSignal, TaskRecord};
use crate::value::Value;

impl Context {
    /// Takes every signal of type `T` that is waiting, oldest first, and never pauses.
    ///
    /// The list is recorded, also when it is empty, so a rerun gets the same one. A run without a
    /// stored thread has no signals.
    pub fn take_signals<T: Signal>(
        &self,
        key: impl Into<Key>,
    ) -> impl Future<Output = Result<Vec<T>>> + Send {
        let key = self.scoped(key);
        async move {
            let attempt = &*self.attempt;
            attempt.use_key(&key)?;
            attempt.note_wait();
            let recorded = || attempt.recorded(|progress| progress.steps.get(&key.0).cloned());
            if recorded().is_none() {
                take::<T>(attempt, &key).await?;
            }
            let list = recorded().unwrap_or_else(|| Value::list(&[]));
            decode_result(&list).map_err(|error| error.with_subject(format_args!("`{key}`")))
        }
    }
}

async fn take<T: Signal>(attempt: &Attempt, key: &Key) -> Result<()> {
    if attempt.is_unwinding() {
        return attempt.pause(Pause::Waiting).await;
    }
    let _in_flight = attempt.begin_step();
    attempt.before_new_work(key).await?;
    let wanted = Wanted {
        signals: BTreeMap::from([(T::NAME.into(), usize::MAX)]),
        ..Wanted::default()
    };
    let arrivals = attempt.env().read_arrivals(wanted).await?;
    // Another task may have taken some of them since they were read.
    attempt.record_taking(|taken| {
        let signals = arrivals.signals_after(T::NAME, taken.get(T::NAME));
        records_of_taking::<T>(key, signals)
    })?;
    attempt.persist().await
}

fn records_of_taking<T: Signal>(key: &Key, signals: &[StoredSignal]) -> Vec<TaskRecord> {
    let mut records = Vec::new();
    let mut values = Vec::new();
    for signal in signals {
        if signal.is_unchecked
            && let Err(error) = signal.value.decode::<T>()
        {
            records.push(refused_signal(&key.0, T::NAME, &error));
        } else {
            values.push(signal.value.clone());
        }
    }
    records.push(TaskRecord::Took {
        key: key.0.clone(),
        name: T::NAME.into(),
        last: signals.last().map_or(0, |signal| signal.number),
        value: Value::list(&values),
    });
    records
}
