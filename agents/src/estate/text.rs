//! A message made ready for matching, and the vocabulary that is matched against it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::assistants::text::{is_hangul, table};

pub(super) struct Text {
    /// Lower case, single spaces, and no compatibility characters: `㎡` is `m2`.
    pub spaced: String,
    /// The same without spaces, which Korean typists leave out at will.
    pub joined: String,
}

pub(super) struct Phrasing {
    pattern: Regex,
    korean: bool,
}

impl Phrasing {
    pub(super) fn new(pattern: &str) -> Self {
        let korean = pattern.contains(is_hangul);
        // ASCII classes compile many times faster, and every process compiles them anew.
        let pattern = if korean {
            pattern.into()
        } else {
            format!(r"(?-u:\b)(?:{})", pattern.replace(r"\w", "[a-z]"))
        };
        Self {
            pattern: Regex::new(&pattern).expect("a test compiles every phrasing"),
            korean,
        }
    }

    pub(super) fn is_in(&self, text: &Text) -> bool {
        self.pattern.is_match(if self.korean {
            &text.joined
        } else {
            &text.spaced
        })
    }
}

static WORDS: LazyLock<HashMap<&str, [Phrasing; 2]>> = LazyLock::new(|| {
    let class = |cells: Vec<&'static str>| {
        (
            cells[0],
            [
                Phrasing::new(cells[1]),
                Phrasing::new(&format!(r"(?:{})(?:(?-u:\b)|$)", cells[2])),
            ],
        )
    };
    table(include_str!("words.tsv")).map(class).collect()
});

impl Text {
    pub(super) fn new(message: &str) -> Self {
        let visible: String = message
            .nfkc()
            .filter(|c| !matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}'))
            .collect();
        let spaced = visible
            .to_lowercase()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Self {
            joined: spaced.replace(' ', ""),
            spaced,
        }
    }

    /// Whether it has a word of a class in `words.tsv`.
    pub(super) fn has(&self, class: &str) -> bool {
        WORDS[class].iter().any(|phrasing| phrasing.is_in(self))
    }

    pub(super) fn has_any(&self, classes: &[&str]) -> bool {
        classes.iter().any(|class| self.has(class))
    }

    /// Of the alternatives that it names, the last that is not followed by "not that".
    pub(super) fn choice<T: Copy>(&self, alternatives: &[(&str, T)]) -> Option<T> {
        let mut found = Vec::new();
        for &(class, value) in alternatives {
            let [korean, english] = &WORDS[class];
            let korean = korean
                .pattern
                .find_iter(&self.joined)
                .filter(|word| !is_rejected(&self.joined[word.end()..]));
            let english = english
                .pattern
                .find_iter(&self.spaced)
                .filter(|word| !is_rejected_in_english(&self.spaced[..word.start()]));
            // Of two words that end together, as 전세 and 반전세 do, the longer counts.
            found.extend(
                korean
                    .chain(english)
                    .map(|word| ((word.end(), word.len()), value)),
            );
        }
        found
            .into_iter()
            .max_by_key(|(position, _)| *position)
            .map(|(_, value)| value)
    }

    /// Whether it points to earlier results. 전에 and 이전 do so only when no noun leads up to them.
    pub(super) fn refers_back(&self) -> bool {
        static BEFORE: LazyLock<Regex> = LazyLock::new(|| {
            let opening =
                r"(?:^|그럼 ?|근데 ?|그 |좀 |조금 |[.?!,] )(?:이?전에|이전 ?(?:의|거|것))";
            let results = r"(?:이?전에|이전) ?(?:결과|검색|조회|분석|자료|데이터|찾|봤|보여|알려|말한|물어|나온|본 )";
            Regex::new(&format!("{opening}|{results}")).expect("valid")
        });
        self.has("earlier") || BEFORE.is_match(&self.spaced)
    }
}

/// Whether the words after something say "not that".
pub(super) fn is_rejected(after: &str) -> bool {
    let after = after.trim_start_matches([' ', '은', '는', '이', '가', '을', '를']);
    [
        "말고",
        "말구",
        "아니고",
        "아니라",
        "빼고",
        "빼줘",
        "대신",
        "제외",
        "됐고",
    ]
    .iter()
    .any(|word| after.starts_with(word))
}

pub(super) fn is_rejected_in_english(before: &str) -> bool {
    ["not", "instead of", "rather than", "except"]
        .iter()
        .any(|word| before.trim_end().ends_with(word))
}
