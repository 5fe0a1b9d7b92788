//! The names of the weekly branches.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `policy/<game>/<ISO year>-W<week>`. Around the new year the ISO year is not the calendar's.
pub fn week_branch(game: &str, now: Timestamp, zone: &TimeZone) -> String {
    let week = zone.to_datetime(now).date().iso_week_date();
    format!("policy/{game}/{}-W{:02}", week.year(), week.week())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weeks_follow_iso_years_and_the_local_monday() {
        let branch =
            |time: &str, hours| week_branch("g", time.parse().unwrap(), &TimeZone::fixed(jiff::tz::offset(hours)));
        assert_eq!(branch("2027-01-03T23:00:00Z", 0), "policy/g/2026-W53");
        assert_eq!(branch("2027-01-03T23:00:00Z", 2), "policy/g/2027-W01");
        assert_eq!(branch("2025-12-29T00:00:00Z", 0), "policy/g/2026-W01");
    }
}
