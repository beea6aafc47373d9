//! The data folder, and its files as they are downloaded and saved.

mod deals;
mod file;
mod loans;
mod market;
mod statutes;
mod tables;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::need::{Article, Loan};
use file::File;
pub(super) use market::{Market, Places};

/// A year of all apartment leases in the country is about 200 MB.
const MAX_FILE: u64 = 1 << 30;

/// How many unreadable rows are named; the rest are counted.
const MAX_NAMED: usize = 5;

const SAMPLE: [(&str, &[u8]); 5] = [
    (
        "market/apt_sale.csv",
        include_bytes!("../sample/market/apt_sale.csv"),
    ),
    (
        "market/apt_rent.csv",
        include_bytes!("../sample/market/apt_rent.csv"),
    ),
    (
        "loans/jeonse.json",
        include_bytes!("../sample/loans/jeonse.json"),
    ),
    (
        "loans/mortgage.json",
        include_bytes!("../sample/loans/mortgage.json"),
    ),
    ("legal/lease.md", include_bytes!("../sample/legal/lease.md")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Market,
    Loans,
    Legal,
}

impl Part {
    fn folder(self) -> &'static str {
        match self {
            Self::Market => "market",
            Self::Loans => "loans",
            Self::Legal => "legal",
        }
    }
}

/// One part's content, and the rows that had to be left out.
pub(super) struct Loaded<T> {
    pub content: T,
    pub warnings: Vec<String>,
}

/// Keeps each part in memory until its files change.
pub(super) struct Data {
    /// `None` is the sample.
    root: Option<PathBuf>,
    encoding: &'static Encoding,
    market: Cache<Market>,
    loans: Cache<Vec<Loan>>,
    legal: Cache<Vec<Article>>,
}

type Cache<T> = Mutex<Option<(String, Arc<Loaded<T>>)>>;

impl Data {
    pub(super) fn open(root: Option<PathBuf>, encoding: Option<&str>) -> NodeResult<Self> {
        let encoding = match encoding.map(str::to_lowercase).as_deref() {
            None | Some("cp949" | "ms949") => encoding_rs::EUC_KR,
            Some(label) => Encoding::for_label(label.as_bytes())
                .ok_or_else(|| format!("`{label}` is not an encoding; try utf-8 or cp949"))?,
        };
        if let Some(root) = &root {
            if !root.is_dir() {
                return Err(format!("there is no data folder at {}", root.display()).into());
            }
            if ![Part::Market, Part::Loans, Part::Legal]
                .iter()
                .any(|part| root.join(part.folder()).is_dir())
            {
                return Err(format!(
                    "{} has none of the folders market, legal and loans",
                    root.display()
                )
                .into());
            }
        }
        Ok(Self {
            root,
            encoding,
            market: Cache::default(),
            loans: Cache::default(),
            legal: Cache::default(),
        })
    }

    pub(super) fn is_sample(&self) -> bool {
        self.root.is_none()
    }

    /// Changes when a file is added, removed or written.
    pub(super) fn version(&self, part: Part) -> NodeResult<String> {
        let mut hash = Sha256::new_with_prefix(self.encoding.name());
        match &self.root {
            None => SAMPLE.iter().for_each(|(_, bytes)| hash.update(bytes)),
            Some(root) => {
                for path in files(&root.join(part.folder()), 0)? {
                    let file = path.metadata()?;
                    hash.update(format!(
                        "{:?} {} {:?}",
                        path.strip_prefix(root)?,
                        file.len(),
                        file.modified()?
                    ));
                }
            }
        }
        Ok(hex::encode(&hash.finalize()[..12]))
    }

    pub(super) fn market(&self) -> NodeResult<Arc<Loaded<Market>>> {
        self.load(Part::Market, &self.market, deals::read)
    }

    pub(super) fn loans(&self) -> NodeResult<Arc<Loaded<Vec<Loan>>>> {
        self.load(Part::Loans, &self.loans, loans::read)
    }

    pub(super) fn statutes(&self) -> NodeResult<Arc<Loaded<Vec<Article>>>> {
        self.load(Part::Legal, &self.legal, statutes::read)
    }

    fn load<T: Default>(
        &self,
        part: Part,
        cache: &Cache<T>,
        read: fn(&mut File<'_>, &mut T) -> NodeResult<()>,
    ) -> NodeResult<Arc<Loaded<T>>> {
        // Held throughout, so that parallel searches read the files once.
        let (mut cache, version) = (cache.lock(), self.version(part)?);
        if let Some((_, loaded)) = cache.as_ref().filter(|(cached, _)| *cached == version) {
            return Ok(loaded.clone());
        }
        let (mut content, mut warnings) = (T::default(), Vec::new());
        let mut read = |name: String, bytes: NodeResult<Cow<'static, [u8]>>| {
            let file = bytes.map(|bytes| File {
                name: name.clone(),
                bytes,
                encoding: self.encoding,
                skipped: &mut warnings,
            });
            file.and_then(|mut file| read(&mut file, &mut content))
                .map_err(|error| format!("{name}: {error}"))
        };
        match &self.root {
            None => {
                let mut ours = SAMPLE
                    .iter()
                    .filter(|(name, _)| name.starts_with(part.folder()));
                ours.try_for_each(|&(name, bytes)| read(name.into(), Ok(bytes.into())))?;
            }
            Some(root) => {
                for path in files(&root.join(part.folder()), 0)? {
                    // macOS keeps Hangul names decomposed.
                    read(
                        path.strip_prefix(root)?.to_string_lossy().nfc().collect(),
                        contents(&path),
                    )?;
                }
            }
        }
        if warnings.len() > MAX_NAMED {
            let all = warnings.len();
            warnings.truncate(MAX_NAMED);
            warnings.push(format!(
                "{}: {all} rows in all could not be read",
                part.folder()
            ));
        }
        Ok(cache
            .insert((version, Arc::new(Loaded { content, warnings })))
            .1
            .clone())
    }
}

fn contents(path: &Path) -> NodeResult<Cow<'static, [u8]>> {
    if path.metadata()?.len() > MAX_FILE {
        return Err("is larger than 1 GiB; split it".into());
    }
    Ok(std::fs::read(path)?.into())
}

/// The files in a folder and those below it, by name, without those that systems leave behind.
fn files(folder: &Path, depth: usize) -> NodeResult<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder)
        .map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let mut found = Vec::new();
    for entry in entries {
        let path = entry?.path();
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if name.starts_with(['.', '~'])
            || ["thumbs.db", "desktop.ini", "__macosx"].contains(&&*name)
        {
            continue;
        }
        match path.is_dir() {
            true if depth < 8 => found.extend(files(&path, depth + 1)?),
            true => return Err(format!("{} is more than 8 folders deep", path.display()).into()),
            false => found.push(path),
        }
    }
    found.sort();
    if found.is_empty() && depth == 0 {
        Err(format!("{} has no files", folder.display()).into())
    } else {
        Ok(found)
    }
}
