//! When weeks end, and what their branches are called.

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `policy/<game>/<ISO year>-W<week>`. Around the new year the ISO year is not the calendar's.
pub fn week_branch(game: &str, now: Timestamp, zone: &TimeZone) -> String {
    let week = zone.to_datetime(now).date().iso_week_date();
    format!("policy/{game}/{}-W{:02}", week.year(), week.week())
}

/// The first time after `start` that the schedule names, by the clocks of `zone`.
pub fn week_end(start: Timestamp, schedule: &Cron, zone: &TimeZone) -> Timestamp {
    schedule
        .find_next_occurrence(&jiff::ZonedDateTime::new(start, zone.clone()), false)
        .map_or(Timestamp::MAX, |end| end.timestamp())
}

/// The last part of a week's branch, such as `2026-W52`.
pub fn week_name(branch: &str) -> &str {
    branch.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_week_ends_by_the_local_clock_even_at_an_hour_that_is_skipped() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let end = |start: &str, schedule: &str| {
            week_end(start.parse().unwrap(), &schedule.parse().unwrap(), &zone).to_string()
        };
        assert_eq!(end("2027-03-21T23:00:00Z", "0 0 * * MON"), "2027-03-28T22:00:00Z");
        assert!(end("2027-03-22T00:00:00Z", "30 2 * * SUN").starts_with("2027-03-28T01:"));
    }

    #[test]
    fn weeks_follow_iso_years_and_the_local_monday() {
        let branch =
            |time: &str, hours| week_branch("g", time.parse().unwrap(), &TimeZone::fixed(jiff::tz::offset(hours)));
        assert_eq!(branch("2027-01-03T23:00:00Z", 0), "policy/g/2026-W53");
        assert_eq!(branch("2027-01-03T23:00:00Z", 2), "policy/g/2027-W01");
        assert_eq!(branch("2025-12-29T00:00:00Z", 0), "policy/g/2026-W01");
    }
}
