//! The one error type of the runtime.
//!
//! An [`Error`] is made where something fails, with an [`ErrorKind`] and a message. Each layer that
//! it passes on the way out adds what only that layer knows: the field, then the node and the
//! superstep, then the thread. Users' code fails with a [`NodeError`], which becomes the cause.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The error that a node fails with. `?` converts any error or string into it.
pub type NodeError = Box<dyn StdError + Send + Sync>;

/// The result of a node or a step.
pub type NodeResult<T> = std::result::Result<T, NodeError>;

/// The category of an [`Error`], for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The graph is not well formed. The message lists every problem.
    InvalidGraph,
    /// The API was used in a way that cannot work, such as with one step key used twice.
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
    /// New input was refused, because the thread is waiting, or has steps to undo.
    Pending,
    /// No such question is pending: it was answered, dropped or never asked.
    NotAsked,
    /// The question's deadline has passed.
    Expired,
    /// A value is not of the type that was asked for, or cannot be encoded.
    InvalidValue,
    /// A stated limit of size or nesting was exceeded.
    TooLarge,
    /// The thread or checkpoint does not exist.
    NotFound,
    /// What is stored does not fit this version of the graph. Nothing was changed.
    Incompatible,
    /// A stored record is damaged or missing.
    Damaged,
    /// A stored record was written in a later format.
    NewerFormat,
    /// The database failed or cannot be reached.
    Storage,
    /// A node that must follow its record has taken another way. Nothing new was done.
    Diverged,
    /// A step could not be undone. [`proceed`](crate::Thread::proceed) tries again.
    Undo,
    /// The work was cancelled: an awaited child, or a task whose steps have been undone.
    Cancelled,
    /// The input has been given before. See [`Run::once`](crate::Run::once).
    Duplicate,
    /// The thread's inbox has no room. It may have once the thread has taken some signals.
    Full,
}

/// An error, with the thread, node and step where it happened.
///
/// The message includes that of the cause. To get back an error that your own code returned, use
/// [`downcast_ref`](Self::downcast_ref).
#[derive(Clone)]
pub struct Error(Box<Contents>);

/// The contents of an [`Error`], which are boxed to keep every `Result` small.
#[derive(Clone)]
struct Contents {
    kind: ErrorKind,
    /// This is empty when the cause says all that there is to say.
    message: String,
    thread: Option<String>,
    node: Option<String>,
    superstep: Option<u64>,
    cause: Option<Arc<dyn StdError + Send + Sync>>,
}

impl Error {
    /// Makes an error. You need this to implement a checkpointer or a store.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Contents {
            kind,
            message,
            thread: None,
            node: None,
            superstep: None,
            cause: None,
        }))
    }

    /// Sets the underlying error, whose message is shown after this error's own.
    #[must_use]
    pub fn caused_by(mut self, cause: impl Into<NodeError>) -> Self {
        let cause: NodeError = cause.into();
        self.0.cause = Some(Arc::from(cause));
        self
    }

    /// Returns the category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the id of the thread in which the error happened, if there is one.
    pub fn thread(&self) -> Option<&str> {
        self.0.thread.as_deref()
    }

    /// Returns the path of the node that failed. The path is the node's name after those of the
    /// subgraphs around it, as in `research/fetch`.
    pub fn node(&self) -> Option<&str> {
        self.0.node.as_deref()
    }

    /// Returns the number of the superstep that failed, counted in the node's own graph.
    pub fn superstep(&self) -> Option<u64> {
        self.0.superstep
    }

    /// Returns whether the chain of causes has an error of type `E`.
    pub fn is<E: StdError + 'static>(&self) -> bool {
        self.downcast_ref::<E>().is_some()
    }

    /// Returns the first error of type `E` in the chain of causes.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        let mut cause: &(dyn StdError + 'static) = self.0.cause.as_deref()?;
        loop {
            if let Some(found) = cause.downcast_ref::<E>() {
                return Some(found);
            }
            // The `source` of a nested `Error` skips its direct cause, so that error is asked itself.
            if let Some(nested) = cause.downcast_ref::<Self>()
                && let Some(found) = nested.downcast_ref::<E>()
            {
                return Some(found);
            }
            cause = cause.source()?;
        }
    }

    /// Gives the span OpenTelemetry's error status. The message is left out, since it may quote the state.
    pub(crate) fn record_in(&self, span: &tracing::Span) {
        span.record("otel.status_code", "error");
        span.record("error.type", tracing::field::debug(self.kind()));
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

    /// Wraps the error of a database. `operation` is the message, which says what failed.
    pub(crate) fn storage(operation: impl Into<String>, cause: impl Into<NodeError>) -> Self {
        Self::new(ErrorKind::Storage, operation).caused_by(cause)
    }

    /// Converts the error of a user's code. If that code only passed on an error of the runtime,
    /// the error is returned as it is and keeps its kind.
    pub(crate) fn from_user(error: NodeError) -> Self {
        match error.downcast::<Self>() {
            Ok(runtime_error) => *runtime_error,
            Err(user_error) => Self::new(ErrorKind::Node, "").caused_by(user_error),
        }
    }

    /// Converts the payload of a panic that was caught in a user's code.
    pub(crate) fn from_panic(panic: Box<dyn std::any::Any + Send>) -> Self {
        let text = if let Some(formatted) = panic.downcast_ref::<String>() {
            formatted.as_str()
        } else if let Some(literal) = panic.downcast_ref::<&str>() {
            literal
        } else {
            "no message"
        };
        Self::new(ErrorKind::Node, format!("panicked: {text}"))
    }

    /// Whether the program has to be mended, or an undo has to succeed, before the task can go either
    /// way. Such an error undoes nothing, and a caller cannot catch it.
    pub(crate) fn leaves_work_in_place(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Diverged | ErrorKind::Incompatible | ErrorKind::Undo
        )
    }

    /// Puts `subject` at the start of the message, as in "field `total`: …".
    pub(crate) fn with_subject(mut self, subject: impl fmt::Display) -> Self {
        let separator = if self.0.message.is_empty() { "" } else { ": " };
        self.0.message = format!("{subject}{separator}{}", self.0.message);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the thread, unless it is set already.
    pub(crate) fn in_thread(mut self, thread: &str) -> Self {
        self.0.thread.get_or_insert_with(|| thread.to_owned());
        self
    }

    /// Sets the node and the superstep, unless they are set already. An error in a subgraph thus
    /// keeps naming the innermost node.
    pub(crate) fn in_node(mut self, node: String, step: u64) -> Self {
        self.0.node.get_or_insert(node);
        self.at_step(step)
    }

    /// Sets the superstep, unless it is set already.
    pub(crate) fn at_step(mut self, step: u64) -> Self {
        self.0.superstep.get_or_insert(step);
        self
    }

    /// Returns the message and the cause, without the thread, the node and the superstep.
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
        let mut place = Vec::new();
        if let Some(thread) = self.thread() {
            place.push(format!("thread `{}`", thread.escape_debug()));
        }
        if let Some(node) = self.node() {
            place.push(format!("node `{node}`"));
        }
        if let Some(step) = self.superstep() {
            place.push(format!("step {step}"));
        }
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
    // The message already includes the direct cause. Skipping it here keeps a reporter that walks
    // the chain from printing it twice.
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.cause.as_deref()?.source()
    }
}
