//! The order of a reply's parts.

use super::writer::Writer;
use crate::medical::knowledge::Knowledge;
use crate::medical::state::Consultation;
use crate::medical::wording::Words;
use crate::medical::{Kind, Urgency, safety};

#[derive(Default)]
pub(in crate::medical) struct Answer {
    pub text: String,
    /// The lines of the text that warn of a danger.
    pub warnings: Vec<String>,
    /// The questions that it asks, as the state records them.
    pub asked: Vec<String>,
    /// The phrase of the first, which a bare answer is taken to be for.
    pub first_question: Option<&'static str>,
    /// The care plan, if it gives one.
    pub plan: Option<String>,
    /// The state's urgency, or `Soon` where the reply's plan says when to go.
    pub urgency: Option<Urgency>,
}

pub(in crate::medical) fn write(
    state: &Consultation,
    knowledge: &Knowledge,
    words: Words<'_>,
) -> Answer {
    let mut writer = Writer {
        state,
        knowledge,
        words,
        patient: state.patient(),
        lines: Vec::new(),
    };
    let mut answer = Answer {
        urgency: state.urgency,
        ..Answer::default()
    };
    writer.emergency();
    writer.alerts();
    answer.warnings = writer.lines.clone();
    writer.guesses();
    if state.is_emergency() {
        writer.what_to_tell_the_crew();
    } else {
        writer.summary();
        writer.readings();
        writer.cardiovascular_risk();
        writer.explanations();
        writer.urgency();
        if let Some(plan) = writer.plan() {
            answer.urgency = answer.urgency.or(plan.has_a_time.then_some(Urgency::Soon));
            answer.plan = Some(plan.text);
        }
        writer.what_to_watch();
        writer.quotations();
        writer.medicines();
        writer.what_bears_on_the_question();
        (answer.asked, answer.first_question) = writer.questions();
        if knowledge.lists.covered.is_empty() {
            let drugs = knowledge.lexicon.count(Kind::Medication);
            writer.say("little_covered", &[&drugs, &safety::rules().count()]);
        }
    }
    writer.say("disclaimer", &[]);
    answer.text = writer.lines.join("\n");
    answer
}
