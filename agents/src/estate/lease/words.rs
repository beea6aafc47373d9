//! The classes of words in `words.tsv`, and text made ready to be matched against them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::assistants::text::table;
use crate::estate::text::{Language, folded_letters};

/// Stands for a pattern in a language that has no such words.
const NONE: &str = "-";

/// A pattern for each language. Each is compiled on first use, since most messages need few.
struct Class {
    patterns: [&'static str; 2],
    compiled: [OnceLock<Option<Regex>>; 2],
}

static CLASSES: LazyLock<HashMap<&str, Class>> = LazyLock::new(|| {
    let mut classes = HashMap::new();
    for cells in table(include_str!("words.tsv")) {
        let class = Class {
            patterns: [cells[1], cells[2]],
            compiled: Default::default(),
        };
        classes.insert(cells[0], class);
    }
    classes
});

fn column(language: Language) -> usize {
    language.pick(0, 1)
}

/// Replaces each `{class}` in a pattern by that class's pattern.
fn expand(pattern: &str, language: Language) -> String {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{([a-z_]+)\}").expect("valid"));
    let expanded = REFERENCE.replace_all(pattern, |name: &regex::Captures<'_>| {
        let inner = CLASSES[&name[1]].patterns[column(language)];
        format!("(?:{})", expand(inner, language))
    });
    expanded.into_owned()
}

/// Compiles a pattern of the tables. An English one begins at the start of a word.
pub(super) fn compile(pattern: &str, language: Language) -> Regex {
    let mut pattern = expand(pattern, language);
    if language == Language::English {
        // ASCII classes compile many times faster than Unicode's.
        pattern = format!(r"(?:^|\b)(?:{pattern})")
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[a-z]");
    }
    Regex::new(&pattern).expect("a test compiles every pattern")
}

/// Text in lower case. Korean has no spaces, which its typists leave out at will.
pub(super) struct Folded {
    pub text: String,
    pub language: Language,
}

impl Folded {
    pub(super) fn new(original: &str) -> Self {
        Self::with_offsets(original).0
    }

    /// Also gives the offset in `original` of each byte of the folded text, and of its end.
    pub(super) fn with_offsets(original: &str) -> (Self, Vec<usize>) {
        let language = Language::of(original.chars());
        let mut text = String::new();
        let mut offsets = Vec::new();
        for (letter, origin) in folded_letters(original) {
            if letter == '’' {
                text.push('\'');
            } else if !letter.is_whitespace() {
                text.push(letter);
            } else if language == Language::English && !text.is_empty() && !text.ends_with(' ') {
                text.push(' ');
            }
            offsets.resize(text.len(), origin.start);
        }
        offsets.push(original.len());
        (Self { text, language }, offsets)
    }

    fn regex(&self, class: &str) -> Option<&'static Regex> {
        let class = &CLASSES[class];
        let column = column(self.language);
        let pattern = class.patterns[column];
        class.compiled[column]
            .get_or_init(|| (pattern != NONE).then(|| compile(pattern, self.language)))
            .as_ref()
    }

    pub(super) fn has(&self, class: &str) -> bool {
        self.has_in(class, 0..self.text.len())
    }

    /// The same within a part of the text, whose ends match `^` and `$`.
    pub(super) fn has_in(&self, class: &str, part: Range<usize>) -> bool {
        self.regex(class)
            .is_some_and(|regex| regex.is_match(&self.text[part]))
    }

    /// Where the words of a class are, in order.
    pub(super) fn find(&self, class: &str) -> Vec<Range<usize>> {
        self.find_in(class, 0..self.text.len())
    }

    /// The same within a part of the text, whose ends match `^` and `$`.
    pub(super) fn find_in(&self, class: &str, part: Range<usize>) -> Vec<Range<usize>> {
        let Some(regex) = self.regex(class) else {
            return Vec::new();
        };
        regex
            .find_iter(&self.text[part.clone()])
            .map(|word| part.start + word.start()..part.start + word.end())
            .collect()
    }
}
