//! CSV, spreadsheets and the replies of the APIs, all as rows of text.

use std::io::Cursor;

use calamine::{Data, Reader as _};
use csv::StringRecord;
use serde_json::Value as Json;
use stepgraph::NodeResult;

use super::columns::names_the_place;
use super::xml::{self, Page};
use crate::estate::data::file::File;

/// How far down a file its header is looked for, in rows.
const MAX_NOTICE: usize = 100;

/// Takes a row's line number and its cells.
pub(super) type Visit<'a> = dyn FnMut(u64, &StringRecord) -> NodeResult<()> + 'a;

/// Visits every row. If the file is an API's reply, returns which page it is.
pub(super) fn read(file: &File<'_>, visit: &mut Visit<'_>) -> NodeResult<Option<Page>> {
    match file.extension().as_str() {
        "csv" | "tsv" | "txt" => delimited(file, visit).map(|()| None),
        "xlsx" | "xlsm" | "xls" | "ods" => spreadsheet(&file.bytes, visit).map(|()| None),
        "xml" => xml::read(&file.utf8()?, visit).map(Some),
        "json" => seoul_json(&file.utf8()?, visit).map(Some),
        _ => Err("is not a CSV, Excel, XML or JSON file of deals".into()),
    }
}

fn delimited(file: &File<'_>, visit: &mut Visit<'_>) -> NodeResult<()> {
    let Some(text) = File::text(&file.bytes, file.encoding) else {
        let encoding = file.encoding.name();
        let advice = "name its encoding, as in --encoding utf-8";
        return Err(format!("is not {encoding} text; {advice}").into());
    };
    let mut rows = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter(&text))
        .from_reader(text.as_bytes());
    let mut row = StringRecord::new();
    while rows.read_record(&mut row)? {
        let mut line = 0;
        if let Some(position) = row.position() {
            // The position is before any blank lines, and before the second byte of a CRLF.
            line = position.line();
            let mut rest = &text.as_bytes()[position.byte() as usize..];
            while let [byte @ (b'\r' | b'\n'), tail @ ..] = rest {
                line += u64::from(*byte == b'\n');
                rest = tail;
            }
        }
        visit(line, &row)?;
    }
    Ok(())
}

/// The mark between the header's titles. Spreadsheets write tabs or semicolons in some locales.
fn delimiter(text: &str) -> u8 {
    for line in text.split(['\n', '\r']).take(2 * MAX_NOTICE) {
        for mark in [',', '\t', ';', '|'] {
            if line.contains(mark) && line.split(mark).take(100).any(names_the_place) {
                return mark as u8;
            }
        }
    }
    b','
}

fn spreadsheet(bytes: &[u8], visit: &mut Visit<'_>) -> NodeResult<()> {
    let unreadable = |error: calamine::Error| format!("cannot be read as a spreadsheet: {error}");
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    for name in workbook.sheet_names() {
        let sheet = workbook.worksheet_range(&name).map_err(unreadable)?;
        // Other sheets hold people's own notes and sums.
        let mut top = sheet.rows().take(MAX_NOTICE).flatten();
        if !top.any(|cell| names_the_place(&cell.to_string())) {
            continue;
        }
        let first_line = sheet.start().map_or(0, |(top, _)| u64::from(top)) + 1;
        for (line, row) in (first_line..).zip(sheet.rows()) {
            visit(line, &row.iter().map(text_of).collect())?;
        }
    }
    Ok(())
}

/// A spreadsheet keeps a date as a count of days, which is all that its cell would show here.
fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(date) if date.is_datetime() => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}

/// Seoul's download has its rows under `DATA`, and its API under the service's name and `row`.
/// A row's number stands for its line.
fn seoul_json(text: &str, visit: &mut Visit<'_>) -> NodeResult<Page> {
    let json: Json = serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
    let mut members = json.as_object().into_iter().flat_map(|all| all.values());
    let service = members.find(|member| member["row"].is_array());
    let rows = service.map_or(&json["DATA"], |service| &service["row"]);
    let rows = rows
        .as_array()
        .ok_or("is not Seoul's open data: it has neither DATA nor row")?;
    let objects = rows.iter().filter_map(Json::as_object);
    let titles: indexmap::IndexSet<_> = objects.flat_map(|row| row.keys()).collect();
    visit(0, &titles.iter().collect())?;
    for (number, row) in (1..).zip(rows) {
        let cells = titles.iter().map(|title| match &row[title.as_str()] {
            Json::Null => String::new(),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        });
        visit(number, &cells.collect())?;
    }
    Ok(Page {
        number: None,
        items: rows.len() as u64,
        total: service.and_then(|service| service["list_total_count"].as_u64()),
    })
}
