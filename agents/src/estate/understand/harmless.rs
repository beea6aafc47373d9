//! Telling ordinary phrasing from words that mean something, by `harmless.txt` and Korean morphology.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::lexicon::pattern;
use super::spelling::{compose, decompose};

/// No word of the list is longer than this many syllables.
const LONGEST: usize = 6;

#[derive(Default)]
struct Vocabulary {
    endings: HashSet<&'static str>,
    words: HashSet<String>,
    english: HashSet<&'static str>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::default();
    for line in include_str!("harmless.txt").lines() {
        let mut words = line.split(' ');
        match words.next() {
            Some("ending") => vocabulary.endings.extend(words),
            Some("word") => vocabulary.words.extend(words.map(String::from)),
            Some("verb") => vocabulary.words.extend(words.flat_map(forms)),
            Some("english") => vocabulary.english.extend(words),
            _ => {}
        }
    }
    vocabulary
});

/// A stem, and the forms in which an ending has fused with its last syllable.
fn forms(stem: &str) -> Vec<String> {
    // Positions in Unicode's order of final consonants and of vowels.
    const FINALS: [u32; 4] = [4, 8, 16, 17]; // ㄴ ㄹ ㅁ ㅂ
    const PAST: [u32; 3] = [0, 19, 20]; // none, ㅅ (a common slip), ㅆ
    const RIEUL: u32 = 8;
    const CONTRACTIONS: [(u32, u32); 5] = [(8, 9), (13, 14), (20, 6), (11, 10), (18, 4)]; // ㅗㅘ ㅜㅝ ㅣㅕ ㅚㅙ ㅡㅓ

    let mut forms = vec![stem.to_owned()];
    let Some((at, last)) = stem.char_indices().last() else {
        return forms;
    };
    let Some([initial, vowel, ending @ (0 | RIEUL)]) = decompose(last) else {
        return forms;
    };
    let mut add = |vowel, ending| {
        forms.push(format!(
            "{}{}",
            &stem[..at],
            compose([initial, vowel, ending])
        ))
    };
    for ending in FINALS {
        add(vowel, ending);
    }
    if ending == 0 {
        let contracted = CONTRACTIONS.iter().find(|(plain, _)| *plain == vowel);
        let vowel = match contracted {
            Some((_, contracted)) => *contracted,
            None if last == '하' => 1, // 해
            None => vowel,
        };
        for ending in PAST {
            add(vowel, ending);
        }
    }
    forms
}

/// Whether a run of Hangul is made of harmless words and their endings.
///
/// If it is `attached` to something that has been read, it may begin with that thing's endings.
pub(super) fn is_korean(run: &str, attached: bool) -> bool {
    let starts: Vec<_> = run
        .char_indices()
        .map(|(at, _)| at)
        .chain([run.len()])
        .collect();
    // For each syllable, the fewest one-syllable words with which the text before it can be read.
    let mut cost = vec![None; starts.len()];
    cost[0] = Some(0);
    for from in 0..starts.len() {
        let Some(so_far) = cost[from] else { continue };
        for to in from + 1..starts.len().min(from + LONGEST + 1) {
            let piece = &run[starts[from]..starts[to]];
            let added = if (from > 0 || attached) && VOCABULARY.endings.contains(piece) {
                0
            } else if VOCABULARY.words.contains(piece) {
                usize::from(to == from + 1)
            } else {
                continue;
            };
            cost[to] = Some(cost[to].unwrap_or(usize::MAX).min(so_far + added));
        }
    }
    // Nearly any name can be cut into one-syllable words, so only so many are believed.
    let allowed = starts.len() / 2;
    cost[starts.len() - 1].is_some_and(|cost| cost <= allowed)
        || pattern("exclamation").is_match(run)
}

/// Whether the text begins with a whole word of two syllables or more, and is harmless to its end.
pub(super) fn is_phrase(run: &str) -> bool {
    let mut ends = run
        .char_indices()
        .skip(2)
        .map(|(at, _)| at)
        .chain([run.len()]);
    run.chars().count() > 1
        && ends.any(|end| VOCABULARY.words.contains(&run[..end]))
        && is_korean(run, false)
}

pub(super) fn is_english(word: &str) -> bool {
    let is_listed = |stem: &str| {
        VOCABULARY.english.contains(stem) || VOCABULARY.english.contains(&*format!("{stem}e"))
    };
    let stems = ["s", "es", "ed", "ing", "ly"].map(|ending| word.strip_suffix(ending));
    // One slip in a long word is forgiven.
    let is_slip = |listed: &&str| word.len() > 5 && strsim::osa_distance(word, listed) == 1;
    VOCABULARY.english.contains(word)
        || stems
            .into_iter()
            .flatten()
            .any(|stem| stem.len() > 1 && is_listed(stem))
        || VOCABULARY.english.iter().any(is_slip)
}
