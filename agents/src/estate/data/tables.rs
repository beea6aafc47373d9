//! CSV, spreadsheets and the API's XML, all as rows of text.

use std::io::Cursor;

use calamine::Reader as _;
use quick_xml::events::Event;
use stepgraph::NodeResult;

use super::File;

/// Takes a row's line number and its cells.
pub(super) type Visit<'a> = dyn FnMut(u64, &[&str]) -> NodeResult<()> + 'a;

pub(super) fn read(file: &File<'_>, visit: &mut Visit<'_>) -> NodeResult<()> {
    match file.extension().as_str() {
        "csv" | "tsv" | "txt" => delimited(file, visit),
        "xlsx" | "xlsm" | "xls" | "ods" => spreadsheet(&file.bytes, visit),
        "xml" => api_reply(&file.utf8()?, visit),
        _ => Err("is not a CSV, Excel or XML file of deals".into()),
    }
}

fn delimited(file: &File<'_>, visit: &mut Visit<'_>) -> NodeResult<()> {
    let undecodable = || {
        format!(
            "is not {} text; name its encoding, as in --encoding utf-8",
            file.encoding.name()
        )
    };
    let text = File::text(&file.bytes, file.encoding).ok_or_else(undecodable)?;
    // Spreadsheets write tabs or semicolons in some locales.
    let header = text
        .split(['\n', '\r'])
        .find(|line| line.contains("시군구") && line.contains("면적"))
        .unwrap_or("");
    let delimiter = [b';', b'\t', b'|', b',']
        .into_iter()
        .max_by_key(|&byte| header.bytes().filter(|&b| b == byte).count());
    let mut options = csv::ReaderBuilder::new();
    let mut rows = options
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter.unwrap_or(b','))
        .from_reader(text.as_bytes());
    let mut row = csv::StringRecord::new();
    while rows.read_record(&mut row)? {
        // The reader's position is before any blank lines, and before the second byte of a CRLF.
        let line = row.position().map_or(0, |at| {
            let breaks = text.as_bytes()[at.byte() as usize..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte));
            at.line() + breaks.filter(|&&byte| byte == b'\n').count() as u64
        });
        visit(line, &row.iter().collect::<Vec<_>>())?;
    }
    Ok(())
}

fn spreadsheet(bytes: &[u8], visit: &mut Visit<'_>) -> NodeResult<()> {
    let unreadable = |error: calamine::Error| format!("cannot be read as a spreadsheet: {error}");
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    for name in workbook.sheet_names() {
        let sheet = workbook.worksheet_range(&name).map_err(unreadable)?;
        // Other sheets hold people's own notes and sums.
        let is_header =
            |row: &[calamine::Data]| row.iter().any(|cell| cell.to_string().trim() == "시군구");
        if sheet.rows().take(100).any(is_header) {
            for (line, row) in
                (sheet.start().map_or(0, |(top, _)| u64::from(top)) + 1..).zip(sheet.rows())
            {
                let cells: Vec<_> = row.iter().map(ToString::to_string).collect();
                visit(line, &cells.iter().map(String::as_str).collect::<Vec<_>>())?;
            }
        }
    }
    Ok(())
}

/// The download's columns, and the API's elements that fill them.
const ELEMENTS: [(&str, &[&str]); 13] = [
    ("시군구", &["sggCd"]),
    ("법정동", &["umdNm"]),
    ("전용면적", &["excluUseAr", "totalFloorAr"]),
    ("계약년", &["dealYear"]),
    ("계약년월", &["dealMonth"]),
    ("계약일", &["dealDay"]),
    ("거래금액", &["dealAmount"]),
    ("보증금", &["deposit"]),
    ("월세금", &["monthlyRent"]),
    ("층", &["floor"]),
    ("해제여부", &["cdealType"]),
    ("단지명", &["aptNm", "mhouseNm", "offiNm"]),
    ("주택유형", &["houseType"]),
];

/// Only the name of the building's element tells which of the API's services replied.
const PROPERTIES: [(&str, &str); 3] = [
    ("aptNm", "아파트"),
    ("mhouseNm", "연립다세대"),
    ("offiNm", "오피스텔"),
];

fn api_reply(text: &str, visit: &mut Visit<'_>) -> NodeResult<()> {
    let mut reader = quick_xml::Reader::from_str(text);
    let (mut cells, mut depth) = (<[String; ELEMENTS.len()]>::default(), 0_usize);
    let (mut line, mut counted, mut is_reply) = (1, 0, false);
    let malformed = |error: &dyn std::fmt::Display| format!("is not well-formed XML: {error}");
    visit(line, &ELEMENTS.map(|(column, _)| column))?;
    loop {
        match reader.read_event().map_err(|error| malformed(&error))? {
            Event::Start(start) => {
                let name =
                    String::from_utf8_lossy(start.local_name().as_ref().as_ref()).into_owned();
                let column = ELEMENTS
                    .iter()
                    .position(|(_, names)| names.contains(&&*name));
                is_reply |= name == "items";
                if column.is_none() && !["resultMsg", "returnAuthMsg"].contains(&&*name) {
                    depth += 1;
                    continue;
                }
                let span = reader
                    .read_to_end(start.name())
                    .map_err(|error| malformed(&error))?;
                let raw = text[span.start as usize..span.end as usize].trim();
                let value = match raw
                    .strip_prefix("<![CDATA[")
                    .and_then(|raw| raw.strip_suffix("]]>"))
                {
                    Some(literal) => literal.into(),
                    None => quick_xml::escape::unescape(raw).map_err(|error| malformed(&error))?,
                };
                match column {
                    Some(column) => cells[column] = value.into(),
                    None if value == "OK" || value.starts_with("NORMAL") => {}
                    None => return Err(format!("is an error reply of the API: {value}").into()),
                }
                if let Some((_, property)) = PROPERTIES.iter().find(|(element, _)| *element == name)
                {
                    cells[ELEMENTS.len() - 1] = (*property).into();
                }
            }
            Event::End(end) => {
                depth = depth.saturating_sub(1);
                if AsRef::<[u8]>::as_ref(&end.local_name().as_ref()) == b"item" {
                    let at = reader.buffer_position() as usize;
                    (line, counted) = (line + text[counted..at].matches('\n').count() as u64, at);
                    visit(
                        line,
                        &std::mem::take(&mut cells).each_ref().map(String::as_str),
                    )?;
                }
            }
            Event::Empty(empty) => {
                is_reply |= AsRef::<[u8]>::as_ref(&empty.local_name().as_ref()) == b"items"
            }
            Event::Eof if depth > 0 => return Err(malformed(&"it is cut short").into()),
            Event::Eof if is_reply => return Ok(()),
            Event::Eof => return Err("is not a reply of the deals API: it has no <items>".into()),
            _ => {}
        }
    }
}
