//! What new readings mean, and the cardiovascular risk.

use super::writer::Writer;
use crate::medical::read::MEASURES;
use crate::medical::{Fact, risk, rule};

/// The facts that the Framingham equation takes.
const RISK_INPUTS: [&str; 6] = [
    "total cholesterol",
    "hdl",
    "blood pressure",
    "smoking",
    "age",
    "sex",
];

impl Writer<'_> {
    pub(super) fn readings(&mut self) {
        let profile = self.patient.profile;
        // The usual ranges and the classes of blood pressure are for adults.
        let is_a_child = profile
            .named("age")
            .and_then(Fact::number)
            .is_some_and(|years| years < 13.0);
        for fact in self
            .new_facts()
            .filter(|fact| !is_a_child || fact.name == "temperature")
        {
            if let Some((systolic, diastolic)) = fact.pressure() {
                let class = risk::pressure_class(systolic, diastolic.unwrap_or(0.0));
                let reading = fact.value.as_deref().unwrap_or_default();
                self.say("pressure", &[&reading, &self.words.say(class, &[])]);
                continue;
            }
            let measure = MEASURES.iter().find(|measure| measure.name == fact.name);
            let usual = measure.and_then(|measure| measure.usual.as_ref());
            let Some((usual, value)) = usual.zip(fact.number()) else {
                continue;
            };
            if value > *usual.end() {
                self.say("above", &[&self.words.fact(fact), usual.end()]);
            } else if value < *usual.start() {
                self.say("below", &[&self.words.fact(fact), usual.start()]);
            }
        }
    }

    /// It is given when asked for, after news of the family, and when its last input arrives.
    pub(super) fn cardiovascular_risk(&mut self) {
        let lexicon = self.words.lexicon;
        let profile = self.patient.profile;
        let score = risk::framingham(lexicon, profile);
        let family = rule::matches(
            lexicon,
            "family:heart disease|family:stroke",
            &profile.facts,
        )
        .concat();
        let has_family_news = family.iter().any(|fact| fact.turn == self.state.turn);
        let has_new_input = self
            .new_facts()
            .any(|fact| RISK_INPUTS.contains(&&*fact.name));
        let is_complete = matches!(score, Some(Ok(_)));
        if !(self.wants("wants_risk") || has_family_news || (is_complete && has_new_input)) {
            return;
        }
        let factors = risk::factors(lexicon, profile);
        if !factors.is_empty() {
            self.say("risk_factors", &[&self.words.facts(factors)]);
        }
        match score {
            Some(Ok(percent)) => self.say("framingham", &[&format!("{percent:.1}")]),
            Some(Err(missing)) => self.say("framingham_needs", &[&self.words.names(&missing)]),
            None => {}
        }
    }
}
