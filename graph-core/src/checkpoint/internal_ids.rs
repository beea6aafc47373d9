//! The ids of the logs that stepgraph keeps for itself among users' threads.
//!
//! Such an id is [`INTERNAL_MARK`], the kind of log, a colon and a name, which is mostly the id of
//! the thread that the log serves. The log's graph is named in the same way. All of this is stored.

/// Begins the id and the graph's name of every internal log. A user's id has no control characters.
pub(crate) const INTERNAL_MARK: char = '\u{1}';

/// Sorts after the id of every internal log, and before that of every user's thread.
pub(super) const AFTER_INTERNAL_IDS: &str = "\u{2}";

/// The kind of the log in which an engine keeps the runs that it has accepted for one thread.
pub(crate) const QUEUE_KIND: &str = "queue";

/// Begins the id of every log of [`QUEUE_KIND`].
pub(super) const QUEUE_PREFIX: &str = "\u{1}queue:";

/// Begins the id and the graph's name of the log that holds a thread's details.
pub(crate) const DETAILS_PREFIX: &str = "\u{1}details:";

/// Returns whether an id or a graph's name is that of an internal log.
pub(crate) fn is_internal(id: &str) -> bool {
    id.starts_with(INTERNAL_MARK)
}

/// The name in an internal log's id or graph name. `None` for those of an ordinary thread.
pub(crate) fn internal_name(id: &str) -> Option<&str> {
    let (_kind, name) = id.strip_prefix(INTERNAL_MARK)?.split_once(':')?;
    Some(name)
}

/// The id of the log of a thread's accepted runs.
pub(crate) fn queue_id(thread: &str) -> String {
    format!("{QUEUE_PREFIX}{thread}")
}

/// The id of the log of a thread's details.
pub(crate) fn details_id(thread: &str) -> String {
    format!("{DETAILS_PREFIX}{thread}")
}
