//! Numbers and dates as they are written in tables of deals. `None` means unreadable.
//!
//! These run for every cell of files with a million rows, so each tries the usual spelling first.

use crate::estate::domain::AREA_UNIT;

/// Up to 12 digits and nothing else.
fn digits(cell: &str) -> Option<u64> {
    let mut rest = cell.as_bytes();
    if rest.is_empty() || rest.len() > 12 {
        return None;
    }
    let mut number = 0;
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        number = number * 10 + u64::from(*digit - b'0');
        rest = tail;
    }
    if rest.is_empty() { Some(number) } else { None }
}

/// A whole number, with any mark between thousands. `42.000` could be either, so it is refused.
pub(super) fn whole(cell: &str) -> Option<u64> {
    if let Some(number) = digits(cell) {
        return Some(number);
    }
    if let [.., b',', _, _, _] = cell.as_bytes()
        && let Some(thousands) = digits(&cell[..cell.len() - 4])
        && let Some(units) = digits(&cell[cell.len() - 3..])
    {
        return Some(thousands * 1000 + units);
    }
    let (whole, fraction) = cell.split_once('.').unwrap_or((cell, ""));
    if fraction.len() >= 3 || fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    let mut groups = whole
        .trim_start_matches(['₩', '\''])
        .split([',', ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let mut number = digits(groups.next()?)?;
    for group in groups {
        let units = digits(group).filter(|_| group.len() == 3)?;
        number = number.checked_mul(1000)?.checked_add(units)?;
    }
    Some(number)
}

/// A sum in won, from a cell that counts in `unit` won.
pub(super) fn money(cell: &str, unit: u64) -> Option<u64> {
    let won = whole(cell)?.checked_mul(unit)?;
    if won < 10_u64.pow(15) {
        Some(won)
    } else {
        None
    }
}

/// An area in [`AREA_UNIT`]s, from square metres.
pub(super) fn area(cell: &str) -> Option<u64> {
    let metres: f64 = match cell.parse() {
        Ok(metres) => metres,
        Err(_) => {
            let number = cell.trim_end_matches(['㎡', ' ']);
            // A comma is the decimal mark, unless there is a point too.
            let mark = if number.contains('.') { "" } else { "." };
            number.replace(',', mark).parse().ok()?
        }
    };
    let is_plausible = (1.0..1e6).contains(&metres);
    is_plausible.then(|| (metres * AREA_UNIT).round() as u64)
}

/// As 202605, from a month with its year in the same cell or in another.
pub(super) fn month(year: &str, month: &str) -> Option<u32> {
    let month = if !year.is_empty() {
        let month = whole(month).filter(|month| *month <= 12)?;
        whole(year)?.checked_mul(100)?.checked_add(month)?
    } else if let Some(month) = whole(month) {
        month
    } else {
        match parts(month)[..] {
            // A spreadsheet turns 2026-05 into the first day of that month.
            [year, month] | [year, month, _] if month <= 12 => year * 100 + month,
            _ => return None,
        }
    };
    checked_month(month)
}

/// The month and the day, from 20260531 or from 2026-05-31 with any marks.
pub(super) fn date(cell: &str) -> Option<(u32, u8)> {
    let (month, day) = match whole(cell) {
        Some(date) => (date / 100, date % 100),
        None => match parts(cell)[..] {
            [year, month, day, ..] if month <= 12 => (year * 100 + month, day),
            _ => return None,
        },
    };
    let day = (1..=31).contains(&day).then_some(day as u8)?;
    Some((checked_month(month)?, day))
}

fn parts(cell: &str) -> Vec<u64> {
    let parts = cell.split(|c: char| !c.is_ascii_digit());
    parts.filter_map(digits).collect()
}

fn checked_month(month: u64) -> Option<u32> {
    match (month / 100, month % 100) {
        (1900..3000, 1..=12) => Some(month as u32),
        _ => None,
    }
}

pub(super) fn day(cell: &str) -> Option<u8> {
    match whole(cell) {
        Some(day @ 1..=31) => Some(day as u8),
        _ => date(cell).map(|(_, day)| day),
    }
}

/// A basement's floors are negative, however they are written.
pub(super) fn floor(cell: &str) -> Option<i16> {
    if let Some(floor @ 0..1000) = digits(cell) {
        return Some(floor as i16);
    }
    let cell = cell.trim_end_matches('층');
    let basements = ["-", "−", "B", "b", "지하"];
    let below = basements.iter().find_map(|mark| cell.strip_prefix(mark));
    let floor = i16::try_from(whole(below.unwrap_or(cell).trim())?).ok()?;
    Some(if below.is_some() { -floor } else { floor })
}

pub(super) fn year(cell: &str) -> Option<u16> {
    match whole(cell) {
        Some(year @ 1000..3000) => Some(year as u16),
        _ => None,
    }
}

pub(super) fn is_renewal(cell: &str) -> Option<bool> {
    match cell {
        "갱신" => Some(true),
        "신규" => Some(false),
        _ => None,
    }
}

/// Seoul's tables write an unknown year as 0, and programs that save a table have their own words.
pub(super) fn means_unknown(cell: &str) -> bool {
    let words = ["null", "nan", "none", "na", "n/a"];
    whole(cell) == Some(0) || words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A cancelled deal has a mark, or the date on which it was cancelled.
pub(super) fn is_cancelled(cell: &str) -> bool {
    match cell {
        "" => false,
        "O" | "o" | "Y" | "○" => true,
        _ => cell.contains(|c: char| c.is_numeric() && c != '0'),
    }
}

/// A lot as `602-1`. Spreadsheets turn that into a date, so its two numbers come first when given.
pub(super) fn lot(written: &str, main: &str, sub: &str, kind: &str) -> String {
    let Some(main @ 1..) = whole(main) else {
        return written.into();
    };
    let is_forest = written.starts_with('산') || kind == "산";
    let prefix = if is_forest { "산" } else { "" };
    match whole(sub) {
        Some(sub @ 1..) => format!("{prefix}{main}-{sub}"),
        _ => format!("{prefix}{main}"),
    }
}
