//! BM25, the usual score of how well a document's words match a query.
//!
//! A document scores more for each query term that it has, the more so if few documents have that
//! term and if the document is short. The caller numbers its documents and its terms from 0, so
//! the index holds no text. The conversation memory and the statute search both use it.

use std::collections::BTreeSet;

/// BM25's `k1`. The lower it is, the sooner further repeats of a term stop adding to the score.
const K1: f32 = 1.2;

/// An inverted index over a list of documents that grows only at its end.
///
/// Only the last document can gain terms. That keeps each term's postings in the order of the
/// documents, so adding a term looks at the last posting alone.
#[derive(Clone, Default)]
pub(crate) struct Index {
    /// For each term, the documents that have it.
    postings: Vec<Vec<Posting>>,
    /// For each document, how many terms it has, counting repeats.
    lengths: Vec<u32>,
    /// The sum of `lengths`.
    total_length: u64,
}

/// How often one term occurs in one document.
#[derive(Clone, Copy)]
struct Posting {
    document: u32,
    count: u32,
}

impl Index {
    /// Returns the number of documents.
    pub(crate) fn len(&self) -> usize {
        self.lengths.len()
    }

    /// Adds terms to `document`, which must be the last document or a new one just after it.
    pub(crate) fn add(&mut self, document: usize, terms: &[usize]) {
        self.lengths.resize(document + 1, 0);
        self.lengths[document] += terms.len() as u32;
        self.total_length += terms.len() as u64;

        let document = document as u32;
        for &term in terms {
            if term >= self.postings.len() {
                self.postings.resize_with(term + 1, Vec::new);
            }
            let postings = &mut self.postings[term];
            match postings.last_mut() {
                Some(last) if last.document == document => last.count += 1,
                _ => postings.push(Posting { document, count: 1 }),
            }
        }
    }

    /// Returns each document's score for `query`, as a share of the best score.
    ///
    /// `length_penalty` is BM25's `b`: at 0 the length of a document does not matter, and at 1 its
    /// counts are scaled fully by its length.
    pub(crate) fn scores(&self, query: &BTreeSet<usize>, length_penalty: f32) -> Vec<f32> {
        let documents = self.len() as f32;
        let mean_length = self.total_length as f32 / documents;
        let mut scores = vec![0.0; self.len()];
        for &term in query {
            let Some(postings) = self.postings.get(term) else {
                continue;
            };
            let idf = inverse_document_frequency(documents, postings.len() as f32);
            for posting in postings {
                let document = posting.document as usize;
                let count = posting.count as f32;
                let length = self.lengths[document] as f32;
                let length_factor = 1.0 - length_penalty + length_penalty * length / mean_length;
                scores[document] += idf * count / (count + K1 * length_factor);
            }
        }
        scale_to_best(&mut scores);
        scores
    }
}

/// Returns the weight of a term, which is higher the fewer documents have it.
fn inverse_document_frequency(documents: f32, with_term: f32) -> f32 {
    (1.0 + (documents - with_term + 0.5) / (with_term + 0.5)).ln()
}

/// Divides the scores by the best one, which becomes 1. If all of them are 0, they stay 0.
pub(crate) fn scale_to_best(scores: &mut [f32]) {
    let mut best = f32::MIN_POSITIVE;
    for &score in scores.iter() {
        best = best.max(score);
    }
    for score in scores {
        *score /= best;
    }
}
