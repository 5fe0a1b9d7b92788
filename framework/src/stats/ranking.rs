//! Ranks bots that played the same seeds, and plans a race among them.

use serde::{Deserialize, Serialize};

/// One bot's scores seed by seed, signed so that higher is better. None is a game that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeedScores(pub Vec<Option<f64>>);

impl SeedScores {
    pub fn mean(&self) -> Option<f64> {
        let finished = self.0.iter().flatten().count();
        (finished > 0).then(|| self.0.iter().flatten().sum::<f64>() / finished as f64)
    }

    /// It fails so often that more games, which may each run into the time limit, would be wasted.
    pub fn is_hopeless(&self) -> bool {
        let failures = self.0.iter().filter(|score| score.is_none()).count();
        failures >= 2 && 2 * failures > self.0.len()
    }
}

/// What to rank entrants by, given each one's scores and margins: the margins, if every finished game has one. They say more.
pub fn steering<'a>(entrants: impl Iterator<Item = [&'a SeedScores; 2]> + Clone) -> Vec<&'a SeedScores> {
    let finished = |figures: &SeedScores| figures.0.iter().flatten().count();
    let has_margins = entrants.clone().all(|[scores, margins]| finished(scores) == finished(margins));
    entrants.map(|[scores, margins]| if has_margins { margins } else { scores }).collect()
}

/// The positions of the entrants, best first: by games finished, and then by score.
///
/// Each score is taken relative to its seed's median, and one far outside the usual spread counts by its logarithm. So
/// the order is that of the means, except that one freak game cannot decide it.
pub fn rank(entrants: &[&SeedScores]) -> Vec<usize> {
    let (leads, usual) = leads(entrants);
    let totals: Vec<f64> = leads.iter().map(|leads| leads.iter().map(|lead| (lead / usual).asinh()).sum()).collect();
    let mut order: Vec<usize> = (0..entrants.len()).collect();
    order.sort_by(|&a, &b| leads[b].len().cmp(&leads[a].len()).then(totals[b].total_cmp(&totals[a])));
    order
}

/// Each entrant's mean lead, tempered as in [`rank`]. A game that it did not finish counts as the worst of all, or worse.
pub(super) fn merits(entrants: &[&SeedScores]) -> Vec<f64> {
    let ((leads, usual), seeds) = (leads(entrants), most_seeds(entrants).max(1));
    let worst = leads.iter().flatten().copied().fold(-usual, f64::min);
    let merit = |leads: &Vec<f64>| {
        let all = leads.iter().copied().chain(std::iter::repeat(worst)).take(seeds);
        usual * all.map(|lead| (lead / usual).asinh()).sum::<f64>() / seeds as f64
    };
    leads.iter().map(merit).collect()
}

fn most_seeds(entrants: &[&SeedScores]) -> usize {
    entrants.iter().map(|entrant| entrant.0.len()).max().unwrap_or(0)
}

/// How far each finished game is above its seed's median, and the size up to which such a lead is usual.
fn leads(entrants: &[&SeedScores]) -> (Vec<Vec<f64>>, f64) {
    let par = |seed: usize| quantile(entrants.iter().filter_map(|entrant| *entrant.0.get(seed)?).collect(), 0.5);
    let pars: Vec<f64> = (0..most_seeds(entrants)).map(par).collect();
    let leads =
        |entrant: &&SeedScores| entrant.0.iter().zip(&pars).filter_map(|(score, par)| Some((*score)? - par)).collect();
    let leads: Vec<Vec<f64>> = entrants.iter().map(leads).collect();
    let sizes = leads.iter().flatten().map(|lead| lead.abs()).filter(|&size| size > 0.0).collect();
    (leads, (2.0 * quantile(sizes, 0.75)).max(f64::MIN_POSITIVE))
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let at = values.len().saturating_sub(1) as f64 * share;
    let value = |index: f64| values.get(index as usize).copied().unwrap_or(0.0);
    value(at.floor()).midpoint(value(at.ceil()))
}

/// Successive halving: for each round, how many stay in, and how many seeds they have played by its end. The rounds
/// share `games` equally, though each plays at least one seed.
pub fn rounds(entrants: usize, winners: usize, games: usize) -> Vec<(usize, usize)> {
    let halve = |field: &usize| Some(field.div_ceil(2)).filter(|&half| half > winners.max(1));
    let fields: Vec<usize> = std::iter::successors(Some(entrants.max(1)), halve).collect();
    let mut seeds = 0;
    let round = |&field: &usize| {
        seeds += (games / fields.len() / field).max(1);
        (field, seeds)
    };
    fields.iter().map(round).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn order(rows: &[&[f64]]) -> Vec<usize> {
        let entrant =
            |row: &&[f64]| SeedScores(row.iter().map(|&score| Some(score).filter(|score| !score.is_nan())).collect());
        rank(&rows.iter().map(entrant).collect::<Vec<_>>().iter().collect::<Vec<_>>())
    }

    #[test]
    fn a_freak_game_does_not_outweigh_a_steady_lead_and_a_failure_ranks_last() {
        let (steady, mut lucky, mut crashing) = ([12.0; 12], [8.0; 12], [13.0; 12]);
        (lucky[0], crashing[3]) = (200.0, f64::NAN);
        assert_eq!(order(&[&crashing, &lucky, &[9.0; 12], &steady])[0], 3);
        assert_eq!(order(&[&crashing, &lucky, &steady, &[]])[2..], [0, 3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_bot_that_is_ahead_on_every_seed_ranks_ahead(scores in prop::collection::vec((-1e6..1e6, -1e6..1e6, 0.01..1e3), 1..20)) {
            let rows: [Vec<f64>; 3] = [0, 1, 2].map(|row| scores.iter().map(|&(other, low, lead)| [other, low, low + lead][row]).collect());
            let order = order(&[&rows[0], &rows[1], &rows[2]]);
            prop_assert!(order.iter().position(|&row| row == 2) < order.iter().position(|&row| row == 1));
        }

        #[test]
        fn a_race_keeps_to_its_games(entrants in 1..65usize, winners in 1..3usize, each in 7..100usize) {
            let plan = rounds(entrants, winners, entrants * each);
            let before = [0].into_iter().chain(plan.iter().map(|&(_, seeds)| seeds));
            let games: usize = plan.iter().zip(before).map(|(&(field, seeds), before)| field * (seeds - before)).sum();
            prop_assert!(games <= entrants * each && 2 * games >= entrants * each);
        }
    }
}
