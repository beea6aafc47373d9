//! Reading a message as a request for a review.

use std::ops::Range;

use super::clause::Lease;
use super::file;
use super::follow_up::follow_up;
use super::intent::asks_for_review;
use super::parts::Parts;
use super::split;
use super::words::Folded;
use crate::estate::text::Language;

type Span = Range<usize>;

/// A message that asks for a review.
pub(in crate::estate) struct Reading {
    pub lease: Lease,
    /// The bytes of the message that the review accounts for: all but questions on other matters.
    pub spans: Vec<Span>,
    /// That of the person's own words, which may not be the lease's.
    pub language: Language,
}

/// Reads a message as a request for a review, if it is one.
///
/// `earlier` is the lease of the turn before, if that was a review. A follow-up may then give one
/// more clause with no request, or ask about a clause by its number.
pub(in crate::estate) fn read(message: &str, earlier: Option<&Lease>) -> Option<Reading> {
    let (own_end, files) = file::blocks(message);
    let own = &message[..own_end];
    let may_hold_lease = own.lines().any(|line| Folded::new(line).has("lease_sign"));
    if files.is_empty() && earlier.is_none() && !may_hold_lease {
        return None;
    }
    let mut parts = Parts::new(message);
    for piece in split::pieces(message, 0..own_end) {
        parts.add_typed(&piece);
    }
    if !files.is_empty() {
        // Beside a file, only what is typed in a contract's style is a clause.
        parts.lease.clauses.retain(|clause| {
            let mut sentences = clause.sentences.iter();
            sentences.any(|sentence| Folded::new(sentence).has("binding"))
        });
        parts.spans.push(own_end..message.len());
    } else if let Some(earlier) = earlier
        && let Some(lease) = earlier_lease_again(&parts, earlier)
    {
        parts.lease = lease;
        parts.spans.push(0..own_end);
    } else if !asks_for_review(&parts, earlier.is_some()) {
        return None;
    } else if !has_lease_content(&parts.lease) {
        // The answer will ask for the text.
        parts.lease.clauses.clear();
    }
    for block in files {
        parts.lease.unread.extend(block.unread);
        for piece in split::pieces(message, block.text) {
            parts.add_clause(&piece, split::sentences(message, piece.body.clone()));
        }
    }
    parts.lease.is_for_other_premises |= Folded::new(message).has("not_housing");
    let has_own_words = parts.framing.contains(char::is_alphabetic);
    let words = if has_own_words {
        &parts.framing
    } else {
        message
    };
    Some(Reading {
        language: Language::of(words.chars()),
        lease: parts.lease,
        spans: parts.spans,
    })
}

/// The earlier lease, if the message asks about it and brings no clause of its own.
fn earlier_lease_again(parts: &Parts<'_>, earlier: &Lease) -> Option<Lease> {
    let brings_clause = parts.has_quotation || parts.lease.count("binding") > 0;
    if earlier.clauses.is_empty() || brings_clause || parts.lease.takes_a_right() {
        return None;
    }
    follow_up(parts.message, earlier)
}

fn has_lease_content(lease: &Lease) -> bool {
    lease.count("lease_matter") > 0 || lease.count("binding") > 0 || lease.takes_a_right()
}
