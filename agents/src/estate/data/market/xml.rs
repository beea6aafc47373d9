//! The XML in which the ministry's API replies, whether it was saved to a file or has just arrived.

use std::borrow::Cow;
use std::fmt::Display;

use csv::StringRecord;
use quick_xml::events::Event;
use stepgraph::NodeResult;

use super::columns::{self, COLUMNS, Column};

/// Only the name of the building's element tells which of the API's services replied.
const PROPERTIES: [(&str, &str); 3] = [
    ("aptNm", "아파트"),
    ("mhouseNm", "연립다세대"),
    ("offiNm", "오피스텔"),
];

/// The result code for a district and month without deals.
const NO_DATA: u64 = 3;

/// Which part of a query's result a reply holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Page {
    pub number: Option<u64>,
    pub items: u64,
    /// The items on all pages together.
    pub total: Option<u64>,
}

/// An error that the API reports by a code in its reply, usually with HTTP status 200.
///
/// The reply's own words are not kept, since they might repeat the service key.
#[derive(Debug)]
pub(super) struct ErrorCode(pub u64);

impl ErrorCode {
    pub(super) fn cause(&self) -> &'static str {
        match self.0 {
            1 | 2 | 4 | 5 => "the service has a fault of its own; try again later",
            10 | 11 => "the service did not accept the request's parameters",
            12 => "there is no such service at this address",
            20 => "the service key is not approved for this service; apply for it at data.go.kr",
            21 => "the service key is suspended",
            22 => "the service key's daily quota is spent; try again tomorrow",
            23 => "there were too many requests in one second; try again",
            30 => "the service key is wrong, or is not registered yet",
            31 => "the service key has expired; renew it at data.go.kr",
            32 => "the service key is not registered for this machine's IP address",
            _ => "the service reported an error",
        }
    }
}

impl Display for ErrorCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cause = self.cause();
        let code = self.0;
        write!(f, "is an error reply of the API: {cause} (code {code})")
    }
}

impl std::error::Error for ErrorCode {}

fn malformed(error: impl Display) -> String {
    format!("is not well-formed XML: {error}")
}

/// Visits a header and then a row for each item, with the line on which the item ends.
pub(super) fn read(
    text: &str,
    visit: &mut dyn FnMut(u64, &StringRecord) -> NodeResult<()>,
) -> NodeResult<Page> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut reply = Reply::default();
    let mut depth = 0_usize;
    let mut line = 1;
    let mut lines_counted_to = 0;
    visit(line, &columns::titles().collect())?;
    loop {
        match reader.read_event().map_err(malformed)? {
            Event::Start(start) => {
                let local_name = start.local_name();
                let name = String::from_utf8_lossy(local_name.as_ref().as_ref());
                reply.is_recognised |= name == "items";
                if !Reply::wants(&name) {
                    depth += 1;
                    continue;
                }
                let span = reader.read_to_end(start.name()).map_err(malformed)?;
                let raw = &text[span.start as usize..span.end as usize];
                reply.set(&name, unescaped(raw.trim())?)?;
            }
            Event::End(end) => {
                depth = depth.saturating_sub(1);
                let local_name = end.local_name();
                let name = String::from_utf8_lossy(local_name.as_ref().as_ref());
                // Seoul's API calls an item a row.
                if name == "item" || name == "row" {
                    let position = reader.buffer_position() as usize;
                    line += text[lines_counted_to..position].matches('\n').count() as u64;
                    lines_counted_to = position;
                    visit(line, &reply.take_item())?;
                }
            }
            Event::Empty(empty) => {
                let local_name = empty.local_name();
                let name = String::from_utf8_lossy(local_name.as_ref().as_ref());
                reply.is_recognised |= name == "items";
            }
            Event::Eof if depth > 0 => return Err(malformed("it is cut short").into()),
            Event::Eof if reply.is_recognised => return Ok(reply.page),
            Event::Eof => return Err("is not a reply of the deals API: it has no <items>".into()),
            _ => {}
        }
    }
}

fn unescaped(raw: &str) -> NodeResult<Cow<'_, str>> {
    let opened = raw.strip_prefix("<![CDATA[");
    match opened.and_then(|rest| rest.strip_suffix("]]>")) {
        Some(literal) => Ok(literal.into()),
        None => Ok(quick_xml::escape::unescape(raw).map_err(malformed)?),
    }
}

/// What has been read of a reply so far.
#[derive(Default)]
struct Reply<'a> {
    /// The cells of the item that is open.
    item: [Cow<'a, str>; COLUMNS],
    page: Page,
    /// Whether it has shown itself to be a reply of the API.
    is_recognised: bool,
}

impl<'a> Reply<'a> {
    fn wants(element: &str) -> bool {
        matches!(
            element,
            "resultCode" | "returnReasonCode" | "pageNo" | "totalCount" | "list_total_count"
        ) || columns::index_of(element).is_some()
    }

    fn set(&mut self, element: &str, value: Cow<'a, str>) -> NodeResult<()> {
        if let Some(column) = columns::index_of(element) {
            // A rowhouse has a `houseType` too, which must not replace what its name's element said.
            if self.item[column].is_empty() {
                self.item[column] = value;
            }
            if let Some((_, property)) = PROPERTIES.iter().find(|(name, _)| *name == element) {
                self.item[Column::Property as usize] = Cow::Borrowed(property);
            }
            return Ok(());
        }
        let number = value.parse().ok();
        match (element, number) {
            ("pageNo", _) => self.page.number = number,
            ("totalCount", _) => self.page.total = number,
            ("list_total_count", _) => {
                self.page.total = number;
                self.is_recognised = true;
            }
            (_, Some(0)) => {}
            (_, Some(NO_DATA)) => self.is_recognised = true,
            (_, code) => return Err(ErrorCode(code.unwrap_or(99)).into()),
        }
        Ok(())
    }

    fn take_item(&mut self) -> StringRecord {
        self.page.items += 1;
        std::mem::take(&mut self.item).iter().collect()
    }
}
