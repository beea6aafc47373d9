//! Takes a Hangul syllable apart into its letters, the jamo, and puts it together again.
//!
//! A jamo is given by its position in Unicode's order. Only those that some rule needs have a name.

use crate::assistants::text::is_hangul;

const VOWELS: u32 = 21;
/// With one for a syllable that has none.
const FINAL_CONSONANTS: u32 = 28;

pub(super) mod initial {
    pub(in crate::medical) const RIEUL: u32 = 5;
    pub(in crate::medical) const HIEUH: u32 = 18;
}

pub(super) mod vowel {
    pub(in crate::medical) const A: u32 = 0;
    pub(in crate::medical) const AE: u32 = 1;
    pub(in crate::medical) const YA: u32 = 2;
    pub(in crate::medical) const EO: u32 = 4;
    pub(in crate::medical) const E: u32 = 5;
    pub(in crate::medical) const YEO: u32 = 6;
    pub(in crate::medical) const O: u32 = 8;
    pub(in crate::medical) const WA: u32 = 9;
    pub(in crate::medical) const WAE: u32 = 10;
    pub(in crate::medical) const OE: u32 = 11;
    pub(in crate::medical) const U: u32 = 13;
    pub(in crate::medical) const WO: u32 = 14;
    pub(in crate::medical) const EU: u32 = 18;
    pub(in crate::medical) const I: u32 = 20;
}

pub(super) mod final_consonant {
    pub(in crate::medical) const NONE: u32 = 0;
    pub(in crate::medical) const GIYEOK: u32 = 1;
    pub(in crate::medical) const NIEUN: u32 = 4;
    pub(in crate::medical) const DIGEUT: u32 = 7;
    pub(in crate::medical) const RIEUL: u32 = 8;
    pub(in crate::medical) const MIEUM: u32 = 16;
    pub(in crate::medical) const BIEUP: u32 = 17;
    pub(in crate::medical) const SIOS: u32 = 19;
    pub(in crate::medical) const SSANGSIOS: u32 = 20;
    pub(in crate::medical) const IEUNG: u32 = 21;
    pub(in crate::medical) const HIEUH: u32 = 27;
}

#[derive(Clone, Copy)]
pub(super) struct Syllable {
    pub initial: u32,
    pub vowel: u32,
    /// The final consonant.
    pub last: u32,
}

impl Syllable {
    /// `None` if the letter is no Hangul syllable.
    pub(super) fn of(letter: char) -> Option<Self> {
        if !is_hangul(letter) {
            return None;
        }
        let index = letter as u32 - '가' as u32;
        Some(Self {
            initial: index / (VOWELS * FINAL_CONSONANTS),
            vowel: index / FINAL_CONSONANTS % VOWELS,
            last: index % FINAL_CONSONANTS,
        })
    }

    /// The syllable with the same initial, and this vowel and final consonant.
    pub(super) fn with(self, vowel: u32, last: u32) -> char {
        let index = (self.initial * VOWELS + vowel) * FINAL_CONSONANTS + last;
        char::from_u32('가' as u32 + index).expect("the jamo are in range")
    }

    pub(super) fn ending_in(self, last: u32) -> char {
        self.with(self.vowel, last)
    }

    /// Whether endings take 아 after it, and not 어.
    pub(super) fn is_bright(self) -> bool {
        matches!(self.vowel, vowel::A | vowel::YA | vowel::O)
    }
}
