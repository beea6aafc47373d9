//! Finds out whether a message asks about a medicine, and what.

use std::ops::Range;

use super::mentions;
use super::subject::Subject;
use super::tables::{CUES, QuestionKind, TOPICS, pattern, question_kind, words};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::Lexicon;
use crate::medical::table::each;
use crate::memory::terms;

/// The most words of a message that asks without a question's form, as in "alphazine side effects".
const MAX_KEYWORDS: usize = 10;

/// Something in particular that a question asks about, such as alcohol or a headache.
pub(super) struct Topic {
    /// In the patient's language.
    pub name: String,
    /// A sentence is on the topic if it has a word that begins with one of these.
    pub label_words: Vec<String>,
}

pub(super) struct Question {
    pub kind: &'static QuestionKind,
    /// The position among the subjects of the one that is asked about.
    pub subject: usize,
    pub topics: Vec<Topic>,
    /// The stems of its other words, which only help to choose between sentences.
    pub terms: Vec<String>,
}

/// Reads a message in lower case. `None` if it is no question about any of the subjects.
pub(super) fn read(
    lexicon: &Lexicon,
    message: &str,
    subjects: &[Subject<'_>],
    korean: bool,
) -> Option<Question> {
    let asking = asking_part(message);
    let is_keywords = asking.is_none();
    if is_keywords && !could_be_keywords(message) {
        return None;
    }
    let range = asking.unwrap_or(0..message.len());
    let text = without_names(message, range.clone(), subjects);
    let is_asked = |subject: &Subject<'_>| {
        subject
            .places
            .iter()
            .any(|place| range.contains(&place.start))
    };
    let named = subjects.iter().position(is_asked);
    let implied = subjects
        .iter()
        .position(|subject| subject.places.is_empty());

    let cue = CUES.iter().find(|(_, cue)| cue.is_in(&text));
    let key = match cue {
        Some((key, _)) => key,
        None if is_keywords => return None,
        None if subjects.iter().filter(|subject| is_asked(subject)).count() > 1 => "together",
        // "What is alphazine?" asks about the drug, and "I'm on alphazine, what now?" does not.
        None if named.or(implied).is_some() && !pattern("about_a_person").is_match(&text) => "use",
        None => return None,
    };
    let key = match key {
        "together" | "permission" if subjects.len() > 1 => "interactions",
        "together" | "permission" if names_a_condition(lexicon, message) => "contraindications",
        "together" => "interactions",
        "permission" => "contraindications",
        other => other,
    };

    let mut question = Question {
        kind: question_kind(key),
        subject: named.or(implied).unwrap_or(subjects.len() - 1),
        topics: topics(lexicon, &text, korean),
        terms: other_terms(&text),
    };
    if key == "contraindications" && question.topics.is_empty() {
        // The condition is often stated before the question.
        let whole = without_names(message, 0..message.len(), subjects);
        question.topics = topics(lexicon, &whole, korean);
    }
    if named.or(implied).is_none() && !question.refers_back(&text) {
        return None;
    }
    Some(question)
}

impl Question {
    /// Whether a question that names no drug is about the one that an earlier sentence names.
    fn refers_back(&self, text: &str) -> bool {
        // Korean leaves out what is understood.
        let is_understood = text.contains(is_hangul) && self.kind.key != "use";
        is_understood
            || self.terms.is_empty()
            || pattern("refers_back").is_match(text)
            || (matches!(self.kind.key, "interactions" | "pregnancy") && !self.topics.is_empty())
    }
}

/// From the first clause that asks to the last one.
fn asking_part(message: &str) -> Option<Range<usize>> {
    let mut starts = vec![0];
    for found in pattern("clause_start").captures_iter(message) {
        starts.push(
            found
                .name("word")
                .map_or(found.get_match().end(), |word| word.start()),
        );
    }
    starts.push(message.len());
    let mut asking: Option<Range<usize>> = None;
    for bounds in starts.windows(2) {
        if pattern("asks").is_match(&message[bounds[0]..bounds[1]]) {
            let start = asking.map_or(bounds[0], |earlier| earlier.start);
            asking = Some(start..bounds[1]);
        }
    }
    asking
}

fn could_be_keywords(message: &str) -> bool {
    message.split_whitespace().count() <= MAX_KEYWORDS && !pattern("narrates").is_match(message)
}

/// A part of the message with "x" for each subject, so that no word of a name is taken for a cue.
fn without_names(message: &str, range: Range<usize>, subjects: &[Subject<'_>]) -> String {
    let mut places: Vec<_> = subjects
        .iter()
        .flat_map(|subject| &subject.places)
        .collect();
    places.sort_by_key(|place| place.start);
    let mut text = String::new();
    let mut copied_to = range.start;
    for place in places {
        if place.start >= copied_to && place.end <= range.end {
            text.push_str(&message[copied_to..place.start]);
            text.push(if message[place.clone()].is_ascii() {
                'x'
            } else {
                '약'
            });
            copied_to = place.end;
        }
    }
    text.push_str(&message[copied_to..range.end]);
    text
}

fn names_a_condition(lexicon: &Lexicon, message: &str) -> bool {
    let found = mentions::find(message, |name| lexicon.find(name));
    found
        .iter()
        .any(|mention| lexicon[mention.meaning].kind == Kind::Condition)
}

fn topics(lexicon: &Lexicon, text: &str, korean: bool) -> Vec<Topic> {
    let mut topics = Vec::new();
    for topic in TOPICS.iter().filter(|topic| topic.cue.is_in(text)) {
        topics.push(Topic {
            name: topic.name.pick(korean).into(),
            label_words: each(topic.label_words).map(String::from).collect(),
        });
    }
    for mention in mentions::find(text, |name| lexicon.find(name)) {
        let concept = &lexicon[mention.meaning];
        let typed = &text[mention.range];
        let is_covered = TOPICS.iter().any(|topic| topic.cue.is_in(typed));
        if matches!(concept.kind, Kind::Symptom | Kind::Condition) && !is_covered {
            let mut label_words = vec![typed.to_owned(), concept.name.clone()];
            label_words.extend(concept.korean.clone());
            topics.push(Topic {
                name: typed.into(),
                label_words,
            });
        }
    }
    topics
}

fn other_terms(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for word in text.split(|letter: char| !letter.is_alphanumeric()) {
        if word.len() > 1 && !words("fillers").contains(word) {
            found.extend(terms(word));
        }
    }
    found.sort();
    found.dedup();
    found
}
