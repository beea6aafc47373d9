//! Questions, as those who answer them see them.

use std::fmt;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::progress::PendingWait;
use crate::record::Id;
use crate::value::Value;

/// What a node can ask with [`Context::interrupt`](crate::Context::interrupt). Derive it, or:
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Approve {
///     amount: u64,
/// }
///
/// impl stepgraph::Question for Approve {
///     type Answer = bool;
///     const NAME: &str = "Approve";
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a question",
    note = "add `#[derive(Question)]` and `#[question(answer = …)]` to it"
)]
pub trait Question: Serialize + DeserializeOwned + Send + 'static {
    /// The answer's type.
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    /// The name under which it is stored, unique within a graph.
    const NAME: &str;
}

/// Any JSON is a question, and takes any JSON as its answer. It needs no
/// [declaration](crate::Builder::asks), and nothing checks the shape of its answer.
///
/// ```
/// # async fn review(ctx: &stepgraph::Context) -> stepgraph::Result<bool> {
/// let answer = ctx.interrupt("review", serde_json::json!({ "draft": "Dear Ada" })).await?;
/// # Ok(answer["approved"] == true) }
/// ```
impl Question for Json {
    type Answer = Self;
    const NAME: &str = "json";
}

/// Addresses one asking of one question. It reads and parses as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QuestionId(pub(crate) Id);

impl fmt::Display for QuestionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for QuestionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for QuestionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = hex::FromHex::from_hex(text)
            .map_err(|_| Error::usage(format!("{text:?} is not a question's id")));
        bytes.map(|bytes| Self(Id(bytes)))
    }
}

/// A question that waits for its answer, of whatever type.
#[derive(Clone, Debug)]
pub struct PendingQuestion {
    id: QuestionId,
    node: String,
    key: String,
    name: String,
    payload: Value,
    deadline: Option<Time>,
    default: Option<Value>,
}

impl PendingQuestion {
    /// Returns `None` if the wait is not for an answer.
    pub(crate) fn new(pending: PendingWait<'_>) -> Option<Self> {
        let wait = pending.wait;
        let question = wait.question.clone()?;
        Some(Self {
            id: QuestionId(wait.id),
            node: wait.node.clone(),
            key: pending.node_key().into(),
            name: question.name,
            payload: question.payload,
            deadline: wait.expires_at(),
            default: wait
                .deadline
                .as_ref()
                .map(|deadline| deadline.default.clone()),
        })
    }

    /// What its answer is addressed to.
    pub fn id(&self) -> QuestionId {
        self.id
    }

    /// The path of the node that asked.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The key under which the node asked.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The [`Question::NAME`] of its type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What was asked, as JSON.
    pub fn payload(&self) -> Json {
        self.payload.to_json()
    }

    /// When its default takes the place of an answer.
    pub fn deadline(&self) -> Option<SystemTime> {
        self.deadline.map(Into::into)
    }

    /// The answer that holds from its deadline on, as JSON.
    pub fn default_answer(&self) -> Option<Json> {
        self.default.as_ref().map(Value::to_json)
    }

    /// The question with its type.
    pub fn typed<Q: Question>(&self) -> Result<Asked<Q>> {
        let question = if self.name == Q::NAME {
            self.payload.decode()
        } else {
            Err(Error::new(
                ErrorKind::InvalidValue,
                format!("is a `{}`, not a `{}`", self.name, Q::NAME),
            ))
        };
        let question = question
            .map_err(|error| error.with_subject(format_args!("question `{}`", self.key)))?;
        Ok(Asked {
            question,
            pending: self.clone(),
        })
    }
}

/// A pending question of type `Q`, to which it dereferences.
#[derive(Clone, Debug)]
pub struct Asked<Q> {
    question: Q,
    pending: PendingQuestion,
}

impl<Q: Question> Asked<Q> {
    /// An answer to give to [`Thread::resume`](crate::Thread::resume).
    pub fn answer(&self, answer: Q::Answer) -> Answer {
        Answer {
            id: self.pending.id,
            value: AnswerValue::Typed(Value::encode_checked(&answer)),
        }
    }

    /// Its id, node and deadline.
    pub fn pending(&self) -> &PendingQuestion {
        &self.pending
    }
}

impl<Q> std::ops::Deref for Asked<Q> {
    type Target = Q;

    fn deref(&self) -> &Q {
        &self.question
    }
}

/// An answer to one question. It can be used once.
#[derive(Clone, Debug)]
#[must_use = "give the answer to `Thread::resume`"]
pub struct Answer {
    pub(crate) id: QuestionId,
    pub(crate) value: AnswerValue,
}

#[derive(Clone, Debug)]
pub(crate) enum AnswerValue {
    /// A failure to encode the answer is reported when it is used.
    Typed(Result<Value>),
    /// It is checked against the question's type when it is used.
    Json(Json),
}

impl Answer {
    /// An answer from outside Rust. To check its type, the graph must have declared the question
    /// with [`Builder::asks`](crate::Builder::asks), unless the question is plain JSON.
    pub fn json(id: QuestionId, answer: Json) -> Self {
        Self {
            id,
            value: AnswerValue::Json(answer),
        }
    }
}

/// Checks that `json` answers a `Q`, and encodes it as a typed answer would be.
pub(crate) fn json_answer<Q: Question>(json: &Json) -> Result<Value> {
    let answer: Q::Answer = crate::value::from_json(json.clone()).map_err(|cause| {
        let message = format!("the answer to a `{}`", Q::NAME);
        Error::new(ErrorKind::InvalidValue, message).caused_by(cause)
    })?;
    Value::encode_checked(&answer)
}
