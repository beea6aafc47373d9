//! Telling whether a message asks for a review, and parting the lease from the words around it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::clause::{Clause, Lease};
use super::file;
use super::follow_up::follow_up;
use super::rules::rights_taken;
use super::split::{self, Piece};
use super::words::Folded;
use crate::estate::text::Language;

type Span = Range<usize>;

/// A shorter quotation is a term or a name, and no clause.
const SHORTEST_QUOTATION: usize = 6;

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
    if files.is_empty() {
        if let Some(lease) = earlier.and_then(|earlier| parts.follow_up(earlier)) {
            parts.lease = lease;
            parts.spans.push(0..own_end);
        } else if !parts.is_review(earlier.is_some()) {
            return None;
        } else if parts.lease.count("lease_matter") + parts.lease.count("binding") == 0
            && !parts.lease.takes_a_right()
        {
            parts.lease.clauses.clear();
        }
    } else {
        parts.lease.clauses.retain(|clause| {
            let mut sentences = clause.sentences.iter();
            sentences.any(|sentence| Folded::new(sentence).has("binding"))
        });
        parts.spans.push(own_end..message.len());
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

/// A message being sorted into the lease and the person's own words.
struct Parts<'a> {
    message: &'a str,
    lease: Lease,
    /// The person's own words.
    framing: String,
    spans: Vec<Span>,
    has_quotation: bool,
    /// Whether the message speaks of a lease or a clause as a text.
    names_document: bool,
}

impl<'a> Parts<'a> {
    fn new(message: &'a str) -> Self {
        Self {
            message,
            lease: Lease::default(),
            framing: String::new(),
            spans: Vec::new(),
            has_quotation: false,
            names_document: message
                .lines()
                .any(|line| Folded::new(line).has("document")),
        }
    }

    fn add_clause(&mut self, piece: &Piece, spans: Vec<Span>) {
        let mut sentences = Vec::new();
        for span in spans {
            let is_edge = |c: char| c.is_whitespace() || ",;:/\"“”".contains(c);
            let words = self.message[span].trim_matches(is_edge).split_whitespace();
            let sentence: String = words.collect::<Vec<_>>().join(" ").nfc().collect();
            if sentence.contains(char::is_alphabetic) {
                sentences.push(sentence);
            }
        }
        if !sentences.is_empty() {
            self.lease.clauses.push(Clause {
                number: piece.number,
                heading: piece.heading.clone(),
                sentences,
            });
        }
    }

    fn add_framing(&mut self, span: Span) {
        self.framing.push_str(&self.message[span]);
        self.framing.push(' ');
    }

    /// Adds a piece of what the person typed, which may be a clause, their own words, or both.
    fn add_typed(&mut self, piece: &Piece) {
        let message = self.message;
        if self.add_quotations(piece) {
            self.spans.push(piece.whole.clone());
            return;
        }
        self.spans.push(piece.whole.start..piece.body.start);
        let mut clause = Vec::new();
        for span in split::sentences(message, piece.body.clone()) {
            let inner = without_framing(message, &span);
            self.add_framing(span.start..inner.start);
            self.add_framing(inner.end..span.end);
            let words = Folded::new(&message[inner.clone()]);
            let is_request = words.has("request") && words.has("document") && !words.has("binding");
            let is_own = is_request || words.has("question");
            if !is_own || self.reports_a_trap(&message[inner.clone()]) {
                clause.push(inner);
            } else {
                self.add_framing(inner);
                if !words.has("about_lease") {
                    continue;
                }
            }
            self.spans.push(span);
        }
        self.add_clause(piece, clause);
    }

    /// Whether a sentence in a conversational tone retells a clause that takes a right away.
    fn reports_a_trap(&self, sentence: &str) -> bool {
        self.names_document
            && !sentence.contains('?')
            && !rights_taken("", &[sentence.into()])[0].is_empty()
    }

    /// Adds the clauses that a question quotes, and says whether there were any.
    fn add_quotations(&mut self, piece: &Piece) -> bool {
        let message = self.message;
        let mut quotations = split::quotations(message, piece.body.clone());
        quotations.retain(|span| {
            let words = Folded::new(&message[span.clone()]);
            let is_clause = words.has("binding") || words.has("finished");
            is_clause && words.text.chars().count() >= SHORTEST_QUOTATION
        });
        if quotations.is_empty() {
            return false;
        }
        let mut around = String::new();
        let mut from = piece.body.start;
        for span in &quotations {
            around.push_str(&message[from..span.start]);
            from = span.end;
        }
        around.push_str(&message[from..piece.body.end]);
        // A clause may quote something itself.
        let outside = Folded::new(&around);
        if outside.has("binding") && !outside.has("question") && !outside.has("request") {
            return false;
        }
        self.framing.push_str(&around);
        self.has_quotation = true;
        for span in quotations {
            self.add_clause(piece, split::sentences(message, span));
        }
        true
    }

    fn is_review(&self, follows_review: bool) -> bool {
        let own = Folded::new(&self.framing);
        let lease = &self.lease;
        let binding = lease.count("binding");
        let is_on_leases = lease.count("lease_matter") > 0;
        let is_question = own.has("question");
        if own.has("drafting") && !own.has("request") {
            return false;
        }
        if self.names_document && own.has("request") && !own.has("how_to") {
            // "계약서를 안 썼는데 문제 없나요?" has the words of a request, and is a question of law.
            let is_plain =
                own.has("plain_request") && !Folded::new(self.message).has("other_paper");
            let has_clauses = binding > 0 || self.has_quotation || lease.count("finished") > 1;
            return is_plain || has_clauses || lease.takes_a_right();
        }
        if self.has_quotation {
            return self.names_document || follows_review || lease.count("formal_party") > 0;
        }
        let is_asked = own.has("request") || own.has("verdict") || own.has("written");
        if binding > 0 && is_on_leases {
            let is_numbered = lease.clauses.iter().any(|clause| clause.number.is_some());
            let is_formal = lease.count("formal_party") > 0;
            if is_numbered && binding > 1 {
                return true;
            }
            // Several lines in a contract's style are one, however the person asks.
            let is_pasted = lease.clauses.len() > 1 && lease.count("laid_down") > 1;
            let is_story = own.has("what_to_do") && !own.has("document");
            if is_pasted && !is_story && (own.has("document") || lease.takes_a_right()) {
                return true;
            }
            if is_formal || follows_review {
                return is_asked || !is_question || lease.takes_a_right();
            }
        }
        // A clause in the person's own words is reviewed if it takes a right away. Any other is
        // better answered as a question of law.
        let is_list = lease.count("finished") > 1 && !Folded::new(self.message).has("other_paper");
        let is_expected = self.names_document || follows_review || is_list || own.has("request");
        is_expected && (is_asked || !is_question) && lease.takes_a_right()
    }

    /// The earlier lease, if the message asks about it and brings no clause of its own.
    fn follow_up(&self, earlier: &Lease) -> Option<Lease> {
        let brings_clause = self.has_quotation || self.lease.count("binding") > 0;
        if earlier.clauses.is_empty() || brings_clause || self.lease.takes_a_right() {
            return None;
        }
        follow_up(self.message, earlier)
    }
}

/// A sentence without the words that lead up to a clause, and those that ask about it afterwards.
fn without_framing(message: &str, sentence: &Span) -> Span {
    let (words, offsets) = Folded::with_offsets(&message[sentence.clone()]);
    let length = words.text.len();
    let lead_end = |class| words.find(class).last().map_or(0, |lead| lead.end);
    let mut inner = lead_end("lead_in")..length;
    // In "…라는데 검토해줘" the request comes last, and the clause before it.
    let ends_in_request = !words.text[inner.clone()].contains(char::is_alphanumeric);
    let is_reported = words.has("written") && !words.has("binding");
    if ends_in_request || is_reported || words.has("question") {
        let mut start = lead_end("place_in_document");
        if !ends_in_request {
            start = start.max(inner.start);
        }
        if let Some(tail) = words.find_in("lead_out", start..length).first() {
            let verb_end = words.find_in("verb_end", tail.clone());
            let end = verb_end.first().map_or(tail.start, |verb| verb.end);
            if !words.find_in("predicate", start..end).is_empty() {
                inner = start..end;
            }
        }
    }
    sentence.start + offsets[inner.start]..sentence.start + offsets[inner.end]
}
