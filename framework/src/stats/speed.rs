//! Whether one bot takes longer than another, beyond what a busy machine explains.

use super::Moments;

/// A smaller difference in a game is the scheduler's.
const NOTICEABLE_SECONDS: f64 = 0.002;
const RISK: f64 = 0.01;

/// The seconds that the parent and the candidate took on the same seeds.
#[derive(Default)]
pub struct Timings {
    /// The first pairs include the workers' starts.
    warm_up: usize,
    sides: [Moments; 2],
    on_cpu: [Moments; 2],
    differences: Moments,
}

impl Timings {
    pub fn after(warm_up: usize) -> Self {
        Self { warm_up, ..Self::default() }
    }

    pub fn push(&mut self, seconds: [f64; 2], cpu_seconds: Option<[f64; 2]>) {
        if let Some(left) = self.warm_up.checked_sub(1) {
            self.warm_up = left;
            return;
        }
        self.sides.iter_mut().zip(seconds).for_each(|(side, seconds)| side.push(seconds));
        self.on_cpu.iter_mut().zip(cpu_seconds.into_iter().flatten()).for_each(|(side, seconds)| side.push(seconds));
        self.differences.push(seconds[1] - seconds[0]);
    }

    /// One side's seconds by the clock, and on the CPU. None until a pair has counted.
    pub fn means(&self, side: usize) -> Option<(f64, Option<f64>)> {
        let mean = |seconds: &Moments| (seconds.count() > 0).then(|| seconds.mean());
        Some((mean(&self.sides[side])?, mean(&self.on_cpu[side])))
    }

    /// The candidate's time over the parent's, where they clearly differ.
    pub fn ratio(&self) -> Option<f64> {
        let difference = self.differences.mean().abs();
        let is_clear =
            difference >= NOTICEABLE_SECONDS && self.differences.margin(RISK).is_some_and(|margin| difference > margin);
        is_clear.then(|| self.sides[1].mean() / self.sides[0].mean())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_a_hiccup_and_microseconds_are_no_slowdown() {
        let ratio = |pair: fn(usize) -> [f64; 2]| {
            let mut timings = Timings::after(2);
            (0..40).for_each(|index| timings.push(pair(index), None));
            timings.ratio()
        };
        assert_eq!(ratio(|index| if index < 2 { [9.0, 9.0] } else { [0.25, 0.5] }), Some(2.0));
        assert_eq!(ratio(|index| [0.01, if index == 20 { 5.0 } else { 0.01 }]), None);
        assert_eq!(ratio(|_| [0.0001, 0.0005]), None);
    }
}
