//! Reads the keys and values out of the leaves of sled's tree, however damaged the tree is.
//!
//! Each leaf names the range of keys that it covers. In a whole tree, the ranges follow each other
//! without gap or overlap. A gap means that a leaf is lost. An overlap means that one of two leaves
//! is out of date, because a split or a merge was lost or was cut short by a crash.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::ops::Range;

use super::cursor::Cursor;
use super::log_file::LogFile;
use super::page::{FIRST_TREE_PAGE, Fragment, has_base};
use super::replay::Replayed;

pub(crate) type KeyRange = Range<Vec<u8>>;

/// Sorts after every key that stepgraph uses. It stands for the open end of the last leaf.
const LAST_KEY: &[u8] = &[u8::MAX];

/// A page of the tree, as its first fragment has it.
struct Node {
    range: KeyRange,
    /// What all the keys begin with. The page stores them without it.
    prefix: Vec<u8>,
    /// The ids of the page's children and of its right neighbour.
    links: Vec<u64>,
    /// The keys and values, or `None` if this is not a leaf.
    entries: Option<BTreeMap<Vec<u8>, Vec<u8>>>,
}

/// A range of keys, and a leaf that covers it.
#[derive(Clone)]
struct Leaf {
    page: u64,
    range: KeyRange,
    /// The position of the page's first fragment.
    written: u64,
    /// Whether the tree leads to this leaf. A crash in a split or a merge leaves one that it does not.
    is_reachable: bool,
    /// Whether a better leaf has taken over some of this one's keys.
    is_outdated: bool,
}

/// Calls `visit` with every key and value that can be read, in order. Returns the ranges of keys in
/// which entries are known to be missing or out of date.
pub(crate) fn read_entries(
    log: &LogFile,
    replayed: &Replayed,
    mut visit: impl FnMut(Vec<u8>, Vec<u8>) -> io::Result<()>,
) -> io::Result<Vec<KeyRange>> {
    let mut damaged_ranges = Vec::new();
    let mut covered_to = Vec::new();
    for leaf in remove_overlaps(find_leaves(log, replayed)?) {
        let fragments = &replayed.pages[&leaf.page];
        let Some(mut node) = read_node(log, leaf.page, fragments)? else {
            continue;
        };
        let is_whole = apply_changes(log, replayed, &leaf, &mut node)?;
        for (key, value) in node.entries.into_iter().flatten() {
            if leaf.range.contains(&key) {
                visit(key, value)?;
            }
        }
        if covered_to < leaf.range.start {
            damaged_ranges.push(covered_to..leaf.range.start.clone());
        }
        covered_to = leaf.range.end.clone();
        if !is_whole {
            damaged_ranges.push(leaf.range);
        }
    }
    if covered_to[..] < *LAST_KEY {
        damaged_ranges.push(covered_to..LAST_KEY.to_vec());
    }
    Ok(damaged_ranges)
}

/// Returns the leaves that can be read.
fn find_leaves(log: &LogFile, replayed: &Replayed) -> io::Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut links = HashMap::new();
    // The search starts from the first page of every level, in case the root is lost.
    let mut unvisited = Vec::new();
    for (&page, fragments) in replayed.pages.range(FIRST_TREE_PAGE..) {
        let Some(node) = read_node(log, page, fragments)? else {
            continue;
        };
        links.insert(page, node.links);
        if node.range.start.is_empty() {
            unvisited.push(page);
        }
        if node.entries.is_some() {
            leaves.push(Leaf {
                page,
                range: node.range,
                written: fragments[0].position,
                is_reachable: false,
                is_outdated: false,
            });
        }
    }

    let mut reachable = HashSet::new();
    while let Some(page) = unvisited.pop() {
        reachable.insert(page);
        unvisited.extend(links.remove(&page).unwrap_or_default());
    }
    for leaf in &mut leaves {
        leaf.is_reachable = reachable.contains(&leaf.page);
    }
    Ok(leaves)
}

/// Gives each key to the best leaf that covers it, and returns the resulting ranges in order. A
/// reachable leaf is better than one that is not, and after that a later one is better.
fn remove_overlaps(mut leaves: Vec<Leaf>) -> Vec<Leaf> {
    leaves.sort_by_key(|leaf| Reverse((leaf.is_reachable, leaf.written)));
    // The ranges that are given out, by their end.
    let mut taken: BTreeMap<Vec<u8>, Leaf> = BTreeMap::new();
    for leaf in leaves {
        let mut free_ranges = Vec::new();
        let mut start = leaf.range.start.clone();
        for (end, other) in taken.range(start.clone()..) {
            if other.range.start >= leaf.range.end {
                break;
            }
            free_ranges.push(start..other.range.start.clone());
            start = end.clone();
        }
        free_ranges.push(start..leaf.range.end.clone());

        for range in free_ranges {
            if !range.is_empty() {
                let mut part = leaf.clone();
                part.is_outdated = range != leaf.range;
                part.range = range;
                taken.insert(part.range.end.clone(), part);
            }
        }
    }
    taken.into_values().collect()
}

/// Applies the changes that follow a leaf's first fragment. Returns whether none is known to be lost.
fn apply_changes(
    log: &LogFile,
    replayed: &Replayed,
    leaf: &Leaf,
    node: &mut Node,
) -> io::Result<bool> {
    let fragments = &replayed.pages[&leaf.page];
    // A split changes the prefix that a page's keys are stored without, so the keys in the changes
    // after a lost split cannot be rebuilt.
    let mut hole_positions = replayed.holes.iter().map(|hole| hole.position);
    let lost_split = hole_positions.find(|&hole| leaf.is_outdated && hole > leaf.written);

    let mut is_whole = !leaf.is_outdated && leaf.is_reachable;
    for fragment in &fragments[1..] {
        if lost_split.is_some_and(|split| fragment.position > split) {
            break;
        }
        let body = log.read_body(leaf.page, fragment)?;
        is_whole &= body.is_some_and(|body| node.apply(&body).is_some());
    }
    Ok(is_whole)
}

fn read_node(log: &LogFile, page: u64, fragments: &[Fragment]) -> io::Result<Option<Node>> {
    if !has_base(fragments) {
        return Ok(None);
    }
    let body = log.read_body(page, &fragments[0])?;
    Ok(body.and_then(|body| Node::decode(&body)))
}

impl Node {
    fn decode(body: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(body);
        let right_neighbour = cursor.varint()?;
        let _merging_child = cursor.varint()?;
        let _is_merging = cursor.byte()?;
        let prefix_length = cursor.byte()?;
        let start = cursor.string()?;
        let end = match cursor.string()? {
            [] => LAST_KEY,
            end => end,
        };
        let prefix = start.get(..prefix_length.into())?;
        let is_leaf = cursor.byte()? == 0;
        let mut keys = Vec::new();
        for _ in 0..cursor.varint()? {
            keys.push([prefix, cursor.string()?].concat());
        }

        let mut links = vec![right_neighbour];
        let mut entries = BTreeMap::new();
        for key in keys {
            if is_leaf {
                entries.insert(key, cursor.string()?.to_vec());
            } else {
                links.push(cursor.varint()?);
            }
        }
        Some(Self {
            range: start.to_vec()..end.to_vec(),
            prefix: prefix.to_vec(),
            links,
            entries: is_leaf.then_some(entries),
        })
    }

    /// Applies one change to a leaf, and returns `None` if it cannot be decoded.
    fn apply(&mut self, change: &[u8]) -> Option<()> {
        const SET: u8 = 0;
        const REMOVE: u8 = 1;
        let entries = self.entries.as_mut()?;
        let mut cursor = Cursor(change);
        let tag = cursor.byte()?;
        // The other changes are steps of a merge, which leave the entries alone.
        if tag == SET || tag == REMOVE {
            let key = [&self.prefix, cursor.string()?].concat();
            match tag {
                SET => entries.insert(key, cursor.string()?.to_vec()),
                _ => entries.remove(&key),
            };
        }
        Some(())
    }
}
