//! Which places and complexes a message means, once its names have narrowed each other down.

use super::parse::{Meaning, Parse, Part, Setting, pattern};
use crate::estate::domain::{Region, Target};

#[derive(Clone, Default)]
pub(super) struct NamedPlaces {
    pub targets: Vec<Target>,
    /// Those that the message says not to take.
    pub rejected: Vec<Target>,
    /// What one name could mean, if nothing settles it.
    pub ambiguous: Vec<Target>,
    /// Whether it has a name that the data does not know, and the nearest that it does.
    pub unknown: Option<Vec<Target>>,
    /// Whether it answers the question which of several is meant.
    pub is_choice: bool,
}

struct Mention<'a> {
    part: &'a Part,
    candidates: Vec<Target>,
    /// Whether it only says where another name is, as 서울 does in "서울 중구".
    is_address: bool,
}

impl NamedPlaces {
    pub(super) fn new(parse: &Parse, setting: Setting<'_>) -> Self {
        let mut found = Self::default();
        let mut mentions = Vec::new();
        for part in parse.parts() {
            let candidates = match &part.meaning {
                Meaning::Place(candidates) => candidates.clone(),
                Meaning::Word("everywhere") => vec![Region::default().into()],
                Meaning::UnknownName(nearest) => {
                    found
                        .unknown
                        .get_or_insert_default()
                        .extend(nearest.iter().cloned());
                    Vec::new()
                }
                _ => continue,
            };
            mentions.push(Mention {
                part,
                candidates,
                is_address: false,
            });
        }
        narrow(&mut mentions, &parse.scan.text);
        mentions.retain(|mention| !mention.is_address && !mention.candidates.is_empty());
        found.is_choice = choose(&mut mentions, parse, &setting.earlier.choices);

        let sure = mentions
            .iter()
            .filter(|mention| mention.candidates.len() == 1);
        let mut context: Vec<_> = sure.map(|mention| mention.candidates[0].clone()).collect();
        if context.is_empty() {
            context = setting.earlier.targets();
        }
        let property = parse.properties().pop().unwrap_or(setting.earlier.property);
        for Mention {
            part, candidates, ..
        } in mentions
        {
            let settled = setting.gazetteer.settle(candidates, &context, property);
            if part.rejected {
                found.rejected.extend(settled);
            } else if settled.len() > 1 {
                found.ambiguous = settled;
            } else if !found.targets.contains(&settled[0]) {
                found.targets.extend(settled);
            }
        }
        if let [offered] = &setting.earlier.choices[..]
            && parse.has("agree")
        {
            found.targets = vec![offered.clone()];
            found.is_choice = true;
        }
        found
    }

    /// Whether the message names any place, known or not.
    pub(super) fn is_named(&self) -> bool {
        self.is_known() || self.unknown.is_some()
    }

    pub(super) fn is_known(&self) -> bool {
        !self.targets.is_empty() || !self.ambiguous.is_empty()
    }
}

/// Takes a place that is named by itself as the answer to which of `choices` is meant.
fn choose(mentions: &mut [Mention<'_>], parse: &Parse, choices: &[Target]) -> bool {
    let [mention] = mentions else { return false };
    let is_there = |choice: &&Target| {
        mention
            .candidates
            .iter()
            .any(|place| place.contains(choice))
    };
    let chosen: Vec<_> = choices.iter().filter(is_there).cloned().collect();
    if chosen.is_empty() || parse.names_kind() && parse.has("market") {
        return false;
    }
    mention.candidates = chosen;
    true
}

fn narrow(mentions: &mut [Mention<'_>], text: &str) {
    for wider in 0..mentions.len() {
        let neighbours = [Some(wider + 1), wider.checked_sub(1)];
        for other in neighbours.into_iter().flatten() {
            let Some(narrower) = mentions.get(other) else {
                continue;
            };
            if let Some(candidates) = narrowed(&mentions[wider], narrower, text) {
                mentions[other].candidates = candidates;
                mentions[wider].is_address = true;
                break;
            }
        }
    }
}

/// What is left of `other`'s candidates, if `wider` says where it is.
fn narrowed(wider: &Mention<'_>, other: &Mention<'_>, text: &str) -> Option<Vec<Target>> {
    let wide = &wider.part.span;
    let narrow = &other.part.span;
    let comes_first = wide.start < narrow.start;
    let gap = text.get(if comes_first {
        wide.end..narrow.start
    } else {
        narrow.end..wide.start
    })?;
    let outer = wider
        .candidates
        .first()
        .filter(|outer| outer.complex.is_none())?;
    if wider.part.rejected != other.part.rejected {
        return None;
    }
    let adjoins = pattern("within_gap").is_match(gap);
    let Some(inner) = other.candidates.first() else {
        // "강남구 가나동" is not all of 강남구.
        return (adjoins && !gap.contains(',')).then(Vec::new);
    };
    let is_within = |place: &&Target| {
        wider
            .candidates
            .iter()
            .any(|outer| outer.contains(place) && outer != *place)
    };
    let within: Vec<_> = other.candidates.iter().filter(is_within).cloned().collect();
    if !within.is_empty() {
        let is_compared = pattern("list_gap").is_match(gap) || pattern("compares").is_match(text);
        let is_address = adjoins || !is_compared;
        return is_address.then_some(within);
    }
    // "부산 화곡동" is a place that we do not know, and not Seoul's.
    let is_inner = |Target { region, complex }: &Target| {
        let is_common = outer.region.0.len() == 1 && region.name().chars().count() == 2;
        complex.is_none() && (region.is_town() || is_common)
    };
    let follows = comes_first && gap.trim().is_empty() && !outer.region.is_town();
    (follows && other.candidates.iter().all(is_inner)).then(|| {
        let names = [&outer.region.0[..], &[inner.name().to_owned()]].concat();
        vec![Region(names).into()]
    })
}
