//! When a schedule is due, and when the phone should stay quiet.

use crate::base::clock;
use crate::base::error::{Error, Result};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime, civil};
use serde::Deserialize;

pub(crate) struct Timing {
    cron: Cron,
    zone: TimeZone,
}

/// This device's zone, by name, since a schedule must not move when the phone travels.
pub(crate) fn own_zone() -> Result<String> {
    let zone = TimeZone::system();
    let is_utc =
        [0, 15_000_000].into_iter().all(|later| zoned(clock::now() + later, &zone).offset().seconds() == 0);
    zone.iana_name().or(is_utc.then_some("UTC")).map(str::to_owned).ok_or_else(|| {
        Error::usage("This device's time zone has no name.").hint("Give one, such as --zone Europe/Berlin.")
    })
}

fn zoned(time: i64, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_second(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

impl Timing {
    pub(crate) fn new(cron: &str, zone: &str) -> Result<Self> {
        // As in cron: a set time that the clocks skip or repeat runs once, and `*` follows the clock.
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.build().parse(cron).map_err(|error| {
            Error::usage(format!(
                "`{cron}` is not a cron expression: {}.",
                error.to_string().trim_end_matches('.')
            ))
            .hint("Give minute, hour, day, month and weekday, such as \"0 8 * * 1-5\".")
            .caused_by(error)
        })?;
        // A small root has no zone files, not even this one.
        let found = if matches!(zone, "UTC" | "Etc/UTC") { Ok(TimeZone::UTC) } else { TimeZone::get(zone) };
        let zone = found.map_err(|error| {
            Error::usage(format!("There is no time zone `{zone}` here."))
                .hint("Write it like Europe/Berlin. In a proot, install tzdata.")
                .caused_by(error)
        })?;
        Ok(Self { cron, zone })
    }

    pub(crate) fn next(&self, after: i64) -> Option<i64> {
        Some(self.cron.find_next_occurrence(&zoned(after, &self.zone), false).ok()?.timestamp().as_second())
    }

    /// The last time after `cursor` that has come by `now`. Those before it are not made up for.
    pub(crate) fn due(&self, cursor: i64, now: i64) -> Option<i64> {
        let first = self.next(cursor).filter(|first| *first <= now)?;
        let last = self.cron.find_previous_occurrence(&zoned(now, &self.zone), true);
        Some(last.map_or(first, |last| last.timestamp().as_second().max(first)))
    }

    pub(crate) fn describe(&self) -> String {
        self.cron.describe().trim_end_matches('.').to_owned()
    }

    pub(crate) fn format(&self, time: i64, pattern: &str) -> String {
        zoned(time, &self.zone).strftime(pattern).to_string()
    }

    pub(crate) fn is_quiet(&self, hours: QuietHours, time: i64) -> bool {
        let QuietHours(from, until) = hours;
        let now = zoned(time, &self.zone).time();
        if from <= until { from <= now && now < until } else { from <= now || now < until }
    }
}

/// Written like `22:00-07:00`. `none` is no time at all.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct QuietHours(civil::Time, civil::Time);

impl Default for QuietHours {
    fn default() -> Self {
        Self(civil::time(22, 0, 0, 0), civil::time(7, 0, 0, 0))
    }
}

impl TryFrom<String> for QuietHours {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let time = |part: &str| civil::Time::strptime("%H:%M", part.trim()).ok();
        let range = if written == "none" { "0:00-0:00" } else { &written };
        let hours =
            range.split_once(['-', '–']).and_then(|(from, until)| Some(Self(time(from)?, time(until)?)));
        hours.ok_or("write quiet hours like \"22:00-07:00\", or \"none\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(48))]
        /// Around both of Berlin's changes in 2027, whenever the ticks fall.
        #[test]
        fn a_daily_time_is_due_once_a_day(
            hour in 0..5, minute in 0..60, start in prop_oneof![Just(1_806_062_400_i64), Just(1_824_811_200)],
            gaps in prop::collection::vec(60..3000_i64, 700),
        ) {
            let timing = Timing { zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), ..Timing::new(&format!("{minute} {hour} * * *"), "UTC").unwrap() };
            let (mut now, mut cursor, mut days) = (start, start, Vec::new());
            for gap in gaps {
                now += gap;
                if let Some(due) = timing.due(cursor, now) {
                    prop_assert!(due <= now && due > now - gap);
                    days.push(zoned(due, &timing.zone).date());
                    cursor = due;
                }
            }
            prop_assert!(days.len() > 8 && days.windows(2).all(|pair| pair[0].tomorrow().unwrap() == pair[1]), "{:?}", days);
        }

        #[test]
        fn any_expression_is_read_or_refused(cron in "([0-9*/,#LW?-]{1,4} ){3,6}|@[a-z]{0,7}|\\PC{0,12}") {
            match Timing::new(&cron, "UTC") {
                Ok(timing) => prop_assert!(!timing.describe().is_empty() && timing.next(0).is_none_or(|next| next > 0)),
                Err(error) => prop_assert!(error.hint.is_some()),
            }
        }
    }
}
