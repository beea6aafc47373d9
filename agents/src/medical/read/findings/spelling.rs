//! Corrects the slips that a hurried writer makes in the words that matter most.

/// Only these are corrected. Without a dictionary, a longer list would turn ordinary words into alarms.
const KEY_WORDS: [&str; 24] = [
    "allergic",
    "anaphylaxis",
    "bleeding",
    "breathe",
    "breathing",
    "choking",
    "collapsed",
    "conscious",
    "diabetic",
    "dizzy",
    "overdose",
    "pregnant",
    "pressure",
    "seizure",
    "sentence",
    "slurred",
    "stomach",
    "suicide",
    "swallowed",
    "swollen",
    "tongue",
    "unconscious",
    "unresponsive",
    "vomiting",
];

/// The key word that `word` is one slip from, or else `word`.
pub(super) fn corrected(word: &str) -> &str {
    if word.len() < 6 || !word.is_ascii() {
        return word;
    }
    KEY_WORDS
        .into_iter()
        .find(|key| is_a_slip_for(word, key))
        .unwrap_or(word)
}

fn is_a_slip_for(word: &str, key: &str) -> bool {
    let consonants = |word: &str| -> Vec<u8> {
        word.bytes()
            .filter(|letter| !b"aeiou".contains(letter))
            .collect()
    };
    // Another ending is another form of the word: "breath", "breathed".
    if word[..1] != key[..1]
        || word.starts_with(key)
        || key.starts_with(word)
        || strsim::osa_distance(word, key) > 2
    {
        return false;
    }
    // A changed consonant mostly gives another word: "cooking", "blending".
    let has_the_consonants = consonants(word) == consonants(key);
    has_the_consonants || (word.len() != key.len() && strsim::osa_distance(word, key) == 1)
}

#[test]
fn slips_are_corrected_and_other_words_are_not() {
    for (slip, word) in [
        ("brething", "breathing"),
        ("siezure", "seizure"),
        ("tounge", "tongue"),
        ("chocking", "choking"),
    ] {
        assert_eq!(corrected(slip), word);
    }
    for word in [
        "cooking", "blending", "breaking", "breath", "pleasure", "checking",
    ] {
        assert_eq!(corrected(word), word);
    }
}
