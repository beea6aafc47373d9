//! From rows of the ministry's tables to deals. Columns are found by name.

use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::market::{Market, Row};
use super::{File, tables};
use crate::estate::need::{AREA_UNIT, Deal, DealKind, Property};

#[derive(Clone, Copy)]
enum Column {
    Address,
    Town,
    Area,
    Year,
    Month,
    Day,
    Price,
    Deposit,
    Rent,
    Floor,
    Cancelled,
    Name,
    Property,
}

/// Each [`Column`]'s names, in its order.
const NAMES: [&[&str]; 13] = [
    &["시군구"],
    &["법정동"],
    &["전용면적", "계약면적", "연면적"],
    &["계약년"],
    &["계약년월"],
    &["계약일"],
    &["거래금액"],
    &["보증금"],
    &["월세금", "월세"],
    &["층"],
    &["해제사유발생일", "해제여부"],
    &["단지명", "건물명"],
    &["주택유형"],
];

/// 연립다세대 comes first, since "rowhouse" holds "house".
const PROPERTY_WORDS: [(Property, &[&str]); 4] = [
    (
        Property::Rowhouse,
        &["연립", "다세대", "빌라", "rowhouse", "row_house", "villa"],
    ),
    (Property::Officetel, &["오피스텔", "officetel"]),
    (Property::Apartment, &["아파트", "apt", "apartment"]),
    (Property::House, &["단독", "다가구", "house"]),
];

fn property(text: &str) -> Option<Property> {
    PROPERTY_WORDS
        .iter()
        .find(|(_, words)| words.iter().any(|word| text.contains(word)))
        .map(|(property, _)| *property)
}

struct Header {
    positions: [Option<usize>; NAMES.len()],
    width: usize,
    /// Won for each unit of the price, deposit and rent.
    units: [f64; 3],
}

impl Header {
    /// `None` if the row is no header.
    fn parse(cells: &[&str]) -> Option<NodeResult<Self>> {
        cells
            .iter()
            .find(|cell| cell.contains("시군구") || cell.trim().nfc().eq("시군구".chars()))?;
        let titles: Vec<String> = cells
            .iter()
            .map(|cell| {
                cell.nfkc()
                    .filter(|c| !c.is_whitespace() && *c != '\u{feff}')
                    .collect()
            })
            .collect();
        let titles: Vec<_> = titles
            .iter()
            .map(|title| title.split_once('(').unwrap_or((title, "")))
            .collect();
        let positions =
            NAMES.map(|names| titles.iter().position(|(title, _)| names.contains(title)));
        let has = |column: Column| positions[column as usize].is_some();
        if !has(Column::Address) {
            return None;
        }
        let needed = [
            Column::Area,
            Column::Month,
            if has(Column::Deposit) {
                Column::Rent
            } else {
                Column::Price
            },
        ];
        if let Some(missing) = needed.into_iter().find(|column| !has(*column)) {
            return Some(Err(
                format!("has no column {}", NAMES[missing as usize][0]).into()
            ));
        }
        let mut units = [1e4; 3];
        for (unit, column) in units
            .iter_mut()
            .zip([Column::Price, Column::Deposit, Column::Rent])
        {
            match positions[column as usize].map(|at| titles[at]) {
                None | Some((_, "" | "만원)")) => {}
                Some((_, "원)")) => *unit = 1.0,
                Some((title, other)) => {
                    return Some(Err(
                        format!("gives {title} in ({other}, not in 만원 or 원").into()
                    ));
                }
            }
        }
        if positions[Column::Area as usize].is_some_and(|at| titles[at].1.contains('평')) {
            return Some(Err("gives the area in 평, not in ㎡".into()));
        }
        Some(Ok(Self {
            positions,
            width: cells.len(),
            units,
        }))
    }

    fn cell<'a>(&self, cells: &[&'a str], column: Column) -> &'a str {
        let cell = self.positions[column as usize]
            .and_then(|at| cells.get(at))
            .map_or("", |cell| cell.trim());
        if cell == "-" { "" } else { cell }
    }

    fn row(&self, cells: &[&str], property: Property, market: &mut Market) -> Result<Row, String> {
        let last_used = self.positions.iter().flatten().max().copied().unwrap_or(0);
        if cells.len() <= last_used.min(self.width - 2)
            || cells
                .iter()
                .skip(self.width)
                .any(|cell| !cell.trim().is_empty())
        {
            return Err(format!(
                "has {} cells where the header has {}",
                cells.len(),
                self.width
            ));
        }
        let cell = |column| self.cell(cells, column);
        let bad = |column: Column| {
            format!(
                "cannot read {} {:?}",
                NAMES[column as usize][0],
                cell(column)
            )
        };
        let won =
            |column, unit: usize| money(cell(column), self.units[unit]).ok_or_else(|| bad(column));
        let (kind, price, rent) = if self.positions[Column::Deposit as usize].is_none()
            || !cell(Column::Price).is_empty()
        {
            (DealKind::Sale, won(Column::Price, 0)?, 0)
        } else {
            let rent = if cell(Column::Rent).is_empty() {
                0
            } else {
                won(Column::Rent, 2)?
            };
            (
                if rent == 0 {
                    DealKind::Jeonse
                } else {
                    DealKind::Monthly
                },
                won(Column::Deposit, 1)?,
                rent,
            )
        };
        let area = cell(Column::Area)
            .trim_end_matches(['㎡', ' '])
            .replace(',', ".")
            .parse::<f64>()
            .ok();
        let area = area
            .filter(|area| (1.0..1e6).contains(area))
            .ok_or_else(|| bad(Column::Area))?;
        let month =
            month(cell(Column::Year), cell(Column::Month)).ok_or_else(|| bad(Column::Month))?;
        let cancelled = cell(Column::Cancelled);
        Ok(Row {
            place: market
                .place(cell(Column::Address), cell(Column::Town))
                .ok_or_else(|| bad(Column::Address))?,
            property,
            detail: cell(Column::Day).parse::<f32>().ok().map(|day| {
                (
                    day as u8,
                    cell(Column::Floor).parse::<f32>().unwrap_or(0.0) as i16,
                )
            }),
            cancelled: ["O", "o", "Y"].contains(&cancelled)
                || cancelled.contains(|c: char| ('1'..='9').contains(&c)),
            download: market.download(),
            deal: Deal {
                kind,
                price,
                rent,
                area: (area * AREA_UNIT).round() as u64,
                month,
                name: market.name(cell(Column::Name)),
            },
        })
    }
}

/// A whole number, with any mark between thousands. `42.000` could be either, so it is refused.
fn money(cell: &str, unit: f64) -> Option<u64> {
    let (whole, fraction) = cell.split_once('.').unwrap_or((cell, ""));
    let mut groups = whole
        .trim_start_matches(['₩', '\''])
        .split([',', ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = groups.next()?.parse::<u64>().ok()?;
    let number = groups.try_fold(first, |sum, group| {
        sum.checked_mul(1000)?
            .checked_add(group.parse().ok().filter(|_| group.len() == 3)?)
    })?;
    let plain = fraction.len() < 3 && fraction.bytes().all(|digit| digit == b'0');
    Some(number as f64 * unit)
        .filter(|won| plain && *won < 1e15)
        .map(|won| won as u64)
}

fn month(year: &str, month: &str) -> Option<u32> {
    let digits = |text: &str| {
        text.trim_end_matches(".0")
            .replace(|c: char| c.is_whitespace() || ",-./".contains(c), "")
            .parse::<u32>()
            .ok()
    };
    let month = if year.is_empty() {
        digits(month)?
    } else {
        digits(year)?
            .checked_mul(100)?
            .checked_add(digits(month)?)?
    };
    ((190_001..300_000).contains(&month) && (1..=12).contains(&(month % 100))).then_some(month)
}

pub(super) fn read(file: &mut File<'_>, market: &mut Market) -> NodeResult<()> {
    let file_name = file
        .name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let (mut header, mut stated) = (None::<Header>, property(&file_name));
    let (mut read, mut skipped) = (0, Vec::new());
    tables::read(file, &mut |line, cells| {
        let mut filled = cells
            .iter()
            .map(|cell| cell.trim())
            .filter(|cell| !cell.is_empty());
        let (Some(first), is_note) = (filled.next(), filled.nth(1).is_none()) else {
            return Ok(());
        };
        if let Some(kind) = first.strip_prefix("실거래구분") {
            let homes = property(kind).filter(|_| !kind.contains("분양"));
            stated = Some(homes.ok_or_else(|| {
                format!(
                    "holds{}, which are not deals in homes",
                    kind.replace(" :", "")
                )
            })?);
        } else if is_note
            && (header.is_none() || first.starts_with(['□', '*', '#']) || first.contains(" : "))
        {
            // The notice above the table, or above a second download that was pasted below it.
        } else if let Some(found) = (header.is_none() || cells.contains(&"시군구"))
            .then(|| Header::parse(cells))
            .flatten()
        {
            header = Some(found?);
            market.begin_download();
        } else if let Some(header) = &header {
            let unknown = "does not say its property type; put 아파트, 연립다세대, 오피스텔 or 단독 in the file's name";
            let property = property(header.cell(cells, Column::Property))
                .or(stated)
                .ok_or(unknown)?;
            // Full-width digits are rare, so they get a second try and not a pass over every row.
            let row = header.row(cells, property, market).or_else(|why| {
                let plain: Vec<String> = cells.iter().map(|cell| cell.nfkc().collect()).collect();
                header
                    .row(
                        &plain.iter().map(String::as_str).collect::<Vec<_>>(),
                        property,
                        market,
                    )
                    .or(Err(why))
            });
            match row {
                Ok(row) => {
                    market.add(row);
                    read += 1;
                }
                Err(why) => skipped.push((line, why)),
            }
        }
        Ok(())
    })?;
    match (header, skipped.first()) {
        (None, _) => {
            Err("is not a table of deals: no row names the column 시군구 (if it should, see --encoding)"
                .into())
        }
        (_, Some((line, why))) if read == 0 => Err(format!("has no readable row; line {line}: {why}").into()),
        _ => {
            skipped.into_iter().for_each(|(line, why)| file.skip(format_args!("line {line}"), why));
            Ok(())
        }
    }
}
