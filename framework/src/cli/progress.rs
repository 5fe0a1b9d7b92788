//! Progress and warnings, on stderr: a live bar on a terminal, and plain lines in a log.
//!
//! The rest of the program only emits `tracing` events. On a terminal, those with the target `progress` or
//! `waiting` replace one another. A log gets every `waiting` event, and `progress` now and then.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::text::{self, Redactor};

/// How often a log gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A bar, where stderr is a terminal.
    Command,
    /// No bar, as several games work at once. Each line starts with the time and its game.
    Daemon,
    Json,
}

#[derive(Clone)]
pub struct Console {
    style: Style,
    has_bar: bool,
    state: Arc<Mutex<State>>,
}

struct State {
    bar: Option<ProgressBar>,
    redactor: Redactor,
    last_line: Instant,
}

impl Console {
    /// From here on it prints the process's events.
    pub fn start(style: Style) -> Self {
        let is_terminal = std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|kind| kind != "dumb");
        let state = State { bar: None, redactor: Redactor::from_environment(), last_line: Instant::now() };
        let console = Self { style, has_bar: is_terminal && style == Style::Command, state: Arc::new(state.into()) };
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(console.clone()));
        console
    }

    /// Takes the bar off the screen.
    pub fn clear(&self) {
        self.state.lock().clear();
    }

    pub fn redactor(&self) -> Redactor {
        self.state.lock().redactor.clone()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Console {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).inspect(|span| span.extensions_mut().insert(fields));
    }

    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        *metadata.level() <= Level::INFO
            && (["progress", "waiting"].contains(&metadata.target()) || metadata.target().starts_with("policy_manager"))
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let (target, level, mut state) = (event.metadata().target(), *event.metadata().level(), self.state.lock());
        if target == "progress" && !self.has_bar && state.last_line.elapsed() < LOG_INTERVAL {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        if self.has_bar && ["progress", "waiting"].contains(&target) {
            return state.draw(&fields);
        }
        let position = fields.total.map(|total| text::position(fields.done, total)).unwrap_or_default();
        let (message, now) = (state.redactor.text(&fields.message) + &position, jiff::Timestamp::now());
        let game = context.event_span(event).and_then(|span| span.extensions().get::<Fields>()?.game.clone());
        let label = match level {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        let line = match self.style {
            Style::Json => {
                let level = level.as_str().to_lowercase();
                serde_json::json!({"time": now, "level": level, "game": game, "message": message}).to_string()
            }
            Style::Daemon => {
                let game = game.map(|name| name + ": ").unwrap_or_default();
                format!("{now:.0} {game}{label}{}", text::printable(&message))
            }
            Style::Command => format!("{label}{}", text::printable(&message)),
        };
        state.clear();
        state.last_line = Instant::now();
        // One write, so that the lines of several commands do not mix.
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }
}

impl State {
    fn clear(&mut self) {
        self.bar.take().inspect(ProgressBar::finish_and_clear);
    }

    fn draw(&mut self, fields: &Fields) {
        self.bar.take_if(|bar| bar.length() != fields.total).inspect(ProgressBar::finish_and_clear);
        let bar = self.bar.get_or_insert_with(|| {
            let layout = match fields.total {
                Some(_) => "{spinner} {elapsed:>3} [{bar:24}] {pos}/{len} {wide_msg}",
                None => "{spinner} {elapsed:>3} {wide_msg}",
            };
            let style = ProgressStyle::with_template(layout).unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = fields.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            bar.set_style(style.progress_chars("=> "));
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        bar.set_position(fields.done);
        bar.set_message(text::one_line(&fields.message, 200));
    }
}

/// The fields that this program's events and spans have.
#[derive(Default)]
struct Fields {
    message: String,
    game: Option<String>,
    done: u64,
    total: Option<u64>,
}

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "done" => self.done = value,
            _ => self.total = Some(value),
        }
    }

    fn record_str(&mut self, _: &Field, value: &str) {
        self.game = Some(value.to_owned());
    }

    fn record_debug(&mut self, _: &Field, value: &dyn std::fmt::Debug) {
        self.message = format!("{value:?}");
    }
}
