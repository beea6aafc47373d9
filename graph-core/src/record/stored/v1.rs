//! Format 1, which is only read. Nothing in this table may change.

use bincode::Decode;
use bincode::de::Decoder;
use bincode::error::DecodeError;

use super::formats::V1;
use crate::record::commit::{Commit, CommitCause, Frontier};
use crate::record::failure::RunFailure;
use crate::record::progress::{Progress, SubgraphProgress, TaskProgress};
use crate::record::run::{Claim, RunSettings, Stop};
use crate::record::task::{Attempts, StoredResult, TaskRecord};
use crate::record::thread::{Execution, Head, Record, Snapshot};
use crate::record::wait::Wait;

read_variants! { V1, Record {
    0 => Snapshot(snapshot),
    1 => Part { bytes, last },
    2 => Claim(claim),
    3 => Commit(commit),
    4 => Task { path, entry },
    5 => Breakpoint { scope, before },
    6 => Stop(stop),
} }

read_in_order! { V1, Snapshot { previous, execution, frontier, values } }
read_in_order! { V1, Execution {
    version, branch, step, head, claim, steps_used, stop, progress, ..Self::default()
} }
read_in_order! { V1, Head { id, parent, time, cause } }

read_in_order! { V1, Claim {
    time, steps_used, pass_breakpoints, woken, settings, ..Self::default()
} }
read_in_order! { V1, RunSettings {
    step_limit, subgraph_step_limit, concurrency, durability, pause_before, pause_after, metadata,
    ..Self::default()
} }
read_variants! { V1, Stop {
    0 => Done,
    1 => Paused,
    2 => Failed(failure),
    3 => Cancelled,
    4 => Drained,
    5 => Edited,
} }

impl Decode<V1> for RunFailure {
    fn decode<D: Decoder<Context = V1>>(decoder: &mut D) -> Result<Self, DecodeError> {
        String::decode(decoder).map(Self::from_format_1)
    }
}

read_in_order! { V1, Commit {
    scope, base, time, cause, writes, ops, due, frontier_changes, pause_after
} }
read_variants! { V1, CommitCause {
    0 => Input,
    1 => Step,
    2 => EditAs(node),
    3 => Edit,
} }
read_in_order! { V1, Frontier { due, arrivals, deferred, exits, ..Self::default() } }

read_variants! { V1, TaskRecord {
    0 => Done(result),
    1 => Step { key, value; timing },
    2 => Wait { key, wait },
    3 => Answer { key, value },
    4 => Failed { key, attempts },
    5 => Enter { version, values },
} }
read_in_order! { V1, StoredResult { writes, goto, exits, skips_edges, ..Self::default() } }
read_in_order! { V1, Wait { id, node, question, deadline, answer, ..Self::default() } }
read_in_order! { V1, Attempts { failed, retry_at, ..Self::default() } }
read_in_order! { V1, Progress { tasks, breakpoints } }
read_in_order! { V1, TaskProgress {
    result, steps, waits, parked, attempts, step_attempts, subgraph, ..Self::default()
} }
read_in_order! { V1, SubgraphProgress {
    version, start, writes, step, frontier, ..Self::default()
} }
