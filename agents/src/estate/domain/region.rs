//! Places, by their official names.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// A place as its names from the province down. A name alone is a place that we do not know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::estate) struct Region(pub Vec<String>);

pub(in crate::estate) struct Province {
    /// As `districts.txt` writes it.
    code: &'static str,
    /// The official name comes first.
    pub names: Vec<&'static str>,
    /// Each one's codes and name.
    districts: Vec<(&'static str, &'static str)>,
}

pub(in crate::estate) static PROVINCES: LazyLock<Vec<Province>> = LazyLock::new(|| {
    let lines = include_str!("districts.txt").lines();
    let rows = lines.filter(|line| !line.starts_with('#'));
    rows.filter_map(Province::parse).collect()
});

impl Province {
    /// Reads a line of `districts.txt`.
    fn parse(line: &'static str) -> Option<Self> {
        let (head, districts) = line.split_once(':')?;
        let (code, names) = head.split_once(' ')?;
        let words: Vec<_> = districts.split_whitespace().collect();
        Some(Self {
            code,
            names: names.split(' ').collect(),
            districts: words
                .chunks_exact(2)
                .map(|pair| (pair[0], pair[1]))
                .collect(),
        })
    }

    /// The province itself if `district` is empty.
    fn region(&self, district: &str) -> Region {
        let mut names = vec![self.names[0].to_owned()];
        names.extend(district.split_terminator('/').map(String::from));
        Region(names)
    }

    /// The district that older files write in one word, as 성남분당구 for 성남시 분당구.
    fn joined_district(&self, written: &str) -> Option<&'static str> {
        let mut names = self.districts.iter().map(|(_, name)| *name);
        names.find(|name| name.contains('/') && name.replace("시/", "") == written)
    }

    /// The province itself and all its 시/군/구.
    pub(in crate::estate) fn regions(&self) -> impl Iterator<Item = Region> {
        std::iter::once("")
            .chain(self.districts.iter().map(|(_, name)| *name))
            .map(|name| self.region(name))
    }
}

/// Each built-in five-digit code with its 시/군/구, and whether the code has been abolished.
pub(in crate::estate) fn district_codes() -> Vec<(String, Region, bool)> {
    let mut all = Vec::new();
    for province in PROVINCES.iter() {
        let (prefix, former_prefix) = match province.code.split_once(",~") {
            Some((prefix, former)) => (prefix, Some(former)),
            None => (province.code, None),
        };
        // 세종 has no districts, and one code for the whole of it.
        let whole = province.districts.is_empty().then_some(&("110", ""));
        for (codes, name) in province.districts.iter().chain(whole) {
            for written in codes.split(',') {
                let digits = written.trim_start_matches('~');
                let code = match digits.len() {
                    5 => digits.into(),
                    _ => format!("{prefix}{digits}"),
                };
                all.push((code, province.region(name), written.starts_with('~')));
                if let Some(former) = former_prefix {
                    all.push((format!("{former}{digits}"), province.region(name), true));
                }
            }
        }
    }
    all
}

/// Districts that a person may be offered in each other's place, and how alike they are.
const NEIGHBOURS: [(&str, &str, f64); 3] = [
    ("강남구", "서초구", 0.8),
    ("서초구", "송파구", 0.75),
    ("강남구", "송파구", 0.7),
];

impl Region {
    /// Reads an address of any year's files.
    pub(in crate::estate) fn from_address(address: &str) -> Option<Self> {
        let mut parts = address.split_whitespace().peekable();
        let name = match parts.next()? {
            // Files from before and after the merger have to meet, and people still use the two names.
            "전남광주통합특별시" if parts.peek()?.ends_with('구') => "광주광역시",
            "전남광주통합특별시" => "전라남도",
            name => name,
        };
        let province = PROVINCES
            .iter()
            .find(|province| province.names.contains(&name))?;
        let joined = parts.peek().and_then(|part| province.joined_district(part));
        if joined.is_some() {
            parts.next();
        }
        let mut region = province.region(joined.unwrap_or_default());
        region.0.extend(parts.map(String::from));
        Some(region)
    }

    pub(in crate::estate) fn name(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub(in crate::estate) fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Whether it is below the level of 시/군/구.
    pub(in crate::estate) fn is_town(&self) -> bool {
        self.0.len() > 1 && !self.name().ends_with(['시', '군', '구'])
    }

    pub(in crate::estate) fn likeness(&self, other: &Self) -> Option<f64> {
        let pair = [self.name(), other.name()];
        NEIGHBOURS
            .iter()
            .find(|(a, b, _)| pair == [*a, *b] || pair == [*b, *a])
            .map(|(.., likeness)| *likeness)
    }
}

impl std::fmt::Display for Region {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}
