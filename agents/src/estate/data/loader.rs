//! Loading each part of the data folder, and keeping it until its files change.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use encoding_rs::Encoding;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use stepgraph::{NodeResult, Store};

use super::file::{File, Loaded};
use super::folder::{self, Entry};
use super::market::{Api, Codes, DealsApi, FetchedNames, Market, read_deals, table_encoding};
use super::report::{Opened, Report};
use super::{loans, statutes};
use crate::estate::domain::{Article, Deal, Loan, MarketNeed, Need};

/// Part of the market's version. Raise it when a deal gains a field, so that evidence which was stored
/// without the field is searched again and never filtered on it.
const DEAL_FORMAT: &str = "2";

const SAMPLE: [(&str, &[u8]); 5] = [
    (
        "market/apt_sale.csv",
        include_bytes!("sample/market/apt_sale.csv"),
    ),
    (
        "market/apt_rent.csv",
        include_bytes!("sample/market/apt_rent.csv"),
    ),
    (
        "loans/jeonse.json",
        include_bytes!("sample/loans/jeonse.json"),
    ),
    (
        "loans/mortgage.json",
        include_bytes!("sample/loans/mortgage.json"),
    ),
    ("legal/lease.md", include_bytes!("sample/legal/lease.md")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::estate) enum Part {
    Market,
    Loans,
    Legal,
}

impl Part {
    /// The part that serves a need.
    pub(in crate::estate) fn of(need: &Need) -> Self {
        match need {
            Need::Market(_) => Self::Market,
            Need::Loan { .. } => Self::Loans,
            Need::Legal { .. } | Need::Review { .. } => Self::Legal,
        }
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Market => "market",
            Self::Loans => "loans",
            Self::Legal => "legal",
        }
    }
}

/// Keeps each part in memory until its files change.
pub(in crate::estate) struct Data {
    /// With neither a folder nor the API, the sample is used.
    root: Option<PathBuf>,
    api: Option<Api>,
    encoding: &'static Encoding,
    market: Cache<Market>,
    loans: Cache<Vec<Loan>>,
    legal: Cache<Vec<Article>>,
}

type Cache<T> = Mutex<Option<(String, Arc<Loaded<T>>)>>;

impl Data {
    pub(in crate::estate) fn open(
        root: Option<PathBuf>,
        encoding: Option<&str>,
        api: Option<DealsApi>,
    ) -> NodeResult<Self> {
        let encoding = match encoding.map(str::to_lowercase).as_deref() {
            None | Some("cp949" | "ms949") => encoding_rs::EUC_KR,
            Some(label) => Encoding::for_label(label.as_bytes())
                .ok_or_else(|| format!("`{label}` is not an encoding; try utf-8 or cp949"))?,
        };
        if let Some(root) = &root {
            let path = root.display();
            if !root.is_dir() {
                return Err(format!("there is no data folder at {path}").into());
            }
            let parts = [Part::Market, Part::Loans, Part::Legal];
            let has_a_part = parts.iter().any(|part| root.join(part.folder()).is_dir());
            if !has_a_part && api.is_none() {
                return Err(
                    format!("{path} has none of the folders market, legal and loans").into(),
                );
            }
        }
        Ok(Self {
            root,
            api: api.map(Api::new).transpose()?,
            encoding,
            market: Cache::default(),
            loans: Cache::default(),
            legal: Cache::default(),
        })
    }

    /// `None` for the sample.
    pub(in crate::estate) fn folder(&self) -> Option<&std::path::Path> {
        self.root.as_deref()
    }

    pub(in crate::estate) fn is_sample(&self) -> bool {
        self.root.is_none() && self.api.is_none()
    }

    /// Changes when a file is added, removed or written.
    pub(in crate::estate) fn version(&self, part: Part) -> NodeResult<String> {
        let mut hash = Sha256::new_with_prefix(self.encoding.name());
        if self.is_sample() {
            SAMPLE.iter().for_each(|(_, bytes)| hash.update(bytes));
        }
        for entry in self.files(part)? {
            hash.update(entry.stamp());
        }
        if part == Part::Market {
            hash.update(DEAL_FORMAT);
            for table in self.code_tables_at_top() {
                hash.update(table.stamp());
            }
            if let Some(api) = &self.api {
                hash.update(api.stamp());
            }
        }
        Ok(hex::encode(&hash.finalize()[..12]))
    }

    /// The deals in the files. With the API, they serve only to know the names of places and complexes.
    pub(in crate::estate) fn market(&self) -> NodeResult<Arc<Loaded<Market>>> {
        self.cached(Part::Market, &self.market, || {
            let mut files = self.files(Part::Market)?;
            let mut tables = self.code_tables_at_top();
            tables.extend(files.extract_if(.., |entry| is_code_table(entry)));
            let mut codes = Codes::default();
            let mut report = Report::default();
            for table in &tables {
                report.read(open(table), self.encoding, |file| codes.read(file));
            }
            let mut market = Market::new(codes);
            let mut warnings = report.into_warnings();
            let deals = self.read_all(Part::Market, &files, |file| read_deals(file, &mut market));
            if self.api.is_some() {
                market.add_listed_places();
            } else {
                deals.check()?;
            }
            warnings.extend(market.missing_pages());
            warnings.extend(deals.into_warnings());
            Ok(Loaded::new(market, warnings))
        })
    }

    /// The deals for a need, cheapest first: from the API if there is a key, and else from the files.
    pub(in crate::estate) async fn deals(
        self: &Arc<Self>,
        need: &MarketNeed,
        now: SystemTime,
        store: &Store,
    ) -> NodeResult<Loaded<Vec<Deal>>> {
        let data = self.clone();
        let mut market = tokio::task::spawn_blocking(move || data.market()).await??;
        let mut warnings = market.warnings.clone();
        if let Some(api) = &self.api {
            market = Arc::new(api.fetch(need, market.content.codes(), now).await?);
            warnings.extend_from_slice(&market.warnings);
            FetchedNames::save(store, need, &market.content).await?;
        }
        let need = need.clone();
        let content = tokio::task::spawn_blocking(move || market.content.search(&need)).await?;
        Ok(Loaded { content, warnings })
    }

    /// The names that searches through the API have found; none without a key.
    pub(in crate::estate) async fn fetched_names(&self, store: &Store) -> NodeResult<FetchedNames> {
        match self.api {
            Some(_) => FetchedNames::load(store).await,
            None => Ok(FetchedNames::default()),
        }
    }

    pub(in crate::estate) fn loans(&self) -> NodeResult<Arc<Loaded<Vec<Loan>>>> {
        self.load(Part::Loans, &self.loans, loans::read)
    }

    pub(in crate::estate) fn statutes(&self) -> NodeResult<Arc<Loaded<Vec<Article>>>> {
        self.load(Part::Legal, &self.legal, statutes::read)
    }

    /// Reads each of a part's files with `read`, which must add nothing from a file that it fails on.
    fn load<T: Default>(
        &self,
        part: Part,
        cache: &Cache<T>,
        read: fn(&mut File<'_>, &mut T) -> NodeResult<()>,
    ) -> NodeResult<Arc<Loaded<T>>> {
        self.cached(part, cache, || {
            let mut content = T::default();
            let files = self.files(part)?;
            let report = self.read_all(part, &files, |file| read(file, &mut content));
            report.check()?;
            Ok(Loaded::new(content, report.into_warnings()))
        })
    }

    fn cached<T>(
        &self,
        part: Part,
        cache: &Cache<T>,
        load: impl FnOnce() -> NodeResult<Loaded<T>>,
    ) -> NodeResult<Arc<Loaded<T>>> {
        // Held throughout, so that parallel searches read the files once.
        let mut cache = cache.lock();
        let version = self.version(part)?;
        if let Some((_, loaded)) = cache.as_ref().filter(|(cached, _)| *cached == version) {
            return Ok(loaded.clone());
        }
        let loaded = Arc::new(load()?);
        for warning in &loaded.warnings {
            tracing::warn!("{warning}");
        }
        *cache = Some((version, loaded.clone()));
        Ok(loaded)
    }

    fn read_all(
        &self,
        part: Part,
        files: &[Entry],
        mut read: impl FnMut(&mut File<'_>) -> NodeResult<()>,
    ) -> Report {
        let mut report = Report::default();
        for (name, bytes) in SAMPLE {
            if self.is_sample() && name.starts_with(part.folder()) {
                report.read((name.into(), Ok(bytes.into())), self.encoding, &mut read);
            }
        }
        for entry in files {
            report.read(open(entry), self.encoding, &mut read);
        }
        report
    }

    /// A part's files; none for the sample.
    fn files(&self, part: Part) -> NodeResult<Vec<Entry>> {
        let folder = part.folder();
        let files = match &self.root {
            Some(root) => folder::files_in(root, folder),
            None if self.is_sample() => Ok(Vec::new()),
            // Made-up loans and laws must not stand beside real prices.
            None => Err(format!("this needs a data folder with {folder}/, and none is set").into()),
        };
        if part == Part::Market && self.api.is_some() {
            return Ok(files.unwrap_or_default());
        }
        files
    }

    fn code_tables_at_top(&self) -> Vec<Entry> {
        let files = self.root.as_deref().map(folder::files_at_top);
        files.into_iter().flatten().filter(is_code_table).collect()
    }
}

fn is_code_table(entry: &Entry) -> bool {
    let opening = entry.opening();
    opening.is_ok_and(|bytes| table_encoding(&bytes).is_some())
}

fn open(entry: &Entry) -> Opened {
    (entry.name.clone(), entry.contents().map(Cow::Owned))
}
