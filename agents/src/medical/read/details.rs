//! Attaches times, intensities, patterns and doses to what they describe.

use std::ops::Range;

use super::{Focus, Span, Text};
use crate::medical::table::{each, group, is, pattern, rows};
use crate::medical::{Fact, Kind, Status};

enum Detail {
    Days(u32),
    Intensity(u8),
    Pattern(String),
    Dose(String),
    PerDay(u8),
}

impl Detail {
    fn owner(&self) -> Kind {
        if matches!(self, Self::Dose(_) | Self::PerDay(_)) {
            Kind::Medication
        } else {
            Kind::Symptom
        }
    }

    fn apply(&self, fact: &mut Fact) {
        match self {
            Self::Days(days) => fact.days = Some(*days),
            Self::Intensity(score) => fact.intensity = Some(*score),
            Self::Pattern(name) => fact.patterns.push(name.clone()),
            Self::Dose(dose) => fact.dose = Some(dose.clone()),
            Self::PerDay(times) => fact.per_day = Some(*times),
        }
    }
}

/// Returns the earlier facts that the message speaks of without naming them.
pub(super) fn attach(text: &Text, spans: &mut [Span], focus: &Focus) -> Vec<Fact> {
    let earlier =
        |kind, name: &Option<String>| name.as_ref().map(|name| (Fact::new(kind, name), false));
    let mut referred = [
        earlier(Kind::Symptom, &focus.symptom),
        earlier(Kind::Medication, &focus.drug),
    ];
    let bare = pattern("bare_number")
        .captures(text.plain.trim())
        .and_then(|found| number(&found["a"]))
        .map(|number| number as u8);
    let mut details = find(text);
    match (bare, focus.asked.as_deref()) {
        (Some(age @ 11..=120), Some(_)) | (Some(age), Some("ask_age")) => {
            return vec![Fact::with_value(Kind::Age, "age", age)];
        }
        (Some(score @ 0..=10), _) => details.push((0..0, Detail::Intensity(score))),
        _ => {}
    }
    for (range, detail) in details {
        match owner(text, spans, &range, &detail) {
            Owner::Named(at) => {
                // "Cough and fever for three days" dates both.
                let list = spans[at].list.clone();
                let shares =
                    |span: &&mut Span| span.list == list && matches!(detail, Detail::Days(_));
                spans
                    .iter_mut()
                    .filter(shares)
                    .for_each(|span| detail.apply(&mut span.fact));
                detail.apply(&mut spans[at].fact);
            }
            Owner::Earlier => {
                if let Some((fact, used)) =
                    &mut referred[usize::from(detail.owner() == Kind::Medication)]
                {
                    detail.apply(fact);
                    *used = true;
                }
            }
            Owner::Nobody => {}
        }
    }
    for (name, status) in [
        ("it_asked", Status::Considered),
        ("it_taken", Status::Present),
        ("it_stopped", Status::Stopped),
    ] {
        let Some(said) = pattern(name).find(&text.plain) else {
            continue;
        };
        let named = spans
            .iter_mut()
            .rfind(|span| span.fact.kind == Kind::Medication && span.range.end <= said.end());
        match (named, &mut referred[1]) {
            (Some(span), _) => (span.fact.status, span.fact.relative) = (status, None),
            (None, Some((fact, used))) => (fact.status, *used) = (status, true),
            (None, None) => {}
        }
    }
    let allergy = pattern("it_allergic").find(&text.plain).and_then(|said| {
        let named = spans
            .iter()
            .rfind(|span| span.fact.kind == Kind::Medication && span.range.end <= said.end());
        named
            .map(|span| &span.fact.name)
            .or(focus.drug.as_ref())
            .map(|name| Fact::new(Kind::Allergy, name))
    });
    referred
        .into_iter()
        .flatten()
        .filter_map(|(fact, used)| used.then_some(fact))
        .chain(allergy)
        .collect()
}

enum Owner {
    Named(usize),
    Earlier,
    Nobody,
}

/// The nearest fitting thing in the clause, or else in the message, or else the one in focus.
fn owner(text: &Text, spans: &[Span], range: &Range<usize>, detail: &Detail) -> Owner {
    let clause = text.clause(range);
    let is_first = matches!(detail, Detail::Pattern(name) if name == "first");
    let fits = |span: &Span| {
        let kind = span.fact.kind;
        (kind == detail.owner()
            || (kind == Kind::Condition && (is_first || span.fact.name == "migraine")))
            && span.fact.holds()
            && span.fact.relative.is_none()
    };
    // What a detail describes mostly comes before it.
    let distance = |span: &Span| {
        range.start.saturating_sub(span.range.end) + 3 * span.range.start.saturating_sub(range.end)
    };
    let nearest = |wanted: &dyn Fn(&Span) -> bool| {
        (0..spans.len())
            .filter(|&at| wanted(&spans[at]))
            .min_by_key(|&at| distance(&spans[at]))
    };
    let rival =
        |span: &Span| span.overlaps(&clause) && !matches!(span.fact.kind, Kind::Age | Kind::Sex);
    let in_clause = match detail {
        Detail::Days(_) => nearest(&rival),
        Detail::Intensity(_) => nearest(&|span| rival(span) && fits(span)),
        _ => nearest(&|span| rival(span) && fits(span)).or_else(|| nearest(&rival)),
    };
    match in_clause {
        Some(at) if fits(&spans[at]) => Owner::Named(at),
        Some(_) => Owner::Nobody,
        None if is("relative", &text.plain[clause]) => Owner::Nobody,
        None => match nearest(&fits) {
            Some(at) => Owner::Named(at),
            // Only a message that brings nothing else, or a score, can be about the earlier one.
            None if matches!(detail, Detail::Intensity(_)) => Owner::Earlier,
            None if matches!(detail, Detail::PerDay(_))
                || is("question", &text.plain[text.sentence(range)]) =>
            {
                Owner::Nobody
            }
            None => Owner::Earlier,
        },
    }
}

fn number(word: &str) -> Option<f64> {
    let words = rows(include_str!("../tables/counts.tsv"));
    let mut known = words.filter(|[_, words]| each(words).any(|known| known == word));
    known.next().map_or(word, |[value, _]| value).parse().ok()
}

fn find(text: &Text) -> Vec<(Range<usize>, Detail)> {
    let all = |name| pattern(name).captures_iter(&text.plain).take(200);
    let named = |name| all(name).filter_map(move |found| group(pattern(name), &found));
    let mut details = Vec::new();
    for found in all("duration") {
        let range = found.get_match().range();
        let is_other = is("not_a_duration", text.before(&range))
            || is("not_a_duration_after", text.after(&range));
        details.extend(
            days(&found)
                .filter(|_| !is_other)
                .map(|days| (range, Detail::Days(days))),
        );
    }
    for (_, score) in named("intensity") {
        details.extend(
            number(score.as_str()).map(|value| (score.range(), Detail::Intensity(value as u8))),
        );
    }
    details.extend(named("pattern").map(|(name, found)| {
        (
            found.range(),
            Detail::Pattern(name.replace("one_", "one-").replace('_', " ")),
        )
    }));
    for found in all("dose") {
        let unit = if found["unit"].starts_with(['밀', '미']) {
            "mg"
        } else {
            &found["unit"]
        };
        details.push((
            found.get_match().range(),
            Detail::Dose(format!("{} {unit}", found["n"].replace(',', ""))),
        ));
    }
    for (name, found) in named("per_day") {
        let times = name.strip_prefix('n').unwrap_or(found.as_str()).parse();
        details.extend(times.map(|times| (found.range(), Detail::PerDay(times))));
    }
    details
}

fn days(found: &regex::Captures<'_>) -> Option<u32> {
    let Some(count) = found.name("n") else {
        return group(pattern("duration"), found)?
            .0
            .strip_prefix('d')?
            .parse()
            .ok();
    };
    let units = [
        ("minutes", 0.0),
        ("hours", 1.0 / 24.0),
        ("days", 1.0),
        ("weeks", 7.0),
        ("months", 30.0),
        ("years", 365.0),
    ];
    let (_, length) = units.iter().find(|(unit, _)| found.name(unit).is_some())?;
    Some((number(count.as_str())? * length) as u32)
}
