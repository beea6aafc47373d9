//! A growing set of unit vectors, in which the nearest to a query can be found.
//!
//! The `hnsw_rs` crate keeps them in a graph that a search walks. Linking one vector into the graph
//! costs about as much as a search, so a background thread does it. Until then the vector waits in
//! a queue, all of which every search compares with its query.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use hnsw_rs::hnsw::Hnsw;
use hnsw_rs::prelude::Distance;
use parking_lot::{Mutex, RwLock};

use crate::store::embedding::dot_product;

/// How many neighbours a vector has in the graph's upper layers. It has twice that in the lowest.
const NEIGHBOURS: usize = 24;
/// How many candidates are weighed when a vector's neighbours are chosen.
const LINK_BREADTH: usize = 128;
const MAX_LAYERS: usize = 16;

/// Is held while a vector is linked, so that all indexes together keep one core busy at most.
static LINKING: Mutex<()> = Mutex::new(());

/// A vector of length 1.
#[derive(Clone)]
pub(super) struct UnitVector(Arc<[f32]>);

impl UnitVector {
    /// Scales a vector to length 1. Returns `None` if it is zero or not finite, and so has no
    /// direction.
    pub(super) fn new(vector: &[f32]) -> Option<Self> {
        let length = dot_product(vector, vector).sqrt();
        let scaled = || vector.iter().map(|x| x / length).collect();
        (length.is_finite() && length > 0.0).then(|| Self(scaled()))
    }

    pub(super) fn components(&self) -> &[f32] {
        &self.0
    }
}

/// The vectors of one index, each under a number that its table chose.
///
/// A vector leaves the queue only after it is in the graph, and a search reads the queue first, so
/// it misses none. Vectors are never removed. The thread that links them stops when the queue is
/// empty or the set is dropped.
pub(super) struct Vectors {
    graph: Hnsw<'static, f32, CosineDistance>,
    queue: RwLock<Queue>,
}

#[derive(Default)]
struct Queue {
    unlinked: VecDeque<(usize, UnitVector)>,
    has_linker: bool,
}

impl Vectors {
    pub(super) fn new() -> Arc<Self> {
        let distance = CosineDistance::default();
        let graph = Hnsw::new(NEIGHBOURS, 0, MAX_LAYERS, LINK_BREADTH, distance);
        let queue = RwLock::default();
        Arc::new(Self { graph, queue })
    }

    /// Adds vectors, which the next search finds.
    pub(super) fn extend(self: &Arc<Self>, mut vectors: Vec<(usize, UnitVector)>) {
        // Similar items often have neighbouring keys, and a graph built in that order has few links
        // between one topic and the next.
        fastrand::Rng::with_seed(0).shuffle(&mut vectors);
        let mut queue = self.queue.write();
        queue.unlinked.extend(vectors);
        if !queue.has_linker && !queue.unlinked.is_empty() {
            let set = Arc::downgrade(self);
            let thread = std::thread::Builder::new().name("stepgraph-index".into());
            // Without a thread the vectors stay in the queue, where searches still find them.
            queue.has_linker = thread.spawn(move || link_all(&set)).is_ok();
        }
    }

    /// Returns the numbers of up to `count` vectors near `query`, the nearest first.
    pub(super) fn nearest(&self, query: &UnitVector, count: usize) -> Vec<usize> {
        let distance = self.graph.get_distance();
        let mut found: Vec<(f32, usize)> = Vec::new();
        for (number, vector) in &self.queue.read().unlinked {
            found.push((distance.eval(&query.0, &vector.0), *number));
        }
        // The far end of what a walk finds is the least reliable, so it looks for twice as many.
        let linked = self.graph.search(&query.0, count, count.saturating_mul(2));
        found.extend(linked.iter().map(|near| (near.distance, near.d_id)));

        found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        found.dedup_by_key(|(_, number)| *number);
        let nearest = found.into_iter().take(count);
        nearest.map(|(_, number)| number).collect()
    }

    /// Links the first vector of the queue. Returns `false` if there is none.
    fn link_next(&self) -> bool {
        let mut queue = self.queue.write();
        let Some((number, vector)) = queue.unlinked.front().cloned() else {
            queue.has_linker = false;
            return false;
        };
        drop(queue);

        let turn = LINKING.lock();
        self.graph.insert((&vector.0, number));
        drop(turn);
        self.queue.write().unlinked.pop_front();
        true
    }
}

#[cfg(test)]
impl Vectors {
    pub(super) fn is_linked(&self) -> bool {
        !self.queue.read().has_linker
    }

    pub(super) fn distances_computed(&self) -> u64 {
        let count = &self.graph.get_distance().count;
        count.load(std::sync::atomic::Ordering::Relaxed)
    }
}

fn link_all(set: &Weak<Vectors>) {
    while set.upgrade().is_some_and(|set| set.link_next()) {}
}

/// One less the cosine of two unit vectors.
#[derive(Default)]
struct CosineDistance {
    #[cfg(test)]
    count: std::sync::atomic::AtomicU64,
}

impl Distance<f32> for CosineDistance {
    fn eval(&self, a: &[f32], b: &[f32]) -> f32 {
        #[cfg(test)]
        self.count
            .fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        // Rounding can take a cosine past 1, and `hnsw_rs` panics at a negative distance.
        (1.0 - dot_product(a, b)).max(0.0)
    }
}
