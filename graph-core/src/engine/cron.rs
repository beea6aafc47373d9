//! When a schedule ticks. `croner` reads the line, and `jiff` knows the time zones.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::error::{Error, Result};

/// The most bytes in a cron line.
const MAX_LINE: usize = 1024;

/// A tick that is noticed later than this counts as missed.
const MISSED_AFTER: Duration = Duration::from_secs(60);

const MICROS_PER_SECOND: u64 = 1_000_000;

/// What a schedule does about the ticks that passed while no engine was running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CatchUp {
    /// It makes one run, for the latest of them.
    #[default]
    Latest,
    /// It makes a run for each of them, in order. Its [`Overlap`](super::Overlap) applies to each.
    All,
    /// It drops those that are more than a minute old.
    Skip,
}

/// A cron line in a time zone, with an optional end.
pub(super) struct Calendar {
    cron: Cron,
    zone: TimeZone,
    until: Option<Time>,
}

impl Calendar {
    pub(super) fn new(line: &str, zone: &str, until: Option<Time>) -> Result<Self> {
        if line.len() > MAX_LINE {
            return Err(Error::usage(format!(
                "a cron line has at most {MAX_LINE} bytes"
            )));
        }
        let parser = CronParser::builder()
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let cron = parser.parse(line).map_err(|cause| {
            Error::usage(format!("{line:?} is not a cron line")).caused_by(cause)
        })?;
        let zone = TimeZone::get(zone).map_err(|_| {
            Error::usage(format!(
                "{zone:?} is not a time zone; expected a name such as \"Europe/Paris\""
            ))
        })?;
        Ok(Self { cron, zone, until })
    }

    /// Whether the line matches any time after `now`. The end plays no part in this.
    pub(super) fn ever_matches(&self, now: Time) -> bool {
        self.next_match(now).is_some()
    }

    /// The first tick that is later than `time`.
    pub(super) fn after(&self, time: Time) -> Option<Time> {
        let tick = self.next_match(time)?;
        self.until.is_none_or(|until| tick <= until).then_some(tick)
    }

    /// Given that the tick `next` is due, returns the tick to make a run for, and the next after that.
    pub(super) fn take_due(
        &self,
        next: Time,
        now: Time,
        catch_up: CatchUp,
    ) -> (Option<Time>, Option<Time>) {
        let latest = self.latest_by(now).map_or(next, |latest| latest.max(next));
        let tick = match catch_up {
            CatchUp::Latest => latest,
            CatchUp::All => next,
            CatchUp::Skip if now <= next.after(MISSED_AFTER) => next,
            CatchUp::Skip => {
                let oldest_fresh = Time(now.0.saturating_sub(MISSED_AFTER.as_micros() as u64));
                return (None, self.after(oldest_fresh));
            }
        };
        (Some(tick), self.after(tick))
    }

    fn latest_by(&self, now: Time) -> Option<Time> {
        let end = self.until.map_or(now, |until| until.min(now));
        let found = self.cron.find_previous_occurrence(&self.zoned(end)?, true);
        from_zoned(&found.ok()?)
    }

    fn next_match(&self, time: Time) -> Option<Time> {
        let found = self.cron.find_next_occurrence(&self.zoned(time)?, false);
        from_zoned(&found.ok()?)
    }

    /// Ticks fall on whole seconds, so the fraction is dropped.
    fn zoned(&self, time: Time) -> Option<ZonedDateTime> {
        let timestamp = Timestamp::from_second((time.0 / MICROS_PER_SECOND) as i64).ok()?;
        Some(timestamp.to_zoned_datetime(self.zone.clone()))
    }
}

fn from_zoned(time: &ZonedDateTime) -> Option<Time> {
    let seconds = u64::try_from(time.timestamp().as_second()).ok()?;
    Some(Time(seconds * MICROS_PER_SECOND))
}
