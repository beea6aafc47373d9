//! Puts a turn's findings into words.

use super::knowledge::Knowledge;
use super::read::MEASURES;
use super::safety::{self, Check};
use super::state::Consultation;
use super::table::rows;
use super::wording::Words;
use super::{AlertKind, Fact, Kind, causes, risk, rule};

/// The most alerts and notes that the text spells out. The reply lists every alert.
const SHOWN: usize = 12;

pub(super) fn plans() -> impl Iterator<Item = [&'static str; 8]> {
    rows(include_str!("tables/plans.tsv"))
}

pub(super) struct Answer {
    pub text: String,
    /// The lines of the text that warn of a danger.
    pub alerts: Vec<String>,
    /// The phrases of the questions that it asks.
    pub asked: Vec<&'static str>,
    /// The care plan, if it gives one.
    pub plan: Option<String>,
}

struct Writer<'a> {
    state: &'a Consultation,
    knowledge: &'a Knowledge,
    words: Words<'a>,
    lines: Vec<String>,
}

pub(super) fn write(state: &Consultation, knowledge: &Knowledge) -> Answer {
    let mut writer = Writer {
        state,
        knowledge,
        words: state.words(knowledge),
        lines: Vec::new(),
    };
    let (mut asked, mut plan) = (Vec::new(), None);
    writer.dangers();
    let alerts = writer.lines.clone();
    if !state.is_emergency() {
        writer.acknowledge();
        writer.readings();
        writer.explanations();
        plan = writer.plan();
        writer.watch();
        if let Some(answer) = &state.label_answer {
            writer.lines.push(answer.text.clone());
        }
        writer.passages();
        writer.coverage();
        if !state.standing.iter().any(|alert| alert.is_emergency()) {
            asked = writer.questions();
        }
    }
    if knowledge.lists.covered.is_empty() {
        writer.say(
            "little_covered",
            &[
                &knowledge.lexicon.count(Kind::Medication),
                &safety::rules().count(),
            ],
        );
    }
    writer.say("disclaimer", &[]);
    Answer {
        text: writer.lines.join("\n"),
        alerts,
        asked,
        plan,
    }
}

impl<'a> Writer<'a> {
    fn say(&mut self, phrase: &str, values: &[&dyn std::fmt::Display]) {
        self.lines.push(self.words.say(phrase, values));
    }

    fn new_facts(&self) -> impl Iterator<Item = &'a Fact> + use<'a> {
        let state = self.state;
        state
            .profile
            .facts
            .iter()
            .filter(|fact| fact.turn == state.turn)
    }

    fn wants(&self, what: &str) -> bool {
        self.state.reading.has("question") && self.state.reading.has(what)
    }

    fn dangers(&mut self) {
        let (state, words) = (self.state, self.words);
        if state.is_emergency() {
            self.say("emergency", &[]);
        } else if state.standing.iter().any(|alert| alert.is_emergency()) {
            self.say("emergency_stands", &[]);
        }
        for alert in state.alerts.iter().take(SHOWN) {
            let reading = |name: &String| {
                state
                    .profile
                    .named(name)
                    .filter(|fact| fact.value.is_some())
            };
            let about = alert
                .about
                .iter()
                .map(|name| reading(name).map_or(words.name(name), |fact| words.fact(fact)));
            self.say(
                "alert",
                &[
                    &about.collect::<Vec<_>>().join(" + "),
                    &alert.text,
                    &alert.source,
                ],
            );
        }
        if state.alerts.len() > SHOWN {
            self.say("more_alerts", &[&(state.alerts.len() - SHOWN)]);
        }
        if state
            .alerts
            .iter()
            .any(|alert| !alert.is_emergency() && alert.kind != AlertKind::FamilyRisk)
        {
            self.say("ask_prescriber", &[]);
        }
    }

    fn acknowledge(&mut self) {
        let (state, words) = (self.state, self.words);
        if let Some(emotion) = &state.profile.emotion {
            self.say(emotion, &[]);
        }
        if self.new_facts().next().is_some() {
            self.say("noted", &[&words.facts(self.new_facts())]);
        }
        for old in &state.corrected {
            if let Some(new) = self.new_facts().find(|new| new.is_same(old)) {
                self.say("corrected", &[&words.fact(old), &words.fact(new)]);
            }
        }
        let mut earlier = state
            .profile
            .facts
            .iter()
            .filter(|fact| fact.turn < state.turn && fact.holds())
            .peekable();
        // A new conversation shows what it remembers, so that the patient can correct it.
        if earlier.peek().is_some()
            && (state.turn == 1 || self.wants("wants_plan") || self.wants("wants_recall"))
        {
            self.say("known", &[&words.facts(earlier)]);
        }
    }

    fn readings(&mut self) {
        let (profile, words, lexicon) = (&self.state.profile, self.words, self.words.lexicon);
        for fact in self.new_facts() {
            let usual = MEASURES
                .iter()
                .find(|measure| measure.name == fact.name)
                .and_then(|measure| measure.usual.as_ref());
            match (fact.pressure(), usual.zip(fact.number())) {
                (Some((high, low)), _) => {
                    let class = words.say(risk::pressure_class(high, low.unwrap_or(0.0)), &[]);
                    self.say(
                        "pressure",
                        &[&fact.value.as_deref().unwrap_or_default(), &class],
                    );
                }
                (_, Some((usual, value))) if value > *usual.end() => {
                    self.say("above", &[&words.fact(fact), usual.end()])
                }
                (_, Some((usual, value))) if value < *usual.start() => {
                    self.say("below", &[&words.fact(fact), usual.start()])
                }
                _ => {}
            }
        }
        let (factors, score) = (
            risk::factors(lexicon, profile),
            risk::framingham(lexicon, profile),
        );
        let is_input = |fact: &Fact| {
            [
                "total cholesterol",
                "hdl",
                "blood pressure",
                "smoking",
                "age",
                "sex",
            ]
            .contains(&&*fact.name)
        };
        let family = rule::matches(
            lexicon,
            "family:heart disease|family:stroke",
            &profile.facts,
        )
        .concat();
        let is_due = family.iter().any(|fact| fact.turn == self.state.turn)
            || self.wants("wants_risk")
            || (matches!(score, Some(Ok(_))) && self.new_facts().any(is_input));
        if is_due && !factors.is_empty() {
            self.say("risk_factors", &[&words.facts(factors)]);
        }
        match score.filter(|_| is_due) {
            Some(Ok(percent)) => self.say("framingham", &[&format!("{percent:.1}")]),
            Some(Err(missing)) => self.say("framingham_needs", &[&words.names(&missing)]),
            None => {}
        }
    }

    fn explanations(&mut self) {
        let (state, words) = (self.state, self.words);
        let Some(best) = state.hypotheses.first() else {
            return;
        };
        let has_news = self
            .new_facts()
            .any(|fact| best.evidence.contains(&fact.name));
        if !has_news && !self.wants("wants_cause") && !self.wants("wants_plan") {
            return;
        }
        if state.profile.literacy.as_deref() == Some("plain") {
            self.say("possible_plain", &[&words.name(&best.name)]);
        } else {
            let all = state.hypotheses.iter().map(|each| {
                format!(
                    "{} ({})",
                    words.name(&each.name),
                    words.names(&each.evidence)
                )
            });
            self.say("possible", &[&all.collect::<Vec<_>>().join("; ")]);
        }
        if state.profile.completeness < 0.5 {
            self.say("thin", &[]);
        }
    }

    /// The plan for the best explanation.
    fn care(&self) -> [&'static str; 8] {
        let in_danger = self.state.standing.iter().any(|alert| alert.is_emergency());
        let cause = self
            .state
            .hypotheses
            .first()
            .and_then(|best| causes::find(&best.name));
        let name = if in_danger {
            "emergency"
        } else {
            cause.map_or("general", |cause| cause.plan)
        };
        plans().find(|[plan, ..]| *plan == name).unwrap_or_default()
    }

    fn plan(&mut self) -> Option<String> {
        let (words, [_, days, place, place_ko, tests, tests_ko, ..]) = (self.words, self.care());
        let soon = match days {
            "0" | "1" | "7" | "14" => words.say(&format!("within_{days}"), &[]),
            _ => words.say("within_days", &[&days]),
        };
        let is_due = self.wants("wants_plan") || (days == "0" && self.state.care.is_none());
        let plan = is_due.then(|| {
            words.say(
                "plan",
                &[
                    &words.pick(place, place_ko),
                    &soon,
                    &words.pick(tests, tests_ko),
                ],
            )
        });
        self.lines.extend(plan.clone());
        let mut drugs = self.state.profile.of(Kind::Medication).peekable();
        if self.wants("wants_change") && drugs.peek().is_some() {
            self.say("keep_medicine", &[&words.facts(drugs)]);
        }
        plan
    }

    fn watch(&mut self) {
        if !self.wants("wants_watch") {
            return;
        }
        let (words, [.., watch, watch_ko]) = (self.words, self.care());
        self.say("signs", &[]);
        let thinners = rule::matches(
            words.lexicon,
            "anticoagulant|antiplatelet",
            &self.state.profile.facts,
        )
        .concat();
        if !thinners.is_empty() {
            self.say(
                "painkillers",
                &[&words.names(thinners.iter().map(|drug| &drug.name))],
            );
        }
        self.lines.push(words.pick(watch, watch_ko).into());
        self.lines.extend(
            self.state
                .care
                .clone()
                .filter(|_| !self.wants("wants_plan")),
        );
    }

    fn passages(&mut self) {
        for citation in self.state.citations() {
            self.say("passage", &[&citation.text, &citation.title, &citation.url]);
        }
        if !self.state.reading.topics.is_empty() && self.state.citations().next().is_none() {
            self.say(
                "nothing_found",
                &[&self.words.names(&self.state.reading.topics)],
            );
        }
    }

    fn coverage(&mut self) {
        let check = Check::new(self.knowledge, &self.state.profile, self.words);
        self.lines
            .extend(check.notes(self.state.turn).into_iter().take(SHOWN));
        let has_new_drug = self
            .new_facts()
            .any(|fact| fact.kind == Kind::Medication && fact.holds());
        let has_drug = self.state.profile.of(Kind::Medication).next().is_some();
        if has_new_drug
            || (has_drug && self.state.reading.has("question") && !self.wants("wants_watch"))
        {
            if !check.unchecked().is_empty() {
                self.say("unchecked", &[&self.words.names(&check.unchecked())]);
            }
            self.say("no_clearance", &[]);
        }
    }

    /// Each is put once, so that a patient who does not answer is not nagged.
    fn questions(&mut self) -> Vec<&'static str> {
        let (state, words) = (self.state, self.words);
        let is_new = |question: &&str| !state.asked.iter().any(|asked| asked == question);
        let room = if state.reading.has("question") { 1 } else { 3 };
        let mut asked: Vec<_> = state.profile.missing().filter(is_new).take(room).collect();
        let symptom = words.name(state.focus.symptom.as_deref().unwrap_or_default());
        let mut texts: Vec<_> = asked
            .iter()
            .map(|question| words.say(question, &[&symptom]))
            .collect();
        let sign = state
            .hypotheses
            .first()
            .and_then(|best| causes::refine(words.lexicon, &state.profile, best));
        if let Some(sign) = sign.filter(|sign| asked.len() < room && is_new(sign)) {
            texts.push(words.say("ask_sign", &[&words.name(sign)]));
            asked.push(sign);
        }
        if !texts.is_empty() {
            self.say("questions", &[&texts.join(" ")]);
        }
        asked
    }
}
