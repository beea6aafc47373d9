//! The small types that every format stores in the same way.

use crate::record::commit::{Action, DueTask, FrontierChange, Input, Op, Source, Write};
use crate::record::progress::BreakpointHit;
use crate::record::run::Durability;
use crate::record::wait::{Deadline, StoredQuestion};

in_order! { Write { field, set, inputs } }
in_order! { Op { field, action } }
in_order! { Source { task, input } }
in_order! { DueTask { node, input } }
in_order! { StoredQuestion { name, payload } }
in_order! { Deadline { time, default } }
in_order! { BreakpointHit { before, after, may_pass } }

shared_variants! { Input {
    0 => Apply(value),
    1 => Remove(ids),
} }

shared_variants! { Action {
    0 => Set(value),
    1 => Adopt { task },
    2 => Append(source),
    3 => Merge(source),
    4 => Upsert(source, positions),
    5 => Remove(positions),
} }

shared_variants! { FrontierChange {
    0 => Arrived(join, node),
    1 => Emptied(join),
    2 => Deferred(node),
    3 => Released,
    4 => Exited(exit),
} }

shared_variants! { Durability {
    0 => EveryStep,
    1 => Pipelined,
    2 => AtStop,
} }
