//! Finds the one drug or complaint that a misspelt word can stand for.

use strsim::osa_distance;
use unicode_normalization::UnicodeNormalization;

use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::{Id, Lexicon};
use crate::medical::table::listed;

/// From this many letters, a word may be two edits from the name, and not only one.
const LONG_LETTERS: usize = 9;
/// The same for Korean, where an edit changes one jamo, which is a letter within a syllable.
const LONG_SYLLABLES: usize = 5;
const MIN_SYLLABLES: usize = 3;

pub(super) fn nearest_english(lexicon: &Lexicon, word: &str) -> Option<Id> {
    let names = drug_names(lexicon)
        .filter(|(name, _)| name.is_ascii() && name.len() >= 5 && shares_an_end(word, name))
        .map(|(name, id)| (name.to_owned(), id));
    let max_edits = if word.len() >= LONG_LETTERS { 2 } else { 1 };
    let near = only_near_name(word, names, max_edits)?;

    // Different drugs often differ in their first sound, or in a consonant and a vowel:
    // lansoprazole and pantoprazole, nimodipine and nifedipine.
    let typed = consonants(word);
    let meant = consonants(&near.name);
    let starts_alike = typed.first() == meant.first();
    let replaces_consonant = typed.len() == meant.len() && sorted(&typed) != sorted(&meant);
    let is_slip = match near.edits {
        1 => starts_alike || word.len() >= LONG_LETTERS,
        _ => starts_alike && !replaces_consonant,
    };
    is_slip.then_some(near.id)
}

pub(super) fn nearest_korean(lexicon: &Lexicon, word: &str) -> Option<Id> {
    let syllables = word.chars().count();
    if syllables < MIN_SYLLABLES {
        return None;
    }
    // Names such as 수면제 and 감기약 are made of everyday words, and are near 수면에 and 감기야.
    let names = drug_names(lexicon)
        .filter(|(name, _)| name.starts_with(is_hangul) && !name.ends_with(['제', '약']))
        .filter(|(name, _)| name.chars().count() >= MIN_SYLLABLES)
        .map(|(name, id)| (name.nfd().collect(), id));
    let jamo: String = word.nfd().collect();
    let max_edits = if syllables >= LONG_SYLLABLES { 2 } else { 1 };
    only_near_name(&jamo, names, max_edits).map(|near| near.id)
}

/// A built-in symptom or condition that is one edit from an English word.
pub(super) fn nearest_complaint(lexicon: &Lexicon, word: &str) -> Option<Id> {
    let names = lexicon.words().filter(|&(name, id)| {
        let concept = &lexicon[id];
        matches!(concept.kind, Kind::Symptom | Kind::Condition)
            && concept.is_built_in()
            && name.get(..2) == word.get(..2)
    });
    let names = names.map(|(name, id)| (name.to_owned(), id));
    only_near_name(word, names, 1).map(|near| near.id)
}

/// A quick test that spares most names the slow measure of distance. Both words are ASCII.
fn shares_an_end(word: &str, name: &str) -> bool {
    word[..1] == name[..1] || name.ends_with(&word[word.len() - 3..])
}

fn drug_names(lexicon: &Lexicon) -> impl Iterator<Item = (&str, Id)> {
    lexicon
        .words()
        .filter(|&(name, id)| lexicon[id].kind == Kind::Medication && !name.contains(' '))
}

struct Near {
    name: String,
    id: Id,
    edits: usize,
}

/// The nearest name within `max_edits`, unless another drug's name is about as near.
fn only_near_name(
    word: &str,
    names: impl Iterator<Item = (String, Id)>,
    max_edits: usize,
) -> Option<Near> {
    let length = word.chars().count();
    let mut nearby = Vec::new();
    for (name, id) in names {
        if name.chars().count().abs_diff(length) > max_edits + 1 {
            continue;
        }
        let edits = osa_distance(word, &name);
        if edits <= max_edits + 1 && !listed("everyday", &name) {
            nearby.push(Near { name, id, edits });
        }
    }
    nearby.sort_by(|a, b| (a.edits, &a.name).cmp(&(b.edits, &b.name)));

    let mut nearby = nearby.into_iter();
    let best = nearby.next().filter(|best| best.edits <= max_edits)?;
    // People mostly get the start of a name right, so a rival with that start is in doubt even
    // if it is one edit further.
    let start: String = word.chars().take(4).collect();
    let has_rival = nearby.filter(|other| other.id != best.id).any(|other| {
        other.edits == best.edits
            || (other.edits == best.edits + 1 && other.name.starts_with(&start))
    });
    (!has_rival).then_some(best)
}

/// A word's consonants, with one letter for those that can sound alike, and none doubled.
fn consonants(word: &str) -> Vec<char> {
    let mut letters: Vec<char> = word.replace("ph", "f").chars().collect();
    letters.dedup();
    let mut sounds = Vec::new();
    for letter in letters {
        match letter {
            'a' | 'e' | 'i' | 'o' | 'u' | 'y' | 'h' => {}
            'c' | 'k' | 's' | 'x' | 'z' => sounds.push('s'),
            'm' | 'n' => sounds.push('n'),
            _ => sounds.push(letter),
        }
    }
    sounds
}

fn sorted(sounds: &[char]) -> Vec<char> {
    let mut sounds = sounds.to_vec();
    sounds.sort_unstable();
    sounds
}
