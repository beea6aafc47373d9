//! Facts and alerts as the memory's slots, and back.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wording::Words;
use super::{Alert, Fact, Kind, Status};
use crate::memory::Slot;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// What a pinned slot holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Remembered {
    /// `None` for the user's own fact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(flatten)]
    pub fact: Fact,
}

/// What safety depends on is pinned, and so known in the user's later conversations.
pub(super) fn of_fact(words: Words<'_>, person: Option<&str>, fact: &Fact) -> Option<Slot> {
    // It would take the place of what is known of that drug.
    if fact.status == Status::Considered && !fact.is_planned() {
        return None;
    }
    let relative = fact.relative.as_deref().unwrap_or_default();
    let key = format!("{:?}/{}/{relative}", fact.kind, fact.name);
    let slot = match person {
        Some(person) => Slot::new(
            format!("{person}/{key}"),
            format!("{person}: {}", words.fact(fact)),
        ),
        None => Slot::new(key, words.fact(fact)),
    };
    // Whoever "he" was in this conversation is somebody else in the next.
    if fact.value.as_deref() == Some("none") || person == Some(super::people::SOMEONE) {
        return Some(slot);
    }
    let remembered = Remembered {
        person: person.map(String::from),
        fact: fact.clone(),
    };
    let pinned = |slot: Slot| slot.pinned().data(serde_json::json!(remembered));
    Some(match fact.kind {
        Kind::Allergy | Kind::Medication | Kind::Condition | Kind::Sex => pinned(slot),
        // An infant soon outgrows the rules for its age.
        Kind::Age if fact.number() < Some(2.0) => pinned(slot).lifetime(30 * DAY),
        Kind::Age => pinned(slot).lifetime(365 * DAY),
        Kind::Pregnancy => pinned(slot).lifetime(280 * DAY),
        _ => slot,
    })
}

/// Later conversations find a danger again from its facts, so the alert itself lasts only a while.
pub(super) fn of_alert(words: Words<'_>, alert: &Alert) -> Slot {
    let whose = alert
        .person
        .as_ref()
        .map(|person| format!("{person}: "))
        .unwrap_or_default();
    let text = format!("⚠ {whose}{}", words.names(&alert.about));
    Slot::new(alert.key(), text).pinned().lifetime(30 * DAY)
}

/// The fact in a slot, unless it is an alert's.
pub(super) fn remembered(slot: &Slot) -> Option<Remembered> {
    serde_json::from_value(slot.data.clone()).ok()
}
