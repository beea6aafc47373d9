//! Which keys have been put since a reader last asked. The index for similarity search keeps up
//! with the store in this way, whichever handle or process wrote.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// How many keys a [`PutLog`] remembers.
const LOG_CAPACITY: usize = 16_384;

/// A point in the history of a back end's puts, in a form that only that back end understands.
#[derive(Clone, Debug)]
pub struct Cursor(pub(crate) String);

/// A back end's answer to the question of which keys were put since a [`Cursor`].
#[derive(Debug)]
pub struct Puts {
    /// The keys, some perhaps twice or since removed. It is `None` if the back end cannot tell, and
    /// the reader has to read every key again.
    pub(crate) keys: Option<Vec<Vec<u8>>>,
    /// Where the next question begins.
    pub(crate) cursor: Cursor,
}

/// The latest puts of a back end that only this process writes to.
///
/// The back end records each put once it can be read, and before it is acknowledged. Until someone
/// first asks for puts, nothing is kept.
#[derive(Debug, Default)]
pub(crate) struct PutLog {
    recent: Mutex<Option<Recent>>,
}

#[derive(Debug, Default)]
struct Recent {
    /// How many puts have been recorded. A cursor is this number.
    count: usize,
    /// The keys of the last of them, the oldest first.
    keys: VecDeque<Vec<u8>>,
}

impl PutLog {
    pub(crate) fn record(&self, key: &[u8]) {
        if let Some(recent) = &mut *self.recent.lock() {
            if recent.keys.len() == LOG_CAPACITY {
                recent.keys.pop_front();
            }
            recent.keys.push_back(key.into());
            recent.count += 1;
        }
    }

    /// Returns the keys that start with `prefix` and were put since `cursor`.
    pub(crate) fn since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Puts {
        let mut recent = self.recent.lock();
        let recent = recent.get_or_insert_default();
        let first_kept = recent.count - recent.keys.len();
        let seen = cursor.and_then(|cursor| cursor.0.parse::<usize>().ok());
        let mut keys = None;
        if let Some(seen) = seen
            && (first_kept..=recent.count).contains(&seen)
        {
            let unseen = recent.keys.range(seen - first_kept..);
            let wanted = unseen.filter(|key| key.starts_with(prefix));
            keys = Some(wanted.cloned().collect());
        }
        let cursor = Cursor(recent.count.to_string());
        Puts { keys, cursor }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_the_keys_since_its_cursor_until_it_falls_too_far_behind() {
        let log = PutLog::default();
        let start = log.since(b"a", None);
        assert_eq!(start.keys, None);
        log.record(b"a1");
        log.record(b"b1");
        let next = log.since(b"a", Some(&start.cursor));
        assert_eq!(next.keys, Some(vec![b"a1".to_vec()]));

        (0..LOG_CAPACITY).for_each(|_| log.record(b"b2"));
        assert_eq!(log.since(b"a", Some(&next.cursor)).keys, Some(Vec::new()));
        assert_eq!(log.since(b"a", Some(&start.cursor)).keys, None);
    }
}
