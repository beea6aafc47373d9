//! The names of ingredients and products, as labels write them and as people do.

use super::tables::{KOREAN_INGREDIENTS, words};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::english_words::has_own_token;
use crate::medical::knowledge::{Lexicon, fold};

/// Korean words are matched within longer ones, so a shorter name would be found by chance.
const MIN_SYLLABLES: usize = 3;

pub(super) fn without_brackets(text: &str) -> String {
    let mut depth = 0_usize;
    let mut outside = String::new();
    for letter in text.chars() {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ if letter.is_control() => outside.push(' '),
            _ if depth == 0 => outside.push(letter),
            _ => {}
        }
    }
    outside.trim().into()
}

/// The ingredients in a generic name such as "alphazine, betamol and gammex".
pub(super) fn split_generic(name: &str) -> Vec<String> {
    let mut name = without_brackets(name).to_lowercase();
    for joint in [" and ", " with ", " in "] {
        name = name.replace(joint, ",");
    }
    let parts = name.split([',', '/', '+', ';']).map(bare);
    parts.filter(|part| !part.is_empty()).collect()
}

/// An ingredient's name without its salt, its form and its strength. Empty if that leaves nothing.
pub(super) fn bare(written: &str) -> String {
    let written = without_brackets(written);
    if written.contains(is_hangul) {
        return bare_korean(&written);
    }
    let folded = fold(without_biosimilar_suffix(&written));
    let is_form =
        |word: &str| words("forms").contains(word) || word.ends_with('%') || word.ends_with("mg");
    let mut kept: Vec<_> = folded.split(' ').filter(|word| !is_form(word)).collect();
    while let [first, .., last] = kept[..]
        && words("salts").contains(last)
        && !words("ions").contains(first)
    {
        kept.pop();
    }
    kept.join(" ")
}

/// FDA adds four letters to the name of a biological product, as in adalimumab-aacf.
fn without_biosimilar_suffix(name: &str) -> &str {
    let Some((base, suffix)) = name.rsplit_once('-') else {
        return name;
    };
    let lowercase = base.to_lowercase();
    let endings = ["mab", "cept", "stim", "ase", "alfa", "tan", "glargine"];
    if suffix.len() == 4 && endings.iter().any(|ending| lowercase.ends_with(ending)) {
        base
    } else {
        name
    }
}

fn bare_korean(written: &str) -> String {
    let joined = fold(written).replace(' ', "");
    // What follows a number is a strength, as in 피리독신염산염97%과립.
    let mut name = without_strength(&joined);
    let is_enough =
        |rest: &str| syllables(rest) >= MIN_SYLLABLES && !words("korean_ions").contains(rest);
    if let Some(prefix) = longest(words("korean_prefixes"), |prefix| name.starts_with(prefix))
        && is_enough(&name[prefix.len()..])
    {
        name = &name[prefix.len()..];
    }
    while let Some(salt) = longest(words("korean_salts"), |salt| name.ends_with(salt))
        && is_enough(&name[..name.len() - salt.len()])
    {
        name = &name[..name.len() - salt.len()];
    }
    name.into()
}

/// Cuts a Korean name at its last number, if a unit or nothing follows that.
fn without_strength(name: &str) -> &str {
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let Some(last_digit) = name.rfind(|letter: char| letter.is_ascii_digit()) else {
        return name;
    };
    let unit = &name[last_digit + 1..];
    let units = [
        "%",
        "밀리",
        "마이크로",
        "그램",
        "그람",
        "배산",
        "mg",
        "g",
        "ml",
        "iu",
    ];
    let rest = name[..last_digit].trim_end_matches(is_numeric);
    let is_strength = units.iter().any(|known| unit.starts_with(known))
        || (unit.is_empty()
            && longest(words("korean_forms"), |form| rest.ends_with(form)).is_some());
    if is_strength && !rest.is_empty() {
        rest
    } else {
        name
    }
}

fn longest<'a>(
    words: impl IntoIterator<Item = &'a &'a str>,
    fits: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let fitting = words.into_iter().filter(|word| fits(word));
    fitting.max_by_key(|word| word.len()).copied()
}

fn syllables(name: &str) -> usize {
    name.chars().filter(|&letter| is_hangul(letter)).count()
}

/// The name under which an ingredient's labels are filed. It is the same for all its salts, and for
/// all the names that the lexicon has for it.
pub(super) fn key(lexicon: &Lexicon, written: &str) -> String {
    let name = bare(written);
    let name = KOREAN_INGREDIENTS
        .get(name.as_str())
        .map_or(name.as_str(), |english| english);
    match lexicon.find(name).map(|id| &lexicon[id]) {
        Some(known) if known.kind == Kind::Medication && known.ingredients.is_empty() => {
            bare(&known.name)
        }
        _ => name.into(),
    }
}

/// The salts in a text, such as "succinate".
pub(super) fn salts(text: &str) -> Vec<&'static str> {
    let mut found = Vec::new();
    for word in fold(text).split([' ', ',']) {
        let word = match word {
            "hcl" => "hydrochloride",
            "hbr" => "hydrobromide",
            other => other,
        };
        found.extend(words("salts").get(word));
    }
    found
}

/// The names by which people call a Korean product, the fullest first: as registered, without its
/// strength, and without its form. One row may register several products.
pub(super) fn korean_product_names(registered: &str) -> Vec<String> {
    let mut names = Vec::new();
    for product in without_brackets(registered).split(',') {
        let full = fold(product).replace(' ', "");
        let with_form = without_strength(&full);
        let form = longest(words("korean_forms"), |form| with_form.ends_with(form));
        let stem = &with_form[..with_form.len() - form.map_or(0, str::len)];
        for name in [full.as_str(), with_form, stem] {
            if syllables(name) >= 2 && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}

/// Whether a name could be met in a message that is not about the product.
pub(super) fn is_everyday(name: &str) -> bool {
    if name.contains(is_hangul) {
        return is_everyday_korean(name);
    }
    name.split(' ').all(is_everyday_english)
}

fn is_everyday_korean(name: &str) -> bool {
    if syllables(name) < MIN_SYLLABLES || words("descriptive").contains(name) {
        return true;
    }
    let begins_like_speech = || {
        words("korean_beginnings")
            .iter()
            .any(|word| name.starts_with(word))
    };
    let ends_like_speech = || {
        words("korean_endings")
            .iter()
            .any(|word| name.ends_with(word))
    };
    name.chars().count() == MIN_SYLLABLES && (begins_like_speech() || ends_like_speech())
}

fn is_everyday_english(word: &str) -> bool {
    word.len() <= 3
        || !word.chars().all(char::is_alphabetic)
        || words("descriptive").contains(word)
        || has_own_token(word)
}
