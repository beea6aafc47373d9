//! Finds a pregnancy that is planned, or that is told by its weeks alone.

use super::{Span, Text};
use crate::medical::fact::PLANNED;
use crate::medical::table::{first_groups, is, pattern};
use crate::medical::{Fact, Kind};

/// `assertion::judge` later makes a planned one `Considered`.
pub(super) fn find(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for found in pattern("planned_pregnancy").find_iter(&text.plain) {
        let mut fact = Fact::new(Kind::Pregnancy, "pregnancy");
        fact.patterns.push(PLANNED.into());
        spans.push(Span::new(found.range(), fact));
    }
    for (_, weeks) in first_groups("weeks_pregnant", &text.plain) {
        if !is("not_pregnant_after", text.after(&weeks.range())) {
            let fact = Fact::new(Kind::Pregnancy, "pregnancy");
            spans.push(Span::new(weeks.range(), fact));
        }
    }
    spans
}
