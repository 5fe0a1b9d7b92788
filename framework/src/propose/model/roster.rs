//! Which model fills each place in a race. They take turns, and one that is broken is set aside for the rest of it.

use anyhow::{Error, Result};

use crate::config::ModelConfig;
use crate::domain::{Fault, Notes, usage};
use crate::propose::{NoEdit, ProposalContext};
use crate::store::Journal;
use crate::text::Redactor;

pub struct Roster<'a> {
    models: Vec<&'a ModelConfig>,
    /// For each model, what it was set aside for.
    faults: Vec<Option<Error>>,
    places_filled: usize,
    journal: &'a Journal,
    redactor: &'a Redactor,
}

impl<'a> Roster<'a> {
    pub fn new(&ProposalContext { project, log, .. }: &ProposalContext<'a, '_>) -> Self {
        let models: Vec<_> = project.settings.proposers().collect();
        let faults = models.iter().map(|_| None).collect();
        Self { models, faults, places_filled: 0, journal: &log.journal, redactor: &project.redactor }
    }

    /// Has one model after another `fill` the next place, until one does. `fill` is told its dialogue's purpose.
    pub fn fill_next<T>(
        &mut self,
        notes: &mut Notes,
        place: &str,
        mut fill: impl FnMut(&mut Notes, &ModelConfig, &str) -> Result<T, NoEdit>,
    ) -> Result<T, NoEdit> {
        let mut warnings = Vec::new();
        for (entry, purpose) in self.in_order_for(place) {
            let model = self.models[entry];
            match fill(notes, model, &purpose) {
                Err(NoEdit::Fault(error)) if Fault::is_a_models(&error) => {
                    let warning = format!("{} was set aside for this race: {error:#}", model.name);
                    warnings.push(self.redactor.text(&warning));
                    self.faults[entry] = Some(error);
                }
                fault @ Err(NoEdit::Fault(_)) => return fault,
                filled => {
                    // A resumed attempt does not meet these faults again, so it gets the warnings from the journal.
                    let warnings = self.journal.once(&filled_key(&purpose), || Ok(warnings))?;
                    warnings.into_iter().for_each(|warning| notes.warn(warning));
                    self.places_filled += 1;
                    return filled;
                }
            }
        }
        if self.models.len() > 1 {
            warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        }
        // Every model is broken. The attempt can go on as soon as any of them can, so the mildest fault decides.
        let faults = self.faults.iter_mut().filter_map(Option::take);
        Err(faults.min_by_key(gravity).unwrap_or_else(model_was_removed).into())
    }

    /// The first model that has not been set aside.
    pub fn first_working(&self) -> Option<&'a ModelConfig> {
        self.models.iter().zip(&self.faults).find(|(_, fault)| fault.is_none()).map(|(&model, _)| model)
    }

    /// The models to try. A stand-in has a purpose of its own, so that its replies are journalled apart.
    fn in_order_for(&self, place: &str) -> Vec<(usize, String)> {
        let turns = (0..self.models.len()).map(|step| {
            let entry = (self.places_filled + step) % self.models.len();
            (entry, if step == 0 { place.to_owned() } else { format!("{place} (stand-in {step})") })
        });
        let mut order: Vec<_> = turns.filter(|&(entry, _)| self.faults[entry].is_none()).collect();
        // What was paid for before an interruption comes first: a place that was filled, or else a first reply.
        order.sort_by_key(|(_, purpose)| {
            (!self.journal.has(&filled_key(purpose)), !self.journal.has(&format!("{purpose} 1")))
        });
        order
    }
}

pub fn model_was_removed() -> Error {
    usage(
        "the [model] was removed while this attempt was in progress; put it back, or `policy-manager reject` the attempt",
    )
}

fn filled_key(purpose: &str) -> String {
    format!("{purpose} filled")
}

fn gravity(error: &Error) -> u8 {
    match Fault::of(error) {
        Some(Fault::Transient(_)) => 0,
        Some(Fault::DeadEnd(_)) => 2,
        _ => 1,
    }
}
