//! The spellings of an English entry: with other negations, and without contractions, apostrophes or articles.

/// What "not" at the start of an entry also stands for.
const NEGATIONS: [&str; 7] = [
    "isn't",
    "aren't",
    "doesn't",
    "don't",
    "won't",
    "hasn't",
    "no longer",
];

const CONTRACTIONS: [(&str, &str); 14] = [
    ("can't", "cannot"),
    ("can't", "can not"),
    ("can't", "unable to"),
    ("won't", "will not"),
    ("isn't", "is not"),
    ("aren't", "are not"),
    ("don't", "do not"),
    ("doesn't", "does not"),
    ("didn't", "did not"),
    ("hasn't", "has not"),
    ("haven't", "have not"),
    ("i'm", "i am"),
    ("he's", "he is"),
    ("it's", "it is"),
];

/// Without its apostrophe, each of these is another word.
const NEED_THE_APOSTROPHE: [&str; 4] = ["i'll", "i'd", "he'll", "one's"];

pub(super) fn spellings(entry: &str, articles: &[&str]) -> Vec<String> {
    let mut all = vec![entry.to_owned()];
    if let Some(rest) = entry.strip_prefix("not ") {
        all.extend(NEGATIONS.map(|negation| format!("{negation} {rest}")));
    }
    for (short, long) in CONTRACTIONS {
        if entry.contains(short) {
            all.push(entry.replace(short, long));
        }
    }
    let shorter: Vec<String> = all
        .iter()
        .filter_map(|spelling| without_articles(spelling, articles))
        .collect();
    all.extend(shorter);
    if !NEED_THE_APOSTROPHE.contains(&entry) {
        let contracted = all.iter().filter(|spelling| spelling.contains('\''));
        let bare: Vec<String> = contracted
            .map(|spelling| spelling.replace('\'', ""))
            .collect();
        all.extend(bare);
    }
    all
}

/// The entry without the articles inside it, if it has any. One at either end is part of its meaning.
fn without_articles(entry: &str, articles: &[&str]) -> Option<String> {
    let words: Vec<&str> = entry.split(' ').collect();
    let is_kept =
        |&(at, word): &(usize, &&str)| at == 0 || at == words.len() - 1 || !articles.contains(word);
    let kept: Vec<&str> = words
        .iter()
        .enumerate()
        .filter(is_kept)
        .map(|(_, word)| *word)
        .collect();
    (kept.len() < words.len() && !articles.contains(&words[0])).then(|| kept.join(" "))
}
