//! The connection to one worker: a thread that writes to it, one that reads from it, and the games that wait for them.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::Shipment;
use super::command::{Started, WorkerCommand};
use super::protocol::{BUILD, Bytes, FileChanges, FileId, Lineup, MARK, Order, Reply, SessionOrder};
use crate::repo::Snapshot;
use crate::runner::{GameRequest, Outcome};
use crate::sandbox::Cancelled;
use crate::text;

const SILENCE: Duration = Duration::from_secs(30);
/// Enough to pull an image. A Slurm job may wait in its queue for any time.
const START: Duration = Duration::from_secs(120);
/// Hundreds of games may be waiting, so each looks up from that only seldom.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const PIECE_BYTES: u64 = 1 << 20;
/// Each holds a checkout on the worker. A session keeps two for each slot, and this many more.
const SPARE_BOTS: usize = 8;

#[derive(Clone)]
pub enum LinkState {
    Starting,
    Ready { slots: usize },
    Lost(String),
}

/// Dropping it ends the worker.
pub struct Link {
    shared: Arc<Mutex<Shared>>,
    may_queue: bool,
    _keep_alive: Sender<()>,
}

struct Shared {
    state: LinkState,
    heard_at: Instant,
    /// None once the worker is lost, which closes its input.
    outbox: Option<Sender<Outgoing>>,
    sessions: HashMap<u64, Session>,
    games_sent: u64,
    waiting: HashMap<u64, Sender<Outcome>>,
}

struct Session {
    shipment: Arc<Shipment>,
    /// The bots that the worker knows, the latest used first.
    bots: VecDeque<String>,
}

enum Outgoing {
    Order(Order),
    Files(Arc<Shipment>, Vec<FileId>),
}

impl Link {
    pub fn open(command: &WorkerCommand) -> Result<Self> {
        let Started { input, output, errors, keep_alive } = command.start()?;
        let ((outbox, outgoing), (sessions, waiting)) = (mpsc::channel(), Default::default());
        let (state, heard_at, outbox) = (LinkState::Starting, Instant::now(), Some(outbox));
        let shared = Arc::new(Mutex::new(Shared { state, heard_at, outbox, sessions, games_sent: 0, waiting }));
        let (for_reader, for_writer) = (shared.clone(), shared.clone());
        std::thread::Builder::new().spawn(move || {
            let why = read_replies(output, &for_reader).unwrap_or_else(|| last_words(&errors));
            for_reader.lock().lose(why);
        })?;
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = write_orders(input, outgoing) {
                for_writer.lock().lose(format!("{error:#}"));
            }
        })?;
        Ok(Self { shared, may_queue: command.is_slurm(), _keep_alive: keep_alive })
    }

    pub fn state(&self) -> LinkState {
        let mut shared = self.shared.lock();
        let patience = match shared.state {
            LinkState::Starting if self.may_queue => Duration::MAX,
            LinkState::Starting => START,
            _ => SILENCE,
        };
        if shared.heard_at.elapsed() > patience {
            shared.lose(format!("it was silent for {}", humantime::format_duration(patience)));
        }
        shared.state.clone()
    }

    /// Gives it up. Its games end as lost.
    pub fn close(&self, why: &str) {
        self.shared.lock().lose(why.to_owned());
    }

    /// Plays one game. `bots` has every snapshot that `lineup` names. The only error is that it was called off.
    pub fn play(
        &self,
        shipment: &Arc<Shipment>,
        (lineup, bots): (Lineup, &[&Snapshot]),
        request: &GameRequest,
        cancel: Option<&AtomicBool>,
    ) -> Result<Outcome, Cancelled> {
        let (session, (answer, answered)) = (shipment.session, mpsc::channel());
        let input = request.input.as_deref().and_then(|path| path.strip_prefix(&shipment.root).ok()).map(Into::into);
        let (lineup, request) = (Box::new(lineup), Box::new(GameRequest { input, ..request.clone() }));
        let mut shared = self.shared.lock();
        shared.games_sent += 1;
        let game = shared.games_sent;
        if shared.outbox.is_some() {
            shared.introduce(shipment, bots);
            shared.waiting.insert(game, answer);
            shared.send_in(session, SessionOrder::Play { game, lineup, request });
        }
        drop(shared);
        loop {
            if let LinkState::Lost(why) = self.state() {
                return Ok(Outcome::Lost(why));
            }
            match answered.recv_timeout(LOOK_INTERVAL) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) if Cancelled::check(cancel).is_err() => {
                    self.shared.lock().send_in(session, SessionOrder::Cancel { game });
                    return Err(Cancelled);
                }
                Err(_) => {}
            }
        }
    }

    /// Frees what the worker holds for a bot that will not play again.
    pub fn forget(&self, shipment: &Shipment, bot: &str) {
        let mut shared = self.shared.lock();
        let known = shared.sessions.get_mut(&shipment.session).map(|session| &mut session.bots);
        if let Some(bot) = known.and_then(|bots| bots.remove(bots.iter().position(|known| known == bot)?)) {
            shared.send_in(shipment.session, SessionOrder::Forget { bot });
        }
    }

    pub fn end_session(&self, shipment: &Shipment) {
        let mut shared = self.shared.lock();
        if shared.sessions.remove(&shipment.session).is_some() {
            shared.send(Outgoing::Order(Order::Close { session: shipment.session }));
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close("it was no longer needed");
    }
}

impl Shared {
    /// The first reason stands.
    fn lose(&mut self, why: String) {
        if self.outbox.take().is_some() {
            self.state = LinkState::Lost(why);
            self.waiting.clear();
            self.sessions.clear();
        }
    }

    fn send(&self, outgoing: Outgoing) {
        // If the writer has ended, so has the worker, and the reader will say why.
        let _ = self.outbox.as_ref().map(|outbox| outbox.send(outgoing));
    }

    fn send_in(&self, session: u64, order: SessionOrder) {
        self.send(Outgoing::Order(Order::In { session, order }));
    }

    /// Tells the worker of the session and of the bots, unless it knows them.
    fn introduce(&mut self, shipment: &Arc<Shipment>, bots: &[&Snapshot]) {
        let session = shipment.session;
        let mut known = self.sessions.remove(&session).unwrap_or_else(|| {
            self.send(Outgoing::Order(Order::Open { session, terms: Box::new(shipment.terms.clone()) }));
            Session { shipment: shipment.clone(), bots: VecDeque::new() }
        });
        for bot in bots {
            match known.bots.iter().position(|id| *id == bot.id) {
                Some(place) => drop(known.bots.remove(place)),
                None => self.send_in(session, SessionOrder::Define(FileChanges::between(Some(&shipment.base), bot))),
            }
            known.bots.push_front(bot.id.clone());
        }
        let slots = if let LinkState::Ready { slots } = self.state { slots } else { 0 };
        for bot in known.bots.split_off(known.bots.len().min(2 * slots + SPARE_BOTS)) {
            self.send_in(session, SessionOrder::Forget { bot });
        }
        self.sessions.insert(session, known);
    }
}

/// Reads until the worker's output ends. Gives a reason if it stopped before that.
fn read_replies(output: ChildStdout, shared: &Mutex<Shared>) -> Option<String> {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let Some((_, reply)) = line.split_once(MARK) else { continue };
        let Ok(reply) = serde_json::from_str(reply) else {
            return Some("its answer was cut short or garbled; its command must not ask for a terminal".to_owned());
        };
        let mut shared = shared.lock();
        shared.heard_at = Instant::now();
        match reply {
            Reply::Hello { build, .. } if build != BUILD => {
                let build = text::one_line(&build, 40);
                return Some(format!("it is version {build}, and this is {BUILD}; install the same one there"));
            }
            Reply::Hello { slots, .. } if shared.outbox.is_some() => shared.state = LinkState::Ready { slots },
            Reply::Hello { .. } | Reply::Alive => {}
            Reply::Want { session, files } => {
                if let Some(known) = shared.sessions.get(&session) {
                    shared.send(Outgoing::Files(known.shipment.clone(), files));
                }
            }
            Reply::Done { game, outcome } => {
                if let Some(waiting) = shared.waiting.remove(&game) {
                    let _ = waiting.send(outcome);
                }
            }
        }
    }
    None
}

/// An error is this machine's. If the worker has ended, the reader will say why.
fn write_orders(mut input: ChildStdin, outgoing: Receiver<Outgoing>) -> Result<()> {
    let mut write =
        |order: &Order| anyhow::Ok(input.write_all((serde_json::to_string(order)? + "\n").as_bytes()).is_ok());
    for message in outgoing {
        match message {
            Outgoing::Order(order) => drop(write(&order)?),
            Outgoing::Files(shipment, files) => {
                for id in files {
                    let mut content = shipment.open(id.0)?;
                    loop {
                        let mut piece = Vec::new();
                        content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
                        if !write(&Order::File { id, piece: Bytes::of(&piece) })? || piece.is_empty() {
                            break;
                        }
                    }
                }
            }
        }
    }
    Ok(())
}

fn last_words(mut errors: &File) -> String {
    let mut said = Vec::new();
    let _ = errors.rewind().and_then(|()| errors.take(1 << 20).read_to_end(&mut said));
    let said = text::last_words(&String::from_utf8_lossy(&said));
    if said.is_empty() { "its command ended".to_owned() } else { format!("its command ended, after saying: {said}") }
}
