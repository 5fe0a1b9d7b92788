//! Plays several bots on shared seeds, dropping the worse half after each round. It picks; only a trial judges.

use std::ops::{ControlFlow, Range};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;

use super::{Arena, Player};
use crate::checkout::Checkout;
use crate::stats::{SeedScores, rank, rounds, steering};
use crate::store::Journal;

pub struct Race<'a> {
    pub arena: &'a Arena<'a>,
    pub journal: &'a Journal,
    pub places: usize,
    pub winners: usize,
    /// The most seeds to play, over all entrants.
    pub budget: usize,
}

pub struct Entrant {
    pub place: usize,
    pub scores: SeedScores,
    margins: SeedScores,
}

/// An entrant's idle players, kept between rounds because a stream can be slow to start.
type PlayerPool<'a> = Mutex<Vec<Player<'a>>>;

impl Race<'_> {
    /// `enter` fills each place in turn, or leaves it empty. Meanwhile those before it play their first round, so a
    /// model's thinking and the games overlap. The winner comes first.
    pub fn run(
        &self,
        seeds: impl Iterator<Item = u32>,
        mut enter: impl FnMut(usize) -> Result<Option<Arc<Checkout>>>,
    ) -> Result<Vec<Entrant>> {
        let plan = rounds(self.places, self.winners, self.budget);
        let seeds: Vec<u32> = seeds.take(plan.last().map_or(0, |&(_, seeds)| seeds)).collect();
        let checkouts: Vec<OnceLock<Arc<Checkout>>> = (0..self.places).map(|_| OnceLock::new()).collect();
        let pools: Vec<PlayerPool> = (0..self.places).map(|_| PlayerPool::default()).collect();
        let conditions = self.arena.conditions();
        let play = |place: usize, range: Range<usize>, cancel: &AtomicBool| {
            let (checkout, pool) = (checkouts[place].wait(), &pools[place]);
            let mut player = pool.lock().pop().unwrap_or_else(|| Player::new(self.arena, checkout).cheaply());
            let (mut scores, mut margins) = <(SeedScores, SeedScores)>::default();
            for &seed in &seeds[range] {
                let key = format!("race {conditions} {} {seed} with its margin", checkout.snapshot.id);
                let play = || player.settle_unless_down(seed, cancel).map(|result| (result.tally.score, result.margin));
                let (score, margin) =
                    if scores.is_hopeless() { (None, None) } else { self.journal.once(&key, play)? };
                scores.0.push(score.map(|score| self.arena.game.transform().merit(score)));
                margins.0.push(margin);
            }
            pool.lock().push(player);
            anyhow::Ok(Entrant { place, scores, margins })
        };

        let (cancel, mut played) = (AtomicBool::new(false), plan[0].1);
        let mut entrants = std::thread::scope(|scope| {
            let mut playing = Vec::new();
            for (place, slot) in checkouts.iter().enumerate() {
                if let Some(checkout) = enter(place).inspect_err(|_| cancel.store(true, Ordering::Relaxed))? {
                    slot.get_or_init(|| checkout);
                    let (play, cancel) = (&play, &cancel);
                    playing.push(scope.spawn(move || play(place, 0..played, cancel)));
                }
            }
            let joined = playing.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            joined.collect::<Result<Vec<_>>>()
        })?;

        let mut staying = entrants.len();
        sort(&mut entrants);
        for &(room, until) in &plan[1..] {
            staying = entrants[..staying.min(room)].iter().take_while(|entrant| !entrant.scores.is_hopeless()).count();
            entrants[staying..].iter().for_each(|out| pools[out.place].lock().clear());
            if staying < 2 {
                break;
            }
            self.arena.reporter.step(format_args!("racing: {staying} of {} are left", entrants.len()));
            // With few left, each one's seeds are shared out, so that no core is idle.
            let length = (until - played).div_ceil(self.arena.slots());
            let stretches = (played..until).step_by(length).map(|start| start..until.min(start + length));
            let tasks: Vec<_> = stretches
                .flat_map(|stretch| entrants[..staying].iter().map(move |entrant| (entrant.place, stretch.clone())))
                .collect();
            let read = |stretch: Entrant| {
                let owner = entrants.iter_mut().filter(|entrant| entrant.place == stretch.place);
                for entrant in owner {
                    entrant.scores.0.extend(&stretch.scores.0);
                    entrant.margins.0.extend(&stretch.margins.0);
                }
                Ok(ControlFlow::<()>::Continue(()))
            };
            let work = |(): &mut (), task: usize, cancel: &_| play(tasks[task].0, tasks[task].1.clone(), cancel);
            self.arena.in_order(tasks.len(), || (), work, read)?;
            played = until;
            sort(&mut entrants[..staying]);
        }
        Ok(entrants)
    }
}

fn sort(entrants: &mut [Entrant]) {
    let order = rank(&steering(entrants.iter().map(|entrant| [&entrant.scores, &entrant.margins])));
    let places: Vec<usize> = order.into_iter().map(|index| entrants[index].place).collect();
    entrants.sort_by_key(|entrant| places.iter().position(|&place| place == entrant.place));
}
