//! The spellings of a Korean entry: a verb's conjugated stems, and a phrase with other particles.

use crate::medical::hangul::Syllable;
use crate::medical::hangul::final_consonant::{
    BIEUP, DIGEUT, HIEUH, MIEUM, NIEUN, NONE, RIEUL, SIOS, SSANGSIOS,
};
use crate::medical::hangul::initial;
use crate::medical::hangul::vowel::{A, AE, E, EO, EU, I, O, OE, U, WA, WAE, WO, YEO};

/// Whether the syllable carries the past tense, as 았, 했 and 졌 do.
pub(super) fn is_past(letter: char) -> bool {
    let ends_in_ssangsios = Syllable::of(letter).is_some_and(|found| found.last == SSANGSIOS);
    ends_in_ssangsios && !matches!(letter, '있' | '겠')
}

/// Whether the syllable can end a word that describes the next one, as in 파란 입술.
pub(super) fn is_attributive(letter: char) -> bool {
    Syllable::of(letter).is_some_and(|found| found.last == NIEUN)
}

/// Every way in which the entry can begin in a text, without spaces.
pub(super) fn spellings(entry: &str) -> Vec<String> {
    let (head, tail) = match entry.split_once(' ') {
        Some((head, tail)) if !matches!(head, "안" | "못") => (head, tail),
        _ => ("", entry),
    };
    let mut all = Vec::new();
    for head in with_other_particles(head) {
        all.extend(verb_forms(tail).iter().map(|tail| format!("{head}{tail}")));
    }
    all
}

fn with_other_particles(word: &str) -> Vec<String> {
    match word.strip_suffix(['이', '가', '을', '를']) {
        Some(noun) if !noun.is_empty() && !word.ends_with("다가") => {
            let topic = if word.ends_with(['이', '을']) {
                '은'
            } else {
                '는'
            };
            vec![
                word.into(),
                noun.into(),
                format!("{noun}도"),
                format!("{noun}{topic}"),
            ]
        }
        _ => vec![word.into()],
    }
}

/// The forms of the end of an entry. A negated verb also gets the longer negations: 안 뜨다 gives 뜨지 않다.
fn verb_forms(words: &str) -> Vec<String> {
    let joined = words.replace(' ', "");
    let Some(stem) = joined.strip_suffix('다').filter(|stem| !stem.is_empty()) else {
        return vec![joined];
    };
    let negated = words.strip_prefix("안 ").or(words.strip_prefix("못 "));
    let Some(verb) = negated.and_then(|verb| verb.strip_suffix('다')) else {
        return conjugate(stem);
    };
    let verb = verb.replace(' ', "");
    let mut forms = [
        conjugate(&format!("안{verb}")),
        conjugate(&format!("못{verb}")),
    ]
    .concat();
    for link in ["지", "질", "지를", "지도", "지가", "시지", "시질", "시지를"] {
        forms.extend(["않", "못"].map(|negation| format!("{verb}{link}{negation}")));
    }
    forms
}

/// The forms of a stem that endings follow. A regular verb also gets the irregular forms, which occur in no text.
fn conjugate(stem: &str) -> Vec<String> {
    let mut letters: Vec<char> = stem.chars().collect();
    let Some(end) = letters.pop().and_then(Syllable::of) else {
        return vec![stem.into()];
    };
    // A negation before the verb is no part of its stem.
    let is_negation = matches!(letters[..], ['안' | '못']);
    let before = match letters.last() {
        Some(&letter) if !is_negation => Syllable::of(letter),
        _ => None,
    };
    let mut ends = changed_ends(end, before);
    let front: String = letters.iter().collect();
    // One open syllable by itself, such as 나 or 차, begins too many other words.
    if front.is_empty() {
        ends.retain(|form| form.chars().count() > 1 || form.starts_with(is_past));
    }
    let mut forms: Vec<String> = ends.iter().map(|end| format!("{front}{end}")).collect();
    if front.is_empty() && end.last == NONE {
        forms.extend(followed_by(end.ending_in(NONE), "고는지다면며거게기어었"));
        forms.extend(followed_by(
            end.with(merged_vowel(end, None), NONE),
            "요서도버",
        ));
    } else {
        forms.push(stem.into());
    }
    // 르 doubles its consonant: 흐르다 gives 흘러.
    if let Some(before) = before
        && (end.initial, end.vowel, end.last) == (initial::RIEUL, EU, NONE)
    {
        let front: String = letters[..letters.len() - 1].iter().collect();
        let endings = if before.is_bright() {
            "라랐"
        } else {
            "러렀"
        };
        let doubled = followed_by(before.ending_in(RIEUL), endings);
        forms.extend(doubled.iter().map(|end| format!("{front}{end}")));
    }
    forms
}

/// What the last syllable of a stem can turn into before an ending. `before` is the one before it.
fn changed_ends(end: Syllable, before: Option<Syllable>) -> Vec<String> {
    let open = end.ending_in(NONE);
    match end.last {
        NONE => {
            let merged = merged_vowel(end, before);
            let plain = [NIEUN, RIEUL, MIEUM, BIEUP].map(|last| end.ending_in(last));
            let merged = [NONE, SSANGSIOS].map(|last| end.with(merged, last));
            plain.iter().chain(&merged).map(char::to_string).collect()
        }
        RIEUL => followed_by(open, "는네세셔셨시"),
        BIEUP => followed_by(open, "워웠운우울움"),
        SIOS => followed_by(open, "어었아았은으"),
        DIGEUT => followed_by(end.ending_in(RIEUL), "어었으"),
        HIEUH => {
            let vowel = if end.is_bright() { end.vowel + 1 } else { E };
            let forms = [
                end.with(vowel, NONE),
                end.with(vowel, SSANGSIOS),
                end.ending_in(NIEUN),
            ];
            forms.iter().map(char::to_string).collect()
        }
        _ => Vec::new(),
    }
}

/// `letter` with each syllable of `endings` after it.
fn followed_by(letter: char, endings: &str) -> Vec<String> {
    endings
        .chars()
        .map(|ending| format!("{letter}{ending}"))
        .collect()
}

/// The vowel of an open syllable once 아 or 어 has merged with it.
fn merged_vowel(end: Syllable, before: Option<Syllable>) -> u32 {
    match end.vowel {
        A if end.initial == initial::HIEUH => AE,
        I => YEO,
        O => WA,
        U => WO,
        OE => WAE,
        EU if before.is_some_and(Syllable::is_bright) => A,
        EU => EO,
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::spellings;

    #[test]
    fn an_entry_begins_each_of_its_forms() {
        for (entry, forms) in [
            ("아프다", "아파요 아픈데 아팠어요 아픕니다"),
            ("쓰러지다", "쓰러졌어요 쓰러지셨어요 쓰러진"),
            ("파랗다", "파래요 파란 파랗게"),
            ("붓다", "부었어요 붓고"),
            ("무겁다", "무거워요 무겁고"),
            ("누르다", "눌러요 누르는"),
            ("힘이 빠지다", "힘빠져요 힘도빠지고 힘이빠졌어요"),
            ("눈을 안 뜨다", "눈을안떠요 눈을뜨지않으십니다 눈도못뜨고"),
            ("답답하다", "답답해요 답답한"),
        ] {
            let spellings = spellings(entry);
            for form in forms.split(' ') {
                let is_found = spellings.iter().any(|start| form.starts_with(start));
                assert!(is_found, "{entry} does not give {form}");
            }
        }
    }
}
