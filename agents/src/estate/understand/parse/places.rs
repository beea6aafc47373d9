//! The names of places, and where a message has them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use super::complexes::Directory;
use super::lexicon::pattern;
use super::romanize::romanize;
use super::scan::{Meaning, Scan};
use super::spelling::distance;
use crate::assistants::text::is_hangul;
use crate::estate::data::{Complexes, Places};
use crate::estate::domain::{PROVINCES, Property, Region, Target};

/// No place has a name of more syllables.
const LONGEST: usize = 10;

/// Whether this is an everyday word, though it looks like a place's name.
pub(super) fn is_everyday(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lines = include_str!("not_places.txt").lines();
        let lines = lines.filter(|line| !line.starts_with('#'));
        lines.flat_map(|line| line.split(' ')).collect()
    });
    WORDS.contains(word)
}

/// Every name of every known place and complex.
pub(in crate::estate) struct Gazetteer {
    /// Each place, and whether this name is its whole one.
    names: HashMap<String, Vec<(Region, bool)>>,
    places: Places,
    pub(super) complexes: Directory,
}

/// Knows only the 시/군/구.
impl Default for Gazetteer {
    fn default() -> Self {
        Self::new(Places::new(), Complexes::default())
    }
}

/// Where a name ends, and the places that it can mean there.
type Mention = (usize, BTreeSet<Region>);

fn mention<'a>(end: usize, fitting: impl Iterator<Item = &'a (Region, bool)>) -> Option<Mention> {
    let candidates: BTreeSet<_> = fitting.map(|(region, _)| region.clone()).collect();
    (!candidates.is_empty()).then_some((end, candidates))
}

/// The names by which people call a place, each with whether it is the whole name.
fn names_of(region: &Region) -> Vec<(String, bool)> {
    let mut names = Vec::new();
    if let Some(province) = PROVINCES
        .iter()
        .find(|province| region.0 == [province.names[0]])
    {
        for name in &province.names {
            names.push(((*name).into(), name.chars().count() > 2));
            names.extend(romanize(name).map(|latin| (latin, false)));
        }
        return names;
    }
    let name = region.name();
    // People say 성수동 for 성수동1가 and 성수동2가.
    if let Some(numbered) = name.strip_suffix('가') {
        let shared = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
        if shared.ends_with(['동', '로']) {
            names.push((shared.into(), true));
        }
        if let Some(stem) = shared.strip_suffix('동')
            && stem.chars().count() > 1
        {
            names.push((stem.into(), false));
        }
    }
    names.push((name.into(), true));
    let (stem, suffix) = name.split_at(name.char_indices().last().map_or(0, |(at, _)| at));
    if let (Some(stem), Some(suffix)) = (romanize(stem), romanize(suffix)) {
        names.push((stem + &suffix, true));
    }
    if stem.chars().count() > 1 && suffix != "리" {
        names.push((stem.into(), false));
        names.extend(romanize(stem).map(|latin| (latin, false)));
    }
    names
}

impl Gazetteer {
    pub(in crate::estate) fn new(places: Places, complexes: Complexes) -> Self {
        let built_in = PROVINCES.iter().flat_map(|province| province.regions());
        let mut regions = BTreeSet::new();
        for place in built_in.chain(places.iter().map(|(place, _)| place.clone())) {
            regions.extend((1..=place.0.len()).map(|depth| Region(place.0[..depth].into())));
        }
        let mut names = HashMap::<String, Vec<_>>::new();
        for region in regions {
            for (name, is_whole) in names_of(&region) {
                names
                    .entry(name)
                    .or_default()
                    .push((region.clone(), is_whole));
            }
        }
        Self {
            names,
            places,
            complexes: Directory::new(complexes),
        }
    }

    /// Adds a part for each place in the unread text.
    pub(super) fn read(&self, scan: &mut Scan) {
        let text = scan.unread.clone();
        let mut at = 0;
        let mut last_end = None;
        while let Some(first) = text[at..].chars().next() {
            let follows_place = last_end.is_some_and(|end| text[end..at].trim().is_empty());
            let found = match first {
                _ if is_hangul(first) => self.korean(&text, at, follows_place),
                'a'..='z' if !text[..at].ends_with(|c: char| c.is_ascii_alphabetic()) => {
                    self.english(&text, at)
                }
                _ => None,
            };
            let Some((end, regions)) = found else {
                at += first.len_utf8();
                continue;
            };
            scan.add(
                at..end,
                Meaning::Place(regions.into_iter().map(Target::from).collect()),
            );
            at = end;
            last_end = Some(end);
        }
    }

    /// The longest name at `start` that stands as a word. The vaguer a name, the more it takes.
    fn korean(&self, text: &str, start: usize, follows_place: bool) -> Option<Mention> {
        let letters = text[start..].char_indices().take(LONGEST);
        let ends: Vec<_> = letters.map(|(at, c)| start + at + c.len_utf8()).collect();
        ends.into_iter().rev().find_map(|end| {
            let name = &text[start..end];
            let after = &text[end..];
            let listed = self.names.get(name)?;
            if self.is_rather_a_complex(name, after, listed) {
                return None;
            }
            let starts = follows_place || pattern("starts_place").is_match(&text[..start]);
            let ends = pattern("ends_place").is_match(after);
            let is_long = name.chars().count() > 2;
            let is_word = |region: &Region| {
                is_everyday(name) && !(region.0.len() == 1 && self.begins_with_place(after))
            };
            let fits = |(region, is_whole): &&(Region, bool)| match (
                region.is_town(),
                *is_whole && is_long,
            ) {
                (false, true) => true,
                _ if !starts || is_word(region) => false,
                (true, true) if !name.ends_with('리') => true,
                (false, false) => ends || self.begins_with_place(after),
                (true, _) => pattern("means_place").is_match(after) || follows_place && ends,
            };
            mention(end, listed.iter().filter(fits))
        })
    }

    /// Whether a town's name without its suffix is meant as a complex's, as in 삼성아파트.
    fn is_rather_a_complex(&self, name: &str, after: &str, listed: &[(Region, bool)]) -> bool {
        /// A name that so many complexes share is a builder's.
        const COMMON: usize = 4;
        let is_stem = listed
            .iter()
            .all(|(region, is_whole)| region.is_town() && !is_whole);
        if !is_stem
            || after.starts_with(['동', '읍', '면'])
            || after.trim_start().starts_with("빌라")
        {
            return false;
        }
        let has_apartments = listed
            .iter()
            .any(|(town, _)| self.has_deals(town, Property::Apartment));
        if has_apartments && !after.starts_with("아파트") {
            return false;
        }
        let complexes = self.complexes.whole(name).into_iter();
        let count = complexes
            .filter(|(_, kind)| *kind == Property::Apartment)
            .count();
        count >= if has_apartments { COMMON } else { 1 }
    }

    fn has_deals(&self, region: &Region, property: Property) -> bool {
        let mut places = self.places.iter();
        places.any(|(place, kinds)| kinds.contains(&property) && region.contains(place))
    }

    fn begins_with_place(&self, text: &str) -> bool {
        let text = text.trim_start();
        let letters = text.char_indices().take(6).skip(1);
        letters
            .map(|(at, c)| &text[..at + c.len_utf8()])
            .any(|name| self.names.contains_key(name))
    }

    /// `songpa-gu`, `songpa gu`, `songpagu` or `songpa`. A town needs its suffix, or a long name.
    fn english(&self, text: &str, start: usize) -> Option<Mention> {
        let word_end = |from: usize| {
            let length = text[from..].find(|c: char| !c.is_ascii_alphabetic());
            length.map_or(text.len(), |length| from + length)
        };
        let first = word_end(start);
        let second = text[first..]
            .starts_with(['-', ' '])
            .then(|| word_end(first + 1));
        let ends = second
            .filter(|end| *end > first + 1)
            .into_iter()
            .chain([first]);
        ends.into_iter().find_map(|end| {
            let name = text[start..end].replace(['-', ' '], "");
            let fits = |(region, is_whole): &&(Region, bool)| {
                if end > first {
                    *is_whole
                } else {
                    !region.is_town() || name.len() > 5
                }
            };
            mention(end, self.names.get(&name)?.iter().filter(fits))
        })
    }

    /// The places whose names are at most `slips` from this one: the nearest, and districts first.
    pub(super) fn near(&self, typed: &str, slips: usize) -> Vec<Target> {
        let typed = typed.replace(['-', ' '], "");
        let mut near = BTreeSet::new();
        for (name, places) in &self.names {
            if name.is_ascii() != typed.is_ascii() || name.len().abs_diff(typed.len()) > 3 {
                continue;
            }
            let distance = distance(name, &typed);
            if distance <= slips {
                near.extend(
                    places
                        .iter()
                        .map(|(place, _)| (distance, place.is_town(), place)),
                );
            }
        }
        let best = near
            .first()
            .map(|(distance, is_town, _)| (*distance, *is_town));
        let nearest = near
            .into_iter()
            .filter(|(distance, is_town, _)| Some((*distance, *is_town)) == best);
        nearest.map(|(.., place)| place.clone().into()).collect()
    }

    /// Narrows down what a name could mean, by the places that the talk is about and by the data.
    pub(in crate::estate::understand) fn settle(
        &self,
        mut candidates: Vec<Target>,
        context: &[Target],
        property: Property,
    ) -> Vec<Target> {
        let is_complex = candidates
            .iter()
            .any(|candidate| candidate.complex.is_some());
        let mut prefer = |test: &dyn Fn(&Target) -> bool| {
            if candidates.iter().any(test) {
                candidates.retain(test);
            }
        };
        if is_complex {
            prefer(&|complex| context.iter().any(|known| known.contains(complex)));
            return candidates;
        }
        prefer(&|place| !place.region.is_town());
        for depth in [2, 1] {
            let outers = || {
                context
                    .iter()
                    .filter_map(|known| known.region.0.get(..depth))
            };
            prefer(&|place| outers().any(|outer| place.region.0.starts_with(outer)));
        }
        // Most cities have a 중구 or a 남구, so which of them has data tells nothing of which is meant.
        prefer(&|Target { region, .. }| {
            (region.is_town() || region.name().chars().count() > 2)
                && self.has_deals(region, property)
        });
        candidates
    }
}
