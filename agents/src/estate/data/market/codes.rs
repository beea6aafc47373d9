//! District codes, by which the ministry's API names places.
//!
//! Districts keep changing, so the official table (법정동코드) adds to the built-in codes when the
//! data folder has it.

use std::collections::BTreeMap;

use encoding_rs::{EUC_KR, Encoding, UTF_8};
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use crate::estate::data::file::File;
use crate::estate::domain::{Region, district_codes};

#[derive(Clone)]
pub(in crate::estate::data) struct Codes {
    /// By five-digit code.
    districts: BTreeMap<String, District>,
    /// The 동, 읍 and 면 that the table lists.
    towns: Vec<Region>,
}

#[derive(Clone)]
struct District {
    region: Region,
    /// Old replies still use an abolished code, but the API is not asked for it.
    is_abolished: bool,
}

impl Default for Codes {
    fn default() -> Self {
        let mut districts = BTreeMap::new();
        for (code, region, is_abolished) in district_codes() {
            let district = District {
                region,
                is_abolished,
            };
            districts.insert(code, district);
        }
        Self {
            districts,
            towns: Vec::new(),
        }
    }
}

impl Codes {
    pub(super) fn district(&self, code: &str) -> Option<&Region> {
        self.districts.get(code).map(|district| &district.region)
    }

    /// The codes under which the deals of `region` are filed.
    pub(super) fn covering(&self, region: &Region) -> Vec<&str> {
        let overlapping: Vec<_> = self
            .current()
            .filter(|(_, district)| region.contains(district) || district.contains(region))
            .collect();
        // A city that has 구 has a code too, but its deals are under theirs.
        let is_divided = |city: &Region| {
            let mut others = overlapping.iter().map(|(_, other)| *other);
            others.any(|other| other != city && city.contains(other))
        };
        let undivided = overlapping.iter().filter(|(_, city)| !is_divided(city));
        undivided.map(|(code, _)| *code).collect()
    }

    /// Every district and town that exists today.
    pub(super) fn places(&self) -> impl Iterator<Item = &Region> {
        self.current().map(|(_, region)| region).chain(&self.towns)
    }

    fn current(&self) -> impl Iterator<Item = (&str, &Region)> {
        let all = self.districts.iter();
        all.filter(|(_, district)| !district.is_abolished)
            .map(|(code, district)| (code.as_str(), &district.region))
    }

    /// Adds the official table, whose columns are 법정동코드, 법정동명 and 폐지여부.
    pub(in crate::estate::data) fn read(&mut self, file: &mut File<'_>) -> NodeResult<()> {
        let encoding = table_encoding(&file.bytes).ok_or("is not a table of district codes")?;
        let text = File::text(&file.bytes, encoding)
            .ok_or_else(|| format!("is not {} text throughout", encoding.name()))?;
        let text: String = text.replace("\r\n", "\n").nfkc().collect();
        for (number, line) in (1..).zip(text.split(['\n', '\r'])).skip(1) {
            let (code, name, status) = cells(line);
            if code.is_empty() && name.is_empty() {
                continue;
            }
            if code.len() != 10 || !code.bytes().all(|byte| byte.is_ascii_digit()) {
                let why = format_args!("{code:?} is not a code of ten digits");
                file.skip(format_args!("line {number}"), why);
                continue;
            }
            // A table that is older than the built-in codes does not bring one back.
            let known = self.districts.get(&code[..5]);
            let is_abolished = status == "폐지" || known.is_some_and(|known| known.is_abolished);
            let is_district = code.ends_with("00000");
            let is_province = code.ends_with("00000000");
            let is_village = !code.ends_with("00");
            if is_province || is_village || (is_abolished && !is_district) {
                continue;
            }
            match Region::from_address(name) {
                Some(region) if is_district => {
                    let district = District {
                        region,
                        is_abolished,
                    };
                    self.districts.insert(code[..5].into(), district);
                }
                Some(town) => self.towns.push(town),
                // The table goes back to provinces that were abolished before deals were reported.
                None if is_abolished => {}
                None => {
                    let why = format_args!("{name:?} is in no known province");
                    file.skip(format_args!("line {number}"), why);
                }
            }
        }
        Ok(())
    }
}

fn cells(line: &str) -> (&str, &str, &str) {
    let mut cells = line.split(['\t', ',', ';', '|']);
    let mut next = || cells.next().unwrap_or("").trim().trim_matches('"');
    (next(), next(), next())
}

/// The encoding in which these bytes begin with the table's header, if they do.
///
/// code.go.kr gives the table in CP949, and most copies of it are in UTF-8.
pub(in crate::estate::data) fn table_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let opening = &bytes[..bytes.len().min(128)];
    [UTF_8, EUC_KR].into_iter().find(|encoding| {
        let text: String = encoding.decode(opening).0.nfc().collect();
        let (code, name, _) = cells(text.split(['\n', '\r']).next().unwrap_or(""));
        (code, name) == ("법정동코드", "법정동명")
    })
}
