//! Delimited text and Excel sheets, both as a header with rows under it.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader as _, Xlsx};
use csv::StringRecord;
use stepgraph::NodeResult;

/// How many rows of titles and notes may stand above a header.
const MAX_TITLE_ROWS: usize = 20;

/// The most columns of a table. Without a limit, one stray cell could widen every row.
const MAX_COLUMNS: usize = 256;

/// Tells whether a row is the header of a table that can be read.
pub(super) type IsHeader = fn(&StringRecord) -> bool;

/// A table. Empty rows and repeats of the header are left out.
pub(in crate::medical) struct Grid {
    pub header: StringRecord,
    /// The trimmed cells of all rows, one row after another. Each row is as wide as the header.
    cells: StringRecord,
    /// Each row's number in the file, from 1.
    numbers: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(in crate::medical) struct Row<'a> {
    pub number: usize,
    cells: &'a StringRecord,
    first_cell: usize,
}

impl<'a> Row<'a> {
    pub(in crate::medical) fn cell(self, column: usize) -> &'a str {
        &self.cells[self.first_cell + column]
    }
}

impl Grid {
    fn new(header: StringRecord) -> Self {
        Self {
            header,
            cells: StringRecord::new(),
            numbers: Vec::new(),
        }
    }

    pub(in crate::medical) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.numbers.iter().enumerate().map(|(index, &number)| Row {
            number,
            cells: &self.cells,
            first_cell: index * self.header.len(),
        })
    }

    fn push(&mut self, number: usize, row: &StringRecord) {
        if row.iter().all(|cell| cell.trim().is_empty()) || row.iter().eq(&self.header) {
            return;
        }
        for column in 0..self.header.len() {
            self.cells.push_field(row.get(column).unwrap_or("").trim());
        }
        self.numbers.push(number);
    }

    /// Reads CSV or TSV. Returns `None` if it has no header that is known.
    pub(super) fn from_text(text: &str, is_header: IsHeader) -> NodeResult<Option<Self>> {
        // Spreadsheets write tabs or semicolons in some locales.
        for delimiter in [b',', b'\t', b';', b'|'] {
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.trim_start().as_bytes());
            let mut row = StringRecord::new();
            for number in 1..=MAX_TITLE_ROWS + 1 {
                if reader.read_record(&mut row)? && row.len() <= MAX_COLUMNS && is_header(&row) {
                    let mut grid = Self::new(row);
                    grid.read_rows(reader, number + 1, delimiter)?;
                    return Ok(Some(grid));
                }
            }
        }
        Ok(None)
    }

    fn read_rows(
        &mut self,
        mut reader: csv::Reader<&[u8]>,
        mut number: usize,
        delimiter: u8,
    ) -> NodeResult<()> {
        let width = self.header.len();
        let mut row = StringRecord::new();
        while reader.read_record(&mut row)? {
            if row.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
                return Err(format!("row {number} has more cells than the header").into());
            }
            if has_swallowed_rows(&row, width, delimiter) {
                return Err(format!("row {number} has a quotation mark that is not closed").into());
            }
            self.push(number, &row);
            number += 1;
        }
        Ok(())
    }

    /// Reads the sheets of an Excel workbook that have a known header.
    ///
    /// It goes cell by cell, since a sheet can misstate its size, and one far cell would make a
    /// whole range too large to hold.
    pub(super) fn from_workbook(bytes: &[u8], is_header: IsHeader) -> NodeResult<Vec<Self>> {
        let damaged = |error| format!("it is a damaged workbook ({error})");
        let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut grids = Vec::new();
        for name in workbook.sheet_names() {
            let mut reader = match workbook.worksheet_cells_reader(&name) {
                Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
                other => other.map_err(damaged)?,
            };
            let mut sheet = Sheet::default();
            while let Some(cell) = reader.next_cell().map_err(damaged)? {
                let (row, column) = cell.get_position();
                if row as usize + 1 != sheet.number {
                    sheet.end_row(is_header);
                    sheet.number = row as usize + 1;
                }
                sheet.add_cell(column as usize, cell.get_value());
            }
            sheet.end_row(is_header);
            grids.extend(sheet.grid);
        }
        Ok(grids)
    }
}

/// After an unclosed quotation mark, the rows that follow are read as lines of one cell. They are
/// told from a cell of prose by starting with a short value and having a delimiter for each column.
fn has_swallowed_rows(row: &StringRecord, width: usize, delimiter: u8) -> bool {
    let looks_like_row = |line: &str| {
        let mut cells = line.split(char::from(delimiter));
        let first = cells.next().unwrap_or_default();
        let is_prose = cells.clone().any(|cell| cell.starts_with(' '));
        first.is_ascii() && !is_prose && cells.count() + 1 == width
    };
    row.as_slice().contains('\n')
        && row
            .iter()
            .any(|cell| cell.lines().skip(1).any(looks_like_row))
}

/// A sheet that is being read.
#[derive(Default)]
struct Sheet {
    /// The table, once its header has been met.
    grid: Option<Grid>,
    /// The row that is open, and its number.
    row: StringRecord,
    number: usize,
}

impl Sheet {
    fn add_cell(&mut self, column: usize, value: &DataRef<'_>) {
        if column >= MAX_COLUMNS {
            return;
        }
        while self.row.len() < column {
            self.row.push_field("");
        }
        match value {
            DataRef::String(text) => self.row.push_field(text),
            DataRef::SharedString(text) => self.row.push_field(text),
            other => self.row.push_field(&Data::from(other.clone()).to_string()),
        }
    }

    fn end_row(&mut self, is_header: IsHeader) {
        if let Some(grid) = &mut self.grid {
            grid.push(self.number, &self.row);
        } else if is_header(&self.row) {
            self.grid = Some(Grid::new(self.row.clone()));
        }
        self.row.clear();
    }
}
