//! Taking the signals that are waiting, without pausing.

use std::collections::BTreeMap;

use super::attempt::Attempt;
use super::choice::refusal;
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
            let task = &*self.attempt;
            task.use_key(&key)?;
            task.note_wait();
            let recorded = || task.recorded(|progress| progress.steps.get(&key.0).cloned());
            if recorded().is_none() {
                take::<T>(task, &key).await?;
            }
            let list = recorded().unwrap_or_else(|| Value::list(&[]));
            decode_result(&list).map_err(|error| error.with_subject(format_args!("`{key}`")))
        }
    }
}

async fn take<T: Signal>(task: &Attempt, key: &Key) -> Result<()> {
    if task.is_unwinding() {
        return task.pause(Pause::Waiting).await;
    }
    let _in_flight = task.begin_step();
    task.before_new_work(key).await?;
    let wanted = Wanted {
        signals: BTreeMap::from([(T::NAME.into(), usize::MAX)]),
        ..Wanted::default()
    };
    let arrivals = task.env().read_arrivals(wanted).await?;
    // Another task may have taken some of them since they were read.
    task.record_taking(|taken| {
        let signals = arrivals.signals_after(T::NAME, taken.get(T::NAME));
        records_of_taking::<T>(key, signals)
    })?;
    task.persist().await
}

fn records_of_taking<T: Signal>(key: &Key, signals: &[StoredSignal]) -> Vec<TaskRecord> {
    let mut records = Vec::new();
    let mut values = Vec::new();
    for signal in signals {
        match signal.is_unchecked.then(|| signal.value.decode::<T>()) {
            Some(Err(error)) => records.push(refusal(&key.0, T::NAME, &error)),
            _ => values.push(signal.value.clone()),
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
