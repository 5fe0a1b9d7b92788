//! Signs of life from each game's worker, taken from the `tracing` events that its work emits anyway.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

static PULSES: Mutex<BTreeMap<String, Pulse>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub struct Pulse {
    heard: Instant,
    /// Its latest words, while it is in a cycle.
    pub activity: Option<String>,
    /// It is waiting for another command or a rate limit, which may rightly take any time.
    is_patient: bool,
    pub failures: u32,
    pub longest_step: Duration,
}

impl Pulse {
    pub fn silence(&self) -> Duration {
        if self.is_patient { Duration::ZERO } else { self.heard.elapsed() }
    }
}

/// A worker calls this between cycles.
pub fn beat(game: &str, failures: u32, longest_step: Duration) {
    pulses().insert(
        game.to_owned(),
        Pulse { heard: Instant::now(), activity: None, is_patient: false, failures, longest_step },
    );
}

/// None where this process has no worker for the game.
pub fn pulse_of(game: &str) -> Option<Pulse> {
    pulses().get(game).cloned()
}

fn pulses() -> MutexGuard<'static, BTreeMap<String, Pulse>> {
    PULSES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Pulses;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Pulses {
    fn on_event(&self, event: &Event, context: Context<S>) {
        if pulses().is_empty() {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        let of_span = || context.event_span(event)?.extensions().get::<Fields>()?.game.clone();
        let Some(game) = fields.game.take().or_else(of_span) else { return };
        if let Some(pulse) = pulses().get_mut(&game) {
            (pulse.heard, pulse.is_patient) = (Instant::now(), fields.is_patient);
            if !fields.message.is_empty() {
                pulse.activity = Some(fields.message.clone() + &fields.position());
            }
        }
    }
}

/// The fields that this program's events and spans have.
#[derive(Default)]
pub struct Fields {
    pub message: String,
    pub game: Option<String>,
    pub done: u64,
    pub total: Option<u64>,
    is_patient: bool,
}

impl Fields {
    pub fn position(&self) -> String {
        match self.total {
            None => String::new(),
            Some(100) => format!(" ({}%)", self.done),
            Some(total) => format!(" ({} of {total})", self.done),
        }
    }
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "done" => self.done = value,
            _ => self.total = Some(value),
        }
    }

    fn record_bool(&mut self, _: &Field, value: bool) {
        self.is_patient = value;
    }

    fn record_str(&mut self, _: &Field, value: &str) {
        self.game = Some(value.to_owned());
    }

    fn record_debug(&mut self, _: &Field, value: &dyn std::fmt::Debug) {
        self.message = format!("{value:?}");
    }
}
