//! Reads the files of a data folder, and names those that cannot be used.

use std::cmp::Reverse;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};

use super::content::{self, Content};
use super::{Lexicon, Lists, diseases, listings, obo, unpack};
use crate::medical::labels::Labels;

/// The most files that a data folder may have, and how deep they may lie.
const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 8;

/// How many files are parsed at once. Each is held in memory, unpacked, while it is parsed.
const MAX_THREADS: usize = 4;

/// How many warnings a folder gives; the rest are counted.
const MAX_WARNINGS: usize = 50;

/// A file or a member of an archive, with what it holds or the reason why it cannot be used.
struct Parsed {
    name: String,
    contents: NodeResult<Vec<Content>>,
}

/// Adds the folder's files to the lexicon and the lists, and returns its labels.
///
/// A file that cannot be read whole is left out and named in the lists' warnings. It is an error
/// only if that leaves nothing.
pub(super) fn read(folder: &Path, lexicon: &mut Lexicon, lists: &mut Lists) -> NodeResult<Labels> {
    let mut warnings = Vec::new();
    let paths = list(folder, &mut warnings)?;
    let mut usable = Vec::new();
    for Parsed { name, contents } in parse_all(paths) {
        match contents {
            Ok(contents) => {
                warnings.extend(contents.iter().filter_map(|each| remark(&name, each)));
                usable.extend(contents);
            }
            Err(cause) => warnings.push(not_used(name, cause)),
        }
    }
    if usable.is_empty() {
        let mut message = format!("{} has no medical table that I know", folder.display());
        if let Some(first) = warnings.first() {
            message = format!("{message}; {first}");
        }
        return Err(message.into());
    }
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.len() - MAX_WARNINGS;
        warnings.truncate(MAX_WARNINGS);
        warnings.push(format!(
            "{more} more files were not used, or not used whole"
        ));
    }
    // macOS keeps Hangul names decomposed.
    lists.warnings = warnings.iter().map(|text| text.nfc().collect()).collect();
    // The rest of the start-up uses one core, and the first turn would compile most of the patterns.
    crate::medical::table::compile_patterns_in_background();
    Ok(learn(usable, lexicon, lists))
}

fn not_used(name: impl Display, cause: impl Display) -> String {
    format!("{name} was not used, so any warning that it holds is missed: {cause}")
}

/// What has to be said about a file that is used.
fn remark(name: &str, content: &Content) -> Option<String> {
    match content {
        Content::Labels(batch) if batch.skipped > 0 => Some(format!(
            "{name}: {} of its labels were not used, since they name no drug",
            batch.skipped
        )),
        _ => None,
    }
}

fn list(folder: &Path, warnings: &mut Vec<String>) -> NodeResult<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Err(format!("there is no data folder at {}", folder.display()).into());
    }
    let is_wanted = |entry: &DirEntry| !unpack::is_clutter(&entry.file_name().to_string_lossy());
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .max_depth(MAX_DEPTH)
        .sort_by_file_name();
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() => paths.push(entry.into_path()),
            Ok(entry) if entry.depth() == MAX_DEPTH => {
                let cause = format!("it lies {MAX_DEPTH} folders deep");
                warnings.push(not_used(entry.path().display(), cause));
            }
            Ok(_) => {}
            Err(error) => warnings.push(not_used(error.path().unwrap_or(folder).display(), &error)),
        }
        if paths.len() > MAX_FILES {
            return Err(format!("{} has more than {MAX_FILES} files", folder.display()).into());
        }
    }
    Ok(paths)
}

/// Parses the files in parallel, and returns them in the order of `paths`.
fn parse_all(paths: Vec<PathBuf>) -> Vec<Parsed> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MAX_THREADS).min(paths.len());
    // The largest go first, so that the threads finish together.
    let mut queue: Vec<_> = paths.into_iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, path)| Reverse(path.metadata().map_or(0, |file| file.len())));
    let queue = Mutex::new(queue.into_iter());
    let next = || queue.lock().next();

    let finished = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((position, path)) = next() {
                    let parsed = parse(&path);
                    finished.lock().push((position, parsed));
                }
            });
        }
    });
    let mut finished = finished.into_inner();
    finished.sort_by_key(|(position, _)| *position);
    finished
        .into_iter()
        .flat_map(|(_, parsed)| parsed)
        .collect()
}

fn parse(path: &Path) -> Vec<Parsed> {
    let mut parsed = Vec::new();
    unpack::open(path, &mut |name, file| {
        parsed.push(Parsed {
            name: name.into(),
            contents: file.and_then(content::parse),
        });
    });
    parsed
}

/// The first meaning of a word stands, so the order matters: ontologies, tables, and then labels.
fn learn(contents: Vec<Content>, lexicon: &mut Lexicon, lists: &mut Lists) -> Labels {
    let mut terms = Vec::new();
    let mut tables = Vec::new();
    let mut diseases_by_drug = Vec::new();
    let mut batches = Vec::new();
    for content in contents {
        match content {
            Content::Ontology(more) => terms.extend(more),
            Content::Table(table) => tables.push(table),
            Content::Diseases(more) => diseases_by_drug.extend(more),
            Content::Labels(batch) => batches.push(batch),
            Content::Corpus { pages, checksum } => {
                lists.pages.extend(pages);
                lists.corpus_checksums.push(checksum);
            }
        }
    }
    obo::learn(terms, lexicon);
    listings::learn(tables, lexicon, lists);
    diseases::learn(diseases_by_drug, lexicon, lists);
    Labels::new(batches, lexicon)
}
