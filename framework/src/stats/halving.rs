//! A race against a pace-setter: a wide field plays a few seeds, and the best third of it goes on to three times as many.

use std::ops::Range;

use super::{Moments, SeedScores, rank};

const KEPT_ONE_IN: usize = 3;
/// A leader that is this many standard errors behind the pace-setter is not worth another round.
const HOPELESS_ERRORS: f64 = 1.0;
/// Fewer differences say little about their own spread.
const SEEDS_TO_GIVE_UP: usize = 9;

#[derive(Clone)]
pub struct RaceResult {
    /// The entrants' numbers, from 1, the winner first.
    pub order: Vec<usize>,
    /// By number. The pace-setter is 0, and has played as many seeds as the winner.
    pub scores: Vec<SeedScores>,
}

impl RaceResult {
    /// An entrant's lead over the pace-setter, on the seeds that both finished.
    pub fn lead(&self, entrant: usize) -> Moments {
        let pairs = self.scores[entrant].0.iter().zip(&self.scores[0].0);
        pairs.filter_map(|(ours, theirs)| Some((*ours)? - (*theirs)?)).collect()
    }

    /// Whether an entrant is ahead by more than this many standard errors, with no more failures.
    pub fn is_ahead(&self, entrant: usize, errors: f64) -> bool {
        let seeds = self.scores[entrant].0.len();
        let finished = |side: usize| self.scores[side].0.iter().take(seeds).flatten().count();
        let lead = self.lead(entrant);
        let margin = if lead.count() > 1 { errors * lead.standard_error() } else { 0.0 };
        finished(entrant) > finished(0) || (finished(entrant) == finished(0) && lead.mean() > margin)
    }
}

/// Each round's field, and the seeds that it has played by its end, as a multiple of the first round's.
fn rounds(entrants: usize) -> Vec<(usize, usize)> {
    let next =
        |&(field, seeds): &(usize, usize)| (field > 1).then(|| (field.div_ceil(KEPT_ONE_IN), seeds * KEPT_ONE_IN));
    std::iter::successors(Some((entrants, 1)), next).collect()
}

/// The most seeds that a race plays, the pace-setter's included, for each seed of its first round.
pub fn race_cost(entrants: usize) -> usize {
    let (rounds, mut before) = (rounds(entrants), 0);
    rounds.iter().map(|&(field, seeds)| (field + 1) * (seeds - std::mem::replace(&mut before, seeds))).sum()
}

/// `play` gets some entrants' numbers and a range of seeds, and returns their scores. With None, the race ends as it stands.
pub fn race<E>(
    entrants: usize,
    first_seeds: usize,
    mut play: impl FnMut(&[usize], Range<usize>) -> Result<Option<Vec<SeedScores>>, E>,
) -> Result<RaceResult, E> {
    let mut result = RaceResult { order: (1..=entrants).collect(), scores: vec![SeedScores::default(); entrants + 1] };
    let mut played = 0;
    for (field, seeds) in rounds(entrants) {
        let RaceResult { order, scores } = &mut result;
        let can_go_on =
            |&&entrant: &&usize| played == 0 || !(scores[entrant].0.is_empty() || scores[entrant].is_hopeless());
        let field = order[..field].iter().take_while(can_go_on).count();
        let running: Vec<usize> = [0].into_iter().chain(order[..field].iter().copied()).collect();
        let Some(round) = (if field == 0 { None } else { play(&running, played..seeds * first_seeds)? }) else { break };
        running.iter().zip(round).for_each(|(&entrant, more)| scores[entrant].0.extend(more.0));
        let places = rank(&running[1..].iter().map(|&entrant| &scores[entrant]).collect::<Vec<_>>());
        places.into_iter().zip(order.iter_mut()).for_each(|(place, slot)| *slot = running[place + 1]);
        played = seeds * first_seeds;
        let lead = result.lead(result.order[0]);
        if lead.count() >= SEEDS_TO_GIVE_UP && lead.mean() < -HOPELESS_ERRORS * lead.standard_error() {
            break;
        }
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn without_luck_the_best_wins_within_the_cost(worth in prop::collection::vec(-1e3..1e3f64, 2..60), first in 1..4usize) {
            let (entrants, mut games) = (worth.len() - 1, 0);
            let Ok(result) = race::<Infallible>(entrants, first, |running, seeds| {
                games += running.len() * seeds.len();
                Ok(Some(running.iter().map(|&entrant| SeedScores(vec![Some(worth[entrant]); seeds.len()])).collect()))
            });
            let winner = result.order[0];
            prop_assert!(worth[1..].iter().all(|&other| other <= worth[winner]));
            prop_assert_eq!(result.is_ahead(winner, 1.0), worth[winner] > worth[0]);
            prop_assert!(games <= first * race_cost(entrants));
        }
    }
}
