//! Numbers that no other run or process will draw.
//!
//! Each comes straight from the operating system. A generator in memory would not do: a forked
//! process, or a machine restored from an image, would repeat its numbers.

use parking_lot::Mutex;

pub(crate) fn bits() -> u128 {
    u128::from_ne_bytes(bytes())
}

/// A positive number that fits a signed 64-bit column.
pub(crate) fn token() -> u64 {
    (u64::from_ne_bytes(bytes()) >> 1).max(1)
}

/// A [`token`] that stays the same within a process. A forked process draws its own.
pub(crate) fn process_token() -> u64 {
    static DRAWN: Mutex<Option<(u32, u64)>> = Mutex::new(None);
    let process = std::process::id();
    let mut drawn = DRAWN.lock();
    drawn.take_if(|(drawn_by, _)| *drawn_by != process);
    drawn.get_or_insert_with(|| (process, token())).1
}

fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // std's `HashMap` panics on such a system too.
    getrandom::fill(&mut bytes).expect("the operating system should provide random numbers");
    bytes
}
