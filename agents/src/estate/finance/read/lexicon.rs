//! The words of `words.tsv`, and where a message has them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use crate::assistants::text::{is_hangul, table};
use crate::estate::text::folded_letters;

/// A row of `words.tsv`. Those up to `NoLabel` are labels, and the rest are cues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Class {
    Deposit,
    OwnDeposit,
    Value,
    Home,
    Lien,
    Balance,
    Prior,
    Tenant,
    Seizure,
    Claim,
    Loan,
    JeonseLoan,
    OtherDebt,
    YearlyIncome,
    MonthlyIncome,
    Income,
    Cash,
    Rent,
    Other,
    MovingIn,
    Buying,
    Borrowing,
    NoLabel,

    Risk,
    Worry,
    Limit,
    Payment,
    Definition,
    Bound,
    Suppose,
    ThatPrice,
    OtherHome,
    Ignore,

    None,
    Release,
    Keep,
    Unsure,
    Mistaken,
    Remains,
    More,
    Total,
    Instead,
    Up,
    Down,
    Each,
    Half,
    Part,
    Monthly,
    Owner,
    OwnLoan,

    Rate,
    Share,
    Mortgage,
    Jeonse,
    LevelPayments,
    EqualPrincipal,
    InterestOnly,
    NoHome,
    FirstHome,
    OwnsHome,
    Programme,
    Provinces,
    Harmless,
}

impl Class {
    pub(super) fn is_label(self) -> bool {
        self <= Self::NoLabel
    }

    /// For a verb, the noun that names the same sum.
    fn noun(self) -> Option<Self> {
        match self {
            Self::MovingIn => Some(Self::Deposit),
            Self::Buying => Some(Self::Value),
            Self::Borrowing => Some(Self::Loan),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub class: Class,
    pub span: Range<usize>,
    pub english: bool,
    pub verb: bool,
}

struct Row {
    class: Class,
    korean: Regex,
    english: Regex,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the tests compile every phrasing");
    let row = |cells: Vec<&str>| Row {
        class: serde_json::from_value(cells[0].into()).expect("the tests read every class"),
        korean: compile(&cells[1].nfkc().collect::<String>()),
        english: compile(&format!(r"(?-u:\b)(?:{})(?-u:\b)", cells[2])),
    };
    table(include_str!("words.tsv")).map(row).collect()
});

/// A message in lower case and without compatibility characters, which remembers its original.
pub(super) struct Folded {
    pub text: String,
    /// For each byte of `text` and for its end, the offset in the message.
    origins: Vec<usize>,
}

impl Folded {
    pub(super) fn new(message: &str) -> Self {
        let mut text = String::new();
        let mut origins = Vec::new();
        for (letter, origin) in folded_letters(message) {
            match letter {
                '\n' => text.push(','),
                '’' => text.push('\''),
                _ if !letter.is_whitespace() => text.push(letter),
                _ if !text.ends_with(' ') => text.push(' '),
                _ => {}
            }
            origins.resize(text.len(), origin.start);
        }
        origins.push(message.len());
        Self { text, origins }
    }

    pub(super) fn original(&self, span: &Range<usize>) -> Range<usize> {
        self.origins[span.start]..self.origins[span.end]
    }
}

/// Every word of every class in folded text, by position and then longest first. Words may overlap.
pub(super) fn words(text: &str) -> Vec<Word> {
    let joined = text.replace(' ', "");
    let offsets: Vec<usize> = (0..text.len())
        .filter(|at| text.as_bytes()[*at] != b' ')
        .collect();
    let has_hangul = text.contains(|c: char| !c.is_ascii());
    let mut words = Vec::new();
    for row in ROWS.iter() {
        let class = row.class.noun().unwrap_or(row.class);
        let verb = class != row.class;
        for found in row.korean.find_iter(&joined).filter(|_| has_hangul) {
            let span = offsets[found.start()]..offsets[found.end() - 1] + 1;
            // The end of one word and the start of the next make no word: "근저당이 자꾸" has no 이자.
            let before = text[..span.start].trim_end_matches(['억', '천', '만', '원']);
            let starts_inside = before.ends_with(is_hangul);
            let after_first = text[span.clone()].chars().nth(1);
            if !(starts_inside && after_first == Some(' ')) {
                words.push(Word {
                    class,
                    span,
                    english: false,
                    verb,
                });
            }
        }
        words.extend(row.english.find_iter(text).map(|found| Word {
            class,
            span: found.range(),
            english: true,
            verb,
        }));
    }
    words.sort_by_key(|word| (word.span.start, std::cmp::Reverse(word.span.end)));
    words
}
