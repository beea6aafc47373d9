//! One file of the data folder, as the reader of its format gets it.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::Encoding;
use stepgraph::NodeResult;

/// A file being read.
pub(super) struct File<'a> {
    pub name: String,
    pub bytes: Cow<'static, [u8]>,
    /// Of CSV files without a byte order mark.
    pub encoding: &'static Encoding,
    pub skipped: &'a mut Vec<String>,
}

impl File<'_> {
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

    pub(super) fn skip(&mut self, place: impl std::fmt::Display, why: impl std::fmt::Display) {
        self.skipped.push(format!("{}, {place}: {why}", self.name));
    }
}
