//! Planning one turn.

use unicode_normalization::UnicodeNormalization;

use super::focus::{Focus, Understanding};
use super::message::{Message, is_market};
use super::model_reading::ModelReading;
use super::parse::{Gazetteer, Meaning, Parse, Setting, Span, has_leftovers, pattern, quotations};
use crate::estate::domain::Need;
use crate::estate::text::Language;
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

/// `by_model` is a model's reading. It counts only where the rules have none.
pub(in crate::estate) fn plan(
    written: &str,
    setting: Setting<'_>,
    by_model: Option<&ModelReading>,
) -> Planned {
    let earlier = setting.earlier;
    let written: String = written.nfc().collect();
    let under_review = earlier
        .lease
        .as_ref()
        .filter(|_| earlier.intent == Intent::ContractReview);
    if let Some(reading) = lease::read(&written, under_review) {
        return review(&written, reading, earlier);
    }
    let end = written
        .char_indices()
        .nth(MAX_READ)
        .map_or(written.len(), |(at, _)| at);
    let (opening, unread_end) = written.split_at(end);

    let mut message = Message::read(opening, setting, None);
    if let Some(waiting) = &earlier.unplaced
        && message.places.is_known()
        && !message.parse.names_kind()
    {
        let place = opening.trim_end_matches(['요', '이', '.', '!', ' ']);
        message = Message::read(&waiting.replacen('@', place, 1), setting, None);
    }
    if let Some(by_model) = by_model {
        if !message.intent.is_answerable() {
            message = Message::read(opening, setting, Some(by_model.intent));
        }
        by_model.fill_in(&mut message.parse);
    }
    let mut planned = apply(&message, earlier);
    if !unread_end.trim().is_empty() {
        let beginning = unread_end.trim().chars().take(MAX_QUOTED).collect();
        planned.understanding.unapplied.push(beginning);
    }
    planned
}

fn review(written: &str, reading: lease::Reading, earlier: &Focus) -> Planned {
    let needs = vec![Need::Review {
        hash: reading.lease.hash(),
    }];
    let mut focus = earlier.clone();
    focus.intent = Intent::ContractReview;
    focus.lease = Some(reading.lease);
    Planned {
        understanding: Understanding {
            intent: Intent::ContractReview,
            language: reading.language,
            unapplied: words_between(written, reading.spans),
            ..Understanding::default()
        },
        focus,
        needs,
        refers_back: false,
        unread: Vec::new(),
    }
}

/// The start of each stretch outside `spans` that is not harmless.
fn words_between(written: &str, mut spans: Vec<Span>) -> Vec<String> {
    spans.push(written.len()..written.len());
    spans.sort_by_key(|span| span.start);
    let mut stretches = Vec::new();
    let mut from = 0;
    for span in spans {
        let gap = written.get(from..span.start).unwrap_or_default().trim();
        let gap: String = gap.chars().take(MAX_QUOTED).collect();
        if gap.contains(char::is_alphabetic) && has_leftovers(&gap) {
            stretches.push(gap);
        }
        from = from.max(span.end);
    }
    stretches
}

/// Plans a message that is no lease.
fn apply(message: &Message, earlier: &Focus) -> Planned {
    let Message { parse, topics, .. } = message;
    let mut planned = Planned {
        understanding: Understanding {
            intent: message.intent,
            language: language_of(parse),
            ..Understanding::default()
        },
        focus: earlier.clone(),
        needs: Vec::new(),
        refers_back: parse.refers_back,
        unread: quotations(
            &parse.scan,
            parse.spans(|meaning| *meaning == Meaning::Unknown),
        ),
    };
    if !message.intent.is_answerable() {
        return planned;
    }
    let unapplied = change_focus(message, &mut planned.focus, earlier);
    planned.needs = message.needs(&mut planned.focus, earlier);

    let understanding = &mut planned.understanding;
    understanding.risk = topics.risk;
    understanding.invest = topics.invest;
    understanding.legal = topics.legal;
    understanding.market = topics.market;
    understanding.unapplied = quotations(&parse.scan, unapplied);
    if topics.market {
        understanding.other_deals = parse.deals().into_iter().skip(1).collect();
    }
    if topics.market || topics.loan || topics.risk {
        let names = parse.spans(|meaning| matches!(meaning, Meaning::UnknownName(_)));
        understanding.unknown_names = quotations(&parse.scan, names);
        ask_for_place(message, earlier, &mut planned);
    }
    planned
}

/// Applies the message to `focus`, and returns the spans of what is not applied.
fn change_focus(message: &Message, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
    let Message {
        parse,
        topics,
        places,
        ..
    } = message;
    focus.intent = message.intent;
    focus.lease = None;
    focus.unplaced = None;
    let current = earlier.targets();
    let moves = !current.is_empty() && !places.targets.is_empty() && places.targets != current;
    if topics.loan || topics.risk {
        focus.figures = message.money.figures.clone();
    } else if topics.market && moves {
        focus.figures.forget_home();
    }

    let mut unapplied = parse.spans(|meaning| {
        matches!(
            meaning,
            Meaning::Unknown | Meaning::Lacking | Meaning::UnknownName(_)
        )
    });
    match message.intent {
        Intent::LegalConsult | Intent::ContractReview => {
            unapplied = parse
                .spans(|meaning| !matches!(meaning, Meaning::Harmless | Meaning::Word("analysis")));
        }
        Intent::ContractCreation => {
            message.refocus(focus, earlier);
            set_terms_of_draft(parse, focus, earlier);
            unapplied.retain(|span| !pattern("drafting").is_match(&parse.scan.text[span.clone()]));
        }
        _ => unapplied.extend(message.refocus(focus, earlier)),
    }
    if topics.loan || topics.risk {
        for range in &message.money.unplaced {
            unapplied.push(parse.scan.span_of(range));
        }
    }
    unapplied
}

fn set_terms_of_draft(parse: &Parse, focus: &mut Focus, earlier: &Focus) {
    focus.amount = parse.sum();
    focus.rent = parse.rent();
    if earlier.intent == Intent::ContractCreation {
        focus.amount = focus.amount.or(earlier.amount);
        focus.rent = focus.rent.or(earlier.rent);
    }
    focus.amount = focus.amount.or(earlier.figures.deposit());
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

/// Names in Hangul say nothing of the language, and nor does a unit such as the `m2` of "84m2?".
fn language_of(parse: &Parse) -> Language {
    const LONGEST_UNIT: usize = 3;
    let text = &parse.scan.text;
    let latin = text.bytes().filter(u8::is_ascii_alphabetic).count();
    if latin <= LONGEST_UNIT && latin < text.len() {
        return Language::Korean;
    }
    let names =
        parse.spans(|meaning| matches!(meaning, Meaning::Place(_) | Meaning::UnknownName(_)));
    let mut letters = Vec::new();
    for (at, letter) in text.char_indices() {
        if letter.is_ascii() || !names.iter().any(|name| name.contains(&at)) {
            letters.push(letter);
        }
    }
    Language::of(letters.into_iter())
}
