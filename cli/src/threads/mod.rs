//! `stepgraph threads`

mod show;
mod upkeep;

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::Value as Json;
use stepgraph::{Archive, CheckpointId, Keep, Phase, Query};

use crate::database::Location;
use crate::output;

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
    /// Write threads as JSON Lines; with no ids or filters, all of them and the store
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
}

#[derive(clap::Args, Default, PartialEq)]
struct Filter {
    /// Only threads of this graph
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// Only those that are done, running, paused, failed, cancelled or drained
    #[arg(long)]
    status: Option<Phase>,
    /// Only those with this metadata; the value is JSON, or else text
    #[arg(long, value_name = "KEY=VALUE", value_parser = entry)]
    metadata: Vec<(String, Json)>,
    /// Only those untouched for this long, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
}

#[derive(clap::Args, Default, PartialEq)]
struct Selection {
    /// Threads' ids
    #[arg(conflicts_with_all = ["graph", "status", "metadata", "older_than"])]
    threads: Vec<String>,
    #[command(flatten)]
    filter: Filter,
}

fn entry(text: &str) -> Result<(String, Json), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.into(), value.parse().unwrap_or_else(|_| value.into())))
}

fn ago(age: Duration) -> SystemTime {
    SystemTime::now().checked_sub(age).unwrap_or(UNIX_EPOCH)
}

impl Filter {
    fn query(self) -> Query {
        let mut query = Query::new();
        (query.graph, query.phase, query.metadata) = (self.graph, self.status, self.metadata);
        query.updated_before = self.older_than.map(ago);
        query
    }
}

impl Selection {
    fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    async fn ids(self, archive: &Archive) -> Result<Vec<String>> {
        if !self.threads.is_empty() {
            return Ok(self.threads);
        }
        Ok(archive
            .list(&self.filter.query())
            .await?
            .iter()
            .map(|thread| thread.id().into())
            .collect())
    }
}

/// A command's result, in both forms.
struct Report {
    json: Json,
    text: String,
    /// What went wrong with single threads, which did not stop the others.
    problems: Vec<String>,
}

impl Report {
    fn new(json: Json, text: String) -> Self {
        Self {
            json,
            text,
            problems: Vec::new(),
        }
    }
}

pub(crate) async fn run(
    Arguments {
        command,
        json,
        location,
    }: Arguments,
) -> Result<()> {
    let open = async |create, with_store| -> Result<Archive> {
        let database = location.open(create).await?;
        let archive = Archive::new(database.checkpointer);
        Ok(if with_store {
            archive.with_store(database.store)
        } else {
            archive
        })
    };
    let report = match command {
        Command::List {
            filter,
            after,
            limit,
        } => {
            let mut query = filter.query();
            (query.after, query.limit) = (after, limit);
            show::list(&open(false, false).await?.list(&query).await?)
        }
        Command::Show { thread } => show::thread(&open(false, false).await?.show(&thread).await?),
        Command::History {
            thread,
            before,
            limit,
        } => show::history(&open(false, false).await?, &thread, before, limit).await?,
        Command::Export { selection, output } => {
            let archive = open(false, selection.is_everything()).await?;
            let Some(report) = upkeep::export(&archive, selection, output).await? else {
                return Ok(());
            };
            report
        }
        Command::Import { file } => {
            upkeep::import(upkeep::input(file)?, &open(true, true).await?).await?
        }
        Command::Copy { from, to } => upkeep::copy(&open(false, false).await?, &from, &to).await?,
        Command::Delete(selection) => upkeep::delete(&open(false, false).await?, selection).await?,
        Command::Prune {
            selection,
            keep_last,
            keep_within,
        } => {
            let keep = keep_last.map_or(
                Keep::Since(ago(keep_within.unwrap_or(Duration::MAX))),
                Keep::Last,
            );
            upkeep::prune(&open(false, false).await?, selection, keep).await?
        }
        Command::Compact => upkeep::compact(&location).await?,
        Command::Verify(selection) => {
            upkeep::verify(&open(false, selection.is_everything()).await?, selection).await?
        }
    };
    if json {
        output::print_json(&report.json)
    } else {
        output::print(report.text)
    }?;
    match &report.problems[..] {
        [] => Ok(()),
        [only] => Err(anyhow::Error::msg(only.clone())),
        several => {
            several.iter().for_each(output::note);
            anyhow::bail!("{} problems, named above", several.len())
        }
    }
}
