//! Follows the log as sled will when it is opened, and notes what cannot be read.
//!
//! The hard part is to tell damage from the traces of a crash, of which there are two:
//!
//! - The log may end in a torn write. That lies past the *acknowledged* position, up to which the
//!   log is known to have been on the disk.
//! - A power cut may leave a free segment partly overwritten. Nothing in such a segment is live.

use std::collections::{BTreeMap, HashSet};
use std::io;

use super::log_file::{LogFile, SEGMENT_HEADER_SIZE, SEGMENT_SIZE, Segment, body_of};
use super::message::{Kind, MAX_HEADER_SIZE, Message, find_intact, is_partial};
use super::page::{FIRST_TREE_PAGE, Fragment, Pages, add_fragment, has_base, is_free};
use super::snapshot::Snapshot;

const SECTOR_SIZE: u64 = 512;

/// An empty database has two pages of settings, a root and a leaf.
const MIN_PAGES: usize = 4;

/// The pages that the log amounts to, and the acknowledged parts of it that are unreadable.
pub(crate) struct Replayed {
    pub(super) pages: Pages,
    pub(super) holes: Vec<Hole>,
    /// The position at which the replay began. Fragments before it have not been read.
    start: u64,
    /// The position of the first segment that sled requires to be whole.
    tail_start: u64,
    acknowledged: u64,
    has_batches: bool,
}

/// A part of the log that cannot be read.
pub(super) struct Hole {
    pub position: u64,
    /// Where the hole begins in the file, or `None` if its bytes are not in the file at all.
    offset: Option<u64>,
}

/// Replays the log from `snapshot` on. All of it before the position `acknowledged` must be there.
pub(crate) fn replay(log: &LogFile, snapshot: Snapshot, acknowledged: u64) -> io::Result<Replayed> {
    let start = segment_start(snapshot.position);
    let tail_start = segment_start(log.last_written).max(start);
    let mut replay = Replay {
        log,
        snapshot_position: snapshot.position,
        position: start,
        batch_end: 0,
        batch: Vec::new(),
        result: Replayed {
            pages: snapshot.pages,
            holes: Vec::new(),
            start,
            tail_start,
            acknowledged: acknowledged.max(log.last_written).max(snapshot.position),
            has_batches: false,
        },
    };
    for (&number, &segment) in log.segments.range(start / SEGMENT_SIZE..) {
        if !replay.read_segment(number, segment)? {
            break;
        }
    }
    replay.note_missing(replay.position);
    replay.result.has_batches = replay.batch_end > 0;
    Ok(replay.result)
}

/// Returns a position up to which the log must once have been whole, for a log that has no
/// write-ahead log to say so. There are two kinds of evidence:
///
/// - A batch is begun only once the one before is on the disk, so the last batch but one was.
/// - A crash or a full disk ends the file between two messages or two sectors. If it ends anywhere
///   else, it has been cut.
pub(crate) fn infer_acknowledged(log: &LogFile) -> io::Result<u64> {
    let mut acknowledged = 0;
    let mut latest_batch_end = 0;
    for (&number, segment) in log.segments.range(log.last_written / SEGMENT_SIZE..) {
        let bytes = log.read(segment.offset, SEGMENT_SIZE)?;
        let mut rest = bytes.get(SEGMENT_HEADER_SIZE..).unwrap_or_default();
        while let Some((index, message)) = find_intact(rest, |found| found == number) {
            if message.kind == Kind::Batch {
                acknowledged = latest_batch_end;
                latest_batch_end = message.number().saturating_add(1);
            }
            rest = &rest[index + message.size()..];
        }
        let length = bytes.len() as u64;
        if length < SEGMENT_SIZE - 1 && !length.is_multiple_of(SECTOR_SIZE) && is_partial(rest) {
            return Ok(number * SEGMENT_SIZE + length);
        }
    }
    Ok(acknowledged)
}

/// A replay that is under way.
struct Replay<'a> {
    log: &'a LogFile,
    snapshot_position: u64,
    /// The position after the last message that was read.
    position: u64,
    /// The position after the latest atomic batch.
    batch_end: u64,
    /// Fragments with their pages, which count only once the log has reached `batch_end`.
    batch: Vec<(u64, Fragment)>,
    result: Replayed,
}

impl Replay<'_> {
    /// Replays one segment. Returns false if the log ends in it or before it.
    fn read_segment(&mut self, number: u64, segment: Segment) -> io::Result<bool> {
        let start = number * SEGMENT_SIZE;
        // Before the tail, a segment is absent when sled has reused its place.
        let expected = self.position.max(self.result.tail_start);
        if start > expected && !self.note_missing(expected) {
            return Ok(false);
        }
        if !segment.has_header && !self.note_hole(start, Some(segment.offset)) {
            return Ok(false);
        }

        let bytes = self.log.read(segment.offset, SEGMENT_SIZE)?;
        let mut index = SEGMENT_HEADER_SIZE;
        while index + MAX_HEADER_SIZE <= SEGMENT_SIZE as usize {
            let rest = bytes.get(index..).unwrap_or_default();
            let mut fragment = Fragment {
                kind: None,
                position: start + index as u64,
                offset: segment.offset + index as u64,
                size: 0,
                blob: None,
            };
            let message = Message::parse(rest).filter(|message| message.segment == number);
            if let Some(message) = &message
                && self.is_readable(message)?
            {
                if message.kind == Kind::Padding {
                    break;
                }
                fragment.kind = Some(message.kind);
                self.apply(message, fragment);
                index += message.size();
                continue;
            }

            if fragment.position >= self.result.acknowledged {
                self.advance_to(fragment.position);
                return Ok(false);
            }
            match self.skip_damage(number, rest, message, fragment) {
                Some(size) => index += size,
                None if bytes.len() < SEGMENT_SIZE as usize - 1 => {
                    self.note_missing(fragment.position);
                    return Ok(true);
                }
                None => return Ok(true),
            }
        }
        self.advance_to(start + SEGMENT_SIZE);
        Ok(true)
    }

    /// sled stops at a message whose blob is damaged. It skips one whose blob is gone, as the blob
    /// of a replaced page is.
    fn is_readable(&self, message: &Message<'_>) -> io::Result<bool> {
        if !message.is_intact() {
            return Ok(false);
        }
        if !message.is_blob || !self.log.blob_path(message.number()).exists() {
            return Ok(true);
        }
        Ok(self.log.read_blob(message.number())?.is_some())
    }

    /// Notes the hole at the start of `rest`, and returns its size if an intact message follows.
    /// `message` is what the hole looks like, if it has a plausible header.
    fn skip_damage(
        &mut self,
        number: u64,
        rest: &[u8],
        message: Option<Message<'_>>,
        fragment: Fragment,
    ) -> Option<usize> {
        let next = find_intact(rest.get(1..).unwrap_or_default(), |found| found == number);
        let size = next.map(|(index, _)| index + 1);
        // A header that leads exactly to the next message is taken to name the right page.
        let message = message.filter(|message| Some(message.size()) == size);
        self.note_hole(fragment.position, Some(fragment.offset));
        if let Some(message) = message
            && matches!(message.kind, Kind::Page | Kind::Change | Kind::Free)
        {
            self.apply(&message, fragment);
        }
        size
    }

    fn apply(&mut self, message: &Message<'_>, mut fragment: Fragment) {
        fragment.size = message.size() as u64;
        fragment.blob = message.is_blob.then(|| message.number());
        // This completes a batch whose last message was unreadable.
        self.advance_to(fragment.position);
        match message.kind {
            Kind::Batch => self.batch_end = message.number().saturating_add(1),
            Kind::Cancelled | Kind::Padding => {}
            Kind::Page | Kind::Change | Kind::Free => {
                if fragment.position >= self.snapshot_position {
                    self.batch.push((message.page, fragment));
                }
            }
        }
        self.advance_to(fragment.position + fragment.size);
    }

    fn advance_to(&mut self, position: u64) {
        self.position = position;
        if position >= self.batch_end {
            for (page, fragment) in self.batch.drain(..) {
                add_fragment(&mut self.result.pages, page, fragment);
            }
        }
    }

    fn note_missing(&mut self, position: u64) -> bool {
        self.note_hole(position, None)
    }

    /// Notes a hole if it was acknowledged, and returns whether it was.
    fn note_hole(&mut self, position: u64, offset: Option<u64>) -> bool {
        let is_acknowledged = position < self.result.acknowledged;
        if is_acknowledged {
            self.result.holes.push(Hole { position, offset });
        }
        is_acknowledged
    }
}

impl Replayed {
    /// Describes the first hole that no crash explains. `may_be_torn` says that the database was
    /// not closed, so that a free segment may be partly overwritten.
    pub(crate) fn find_hole(&self, may_be_torn: bool) -> Option<String> {
        if self.holes.is_empty() {
            return None;
        }
        let live_segments: HashSet<u64> = (self.pages.values().flatten())
            .map(|fragment| segment_start(fragment.position))
            .collect();
        let is_explained = |hole: &Hole| {
            let segment = segment_start(hole.position);
            let is_free = segment < self.tail_start && !live_segments.contains(&segment);
            may_be_torn && is_free && hole.offset.is_some()
        };
        let hole = self.holes.iter().find(|hole| !is_explained(hole))?;
        Some(match hole.offset {
            Some(offset) => format!("acknowledged writes cannot be read at byte {offset}"),
            None => "acknowledged writes are missing, as if the file had been cut short".into(),
        })
    }

    /// Describes the first page that lacks one of its messages. The messages from before the
    /// snapshot are read only if `read_all` is set, since sled itself reads them only on demand.
    pub(crate) fn find_bad_page(
        &self,
        log: &LogFile,
        read_all: bool,
    ) -> io::Result<Option<String>> {
        if self.pages.len() < MIN_PAGES {
            return Ok(Some("the first pages are missing".into()));
        }
        // The old fragments are read by the segment, which takes far fewer calls.
        let mut unread: BTreeMap<u64, Vec<(u64, &Fragment)>> = BTreeMap::new();
        for (expected, (&page, fragments)) in (0..).zip(&self.pages) {
            if page != expected || !(has_base(fragments) || is_free(fragments)) {
                return Ok(Some(format!("page {expected} is missing")));
            }
            // sled reads the pages with its settings while it opens.
            let is_wanted = read_all || page < FIRST_TREE_PAGE;
            for fragment in fragments {
                if fragment.offset >= log.length() {
                    return Ok(Some(format!("page {page} lies past the end of the file")));
                }
                if let Some(blob) = fragment.blob {
                    if log.read_blob(blob)?.is_none() {
                        return Ok(Some(format!("`blobs/{blob}` is missing or altered")));
                    }
                } else if fragment.position < self.start && is_wanted {
                    let segment = unread.entry(segment_start(fragment.offset));
                    segment.or_default().push((page, fragment));
                }
            }
        }
        for (start, fragments) in unread {
            let bytes = log.read(start, SEGMENT_SIZE)?;
            for (page, fragment) in fragments {
                let offset = fragment.offset;
                if body_of(page, fragment, &bytes[(offset - start) as usize..]).is_none() {
                    return Ok(Some(format!("page {page} cannot be read at byte {offset}")));
                }
            }
        }
        Ok(None)
    }

    /// Replays the whole log once more. A snapshot names only the latest version of each page, so
    /// this finds the earlier versions of those that are lost.
    pub(crate) fn without_snapshot(&self, log: &LogFile) -> io::Result<Self> {
        replay(log, Snapshot::default(), self.acknowledged)
    }

    /// Returns whether the replayed part of the log has an atomic batch.
    pub(crate) fn has_batches(&self) -> bool {
        self.has_batches
    }
}

/// Rounds a position or an offset down to the start of its segment.
fn segment_start(place: u64) -> u64 {
    place - place % SEGMENT_SIZE
}
