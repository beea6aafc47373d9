//! The one error type of the runtime.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whatever a node fails with. `?` converts any error or string into it.
pub type NodeError = Box<dyn StdError + Send + Sync>;

/// What a node or a step returns.
pub type NodeResult<T> = std::result::Result<T, NodeError>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The graph is not well formed. The message lists every problem.
    InvalidGraph,
    /// A call that cannot work, such as one step key used twice.
    Usage,
    /// A node, router or reducer failed or panicked.
    Node,
    /// A node or step ran out of time.
    Timeout,
    /// Two tasks of one superstep replaced the same field.
    Conflict,
    /// The run used up its supersteps. The thread can go on with [`proceed`](crate::Thread::proceed).
    StepLimit,
    /// Another run holds the thread, or took it over.
    Busy,
    /// New input was refused, as the thread waits for an answer or a timer.
    Pending,
    /// No such question is pending: it was answered, dropped or never asked.
    NotAsked,
    /// The question's deadline has passed.
    Expired,
    /// A value is not of the type that was asked for, or cannot be encoded.
    InvalidValue,
    /// A stated limit of size or nesting was passed.
    TooLarge,
    /// No such thread or checkpoint.
    NotFound,
    /// What is stored does not fit this version of the graph. Nothing was changed.
    Incompatible,
    /// A stored record is damaged or missing.
    Damaged,
    /// A stored record was written in a later format.
    NewerFormat,
    /// The database failed or cannot be reached.
    Storage,
}

/// An error, with the thread, node and step where it happened.
///
/// The message is complete, cause included. An error that your own code returned can be had back
/// with [`downcast_ref`](Self::downcast_ref).
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    thread: Option<String>,
    node: Option<String>,
    step: Option<u64>,
    cause: Option<Arc<dyn StdError + Send + Sync>>,
}

impl Error {
    /// Makes an error, as a checkpointer or store of your own has to.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            thread: None,
            node: None,
            step: None,
            cause: None,
        }))
    }

    /// Adds the underlying error.
    #[must_use]
    pub fn caused_by(mut self, cause: impl Into<NodeError>) -> Self {
        self.0.cause = Some(cause.into().into());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The thread's id.
    pub fn thread(&self) -> Option<&str> {
        self.0.thread.as_deref()
    }

    /// The node's name, after those of the subgraphs around it: `research/fetch`.
    pub fn node(&self) -> Option<&str> {
        self.0.node.as_deref()
    }

    /// The number of the superstep, in the node's own graph.
    pub fn superstep(&self) -> Option<u64> {
        self.0.step
    }

    /// The first error of type `E` among the causes.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        let first: &(dyn StdError + 'static) = self.0.cause.as_deref()?;
        std::iter::successors(Some(first), |&error| error.source()).find_map(|error| {
            error
                .downcast_ref()
                .or_else(|| error.downcast_ref::<Self>()?.downcast_ref())
        })
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn incompatible(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Incompatible, message)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn storage(doing: impl Into<String>, cause: impl Into<NodeError>) -> Self {
        Self::new(ErrorKind::Storage, doing).caused_by(cause)
    }

    /// Wraps what a node returned. Our own errors pass through, so that they keep their kind.
    pub(crate) fn from_node(error: NodeError) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => *ours,
            Err(theirs) => Self::new(ErrorKind::Node, "").caused_by(theirs),
        }
    }

    pub(crate) fn from_panic(panic: Box<dyn std::any::Any + Send>) -> Self {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied());
        Self::new(
            ErrorKind::Node,
            format!("panicked: {}", text.unwrap_or("no message")),
        )
    }

    /// Says what the error is about: "field `total`: …".
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        let separator = if self.0.message.is_empty() { "" } else { ": " };
        self.0.message = format!("{subject}{separator}{}", self.0.message);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn in_thread(mut self, thread: &str) -> Self {
        self.0.thread.get_or_insert_with(|| thread.to_owned());
        self
    }

    /// The innermost node is the one to blame, so one that is already named stays.
    pub(crate) fn in_node(mut self, node: String, step: u64) -> Self {
        self.0.node.get_or_insert(node);
        self.at_step(step)
    }

    pub(crate) fn at_step(mut self, step: u64) -> Self {
        self.0.step.get_or_insert(step);
        self
    }

    /// The message without the place.
    pub(crate) fn reason(&self) -> String {
        match &self.0.cause {
            Some(cause) if self.0.message.is_empty() => cause.to_string(),
            Some(cause) => format!("{}: {cause}", self.0.message),
            None => self.0.message.clone(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.thread()
                .map(|thread| format!("thread `{}`", thread.escape_debug())),
            self.node().map(|node| format!("node `{node}`")),
            self.superstep().map(|step| format!("step {step}")),
        ];
        let place: Vec<_> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.reason())
    }
}

// `main` and `unwrap` print this form, so it has to read well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl StdError for Error {
    // The cause is part of our message; reporters that walk the chain go on from below it.
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.cause.as_deref()?.source()
    }
}
