//! One machine of the fleet: whether it can play, how often it has let us down, and how much it has played.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::runner::remote::{Link, LinkState, WorkerCommand};

const LONGEST_REST: Duration = Duration::from_mins(5);
/// Games in a row that only this worker could not play, until it is set aside.
const MOST_STRIKES: usize = 3;
/// Starts in a row that came to nothing, until no game waits for another.
const MOST_SETBACKS: u32 = 3;
/// A worker's next games wait on it, so that no core idles while an answer travels. Beside longer games that gains nothing.
const QUICK_GAME_SECONDS: f64 = 10.0;

#[derive(Default)]
pub(super) struct Member {
    pub name: String,
    /// None for this machine.
    pub command: Option<WorkerCommand>,
    pub link: Option<Arc<Link>>,
    /// How many games it can play at once just now.
    pub slots: usize,
    /// When it was last started.
    pub started: Option<Instant>,
    pub setbacks: u32,
    rests_until: Option<Instant>,
    strikes: usize,
    /// Why it was last set aside, until it finishes a game.
    pub problem: Option<String>,
    pub was_named_as_weak: bool,
    pub meter: Meter,
}

#[derive(Default)]
pub(super) struct Meter {
    pub playing: usize,
    pub most_slots: usize,
    pub games: u64,
    /// The sum of those games' own times.
    pub game_seconds: f64,
    /// Games that it failed and another machine finished, and what the last one said.
    pub spoilt: u64,
    pub last_spoilt: String,
    busy: Duration,
    busy_since: Option<Instant>,
}

impl Member {
    pub fn new(name: &str, command: Option<WorkerCommand>, slots: usize) -> Self {
        let meter = Meter { most_slots: slots, ..Meter::default() };
        Self { name: name.to_owned(), command, slots, meter, ..Self::default() }
    }

    pub fn is_slurm(&self) -> bool {
        self.command.as_ref().is_some_and(WorkerCommand::is_slurm)
    }

    pub fn title(&self) -> String {
        if self.is_slurm() { "a Slurm job".to_owned() } else { format!("the worker `{}`", self.name) }
    }

    pub fn is_starting(&self) -> bool {
        self.link.is_some() && self.slots == 0
    }

    pub fn may_start(&self) -> bool {
        self.command.is_some() && self.link.is_none() && self.rests_until.is_none_or(|end| Instant::now() >= end)
    }

    pub fn is_hopeless(&self) -> bool {
        self.slots == 0 && self.link.is_none() && (self.command.is_none() || self.setbacks >= MOST_SETBACKS)
    }

    /// How many games it may be given at once.
    pub fn room(&self) -> usize {
        let is_quick = self.meter.seconds_a_game().is_none_or(|seconds| seconds < QUICK_GAME_SECONDS);
        if self.command.is_some() && !self.is_slurm() && is_quick { 2 * self.slots } else { self.slots }
    }

    pub fn start(&mut self) {
        self.started = Some(Instant::now());
        match self.command.as_ref().map(Link::open).transpose() {
            Ok(link) => self.link = link.map(Arc::new),
            Err(error) => self.set_aside(format!("{error:#}")),
        }
    }

    /// Catches up with its link.
    pub fn refresh(&mut self) {
        match self.link.as_ref().map(|link| link.state()) {
            Some(LinkState::Ready { slots }) => (self.slots, self.meter.most_slots) = (slots, slots),
            Some(LinkState::Lost(why)) => self.set_aside(why),
            Some(LinkState::Starting) | None => {}
        }
    }

    pub fn note_score(&mut self, seconds: f64) {
        (self.meter.games, self.meter.game_seconds) = (self.meter.games + 1, self.meter.game_seconds + seconds);
        if self.slots > 0 {
            (self.strikes, self.setbacks, self.problem) = (0, 0, None);
        }
    }

    pub fn strike(&mut self, why: String) {
        (self.meter.spoilt, self.meter.last_spoilt) = (self.meter.spoilt + 1, why.clone());
        self.strikes += usize::from(self.slots > 0);
        if self.strikes >= MOST_STRIKES {
            self.set_aside(why);
        }
    }

    fn set_aside(&mut self, why: String) {
        self.link.take().inspect(|link| link.close(&why));
        if self.problem.as_ref() != Some(&why) {
            let what = if self.slots > 0 && self.strikes < MOST_STRIKES { "was lost" } else { "cannot play" };
            tracing::warn!("{} {what}: {why}", self.title());
        }
        self.rests_until = Some(Instant::now() + Duration::from_secs(1 << self.setbacks.min(16)).min(LONGEST_REST));
        (self.slots, self.strikes, self.setbacks, self.problem) = (0, 0, self.setbacks + 1, Some(why));
    }
}

impl Meter {
    pub fn begin_game(&mut self) {
        self.playing += 1;
        self.busy_since.get_or_insert_with(Instant::now);
    }

    pub fn end_game(&mut self) {
        self.playing -= 1;
        if self.playing == 0 {
            self.busy += self.busy_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        }
    }

    pub fn seconds_a_game(&self) -> Option<f64> {
        (self.games > 0).then(|| self.game_seconds / self.games as f64)
    }

    /// Over the time in which it had any game to play.
    pub fn games_an_hour(&self) -> f64 {
        let busy = self.busy + self.busy_since.map_or(Duration::ZERO, |since| since.elapsed());
        if self.games == 0 { 0.0 } else { self.games as f64 * 3600.0 / busy.as_secs_f64() }
    }
}
