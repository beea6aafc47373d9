//! The programs. Each has the same effects however its branches are scheduled, so that two runs can
//! be compared.

use serde::{Deserialize, Serialize};

const MAX_DEPTH: u32 = 3;

/// Operations that run one after another, until one fails.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Program(pub Vec<Op>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Op {
    Step,
    Undoable,
    /// A step that fails until the step which makes up for its failure has had its effect.
    Declined,
    /// Fails the program.
    Fail,
    Ask,
    Sleep,
    Signal,
    /// Takes the signals that are waiting.
    Take,
    /// A choice in which only this alternative ever happens.
    First(Winner),
    /// Two scopes at the same time.
    Join(Program, Program),
    /// A call of a workflow. If it `is_caught`, a failure leads to a step in place of the end.
    Call {
        body: Program,
        is_caught: bool,
    },
    /// A call of a graph with a clean-up node, in which a node and a subgraph run in parallel.
    CallGraph(Program, Program),
    /// A child, and then a choice between its end and a time that never comes.
    Child {
        body: Program,
        is_detached: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Winner {
    Answer,
    Signal,
    Timer,
}

impl Program {
    pub(super) fn random(seed: u64) -> Self {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let length = rng.usize(2..5);
        Self((0..length).map(|_| Op::random(rng, 0, true)).collect())
    }

    fn nested(rng: &mut fastrand::Rng, depth: u32, may_fail: bool) -> Self {
        let length = rng.usize(1..4);
        Self(
            (0..length)
                .map(|_| Op::random(rng, depth + 1, may_fail))
                .collect(),
        )
    }
}

impl Op {
    fn random(rng: &mut fastrand::Rng, depth: u32, may_fail: bool) -> Self {
        let nests = depth < MAX_DEPTH && rng.u32(..2 * (depth + 1)) == 0;
        if nests {
            return Self::nesting(rng, depth, may_fail);
        }
        match rng.u32(..12) {
            0 => Self::Step,
            1 => Self::Declined,
            2 if may_fail => Self::Fail,
            3 => Self::Ask,
            4 => Self::Sleep,
            5 => Self::Signal,
            6 => Self::Take,
            7 | 8 => Self::First([Winner::Answer, Winner::Signal, Winner::Timer][rng.usize(..3)]),
            _ => Self::Undoable,
        }
    }

    fn nesting(rng: &mut fastrand::Rng, depth: u32, may_fail: bool) -> Self {
        let flag = rng.bool();
        let kind = rng.u32(..4);
        let mut nested = |may_fail| Program::nested(rng, depth, may_fail);
        match kind {
            0 => Self::Join(nested(may_fail), nested(may_fail)),
            1 => Self::Call {
                body: nested(may_fail || flag),
                is_caught: flag,
            },
            // How far a task has come when its sibling fails is a matter of timing.
            2 => Self::CallGraph(nested(false), nested(false)),
            _ => Self::Child {
                body: nested(true),
                is_detached: flag,
            },
        }
    }
}
