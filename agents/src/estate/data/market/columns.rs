//! The columns of a table of deals, which are found by their titles in `columns.tsv`.

use std::collections::HashMap;
use std::sync::LazyLock;

use csv::StringRecord;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

/// In the order of the lines of `columns.tsv`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    /// A whole address down to the town, or a district's code.
    Address,
    /// One of Seoul's districts, in tables that have no address.
    District,
    Town,
    Lot,
    MainLot,
    SubLot,
    LotKind,
    Name,
    Property,
    Area,
    Year,
    Month,
    /// The day of the month, or the whole date in tables that have no month.
    Day,
    Price,
    Deposit,
    Rent,
    Floor,
    Built,
    Contract,
    Cancelled,
    /// Filled when what was sold is the right to a home that is not built yet.
    Right,
}

pub(super) const COLUMNS: usize = Column::Right as usize + 1;

/// The titles of each column.
static TITLES: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let lines = include_str!("columns.tsv").lines();
    let rows = lines.filter_map(|line| line.split_once('\t'));
    rows.map(|(_, titles)| titles.split(' ').collect())
        .collect()
});

static BY_TITLE: LazyLock<HashMap<String, usize>> = LazyLock::new(|| {
    let mut columns = HashMap::new();
    for (column, titles) in TITLES.iter().enumerate() {
        for title in titles {
            columns.insert(title.to_string(), column);
            columns.insert(title.to_lowercase(), column);
        }
    }
    columns
});

/// The index of the column that has exactly this title.
pub(super) fn index_of(title: &str) -> Option<usize> {
    BY_TITLE.get(title).copied()
}

/// The first title of each column.
pub(super) fn titles() -> impl Iterator<Item = &'static str> {
    TITLES.iter().map(|titles| titles[0])
}

/// Whether this is the title of the column that every table of deals has: that of the place.
pub(super) fn names_the_place(title: &str) -> bool {
    let places = [Column::Address as usize, Column::District as usize];
    index_of(&split_title(title).0).is_some_and(|column| places.contains(&column))
}

/// Splits `거래금액 (만원)` into the title and the unit.
fn split_title(cell: &str) -> (String, String) {
    let is_kept = |c: &char| !c.is_whitespace() && !['\u{feff}', '"', ')'].contains(c);
    let plain: String = cell.nfkc().filter(is_kept).collect();
    let (title, unit) = plain.split_once('(').unwrap_or((&plain, ""));
    (title.to_lowercase(), unit.into())
}

/// One row's cells by column, trimmed. A missing value is empty.
pub(super) struct Cells<'a>([&'a str; COLUMNS]);

impl<'a> Cells<'a> {
    pub(super) fn get(&self, column: Column) -> &'a str {
        self.0[column as usize]
    }

    /// The cells that say which building the deal is in.
    pub(super) fn of_building(&self) -> &[&'a str] {
        &self.0[..=Column::Name as usize]
    }
}

/// Where a table has its columns.
pub(super) struct Header {
    /// Each column that the table has, with its position.
    positions: Vec<(usize, usize)>,
    /// The title of each column as the table spells it; empty if the table lacks it.
    titles: [String; COLUMNS],
    /// Won for each unit of the columns that hold money.
    units: [u64; COLUMNS],
    width: usize,
    /// Spreadsheets drop empty cells at the end of a row, but a row shorter than this was cut off.
    shortest_row: usize,
}

impl Header {
    /// `None` if the row is no header.
    pub(super) fn parse(row: &StringRecord) -> NodeResult<Option<Self>> {
        if !row.iter().any(names_the_place) {
            return Ok(None);
        }
        let mut header = Self {
            positions: Vec::new(),
            titles: Default::default(),
            units: [10_000; COLUMNS],
            width: row.len(),
            shortest_row: 0,
        };
        for (position, cell) in row.iter().enumerate() {
            let (title, unit) = split_title(cell);
            let column = index_of(&title).filter(|column| header.titles[*column].is_empty());
            let Some(column) = column else {
                continue;
            };
            header.read_unit(column, &title, &unit)?;
            header.positions.push((column, position));
            header.titles[column] = title;
            header.shortest_row = (position + 1).min(row.len() - 1);
        }
        header.check_is_complete()?;
        Ok(Some(header))
    }

    fn read_unit(&mut self, column: usize, title: &str, unit: &str) -> NodeResult<()> {
        if column == Column::Area as usize && unit.contains('평') {
            return Err("gives the area in 평, not in ㎡".into());
        }
        if (Column::Price as usize..=Column::Rent as usize).contains(&column) {
            match unit {
                "" | "만원" => {}
                "원" => self.units[column] = 1,
                _ => return Err(format!("gives {title} in ({unit}), not in 만원 or 원").into()),
            }
        }
        Ok(())
    }

    fn check_is_complete(&self) -> NodeResult<()> {
        let date = if self.has(Column::Address) {
            Column::Month
        } else {
            Column::Day
        };
        let money = if self.has(Column::Deposit) {
            Column::Rent
        } else {
            Column::Price
        };
        for column in [Column::Area, date, money] {
            if !self.has(column) {
                return Err(format!("has no column {}", TITLES[column as usize][0]).into());
            }
        }
        Ok(())
    }

    pub(super) fn has(&self, column: Column) -> bool {
        !self.title(column).is_empty()
    }

    pub(super) fn title(&self, column: Column) -> &str {
        &self.titles[column as usize]
    }

    pub(super) fn unit(&self, column: Column) -> u64 {
        self.units[column as usize]
    }

    pub(super) fn cells<'a>(&self, row: &'a StringRecord) -> Result<Cells<'a>, String> {
        let count = row.len();
        let is_filled = |cell: &str| !cell.trim().is_empty();
        let is_too_long = count > self.width && row.iter().skip(self.width).any(is_filled);
        if count < self.shortest_row || is_too_long {
            let width = self.width;
            return Err(format!("has {count} cells where the header has {width}"));
        }
        let mut cells = [""; COLUMNS];
        for &(column, position) in &self.positions {
            if let Some(cell) = row.get(position) {
                cells[column] = trimmed(cell);
            }
        }
        Ok(Cells(cells))
    }
}

/// Most cells begin and end with a digit or with Hangul, which is quicker to see than to trim.
fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [] | [b'-'] => "",
        [b'0'..=b'9']
        | [b'0'..=b'9' | 0xEA..=0xED, .., b'0'..=b'9']
        | [0xEA..=0xED, .., 0xEA..=0xED, _, _] => cell,
        _ => match cell.trim() {
            "-" => "",
            cell => cell,
        },
    }
}
