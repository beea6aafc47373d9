//! The stored bytes of summaries and inboxes.

use std::sync::Arc;

use super::inbox::InboxChange;
use crate::checkpoint::{Phase, Summary, ThreadHeader, Tip};
use crate::clock::Time;
use crate::record::{Id, Parent, StoredSignal};
use crate::test_support::pinned;
use crate::test_support::records::value;

pub(crate) fn check_pinned_summaries() {
    let header = Arc::new(ThreadHeader {
        id: "t".into(),
        graph: "g".into(),
        created: Time(1),
        metadata: [("m".into(), value(2))].into(),
        parent: Some(Parent {
            thread: "p".into(),
            graph: "h".into(),
            token: "k".into(),
        }),
        signals_taken: [("S".into(), 3)].into(),
        inputs_given: [("i".into(), 4)].into(),
        terms: vec![5],
    });
    let summary = |phase| Summary {
        header: header.clone(),
        tip: Tip { next: 6, writer: 7 },
        owner: 8,
        base: 9,
        phase,
        updated: Time(10),
        wake: Some(Time(11)),
    };
    let phases = [
        Phase::Done,
        Phase::Running,
        Phase::Paused,
        Phase::Failed,
        Phase::Cancelled,
        Phase::Drained,
        Phase::Queued,
    ];
    pinned::check("summaries.hex", &phases.map(summary));
}

pub(crate) fn check_pinned_inbox() {
    let signal = StoredSignal {
        name: "S".into(),
        number: 1,
        time: Time(2),
        value: value(3),
        is_unchecked: true,
    };
    let changes = [
        InboxChange::Signal(signal),
        InboxChange::SenderId(Id([4; 16])),
        InboxChange::ChildEnded("c".into()),
        InboxChange::Due(Time(5)),
        InboxChange::Settled,
        InboxChange::Taken("S".into(), 6),
        InboxChange::Counters(7, Time(8), 9),
        InboxChange::Turn(Id([10; 16])),
    ];
    pinned::check("inbox.hex", &changes);
}
