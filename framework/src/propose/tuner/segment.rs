//! A search outlives commits to its bot. Each version of the bot gets a segment of it, which starts from the best values so far.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::effort::Used;
use super::failures::Failures;
use crate::edit::Constant;
use crate::propose::ProposalContext;
use crate::store::Journal;
use crate::text;

/// Where a search stands after a generation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    pub used: Used,
    pub candidates: usize,
    /// The best value of each constant.
    pub values: Vec<f64>,
    /// The positions of the constants that mattered, clearest first.
    pub mattered: Vec<usize>,
    #[serde(default)]
    pub failures: Failures,
}

/// The part of a search that is played on one version of the bot. Journals store it as `leg N`.
#[derive(Serialize, Deserialize)]
pub struct SearchSegment {
    /// From zero.
    pub number: u64,
    /// What its entries in the journal start with.
    pub scope: String,
    /// The arena's, when the segment began.
    pub conditions: String,
    pub start: Standing,
    /// A fingerprint of all that would make its games stale.
    bot: String,
    /// Their keys, and their values as committed.
    constants: Vec<(String, f64)>,
}

impl SearchSegment {
    /// The whole of a search that starts from the constants as they are.
    pub fn first(scope: String, conditions: String, constants: &[Constant]) -> Self {
        let start =
            Standing { values: constants.iter().map(|constant| constant.value).collect(), ..Standing::default() };
        let constants = constants.iter().map(|constant| (constant.key.clone(), constant.value)).collect();
        Self { number: 0, scope, conditions, start, bot: String::new(), constants }
    }

    /// The attempt's latest segment, or a new one if the bot has changed since.
    pub fn current(context: &ProposalContext, constants: &[Constant]) -> Result<Self> {
        let (journal, bot) = (&context.log.journal, fingerprint(context, constants)?);
        let fresh = Self { bot, ..Self::first(String::new(), context.bench.arena()?.conditions(), constants) };
        let segment = match (0..).map_while(|number| journal.get::<Self>(&format!("leg {number}"))).last() {
            Some(latest) if latest.bot == fresh.bot => return Ok(latest),
            Some(latest) => {
                tracing::info!("the bot has changed, so the search goes on with it from the best values so far");
                let (number, start) = (latest.number + 1, latest.carry_over(journal, constants));
                Self { number, scope: format!("leg {number} "), start, ..fresh }
            }
            None => fresh,
        };
        journal.once(&format!("leg {}", segment.number), || Ok(segment))
    }

    /// Stores where it stands, for the segment after it.
    pub fn note(&self, journal: &Journal, standing: &Standing) -> Result<()> {
        journal.once(&self.standing_key(standing.used.generations), || Ok(standing.clone())).map(drop)
    }

    fn standing_key(&self, generation: usize) -> String {
        format!("{}standing {generation}", self.scope)
    }

    /// Its last standing, for other constants. A value that a person has set meanwhile counts for more than the search's.
    fn carry_over(&self, journal: &Journal, constants: &[Constant]) -> Standing {
        let keys = (self.start.used.generations + 1..).map(|generation| self.standing_key(generation));
        let last = keys.take_while(|key| journal.has(key)).last().and_then(|key| journal.get(&key));
        let last: Standing = last.unwrap_or_else(|| self.start.clone());
        let found: HashMap<&str, (f64, f64)> =
            self.constants.iter().zip(&last.values).map(|((key, was), &best)| (key.as_str(), (*was, best))).collect();
        let value = |constant: &Constant| {
            let (low, high) = constant.range();
            let kept = found.get(constant.key.as_str()).filter(|(was, _)| *was == constant.value);
            constant.fit(kept.map_or(constant.value, |&(_, best)| best).clamp(low, high))
        };
        let position = |&old: &usize| constants.iter().position(|constant| constant.key == self.constants[old].0);
        let mattered = last.mattered.iter().filter_map(position).collect();
        Standing { values: constants.iter().map(value).collect(), mattered, ..last }
    }
}

fn fingerprint(context: &ProposalContext, constants: &[Constant]) -> Result<String> {
    let &ProposalContext { game, bench, parent, .. } = context;
    let (parent, arena) = (bench.parent(parent)?, bench.arena()?);
    let is_prose = |path: &Path| path.extension().is_some_and(|end| end == "md");
    let files: BTreeMap<_, _> =
        parent.snapshot.files().filter(|(path, _)| !is_prose(path)).map(|(path, entry)| (path, entry.id)).collect();
    let ranges: Vec<_> = constants.iter().map(|constant| (&constant.key, constant.range())).collect();
    let (scoring, cases) = (&game.scoring, arena.cases.as_ref().map(|cases| &cases.fingerprint));
    let scores = (&scoring.referee, &scoring.input_generator, &scoring.pattern, &scoring.limits, game.transform());
    let rules = (&game.play, scores, &game.opponents, &game.seating, arena.steps, cases);
    let cheap_play = game.cheap_play.as_ref().map_or("", |play| play.command());
    Ok(text::fingerprint(format!("{files:?} {ranges:?} {rules:?}{cheap_play}").as_bytes()))
}
