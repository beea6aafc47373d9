//! How urgent a person's complaint is.
//!
//! It fails safe. An emergency stays until it has been seen to. A lesser urgency needs the whole
//! complaint to have been understood, and `self_care` needs positive grounds besides.

use serde::{Deserialize, Serialize};

use super::knowledge::Lexicon;
use super::protocol::{self, LASTING, RECENT_TURNS, SEEN, Shown, Sign};
use super::read::{Finding, Reading, Unread};
use super::risk::is_abnormal;
use super::rule::Evidence;
use super::wording::Words;
use super::{Alert, AlertKind, Fact, Kind, Profile, Urgency};

/// Who is never told to look after a complaint at home.
const VULNERABLE: &str = "age<2|age>=75|pregnancy|heart disease|lung disease|kidney disease|liver disease|diabetes\
    |cancer|anticoagulant";

/// The findings that are common in minor illness.
const COMMON: [&str; 2] = ["fever", "indigestion or jaw ache"];

/// The findings with which no complaint is minor.
const UNSETTLED: [&str; 4] = ["fever", "worse", "getting worse", "call for help"];

/// The highest intensity, out of 10, that counts as mild.
const MILD: u8 = 3;

/// What recent turns have said that triage needs and that no profile holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notes {
    /// The latest of each finding of each person.
    findings: Vec<Finding>,
    /// The last turn that had a complaint which was not understood.
    unread_in: Option<u32>,
    /// The last turn that had a word of no known meaning.
    unknown_word_in: Option<u32>,
}

impl Notes {
    pub(super) fn take(&mut self, reading: &Reading, turn: u32) {
        let is_replaced = |old: &Finding| {
            reading
                .findings
                .iter()
                .any(|new| new.name == old.name && new.person == old.person)
        };
        let is_current =
            |old: &Finding| old.turn + RECENT_TURNS >= turn || LASTING.contains(&&*old.name);
        self.findings
            .retain(|old| is_current(old) && !is_replaced(old));
        self.findings
            .extend(reading.findings.iter().map(|new| Finding {
                turn,
                ..new.clone()
            }));
        if reading
            .unread
            .iter()
            .any(|unread: &Unread| unread.is_a_complaint)
        {
            self.unread_in = Some(turn);
        }
        if !reading.is_fully_read && !reading.has("question") {
            self.unknown_word_in = Some(turn);
        }
    }

    /// Moves the findings of a person who has been given a closer name.
    pub(super) fn rename(&mut self, old: &str, new: &str) {
        for finding in self
            .findings
            .iter_mut()
            .filter(|finding| finding.person.as_deref() == Some(old))
        {
            finding.person = Some(new.into());
        }
    }

    pub(super) fn of(&self, person: Option<&str>) -> Vec<&Finding> {
        self.findings
            .iter()
            .filter(|finding| finding.person.as_deref() == person)
            .collect()
    }
}

/// One person's case in one turn.
pub(super) struct Case<'a> {
    pub person: Option<&'a str>,
    pub profile: &'a Profile,
    pub notes: &'a Notes,
    pub reading: &'a Reading,
    pub turn: u32,
}

impl Case<'_> {
    pub(super) fn signs(&self, lexicon: &Lexicon) -> Vec<Shown> {
        protocol::signs_shown(
            lexicon,
            self.profile,
            &self.notes.of(self.person),
            self.turn,
        )
    }

    /// The emergencies that this turn speaks of.
    pub(super) fn new_emergencies(&self, words: Words<'_>) -> Vec<Alert> {
        let mut signs = self.signs(words.lexicon);
        signs.retain(|shown| shown.is_new && shown.sign.urgency == Urgency::Emergency);
        let alert = |Shown { sign, about, .. }| {
            let has_a_reading = about
                .iter()
                .any(|fact: &Fact| matches!(fact.kind, Kind::Vital | Kind::Lab));
            Alert {
                kind: if has_a_reading {
                    AlertKind::CriticalVital
                } else {
                    AlertKind::RedFlag
                },
                about: about.into_iter().map(|fact| fact.name).collect(),
                source: sign.source.into(),
                text: words.pick(sign.english, sign.korean).into(),
                person: self.person.map(String::from),
                sign: Some(sign.name.into()),
            }
        };
        signs.into_iter().map(alert).collect()
    }

    /// The gravest sign that this turn speaks of and that needs a clinician soon.
    pub(super) fn new_lesser_sign(&self, lexicon: &Lexicon) -> Option<Shown> {
        let mut signs = self.signs(lexicon).into_iter();
        signs.find(|shown| shown.is_new && shown.sign.urgency == Urgency::Soon)
    }

    /// Whether this turn lifts an earlier emergency. That it has eased does not.
    pub(super) fn lifts(&self, emergency: &Alert, corrected: &[Fact]) -> bool {
        let says = |name: &str| {
            self.reading
                .findings
                .iter()
                .any(|finding| finding.name == name)
        };
        let is_seen = self
            .notes
            .of(self.person)
            .iter()
            .any(|finding| finding.name == SEEN && finding.turn == self.turn);
        let was_mistyped = says("mistyped")
            && corrected
                .iter()
                .any(|fact| fact.kind != Kind::Medication && emergency.about.contains(&fact.name));
        // "You misunderstood, it is my daughter" moves a danger, and does not end it.
        let adds_nothing = self.reading.relative.is_none()
            && !says("worse")
            && self
                .reading
                .findings
                .iter()
                .all(|finding| !finding.is_a_complaint);
        let is_the_patient = self.reading.patient.as_deref() == self.person;
        is_seen || was_mistyped || (says("misunderstood") && adds_nothing && is_the_patient)
    }

    /// Whether nothing that was said of the complaint has been left unread.
    pub(super) fn is_understood(&self) -> bool {
        self.reading.unread.is_empty() && !self.is_recent(self.notes.unread_in)
    }

    /// The urgency of a case that is no emergency. `is_due` tells whether there is another reason to see someone soon.
    pub(super) fn urgency(&self, lexicon: &Lexicon, is_due: bool) -> Option<Urgency> {
        if !self.is_understood() {
            return None;
        }
        if is_due
            || self
                .signs(lexicon)
                .iter()
                .any(|shown| shown.sign.urgency == Urgency::Soon)
        {
            return Some(Urgency::Soon);
        }
        self.has_grounds_for_self_care(lexicon)
            .then_some(Urgency::SelfCare)
    }

    /// Every word was understood, every complaint is a minor one, it is said to be mild, and the person is not frail.
    fn has_grounds_for_self_care(&self, lexicon: &Lexicon) -> bool {
        let findings = self.notes.of(self.person);
        let minor = protocol::sign("minor complaint").map_or(&[][..], |sign| &sign.rules);
        let is_minor = |symptom: &Fact| {
            let is_listed = minor
                .iter()
                .any(|rule| rule.split('|').any(|name| name == symptom.name));
            let is_worrying = ["severe", "worst", "sudden", "weeks", "radiating"]
                .iter()
                .any(|pattern| symptom.shows(pattern));
            is_listed && !is_worrying && symptom.intensity.is_none_or(|intensity| intensity <= MILD)
        };
        let symptoms: Vec<&Fact> = self.profile.of(Kind::Symptom).collect();
        let is_said_to_be_mild = findings
            .iter()
            .any(|finding| finding.name == "mild or improving")
            || symptoms.iter().any(|symptom| symptom.intensity.is_some());
        let is_vulnerable = !Evidence::new(lexicon, &self.profile.facts)
            .matches(VULNERABLE)
            .is_empty();

        !symptoms.is_empty()
            && symptoms.iter().all(|symptom| is_minor(symptom))
            && !self.has_a_worrying_finding()
            && !findings.iter().any(|finding| {
                LASTING.contains(&&*finding.name) || UNSETTLED.contains(&&*finding.name)
            })
            && self.reading.unreal_findings.is_empty()
            && is_said_to_be_mild
            && !is_vulnerable
            && !self.profile.facts.iter().any(is_abnormal)
            && (self.reading.is_fully_read || self.reading.facts_of(self.person).is_empty())
            && !self.is_recent(self.notes.unknown_word_in)
    }

    /// Whether there is a finding that is part of some emergency, though it has made none.
    pub(super) fn has_a_worrying_finding(&self) -> bool {
        let findings = self.notes.of(self.person);
        findings
            .iter()
            .any(|finding| finding.is_a_complaint && !COMMON.contains(&&*finding.name))
    }

    fn is_recent(&self, turn: Option<u32>) -> bool {
        turn.is_some_and(|turn| turn + RECENT_TURNS >= self.turn)
    }
}

/// What the message sets aside as past, supposed or imagined, if it would otherwise be an emergency: its sign, and its words.
pub(super) fn emergency_set_aside<'r>(
    lexicon: &Lexicon,
    reading: &'r Reading,
) -> Option<(&'static Sign, &'r str)> {
    let findings: Vec<&Finding> = reading.unreal_findings.iter().collect();
    let signs = protocol::signs_shown(lexicon, &Profile::default(), &findings, 0);
    let gravest = signs
        .first()
        .filter(|shown| shown.sign.urgency == Urgency::Emergency)?;
    let finding = findings
        .iter()
        .find(|finding| finding.name == gravest.about[0].name)?;
    Some((gravest.sign, &finding.said))
}
