//! Questions about the lease that was just reviewed: on one clause, or on a changed figure.

use std::sync::LazyLock;

use regex::Regex;

use super::clause::Lease;
use super::words::Folded;

/// A rate, a period and a count, as they stand in the original text.
static FIGURES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"[0-9]+(?:\.[0-9]+)? ?(?:%|퍼센트|프로|percent)",
        r"(?:^|(?-u:\b))[0-9]{1,2}[ -]?(?:년|개월|달|years?|months?)",
        r"[0-9]+ ?(?:회|기|times?)",
    ]
    .map(|pattern| Regex::new(pattern).expect("valid"))
});

/// The lease to review again, if the message is about the earlier one.
pub(super) fn follow_up(message: &str, earlier: &Lease) -> Option<Lease> {
    let words = Folded::new(message);
    if words.has("statute") || words.has("drafting") || words.has("other_paper") {
        return None;
    }
    // "3번 조항은요?"
    let mut asked = Vec::new();
    for reference in words.find("clause_reference") {
        let numbers = words.text[reference].split(|c: char| !c.is_ascii_digit());
        asked.extend(numbers.filter_map(|number| number.parse::<u32>().ok()));
    }
    let names_clause = !asked.is_empty();
    let mut lease = Lease {
        asked,
        changed: None,
        ..earlier.clone()
    };
    let has_figure = FIGURES.iter().any(|figure| figure.is_match(message));
    // "5%로 바꾸면요?"
    if has_figure && words.has("change") {
        if !names_clause {
            lease.asked.clone_from(&earlier.asked);
        }
        // If it is not clear which figure is meant, the empty lease asks for the new wording.
        return with_new_figure(message, lease).or_else(|| names_clause.then(Lease::default));
    }
    (names_clause || words.has("same_lease")).then_some(lease)
}

/// Puts the message's figure in the place of the only one of its kind that is in question.
fn with_new_figure(message: &str, mut lease: Lease) -> Option<Lease> {
    let (kind, new) = FIGURES
        .iter()
        .find_map(|kind| Some((kind, kind.find_iter(message).last()?)))?;
    let is_only_clause = lease.clauses.len() == 1;
    let mut places = Vec::new();
    for (clause_at, clause) in lease.clauses.iter().enumerate() {
        let is_named = clause.is_among(&lease.asked);
        for (sentence_at, rights) in clause.rights_taken().iter().enumerate() {
            if is_only_clause || is_named || (lease.asked.is_empty() && !rights.is_empty()) {
                let figures = kind.find_iter(&clause.sentences[sentence_at]);
                places.extend(figures.map(|old| (clause_at, sentence_at, old.range())));
            }
        }
    }
    let [(clause_at, sentence_at, old)] = &places[..] else {
        return None;
    };
    let clause = &mut lease.clauses[*clause_at];
    clause.sentences[*sentence_at].replace_range(old.clone(), new.as_str());
    lease.asked = clause.number.into_iter().collect();
    lease.changed = Some(clause.sentences[*sentence_at].clone());
    Some(lease)
}
