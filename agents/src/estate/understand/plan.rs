//! Planning one turn.

use unicode_normalization::UnicodeNormalization;

use super::focus::{Focus, Understanding};
use super::intent::{Message, is_market};
use super::leftovers::quotations;
use super::parse::{Parse, Setting};
use super::places::Gazetteer;
use super::scan::{Meaning, Scan, Span};
use super::told::Told;
use crate::assistants::text::is_hangul;
use crate::estate::language::Language;
use crate::estate::need::Need;
use crate::estate::{Intent, lease};

/// The most characters that are read of a message which is no lease. The rest is reported.
const MAX_READ: usize = 2000;

/// The most characters that are quoted of a long stretch.
const MAX_QUOTED: usize = 60;

pub(in crate::estate) struct Planned {
    pub understanding: Understanding,
    pub focus: Focus,
    pub needs: Vec<Need>,
    pub refers_back: bool,
    /// The words that no rule knows, which a model may.
    pub unread: Vec<String>,
}

/// Compiles the patterns that most messages need.
pub(in crate::estate) fn warm_up() {
    let setting = Setting {
        gazetteer: &Gazetteer::default(),
        earlier: &Focus::default(),
        this_month: 0,
    };
    plan("그중 서울 84타입 5억 넘는 것은 빼고", setting, None);
}

/// `told` is a model's reading. It counts only where the rules have none.
pub(in crate::estate) fn plan(written: &str, setting: Setting<'_>, told: Option<&Told>) -> Planned {
    let earlier = setting.earlier;
    let written: String = written.nfc().collect();
    let under_review = earlier
        .lease
        .as_ref()
        .filter(|_| earlier.intent == Intent::ContractReview);
    if let Some(reading) = lease::read(&written, under_review) {
        return review(
            &written,
            reading.lease,
            &reading.spans,
            reading.language,
            earlier,
        );
    }
    let end = written
        .char_indices()
        .nth(MAX_READ)
        .map_or(written.len(), |(at, _)| at);
    let (opening, unread_end) = written.split_at(end);

    let mut message = Message::read(opening, setting, None);
    if let Some(waiting) = earlier
        .unplaced
        .as_ref()
        .filter(|_| message.places.is_known())
    {
        let place = opening.trim_end_matches(['요', '이', '.', '!', ' ']);
        if !message.parse.names_kind() {
            message = Message::read(&waiting.replacen('@', place, 1), setting, None);
        }
    }
    if let Some(told) = told {
        if matches!(message.intent, Intent::Irrelevant | Intent::Unclear) {
            message = Message::read(opening, setting, Some(told.intent));
        }
        told.fill_in(&mut message.parse);
    }
    let mut planned = apply(&message, earlier);
    if !unread_end.trim().is_empty() {
        let beginning = unread_end.trim().chars().take(MAX_QUOTED).collect();
        planned.understanding.unapplied.push(beginning);
    }
    planned
}

fn review(
    written: &str,
    lease: lease::Lease,
    read: &[Span],
    language: Language,
    earlier: &Focus,
) -> Planned {
    let mut unapplied = Vec::new();
    let mut spans = read.to_vec();
    spans.push(written.len()..written.len());
    spans.sort_by_key(|span| span.start);
    let mut from = 0;
    for span in spans {
        let gap = written.get(from..span.start).unwrap_or_default().trim();
        let gap: String = gap.chars().take(MAX_QUOTED).collect();
        if !super::leftovers::find(&Scan::new(&gap)).is_empty() && gap.contains(char::is_alphabetic)
        {
            unapplied.push(gap);
        }
        from = from.max(span.end);
    }
    let (intent, mut focus) = (Intent::ContractReview, earlier.clone());
    let needs = vec![Need::Review { hash: lease.hash() }];
    focus.intent = intent;
    focus.lease = Some(lease);
    Planned {
        understanding: Understanding {
            intent,
            language,
            unapplied,
            ..Understanding::default()
        },
        focus,
        needs,
        refers_back: false,
        unread: Vec::new(),
    }
}

fn apply(message: &Message, earlier: &Focus) -> Planned {
    let Message {
        parse,
        topics,
        places,
        ..
    } = message;
    let unknown = parse.spans(|meaning| *meaning == Meaning::Unknown);
    let mut planned = Planned {
        understanding: Understanding {
            intent: message.intent,
            language: language_of(parse),
            ..Understanding::default()
        },
        focus: earlier.clone(),
        needs: Vec::new(),
        refers_back: parse.refers_back,
        unread: quotations(&parse.scan, unknown.clone()),
    };
    if matches!(message.intent, Intent::Irrelevant | Intent::Unclear) {
        return planned;
    }
    let Planned {
        understanding,
        focus,
        needs,
        ..
    } = &mut planned;
    focus.intent = message.intent;
    focus.lease = None;
    focus.unplaced = None;
    if topics.loan || topics.risk {
        focus.figures = message.money.figures.clone();
    } else if !earlier.targets().is_empty()
        && !places.targets.is_empty()
        && topics.market
        && places.targets != earlier.targets()
    {
        focus.figures.forget_home();
    }

    let names = parse.spans(|meaning| matches!(meaning, Meaning::UnknownName(_)));
    let mut unapplied = [
        unknown,
        parse.spans(|meaning| *meaning == Meaning::Lacking),
        names.clone(),
    ]
    .concat();
    match message.intent {
        Intent::LegalConsult | Intent::ContractReview => {
            let is_idle = |meaning: &Meaning| {
                matches!(meaning, Meaning::Harmless | Meaning::Word("analysis"))
            };
            unapplied = parse.spans(|meaning| !is_idle(meaning));
        }
        Intent::ContractCreation => {
            message.refocus(focus, earlier);
            let amends = earlier.intent == Intent::ContractCreation;
            focus.amount = parse
                .sum()
                .or(earlier.amount.filter(|_| amends))
                .or(earlier.figures.deposit());
            focus.rent = parse.rent().or(earlier.rent.filter(|_| amends));
            unapplied.retain(|span| {
                !super::lexicon::pattern("drafting").is_match(&parse.scan.text[span.clone()])
            });
        }
        _ => unapplied.extend(message.refocus(focus, earlier)),
    }
    if topics.loan || topics.risk {
        unapplied.extend(
            message
                .money
                .unplaced
                .iter()
                .map(|range| parse.scan.span_of(range)),
        );
    }
    *needs = message.needs(focus, earlier);
    *understanding = Understanding {
        risk: topics.risk,
        invest: topics.invest,
        legal: topics.legal,
        market: topics.market,
        other_deals: parse
            .deals()
            .into_iter()
            .skip(1)
            .filter(|_| topics.market)
            .collect(),
        unapplied: quotations(&parse.scan, unapplied),
        ..understanding.clone()
    };
    if topics.market || topics.loan || topics.risk {
        understanding.unknown_names = quotations(&parse.scan, names);
        ask_for_place(message, earlier, &mut planned);
    }
    planned
}

/// Turns the plan into a question, if it lacks the place that it needs.
fn ask_for_place(message: &Message, earlier: &Focus, planned: &mut Planned) {
    let Planned {
        understanding,
        focus,
        needs,
        ..
    } = planned;
    let places = &message.places;
    let has_none = is_market(message.intent) && needs.is_empty();
    let states_value = message.topics.risk && focus.figures.value().is_some();
    let must_choose = !places.ambiguous.is_empty() && !states_value;
    focus.awaits_place = has_none || must_choose;
    focus.choices = match &places.unknown {
        _ if must_choose => places.ambiguous.clone(),
        Some(nearest) => nearest.clone(),
        None if has_none && !places.is_named() => earlier.choices.clone(),
        None => Vec::new(),
    };
    if focus.awaits_place {
        needs.clear();
        focus.last_mean = None;
        understanding.asks_place = true;
        if must_choose || places.unknown.is_none() {
            understanding.intent = Intent::Unclear;
        }
    }
}

/// English sentences may hold a Korean name, and Korean ones an English term.
fn language_of(parse: &Parse) -> Language {
    let names =
        parse.spans(|meaning| matches!(meaning, Meaning::Place(_) | Meaning::UnknownName(_)));
    let (mut latin, mut hangul) = (0, 0);
    for (at, letter) in parse.scan.text.char_indices() {
        latin += usize::from(letter.is_ascii_alphabetic());
        hangul += usize::from(is_hangul(letter) && !names.iter().any(|name| name.contains(&at)));
    }
    if latin > 3 * hangul
        && (latin > 3
            || parse
                .scan
                .text
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic()))
    {
        Language::English
    } else {
        Language::Korean
    }
}
