//! Checks of a run that is to be carried out later. Admission repeats them when its time comes.

use super::request::{RunKind, RunRequest};
use super::thread::Thread;
use crate::error::{Error, ErrorKind, Result};
use crate::node::Answer;
use crate::record::Id;
use crate::state::State;
use crate::value::Value;

impl<S: State> RunRequest<S> {
    pub(super) fn check_options(&self) -> Result<()> {
        self.checked_settings()?;
        for node in self.nodes_to_go_to() {
            self.find_node(node)?;
        }
        Ok(())
    }
}

impl<S: State> Thread<S> {
    /// Checks each answer against its question, which must be pending now, and encodes it.
    pub(crate) async fn encode_answers(&self, answers: Vec<Answer>) -> Result<Vec<(Id, Value)>> {
        let refusal = |kind, message: String| Error::new(kind, message).in_thread(self.id());
        if answers.is_empty() {
            return Err(refusal(ErrorKind::NotAsked, "no answer was given".into()));
        }
        let request = RunRequest::new(&self.graph, None, RunKind::Proceed);
        let mut pending = self.status().await?.questions();
        let mut encoded = Vec::new();
        for Answer { id, value } in answers {
            let Some(position) = pending.iter().position(|question| question.id() == id) else {
                return Err(refusal(
                    ErrorKind::NotAsked,
                    format!("question {id} is not pending"),
                ));
            };
            let question = pending.swap_remove(position);
            if let Some(deadline) = question.deadline()
                && deadline <= self.now().into()
            {
                let message = format!("the deadline of question `{}` has passed", question.key());
                return Err(refusal(ErrorKind::Expired, message));
            }
            encoded.push((id.0, request.encode_answer(question.name(), &value)?));
        }
        Ok(encoded)
    }
}
