//! Facts and alerts as the memory's slots, and back.

use std::time::Duration;

use super::wording::Words;
use super::{Alert, Fact, Kind, Status};
use crate::memory::Slot;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// What safety depends on is pinned, and so known in the user's later conversations.
pub(super) fn of_fact(words: Words<'_>, fact: &Fact) -> Option<Slot> {
    let key = format!(
        "{:?}/{}/{}",
        fact.kind,
        fact.name,
        fact.relative.as_deref().unwrap_or_default()
    );
    let slot = Slot::new(key, words.fact(fact));
    let pinned = |slot: Slot| slot.pinned().data(serde_json::json!(fact));
    Some(match fact.kind {
        // It would take the place of what is known of that drug.
        _ if fact.status == Status::Considered => return None,
        _ if fact.value.as_deref() == Some("none") => slot,
        Kind::Allergy | Kind::Medication | Kind::Condition | Kind::Sex => pinned(slot),
        Kind::Age => pinned(slot).lifetime(365 * DAY),
        Kind::Pregnancy => pinned(slot).lifetime(280 * DAY),
        _ => slot,
    })
}

/// Later conversations find a danger again from its facts, so the alert itself lasts only a while.
pub(super) fn of_alert(words: Words<'_>, alert: &Alert) -> Slot {
    let text = format!("⚠ {:?}: {}", alert.kind, words.names(&alert.about));
    Slot::new(alert.key(), text).pinned().lifetime(30 * DAY)
}

pub(super) fn fact(slot: &Slot) -> Option<Fact> {
    serde_json::from_value(slot.data.clone()).ok()
}
