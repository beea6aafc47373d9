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
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub person: Option<&'a str>,
    pub profile: &'a Profile,
    pub notes: &'a Notes,
    pub reading: &'a Reading,
    pub turn: u32,
}

/// A case with the signs of the protocol that it shows. Finding them tries every rule, so a node
/// does that once for each case.
pub(super) struct Assessment<'a> {
    pub case: Case<'a>,
    /// The gravest first.
    signs: Vec<Shown>,
}

impl Assessment<'_> {
    /// The emergencies that this turn speaks of.
    pub(super) fn new_emergencies(&self, words: Words<'_>) -> Vec<Alert> {
        let mut alerts = Vec::new();
        for Shown { sign, about, .. } in self.new_signs(Urgency::Emergency) {
            let is_a_reading = |fact: &Fact| matches!(fact.kind, Kind::Vital | Kind::Lab);
            let kind = if about.iter().any(is_a_reading) {
                AlertKind::CriticalVital
            } else {
                AlertKind::RedFlag
            };
            alerts.push(Alert {
                kind,
                about: about.iter().map(|fact| fact.name.clone()).collect(),
                source: sign.source.into(),
                text: words.pick(sign.english, sign.korean).into(),
                person: self.case.person.map(String::from),
                sign: Some(sign.name.into()),
            });
        }
        alerts
    }

    /// The gravest sign that this turn speaks of and that needs a clinician soon.
    pub(super) fn new_lesser_sign(&self) -> Option<&'static Sign> {
        self.new_signs(Urgency::Soon).next().map(|shown| shown.sign)
    }

    fn new_signs(&self, urgency: Urgency) -> impl Iterator<Item = &Shown> {
        self.signs
            .iter()
            .filter(move |shown| shown.is_new && shown.sign.urgency == urgency)
    }

    /// The urgency of a case that is no emergency. `is_due` tells whether there is another reason to see someone soon.
    pub(super) fn urgency(&self, lexicon: &Lexicon, is_due: bool) -> Option<Urgency> {
        if !self.case.is_understood() {
            return None;
        }
        let is_lesser_sign = |shown: &Shown| shown.sign.urgency == Urgency::Soon;
        if is_due || self.signs.iter().any(is_lesser_sign) {
            return Some(Urgency::Soon);
        }
        self.case
            .has_grounds_for_self_care(lexicon)
            .then_some(Urgency::SelfCare)
    }
}

impl<'a> Case<'a> {
    pub(super) fn assess(self, lexicon: &Lexicon) -> Assessment<'a> {
        let findings = self.notes.of(self.person);
        Assessment {
            case: self,
            signs: protocol::signs_shown(lexicon, self.profile, &findings, self.turn),
        }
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

    /// Every word was understood, every complaint is a minor one, it is said to be mild, and the person is not frail.
    fn has_grounds_for_self_care(&self, lexicon: &Lexicon) -> bool {
        let findings = self.notes.of(self.person);
        let symptoms: Vec<&Fact> = self.profile.of(Kind::Symptom).collect();
        let is_said_to_be_mild = findings
            .iter()
            .any(|finding| finding.name == "mild or improving")
            || symptoms.iter().any(|symptom| symptom.intensity.is_some());
        let is_vulnerable = !Evidence::new(lexicon, &self.profile.facts)
            .matches(VULNERABLE)
            .is_empty();

        !symptoms.is_empty()
            && symptoms.iter().copied().all(is_minor)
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

/// Whether the protocol lists the symptom as a minor complaint, and nothing said of it is worrying.
fn is_minor(symptom: &Fact) -> bool {
    let rules = protocol::sign("minor complaint").map_or(&[][..], |sign| &sign.rules);
    let is_listed = rules
        .iter()
        .any(|rule| rule.split('|').any(|name| name == symptom.name));
    let is_worrying = ["severe", "worst", "sudden", "weeks", "radiating"]
        .iter()
        .any(|pattern| symptom.shows(pattern));
    is_listed && !is_worrying && symptom.intensity.is_none_or(|intensity| intensity <= MILD)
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
