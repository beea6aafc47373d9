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
    if asking.is_none() && !is_keywords(message) {
        return None;
    }
    let range = asking.unwrap_or(0..message.len());
    let text = respell(&without_names(message, range.clone(), subjects));
    let is_asked = |subject: &Subject<'_>| {
        subject
            .places
            .iter()
            .any(|place| range.contains(&place.start))
    };
    let asked_count = subjects.iter().filter(|subject| is_asked(subject)).count();
    let named = subjects.iter().position(is_asked);
    let implied = subjects
        .iter()
        .position(|subject| subject.places.is_empty());
    // `None` if every subject is named, but outside the part that asks.
    let subject = named.or(implied);

    let cued = match CUES.iter().find(|(_, cue)| cue.is_in(&text)) {
        Some((key, _)) => *key,
        None if subject.is_none() => return None,
        None => kind_without_cue(lexicon, &text, asked_count)?,
    };
    let is_about_a_pair = asked_count > 1 && pattern("with_another").is_match(&text);
    let names_a_condition = || names_any(Kind::Condition, lexicon, message);
    // "Together" and "permission" are no kinds. What they ask depends on what else is named.
    let key = match cued {
        "side_effects" | "how_to_take" | "warnings" | "contraindications" if is_about_a_pair => {
            "interactions"
        }
        "together" | "permission" if subjects.len() > 1 => "interactions",
        "permission" if is_for_a_complaint(lexicon, &text) => "use",
        "together" if names_a_condition() => "contraindications",
        "together" => "interactions",
        "permission" => "contraindications",
        other => other,
    };

    let mut question = Question {
        kind: question_kind(key),
        subject: subject.unwrap_or(subjects.len() - 1),
        topics: topics(lexicon, &text, korean),
        terms: other_terms(&text),
    };
    if key == "contraindications" && question.topics.is_empty() && names_a_condition() {
        // The condition is often stated before the question.
        let whole = without_names(message, 0..message.len(), subjects);
        question.topics = topics(lexicon, &whole, korean);
    }
    if subject.is_none() && !question.refers_back(&text) {
        return None;
    }
    Some(question)
}

impl Question {
    pub(super) fn topic_names(&self) -> impl Iterator<Item = &str> {
        self.topics.iter().map(|topic| topic.name.as_str())
    }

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

fn is_keywords(message: &str) -> bool {
    message.split_whitespace().count() <= MAX_KEYWORDS
        && pattern("keywords").is_match(message)
        && !pattern("narrates").is_match(message)
}

/// The kind of a question that names `drug_count` drugs and has no cue.
fn kind_without_cue(lexicon: &Lexicon, text: &str, drug_count: usize) -> Option<&'static str> {
    if drug_count > 1 {
        Some("together")
    } else if is_for_a_complaint(lexicon, text) {
        Some("use")
    } else if names_a_complaint(lexicon, text) {
        Some("side_effects")
    } else if pattern("about_a_person").is_match(text) {
        // "I'm on alphazine, so what now?" is not about the drug.
        None
    } else if text.starts_with("x and ") || text.contains(" and x") {
        Some("together")
    } else {
        Some("use")
    }
}

fn is_for_a_complaint(lexicon: &Lexicon, text: &str) -> bool {
    pattern("for_a_complaint").is_match(text) && names_a_complaint(lexicon, text)
}

fn names_a_complaint(lexicon: &Lexicon, text: &str) -> bool {
    names_any(Kind::Symptom, lexicon, text) || names_any(Kind::Condition, lexicon, text)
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

/// Mends cue words that have one letter wrong.
fn respell(text: &str) -> String {
    let cue_words = words("cue_words");
    let mut mended = String::new();
    for piece in text.split_inclusive(|letter: char| !letter.is_ascii_alphabetic()) {
        let word = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        let mut right = word;
        if word.len() >= 6 && !cue_words.contains(word) {
            let near = cue_words
                .iter()
                .filter(|cue| strsim::osa_distance(cue, word) == 1);
            right = near.min().unwrap_or(&word);
        }
        mended.push_str(right);
        mended.push_str(&piece[word.len()..]);
    }
    mended
}

/// Whether the text names a concept of this kind.
fn names_any(kind: Kind, lexicon: &Lexicon, text: &str) -> bool {
    let found = mentions::find(text, |name| lexicon.find(name));
    found
        .iter()
        .any(|mention| lexicon[mention.meaning].kind == kind)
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
