//! Threads and the store in PostgreSQL, where any number of processes can share them.
//!
//! A thread is a row of `stepgraph_threads`, and each of its records a row of `stepgraph_records`.
//! An item of the store is a row of `stepgraph_items`. Every change is one SQL statement, so it is
//! atomic without an explicit transaction, and every statement is safe to repeat, so a call can
//! outlast a restart of the server by trying again.
//!
//! `connect` sets up the pool from the `url`, `tls` and `certificates`. `migrations` sets up the
//! tables, and `retry` runs statements on the pool.
//!
//! `presence` shows other processes that this one is alive, and `relay` sends them a `notice` of
//! each change, and published `messages`.
//!
//! `checkpointer` is the public handle to all of these, for which `threads` and `items` implement the
//! two storage traits. A write to a thread goes to the `committer`, which sends it alone as a
//! `thread_write`, or with others as a `group_write`. Reads of `summaries` are grouped in the same way.

mod certificates;
mod checkpointer;
mod committer;
mod connect;
mod convert;
mod group_write;
mod index;
mod items;
mod messages;
mod migrations;
mod notice;
mod own_thread;
mod presence;
mod relay;
mod retry;
mod summaries;
mod tags;
mod thread_write;
mod threads;
mod tls;
mod url;

pub use checkpointer::PostgresCheckpointer;
