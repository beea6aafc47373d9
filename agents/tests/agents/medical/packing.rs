//! Makes gzip files, zip archives and workbooks for the tests of the data folder.

use std::io::{Cursor, Write};

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub(super) fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A sheet that misstates its size as one cell, leaves out its empty cells, and has a stray cell in
/// the last place that Excel allows.
pub(super) fn workbook(rows: &[&[&str]]) -> Vec<u8> {
    let cell = |place: &str, text: &str| {
        format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
    };
    let mut sheet = String::from(r#"<worksheet><dimension ref="A1"/><sheetData>"#);
    for (number, row) in (1..).zip(rows) {
        sheet += &format!(r#"<row r="{number}">"#);
        for (column, text) in ('A'..='Z').zip(*row) {
            if !text.is_empty() {
                sheet += &cell(&format!("{column}{number}"), text);
            }
        }
        sheet += "</row>";
    }
    sheet += &format!(
        r#"<row r="1048576">{}</row></sheetData></worksheet>"#,
        cell("XFD1048576", "stray")
    );

    let types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relationship = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="rId1" Type="{types}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let book = format!(
        r#"<workbook xmlns:r="{types}"><sheets><sheet name="S" sheetId="1" r:id="rId1"/></sheets></workbook>"#
    );
    zip(&[
        (
            "_rels/.rels",
            relationship("officeDocument", "xl/workbook.xml").as_bytes(),
        ),
        ("xl/workbook.xml", book.as_bytes()),
        (
            "xl/_rels/workbook.xml.rels",
            relationship("worksheet", "worksheets/sheet1.xml").as_bytes(),
        ),
        ("xl/worksheets/sheet1.xml", sheet.as_bytes()),
    ])
}
