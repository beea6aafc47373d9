//! Whose each thing in a message is: the user's, or another person's.
//!
//! A thing belongs to the nearest person named before it in its sentence. With nobody named, it
//! belongs to the patient, who is the last person to have been given a complaint.

use std::ops::Range;

use super::speakers::{Cue, CueKind};
use super::{Focus, Text};
use crate::medical::Kind;
use crate::medical::people::SOMEONE;
use crate::medical::table::is;

/// Goes through a message from its start, and keeps track of who the patient is.
pub(super) struct Owners<'t> {
    text: &'t Text,
    cues: Vec<Cue>,
    /// `None` for the user.
    pub patient: Option<String>,
    pub is_ill: bool,
    /// Whether the user has a consultation of their own to go back to.
    is_a_digression: bool,
    /// The person that the previous message named.
    named_before: Option<String>,
    /// The start of the cue whose person has so far been given only diseases, which is family history.
    history_of: Option<usize>,
}

impl<'t> Owners<'t> {
    pub(super) fn new(text: &'t Text, cues: Vec<Cue>, focus: &Focus) -> Self {
        // A case note says "a 60-year-old woman" before it says "she".
        let first = cues.iter().find(|cue| cue.kind != CueKind::Aside);
        let is_a_case_note = first.is_some_and(|cue| cue.person.as_deref() == Some(SOMEONE))
            && cues.iter().all(|cue| cue.kind != CueKind::User);
        Self {
            text,
            cues,
            patient: if is_a_case_note {
                Some(SOMEONE.into())
            } else {
                focus.patient.clone()
            },
            is_ill: is_a_case_note || focus.is_ill || focus.symptom.is_some(),
            is_a_digression: focus.digression.is_some(),
            named_before: focus.relative.clone(),
            history_of: None,
        }
    }

    /// The last person that the message names, if not the user.
    pub(super) fn last_named(&self) -> Option<String> {
        self.cues.iter().rev().find_map(|cue| cue.person.clone())
    }

    pub(super) fn names_the_user(&self) -> bool {
        self.cues.iter().any(|cue| cue.kind == CueKind::User)
    }

    /// Returns the owner of the thing at `range`, who may become the patient by it. Things must be
    /// assigned in the order of the message.
    pub(super) fn assign(&mut self, range: &Range<usize>, kind: Kind) -> Option<String> {
        let owner = self.owner_of(range, kind);
        let is_a_complaint = matches!(kind, Kind::Symptom | Kind::Vital | Kind::Lab);
        let is_history = matches!(kind, Kind::Condition | Kind::Family);
        self.history_of = self
            .cue_before(range, kind)
            .filter(|_| is_history)
            .map(|cue| cue.range.start);
        if owner == self.patient {
            self.is_ill |= is_a_complaint;
        } else if is_a_complaint || owner.is_none() || (!self.is_ill && !is_history) {
            self.patient.clone_from(&owner);
            self.is_ill = is_a_complaint;
        }
        owner
    }

    /// The owner of the thing at `range`. Asking does not change who the patient is.
    pub(super) fn owner_of(&self, range: &Range<usize>, kind: Kind) -> Option<String> {
        if is("is_mine", self.text.after(range)) {
            return None;
        }
        if let Some(cue) = self.cue_after(range, kind) {
            return cue.person.clone();
        }
        let sentence = self.text.sentence(range);
        let cue = self.cue_before(range, kind);
        if let Some(cue) = cue.filter(|cue| cue.range.start >= sentence.start)
            && !self.has_moved_on(cue, range, kind)
        {
            return cue.person.clone();
        }
        // Korean leaves the subject out, but speaks of elders in the honorific.
        let named = cue.map_or(self.named_before.clone(), |cue| cue.person.clone());
        if named.is_some() && is("honorific", &self.text.plain[range.start..sentence.end]) {
            return named;
        }
        // "It's my dad. Face is drooping."
        if cue.is_some() && kind == Kind::Symptom && !self.is_ill && self.history_of.is_none() {
            return named;
        }
        // After "my mother takes warfarin", a drug with no owner is still the user's.
        let is_given = is("giving", &self.text.plain[sentence]);
        let may_be_the_users = match kind {
            Kind::Symptom | Kind::Vital => false,
            Kind::Age | Kind::Sex | Kind::Lab => !self.is_ill,
            _ => !self.is_ill || self.is_a_digression,
        };
        if may_be_the_users && !is_given && cue.is_none() {
            return None;
        }
        self.patient.clone()
    }

    /// The last cue before the thing or inside it, as "his" is in "hit his head".
    fn cue_before(&self, range: &Range<usize>, kind: Kind) -> Option<&Cue> {
        let earlier = &self.cues[..self.cues.partition_point(|cue| cue.range.start < range.end)];
        earlier
            .iter()
            .rfind(|cue| cue.kind != CueKind::Aside || kind == Kind::Condition)
    }

    /// A person who is named right after the thing: "my 80-year-old mother", "can't wake him".
    fn cue_after(&self, range: &Range<usize>, kind: Kind) -> Option<&Cue> {
        let later = &self.cues[self.cues.partition_point(|cue| cue.range.start < range.end)..];
        // The user may stand between, as in "is not mine but my husband's".
        let cue = later.iter().take(2).find(|cue| cue.kind != CueKind::User)?;
        let gap = &self.text.plain[range.end..cue.range.start];
        let word = &self.text.plain[cue.range.clone()];
        let follows = match (cue.kind, kind) {
            _ if gap.len() > 60 => false,
            (CueKind::Pronoun, _) => gap == " " && matches!(word, "him" | "her"),
            (_, Kind::Age) => is("age_of", gap),
            (_, Kind::Symptom) => false,
            _ => {
                is("owner_follows", gap.strip_suffix("my ").unwrap_or(gap))
                    && (gap.len() > 1 || word.contains("가족력") || word.contains("family"))
            }
        };
        follows.then_some(cue)
    }

    /// Whether a sentence has gone from family history back to the user: "Father had a stroke, worse at night".
    fn has_moved_on(&self, cue: &Cue, range: &Range<usize>, kind: Kind) -> bool {
        let between = self
            .text
            .plain
            .get(cue.range.end..range.start)
            .unwrap_or_default();
        if self.history_of != Some(cue.range.start) || !is("clause_end_ko", between) {
            return false;
        }
        let can_be_theirs = matches!(kind, Kind::Condition | Kind::Medication);
        let is_user_ill = self.patient.is_none() && self.is_ill;
        (is_user_ill && !can_be_theirs) || (is("honorific", between) && kind != Kind::Symptom)
    }
}
