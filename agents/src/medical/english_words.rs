//! Where an English word begins and ends, and whether it is a common one.

pub(super) fn is_latin(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
}

/// Whether what follows `before` would go on with its last word, as the s of "it's" does.
pub(super) fn ends_inside_a_word(before: &str) -> bool {
    let before = before.strip_suffix('\'').unwrap_or(before);
    before.ends_with(is_latin)
}

/// The letters and digits that `after` begins with.
pub(super) fn rest_of_word(after: &str) -> &str {
    let end = after.find(|letter| !is_latin(letter));
    &after[..end.unwrap_or(after.len())]
}

/// Whether the tokenizer has one token for the word. Its vocabulary serves as a dictionary: a common
/// English word is one token, and a coined name is several.
pub(super) fn has_own_token(word: &str) -> bool {
    let tokenizer = tiktoken_rs::cl100k_base_singleton();
    tokenizer.encode_ordinary(&format!(" {word}")).len() == 1
}
