//! The machines that play games, and which of them gets the next one. Turns are given out in order, so in a daemon no bot
//! can crowd out the others.

mod member;
mod report;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::{Condvar, Mutex};

use self::member::Member;
use super::remote::{Link, WorkerCommand};
use super::{GameResult, Outcome, Played};
use crate::config::{RunnerConfig, SLURM, THIS_MACHINE};
use crate::domain::{Fault, WorkerStatus};
use crate::sandbox::Cancelled;
use crate::store::Reporter;

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// How long work waits to hear how many cores its workers have. One that takes longer joins in when it is ready.
const ROLL_CALL: Duration = Duration::from_secs(5);
const QUIET_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MachineId(usize);

const HERE: MachineId = MachineId(0);

/// Where a game is to be played. A wish about a worker lapses where it cannot be met.
#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    Here,
    /// Anywhere, but rather where it has played before.
    Near(Option<MachineId>),
    On(MachineId),
    NotOn(MachineId),
}

pub struct Fleet {
    pub config: RunnerConfig,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// This machine comes first, even if it plays nothing.
    members: Vec<Member>,
    /// Each game that has no slot yet, with its ticket, oldest first.
    waiting: Vec<(u64, Wish)>,
    tickets: u64,
    tended: Option<Instant>,
}

/// The right to play one game on one machine, until it is dropped.
pub struct Slot<'a> {
    fleet: &'a Fleet,
    pub machine: MachineId,
    /// None on this machine.
    pub link: Option<Arc<Link>>,
}

impl Fleet {
    /// No worker is started until there is a game to play. None of them gets the variables named in `secrets`.
    pub fn new(config: &RunnerConfig, secrets: &[&str]) -> Self {
        let mut members = vec![Member::new(THIS_MACHINE, None, config.jobs)];
        for line in &config.workers {
            let secrets = secrets.iter().map(|&name| name.to_owned()).collect();
            members.push(Member::new(line, Some(WorkerCommand::Shell { line: line.clone(), secrets }), 0));
        }
        if let Some(slurm) = &config.slurm {
            members.extend(
                (0..slurm.jobs).map(|_| Member::new(SLURM, Some(WorkerCommand::Slurm(slurm.options.clone())), 0)),
            );
        }
        let state = State { members, waiting: Vec::new(), tickets: 0, tended: None };
        Self { config: config.clone(), state: Mutex::new(state), changed: Condvar::new() }
    }

    /// How many games can be played at once.
    pub fn slots(&self) -> usize {
        self.count(|member| member.slots)
    }

    /// How many games it takes at once, with those that wait on a worker.
    pub fn room(&self) -> usize {
        self.count(Member::room)
    }

    fn count(&self, of: impl Fn(&Member) -> usize) -> usize {
        let mut state = self.state.lock();
        let is_awaited = |member: &Member| {
            let is_new = member.setbacks == 0 && member.started.is_some_and(|started| started.elapsed() < ROLL_CALL);
            member.is_starting() && is_new && !member.is_slurm()
        };
        state.tend();
        while state.members.iter().any(is_awaited) {
            self.changed.wait_for(&mut state, LOOK_INTERVAL);
            state.tend();
        }
        // A Slurm job is asked for only once a game waits for it.
        state.members.iter().map(|member| if member.is_slurm() { 1 } else { of(member) }).sum::<usize>().max(1)
    }

    /// Waits for a slot. It is a fault if no machine is left to wait for.
    pub fn take(&self, wish: Wish, cancel: Option<&AtomicBool>, reporter: &Reporter) -> Result<Slot<'_>> {
        let (mut state, mut announced) = (self.state.lock(), Instant::now());
        state.tickets += 1;
        let ticket = state.tickets;
        state.waiting.push((ticket, wish));
        let chosen = loop {
            state.tend();
            if let Some(machine) = state.choose(ticket, wish) {
                break Ok(machine);
            } else if let Err(error) = Cancelled::check(cancel).map_err(Into::into).and_then(|()| state.check_hope()) {
                break Err(error);
            }
            if state.members.iter().all(|member| member.slots == 0) {
                reporter.beat();
                if state.waiting[0].0 == ticket && announced.elapsed() > QUIET_WAIT {
                    announced = Instant::now();
                    reporter.step(if self.config.slurm.is_some() {
                        "waiting in Slurm's queue"
                    } else {
                        "waiting for a worker"
                    });
                }
            }
            self.changed.wait_for(&mut state, 5 * LOOK_INTERVAL);
        };
        state.waiting.retain(|&(other, _)| other != ticket);
        self.changed.notify_all();
        let machine: MachineId = chosen?;
        let member = &mut state.members[machine.0];
        member.meter.begin_game();
        Ok(Slot { fleet: self, machine, link: member.link.clone() })
    }

    /// Where to play a game again that failed on `machine`, before it counts. None if that was here, or there is nowhere else.
    pub fn second_opinion(&self, machine: MachineId) -> Option<Wish> {
        let state = self.state.lock();
        // Workers are often alike, and so lack the same things. But a few cores cannot check the failures of hundreds.
        let queued_here = state.waiting.iter().filter(|(_, wish)| *wish == Wish::Here).count();
        let wish = if queued_here < 4 * state.members[HERE.0].slots { Wish::Here } else { Wish::NotOn(machine) };
        (machine != HERE && state.has_other_than(machine)).then_some(wish)
    }

    /// Holds it against a worker that it could not play a game, through no fault of the bot.
    pub fn strike(&self, machine: MachineId, why: String) {
        self.state.lock().members[machine.0].strike(why);
    }

    /// Each entry of `runner.workers`, once they have all started or failed to.
    pub fn workers(&self) -> Vec<MachineId> {
        let mut state = self.state.lock();
        state.tend();
        while state.members.iter().any(|member| member.is_starting() && member.setbacks == 0 && !member.is_slurm()) {
            self.changed.wait_for(&mut state, LOOK_INTERVAL);
            state.tend();
        }
        (1..=self.config.workers.len()).map(MachineId).collect()
    }

    pub fn links(&self) -> Vec<Arc<Link>> {
        self.state.lock().members.iter().filter_map(|member| member.link.clone()).collect()
    }

    /// Gives Slurm back the jobs that are not playing. Later games ask for new ones.
    pub fn release(&self) {
        let mut state = self.state.lock();
        if state.waiting.is_empty() {
            for member in state.members.iter_mut().filter(|member| member.is_slurm() && member.meter.playing == 0) {
                (member.link, member.slots) = (None, 0);
            }
        }
    }

    pub fn report(&self) -> Vec<WorkerStatus> {
        let mut state = self.state.lock();
        state.members.iter_mut().for_each(Member::refresh);
        report::warn_of_weak(&mut state.members);
        report::describe(&state.members)
    }
}

impl State {
    /// Notes the workers that have started or been lost, and starts those that are due.
    fn tend(&mut self) {
        if self.members.len() == 1 || self.tended.is_some_and(|tended| tended.elapsed() < LOOK_INTERVAL) {
            return;
        }
        self.tended = Some(Instant::now());
        self.members.iter_mut().for_each(Member::refresh);
        let is_spare = |member: &&Member| member.is_slurm() && member.link.is_some() && member.meter.playing == 0;
        let mut jobs_wanted = self.waiting.len().saturating_sub(self.members.iter().filter(is_spare).count());
        for member in self.members.iter_mut().filter(|member| member.may_start()) {
            if !member.is_slurm() || jobs_wanted > 0 {
                jobs_wanted -= usize::from(member.is_slurm());
                member.start();
            }
        }
    }

    /// The machine for this game, if one has room that no earlier game could use.
    fn choose(&self, ticket: u64, wish: Wish) -> Option<MachineId> {
        let earlier = || self.waiting.iter().take_while(|(other, _)| *other != ticket);
        let is_open = |&machine: &MachineId| {
            let member = &self.members[machine.0];
            let free = member.room().saturating_sub(member.meter.playing);
            let mut rivals = earlier().filter(|(_, wish)| self.suits(machine, *wish));
            free > 0 && self.suits(machine, wish) && rivals.nth(free - 1).is_none()
        };
        let load = |machine: &MachineId| {
            let member = &self.members[machine.0];
            member.meter.playing as f64 / member.slots as f64
        };
        let familiar = if let Wish::Near(machine) = wish { machine.filter(is_open) } else { None };
        familiar.or_else(|| {
            (0..self.members.len()).map(MachineId).filter(is_open).min_by(|a, b| load(a).total_cmp(&load(b)))
        })
    }

    fn suits(&self, machine: MachineId, wish: Wish) -> bool {
        match wish {
            Wish::Here => machine == HERE,
            Wish::Near(_) => true,
            Wish::On(wanted) => machine == wanted || self.members[wanted.0].slots == 0,
            Wish::NotOn(avoided) => machine != avoided || !self.has_other_than(avoided),
        }
    }

    fn has_other_than(&self, machine: MachineId) -> bool {
        self.members.iter().enumerate().any(|(index, member)| index != machine.0 && member.slots > 0)
    }

    fn check_hope(&self) -> Result<()> {
        if !self.members.iter().all(Member::is_hopeless) {
            return Ok(());
        }
        let words = |worker: WorkerStatus| format!("`{}`: {}", worker.name, worker.problem.unwrap_or_default());
        let all: Vec<String> = report::describe(&self.members).into_iter().map(words).collect();
        let keys = if self.members.iter().any(Member::is_slurm) { "runner.srun_options" } else { "runner.workers" };
        bail!(Fault::Transient(format!("no worker can play; check `{keys}`. {}", all.join("; "))))
    }
}

impl Slot<'_> {
    pub fn finish(self, outcome: &Outcome) {
        let member = &mut self.fleet.state.lock().members[self.machine.0];
        match outcome {
            Outcome::Played(GameResult { played: Played::Scored { .. }, seconds, .. }) => member.note_score(*seconds),
            Outcome::Refused(why) => member.strike(why.clone()),
            Outcome::Lost(_) => member.refresh(),
            _ => {}
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.fleet.state.lock().members[self.machine.0].meter.end_game();
        self.fleet.changed.notify_all();
    }
}
