//! Reading the words that are left over as names: of complexes, or of something unknown.

use super::complexes::{Candidate, holds_in_order, key};
use super::harmless;
use super::leftovers;
use super::lexicon::pattern;
use super::places::{Gazetteer, is_everyday};
use super::scan::{Meaning, Part, Scan, Span};
use crate::estate::domain::{Property, Target};

/// A message with more unknown words than this is a story, and only its first are tried as names.
pub(super) const MAX_TRIED: usize = 6;

/// How many letters a name may reach to either side of its unknown word.
const REACH: usize = 20;

const MAX_OFFERED: usize = 5;

/// A complex's name in a message.
pub(super) struct Named {
    pub span: Span,
    pub targets: Vec<Target>,
    pub property: Property,
}

pub(super) struct NameReader<'a> {
    /// With all parts but the complexes.
    pub scan: &'a Scan,
    pub gazetteer: &'a Gazetteer,
    /// The kind of home that the message names.
    pub stated: Option<Property>,
    /// The kind that the conversation is about.
    pub current: Property,
    /// What the last answer asked the person to choose from.
    pub choices: &'a [Target],
}

impl NameReader<'_> {
    pub(super) fn complexes(&self) -> Vec<Named> {
        let mut found = self.in_unknown_words();
        self.add_those_with_lacking_words(&mut found);
        self.add_those_that_seem_harmless(&mut found);
        found
    }

    /// Tries each group of unknown words as a name, and then each of its words.
    fn in_unknown_words(&self) -> Vec<Named> {
        let words = leftovers::find(self.scan);
        let mut found = Vec::new();
        for group in leftovers::groups(self.scan).into_iter().take(MAX_TRIED) {
            let inside = words
                .iter()
                .filter(|word| group.contains(&word.start) && **word != group);
            for span in std::iter::once(&group).chain(inside.take(MAX_TRIED)) {
                if comes_after(span, &found)
                    && let Some(named) = self.chosen(span).or_else(|| self.best(span))
                    && comes_after(&named.span, &found)
                {
                    found.push(named);
                }
            }
        }
        found
    }

    /// 한강 alone is a view, which the data lacks, but with a builder's name it is a complex.
    fn add_those_with_lacking_words(&self, found: &mut Vec<Named>) {
        let is_glued = |part: &&Part| {
            part.meaning == Meaning::Lacking
                && self.scan.unread[part.span.end..].starts_with(char::is_alphabetic)
        };
        for Part { span, .. } in self.scan.parts.iter().filter(is_glued).take(MAX_TRIED) {
            if let Some(named) = self.widened(span, span, false)
                && pattern("name_ending").is_match(&self.scan.text[named.span.clone()])
                && comes_after(&named.span, found)
            {
                found.push(named);
            }
        }
    }

    /// A short name may pass for a chain of harmless syllables.
    fn add_those_that_seem_harmless(&self, found: &mut Vec<Named>) {
        for span in leftovers::doubtful(self.scan).into_iter().take(MAX_TRIED) {
            if let Some(named) = self.whole(&span)
                && named.property == Property::Apartment
                && self.is_subject(&named.span)
                && found
                    .iter()
                    .all(|other| are_apart(&other.span, &named.span))
            {
                found.push(named);
            }
        }
    }

    /// A whole name comes first, unless it is of another kind of home than a partial one.
    fn best(&self, span: &Span) -> Option<Named> {
        let is_usual =
            |named: &Named| [self.current, Property::Apartment].contains(&named.property);
        let whole = self.whole(span);
        let read = whole.as_ref().map_or(span, |whole| &whole.span);
        if let Some(longer) = self.widened(span, read, false) {
            return Some(longer);
        }
        match whole {
            Some(whole) if self.stated.is_some() || is_usual(&whole) => Some(whole),
            whole => self
                .partial(span)
                .or(whole)
                .or_else(|| self.widened(span, span, true)),
        }
    }

    /// The longest part of a name that takes in these words and says more than `read` does.
    ///
    /// A name may hold a word of ours by chance, which leaves only a scrap of it unknown.
    fn widened(&self, words: &Span, read: &Span, may_hold_place: bool) -> Option<Named> {
        const SHORTEST: usize = 4;
        let text = &self.scan.text;
        let directory = &self.gazetteer.complexes;
        let names = directory.keys_holding(&text[words.clone()]);
        if names.is_empty() {
            return None;
        }
        let shortest = SHORTEST.max(key(&text[read.clone()]).chars().count() + 1);
        let places = self.places(&(0..0)).count();
        let unknown_words = leftovers::find(self.scan);
        self.spans_around(words).into_iter().find_map(|span| {
            let typed = key(&text[span.clone()]);
            // Half of the next word may fit another name by chance.
            let cuts = |word: &Span| word != words && word.start < span.end && span.end < word.end;
            let fits = typed.chars().count() >= shortest
                && !unknown_words.iter().any(cuts)
                && (may_hold_place || self.places(&span).count() == places)
                && names.iter().any(|name| name.contains(&typed));
            let candidates = fits.then(|| directory.partly(&typed))?;
            self.accepted(span, candidates, false)
        })
    }

    /// "2단지", in answer to which of several is meant.
    fn chosen(&self, span: &Span) -> Option<Named> {
        let typed = key(&self.scan.text[span.clone()]);
        let fits = |choice: &&Target| {
            let name = choice.complex.as_deref().map(key).unwrap_or_default();
            holds_in_order(&name, std::slice::from_ref(&typed))
        };
        let targets: Vec<_> = self.choices.iter().filter(fits).cloned().collect();
        (!targets.is_empty() && targets.len() < self.choices.len()).then(|| Named {
            span: span.clone(),
            targets,
            property: self.current,
        })
    }

    /// The longest whole name that takes in these words. It may take in a place too, as 반포 자이 does.
    fn whole(&self, words: &Span) -> Option<Named> {
        self.spans_around(words).into_iter().find_map(|span| {
            let candidates = self
                .gazetteer
                .complexes
                .whole(&self.scan.text[span.clone()]);
            self.accepted(span, candidates, true)
        })
    }

    /// The stretches that take in these words and split no part, longest first.
    fn spans_around(&self, words: &Span) -> Vec<Span> {
        let text = &self.scan.text;
        let is_edge = |at: &usize| !self.scan.splits_a_part(*at);
        let begins = |at: &usize| {
            let is_part = self
                .scan
                .parts
                .iter()
                .any(|part| part.span.start == *at || part.span.end == *at);
            !text[*at..].starts_with(' ')
                && (is_part || !text[..*at].ends_with(char::is_alphanumeric))
        };
        let earlier = text[..words.start]
            .char_indices()
            .rev()
            .take(REACH)
            .map(|(at, _)| at);
        let starts: Vec<_> = earlier
            .filter(begins)
            .chain([words.start])
            .filter(is_edge)
            .collect();
        let later = text[words.start..].char_indices().take(2 * REACH);
        let ends = later
            .filter(|(_, c)| c.is_alphanumeric())
            .map(|(at, c)| words.start + at + c.len_utf8());
        let is_done =
            |end: &usize| *end >= words.end || harmless::is_korean(&text[*end..words.end], true);
        let ends: Vec<_> = ends.filter(is_edge).filter(is_done).collect();

        let mut spans: Vec<_> = starts
            .iter()
            .flat_map(|start| ends.iter().map(|end| *start..*end))
            .collect();
        spans.sort_by_key(|span| std::cmp::Reverse(span.len()));
        spans
    }

    fn partial(&self, span: &Span) -> Option<Named> {
        let words = &self.scan.text[span.clone()];
        let directory = &self.gazetteer.complexes;
        let typed = key(words);
        if is_everyday(words)
            || pattern("modifier_ending").is_match(words) && typed.chars().count() < 4
        {
            return None;
        }
        // Many complexes are named after a station or a town that the person means.
        if words.ends_with(['역', '동', '구']) {
            return None;
        }
        let is_number = typed
            .trim_end_matches('차')
            .bytes()
            .all(|byte| byte.is_ascii_digit());
        let mut candidates = Vec::new();
        if is_number && words.ends_with(['지', '차']) {
            // "목동 7단지"
            candidates = directory.partly(words);
            candidates.retain(|(complex, _)| !complex.name().contains('-'));
            candidates
                .retain(|(complex, _)| self.places(span).any(|(_, place)| place.contains(complex)));
        } else if words.is_ascii() && typed.len() > 3 {
            let with_place = self.place_before(span).map(|place| place.start..span.end);
            for span in with_place.into_iter().chain([span.clone()]) {
                let candidates = directory.sounding_like(&self.scan.text[span.clone()]);
                if let Some(named) = self.accepted(span, candidates, true) {
                    return Some(named);
                }
            }
            if self.is_subject(span) {
                candidates = directory.beginning_like(words);
            }
        } else if !is_number && !words.is_ascii() {
            candidates = directory.partly(words);
            if candidates.is_empty() {
                candidates = directory.partly_in_town(words);
            }
            // Two syllables are in the middle of many names by chance.
            if typed.chars().count() < 3 {
                let is_scrap = self.scan.text[..span.start].ends_with(char::is_alphabetic)
                    && self.place_before(span).is_none();
                candidates.retain(|(complex, _)| {
                    let name = key(complex.name());
                    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '차');
                    !is_scrap && name.ends_with(&typed)
                });
            }
        }
        self.accepted(span.clone(), candidates, false)
    }

    /// The places that the message names outside this span.
    fn places(&self, span: &Span) -> impl Iterator<Item = (&Span, &Target)> {
        let apart = self
            .scan
            .parts
            .iter()
            .filter(|part| are_apart(&part.span, span));
        apart.flat_map(|part| {
            let places = match &part.meaning {
                Meaning::Place(places) => &places[..],
                _ => &[],
            };
            places.iter().map(|place| (&part.span, place))
        })
    }

    /// The place that stands just before this span, as an address does before a name.
    fn place_before(&self, span: &Span) -> Option<Span> {
        let leads_in = |place: &&Span| {
            let gap = self.scan.text.get(place.end..span.start);
            gap.is_some_and(|gap| !gap.contains(',') && pattern("within_gap").is_match(gap))
        };
        self.places(span)
            .map(|(place, _)| place)
            .find(leads_in)
            .cloned()
    }

    fn is_subject(&self, span: &Span) -> bool {
        let before = &self.scan.text[..span.start];
        let after = &self.scan.text[span.end..];
        pattern("subject_after").is_match(after) || pattern("subject_before").is_match(before)
    }

    /// The candidates that fit the message's places and kind of home, if the span reads as a name.
    fn accepted(
        &self,
        span: Span,
        mut candidates: Vec<Candidate>,
        is_whole: bool,
    ) -> Option<Named> {
        if candidates.is_empty() {
            return None;
        }
        let words = &self.scan.text[span.clone()];
        let length = key(words).chars().count();
        let is_placed =
            |(complex, _): &Candidate| self.places(&span).any(|(_, place)| place.contains(complex));
        let has_address = candidates.iter().any(is_placed);
        if has_address {
            candidates.retain(is_placed);
        } else if self.place_before(&span).is_some() {
            return None;
        }
        let is_subject = self.is_subject(&span) || words.ends_with("아파트");
        let is_condition = pattern("condition_after").is_match(&self.scan.text[span.end..]);
        if length < 2 && !has_address || length < 3 && !is_subject && (is_condition || !has_address)
        {
            return None;
        }
        let has = |property: &Property| candidates.iter().any(|(_, kind)| kind == property);
        let property = match self.stated {
            Some(stated) if has(&stated) => stated,
            None if has(&self.current) => self.current,
            None if has(&Property::Apartment) => Property::Apartment,
            // Rowhouses are named after every word there is, so they take more.
            None if is_whole && is_subject && (length > 3 || has_address) => candidates[0].1,
            _ => return None,
        };
        let of_kind = candidates.into_iter().filter(|(_, kind)| *kind == property);
        Some(Named {
            span,
            targets: of_kind.map(|(complex, _)| complex).collect(),
            property,
        })
    }

    /// What these unknown words are. `may_be_subject` says whether the message could be about them.
    pub(super) fn unknown(&self, span: &Span, may_be_subject: bool) -> Meaning {
        let words = &self.scan.text[span.clone()];
        let after = &self.scan.text[span.end..];
        let has_letters = words.starts_with(char::is_alphabetic);
        let is_modifier = pattern("modifier_ending").is_match(words) || is_everyday(words);
        let is_called_a_name =
            !pattern("adnominal").is_match(words) && pattern("name_after").is_match(after);
        let looks_like_name =
            !is_everyday(words) && (pattern("name_ending").is_match(words) || is_called_a_name);
        let is_condition = is_modifier || pattern("condition_after").is_match(after);
        let is_alone = self.places(span).next().is_none();
        if !has_letters || !looks_like_name && (is_condition || !self.is_subject(span)) {
            return Meaning::Unknown;
        }
        let nearest = self.nearest(span);
        let is_misspelt =
            !nearest.is_empty() && key(words).chars().count() > 3 && !words.is_ascii();
        if looks_like_name || is_misspelt || is_alone && may_be_subject {
            Meaning::UnknownName(nearest)
        } else {
            Meaning::Unknown
        }
    }

    fn nearest(&self, span: &Span) -> Vec<Target> {
        let words = &self.scan.text[span.clone()];
        let is_long = key(words).chars().count() > if words.is_ascii() { 6 } else { 3 };
        let slips = if is_long { 2 } else { 1 };
        let station = pattern("station").find(words);
        let mut near = self.gazetteer.near(
            &words[..station.map_or(words.len(), |word| word.start())],
            slips,
        );
        if !near.iter().any(|place| !place.region.is_town()) {
            let property = self.stated.unwrap_or(self.current);
            let complexes = self.gazetteer.complexes.near(words, slips).into_iter();
            near.extend(
                complexes
                    .filter(|(_, kind)| *kind == property)
                    .map(|(complex, _)| complex),
            );
        }
        let is_placed =
            |target: &Target| self.places(span).any(|(_, place)| place.contains(target));
        if near.iter().any(is_placed) {
            near.retain(is_placed);
        }
        near.truncate(MAX_OFFERED);
        near
    }
}

fn comes_after(span: &Span, found: &[Named]) -> bool {
    found.iter().all(|named| named.span.end <= span.start)
}

fn are_apart(a: &Span, b: &Span) -> bool {
    a.end <= b.start || b.end <= a.start
}
