//! The stored bytes of a limit's line.

use super::line::{LineChange, Sleeper, Stage, Ticket};
use crate::clock::Time;
use crate::record::Id;
use crate::test_support::pinned;

pub(crate) fn check_pinned_line() {
    let ticket = |stage| Ticket {
        number: 1,
        count: 2,
        stage,
        owner: 3,
        sleeper: Some(Sleeper {
            thread: "t".into(),
            graph: "g".into(),
            wait: Id([4; 16]),
        }),
        lapses: Some(Time(5)),
    };
    let changes = [
        LineChange::Put(6, ticket(Stage::Waiting)),
        LineChange::Put(u128::MAX, ticket(Stage::Holding)),
        LineChange::Put(6, ticket(Stage::PassedOver)),
        LineChange::Remove(6),
        LineChange::Spend(Time(7)),
        LineChange::Refill(Time(8)),
    ];
    pinned::check("limit.hex", &changes);
    // A ticket leaves its default stage out.
    pinned::check("limit-default-stage.hex", &[Stage::Waiting]);
}
