//! One file of the data folder, as the reader of its format gets it.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use encoding_rs::Encoding;
use stepgraph::NodeResult;

/// How many unreadable rows of a file are named; the rest are counted.
const MAX_NAMED: usize = 5;

/// How many warnings one folder gives; the rest are counted.
const MAX_WARNINGS: usize = 50;

/// A file being read, and what its reader has had to leave out.
pub(super) struct File<'a> {
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
    /// Of CSV files without a byte order mark.
    pub encoding: &'static Encoding,
    pub problems: Problems,
}

/// What is wrong with a file that can be read all the same.
#[derive(Default)]
pub(super) struct Problems {
    /// The first few unreadable rows, each as its place and the cause.
    rows: Vec<String>,
    row_count: usize,
    /// Remarks on the file as a whole.
    pub notes: Vec<String>,
}

impl Problems {
    pub(super) fn add_row(&mut self, place: impl Display, why: impl Display) {
        self.row_count += 1;
        if self.rows.len() < MAX_NAMED {
            self.rows.push(format!("{place}: {why}"));
        }
    }

    pub(super) fn first_row(&self) -> Option<&str> {
        self.rows.first().map(String::as_str)
    }
}

impl<'a> File<'a> {
    pub(super) fn new(name: String, bytes: Cow<'a, [u8]>, encoding: &'static Encoding) -> Self {
        Self {
            name,
            bytes,
            encoding,
            problems: Problems::default(),
        }
    }

    pub(super) fn extension(&self) -> String {
        Path::new(&self.name)
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
    }

    /// The text, in `encoding` unless a byte order mark says otherwise.
    pub(super) fn text(bytes: &[u8], encoding: &'static Encoding) -> Option<String> {
        let (text, _, malformed) = encoding.decode(bytes);
        (!malformed).then(|| text.into_owned())
    }

    pub(super) fn utf8(&self) -> NodeResult<String> {
        Ok(Self::text(&self.bytes, encoding_rs::UTF_8)
            .ok_or("is not UTF-8 text; save it as UTF-8")?)
    }

    /// Records a row that is left out.
    pub(super) fn skip(&mut self, place: impl Display, why: impl Display) {
        self.problems.add_row(place, why);
    }

    /// The problems, each beginning with the file's name.
    pub(super) fn into_warnings(self) -> Vec<String> {
        let Self { name, problems, .. } = self;
        let mut warnings = Vec::new();
        for row in problems.rows {
            warnings.push(format!("{name}, {row}"));
        }
        if problems.row_count > MAX_NAMED {
            let count = problems.row_count;
            warnings.push(format!("{name}: {count} rows in all could not be read"));
        }
        for note in problems.notes {
            warnings.push(format!("{name}: {note}"));
        }
        warnings
    }
}

/// What has been read from several files, and warnings about what had to be left out.
pub(in crate::estate) struct Loaded<T> {
    pub content: T,
    pub warnings: Vec<String>,
}

impl<T> Loaded<T> {
    pub(super) fn new(content: T, mut warnings: Vec<String>) -> Self {
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.len() - MAX_WARNINGS;
            warnings.truncate(MAX_WARNINGS);
            warnings.push(format!("there are {more} more warnings about the data"));
        }
        Self { content, warnings }
    }
}
