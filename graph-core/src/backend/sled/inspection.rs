//! Reads a database's files before sled does, and says how they are damaged.

use std::io;
use std::path::Path;

use super::layout::{CONF_FILE, DataDir, WAL_FILE};
use super::raw::{self, LOG_FILE, LogFile, Replayed, SEGMENT_SIZE, Snapshot};
use super::wal;

/// Up to this size of sled's file, opening checks every live page. In a larger one it checks only
/// what was written since the last opening, which sled has to read too. Damage to an older page
/// makes sled drop nothing, and is an error when that page is read.
pub(super) const FULL_CHECK_LIMIT: u64 = 64 << 20;

/// All that can be learnt from a `data` folder without changing it.
pub(super) struct Inspection {
    /// The write-ahead log, which is empty in format 1.
    pub wal: wal::Contents,
    /// sled's log and the pages in it, unless the file is missing.
    pub sled: Option<(LogFile, Replayed)>,
    /// Whether one of the problems is with sled's log, rather than with a file that has no data.
    pub is_log_damaged: bool,
    /// One sentence for each damaged file. The database may be opened only if there are none.
    pub problems: Vec<String>,
}

/// Inspects a folder of format 1 or 2. Every live page is read if sled's file has at most
/// `full_check_limit` bytes.
pub(super) fn inspect(data: &DataDir, full_check_limit: u64) -> io::Result<Inspection> {
    let mut problems = Vec::new();
    let mut report = |file: &Path, problem: &str| {
        let name = file.strip_prefix(&data.0).unwrap_or(file).display();
        problems.push(format!("in `data/{name}`, {problem}"));
    };
    let sled_dir = data.sled_dir();

    let format = data.format()?;
    if format.is_none() {
        report(Path::new(CONF_FILE), "the format is missing or altered");
    }
    if !data.has_sled_settings()? {
        let file = sled_dir.join(CONF_FILE);
        report(&file, "the settings are missing or altered");
    }

    // In format 1, a write-ahead log can only be left from a first write that was cut short.
    let has_wal = format.map_or(data.wal_file().exists(), |format| format > 1);
    let wal = if has_wal {
        wal::read(&data.wal_file())?
    } else {
        wal::Contents::default()
    };
    if let Some(problem) = &wal.problem {
        report(Path::new(WAL_FILE), problem);
    }

    let snapshot = Snapshot::read(&sled_dir)?;
    if snapshot.is_none() {
        report(&sled_dir.join("snap.*"), "the checksum fails");
    }

    let log_path = sled_dir.join(LOG_FILE);
    let mut sled = None;
    let mut log_problem = Some("the file is missing".to_owned());
    if log_path.try_exists()? {
        let log = LogFile::open(&sled_dir)?;
        let acknowledged = match wal.header {
            Some(header) => header.synced,
            None => raw::infer_acknowledged(&log)?,
        };
        let replayed = raw::replay(&log, snapshot.unwrap_or_default(), acknowledged)?;
        log_problem = check_log(&log, &replayed, wal.header, full_check_limit)?;
        sled = Some((log, replayed));
    }
    if let Some(problem) = &log_problem {
        report(&log_path, problem);
    }
    Ok(Inspection {
        wal,
        sled,
        is_log_damaged: log_problem.is_some(),
        problems,
    })
}

/// Describes the first damage in sled's log.
fn check_log(
    log: &LogFile,
    replayed: &Replayed,
    header: Option<wal::Header>,
    full_check_limit: u64,
) -> io::Result<Option<String>> {
    let closed_length = header.and_then(|header| header.closed_length);
    let min_length = match header {
        Some(_) => closed_length.unwrap_or(0),
        // Release 1 stored nothing before it had opened its new database a second time, and sled
        // then fills the first segment with zeros but for one byte.
        None if replayed.has_batches() => SEGMENT_SIZE - 1,
        None => 0,
    };
    let length = log.length();
    if length < min_length {
        return Ok(Some(format!("the file is cut short at byte {length}")));
    }
    if let Some(problem) = replayed.find_hole(closed_length.is_none()) {
        return Ok(Some(problem));
    }
    replayed.find_bad_page(log, length <= full_check_limit)
}
