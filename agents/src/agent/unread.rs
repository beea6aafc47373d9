//! Keeping a person's decision when the code that asked for it has gone.

use stepgraph::{Error, ErrorKind, Result};

/// Fails if a question was asked that nothing reads any more. Its answer may have been "no".
pub(super) fn refuse_unread(questions: &[String]) -> Result<()> {
    let Some(key) = questions.first() else {
        return Ok(());
    };
    let message = format!(
        "a person was asked `{key}`, and the agent no longer asks it; put back the middleware that \
         did, or give new input"
    );
    Err(Error::new(ErrorKind::Diverged, message))
}
