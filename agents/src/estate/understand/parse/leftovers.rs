//! What no rule has read and is not harmless. Nothing of it may be dropped in silence.

use super::harmless;
use super::lexicon::pattern;
use super::scan::{COVERED, Meaning, Scan, Span};
use super::spelling::misspelt_word;
use crate::assistants::text::is_hangul;

/// Neighbouring leftovers are quoted as one, up to this many letters.
const MAX_QUOTED: usize = 17;

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Hangul,
    Latin,
    Digit,
    Other,
}

fn script(letter: char) -> Option<Script> {
    match letter {
        _ if is_hangul(letter) => Some(Script::Hangul),
        'a'..='z' => Some(Script::Latin),
        '0'..='9' => Some(Script::Digit),
        // Lone consonants and vowels are laughter and tears.
        '\u{1100}'..='\u{11ff}' => None,
        _ => letter.is_alphanumeric().then_some(Script::Other),
    }
}

/// The stretches of one script.
fn runs(text: &str) -> Vec<(Span, Script)> {
    let mut runs = Vec::<(Span, Script)>::new();
    for (at, letter) in text.char_indices() {
        let Some(script) = script(letter) else {
            continue;
        };
        let end = at + letter.len_utf8();
        match runs.last_mut() {
            Some((span, last)) if span.end == at && *last == script => span.end = end,
            _ => runs.push((at..end, script)),
        }
    }
    runs
}

/// Whether a text has any word that is not harmless.
pub(in crate::estate::understand) fn has_leftovers(text: &str) -> bool {
    !find(&Scan::new(text)).is_empty()
}

/// The words of the unread text that are not harmless, without their endings.
pub(super) fn find(scan: &Scan) -> Vec<Span> {
    let text = &scan.unread;
    let mut found = Vec::new();
    for (span, script) in runs(text) {
        let word = &text[span.clone()];
        let before = &text[..span.start];
        match script {
            Script::Latin if harmless::is_english(word) => {}
            Script::Hangul if before.ends_with(|c: char| c.is_ascii_digit()) => {
                // A number's unit goes with it, however harmless alone.
                let unit =
                    core(word, false).map_or(word.len().min("단지".len()), |core| core.end);
                found.push(span.start..span.start + unit);
            }
            Script::Hangul => {
                let attached = before.ends_with(|c: char| c == COVERED || c.is_alphabetic());
                let is_name = !attached
                    && is_doubtful(word)
                    && harmless::is_korean(word, false)
                    && pattern("name_after").is_match(&scan.text[span.end..]);
                let place = pattern("place_like")
                    .captures(word)
                    .filter(|place| !attached && is_doubtful(&place[1]));
                let core = match place {
                    Some(place) => Some(0..place[1].len()),
                    None if is_name => Some(0..word.len()),
                    None => core(word, attached),
                };
                found.extend(core.map(|core| span.start + core.start..span.start + core.end));
            }
            _ => found.push(span),
        }
    }
    found
}

/// Whether a run could be harmless only as a chain of single syllables, as the name 한신 is.
fn is_doubtful(run: &str) -> bool {
    let is_modifier = run.ends_with(['은', '는', '한', '된', '던']);
    run.chars().count() > 1 && !harmless::is_phrase(run) && !is_modifier
}

/// The words that pass as harmless, but may be names.
pub(super) fn doubtful(scan: &Scan) -> Vec<Span> {
    let text = &scan.unread;
    let is_candidate = |(span, script): &(Span, Script)| {
        let word = &text[span.clone()];
        let is_short = word.chars().count() <= 5
            && *script == Script::Hangul
            && !text[..span.start].ends_with(COVERED);
        is_short
            && !harmless::is_phrase(word)
            && harmless::is_korean(word, false)
            && word.chars().count() > 1
    };
    runs(text)
        .into_iter()
        .filter(is_candidate)
        .map(|(span, _)| span)
        .collect()
}

/// The leftovers, with those that stand together as one.
pub(super) fn groups(scan: &Scan) -> Vec<Span> {
    let with_tail = |span: Span| {
        let tail = pattern("name_tail").find(&scan.text[span.end..]);
        span.start..span.end + tail.map_or(0, |tail| tail.end())
    };
    joined(&scan.text, find(scan).into_iter().map(with_tail))
}

/// What is left of a run of Hangul without the harmless words and endings around it.
fn core(run: &str, attached: bool) -> Option<Span> {
    const SYLLABLE: usize = '가'.len_utf8();
    // A single syllable is an ending or a slip. Those that mean something are in `words.tsv`.
    if run.len() == SYLLABLE || harmless::is_korean(run, attached) {
        return None;
    }
    // A longer run is no word, and cutting it up would take long.
    if run.len() > 40 * SYLLABLE {
        return Some(0..run.len());
    }
    let cuts = || (0..=run.len()).step_by(SYLLABLE);
    let leads_in = |cut: &usize| {
        let head = &run[..*cut];
        let is_particle =
            attached && ["은", "는", "에", "의", "에서", "이랑", "랑"].contains(&head);
        cut + 2 * SYLLABLE <= run.len() && (is_particle || harmless::is_phrase(head))
    };
    let start = cuts().find(leads_in).unwrap_or(0);
    let trails = |cut: &usize| {
        let tail = &run[*cut..];
        *cut >= start + 2 * SYLLABLE
            && (pattern("particles").is_match(tail) || harmless::is_phrase(tail))
    };
    Some(start..cuts().find(trails).unwrap_or(run.len()))
}

/// Reads the leftovers that are a known word with one slip.
pub(super) fn read_misspellings(scan: &mut Scan) {
    let leftovers = find(scan);
    for (mut run, _) in runs(&scan.unread) {
        if !leftovers
            .iter()
            .any(|leftover| run.contains(&leftover.start))
        {
            continue;
        }
        while let Some((class, length)) = misspelt_word(&scan.text[run.clone()]) {
            let span = run.start..run.start + length;
            run.start = span.end;
            match class {
                "harmless" => scan.add(span, Meaning::Harmless),
                _ => scan.add(span, Meaning::Word(class)),
            }
        }
    }
}

/// Joins spans that only spaces and hyphens part. `spans` are in order.
fn joined(text: &str, spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut joined = Vec::<Span>::new();
    for span in spans {
        let Some(last) = joined.last_mut() else {
            joined.push(span);
            continue;
        };
        let gap = text.get(last.end..span.start).unwrap_or_default();
        let both = &text[last.start..span.end.max(last.end)];
        let is_short = both.chars().filter(|c| c.is_alphanumeric()).count() <= MAX_QUOTED;
        if gap.is_empty() || is_short && gap.chars().all(|c| " -.'".contains(c)) {
            last.end = last.end.max(span.end);
        } else {
            joined.push(span);
        }
    }
    joined
}

/// The person's words for these spans, each with what completes it, as 좋은 does 학군.
pub(in crate::estate::understand) fn quotations(scan: &Scan, mut spans: Vec<Span>) -> Vec<String> {
    spans.sort_by_key(|span| span.start);
    let completed = spans.into_iter().map(|span| {
        let before = pattern("quoted_before").find(&scan.text[..span.start]);
        let after = pattern("quoted_after").find(&scan.text[span.end..]);
        before.map_or(span.start, |words| words.start())
            ..span.end + after.map_or(0, |words| words.end())
    });
    let mut quotations = Vec::<String>::new();
    for span in joined(&scan.text, completed) {
        let words = scan.quote(&span);
        if !words.is_empty() && !quotations.iter().any(|quoted| quoted == words) {
            quotations.push(words.into());
        }
    }
    quotations
}
