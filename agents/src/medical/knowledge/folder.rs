//! Finds out what each file in a data folder is, from its content.

use std::io::Read;
use std::path::{Path, PathBuf};

use stepgraph::NodeResult;

use super::{Lexicon, Lists, listings, obo};

/// Unpacked. DDInter's largest file has 4 MB, and the whole Disease Ontology 7 MB.
const MAX_FILE: u64 = 256 << 20;

/// The most files that a data folder may have, and how deep they may lie.
const MAX_FILES: usize = 1000;
const MAX_DEPTH: usize = 3;

/// Its name in lower case, without `.gz`.
fn name_of(path: &Path) -> String {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

/// A file's text, unpacked if its name ends in `.gz`.
pub(in crate::medical) fn text_of(path: &Path) -> NodeResult<String> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    let is_packed = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let reader: Box<dyn Read> = if is_packed {
        Box::new(flate2::read::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    if reader.take(MAX_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE {
        return Err(format!("is larger than {} MiB", MAX_FILE >> 20).into());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err("is not UTF-8 text; save it as UTF-8".into()),
    }
}

fn files(folder: &Path) -> NodeResult<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Err(format!("there is no data folder at {}", folder.display()).into());
    }
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry
                .file_name()
                .to_string_lossy()
                .starts_with(['.', '~', '_'])
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .max_depth(MAX_DEPTH)
        .sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        found.extend(
            Some(entry?)
                .filter(|entry| entry.file_type().is_file())
                .map(walkdir::DirEntry::into_path),
        );
        if found.len() > MAX_FILES {
            return Err(format!("{} has more than {MAX_FILES} files", folder.display()).into());
        }
    }
    Ok(found)
}

/// A table that cannot be read in full is an error, since a lost row could be a lost warning.
pub(super) fn read(folder: &Path, lexicon: &mut Lexicon, lists: &mut Lists) -> NodeResult<()> {
    let (mut tables, mut ontologies, mut diseases) = (Vec::new(), Vec::new(), Vec::new());
    let named = |path: &Path, error| format!("{}: {error}", path.display());
    for path in files(folder)? {
        let text = || text_of(&path).map_err(|error| named(&path, error));
        match name_of(&path).rsplit('.').next() {
            Some("csv" | "tsv") => match listings::Table::recognise(text()?) {
                Some(table) => tables.push((table, path)),
                None => lists.warnings.push(named(
                    &path,
                    "left out: its header is not one that I know".into(),
                )),
            },
            Some("obo") => ontologies.push((text()?, path)),
            Some("json") => diseases.push((text()?, path)),
            Some("jsonl") => lists.corpus.push(path),
            Some("md" | "txt") => {}
            _ => lists.warnings.push(named(
                &path,
                "left out: not a CSV, TSV, OBO or JSON file".into(),
            )),
        }
    }
    if tables.is_empty() && ontologies.is_empty() && diseases.is_empty() && lists.corpus.is_empty()
    {
        let first = lists
            .warnings
            .first()
            .map(|warning| format!("; {warning}"))
            .unwrap_or_default();
        return Err(format!(
            "{} has no medical table that I know{first}",
            folder.display()
        )
        .into());
    }
    let mut terms = Vec::new();
    for (text, path) in &ontologies {
        terms.extend(obo::terms(text).map_err(|error| named(path, error))?);
    }
    obo::learn(terms, lexicon);
    tables.sort_by_key(|(table, _)| table.rank());
    for (table, path) in tables {
        table
            .read(lexicon, lists)
            .map_err(|error| named(&path, error))?;
    }
    for (text, path) in diseases {
        listings::drugs_with_diseases(&text, lexicon, lists)
            .map_err(|error| named(&path, error))?;
    }
    Ok(())
}
