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
    let quickest = quickest_pace(members);
    let problem = |member: &Member| member.problem.clone().or(weakness(member, quickest));
    let status = |group: &[Member]| WorkerStatus {
        name: group[0].name.clone(),
        slots: group.iter().map(|member| member.meter.most_slots).sum(),
        games: group.iter().map(|member| member.meter.games).sum(),
        games_per_hour: group.iter().map(|member| member.meter.games_an_hour()).sum::<f64>().round(),
        problem: group.iter().find_map(problem).map(|words| text::one_line(&words, 500)),
    };
    let groups = members.chunk_by(|one, other| one.is_slurm() && other.is_slurm());
    groups.filter(|group| group[0].command.is_some() || group[0].slots > 0).map(status).collect()
}

/// Names each worker that plays badly, once.
pub(super) fn warn_of_weak(members: &mut [Member]) {
    let quickest = quickest_pace(members);
    for member in members.iter_mut().filter(|member| member.command.is_some() && member.problem.is_none()) {
        if let Some(weakness) = weakness(member, quickest).filter(|_| !member.was_named_as_weak) {
            tracing::warn!("{}: {weakness}", member.title());
            member.was_named_as_weak = true;
        }
    }
}

fn pace(member: &Member) -> Option<f64> {
    member.meter.seconds_a_game().filter(|_| member.meter.games >= TELLING_GAMES)
}

fn quickest_pace(members: &[Member]) -> f64 {
    members.iter().filter_map(pace).fold(f64::INFINITY, f64::min)
}

fn weakness(member: &Member, quickest: f64) -> Option<String> {
    let meter = &member.meter;
    if meter.spoilt > 1 && 10 * meter.spoilt > meter.games {
        return Some(format!("{} games failed only there; last, {}", meter.spoilt, meter.last_spoilt));
    }
    // Very quick games are mostly their streams' starts.
    let ratio = pace(member).filter(|&seconds| seconds > 0.1)? / quickest;
    (ratio > SLOW).then(|| format!("it is slow: its games take {ratio:.0} times as long as on the quickest machine"))
}
