//! From the rows of a table to deals.

use std::collections::BTreeMap;

use csv::StringRecord;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::columns::{Cells, Column, Header};
use super::rows::{Market, Row};
use super::{cells, tables};
use crate::estate::data::file::{File, Problems};
use crate::estate::domain::{Deal, DealKind, Property};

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

const NO_PROPERTY: &str =
    "does not say its property type; put 아파트, 연립다세대, 오피스텔 or 단독 in the file's name";

const NO_HEADER: &str = "is not a table of deals: no row names the column 시군구 or 자치구명 (if it should, see --encoding)";

fn property(text: &str) -> Option<Property> {
    // Most rows say exactly this.
    if text == "아파트" {
        return Some(Property::Apartment);
    }
    PROPERTY_WORDS
        .iter()
        .find(|(_, words)| words.iter().any(|word| text.contains(word)))
        .map(|(property, _)| *property)
}

/// Adds a file's deals to the market. A file that fails adds none.
pub(in crate::estate::data) fn read(file: &mut File<'_>, market: &mut Market) -> NodeResult<()> {
    let base_name = file.name.rsplit(['/', '\\']).next().unwrap_or_default();
    let property = property(&base_name.to_lowercase());
    read_as(file, property, market)
}

/// The same, with the property type of rows that do not state theirs.
pub(super) fn read_as(
    file: &mut File<'_>,
    property: Option<Property>,
    market: &mut Market,
) -> NodeResult<()> {
    let first_row = market.len();
    let mut reader = Reader {
        market,
        property,
        header: None,
        deals: 0,
        problems: Problems::default(),
        unknown_codes: BTreeMap::new(),
        rights: 0,
    };
    let page = tables::read(file, &mut |line, row| reader.visit(line, row));
    match page.and_then(|page| Ok((page, reader.finish()?))) {
        Ok((page, problems)) => {
            file.problems = problems;
            if let Some(page) = page {
                market.add_page(&file.name, page, first_row);
            }
            Ok(())
        }
        Err(error) => {
            market.truncate(first_row);
            Err(error)
        }
    }
}

/// Why a row gives no deal.
enum NoDeal {
    Unreadable(String),
    UnknownCode(String),
    /// It is the sale of a right to a home that is not built yet.
    Right,
    /// Neither the row nor the file says what kind of home it is.
    NoProperty,
}

/// Takes the rows of one file, which may hold several downloads, each below its notice and header.
struct Reader<'a> {
    market: &'a mut Market,
    /// From the file's name, or from the latest notice.
    property: Option<Property>,
    header: Option<Header>,
    deals: usize,
    problems: Problems,
    /// How many rows each has.
    unknown_codes: BTreeMap<String, usize>,
    rights: usize,
}

impl Reader<'_> {
    fn visit(&mut self, line: u64, row: &StringRecord) -> NodeResult<()> {
        // Nearly every row is a deal, so the rest is only considered when it is not.
        let Err(mut cause) = self.add_deal(line, row) else {
            return Ok(());
        };
        if self.read_notice(row)? {
            return Ok(());
        }
        if let NoDeal::Unreadable(_) = cause {
            if let Some(header) = Header::parse(row)? {
                self.header = Some(header);
                self.market.begin_download();
                return Ok(());
            }
            // Full-width digits and decomposed Hangul are rare, so they get a second try.
            let plain = row.iter().map(|cell| cell.nfkc().collect::<String>());
            match self.add_deal(line, &plain.collect()) {
                Err(second) if self.header.is_some() => cause = second,
                _ => return Ok(()),
            }
        }
        match cause {
            NoDeal::Unreadable(why) => self.problems.add_row(format_args!("line {line}"), why),
            NoDeal::UnknownCode(code) => *self.unknown_codes.entry(code).or_default() += 1,
            NoDeal::Right => self.rights += 1,
            NoDeal::NoProperty => return Err(NO_PROPERTY.into()),
        }
        Ok(())
    }

    /// Whether the row is blank, or a line of the notice above a table.
    fn read_notice(&mut self, row: &StringRecord) -> NodeResult<bool> {
        let mut filled = row.iter().map(str::trim).filter(|cell| !cell.is_empty());
        let Some(first) = filled.next() else {
            return Ok(true);
        };
        let first: String = first.nfc().collect();
        if let Some(kind) = first.strip_prefix("실거래구분") {
            self.property = property(kind).filter(|_| !kind.contains("분양"));
            if self.property.is_none() {
                let kind = kind.trim_start_matches([' ', ':']);
                return Err(format!("holds {kind}, which are not deals in homes").into());
            }
            return Ok(true);
        }
        let is_short = filled.nth(1).is_none();
        let is_marked = first.starts_with(['□', '*', '#']) || first.contains(" : ");
        Ok(is_short && (self.header.is_none() || is_marked))
    }

    fn add_deal(&mut self, line: u64, row: &StringRecord) -> Result<(), NoDeal> {
        let Some(header) = &self.header else {
            return Err(NoDeal::Unreadable("is above the header".into()));
        };
        let cells = header.cells(row).map_err(NoDeal::Unreadable)?;
        let fields = Fields { header, cells };
        let (kind, price, rent) = fields.money()?;
        let area = fields.required(Column::Area, cells::area)?;
        let (month, day) = fields.date()?;
        let property = fields.property(self.property)?;
        match fields.cells.get(Column::Right) {
            "" => {}
            "분양권" | "입주권" => return Err(NoDeal::Right),
            _ => return Err(NoDeal::Unreadable(fields.complaint(Column::Right))),
        }
        let download = self.market.download();
        let Some((number, building)) = self.market.building(&fields.cells) else {
            return Err(fields.unknown_place());
        };
        let problems = &mut self.problems;
        let deal = Deal {
            kind,
            price,
            rent,
            area,
            month,
            name: building.name.clone(),
            address: building.address.clone(),
            floor: fields.optional(Column::Floor, cells::floor, line, problems),
            built: fields.optional(Column::Built, cells::year, line, problems),
            is_renewal: fields.optional(Column::Contract, cells::is_renewal, line, problems),
        };
        let row = Row {
            deal,
            building: number,
            place: building.place,
            property,
            day,
            is_cancelled: cells::is_cancelled(fields.cells.get(Column::Cancelled)),
            download,
        };
        self.market.add(row);
        self.deals += 1;
        Ok(())
    }

    fn finish(mut self) -> NodeResult<Problems> {
        if self.header.is_none() {
            return Err(NO_HEADER.into());
        }
        if let Some(first) = self.problems.first_row().filter(|_| self.deals == 0) {
            return Err(format!("has no readable row; {first}").into());
        }
        for (code, rows) in self.unknown_codes {
            self.problems.notes.push(format!(
                "the district code {code} is unknown, so its rows are left out ({rows}); \
                 put a current 법정동코드 table from code.go.kr in the data folder"
            ));
        }
        if self.rights > 0 {
            let rights = self.rights;
            self.problems.notes.push(format!(
                "sales of 분양권 and 입주권 are left out ({rights}), since they are not deals in homes"
            ));
        }
        Ok(self.problems)
    }
}

/// Reads the values of one row.
struct Fields<'a> {
    header: &'a Header,
    cells: Cells<'a>,
}

impl Fields<'_> {
    fn complaint(&self, column: Column) -> String {
        let cell: String = self.cells.get(column).chars().take(60).collect();
        format!("cannot read {} {cell:?}", self.header.title(column))
    }

    fn required<T>(
        &self,
        column: Column,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, NoDeal> {
        match read(self.cells.get(column)) {
            Some(value) => Ok(value),
            None => Err(NoDeal::Unreadable(self.complaint(column))),
        }
    }

    /// A value without which the deal still counts. One that is there but unreadable is reported.
    fn optional<T>(
        &self,
        column: Column,
        read: fn(&str) -> Option<T>,
        line: u64,
        problems: &mut Problems,
    ) -> Option<T> {
        let cell = self.cells.get(column);
        if cell.is_empty() {
            return None;
        }
        let value = read(cell).or_else(|| read(&cell.nfkc().collect::<String>()));
        if value.is_none() && !cells::means_unknown(cell) {
            let why = self.complaint(column) + ", so the deal counts without it";
            problems.add_row(format_args!("line {line}"), why);
        }
        value
    }

    /// The kind of deal, the price or deposit, and the monthly rent.
    fn money(&self) -> Result<(DealKind, u64, u64), NoDeal> {
        let won =
            |column| self.required(column, |cell| cells::money(cell, self.header.unit(column)));
        if !self.cells.get(Column::Price).is_empty() || !self.header.has(Column::Deposit) {
            return Ok((DealKind::Sale, won(Column::Price)?, 0));
        }
        let deposit = won(Column::Deposit)?;
        let has_rent = !self.cells.get(Column::Rent).is_empty();
        match if has_rent { won(Column::Rent)? } else { 0 } {
            0 => Ok((DealKind::Jeonse, deposit, 0)),
            rent => Ok((DealKind::Monthly, deposit, rent)),
        }
    }

    /// The month, and the day if the row has it.
    fn date(&self) -> Result<(u32, Option<u8>), NoDeal> {
        if self.cells.get(Column::Address).is_empty() && self.cells.get(Column::Month).is_empty() {
            let (month, day) = self.required(Column::Day, cells::date)?;
            return Ok((month, Some(day)));
        }
        let year = self.cells.get(Column::Year);
        let month = self.required(Column::Month, |month| cells::month(year, month))?;
        Ok((month, cells::day(self.cells.get(Column::Day))))
    }

    fn property(&self, of_file: Option<Property>) -> Result<Property, NoDeal> {
        if !self.cells.get(Column::Property).is_empty() {
            return self.required(Column::Property, property);
        }
        match of_file {
            Some(property) => Ok(property),
            None if self.header.has(Column::Property) => {
                Err(NoDeal::Unreadable(NO_PROPERTY.into()))
            }
            None => Err(NoDeal::NoProperty),
        }
    }

    fn unknown_place(&self) -> NoDeal {
        let address = self.cells.get(Column::Address);
        if address.len() == 5 && address.bytes().all(|byte| byte.is_ascii_digit()) {
            NoDeal::UnknownCode(address.into())
        } else if self.header.has(Column::Address) {
            NoDeal::Unreadable(self.complaint(Column::Address))
        } else {
            NoDeal::Unreadable(self.complaint(Column::District))
        }
    }
}
