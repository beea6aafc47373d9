//! Chooses the sentences of a label that best answer a question.

use super::document::Document;
use super::question::{Question, Topic};
use super::sentences::{self, Sentence};
use super::tables::pattern;
use crate::assistants::text::is_hangul;

/// Sentences are added to a passage while it stays within this many characters.
const MAX_PASSAGE: usize = 520;

/// What a sentence scores for each topic, for having a phrase that answers the kind of question,
/// and for each such phrase (up to `MAX_PHRASES`) or other word of the question.
const TOPIC_SCORE: f64 = 6.0;
const ANSWER_SCORE: f64 = 2.5;
const WORD_SCORE: f64 = 1.0;
const MAX_PHRASES: usize = 3;

/// What the first sentence scores for its place. Labels begin a section with its summary.
const OPENING_SCORE: f64 = 3.0;

pub(super) struct Passage {
    pub section: &'static str,
    pub text: String,
    /// Whether it speaks of one of the question's topics.
    pub is_on_topic: bool,
    /// Whether it answers this kind of question, and is not only the nearest thing to an answer.
    pub is_of_kind: bool,
}

/// What a sentence must have in order to be quoted.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Topic,
    AnsweringPhrase,
    Nothing,
}

/// A passage on the question's topic if there is one, or else on its kind.
pub(super) fn choose(document: &Document, question: &Question) -> Option<Passage> {
    let kind = question.kind;
    for (section, need) in attempts(question) {
        let Some(text) = document.sections.get(section) else {
            continue;
        };
        let sentences = sentences::split(text);
        if let Some(best) = best_sentence(&sentences, question, need) {
            return Some(Passage {
                section,
                text: quote(&sentences[best.index..], best.focus),
                is_on_topic: best.is_on_topic,
                is_of_kind: need != Need::Nothing || kind.main_sections.contains(&section),
            });
        }
    }
    None
}

/// The sections to search in turn, each with what a sentence of it must have.
fn attempts(question: &Question) -> Vec<(&'static str, Need)> {
    let kind = question.kind;
    let mut attempts = Vec::new();
    let mut add = |sections: &[&'static str], need: Need| {
        attempts.extend(sections.iter().map(|&section| (section, need)));
    };
    // Where only a phrase shows that a sentence answers, as for stopping, a topic is not enough.
    let topic_is_enough = !kind.main_sections.is_empty() || kind.key == "pregnancy";
    if !question.topics.is_empty() && topic_is_enough {
        add(&kind.main_sections, Need::Topic);
        add(&kind.further_sections, Need::Topic);
    }
    add(&kind.main_sections, Need::Nothing);
    if kind.key != "pregnancy" {
        add(&kind.further_sections, Need::AnsweringPhrase);
    }
    // Where a label has no rule for stopping, its directions are what stands.
    if kind.key == "stopping" {
        add(&["dosage_and_administration"], Need::Nothing);
    }
    attempts
}

/// A sentence, by its index in its section, and how well it answers.
struct Scored {
    index: usize,
    score: f64,
    is_on_topic: bool,
    /// The byte of the sentence at which it answers.
    focus: usize,
}

fn best_sentence(sentences: &[Sentence], question: &Question, need: Need) -> Option<Scored> {
    let mut best: Option<Scored> = None;
    for (index, sentence) in sentences.iter().enumerate() {
        if let Some(scored) = score_sentence(index, sentence, question, need)
            && best.as_ref().is_none_or(|best| scored.score > best.score)
        {
            best = Some(scored);
        }
    }
    best
}

/// `None` if the sentence is boilerplate or lacks what is needed.
fn score_sentence(
    index: usize,
    sentence: &Sentence,
    question: &Question,
    need: Need,
) -> Option<Scored> {
    // Unlike full lower-casing, this keeps every byte in its place.
    let text = sentence.text.to_ascii_lowercase().replace('-', " ");
    if pattern("boilerplate").is_match(&text) {
        return None;
    }
    let heading = sentence.heading.to_lowercase();
    let mut topic_places = Vec::new();
    let mut score = OPENING_SCORE / (1.0 + index as f64 / 2.0);
    for topic in &question.topics {
        if let Some(place) = place_of(topic, &text) {
            topic_places.push(place);
            score += TOPIC_SCORE;
        } else if place_of(topic, &heading).is_some() {
            topic_places.push(0);
            score += TOPIC_SCORE / 2.0;
        }
    }
    let answer = question.kind.answer.regex();
    let phrases: Vec<_> = answer.find_iter(&text).take(MAX_PHRASES).collect();
    let is_fit = match need {
        Need::Topic => !topic_places.is_empty(),
        Need::AnsweringPhrase => !phrases.is_empty(),
        Need::Nothing => true,
    };
    if !is_fit {
        return None;
    }
    if !phrases.is_empty() {
        score += ANSWER_SCORE;
    }
    score += WORD_SCORE * phrases.len() as f64;
    for term in &question.terms {
        if word_start(&text, term).is_some() || word_start(&heading, term).is_some() {
            score += WORD_SCORE;
        }
    }
    let first_phrase = phrases.first().map_or(0, |phrase| phrase.start());
    Some(Scored {
        index,
        score,
        is_on_topic: !topic_places.is_empty(),
        focus: topic_places.first().copied().unwrap_or(first_phrase),
    })
}

fn place_of(topic: &Topic, text: &str) -> Option<usize> {
    topic
        .label_words
        .iter()
        .find_map(|word| word_start(text, word))
}

/// Where a word of `text` begins with `beginning`. Korean is also found within a word.
fn word_start(text: &str, beginning: &str) -> Option<usize> {
    let mut places = text.match_indices(beginning).map(|(at, _)| at);
    places.find(|&at| {
        beginning.starts_with(is_hangul) || !text[..at].ends_with(char::is_alphanumeric)
    })
}

/// The first sentence under its heading, and as many of the next as belong with it and fit.
fn quote(sentences: &[Sentence], focus: usize) -> String {
    let first = &sentences[0];
    let mut text = first.excerpt(focus);
    for next in &sentences[1..] {
        // A line that leads in to a list says nothing without its first item.
        let is_lead_in = text.ends_with(':');
        let belongs =
            next.heading == first.heading || (next.is_item && text.contains(&next.heading));
        let fits = text.chars().count() + next.text.chars().count() <= MAX_PASSAGE;
        // Some labels write a subheading as a plain paragraph.
        let is_subheading =
            !next.is_item && next.text.len() < 60 && next.text.ends_with(char::is_alphabetic);
        if is_subheading && !is_lead_in {
            break;
        }
        if repeats(&text, &next.text) {
            continue;
        }
        let is_next_subsection = next.subsection != first.subsection;
        if !belongs
            || is_next_subsection
            || pattern("boilerplate").is_match(&next.text.to_lowercase())
        {
            break;
        }
        if !fits && !is_lead_in {
            // Without the mark, a list that is cut would pass for whole.
            if next.is_item {
                text.push_str(" …");
            }
            break;
        }
        text.push_str(if text.ends_with(['.', ':', ';', ',']) {
            " "
        } else {
            "; "
        });
        text.push_str(&next.excerpt(0));
    }
    first.with_heading(&text)
}

/// A section's summary is repeated nearly word for word in its body.
fn repeats(passage: &str, sentence: &str) -> bool {
    let words: Vec<_> = sentence.split(' ').collect();
    let is_new = |word: &&&str| !passage.contains(word.trim_end_matches('.'));
    let new_words: Vec<_> = words.iter().filter(is_new).collect();
    // Two sentences that differ in a number or a "not" say different things.
    let differs = new_words
        .iter()
        .any(|word| word.contains(char::is_numeric) || **word == "not");
    words.len() >= 8 && new_words.len() <= 2 && !differs
}
