//! Format 2. A later field or variant joins it with a new tag, and a reader that meets a tag which
//! it does not know refuses the record as newer.

use crate::record::child::{ChildLink, Ending, Parent};
use crate::record::commit::{Commit, CommitCause, Frontier};
use crate::record::failure::{RunFailure, StoredError};
use crate::record::progress::{Call, Progress, SubgraphProgress, TaskProgress};
use crate::record::run::{Claim, RunSettings, Stop};
use crate::record::task::{Attempts, StoredResult, TaskRecord, Timing};
use crate::record::thread::{Execution, Head, Record, Snapshot};
use crate::record::wait::{Awaited, StoredSignal, Wait};

variants! { Record {
    0 => Snapshot(snapshot),
    1 => Part { bytes, last },
    2 => Claim(claim),
    3 => Commit(commit),
    4 => Task { path, entry },
    5 => Breakpoint { scope, before },
    6 => Stop(stop),
    7 => Branch(id),
    8 => Usage { path, key, amounts },
    9 => Cancel(time),
    10 => Reported,
    11 => Migrated { path, progress },
} }

by_tag! { Snapshot {
    1 => previous,
    2 => execution,
    3 => frontier,
    4 => values,
} }

by_tag! { Execution {
    1 => version,
    2 => branch,
    3 => step,
    4 => head,
    5 => claim,
    6 => steps_used,
    7 => stop,
    8 => progress,
    9 => usage,
    10 => children,
    11 => is_cancelling,
    12 => children_to_cancel,
} }

by_tag! { Head {
    1 => id,
    2 => parent,
    3 => time,
    4 => cause,
} }

by_tag! { Claim {
    1 => time,
    2 => steps_used,
    3 => pass_breakpoints,
    4 => woken,
    5 => settings,
    6 => cleans_up,
} }

by_tag! { RunSettings {
    1 => step_limit,
    2 => subgraph_step_limit,
    3 => concurrency,
    4 => durability,
    5 => pause_before,
    6 => pause_after,
    7 => metadata,
    8 => park_after,
} }

variants! { Stop {
    0 => Done,
    1 => Paused,
    2 => Failed(failure),
    3 => Cancelled,
    4 => Drained,
    5 => Edited,
    6 => Queued,
} }

by_tag! { RunFailure {
    1 => message,
    2 => node,
} }

by_tag! { Commit {
    1 => scope,
    2 => base,
    3 => time,
    4 => cause,
    5 => writes,
    6 => ops,
    7 => due,
    8 => frontier_changes,
    9 => pause_after,
} }

variants! { CommitCause {
    0 => Input,
    1 => Step,
    2 => EditAs(node),
    3 => Edit,
    4 => Cancel,
} }

by_tag! { Frontier {
    1 => due,
    2 => arrivals,
    3 => deferred,
    4 => exits,
    5 => is_cleaning_up,
} }

variants! { TaskRecord {
    0 => Done(result),
    1 => Step { key, value, timing },
    2 => Wait { key, wait },
    3 => Answer { key, value },
    4 => Failed { key, attempts },
    5 => Enter { version, values },
    6 => FailureStands { key, error },
    7 => FailureCleared { key },
    8 => Call { key, graph },
    9 => CleansUp,
    10 => Received { key, signal },
    11 => Took { key, name, last, value },
    12 => Refused { key, reason },
    13 => Spawn { key, child },
    14 => ChildEnded { key, ending },
    15 => UndoArmed { key },
    16 => UndoDisarmed { key },
    17 => Unwinding(error),
} }

by_tag! { StoredResult {
    1 => writes,
    2 => goto,
    3 => exits,
    4 => skips_edges,
    5 => finished_at,
} }

in_order! { Timing { began, micros } }

by_tag! { Wait {
    1 => id,
    2 => node,
    3 => question,
    4 => deadline,
    5 => answer,
    6 => awaited,
    7 => group,
    8 => since,
    9 => is_unchecked,
    10 => ending,
} }

variants! { Awaited {
    0 => Signal(name),
    1 => Child(id),
    2 => Retry(error),
    3 => Limit(name),
} }

in_order! { StoredSignal { name, number, time, value, is_unchecked } }

by_tag! { Attempts {
    1 => failed,
    2 => retry_at,
    3 => last_error,
    4 => failed_at,
} }

by_tag! { StoredError {
    1 => kind,
    2 => message,
    3 => node,
    4 => superstep,
    5 => cause,
} }

by_tag! { Progress {
    1 => tasks,
    2 => breakpoints,
} }

by_tag! { TaskProgress {
    1 => result,
    2 => steps,
    3 => waits,
    4 => parked,
    5 => attempts,
    6 => step_attempts,
    7 => subgraph,
    8 => failures,
    9 => may_diverge,
    10 => calls,
    11 => children,
    12 => refused_signals,
    13 => undos,
    14 => undos_armed,
    15 => unwinding,
} }

by_tag! { SubgraphProgress {
    1 => version,
    2 => start,
    3 => writes,
    4 => step,
    5 => frontier,
    6 => cleans_up,
} }

by_tag! { Call {
    1 => position,
    2 => graph,
    3 => restarts,
} }

by_tag! { ChildLink {
    1 => id,
    2 => graph,
    3 => version,
    4 => token,
    5 => is_detached,
} }

by_tag! { Parent {
    1 => thread,
    2 => graph,
    3 => token,
} }

variants! { Ending {
    0 => Done { version, values },
    1 => Failed(message),
    2 => Cancelled,
} }
