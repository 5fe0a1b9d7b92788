//! CMA-ES (Hansen's evolution strategy), asked for a generation at a time.
//!
//! The `cmaes` crate owns the loop and evaluates points one by one. Here a generation must be handed over whole, so
//! that it shares seeds and workers, and a failed build must be able to stop the search.

use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// A search for the highest fitness. It starts at the origin with steps of one, so callers scale their coordinates.
pub struct Search {
    bounds: Vec<(f64, f64)>,
    population: usize,
    /// The weights of the better half of a generation, best first.
    weights: Vec<f64>,
    mean: DVector<f64>,
    step_size: f64,
    covariance: DMatrix<f64>,
    step_path: DVector<f64>,
    shape_path: DVector<f64>,
    /// The generation last asked for: each draw from the unit sphere, and its step after shaping.
    samples: Vec<(DVector<f64>, DVector<f64>)>,
}

impl Search {
    pub fn new(bounds: Vec<(f64, f64)>, population: usize) -> Self {
        let size = bounds.len();
        let ranks = (1..=population / 2).map(|rank| ((population as f64 + 1.0) / 2.0 / rank as f64).ln());
        let total: f64 = ranks.clone().sum();
        Self {
            bounds,
            population,
            weights: ranks.map(|weight| weight / total).collect(),
            mean: DVector::zeros(size),
            step_size: 1.0,
            covariance: DMatrix::identity(size, size),
            step_path: DVector::zeros(size),
            shape_path: DVector::zeros(size),
            samples: Vec::new(),
        }
    }

    /// The usual population for this many dimensions, made even so that it shares out over workers.
    pub fn population_for(dimensions: usize) -> usize {
        (4 + (3.0 * (dimensions as f64).ln()) as usize).max(8).next_multiple_of(2)
    }

    /// The next generation's points, within bounds.
    pub fn ask(&mut self, rng: &mut impl Rng) -> Vec<Vec<f64>> {
        let eigen = self.covariance.clone().symmetric_eigen();
        let lengths = DMatrix::from_diagonal(&eigen.eigenvalues.map(|variance| variance.max(1e-20).sqrt()));
        let shape = &eigen.eigenvectors * lengths * eigen.eigenvectors.transpose();
        let mut draw = || DVector::from_fn(self.bounds.len(), |_, _| rng.sample::<f64, _>(StandardNormal));
        self.samples = (0..self.population).map(|_| draw()).map(|unit| (unit.clone(), &shape * unit)).collect();
        self.samples.iter().map(|(_, step)| self.within_bounds(&(&self.mean + step * self.step_size))).collect()
    }

    /// Takes the fitness of each point last asked for. Only their order matters.
    pub fn tell(&mut self, fitness: &[f64]) {
        let mut order: Vec<usize> = (0..self.samples.len()).collect();
        order.sort_by(|&a, &b| fitness[b].total_cmp(&fitness[a]));
        let size = self.bounds.len();
        let (mut unit, mut step, mut spread) = (DVector::zeros(size), DVector::zeros(size), DMatrix::zeros(size, size));
        for (&index, &weight) in order.iter().zip(&self.weights) {
            let (sample_unit, sample_step) = &self.samples[index];
            unit += sample_unit * weight;
            step += sample_step * weight;
            spread += sample_step * sample_step.transpose() * weight;
        }

        // The learning rates are the defaults of "The CMA Evolution Strategy: A Tutorial".
        let n = size as f64;
        let mass = 1.0 / self.weights.iter().map(|weight| weight * weight).sum::<f64>();
        let step_rate = (mass + 2.0) / (n + mass + 5.0);
        let damping = 1.0 + step_rate + 2.0 * (((mass - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        let shape_rate = (4.0 + mass / n) / (n + 4.0 + 2.0 * mass / n);
        let path_weight = 2.0 / ((n + 1.3).powi(2) + mass);
        let spread_weight = (2.0 * (mass - 2.0 + 1.0 / mass) / ((n + 2.0).powi(2) + mass)).min(1.0 - path_weight);
        let random_length = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let blend = |path: &DVector<f64>, latest: &DVector<f64>, rate: f64| {
            path * (1.0 - rate) + latest * (rate * (2.0 - rate) * mass).sqrt()
        };

        // Beyond a bound every point plays alike, so a mean left there would drift away for good.
        self.mean = DVector::from_vec(self.within_bounds(&(&self.mean + &step * self.step_size)));
        self.step_path = blend(&self.step_path, &unit, step_rate);
        let progress = self.step_path.norm() / random_length;
        // While the step size is catching up, a long path says nothing about shape.
        let shape_step = if progress < 1.4 + 2.0 / (n + 1.0) { step } else { DVector::zeros(size) };
        self.shape_path = blend(&self.shape_path, &shape_step, shape_rate);
        self.covariance = &self.covariance * (1.0 - path_weight - spread_weight)
            + &self.shape_path * self.shape_path.transpose() * path_weight
            + spread * spread_weight;
        self.step_size = (self.step_size * (step_rate / damping * (progress - 1.0)).min(1.0).exp()).clamp(1e-12, 1e12);
    }

    /// The best guess so far. Under noise the centre is better than any point that happened to score well.
    pub fn best(&self) -> Vec<f64> {
        self.mean.iter().copied().collect()
    }

    fn within_bounds(&self, point: &DVector<f64>) -> Vec<f64> {
        point.iter().zip(&self.bounds).map(|(value, &(low, high))| value.clamp(low, high)).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn optimise(bounds: Vec<(f64, f64)>, generations: usize, mut fitness: impl FnMut(&[f64]) -> f64) -> Vec<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut search = Search::new(bounds.clone(), Search::population_for(bounds.len()));
        for _ in 0..generations {
            let points = search.ask(&mut rng);
            search.tell(&points.iter().map(|point| fitness(point)).collect::<Vec<_>>());
        }
        search.best()
    }

    #[test]
    fn it_follows_rosenbrocks_curved_valley() {
        let valley =
            |x: &[f64]| -x.windows(2).map(|w| 100.0 * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum::<f64>();
        let best = optimise(vec![(-10.0, 10.0); 3], 250, valley);
        assert!(best.iter().all(|x| (x - 1.0).abs() < 1e-3), "{best:?}");
    }

    #[test]
    fn it_finds_a_distant_peak_and_one_on_a_bound_through_noise() {
        let mut noise = ChaCha8Rng::seed_from_u64(2);
        let hill = |x: &[f64]| {
            assert!(x[1] <= 2.0);
            -(x[0] - 50.0).powi(2) + 10.0 * x[1] + noise.sample::<f64, _>(StandardNormal)
        };
        let best = optimise(vec![(-1e3, 1e3), (-2.0, 2.0)], 50, hill);
        assert!((best[0] - 50.0).abs() < 2.0 && best[1] > 1.8, "{best:?}");
    }
}
