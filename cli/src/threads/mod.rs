//! `stepgraph threads`, which looks after the threads in a database.
//!
//! The commands work through an [`Archive`], which needs neither a thread's graph nor its types, so
//! they serve any program's database. `show` has the commands that only print, `transfer` those that
//! copy threads, `operate` those that act on a live one, `upkeep` those that delete or check them,
//! and `backup` those that copy a whole folder. Each returns a `Report`.

mod backup;
mod operate;
mod pending;
mod report;
mod selection;
mod show;
mod transfer;
mod upkeep;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use stepgraph::{Archive, CheckpointId, Keep};

use crate::database::{IfMissing, Location};
use crate::time::ago;
use selection::{Filter, Selection};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List threads by id
    List {
        #[command(flatten)]
        filter: Filter,
        /// Only those whose id sorts after this
        #[arg(long, value_name = "ID")]
        after: Option<String>,
        /// At most this many
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Show a thread's state, what is due and what it waits for
    Show { thread: String },
    /// Show a thread's checkpoints and their changes, newest first
    History {
        thread: String,
        /// Only those older than this checkpoint
        #[arg(long, value_name = "CHECKPOINT")]
        before: Option<CheckpointId>,
        /// At most this many
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Send a signal to a thread; its type is checked only when the thread takes it
    Signal(operate::SignalArguments),
    /// Cancel a thread, in whatever phase it is
    Cancel { thread: String },
    /// Have a step or a call whose failure stands tried again; `show` lists the keys
    ClearFailure { thread: String, key: String },
    /// Write threads as JSON Lines; with no ids or filters, the whole database
    Export {
        #[command(flatten)]
        selection: Selection,
        /// A new file to write [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Read an export
    Import {
        /// The export [default: standard input]
        file: Option<PathBuf>,
    },
    /// Copy a thread to a new id
    Copy { from: String, to: String },
    /// Delete threads, by ids or filters; `compact` then removes their bytes
    Delete(Selection),
    /// Drop old checkpoints, of all threads unless some are named
    #[command(group = clap::ArgGroup::new("keep").required(true))]
    Prune {
        #[command(flatten)]
        selection: Selection,
        /// Keep this many of each thread's newest
        #[arg(long, group = "keep", value_name = "N")]
        keep_last: Option<usize>,
        /// Keep those younger than this, such as 30d
        #[arg(long, group = "keep", value_name = "AGE", value_parser = humantime::parse_duration)]
        keep_within: Option<Duration>,
    },
    /// Give the space of deleted data back
    Compact,
    /// Read and replay everything, and name what is damaged
    Verify(Selection),
    /// Back up a database folder to a new file, even while it is being served; needs no key
    Backup { file: PathBuf },
    /// Create the database folder from a backup; needs no key
    Restore { file: PathBuf },
    /// Copy all that is whole in a damaged database into a new folder; needs no key
    Salvage { new_folder: PathBuf },
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let location = &arguments.location;
    let report = match arguments.command {
        Command::List {
            filter,
            after,
            limit,
        } => {
            let mut query = filter.into_query();
            query.after = after;
            query.limit = limit;
            show::list(&open(location).await?, &query).await?
        }
        Command::Show { thread } => show::thread(&open(location).await?, &thread).await?,
        Command::History {
            thread,
            before,
            limit,
        } => {
            let archive = open(location).await?;
            return show::history(&archive, &thread, before, limit, arguments.json).await;
        }
        Command::Signal(signal) => operate::signal(&open(location).await?, signal).await?,
        Command::Cancel { thread } => operate::cancel(&open(location).await?, &thread).await?,
        Command::ClearFailure { thread, key } => {
            operate::clear_failure(&open(location).await?, &thread, &key).await?
        }
        Command::Export { selection, output } => {
            let archive = open_for_selection(location, &selection).await?;
            match output {
                Some(path) => transfer::export_to_file(&archive, selection, &path).await?,
                // A report would become part of the export, so there is none.
                None => return transfer::export_to_stdout(&archive, selection).await,
            }
        }
        Command::Import { file } => {
            // The file is opened first, so that a mistyped name leaves no new database behind.
            let input = transfer::open_input(file)?;
            let archive = open_with_store(location, IfMissing::Create).await?;
            transfer::import(&archive, input).await?
        }
        Command::Copy { from, to } => transfer::copy(&open(location).await?, &from, &to).await?,
        Command::Delete(selection) => upkeep::delete(location, selection).await?,
        Command::Prune {
            selection,
            keep_last,
            keep_within,
        } => {
            let keep = checkpoints_to_keep(keep_last, keep_within);
            upkeep::prune(&open(location).await?, selection, keep).await?
        }
        Command::Compact => upkeep::compact(location).await?,
        Command::Backup { file } => backup::backup(location, &file)?,
        Command::Restore { file } => backup::restore(location, &file)?,
        Command::Salvage { new_folder } => backup::salvage(location, &new_folder)?,
        Command::Verify(selection) => {
            let archive = open_for_selection(location, &selection).await?;
            upkeep::verify(&archive, selection).await?
        }
    };
    report.print(arguments.json)
}

/// Opens the threads of an existing database, without its store.
async fn open(location: &Location) -> Result<Archive> {
    let database = location.open(IfMissing::Fail).await?;
    Ok(Archive::new(database.checkpointer))
}

async fn open_with_store(location: &Location, if_missing: IfMissing) -> Result<Archive> {
    let database = location.open(if_missing).await?;
    Ok(Archive::new(database.checkpointer).with_store(database.store))
}

/// The store belongs to no thread, so it is included only when everything is selected.
async fn open_for_selection(location: &Location, selection: &Selection) -> Result<Archive> {
    if selection.is_everything() {
        open_with_store(location, IfMissing::Fail).await
    } else {
        open(location).await
    }
}

/// Clap requires exactly one of the two flags. With neither, every checkpoint would be kept.
fn checkpoints_to_keep(keep_last: Option<usize>, keep_within: Option<Duration>) -> Keep {
    match keep_last {
        Some(count) => Keep::Last(count),
        None => Keep::Since(ago(keep_within.unwrap_or(Duration::MAX))),
    }
}
