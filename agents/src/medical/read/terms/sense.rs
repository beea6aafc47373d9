//! Tells a word's medical sense from its everyday one: "a rash" from "a rash decision".
//!
//! Only words that have an everyday sense are doubted. They are listed in `words.tsv`, or are
//! common words that only an ontology brought in.

use std::ops::Range;

use super::{Text, vocabulary};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::{Id, Lexicon};
use crate::medical::table::{is, listed, pattern};

/// The places of set phrases, such as "tired of" and 열 받다, inside which nothing is a term.
pub(super) fn idioms(text: &Text) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    for name in ["idiom", "idiom_ko"] {
        for found in pattern(name).find_iter(&text.plain) {
            if !is("not_an_idiom", &text.plain[found.start()..]) {
                places.push(found.range());
            }
        }
    }
    places
}

/// Whether the lexicon's word at `range` names the concept `id` here.
pub(super) fn is_medical(lexicon: &Lexicon, text: &Text, range: &Range<usize>, id: Id) -> bool {
    let word = text.plain[range.clone()].replace('-', " ");
    let before = text.before(range);
    let after = text.after(range);
    if listed("ambiguous_ko", &word) {
        // It must be a word of its own: 치질, and not the end of 양치질.
        return !before.ends_with(is_hangul) && is("noun_end_ko", after);
    }
    if is_listed("habit_verbs", &word) {
        // "I drink on weekends", but not "I drink water".
        return is("habit_verb_before", before) && is("habit_verb_after", after);
    }
    if listed("ambiguous_adjectives", &word) {
        return !is_said_of_thing(before) && !qualifies_next_word(lexicon, before, after);
    }
    let is_common_ontology_word =
        !lexicon[id].is_built_in() && !word.contains(' ') && vocabulary::is_common(&word);
    // A disease's synonym that is a common word is mostly an acronym, such as SETTLE.
    let is_synonym = singular(&word) != singular(&lexicon[id].name);
    if is_common_ontology_word && is_synonym && lexicon[id].kind == Kind::Condition {
        return false;
    }
    if is_listed("ambiguous_nouns", &word) || is_common_ontology_word {
        let is_verb = is("verb_before", before) && is("object_after", after);
        return !is_verb
            && !is("of_thing_after", after)
            && !is_said_of_thing(before)
            && !qualifies_next_word(lexicon, before, after);
    }
    true
}

/// Whether an adjective or a participle that was derived from a symptom's name is said of a person.
pub(super) fn describes_person(lexicon: &Lexicon, text: &Text, range: &Range<usize>) -> bool {
    let before = text.before(range);
    let after = text.after(range);
    if !vocabulary::is_common(&text.plain[range.clone()]) {
        return !is_said_of_thing(before);
    }
    is("person_before", before)
        && !is("object_after", after)
        && !qualifies_next_word(lexicon, before, after)
}

/// "Traffic congestion", or "the coffee is weak".
fn is_said_of_thing(before: &str) -> bool {
    let found = pattern("subject_before").captures(before);
    found.is_some_and(|found| is_listed("things", &found["noun"]))
}

/// "Gas prices", or "hit the head office".
pub(super) fn is_before_thing(after: &str) -> bool {
    next_word(after).is_some_and(|word| is_listed("things", word))
}

fn next_word(after: &str) -> Option<&str> {
    let found = pattern("next_word").captures(after)?;
    Some(found.name("word")?.as_str())
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').unwrap_or(word)
}

/// Whether a list of `words.tsv` has the word or its singular.
fn is_listed(list: &str, word: &str) -> bool {
    listed(list, word) || listed(list, singular(word))
}

/// Whether the word only describes the noun after it, as in "a faint rash".
fn qualifies_next_word(lexicon: &Lexicon, before: &str, after: &str) -> bool {
    let Some(next) = next_word(after) else {
        return false;
    };
    if is_listed("things", next) {
        return true;
    }
    // After "he is" or "she just", the word is about the person, even if no full stop follows.
    if is("predicate_before", before) {
        return false;
    }
    if lexicon.find(next).is_some() || lexicon.find(singular(next)).is_some() {
        // Without an article, two terms in a row are a list that lacks its commas.
        return is("article_before", before);
    }
    let is_no_noun = listed("function_words", next) || is("verb_or_adverb", next);
    let is_clinical = is_listed("clinical_nouns", next);
    // A rare word may be a misspelling or jargon, and a missed symptom is the worse error.
    !is_no_noun && !is_clinical && vocabulary::is_common(next)
}
