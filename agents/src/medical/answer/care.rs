//! What the complaint may be, how urgent it is, where to go, and what to watch for.

use super::writer::Writer;
use crate::medical::table::rows;
use crate::medical::{Fact, Hypothesis, Kind, Urgency, causes, risk, rule, triage};

/// A row of `plans.tsv`. Each pair is in English and in Korean.
pub(in crate::medical) struct Plan {
    pub name: &'static str,
    days: u32,
    place: [&'static str; 2],
    tests: [&'static str; 2],
    watch: [&'static str; 2],
}

pub(in crate::medical) fn plans() -> impl Iterator<Item = Plan> {
    let plan = |[
        name,
        days,
        place,
        place_ko,
        tests,
        tests_ko,
        watch,
        watch_ko,
    ]: [&'static str; 8]| Plan {
        name,
        days: days.parse().expect("a test reads every plan"),
        place: [place, place_ko],
        tests: [tests, tests_ko],
        watch: [watch, watch_ko],
    };
    rows(include_str!("../tables/plans.tsv")).map(plan)
}

/// A plan as it was put to the user.
pub(super) struct GivenPlan {
    pub text: String,
    pub has_a_time: bool,
}

impl Writer<'_> {
    pub(super) fn explanations(&mut self) {
        let state = self.state;
        // A harmless explanation beside an emergency would read as leave to wait.
        let Some(best) = state.hypotheses.first().filter(|_| !self.is_in_danger()) else {
            return;
        };
        let has_news = self
            .new_facts()
            .any(|fact| best.evidence.contains(&fact.name));
        if !has_news && !self.wants("wants_cause") && !self.wants("wants_plan") {
            return;
        }
        if state.profile.literacy.as_deref() == Some("plain") {
            self.say("possible_plain", &[&self.words.name(&best.name)]);
        } else {
            let with_evidence = |each: &Hypothesis| {
                format!(
                    "{} ({})",
                    self.words.name(&each.name),
                    self.words.names(&each.evidence)
                )
            };
            let all: Vec<String> = state.hypotheses.iter().map(with_evidence).collect();
            self.say("possible", &[&all.join("; ")]);
        }
        if self.patient.profile.completeness < 0.5 {
            self.say("thin", &[]);
        }
    }

    /// Gives the grounds for a lesser urgency. Without any, it says so and names the signs that mean calling now.
    pub(super) fn urgency(&mut self) {
        let state = self.state;
        let reading = &state.reading;
        if !reading.unread.is_empty() {
            let quotes: Vec<String> = reading
                .unread
                .iter()
                .map(|part| format!("\"{}\"", part.text))
                .collect();
            let phrase = if self.is_in_danger() {
                "not_understood_briefly"
            } else {
                "not_understood"
            };
            self.say(phrase, &[&quotes.join(", ")]);
        }
        if self.is_in_danger() {
            return;
        }
        if let Some((sign, said)) = triage::emergency_set_aside(self.words.lexicon, reading) {
            let phrase = if sign.action == "do_crisis" {
                "crisis_not_taken_as_now"
            } else {
                "not_taken_as_now"
            };
            self.say(phrase, &[&format!("\"{said}\"")]);
        }
        let mut is_anyone_due = false;
        for case in state.cases() {
            if let Some(sign) = case.assess(self.words.lexicon).new_lesser_sign() {
                let advice = self.words.say(
                    "see_today",
                    &[&self.words.pick(sign.english, sign.korean), &sign.source],
                );
                self.lines.push(self.heading(case.person) + &advice);
                is_anyone_due = true;
            }
        }
        let has_complaint = self
            .new_facts()
            .any(|fact| fact.kind == Kind::Symptom && fact.holds())
            || reading
                .findings
                .iter()
                .any(|finding| finding.is_a_complaint);
        if state.urgency == Some(Urgency::SelfCare) {
            let symptoms = self.patient.profile.of(Kind::Symptom);
            self.say("self_care", &[&self.words.facts(symptoms)]);
        } else if has_complaint
            && !is_anyone_due
            && reading.unread.is_empty()
            && !self.wants("wants_plan")
        {
            self.say("cannot_tell", &[]);
        }
        if has_complaint
            || is_anyone_due
            || !reading.unread.is_empty()
            || self.wants("wants_watch")
            || self.wants("wants_plan")
        {
            self.say("signs", &[]);
        }
    }

    /// The plan for the best explanation, or the general one if there is none.
    fn care(&self) -> Plan {
        let cause = self
            .state
            .hypotheses
            .first()
            .and_then(|best| causes::find(&best.name));
        let name = match cause {
            _ if self.is_in_danger() => "emergency",
            Some(cause) => cause.plan,
            None => "general",
        };
        plans()
            .find(|plan| plan.name == name)
            .expect("a test finds every cause's plan")
    }

    /// It is given when asked for, and unasked if it is for today. An emergency is never given one in its place.
    pub(super) fn plan(&mut self) -> Option<GivenPlan> {
        let plan = self.care();
        let is_due = self.wants("wants_plan") || (plan.days == 0 && self.state.care.is_none());
        if !is_due || self.is_in_danger() {
            return None;
        }
        let place = self.words.pick(plan.place[0], plan.place[1]);
        let tests = self.words.pick(plan.tests[0], plan.tests[1]);
        let days = self.days_to_wait(&plan);
        let text = match days {
            Some(days @ (0 | 1 | 7 | 14)) => self.words.say(
                "plan",
                &[
                    &place,
                    &self.words.say(&format!("within_{days}"), &[]),
                    &tests,
                ],
            ),
            Some(days) => self.words.say(
                "plan",
                &[&place, &self.words.say("within_days", &[&days]), &tests],
            ),
            None => self.words.say("plan_without_time", &[&place, &tests]),
        };
        self.lines.push(text.clone());
        Some(GivenPlan {
            text,
            has_a_time: days.is_some() && self.patient.is_understood(),
        })
    }

    /// A wait needs grounds: the whole complaint was understood, and the explanations account for all of it.
    fn days_to_wait(&self, plan: &Plan) -> Option<u32> {
        if plan.days == 0 || self.state.urgency == Some(Urgency::Soon) {
            return Some(0);
        }
        let evidence: Vec<&String> = self
            .state
            .hypotheses
            .iter()
            .flat_map(|each| &each.evidence)
            .collect();
        let needs_explaining =
            |fact: &&Fact| fact.holds() && (fact.kind == Kind::Symptom || risk::is_abnormal(fact));
        let mut complaints = self.patient.profile.facts.iter().filter(needs_explaining);
        let has_grounds = plan.name != "general"
            && complaints.all(|fact| evidence.contains(&&fact.name))
            && self.patient.is_understood()
            && !self.patient.has_a_worrying_finding();
        has_grounds.then_some(plan.days)
    }

    pub(super) fn what_to_watch(&mut self) {
        if !self.wants("wants_watch") {
            return;
        }
        let facts = &self.patient.profile.facts;
        let thinners =
            rule::matches(self.words.lexicon, "anticoagulant|antiplatelet", facts).concat();
        if !thinners.is_empty() {
            let names = self.words.names(thinners.iter().map(|drug| &drug.name));
            self.say("painkillers", &[&names]);
        }
        let [english, korean] = self.care().watch;
        self.lines.push(self.words.pick(english, korean).into());
        let still_holds = !self.is_in_danger()
            && self.state.urgency != Some(Urgency::Soon)
            && self.patient.is_understood();
        if still_holds && !self.wants("wants_plan") {
            self.lines.extend(self.state.care.clone());
        }
    }
}
