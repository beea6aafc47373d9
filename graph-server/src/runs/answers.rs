//! Binds the `resume` of a command to the questions that are pending.

use serde_json::{Value as Json, json};
use stepgraph::{Answer, Error, ErrorKind, PendingQuestion, QuestionId, Result};

use crate::approvals::is_approval;

/// `resume` is one answer, or answers by id. A parent graph passes on those of all its children, so
/// unless `strict`, ids that are not pending are dropped.
pub(super) fn bind(
    resume: &Json,
    pending: &[PendingQuestion],
    strict: bool,
) -> Result<Vec<Answer>> {
    let answers = match parse_ids(resume) {
        Some(given) => bind_by_id(given, pending, strict),
        None => match pending {
            [] => Vec::new(),
            [only] => vec![Answer::json(only.id(), resume.clone())],
            _ => split_decisions(resume, pending).ok_or_else(|| {
                let message = "several interrupts are waiting, so give each answer under its id";
                Error::new(ErrorKind::Usage, message)
            })?,
        },
    };
    // The engine also refuses an empty list, and a strict run is left to fail with that error.
    if answers.is_empty() && !strict {
        return Err(Error::new(
            ErrorKind::NotAsked,
            "no interrupt is waiting for this answer",
        ));
    }
    Ok(answers)
}

fn bind_by_id(
    given: Vec<(QuestionId, &Json)>,
    pending: &[PendingQuestion],
    strict: bool,
) -> Vec<Answer> {
    let mut answers = Vec::new();
    for (id, answer) in given {
        let is_pending = pending.iter().any(|question| question.id() == id);
        if is_pending && let Some(split) = split_decisions(answer, pending) {
            answers.extend(split);
        } else if is_pending || strict {
            answers.push(Answer::json(id, answer.clone()));
        }
    }
    answers
}

/// Returns `None` unless `resume` is an object all of whose keys are ids of questions.
fn parse_ids(resume: &Json) -> Option<Vec<(QuestionId, &Json)>> {
    let answers = resume.as_object().filter(|answers| !answers.is_empty())?;
    answers
        .iter()
        .map(|(id, answer)| Some((id.parse().ok()?, answer)))
        .collect()
}

/// Gives each of several pending approvals its decision, if `answer` has exactly one for each.
fn split_decisions(answer: &Json, pending: &[PendingQuestion]) -> Option<Vec<Answer>> {
    let decisions = answer["decisions"].as_array()?;
    let approvals: Vec<_> = pending
        .iter()
        .filter(|question| is_approval(&question.payload()))
        .collect();
    if approvals.len() < 2 || approvals.len() != decisions.len() {
        return None;
    }
    let answer = |(question, decision): (&PendingQuestion, _)| {
        Answer::json(question.id(), json!({ "decisions": [decision] }))
    };
    Some(approvals.into_iter().zip(decisions).map(answer).collect())
}
