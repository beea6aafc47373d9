//! Export and import as JSON Lines: a header, each thread followed by its records, the store's
//! items, and a last line with counts, so that a cut file is noticed.

use std::io::{BufRead, Read, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Archive, encode};
use crate::backend::MemoryCheckpointer;
use crate::checkpoint::{About, Phase, Summary, Tip};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{FORMAT, MAX_RECORD, Record};
use crate::store::{Item, Stored};

/// JSON can take six bytes for one.
const MAX_LINE: u64 = 8 * MAX_RECORD as u64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Stepgraph {
        format: u32,
    },
    Thread(Header),
    Record(u64, Record),
    Item {
        namespace: Vec<String>,
        key: String,
        stored: Stored,
    },
    End {
        threads: u64,
        items: u64,
    },
}

#[derive(Serialize, Deserialize)]
struct Header {
    about: About,
    phase: Phase,
    updated: Time,
    wake: Option<Time>,
    base: u64,
    next: u64,
}

/// What an export or import has covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Transferred {
    /// Threads written.
    pub threads: u64,
    /// Threads that an import found already there, unchanged.
    pub skipped: u64,
    /// Store items written.
    pub items: u64,
}

impl Archive {
    /// Writes the given threads, and the store if there is one. Values are written in the clear.
    ///
    /// `progress` is called after each thread. Writing to `out` blocks.
    pub async fn export(
        &self,
        threads: impl IntoIterator<Item: AsRef<str>>,
        mut out: impl Write,
        mut progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let failed = |cause: std::io::Error| Error::storage("cannot write the export", cause);
        let mut write = |line: Line| {
            serde_json::to_writer(&mut out, &line)
                .map_err(Into::into)
                .and_then(|()| out.write_all(b"\n"))
                .map_err(failed)
        };
        let mut done = Transferred::default();
        write(Line::Stepgraph {
            format: FORMAT.into(),
        })?;
        for thread in threads {
            let summary = self.reader(thread.as_ref()).existing().await?;
            let records = self.all_records(&summary).await?;
            let Summary {
                about,
                tip,
                base,
                phase,
                updated,
                wake,
                ..
            } = summary;
            write(Line::Thread(Header {
                about: Arc::unwrap_or_clone(about),
                phase,
                updated,
                wake,
                base,
                next: tip.next,
            }))?;
            records
                .into_iter()
                .try_for_each(|(number, record)| write(Line::Record(number, record)))?;
            done.threads += 1;
            progress(done);
        }
        if let Some(store) = &self.store {
            let mut written = Ok(());
            let write_item = |Item {
                                  namespace,
                                  key,
                                  stored,
                                  ..
                              }| {
                done.items += 1;
                written = write(Line::Item {
                    namespace,
                    key,
                    stored,
                });
                written.is_ok()
            };
            store.each(Vec::new(), write_item).await?;
            written?;
        }
        write(Line::End {
            threads: done.threads,
            items: done.items,
        })?;
        out.flush().map(|()| done).map_err(failed)
    }

    /// Reads an export, from any back end. Each thread is checked, then stored whole or not at all.
    ///
    /// A thread that is already there is skipped if it is the same and an error if not, so an import
    /// that was cut short can be run again. A store item replaces only an older one. Reading blocks.
    pub async fn import(
        &self,
        input: impl BufRead,
        mut progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let (mut lines, mut done) = (Lines { input, number: 0 }, Transferred::default());
        match lines.next() {
            Ok(Line::Stepgraph { format }) if format == u32::from(FORMAT) => {}
            Ok(Line::Stepgraph { format }) => {
                return Err(Error::new(
                    ErrorKind::NewerFormat,
                    format!("the export has format {format}, not {FORMAT}"),
                ));
            }
            Ok(_) => return Err(lines.bad("is not the header of a stepgraph export")),
            Err(error) => return Err(error.about("this is not a stepgraph export")),
        }
        let mut items = 0;
        loop {
            match lines.next()? {
                Line::Thread(header) => {
                    let records = lines.records(header.next)?;
                    *if self.restore(header, records).await? {
                        &mut done.threads
                    } else {
                        &mut done.skipped
                    } += 1;
                }
                Line::Item {
                    namespace,
                    key,
                    stored,
                } => {
                    let store = self
                        .store
                        .as_ref()
                        .ok_or_else(|| lines.bad("is a store item, and there is no store"))?;
                    done.items += u64::from(
                        store
                            .restore(&Item {
                                namespace,
                                key,
                                stored,
                                score: None,
                            })
                            .await?,
                    );
                    items += 1;
                }
                Line::End {
                    threads,
                    items: all,
                } if (threads, all) == (done.threads + done.skipped, items) => {
                    return lines.text()?.map_or(Ok(done), |_| {
                        Err(lines.bad("follows the end of the export"))
                    });
                }
                Line::End { .. } => {
                    return Err(lines.bad("counts other threads or items than the export has"));
                }
                Line::Stepgraph { .. } | Line::Record(..) => {
                    return Err(lines.bad("is out of place"));
                }
            }
            progress(done);
        }
    }

    /// Returns false if the same thread is already there.
    async fn restore(&self, header: Header, records: Vec<(u64, Record)>) -> Result<bool> {
        let Header {
            about,
            phase,
            updated,
            wake,
            base,
            next,
        } = header;
        let summary = Summary {
            about: about.into(),
            tip: Tip { next, writer: 0 },
            owner: 0,
            base,
            phase,
            updated,
            wake,
        };
        let (records, trial) = (encode(records)?, Self::new(MemoryCheckpointer::new()));
        trial.create(summary.clone(), &records).await?;
        trial.verify(summary.id()).await?;
        if self.checkpointer.read(summary.id(), 0..u64::MAX).await? == records {
            return Ok(false);
        }
        self.create(summary, &records).await.map(|()| true)
    }
}

struct Lines<R> {
    input: R,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// The next line that is not blank.
    fn text(&mut self) -> Result<Option<String>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            match self.input.by_ref().take(MAX_LINE).read_line(&mut line) {
                Ok(0) => return Ok(None),
                Ok(size) if size as u64 == MAX_LINE => {
                    return Err(self.bad("is too long").with_kind(ErrorKind::TooLarge));
                }
                Ok(_) if line.trim().is_empty() => {}
                Ok(_) => return Ok(Some(line)),
                Err(cause) => {
                    return Err(self.bad("cannot be read as UTF-8 text").caused_by(cause));
                }
            }
        }
    }

    fn next(&mut self) -> Result<Line> {
        let text = self
            .text()?
            .ok_or_else(|| self.bad("is missing: the export is cut short"))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| self.bad("is not valid").caused_by(cause))
    }

    /// A thread's records, which run up to `next`.
    fn records(&mut self, next: u64) -> Result<Vec<(u64, Record)>> {
        let mut records: Vec<(u64, Record)> = Vec::new();
        loop {
            let expected = records.last().map(|(last, _)| last + 1);
            if expected == Some(next) {
                return Ok(records);
            }
            match self.next()? {
                Line::Record(number, record)
                    if number < next && expected.is_none_or(|n| n == number) =>
                {
                    records.push((number, record));
                }
                _ => return Err(self.bad("is not the thread's next record")),
            }
        }
    }

    fn bad(&self, how: &str) -> Error {
        Error::new(
            ErrorKind::InvalidValue,
            format!("line {} {how}", self.number),
        )
    }
}
