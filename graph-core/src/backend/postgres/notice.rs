//! What one process tells the others, and how it is packed into the payloads of `NOTIFY`.

use serde::{Deserialize, Serialize};

use crate::checkpoint::{Phase, Summary, ThreadChange};
use crate::clock::Time;

/// The most bytes of notices in one payload. PostgreSQL refuses a payload of 8000 bytes, and the
/// rest is left for the sender's number.
const MAX_NOTICES_SIZE: usize = 7900;

/// One durable change, in the form in which it travels between processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Notice {
    Written {
        graph: String,
        thread: String,
        phase: Phase,
        wake: Option<Time>,
    },
    Deleted(String),
    /// An item of the store was put or removed. This is the digest of its key.
    Item(u32),
    /// Stands for notices that could not be sent or understood.
    Missed,
}

impl Notice {
    /// Describes a write that stored `summary`, or returns `None` if such a write is not reported.
    pub(super) fn of_write(summary: &Summary) -> Option<Self> {
        ThreadChange::is_reported(summary).then(|| Self::Written {
            graph: summary.graph().into(),
            thread: summary.id().into(),
            phase: summary.phase(),
            wake: summary.wake,
        })
    }
}

/// Packs notices into payloads, each of which is the JSON array `[sender, [notice, …]]`.
pub(super) fn pack(sender: u64, notices: &[Notice]) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for notice in notices {
        let text = match serde_json::to_string(notice) {
            Ok(text) if text.len() < MAX_NOTICES_SIZE => text,
            // Only a graph's name can be this long.
            _ => String::from(r#""missed""#),
        };
        match lists.last_mut() {
            Some(list) if list.len() + text.len() < MAX_NOTICES_SIZE => {
                list.push(',');
                list.push_str(&text);
            }
            _ => lists.push(text),
        }
    }
    let payloads = lists.iter().map(|list| format!("[{sender},[{list}]]"));
    payloads.collect()
}

/// Returns the notices in a payload, or none if `receiver` sent it itself.
pub(super) fn unpack(receiver: u64, payload: &str) -> Vec<Notice> {
    match serde_json::from_str::<(u64, Vec<Notice>)>(payload) {
        Ok((sender, _)) if sender == receiver => Vec::new(),
        Ok((_, notices)) => notices,
        // A later release may send notices that this one does not know.
        Err(_) => vec![Notice::Missed],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payloads_fit_and_keep_every_notice_that_can_fit() {
        let deleted = |number| Notice::Deleted(format!("\u{1}{number:0>200}"));
        let mut notices: Vec<_> = (0..500).map(deleted).collect();
        notices[7] = Notice::Deleted("x".repeat(9000));
        let payloads = pack(u64::MAX, &notices);
        assert!(payloads.iter().all(|payload| payload.len() < 8000));

        notices[7] = Notice::Missed;
        let received = payloads.iter().flat_map(|payload| unpack(1, payload));
        assert!(received.eq(notices));
        assert_eq!(unpack(u64::MAX, &payloads[0]), []);
        assert_eq!(unpack(1, "unknown"), [Notice::Missed]);
    }
}
