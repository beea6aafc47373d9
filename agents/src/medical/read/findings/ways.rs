//! Builds the findings of `findings.tsv` from a message's parts.

use std::ops::Range;
use std::sync::LazyLock;

use super::denial::Denials;
use super::korean;
use super::parts::{Parts, hull};
use crate::assistants::text::is_hangul;
use crate::medical::table::{each, rows};

/// The most bytes between two parts that are joined by their nearness.
const REACH: usize = 120;

/// The most bytes between a finding and a part that excepts it.
const EXCEPTION_REACH: usize = 160;

/// The parts that say nothing of an entry that lies within one of theirs.
const FILLERS: [&str; 4] = ["everyday", "real", "long_ago", "now"];

/// The most places at which one way is followed up, so that a repetitive message stays cheap.
pub(super) const MAX_PLACES: usize = 200;

/// What the first line of a finding in `findings.tsv` says of it.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub name: &'static str,
    /// False for a circumstance, whose name the table puts in brackets.
    pub is_a_complaint: bool,
    /// Whether its words are also used for laughter, shock, boredom or grief.
    pub can_be_figurative: bool,
    /// Whether it is over once the person is said to be well.
    pub can_pass: bool,
}

impl Definition {
    fn parse(name: &'static str, marks: &str) -> Self {
        let mut finding = Self {
            name: name.trim_matches(['(', ')']),
            is_a_complaint: !name.starts_with('('),
            can_be_figurative: false,
            can_pass: false,
        };
        for mark in each(marks) {
            match mark {
                "figurative" => finding.can_be_figurative = true,
                "passing" => finding.can_pass = true,
                _ => panic!("findings.tsv marks {name} as `{mark}`"),
            }
        }
        finding
    }
}

/// One way of saying a finding: a line of `findings.tsv`, whose header explains the notation.
pub(super) struct Way {
    pub finding: Definition,
    /// The parts of which one must be found first, as a cell such as `lips|face`.
    first: &'static str,
    /// The further cells, each with how it must stand to what has been found so far.
    rest: Vec<(Join, &'static str)>,
    /// The parts that give the words a harmless meaning.
    unless: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Join {
    SaidOf,
    FollowedBy,
    Near,
    Anywhere,
}

/// The places of the parts that have been joined so far.
type Pieces = Vec<Range<usize>>;

pub(super) static WAYS: LazyLock<Vec<Way>> = LazyLock::new(|| {
    let mut ways: Vec<Way> = Vec::new();
    for [name, way, unless, marks] in rows(include_str!("../../tables/triage/findings.tsv")) {
        let finding = match ways.last() {
            Some(above) if name.is_empty() => {
                assert!(marks.is_empty(), "marks go on a finding's first line");
                above.finding
            }
            _ => Definition::parse(name, marks),
        };
        let words: Vec<&str> = way.split(' ').collect();
        let rest = words[1..]
            .chunks(2)
            .map(|pair| (Join::of(pair[0]), pair[1]));
        ways.push(Way {
            finding,
            first: words[0],
            rest: rest.collect(),
            unless,
        });
    }
    ways
});

impl Join {
    fn of(sign: &str) -> Self {
        match sign {
            ":" => Self::SaidOf,
            ">" => Self::FollowedBy,
            "+" => Self::Near,
            "&" => Self::Anywhere,
            _ => panic!("findings.tsv joins two parts with `{sign}`"),
        }
    }
}

impl Way {
    /// The parts that may stand anywhere, and so in an earlier message.
    pub(super) fn loose_parts(&self) -> impl Iterator<Item = &'static str> {
        let loose = self.rest.iter().filter(|(join, _)| *join == Join::Anywhere);
        loose.flat_map(|(_, cell)| each(cell))
    }

    /// Each place at which the message says the finding in this way, and does not deny it.
    /// `earlier` are the loose parts of the messages just before.
    pub(super) fn find(
        &self,
        parts: &Parts<'_>,
        denials: &Denials<'_>,
        earlier: &[String],
    ) -> Vec<Range<usize>> {
        let is_stated = |place: &Range<usize>| denials.is_stated(place);
        let first = each(self.first).flat_map(|part| parts.of(part));
        let mut found: Vec<Pieces> = first.map(|place| vec![place.clone()]).collect();
        for &(join, next) in &self.rest {
            if found.is_empty() {
                break;
            }
            if join == Join::Anywhere {
                let is_known = |part| {
                    earlier.iter().any(|said| said == part) || parts.of(part).iter().any(is_stated)
                };
                if !each(next).any(is_known) {
                    found.clear();
                }
            } else {
                found = found
                    .iter()
                    .flat_map(|pieces| extend(parts, pieces, join, next))
                    .collect();
            }
        }
        found.retain(|pieces| !denials.deny(pieces));

        // The last ones, since what a long message ends with is what it is about.
        let places = found
            .iter()
            .rev()
            .take(MAX_PLACES)
            .map(|pieces| hull(pieces));
        let is_excepted = |place: &Range<usize>| {
            each(self.unless).any(|exception| excepts(parts, denials, exception, place))
        };
        places.filter(|place| !is_excepted(place)).collect()
    }

    #[cfg(test)]
    pub(super) fn parts(&self) -> impl Iterator<Item = &'static str> {
        let cells = self
            .rest
            .iter()
            .map(|&(_, cell)| cell)
            .chain([self.first, self.unless]);
        cells
            .flat_map(each)
            .map(|part| part.trim_start_matches(['+', '>']))
    }
}

/// Whether the message has a part that gives the finding at `place` a harmless meaning.
fn excepts(
    parts: &Parts<'_>,
    denials: &Denials<'_>,
    exception: &str,
    place: &Range<usize>,
) -> bool {
    let is_stated = |other: &Range<usize>| denials.is_stated(other);
    // "A cold" is not in "a cold sweat", nor "helped" in "hasn't helped".
    let counts = |other: &Range<usize>| is_stated(other) && !parts.is_in_a_phrase(other, &FILLERS);
    let is_different_in =
        |area: Range<usize>| parts.within("different", area).iter().any(is_stated);
    let nearby = place.start.saturating_sub(EXCEPTION_REACH)..place.end + EXCEPTION_REACH;
    if let Some(part) = exception.strip_prefix('>') {
        let later = parts.within(part, place.end..nearby.end);
        let last = later.iter().rfind(|other| counts(other));
        // "It stopped, but now it is back."
        last.is_some_and(|last| !is_different_in(last.end..nearby.end))
    } else if let Some(part) = exception.strip_prefix('+') {
        let mut near = parts.within(part, around(place)).iter();
        near.any(|other| are_near(parts, place, other) && counts(other))
    } else {
        !is_different_in(nearby.clone()) && parts.within(exception, nearby).iter().any(counts)
    }
}

/// The pieces with the nearest place of `next` that joins them, if there is one.
fn extend(parts: &Parts<'_>, pieces: &Pieces, join: Join, next: &str) -> Option<Pieces> {
    let so_far = hull(pieces);
    let joins = |place: &&Range<usize>| match join {
        Join::SaidOf => is_said_of(parts, &so_far, place),
        Join::FollowedBy => {
            place.start >= so_far.end && is_close(parts, so_far.end..place.start, 3)
        }
        _ => !pieces.contains(place) && are_near(parts, &so_far, place),
    };
    let places = each(next).flat_map(|part| parts.within(part, around(&so_far)));
    let nearest = places
        .filter(joins)
        .min_by_key(|place| gap(&so_far, place).len())?;
    let mut longer = pieces.clone();
    longer.push(nearest.clone());
    Some(longer)
}

fn is_said_of(parts: &Parts<'_>, site: &Range<usize>, complaint: &Range<usize>) -> bool {
    let between = gap(site, complaint);
    if complaint.start >= site.end {
        // In "my chest is clear and my knee hurts", the pain is the knee's.
        let mut other_sites = parts.within("body", between.clone()).iter();
        let has_rival = other_sites.any(|other| !parts.is_only("link", site.end..other.start));
        return !has_rival && is_close(parts, between, 7);
    }
    let plain = &parts.text.plain;
    if plain[complaint.clone()].contains(is_hangul) {
        let word = plain[complaint.start..site.start.max(complaint.end)].trim_end();
        return parts.words_in(between) == 0 && word.ends_with(korean::is_attributive);
    }
    let words = &plain[between.clone()];
    !words.contains(',')
        && !words.starts_with(" and ")
        && is_close(parts, between.clone(), 7)
        && parts.is_only("link", between)
}

fn are_near(parts: &Parts<'_>, a: &Range<usize>, b: &Range<usize>) -> bool {
    is_close(parts, gap(a, b), 6)
}

/// Whether the gap has at most `words` words, and no end of a sentence or "but".
fn is_close(parts: &Parts<'_>, gap: Range<usize>, words: usize) -> bool {
    let is_one_sentence = parts.text.sentence(&(gap.start..gap.start)).end >= gap.end;
    is_one_sentence && parts.words_in(gap.clone()) <= words && !parts.has("contrast", gap)
}

fn gap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.end.min(b.end);
    start..a.start.max(b.start).max(start)
}

fn around(place: &Range<usize>) -> Range<usize> {
    place.start.saturating_sub(REACH)..place.end + REACH
}
