//! Which files of a folder could be read, and what was wrong with the others.

use std::borrow::Cow;

use encoding_rs::Encoding;
use stepgraph::NodeResult;

use super::file::File;

/// A file's name, and its bytes or why they cannot be had.
pub(super) type Opened = (String, NodeResult<Cow<'static, [u8]>>);

/// How the reading of some files went.
#[derive(Default)]
pub(super) struct Report {
    files_read: usize,
    /// Each file that could not be read, with the cause.
    failures: Vec<String>,
    /// About the files that could.
    warnings: Vec<String>,
}

impl Report {
    pub(super) fn read(
        &mut self,
        (name, bytes): Opened,
        encoding: &'static Encoding,
        read: impl FnOnce(&mut File<'_>) -> NodeResult<()>,
    ) {
        let warnings = bytes.and_then(|bytes| {
            let mut file = File::new(name.clone(), bytes, encoding);
            read(&mut file)?;
            Ok(file.into_warnings())
        });
        match warnings {
            Ok(warnings) => {
                self.files_read += 1;
                self.warnings.extend(warnings);
            }
            Err(error) => self.failures.push(format!("{name}: {error}")),
        }
    }

    /// Fails if no file could be read.
    pub(super) fn check(&self) -> NodeResult<()> {
        match (self.files_read, &self.failures[..]) {
            (1.., _) => Ok(()),
            (0, []) => Err("market/ holds district codes but no deals".into()),
            (0, [only]) => Err(only.as_str().into()),
            (0, [first, others @ ..]) => {
                let others = others.len();
                Err(format!("{first} (nor can the {others} other files there be read)").into())
            }
        }
    }

    pub(super) fn into_warnings(self) -> Vec<String> {
        let failures = self.failures.into_iter();
        let failures = failures.map(|failure| failure + " (the file is left out)");
        failures.chain(self.warnings).collect()
    }
}
