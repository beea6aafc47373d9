//! BM25 over documents that only grow at the end, and whose terms are small numbers.

use std::collections::BTreeSet;

/// How soon more of one term stops counting.
const K1: f32 = 1.2;

#[derive(Clone, Default)]
pub(crate) struct Index {
    /// By term: the documents that have it, and how often.
    postings: Vec<Vec<(u32, u32)>>,
    lengths: Vec<u32>,
    total: u64,
}

impl Index {
    pub(crate) fn len(&self) -> usize {
        self.lengths.len()
    }

    /// Adds terms to the last document, or to the one after it.
    pub(crate) fn add(&mut self, document: usize, terms: &[usize]) {
        self.lengths.resize(document + 1, 0);
        self.lengths[document] += terms.len() as u32;
        self.total += terms.len() as u64;
        for &term in terms {
            self.postings
                .resize_with(self.postings.len().max(term + 1), Vec::new);
            match self.postings[term].last_mut() {
                Some((last, count)) if *last as usize == document => *count += 1,
                _ => self.postings[term].push((document as u32, 1)),
            }
        }
    }

    /// Each document's score, as a share of the best. `b` is how much length counts against one.
    pub(crate) fn scores(&self, query: &BTreeSet<usize>, b: f32) -> Vec<f32> {
        let (documents, mut scores) = (self.len() as f32, vec![0.0; self.len()]);
        let mean_length = self.total as f32 / documents;
        for postings in query.iter().filter_map(|&term| self.postings.get(term)) {
            let holding = postings.len() as f32;
            let rarity = (1.0 + (documents - holding + 0.5) / (holding + 0.5)).ln();
            for &(document, count) in postings {
                let length = 1.0 - b + b * self.lengths[document as usize] as f32 / mean_length;
                scores[document as usize] += rarity * count as f32 / (count as f32 + K1 * length);
            }
        }
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        scores.iter_mut().for_each(|score| *score /= best);
        scores
    }
}
