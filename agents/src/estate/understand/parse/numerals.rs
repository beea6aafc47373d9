//! Small numbers as people spell them.

use crate::estate::text::number;

/// A number in digits or in a word.
pub(super) fn count(word: &str) -> Option<f64> {
    if let Some((tens, ones)) = word.split_once(['십', '열']) {
        return Some(10.0 * number(tens).unwrap_or(1.0) + count(ones).unwrap_or(0.0));
    }
    let spelled = [
        "한 one",
        "두 둘 two",
        "세 석 셋 쓰리 three",
        "네 넷 four",
        "다섯 파이브 five",
        "여섯 유 six",
        "일곱 seven",
        "여덟 eight",
        "아홉 nine",
        "시 텐 ten",
        "eleven",
        "twelve",
    ];
    let is_word = |names: &&str| names.split(' ').any(|name| name == word);
    match spelled.iter().position(is_word) {
        Some(position) => Some(position as f64 + 1.0),
        None if word == "fifteen" => Some(15.0),
        None if ["스무", "twenty"].contains(&word) => Some(20.0),
        None => number(word),
    }
}
