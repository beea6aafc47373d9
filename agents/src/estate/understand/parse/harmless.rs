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
    /// The forms of the verbs, which are among `words` too.
    verbs: HashSet<String>,
    auxiliaries: HashSet<String>,
    english: HashSet<&'static str>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::default();
    for line in include_str!("harmless.txt").lines() {
        let mut words = line.split(' ');
        match words.next() {
            Some("ending") => vocabulary.endings.extend(words),
            Some("word") => vocabulary.words.extend(words.map(String::from)),
            Some("verb") => vocabulary.verbs.extend(words.flat_map(forms)),
            Some("auxiliary") => vocabulary.auxiliaries.extend(words.flat_map(forms)),
            Some("english") => vocabulary.english.extend(words),
            _ => {}
        }
    }
    vocabulary.words.extend(vocabulary.verbs.iter().cloned());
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
    is_chain(run, attached)
        || pattern("exclamation").is_match(run)
        || without_flourish(run).is_some_and(|plain| is_chain(&plain, attached))
}

/// The run without the consonant that is added to a verb's ending in play, as in 줄랭 and 봐욥.
fn without_flourish(run: &str) -> Option<String> {
    const PLAYFUL: [u32; 4] = [16, 17, 19, 21]; // ㅁ ㅂ ㅅ ㅇ
    let (at, last) = run.char_indices().last()?;
    let [initial, vowel, ending] = decompose(last)?;
    let plain = format!("{}{}", &run[..at], compose([initial, vowel, 0]));
    (PLAYFUL.contains(&ending) && pattern("verb_ending").is_match(&plain)).then_some(plain)
}

fn is_chain(run: &str, attached: bool) -> bool {
    let starts: Vec<_> = run
        .char_indices()
        .map(|(at, _)| at)
        .chain([run.len()])
        .collect();
    // For each syllable, the fewest one-syllable words with which the text before it can be read.
    let mut cost = vec![None; starts.len()];
    cost[0] = Some(0);
    // For each syllable, whether a verb may end before it.
    let mut follows_verb = vec![false; starts.len()];
    follows_verb[0] = attached;
    for from in 0..starts.len() {
        let Some(so_far) = cost[from] else { continue };
        for to in from + 1..starts.len().min(from + LONGEST + 1) {
            let piece = &run[starts[from]..starts[to]];
            let is_ending = (from > 0 || attached) && VOCABULARY.endings.contains(piece);
            // Two syllables alone are too often a name, such as 한보.
            let is_auxiliary = follows_verb[from]
                && (attached || starts.len() > 3 || run.starts_with(['봐', '줘', '해']))
                && VOCABULARY.auxiliaries.contains(piece);
            follows_verb[to] |= is_auxiliary
                || VOCABULARY.verbs.contains(piece)
                || follows_verb[from] && ["아", "어", "고"].contains(&piece);
            let added = if is_ending || is_auxiliary {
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
    let stems = ["s", "es", "ed", "ing", "in", "ly"].map(|ending| word.strip_suffix(ending));
    // "planning" doubles a letter, and "sooo" draws one out.
    let is_doubled = |stem: &str| {
        let mut letters: Vec<_> = stem.chars().collect();
        letters.dedup();
        VOCABULARY.english.contains(&*String::from_iter(letters))
    };
    // One slip in a long word is forgiven.
    let is_slip = |listed: &&str| word.len() > 5 && strsim::osa_distance(word, listed) == 1;
    VOCABULARY.english.contains(word)
        || word.len() > 3 && is_doubled(word)
        || stems
            .into_iter()
            .flatten()
            .any(|stem| stem.len() > 1 && (is_listed(stem) || is_doubled(stem)))
        || VOCABULARY.english.iter().any(is_slip)
}
