//! Opens gzip files and zip archives, within limits that stop a decompression bomb.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use stepgraph::NodeResult;
use zip::ZipArchive;

/// The most bytes of one file, on disk and unpacked. openFDA's downloads are the largest files.
const MAX_BYTES: u64 = 1 << 30;

/// A file may unpack to `FREE_BYTES` and this many times its size. Tables reach about 10 times.
const MAX_RATIO: u64 = 100;
const FREE_BYTES: u64 = 8 << 20;

/// How many archives may lie within each other. DailyMed's bulk downloads are zips of zips.
const MAX_NESTING: usize = 3;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// A file with nothing left to unpack.
pub(super) enum Unpacked {
    /// An Excel workbook, which is known to unpack within the limits.
    Workbook(Vec<u8>),
    Other(Vec<u8>),
}

/// Takes the name of a file, or of a member of an archive, and its bytes or the reason for none.
pub(super) type Visit<'a> = dyn FnMut(&str, NodeResult<Unpacked>) + 'a;

/// Whether a file or folder is hidden, is left behind by a system, or only describes the data.
pub(super) fn is_clutter(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_notice = ["readme", "license", "licence"].iter().any(|notice| {
        let extension = name.strip_prefix(notice);
        matches!(extension, Some("" | ".md" | ".txt"))
    });
    is_notice || name.starts_with(['.', '~', '_']) || name == "thumbs.db" || name == "desktop.ini"
}

/// Visits the file at `path`, or each of its members if it is an archive.
pub(super) fn open(path: &Path, visit: &mut Visit<'_>) {
    let name = path.display().to_string();
    match read(path) {
        Ok(bytes) => {
            let allowance = MAX_BYTES.min(FREE_BYTES + MAX_RATIO * bytes.len() as u64);
            Unpacker { allowance, visit }.unpack(&name, bytes, 0);
        }
        Err(error) => visit(&name, Err(error)),
    }
}

fn read(path: &Path) -> NodeResult<Vec<u8>> {
    let metadata = path.metadata()?;
    // Opening a pipe could wait for ever.
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() > MAX_BYTES {
        return Err("it is larger than 1 GiB".into());
    }
    Ok(std::fs::read(path)?)
}

struct Unpacker<'a, 'v> {
    /// How many more bytes the file may unpack to, in all of its members together.
    allowance: u64,
    visit: &'a mut Visit<'v>,
}

impl Unpacker<'_, '_> {
    fn unpack(&mut self, name: &str, bytes: Vec<u8>, nesting: usize) {
        let is_gzip = bytes.starts_with(GZIP_MAGIC);
        let result = if !is_gzip && !bytes.starts_with(ZIP_MAGIC) {
            (self.visit)(name, Ok(Unpacked::Other(bytes)));
            Ok(())
        } else if nesting == MAX_NESTING {
            Err(format!("it has more than {MAX_NESTING} archives within each other").into())
        } else if is_gzip {
            self.gzip(name, &bytes, nesting)
        } else {
            self.zip(name, bytes, nesting)
        };
        if let Err(error) = result {
            (self.visit)(name, Err(error));
        }
    }

    fn gzip(&mut self, name: &str, bytes: &[u8], nesting: usize) -> NodeResult<()> {
        let mut inner = Vec::new();
        self.copy(flate2::bufread::MultiGzDecoder::new(bytes), &mut inner)?;
        self.unpack(name, inner, nesting + 1);
        Ok(())
    }

    fn zip(&mut self, name: &str, bytes: Vec<u8>, nesting: usize) -> NodeResult<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        if archive.index_for_name("xl/workbook.xml").is_some() {
            // The workbook's reader has no limit of its own, and an archive can misstate its sizes.
            for index in 0..archive.len() {
                let member = archive.by_index(index).map_err(damaged)?;
                self.copy(member, &mut std::io::sink())?;
            }
            let bytes = archive.into_inner().into_inner();
            (self.visit)(name, Ok(Unpacked::Workbook(bytes)));
            return Ok(());
        }

        let mut has_data = false;
        for index in 0..archive.len() {
            let Some(Ok(path)) = archive.name_for_index(index) else {
                return Err(damaged("a member's name cannot be read").into());
            };
            if !may_hold_data(&path) {
                continue;
            }
            has_data = true;
            let member_name = format!("{name}/{path}");
            let mut inner = Vec::new();
            let copied = match archive.by_index(index) {
                Ok(member) => self.copy(member, &mut inner),
                Err(error) => Err(damaged(error).into()),
            };
            match copied {
                Ok(()) => self.unpack(&member_name, inner, nesting + 1),
                Err(error) => (self.visit)(&member_name, Err(error)),
            }
        }
        if !has_data {
            return Err("it is an archive with no data in it".into());
        }
        Ok(())
    }

    fn copy(&mut self, from: impl Read, to: &mut impl Write) -> NodeResult<()> {
        let mut limited = from.take(self.allowance + 1);
        let copied = std::io::copy(&mut limited, to);
        // What a damaged member unpacked to counts as well.
        self.allowance = limited.limit().saturating_sub(1);
        if limited.limit() == 0 {
            let limits = format!("1 GiB, or to more than {MAX_RATIO} times its size");
            return Err(format!("it unpacks to more than {limits}").into());
        }
        copied.map_err(damaged)?;
        Ok(())
    }
}

/// Leaves out folders, clutter, and the pictures of packages that DailyMed's archives have.
fn may_hold_data(path: &str) -> bool {
    let path = path.to_lowercase();
    let skipped_endings = ["/", ".jpg", ".jpeg"];
    let mut steps = path.split('/').filter(|step| *step != ".");
    !skipped_endings.iter().any(|ending| path.ends_with(ending)) && !steps.any(is_clutter)
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("it is a damaged archive ({error})")
}
