//! A search for games so noisy, or constants so many, that one generation teaches next to nothing.
//!
//! It fits a parabola along each axis to every game so far. Candidates come in mirrored pairs: the difference within a pair
//! shows the slopes, and its mean shows how steeply the score falls away on both sides. The centre is where the score is
//! expected to be best, so an axis moves only as far as its evidence goes. Time and memory are linear in the axes.

use rand::{Rng, RngExt};

use super::Axis;

/// What candidates should lose to the centre, in standard deviations of a score. Nearer ones differ too little to tell
/// apart, and farther ones all lose. For wins and losses this is about 250 Elo.
const WANTED_LOSS: f64 = 0.6;
/// If the first candidates lose this much, their games say only that the steps are too long.
const HOPELESS_LOSS: f64 = 2.0;
const LEAST_UNIT: f64 = 1.0 / 16.0;
/// In units.
const NARROWEST: f64 = 0.1;
const WIDEST: f64 = 1.2;
/// Each step is short or long, since steps of one length could not tell which axis is the steep one.
const LENGTHS: [f64; 2] = [0.61, 1.27];
/// How steep an axis may be beside the average one, and how likely that is. A few can outweigh hundreds, as a piece's
/// value does the cells of a table.
const STEEPNESSES: [(f64, f64); 13] = [
    (0.04, 1.0),
    (0.08, 1.0),
    (0.17, 1.0),
    (0.38, 1.0),
    (0.81, 1.0),
    (1.75, 1.0),
    (3.77, 0.7),
    (8.0, 0.06),
    (18.0, 1e-2),
    (40.0, 2e-3),
    (100.0, 4e-4),
    (250.0, 1e-4),
    (600.0, 2e-5),
];
/// How far the peaks may usually lie from the start, in units, and how likely that is before any game.
const DISTANCES: [(f64, f64); 8] =
    [(0.125, 0.23), (0.25, 0.59), (0.5, 0.94), (1.0, 0.94), (2.0, 0.58), (4.0, 0.22), (8.0, 0.05), (16.0, 0.01)];

/// Like [`super::Search`], it starts with steps of one, and expects the peak to be near the origin.
pub struct Fit {
    axes: Vec<Axis>,
    /// Mirrored ones. One more pair plays the centre itself.
    pairs: usize,
    /// The first step that was not hopelessly long.
    unit: f64,
    centre: Vec<f64>,
    widths: Vec<f64>,
    parabolas: Vec<Parabola>,
    generations: f64,
    /// The sum of their weights, and then weighted sums of: the variance of a pair's result, what the candidates lost to
    /// the centre, and their squared distance from it.
    weight: f64,
    noise: f64,
    loss: f64,
    distance: f64,
}

/// The sums of two regressions along one axis: of a pair's lead on its step, and of its loss on its step's square.
#[derive(Clone, Default)]
struct Parabola {
    step_lead: f64,
    step_step: f64,
    /// Divided by `step_step`, the place at which the slope was measured.
    step_step_place: f64,
    square_loss: f64,
    square_square: f64,
}

/// One account of an axis, where the score is `-steepness * (x - peak)²`, or the blend of several.
#[derive(Clone, Copy)]
struct Belief {
    log_likelihood: f64,
    steepness: f64,
    peak: f64,
}

impl Fit {
    /// `population` must be even, and at least six.
    pub fn new(axes: Vec<Axis>, population: usize, centre: &[f64]) -> Self {
        Self {
            pairs: population / 2 - 1,
            unit: 1.0,
            centre: axes.iter().zip(centre).map(|(axis, &place)| axis.hold(place)).collect(),
            widths: vec![1.0; axes.len()],
            parabolas: vec![Parabola::default(); axes.len()],
            axes,
            generations: 0.0,
            weight: 0.0,
            noise: 0.0,
            loss: 0.0,
            distance: 0.0,
        }
    }

    /// The next generation's points, within bounds.
    pub fn ask(&self, rng: &mut impl Rng) -> Vec<Vec<f64>> {
        let mut points = Vec::new();
        for _ in 0..self.pairs {
            let either_side = |((axis, centre), width): ((&Axis, &f64), &f64)| {
                let length = width.max(2.0 * axis.least_step) * LENGTHS[usize::from(rng.random::<bool>())];
                let step = if rng.random() { length } else { -length };
                (axis.hold(centre + step), axis.hold(centre - step))
            };
            let (one, other) = self.axes.iter().zip(&self.centre).zip(&self.widths).map(either_side).unzip();
            points.extend([one, other]);
        }
        points.extend([self.centre.clone(), self.centre.clone()]);
        points
    }

    /// Takes the points last asked for, their merits, and the standard deviation of a single score.
    pub fn tell(&mut self, points: &[Vec<f64>], merits: &[f64], deviation: f64) {
        let (tried, at_centre) = merits.split_at(2 * self.pairs);
        let loss = mean(at_centre.iter().copied()) - mean(tried.iter().copied());
        if self.generations == 0.0 && loss > HOPELESS_LOSS * deviation && self.unit > LEAST_UNIT {
            self.unit /= 2.0;
            return self.widths.fill(self.unit);
        }
        // Early candidates can differ so widely that they would drown out all the later, finer ones.
        let weight = deviation.powi(-2);
        if !weight.is_normal() {
            return;
        }
        self.generations += 1.0;
        self.weight += weight;
        self.loss += weight * loss;
        self.add_pairs(points, tried, weight);
        if self.noise > 0.0 && self.distance > 0.0 {
            self.follow(&self.beliefs(), deviation);
        }
    }

    pub fn best(&self) -> Vec<f64> {
        self.centre.clone()
    }

    fn add_pairs(&mut self, points: &[Vec<f64>], merits: &[f64], weight: f64) {
        let par = mean(merits.iter().copied());
        let results: Vec<(f64, f64)> =
            merits.chunks(2).map(|pair| ((pair[0] - pair[1]) / 2.0, par - pair[0].midpoint(pair[1]))).collect();
        self.noise += weight * mean(results.iter().map(|(lead, _)| lead * lead));
        for (index, (sums, centre)) in self.parabolas.iter_mut().zip(&self.centre).enumerate() {
            let ends = points.chunks(2).take(self.pairs).map(|pair| (pair[0][index], pair[1][index]));
            let square = |(one, other): (f64, f64)| (one - centre).powi(2).midpoint((other - centre).powi(2));
            let usual_square = mean(ends.clone().map(square));
            self.distance += weight * usual_square;
            for ((one, other), (lead, loss)) in ends.zip(&results) {
                let (step, square) = ((one - other) / 2.0, square((one, other)) - usual_square);
                sums.step_lead += weight * step * lead;
                sums.step_step += weight * step * step;
                sums.step_step_place += weight * step * step * one.midpoint(other);
                sums.square_loss += weight * square * loss;
                sums.square_square += weight * square * square;
            }
        }
    }

    /// One for each axis. The axes learn together how steep they are on average, and how far off their peaks are.
    fn beliefs(&self) -> Vec<Belief> {
        let noise = self.noise / self.generations;
        // A part of its standard error keeps the loss above zero, where a parabola would have no peak.
        let steepness = (self.loss.max(0.0) + (noise * self.weight).sqrt() / 2.0) / self.distance;
        let at_distance = |(distance, chance): (f64, f64)| {
            let of_axis = |parabola: &Parabola| {
                blend(&STEEPNESSES.map(|(share, chance)| {
                    let belief = parabola.belief(share * steepness, distance * self.unit, noise);
                    Belief { log_likelihood: belief.log_likelihood + chance.ln(), ..belief }
                }))
            };
            let beliefs: Vec<Belief> = self.parabolas.iter().map(of_axis).collect();
            (chance.ln() + beliefs.iter().map(|belief| belief.log_likelihood).sum::<f64>(), beliefs)
        };
        let accounts = DISTANCES.map(at_distance);
        let of_axis = |index: usize| {
            blend(&accounts.each_ref().map(|(all, beliefs)| Belief { log_likelihood: *all, ..beliefs[index] }))
        };
        (0..self.axes.len()).map(of_axis).collect()
    }

    /// Moves towards the peaks, no farther than was tried, and gives each axis an equal share of the wanted loss.
    fn follow(&mut self, beliefs: &[Belief], deviation: f64) {
        let share = WANTED_LOSS * deviation / self.axes.len() as f64;
        for (index, (belief, axis)) in beliefs.iter().zip(&self.axes).enumerate() {
            // Scores near the limits of a float overflow when they are squared.
            if belief.peak.is_finite() && (share / belief.steepness).is_finite() {
                let (centre, stride) = (self.centre[index], self.unit.max(2.0 * axis.least_step));
                self.centre[index] = axis.hold(belief.peak.clamp(centre - stride, centre + stride));
                self.widths[index] = (share / belief.steepness).sqrt().clamp(NARROWEST * self.unit, WIDEST * self.unit);
            }
        }
    }
}

impl Parabola {
    /// What follows if the axis is this steep, and its peak is normally distributed around the origin.
    fn belief(&self, steepness: f64, distance: f64, noise: f64) -> Belief {
        if self.step_step == 0.0 {
            return Belief { log_likelihood: 0.0, steepness, peak: 0.0 };
        }
        let slope_at_origin = (self.step_lead + 2.0 * steepness * self.step_step_place) / self.step_step;
        let real_variance = (2.0 * steepness * distance).powi(2);
        let variance = real_variance + noise / self.step_step;
        let of_slope = -(slope_at_origin.powi(2) / variance + variance.ln()) / 2.0;
        let of_losses = steepness * (self.square_loss - steepness * self.square_square / 2.0) / noise;
        let peak = slope_at_origin / (2.0 * steepness) * real_variance / variance;
        Belief { log_likelihood: of_slope + of_losses, steepness, peak }
    }
}

/// Weighs accounts by their likelihood, and their peaks also by what it would cost to miss them.
fn blend(beliefs: &[Belief]) -> Belief {
    let top = beliefs.iter().map(|belief| belief.log_likelihood).fold(f64::NEG_INFINITY, f64::max);
    let (mut total, mut steepness, mut pull) = (0.0, 0.0, 0.0);
    for belief in beliefs {
        let weight = (belief.log_likelihood - top).exp();
        total += weight;
        steepness += weight * belief.steepness;
        pull += weight * belief.steepness * belief.peak;
    }
    Belief { log_likelihood: top + total.ln(), steepness: steepness / total, peak: pull / steepness }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
