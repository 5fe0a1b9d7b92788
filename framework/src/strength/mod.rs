//! How much better a bot is than it was. Every view takes its figure from here.

mod identity;
mod ladder;
mod live;
mod measure;
mod paired;
mod tracking;

use std::fmt;

use anyhow::Result;
use git2::Oid;
use serde::{Deserialize, Serialize};

pub use self::ladder::ladder;
pub use self::measure::{compare, fresh_seed, play};
pub use self::paired::seed_count;
pub use self::tracking::{Standing, history, measure_current, prune_results, standing, uncounted_base, update};
use crate::arena::ScoreSummary;
use crate::config::GameConfig;
use crate::domain::as_hex;
use crate::project::Project;
use crate::repo::short;
use crate::stats::{Estimate, Scale};
use crate::store::Reporter;
use crate::text;

/// One version of a bot against an earlier one. Its field names are read by scripts, and stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Strength {
    /// The commit of the earlier version.
    #[serde(with = "as_hex")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub from: Oid,
    #[serde(with = "as_hex")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub to: Oid,
    /// Positive is better. On a log scale it is in percent.
    pub gain: f64,
    /// The ends of its 95% interval.
    pub gain_low: Option<f64>,
    pub gain_high: Option<f64>,
    pub scale: Scale,
    pub lower_is_better: bool,
    /// The two commits have the same editable files.
    pub is_same_bot: bool,
    /// `from` stands in for an earlier version that could not be measured.
    pub is_stand_in: bool,
    pub before: ScoreSummary,
    pub after: ScoreSummary,
    /// Which games it rests on, in words.
    pub method: String,
}

/// The gain of `to` over the first of `earlier` that can be compared with it. Games that are missing are played.
/// None for a live game that has too few.
pub fn between(
    project: &Project,
    game: &GameConfig,
    earlier: &[Oid],
    to: Oid,
    reporter: &Reporter,
) -> Result<Option<Strength>> {
    match game.play {
        Some(_) => paired::between(project, game, earlier, to, reporter).map(Some),
        None => live::between(project, game, earlier[0], to),
    }
}

impl Strength {
    /// `lead` is in merits.
    fn new(
        game: &GameConfig,
        [from, to]: [Oid; 2],
        lead: Option<Estimate>,
        [before, after]: [ScoreSummary; 2],
        method: String,
    ) -> Self {
        let nothing = Estimate { mean: 0.0, low: Some(0.0), high: Some(0.0) };
        let gain = lead.map_or(nothing, |lead| lead.map(|merit| game.transform().gain(merit)));
        Self {
            from,
            to,
            gain: gain.mean,
            gain_low: gain.low,
            gain_high: gain.high,
            scale: game.scoring.scale,
            lower_is_better: game.lower_is_better,
            is_same_bot: lead.is_none(),
            is_stand_in: false,
            before,
            after,
            method,
        }
    }

    /// Says so if `from` is not the version that was wanted.
    fn asked_from(mut self, wanted: Oid, obstacle: &str) -> Self {
        if self.from != wanted {
            self.method += &format!(". {} {obstacle}, so {} stands in for it", short(wanted), short(self.from));
            self.is_stand_in = true;
        }
        self
    }

    pub fn estimate(&self) -> Estimate {
        Estimate { mean: self.gain, low: self.gain_low, high: self.gain_high }
    }

    /// Such as "mean score 20.6 → 41.2".
    pub fn means(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|side| text::figure(side.geometric_mean.map_or(side.mean, |log| log.mean)));
        let kind = if self.scale == Scale::Log { "geometric mean" } else { "mean" };
        let scores = if self.is_same_bot { after } else { format!("{before} → {after}") };
        let finished =
            if self.before.unfinished + self.after.unfinished > 0 { " in the games that finished" } else { "" };
        format!("{kind} score {scores}{finished}{}", if self.lower_is_better { " (lower is better)" } else { "" })
    }

    /// Such as "95% interval +18 to +24".
    pub fn interval(&self) -> String {
        match self.gain_low.zip(self.gain_high) {
            Some((low, high)) => format!("95% interval {} to {}", self.scale.show(low), self.scale.show(high)),
            None => "too few games for an interval".to_owned(),
        }
    }
}

impl fmt::Display for Strength {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (since, means) = (short(self.from), self.means());
        match self.is_same_bot {
            true => write!(formatter, "unchanged since {since}; {means}"),
            false => write!(
                formatter,
                "gain {} a game ({}) since {since}; {means}",
                self.scale.show(self.gain),
                self.interval()
            ),
        }
    }
}
