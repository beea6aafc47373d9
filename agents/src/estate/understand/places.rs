//! Finding the places in a message.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::romanize::romanize;
use crate::assistants::text::is_hangul;
use crate::estate::data::Places;
use crate::estate::need::Property;
use crate::estate::region::{PROVINCES, Region};
use crate::estate::text::{Text, is_rejected, is_rejected_in_english};

/// Words after which a name is surely meant as a place.
const SUBJECTS: &str = "아파트|아팟|빌라|연립|다세대|오피|단독|전세|전셋|월세|매매|시세|집값|부동산|실거래|매물|대출|위험|분석|투자";

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let particles = "은|는|이랑|랑|이나|이|가|을|를|에|의|도|와|과|하고|으로|로|만|쪽|보다|말고|말구|지역|근처|어때|비교|요|vs|대신|빼고";
    [
        format!("^(?:$|[^가-힣]|{particles}|{SUBJECTS}|가격|집|평당)"),
        format!("^(?:쪽|의|에서?|은|는)? ?(?:{SUBJECTS}|근처|지역|[0-9])|^(?:은|는|도)?요? ?(?:어때|[?,]|$)|^(?:이랑|랑|하고|와|과| ?말고| ?vs)"),
        "(?:^|[^가-힣]|그럼|그러면|말고|랑|하고|와|과|아니|대신|아까|요즘)$".into(),
        format!(r"(?:^| )([가-힣]{{2,5}}?)(?:(?:의|에서?)? ?(?:아파트|빌라|오피스텔|시세|집값)|(?:은|는) ?(?:어때요?)?\??$)|(?:^| )([가-힣]{{2,4}}[동구군읍])(?:의|에서?|은|는)? ?(?:{SUBJECTS})|([a-z]+[- ](?:gu|dong|si|gun))(?-u:\b)"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("valid"))
});

static NOT_PLACES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("not_places.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(' '))
        .collect()
});

/// Every name of every known place.
pub(in crate::estate) struct Gazetteer {
    /// Each place, and whether this name is its whole one.
    names: HashMap<String, Vec<(Region, bool)>>,
    places: Places,
}

struct Mention {
    span: Range<usize>,
    candidates: Vec<Region>,
}

#[derive(Default)]
pub(super) struct Named {
    pub regions: Vec<Region>,
    /// Those that the message says not to take.
    pub rejected: Vec<Region>,
    /// The places that one name could mean, if nothing settles it.
    pub ambiguous: Vec<Region>,
    /// The message without its places, whose names may hold other words.
    pub rest: String,
}

/// Knows only the 시/군/구.
impl Default for Gazetteer {
    fn default() -> Self {
        Self::new(Places::new())
    }
}

impl Gazetteer {
    pub(in crate::estate) fn new(places: Places) -> Self {
        let known = PROVINCES
            .iter()
            .flat_map(|province| province.regions())
            .chain(places.iter().map(|(place, _)| place.clone()));
        let regions: BTreeSet<_> = known
            .flat_map(|place| (1..=place.0.len()).map(move |depth| Region(place.0[..depth].into())))
            .collect();
        let mut names = HashMap::<String, Vec<_>>::new();
        let mut add = |name: Option<String>, region: &Region, whole| {
            names
                .entry(name.unwrap_or_default())
                .or_default()
                .push((region.clone(), whole))
        };
        for region in &regions {
            if let Some(province) = PROVINCES
                .iter()
                .find(|province| region.0 == [province.names[0]])
            {
                for name in &province.names {
                    add(Some((*name).into()), region, name.chars().count() > 2);
                    add(romanize(name), region, false);
                }
                continue;
            }
            let name = region.name();
            let (stem, suffix) = name.split_at(name.char_indices().last().map_or(0, |(at, _)| at));
            add(Some(name.into()), region, true);
            add(
                romanize(stem)
                    .zip(romanize(suffix))
                    .map(|(stem, suffix)| stem + &suffix),
                region,
                true,
            );
            if stem.chars().count() > 1 && suffix != "리" {
                add(Some(stem.into()), region, false);
                add(romanize(stem), region, false);
            }
        }
        Self { names, places }
    }

    /// `current` are the regions that the conversation is about.
    pub(super) fn find(
        &self,
        text: &Text,
        current: &[Region],
        property: impl Fn(&Text) -> Property,
    ) -> Named {
        let text = text.spaced.as_str();
        let mut mentions = self.mentions(text);
        let mut named = Named {
            rest: text.into(),
            ..Named::default()
        };
        mentions
            .iter()
            .rev()
            .for_each(|mention| named.rest.replace_range(mention.span.clone(), " @ "));
        let property = property(&Text::new(&named.rest));

        // "서울 중구": the wider place only narrows the next one down.
        let mut wider = Vec::new();
        for at in 0..mentions.len() {
            for next in [at + 1, at.wrapping_sub(1)]
                .into_iter()
                .filter(|next| *next < mentions.len())
                .collect::<Vec<_>>()
            {
                let (first, second) = (&mentions[at.min(next)], &mentions[at.max(next)]);
                let adjacent = text[first.span.end..second.span.start]
                    .trim_matches([' ', ','])
                    .chars()
                    .all(|c| "의에in있는".contains(c));
                let within = |region: &&Region| {
                    mentions[at]
                        .candidates
                        .iter()
                        .any(|outer| outer.contains(region) && outer != *region)
                };
                let narrowed: Vec<_> = mentions[next]
                    .candidates
                    .iter()
                    .filter(within)
                    .cloned()
                    .collect();
                if adjacent && !narrowed.is_empty() {
                    mentions[next].candidates = narrowed;
                    wider.push(at);
                    break;
                }
                // "부산 화곡동" is a place that we do not know, and not Seoul's.
                let outer = &mentions[at].candidates[0];
                let is_inner = |region: &Region| {
                    region.is_town() || outer.0.len() == 1 && region.name().chars().count() == 2
                };
                if next > at
                    && text[first.span.end..second.span.start].trim().is_empty()
                    && !outer.is_town()
                    && second.candidates.iter().all(is_inner)
                {
                    let name = second.candidates[0].name().to_owned();
                    mentions[next].candidates = vec![Region([&outer.0[..], &[name]].concat())];
                    wider.push(at);
                    break;
                }
            }
        }
        let sure: Vec<_> = mentions
            .iter()
            .filter_map(|mention| {
                Some(mention.candidates.first()?.clone()).filter(|_| mention.candidates.len() == 1)
            })
            .collect();
        for (_, mention) in mentions
            .into_iter()
            .enumerate()
            .filter(|(at, _)| !wider.contains(at))
        {
            let rejected = is_rejected(&text[mention.span.end..])
                || is_rejected_in_english(&text[..mention.span.start]);
            match self.settle(
                mention.candidates,
                if sure.is_empty() { current } else { &sure },
                property,
            ) {
                candidates if rejected => named.rejected.extend(candidates),
                candidates if candidates.len() > 1 => named.ambiguous = candidates,
                candidates => named.regions.extend(
                    candidates
                        .into_iter()
                        .filter(|only| !named.regions.contains(only))
                        .collect::<Vec<_>>(),
                ),
            }
        }
        named
    }

    /// A place that we do not know, so that the last region's figures are not given for it.
    pub(super) fn unknown(rest: &Text) -> Option<Region> {
        let names = PATTERNS[3]
            .captures_iter(&rest.spaced)
            .filter_map(|found| found.iter().skip(1).flatten().next());
        let is_word = |name: &str| {
            let text = Text::new(name);
            let inflected = name.ends_with([
                '은', '는', '한', '된', '던', '할', '인', '에', '만', '고', '면', '로', '서', '의',
                '짜',
            ]);
            let classes = [
                "apartment",
                "rowhouse",
                "officetel",
                "house",
                "sale",
                "jeonse",
                "monthly",
                "market",
                "analysis",
                "loan",
            ];
            NOT_PLACES.contains(name)
                || inflected
                || text.has_any(&classes)
                || text.has_any(&["risk", "invest", "legal", "earlier", "there", "housing"])
        };
        names
            .map(|name| name.as_str())
            .find(|name| !is_word(name))
            .map(|name| Region(vec![name.into()]))
    }

    fn mentions(&self, text: &str) -> Vec<Mention> {
        let (mut mentions, mut at) = (Vec::<Mention>::new(), 0);
        while let Some(first) = text[at..].chars().next() {
            let follows_place = mentions
                .last()
                .is_some_and(|last| text[last.span.end..at].trim().is_empty());
            let found = match first {
                _ if is_hangul(first) => self.korean(text, at, follows_place),
                'a'..='z' if !text[..at].ends_with(|c: char| c.is_ascii_alphabetic()) => {
                    self.english(text, at)
                }
                _ => None,
            };
            at = found
                .as_ref()
                .map_or(at + first.len_utf8(), |mention| mention.span.end);
            mentions.extend(found);
        }
        mentions
    }

    /// The longest name at `start` that stands as a word. The vaguer a name, the more it takes.
    fn korean(&self, text: &str, start: usize, follows_place: bool) -> Option<Mention> {
        let [ends_word, means_place, starts_word, _] = &*PATTERNS;
        let ends: Vec<_> = text[start..]
            .char_indices()
            .take(10)
            .map(|(at, c)| start + at + c.len_utf8())
            .collect();
        ends.into_iter().rev().find_map(|end| {
            let (name, after) = (&text[start..end], &text[end..]);
            let listed = self.names.get(name)?;
            let leads_to_place = || {
                after
                    .trim_start()
                    .char_indices()
                    .take(7)
                    .skip(2)
                    .map(|(at, _)| &after.trim_start()[..at])
                    .chain([after.trim()])
                    .any(|next| self.names.contains_key(next) && !next.is_empty())
            };
            let starts = follows_place || starts_word.is_match(&text[..start]);
            let (long, everyday) = (name.chars().count() > 2, NOT_PLACES.contains(name));
            let fits = |(region, whole): &&(Region, bool)| match (region.is_town(), *whole && long)
            {
                (false, true) => true,
                _ if !starts || everyday && !(region.0.len() == 1 && leads_to_place()) => false,
                (true, true) if !name.ends_with('리') => true,
                (false, false) => ends_word.is_match(after) || leads_to_place(),
                (true, _) => {
                    means_place.is_match(after) || follows_place && ends_word.is_match(after)
                }
            };
            mention(start..end, listed.iter().filter(fits))
        })
    }

    /// `songpa-gu`, `songpa gu`, `songpagu` or `songpa`. A town needs its suffix, or a long name.
    fn english(&self, text: &str, start: usize) -> Option<Mention> {
        let word_end = |from: usize| {
            text[from..]
                .find(|c: char| !c.is_ascii_alphabetic())
                .map_or(text.len(), |length| from + length)
        };
        let first = word_end(start);
        let second = text[first..]
            .starts_with(['-', ' '])
            .then(|| word_end(first + 1))
            .filter(|end| *end > first + 1);
        second.into_iter().chain([first]).find_map(|end| {
            let name = text[start..end].replace(['-', ' '], "");
            let fits = |(region, whole): &&(Region, bool)| {
                if end > first {
                    *whole
                } else {
                    !region.is_town() || name.len() > 5
                }
            };
            mention(start..end, self.names.get(&name)?.iter().filter(fits))
        })
    }

    fn settle(
        &self,
        mut candidates: Vec<Region>,
        context: &[Region],
        property: Property,
    ) -> Vec<Region> {
        let mut prefer = |test: &dyn Fn(&Region) -> bool| {
            if candidates.iter().any(test) {
                candidates.retain(test);
            }
        };
        prefer(&|region| !region.is_town());
        for depth in [2, 1] {
            prefer(&|region| {
                context.iter().any(|known| {
                    known
                        .0
                        .get(..depth)
                        .is_some_and(|outer| region.0.starts_with(outer))
                })
            });
        }
        // Most cities have a 중구 or a 남구, so which of them has data tells nothing of which is meant.
        let has_deals = |region: &Region| {
            self.places
                .iter()
                .any(|(place, kinds)| region.contains(place) && kinds.contains(&property))
        };
        prefer(&|region| {
            (region.is_town() || region.name().chars().count() > 2) && has_deals(region)
        });
        candidates
    }
}

fn mention<'a>(
    span: Range<usize>,
    fitting: impl Iterator<Item = &'a (Region, bool)>,
) -> Option<Mention> {
    let candidates: BTreeSet<_> = fitting.map(|(region, _)| region.clone()).collect();
    (!candidates.is_empty()).then(|| Mention {
        span,
        candidates: candidates.into_iter().collect(),
    })
}
