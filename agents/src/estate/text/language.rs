//! The languages that the assistant speaks, and choosing between their wordings.

use serde::{Deserialize, Serialize};

use crate::assistants::text::is_hangul;

/// Formats the Korean or the English text.
macro_rules! say {
    ($language:expr, $korean:literal, $english:literal $(,)?) => {
        match $language {
            $crate::estate::text::Language::Korean => format!($korean),
            $crate::estate::text::Language::English => format!($english),
        }
    };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) enum Language {
    #[default]
    Korean,
    English,
}

impl Language {
    /// English may hold a Korean term, and Korean an English one, so the letters are weighed.
    pub(in crate::estate) fn of(letters: impl Iterator<Item = char>) -> Self {
        /// A Hangul syllable says about as much as this many Latin letters.
        const SYLLABLE: usize = 3;
        let mut latin = 0;
        let mut hangul = 0;
        for letter in letters {
            latin += usize::from(letter.is_ascii_alphabetic());
            hangul += usize::from(is_hangul(letter));
        }
        if latin > SYLLABLE * hangul {
            Self::English
        } else {
            Self::Korean
        }
    }

    /// Chooses between two values that need no formatting.
    pub(in crate::estate) fn pick<T>(self, korean: T, english: T) -> T {
        match self {
            Self::Korean => korean,
            Self::English => english,
        }
    }
}
