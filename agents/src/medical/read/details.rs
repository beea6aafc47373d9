//! Attaches times, intensities, patterns and doses to the symptom or drug that they describe.

mod detail;

use std::ops::Range;

use super::numbers::{age, count};
use super::{Focus, Span, Text};
use crate::medical::table::{is, pattern};
use crate::medical::{Fact, Kind, Status};
use detail::Detail;

/// What a detail describes.
enum Target {
    /// The span with this index.
    Named(usize),
    /// The symptom or drug that is in focus from an earlier turn.
    InFocus,
    Nothing,
}

/// Returns the earlier facts that the message speaks of without naming them, or the age that it
/// gives as a bare answer.
pub(super) fn attach(text: &Text, spans: &mut [Span], focus: &Focus) -> Vec<Fact> {
    if let Some(age) = answered_age(text, focus) {
        return vec![age];
    }
    resolve_the_pain(text, spans, focus);
    let mut details = detail::find(text, spans);
    if let Some(score) = bare_number(text)
        && score <= 10.0
    {
        details.push((0..0, Detail::Intensity(score as u8)));
    }

    let mut referred = Vec::new();
    for (range, detail) in details {
        match target(text, spans, &range, &detail) {
            Target::Named(at) => apply_to_named(spans, at, &detail),
            Target::InFocus => {
                if let Some(fact) = in_focus(&mut referred, focus, detail.describes()) {
                    detail.apply(fact);
                }
            }
            Target::Nothing => {}
        }
    }
    resolve_drug_pronouns(text, spans, focus, &mut referred);
    referred
}

/// The number in a message that has nothing else, such as "about 7".
fn bare_number(text: &Text) -> Option<f64> {
    let found = pattern("bare_number").captures(text.plain.trim())?;
    count::parse(&found["a"])
}

fn answered_age(text: &Text, focus: &Focus) -> Option<Fact> {
    let was_asked_age = focus.asked.as_deref() == Some("ask_age");
    if let Some(number) = bare_number(text) {
        // A number over 10 cannot be a score, so it is an age whatever was asked.
        let is_age = was_asked_age || (focus.asked.is_some() && number > 10.0);
        return (is_age && number <= 120.0).then(|| age::fact(number));
    }
    // With a symptom in focus, a bare "18 months" is how long it has lasted.
    if was_asked_age || focus.symptom.is_none() {
        let age = age::bare_infant_age(text)?;
        if was_asked_age || focus.relative.is_some() {
            return Some(age);
        }
    }
    None
}

/// Takes "the pain" for the pain that is in focus, unless the message names another.
fn resolve_the_pain(text: &Text, spans: &mut [Span], focus: &Focus) {
    let is_named_pain = |name: &str| name != "pain" && is("name_of_a_pain", name);
    let Some(earlier) = focus.symptom.as_deref().filter(|name| is_named_pain(name)) else {
        return;
    };
    if spans.iter().any(|span| is_named_pain(&span.fact.name)) {
        return;
    }
    for span in spans {
        let is_definite = is("definite_before", text.before(&span.range))
            || is("definite_after", text.after(&span.range));
        if span.fact.name == "pain" && span.fact.holds() && is_definite {
            span.fact.name = earlier.into();
            span.fact.concept = None;
            span.fact.cui = None;
        }
    }
}

fn apply_to_named(spans: &mut [Span], at: usize, detail: &Detail) {
    if !matches!(detail, Detail::Days(_)) {
        detail.apply(&mut spans[at].fact);
        return;
    }
    // "Cough and fever for three days" dates both.
    let list = spans[at].list.clone();
    for span in spans.iter_mut().filter(|span| span.list == list) {
        detail.apply(&mut span.fact);
    }
}

/// The fact in `referred` for the symptom or drug in focus. It is added on first use.
fn in_focus<'r>(referred: &'r mut Vec<Fact>, focus: &Focus, kind: Kind) -> Option<&'r mut Fact> {
    let name = match kind {
        Kind::Medication => focus.drug.as_ref()?,
        _ => focus.symptom.as_ref()?,
    };
    if !referred.iter().any(|fact| fact.kind == kind) {
        referred.push(Fact::new(kind, name));
    }
    referred.iter_mut().find(|fact| fact.kind == kind)
}

/// Applies "can I take it?", "I stopped it" and the like to the last drug named, or else to the
/// drug in focus.
fn resolve_drug_pronouns(text: &Text, spans: &mut [Span], focus: &Focus, referred: &mut Vec<Fact>) {
    for (name, status) in [
        ("it_offered", Status::Considered),
        ("it_asked", Status::Considered),
        ("it_taken", Status::Present),
        ("it_stopped", Status::Stopped),
    ] {
        let Some(said) = pattern(name).find(&text.plain) else {
            continue;
        };
        if let Some(span) = last_drug_before(spans, said.end()) {
            span.fact.status = status;
            // In "my roommate has Advil, can I take that?", the drug becomes the speaker's.
            if name != "it_offered" {
                span.fact.relative = None;
            }
        } else if let Some(fact) = in_focus(referred, focus, Kind::Medication) {
            fact.status = status;
        }
    }
    if let Some(said) = pattern("it_allergic").find(&text.plain) {
        let named = last_drug_before(spans, said.end()).map(|span| &span.fact.name);
        if let Some(name) = named.or(focus.drug.as_ref()) {
            referred.push(Fact::new(Kind::Allergy, name));
        }
    }
}

fn last_drug_before(spans: &mut [Span], end: usize) -> Option<&mut Span> {
    spans
        .iter_mut()
        .rfind(|span| span.fact.kind == Kind::Medication && span.range.end <= end)
}

/// The nearest fitting thing in the clause, or else in the message, or else the one in focus.
fn target(text: &Text, spans: &[Span], range: &Range<usize>, detail: &Detail) -> Target {
    let clause = text.clause(range);
    let is_in_clause = |span: &Span| span.overlaps(&clause) && can_have_details(&span.fact);
    let any = nearest(spans, range, is_in_clause);
    let fitting = nearest(spans, range, |span| {
        is_in_clause(span) && detail.fits(&span.fact)
    });
    let in_clause = match detail {
        // Anything can have a duration: "diabetes for ten years" must not date a headache.
        Detail::Days(_) => any,
        Detail::Intensity(_) => fitting,
        _ => fitting.or(any),
    };
    match in_clause {
        Some(at) if detail.fits(&spans[at].fact) => Target::Named(at),
        Some(_) => Target::Nothing,
        None => target_outside_clause(text, spans, range, detail),
    }
}

/// From another clause, a detail goes only to the person whom its own clause is about.
fn target_outside_clause(
    text: &Text,
    spans: &[Span],
    range: &Range<usize>,
    detail: &Detail,
) -> Target {
    let said = &text.plain[text.clause(range)];
    let names_relative = is("relative", said);
    let is_about_other = names_relative || is("pronoun", said);
    let is_about_speaker = !is_about_other && is("first_person", said);
    let fits = |span: &Span| detail.fits(&span.fact);
    let same_person = nearest(spans, range, |span| {
        let is_wrong_person = match span.fact.relative {
            Some(_) => is_about_speaker,
            None => is_about_other,
        };
        fits(span) && !is_wrong_person
    });
    if let Some(at) = same_person {
        return Target::Named(at);
    }
    if names_relative {
        return Target::Nothing;
    }
    // "I" may be a carer ("I gave 5 ml"), and "she" a doctor ("she said twice a day").
    if let Some(at) = nearest(spans, range, fits) {
        let is_speakers_symptom = is_about_speaker && detail.describes() == Kind::Symptom;
        if !is_speakers_symptom {
            return Target::Named(at);
        }
    }
    match detail {
        Detail::Intensity(_) => Target::InFocus,
        // "Every day" is said of too many things to go to a drug that is not named.
        Detail::PerDay(_) => Target::Nothing,
        _ if is("question", &text.plain[text.sentence(range)]) => Target::Nothing,
        _ => Target::InFocus,
    }
}

/// In "a fever of 39 for two days", the days pass over the reading to the fever.
fn can_have_details(fact: &Fact) -> bool {
    !matches!(fact.kind, Kind::Age | Kind::Sex) && fact.name != "temperature"
}

/// The index of the wanted span that is nearest to `range`.
fn nearest(
    spans: &[Span],
    range: &Range<usize>,
    is_wanted: impl Fn(&Span) -> bool,
) -> Option<usize> {
    let distance = |span: &Span| {
        let behind = range.start.saturating_sub(span.range.end);
        let ahead = span.range.start.saturating_sub(range.end);
        // What a detail describes mostly comes before it.
        behind + 3 * ahead
    };
    (0..spans.len())
        .filter(|&at| is_wanted(&spans[at]))
        .min_by_key(|&at| distance(&spans[at]))
}

#[cfg(test)]
mod tests {
    use super::super::{assertion, numbers, terms};
    use super::*;
    use crate::medical::knowledge::Knowledge;

    /// Runs the reader's stages. The concepts named in `theirs` are a child's.
    fn read(message: &str, theirs: &[&str]) -> Vec<Span> {
        let knowledge = Knowledge::load(None).unwrap();
        let text = Text::new(message);
        let mut spans = numbers::find(&text);
        spans.extend(terms::find(&knowledge, &text, &[], &spans));
        spans.sort_by_key(|span| span.range.start);
        assertion::judge(&knowledge.lexicon, &text, &mut spans);
        for span in &mut spans {
            if theirs.contains(&span.fact.name.as_str()) {
                span.fact.relative = Some("child".into());
            }
        }
        attach(&text, &mut spans, &Focus::default());
        spans
    }

    fn fact(message: &str, theirs: &[&str], name: &str) -> Fact {
        let span = read(message, theirs)
            .into_iter()
            .find(|span| span.fact.name == name);
        span.unwrap_or_else(|| panic!("no {name} in {message}"))
            .fact
    }

    #[test]
    fn a_relatives_symptom_and_drug_get_their_details() {
        let message =
            "My son has had a severe cough for 3 days. He takes Tylenol, 160 mg twice a day";
        let theirs = ["cough", "acetaminophen"];
        let cough = fact(message, &theirs, "cough");
        assert_eq!(cough.days, Some(3));
        assert_eq!(cough.patterns, ["severe"]);
        let drug = fact(message, &theirs, "acetaminophen");
        assert_eq!(drug.dose.as_deref(), Some("160 mg"));
        assert_eq!(drug.per_day, Some(2));
    }

    #[test]
    fn a_detail_goes_to_the_person_of_its_clause() {
        let message = "My son has a cough and I have a headache. He has had it for a week";
        assert_eq!(fact(message, &["cough"], "cough").days, Some(7));
        assert_eq!(fact(message, &["cough"], "headache").days, None);
    }

    #[test]
    fn an_age_or_a_stage_of_pregnancy_is_no_duration() {
        for message in [
            "fever in a baby, 6 weeks old",
            "She's 18 months with a fever",
            "8개월 아기가 열이 나요",
            "생후 20일인데 열이 나요",
            "32 weeks and I have a fever",
        ] {
            assert_eq!(fact(message, &[], "fever").days, None, "{message}");
        }
    }

    #[test]
    fn a_planned_pregnancy_is_considered_and_one_told_in_weeks_is_present() {
        for message in [
            "We're trying for a baby",
            "I am trying to get pregnant",
            "trying to conceive",
            "I start IVF next month",
            "임신 준비 중이에요",
            "임신을 계획하고 있어요",
        ] {
            let pregnancy = fact(message, &[], "pregnancy");
            assert_eq!(pregnancy.status, Status::Considered, "{message}");
            assert_eq!(pregnancy.patterns, ["planned"], "{message}");
        }
        for message in [
            "32 weeks and my ankles are swollen",
            "I'm 9 weeks",
            "I'm pregnant after IVF",
            "임신 32주예요",
            "만삭이에요",
        ] {
            let pregnancy = fact(message, &[], "pregnancy");
            assert!(pregnancy.holds() && !pregnancy.is_planned(), "{message}");
        }
        for message in [
            "I'm not trying to conceive",
            "임신 계획은 없어요",
            "I'm 3 weeks into it",
        ] {
            assert!(read(message, &[]).is_empty(), "{message}");
        }
    }

    #[test]
    fn a_drug_that_may_be_given_to_someone_is_considered() {
        for message in [
            "Can I give him Advil?",
            "Is it ok to give my 4-year-old some children's Motrin?",
            "How much ibuprofen can I give her?",
            "Can she take ibuprofen?",
            "We have Advil. Can I give him some?",
            "부루펜 먹여도 돼요?",
        ] {
            let status = fact(message, &[], "ibuprofen").status;
            assert_eq!(status, Status::Considered, "{message}");
        }
    }

    #[test]
    fn only_a_misspelt_drug_is_a_guess() {
        let spans = read("I take Metforman and Advil", &[]);
        let guesses: Vec<_> = spans.iter().map(|span| span.is_guess).collect();
        assert_eq!(guesses, [true, false]);
        assert_eq!(spans[0].fact.product.as_deref(), Some("Metforman"));
    }
}
