//! What each order's customer does, and how the order must then end.

use stepgraph::Phase;

/// Carts of this price pass the risk check by themselves, and those of the other need a person.
pub(super) const SMALL: u64 = 2_500;
pub(super) const LARGE: u64 = 25_000;

/// One thing that a customer or the reviewer does. Each waits for the one before to be acknowledged.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    CheckOut(u64),
    Answer(bool),
    Pay,
    Withdraw,
    Cancel,
    AwaitQuestion,
    AwaitInvoice,
    AwaitShipping,
}

pub(super) struct Fate {
    pub actions: &'static [Action],
    /// What is done once the three days are over.
    pub late_actions: &'static [Action],
    pub phase: Phase,
    /// It is cancelled too late to stop the shipping, and perhaps too late to have any effect.
    pub may_be_cancelled: bool,
    /// The end of the error's message, if the order fails.
    pub error: Option<&'static str>,
    /// How many payments stay in the inbox, because the order never takes them.
    pub untaken_payments: usize,
}

impl Fate {
    pub(super) fn of(order: u64) -> Self {
        use Action::{
            Answer, AwaitInvoice, AwaitQuestion, AwaitShipping, Cancel, CheckOut, Pay, Withdraw,
        };
        match order % 12 {
            0 => Self::shipped(&[CheckOut(LARGE), Answer(true), AwaitInvoice, Pay]),
            1 => Self::shipped(&[Pay, CheckOut(LARGE), Answer(true)]),
            2 => Self::shipped(&[CheckOut(SMALL), Pay]),
            3 => Self::shipped(&[CheckOut(SMALL), AwaitInvoice, Pay]),
            4 => Self::failed("withdrawn", &[CheckOut(SMALL), AwaitInvoice, Withdraw]),
            5 => Self {
                untaken_payments: 1,
                ..Self::failed("withdrawn", &[CheckOut(LARGE), Withdraw, Answer(true)])
            }
            .then_late(&[Pay]),
            6 => Self {
                untaken_payments: 1,
                ..Self::failed("rejected", &[CheckOut(LARGE), Pay, Answer(false)])
            },
            7 => Self::failed("in time", &[CheckOut(LARGE), Answer(true), AwaitInvoice]),
            8 => Self {
                untaken_payments: 1,
                ..Self::failed("in time", &[CheckOut(SMALL), AwaitInvoice])
            }
            .then_late(&[Pay]),
            9 => Self::cancelled(&[CheckOut(LARGE), AwaitQuestion, Cancel]),
            10 => Self {
                may_be_cancelled: true,
                ..Self::shipped(&[CheckOut(SMALL), Pay, AwaitShipping, Cancel])
            },
            _ => Self::cancelled(&[CheckOut(SMALL), AwaitInvoice, Cancel]),
        }
    }

    fn shipped(actions: &'static [Action]) -> Self {
        Self {
            actions,
            late_actions: &[],
            phase: Phase::Done,
            may_be_cancelled: false,
            error: None,
            untaken_payments: 0,
        }
    }

    fn failed(error: &'static str, actions: &'static [Action]) -> Self {
        Self {
            phase: Phase::Failed,
            error: Some(error),
            ..Self::shipped(actions)
        }
    }

    fn cancelled(actions: &'static [Action]) -> Self {
        Self {
            phase: Phase::Cancelled,
            ..Self::shipped(actions)
        }
    }

    fn then_late(self, late_actions: &'static [Action]) -> Self {
        Self {
            late_actions,
            ..self
        }
    }
}

pub(super) fn thread_id(order: u64) -> String {
    format!("order-{order}")
}
