//! What a person is told of each machine.

use super::member::Member;
use crate::domain::WorkerStatus;
use crate::text;

/// A machine whose games take this many times as long as the quickest's is named as slow.
const SLOW: f64 = 3.0;
/// Fewer games say little of a machine.
const TELLING_GAMES: u64 = 4;

/// Slurm's jobs come and go, so they are one entry.
pub(super) fn describe(members: &[Member]) -> Vec<WorkerStatus> {
    let pace = |member: &Member| member.meter.seconds_a_game().filter(|_| member.meter.games >= TELLING_GAMES);
    let quickest = members.iter().filter_map(pace).fold(f64::INFINITY, f64::min);
    let problem = |member: &Member| {
        let (meter, ratio) = (&member.meter, pace(member).map_or(0.0, |seconds| seconds / quickest));
        let spoilt = (meter.spoilt > 1 && 10 * meter.spoilt > meter.games)
            .then(|| format!("{} games failed only there; last, {}", meter.spoilt, meter.last_spoilt));
        let slow = (ratio > SLOW)
            .then(|| format!("it is slow: its games take {:.0} times as long as on the quickest machine", ratio));
        member.problem.clone().or(spoilt).or(slow).map(|words| text::one_line(&words, 500))
    };
    let status = |group: &[Member]| WorkerStatus {
        name: group[0].name.clone(),
        slots: group.iter().map(|member| member.meter.most_slots).sum(),
        games: group.iter().map(|member| member.meter.games).sum(),
        games_per_hour: group.iter().map(|member| member.meter.games_an_hour()).sum::<f64>().round(),
        problem: group.iter().find_map(problem),
    };
    let groups = members.chunk_by(|one, other| one.is_slurm() && other.is_slurm());
    groups.filter(|group| group[0].command.is_some() || group[0].slots > 0).map(status).collect()
}
