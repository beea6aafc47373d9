//! The follow-up questions.

use super::writer::Writer;
use crate::medical::causes;

/// The most questions in a reply, and the most in the answer to a question.
const MAX_QUESTIONS: usize = 3;
const MAX_IN_AN_ANSWER: usize = 1;

impl Writer<'_> {
    /// Each is put once for each person, so that a user who does not answer is not nagged.
    ///
    /// Returns the questions as the state records them, and the phrase of the first.
    pub(super) fn questions(&mut self) -> (Vec<String>, Option<&'static str>) {
        if self.is_in_danger() {
            return (Vec::new(), None);
        }
        let state = self.state;
        let profile = self.patient.profile;
        let recorded = |question: &str| match self.patient.person {
            Some(person) => format!("{person}/{question}"),
            None => question.to_owned(),
        };
        let is_new = |question: &&str| !state.asked.contains(&recorded(question));
        let room = if state.reading.has("question") {
            MAX_IN_AN_ANSWER
        } else {
            MAX_QUESTIONS
        };
        let mut asked: Vec<&str> = profile.missing().filter(is_new).take(room).collect();
        let mut texts: Vec<String> = asked
            .iter()
            .map(|question| self.wording_of(question))
            .collect();

        let best = state.hypotheses.first();
        let sign = best.and_then(|best| causes::refine(self.words.lexicon, profile, best));
        if let Some(sign) = sign.filter(|sign| asked.len() < room && is_new(sign)) {
            texts.push(self.words.say("ask_sign", &[&self.words.name(sign)]));
            asked.push(sign);
        }
        let all = asked.iter().map(|question| recorded(question)).collect();
        if !texts.is_empty() {
            self.say("questions", &[&texts.join(" ")]);
        }
        (all, asked.first().copied())
    }

    fn wording_of(&self, question: &str) -> String {
        let of_other = format!("{question}_of_other");
        let is_of_other = self.patient.person.is_some() && self.words.has_phrase(&of_other);
        let symptom = self.state.focus.symptom.as_deref().unwrap_or("pain");
        self.words.say(
            if is_of_other { &of_other } else { question },
            &[&self.words.name(symptom)],
        )
    }
}
