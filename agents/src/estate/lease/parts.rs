//! Parting the lease in a message from the person's own words around it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::clause::{Clause, Lease};
use super::rules::rights_taken;
use super::split::{self, Piece};
use super::words::Folded;

type Span = Range<usize>;

/// A shorter quotation is a term or a name, and no clause.
const SHORTEST_QUOTATION: usize = 6;

/// A message being sorted into the lease and the person's own words.
pub(super) struct Parts<'a> {
    pub message: &'a str,
    pub lease: Lease,
    /// The person's own words.
    pub framing: String,
    /// The bytes of the message that a review accounts for.
    pub spans: Vec<Span>,
    /// Whether a clause stood in quotation marks.
    pub has_quotation: bool,
    /// Whether the message speaks of a lease or a clause as a text: 계약서, 특약.
    pub names_document: bool,
}

impl<'a> Parts<'a> {
    pub(super) fn new(message: &'a str) -> Self {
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

    pub(super) fn add_clause(&mut self, piece: &Piece, spans: Vec<Span>) {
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
    pub(super) fn add_typed(&mut self, piece: &Piece) {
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
            // "계약서 좀 봐줘"
            let is_request = words.has("request") && words.has("document") && !words.has("binding");
            let is_own = is_request || words.has("question");
            let is_clause = !is_own || self.retells_unfair_clause(&message[inner.clone()]);
            if is_clause {
                clause.push(inner);
            } else {
                self.add_framing(inner);
            }
            // A question on another matter is left to the other readers.
            if is_clause || words.has("about_lease") {
                self.spans.push(span);
            }
        }
        self.add_clause(piece, clause);
    }

    /// Whether a sentence in a conversational tone retells a clause that takes a right away.
    fn retells_unfair_clause(&self, sentence: &str) -> bool {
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
}

/// A sentence without the words that lead up to a clause, and those that ask about it afterwards.
///
/// Of "계약서에 전입신고를 하지 않는다고 써있어요" it leaves "전입신고를 하지 않는다".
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
        if let Some(end) = end_of_retold_clause(&words, start) {
            inner = start..end;
        }
    }
    sentence.start + offsets[inner.start]..sentence.start + offsets[inner.end]
}

/// Where the clause from `start` ends, if words about it follow and it says something by itself.
fn end_of_retold_clause(words: &Folded, start: usize) -> Option<usize> {
    let lead_outs = words.find_in("lead_out", start..words.text.len());
    let lead_out = lead_outs.first()?;
    // The 다 of 다고 still belongs to the clause's verb.
    let verb_ends = words.find_in("verb_end", lead_out.clone());
    let end = verb_ends.first().map_or(lead_out.start, |verb| verb.end);
    words.has_in("predicate", start..end).then_some(end)
}
