//! Reads sled's files without sled.
//!
//! sled takes any unreadable spot near the end of its log for a write that a crash cut short, and
//! erases everything after it. It skips such a spot elsewhere, or panics. So its files are read here
//! first, to find damage and to salvage what is left. The only change that this module
//! ever makes is to remove an unfinished snapshot.
//!
//! sled 0.34 keeps a tree of pages in one log file. The file is a row of segments, which sled reuses
//! once nothing in them is live. A segment is a header and then messages (`message`), each of which
//! holds a whole page or one change to a page. A *position* counts bytes from the beginning of the
//! log, whereas an *offset* is a place in the file (`log_file`). On opening, sled saves where each
//! page's messages lie (`snapshot`). `replay` brings that up to date from the rest of the log, and
//! `leaves` decodes the pages that hold keys and values.

mod cursor;
mod leaves;
mod log_file;
mod message;
mod page;
mod replay;
mod snapshot;

pub(super) use leaves::{KeyRange, read_entries};
pub(super) use log_file::{LOG_FILE, LogFile, SEGMENT_SIZE};
pub(super) use replay::{Replayed, infer_acknowledged, replay};
pub(super) use snapshot::{Snapshot, remove_unfinished_snapshots};
