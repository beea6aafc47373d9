//! Threads and the store in an embedded sled database.
//!
//! sled is an ordered map from bytes to bytes. Everything lives in its one default tree, so that a
//! single atomic batch can change a thread's records, its summary and the index of timers.
//!
//! A write passes through the files in this order:
//!
//! 1. `threads` or `items` names what changes, using the layout in `keys`. `wakes` and `index` add the
//!    changes to the two indexes of threads.
//! 2. `packs` joins a write's small records into one value, and `pieces` stores once what large ones
//!    share.
//! 3. `chunks` cuts each value into small entries.
//! 4. `writer` gathers the waiting writes.
//! 5. `durable` commits their `edits` to the write-ahead log (`wal`) and to sled.
//!
//! `folder` and `layout` own the files on the disk. `database` holds an open folder together with its
//! writer and the `read_handle` that its readers share. `checkpointer` is the public handle to all that.
//!
//! Most of these layers exist because sled 0.34, as it comes, can lose or stall a write:
//!
//! | What sled does | What is done about it | Where |
//! |---|---|---|
//! | Its `flush` does not survive a power cut. | The log file is synced after each flush. | `durable` |
//! | A durable batch takes two writes, on other threads. | Small commits go to a write-ahead log. | `wal` |
//! | Its `flush_async` hangs under eight or more callers. | One thread does all the writing. | `writer` |
//! | After a failed write, it shows the lost data and can hang. | Every later call is refused. | `read_handle` |
//! | It puts large pages in files that it never syncs. | Values are cut into small chunks. | `chunks` |
//! | Its cost is mostly by the entry. | Small records share an entry. | `packs` |
//! | It writes a page again after every ten changes. | Summaries and records lie on separate pages. | `keys` |
//! | It cannot open a database whose creation was cut short. | A database is built aside, then renamed. | `folder` |
//! | It frees no space when data is deleted. | Compaction copies the live data. | `folder` |
//! | It takes damage for a crash, and erases what follows. | Its files are read and checked first. | `inspection`, `raw`, `salvage` |
//! | It has no snapshots, and admits one process. | A copy follows the writer, and is served on a socket. | `read_handle`, `backup` |

mod backup;
mod backup_file;
#[cfg(unix)]
mod backup_socket;
mod checkpointer;
mod chunks;
mod database;
mod durable;
mod edits;
mod files;
mod folder;
mod index;
mod inspection;
mod items;
mod keys;
mod layout;
mod packs;
mod pieces;
mod raw;
mod read_handle;
mod salvage;
mod threads;
mod wakes;
mod wal;
mod writer;

#[cfg(test)]
mod tests;

pub use backup::Restored;
pub use checkpointer::SledCheckpointer;
pub use salvage::Salvaged;
