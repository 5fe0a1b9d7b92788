//! Progress and warnings, on stderr: a live bar on a terminal, and plain lines in a log.
//!
//! The rest of the program only emits `tracing` events. On a terminal, those with the target `progress` or
//! `waiting` replace one another. A log gets every `waiting` event, and `progress` now and then.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::server::Fields;
use crate::text::{self, Redactor};

/// How often a log gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
static KEEPS_A_LOG: AtomicBool = AtomicBool::new(false);
static REDACTOR: OnceLock<Redactor> = OnceLock::new();

pub fn start(as_json: bool) {
    let is_terminal =
        !as_json && std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|kind| kind != "dumb");
    let printer = Printer { is_terminal, as_json, last_line: Mutex::new(Instant::now()) };
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(crate::server::Pulses).with(printer),
    );
}

/// For the daemon: no bar, as several games work at once, and each line starts with the time and its game.
pub fn keep_a_log() {
    KEEPS_A_LOG.store(true, Ordering::Relaxed);
}

/// Takes the bar off the screen.
pub fn clear() {
    if let Some(bar) = BAR.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
}

pub fn redact_with(redactor: Redactor) {
    let _ = REDACTOR.set(redactor);
}

pub fn redactor() -> Redactor {
    REDACTOR.get().cloned().unwrap_or_else(|| Redactor::from_environment(&[]))
}

struct Printer {
    is_terminal: bool,
    as_json: bool,
    last_line: Mutex<Instant>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Printer {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).inspect(|span| span.extensions_mut().insert(fields));
    }

    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        *metadata.level() <= Level::INFO
            && (["progress", "waiting", "pulse"].contains(&metadata.target())
                || metadata.target().starts_with("policy_manager"))
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        if event.metadata().target() == "pulse" {
            return;
        }
        let keeps_a_log = KEEPS_A_LOG.load(Ordering::Relaxed);
        let is_terminal = self.is_terminal && !keeps_a_log;
        let is_progress = event.metadata().target() == "progress";
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if is_progress && !is_terminal && last_line.elapsed() < LOG_INTERVAL {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        if is_terminal && (is_progress || event.metadata().target() == "waiting") {
            return draw(&fields);
        }
        let label = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        let position = fields.position();
        let game =
            context.event_span(event).and_then(|span| span.extensions().get::<Fields>()?.game.clone()).or(fields.game);
        if self.as_json {
            *last_line = Instant::now();
            let (level, message) =
                (event.metadata().level().as_str().to_lowercase(), redactor().text(&fields.message) + &position);
            let line =
                serde_json::json!({"time": jiff::Timestamp::now(), "level": level, "game": game, "message": message});
            let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
            return;
        }
        let label = if keeps_a_log {
            format!("{:.0} {}{label}", jiff::Timestamp::now(), game.map(|name| name + ": ").unwrap_or_default())
        } else {
            label.to_owned()
        };
        clear();
        *last_line = Instant::now();
        // One write, so that the lines of several commands do not mix.
        let line = format!("{label}{}{position}\n", text::printable(&redactor().text(&fields.message)));
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

fn draw(fields: &Fields) {
    let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    if bar.as_ref().is_none_or(|bar| bar.length() != fields.total) {
        bar.take().inspect(ProgressBar::finish_and_clear);
        let layout = if fields.total.is_some() {
            "{spinner} {elapsed:>3} [{bar:24}] {pos}/{len} {wide_msg}"
        } else {
            "{spinner} {elapsed:>3} {wide_msg}"
        };
        let style = ProgressStyle::with_template(layout)
            .unwrap_or_else(|_| ProgressStyle::default_spinner())
            .progress_chars("=> ");
        let fresh = fields.total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
        bar.insert(fresh).enable_steady_tick(Duration::from_millis(120));
    }
    if let Some(bar) = &*bar {
        bar.set_position(fields.done);
        bar.set_message(text::one_line(&fields.message, 200));
    }
}
