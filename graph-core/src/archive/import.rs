//! Reading an export into a database.

use std::io::{BufRead, Read};

use super::export_format::{Line, Transferred};
use super::threads::{Archive, encode_records};
use crate::backend::MemoryCheckpointer;
use crate::checkpoint::Summary;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{FORMAT, MAX_RECORD, Record};
use crate::store::Item;

/// The longest line. JSON can take six bytes to write one byte of a record.
const MAX_LINE: u64 = 8 * MAX_RECORD as u64;

impl Archive {
    /// Reads an export, from any back end. Each thread is checked, then stored whole or not at all.
    ///
    /// A thread that is already there is skipped if it is the same and an error if not, so an import
    /// that was cut short can be run again. A store item replaces only an older one. Reading blocks.
    pub async fn import(
        &self,
        input: impl BufRead,
        mut progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let mut lines = LineReader { input, number: 0 };
        lines.read_header()?;
        let mut imported = Transferred::default();
        let mut items_read = 0;
        let mut logs_read = 0;
        loop {
            match lines.read_line()? {
                Line::Thread(summary) => {
                    let summary = Summary::from(summary);
                    let records = lines.read_records(summary.tip.next)?;
                    if self.import_thread(summary, records).await? {
                        imported.threads += 1;
                    } else {
                        imported.skipped += 1;
                    }
                }
                Line::Log(log) => {
                    self.import_log(log).await?;
                    logs_read += 1;
                }
                Line::Item {
                    namespace,
                    key,
                    stored,
                } => {
                    let Some(store) = &self.store else {
                        return Err(lines.error("is a store item, and there is no store"));
                    };
                    let item = Item {
                        namespace,
                        key,
                        stored,
                        score: None,
                    };
                    if store.import_item(&item).await? {
                        imported.items += 1;
                    }
                    items_read += 1;
                }
                Line::End {
                    threads,
                    items,
                    logs,
                } => {
                    let threads_read = imported.threads + imported.skipped;
                    if (threads, items, logs) != (threads_read, items_read, logs_read) {
                        return Err(
                            lines.error("counts other threads or items than the export has")
                        );
                    }
                    if lines.read_text()?.is_some() {
                        return Err(lines.error("follows the end of the export"));
                    }
                    return Ok(imported);
                }
                Line::Stepgraph { .. } | Line::Record(..) => {
                    return Err(lines.error("is out of place"));
                }
            }
            progress(imported);
        }
    }

    /// Returns false if the same thread is already there.
    async fn import_thread(&self, summary: Summary, records: Vec<(u64, Record)>) -> Result<bool> {
        let encoded = encode_records(records.iter().cloned())?;
        // A trial in memory keeps a damaged thread out of the real database.
        let trial = Self::new(MemoryCheckpointer::new());
        trial.create(summary.clone(), &encoded).await?;
        trial.verify(summary.id()).await?;
        // Records are compared decoded, since those that are stored may be in an earlier format.
        if let Some(stored) = self.reader(summary.id()).summary().await?
            && self.all_records(&stored).await? == records
        {
            return Ok(false);
        }
        self.create(summary, &encoded).await?;
        Ok(true)
    }
}

/// Reads an export line by line. Its errors name the line.
struct LineReader<R> {
    input: R,
    /// The number of the line that was read last, from 1.
    number: u64,
}

impl<R: BufRead> LineReader<R> {
    fn read_header(&mut self) -> Result<()> {
        match self.read_line() {
            Ok(Line::Stepgraph { format }) if (1..=FORMAT.into()).contains(&format) => Ok(()),
            Ok(Line::Stepgraph { format }) => {
                let message =
                    format!("the export has format {format}; the latest known is {FORMAT}");
                Err(Error::new(ErrorKind::NewerFormat, message))
            }
            Ok(_) => Err(self.error("is not the header of a stepgraph export")),
            Err(error) => Err(error.with_subject("this is not a stepgraph export")),
        }
    }

    /// Reads a thread's records, whose numbers must run without a gap up to just before `end`.
    fn read_records(&mut self, end: u64) -> Result<Vec<(u64, Record)>> {
        let mut records: Vec<(u64, Record)> = Vec::new();
        // The first record may have any number, since the thread may have been pruned.
        let mut expected = None;
        while expected != Some(end) {
            match self.read_line()? {
                Line::Record(number, record)
                    if number < end && expected.is_none_or(|expected| expected == number) =>
                {
                    records.push((number, record));
                    expected = Some(number + 1);
                }
                _ => return Err(self.error("is not the thread's next record")),
            }
        }
        Ok(records)
    }

    fn read_line(&mut self) -> Result<Line> {
        let Some(text) = self.read_text()? else {
            return Err(self.error("is missing: the export is cut short"));
        };
        let text = text.trim_start_matches('\u{feff}');
        serde_json::from_str(text).map_err(|cause| self.error("is not valid").caused_by(cause))
    }

    /// The text of the next line that is not blank, or `None` at the end of the input.
    fn read_text(&mut self) -> Result<Option<String>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            match self.input.by_ref().take(MAX_LINE).read_line(&mut line) {
                Ok(0) => return Ok(None),
                Ok(size) if size as u64 == MAX_LINE => {
                    return Err(self.error("is too long").with_kind(ErrorKind::TooLarge));
                }
                Ok(_) if line.trim().is_empty() => {}
                Ok(_) => return Ok(Some(line)),
                Err(cause) => {
                    return Err(self.error("cannot be read as UTF-8 text").caused_by(cause));
                }
            }
        }
    }

    fn error(&self, problem: &str) -> Error {
        let message = format!("line {} {problem}", self.number);
        Error::new(ErrorKind::InvalidValue, message)
    }
}
