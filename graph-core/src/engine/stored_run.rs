//! The form in which the engine stores a run that has not begun.
//!
//! It is stored by name, so fields may be added if they have defaults, and variants too.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::any::{Action, AnyGraph, AnyRun, AnyThread, Options, Request};
use crate::error::{Error, Result};
use crate::node::{Answer, AnswerValue, QuestionId};
use crate::record::Id;
use crate::value::Value;

/// All that is needed to make a run again, in another process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredRun {
    pub action: StoredAction,
    #[serde(default)]
    pub options: Options,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredAction {
    Start(Json),
    Resume(Vec<StoredAnswer>),
    Proceed,
}

/// An answer that has been checked against its question, and encoded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredAnswer {
    question: Id,
    #[serde(with = "hex::serde")]
    value: Vec<u8>,
}

impl StoredAnswer {
    async fn all(thread: &AnyThread, answers: Vec<Answer>) -> Result<Vec<Self>> {
        let encoded = thread.encode_answers(answers).await?;
        let store = |(question, value): (Id, Value)| Self {
            question,
            value: value.bytes().into(),
        };
        Ok(encoded.into_iter().map(store).collect())
    }

    fn into_answer(self) -> Answer {
        let value = Value::from_bytes(&self.value);
        Answer {
            id: QuestionId(self.question),
            value: AnswerValue::Typed(
                value.ok_or_else(|| Error::damaged("the stored answer is malformed")),
            ),
        }
    }
}

impl StoredRun {
    /// Takes what can be stored of `request`, and refuses the rest by name. Answers are bound to the
    /// questions that are pending now.
    pub(super) async fn new(graph: &AnyGraph, request: Request) -> Result<Self> {
        if let Some(error) = request.invalid {
            return Err(error);
        }
        if let Some(option) = request.local.first_in_use() {
            return Err(Error::usage(format!(
                "`{option}` cannot be stored with a run; see `Engine::prepare`"
            )));
        }
        let thread = graph.thread(request.thread.as_deref().unwrap_or("new"));
        let action = match request.action {
            Action::Start(input) => StoredAction::Start(input),
            Action::Proceed => StoredAction::Proceed,
            Action::Recover | Action::Wake => {
                return Err(Error::usage(
                    "the engine recovers and wakes threads by itself",
                ));
            }
            Action::Answer(_) | Action::Resume(_) if request.options.at.is_some() => {
                return Err(Error::usage(
                    "an answer cannot be given `at` an earlier checkpoint",
                ));
            }
            Action::Answer(answer) => {
                let answer = thread.address_answer(answer).await?;
                StoredAction::Resume(StoredAnswer::all(&thread, vec![answer]).await?)
            }
            Action::Resume(answers) => {
                StoredAction::Resume(StoredAnswer::all(&thread, answers).await?)
            }
        };
        let run = Self {
            action,
            options: request.options,
        };
        run.clone().into_run(graph, thread.id()).check()?;
        Ok(run)
    }

    pub(super) fn into_run(self, graph: &AnyGraph, thread: &str) -> AnyRun {
        let thread = graph.thread(thread);
        let mut run = match self.action {
            StoredAction::Start(input) => thread.start(input),
            StoredAction::Proceed => thread.proceed(),
            StoredAction::Resume(answers) => {
                thread.resume_all(answers.into_iter().map(StoredAnswer::into_answer))
            }
        };
        run.request.options = self.options;
        run
    }

    /// Whether it brings new input, and may not drop what a paused thread waits for.
    pub(super) fn needs_idle_thread(&self) -> bool {
        matches!(self.action, StoredAction::Start(_)) && !self.options.discard_pending
    }

    /// The questions that it answers.
    pub(super) fn questions(&self) -> Vec<Id> {
        match &self.action {
            StoredAction::Resume(answers) => answers.iter().map(|answer| answer.question).collect(),
            _ => Vec::new(),
        }
    }
}
