//! Maps a search's coordinates, which start at zero and step by one, to constants of any scale.

use crate::edit::Constant;
use crate::stats::Axis;

/// A range whose ends differ by this factor is about orders of magnitude.
const LOGARITHMIC_SPAN: f64 = 100.0;

pub struct Space<'a>(Vec<Scale<'a>>);

struct Scale<'a> {
    constant: &'a Constant,
    /// Its value where the coordinate is zero.
    origin: f64,
    /// What one step adds to the value, or to its logarithm.
    step: f64,
    is_logarithmic: bool,
}

impl Scale<'_> {
    fn place(&self, value: f64) -> f64 {
        (if self.is_logarithmic { (value / self.origin).ln() } else { value - self.origin }) / self.step
    }
}

impl<'a> Space<'a> {
    /// The space around the constants' values. `reach` scales every first step.
    pub fn around(constants: &'a [Constant], reach: f64) -> Self {
        // A zero says nothing of its size. Beside others of like size, it is probably one more weight among them.
        let sized = constants.iter().filter(|other| !other.is_integer && other.value != 0.0);
        let mut sizes: Vec<f64> = sized.map(|other| other.value.abs()).collect();
        sizes.sort_by(f64::total_cmp);
        let usual = match sizes[..] {
            [least, .., most] if most / least < LOGARITHMIC_SPAN => sizes[sizes.len() / 2],
            _ => 1.0,
        };
        let scale = |constant: &'a Constant| {
            let (low, high) = constant.range();
            let is_logarithmic = constant.bounds.is_some()
                && !constant.is_integer
                && low > 0.0
                && constant.value > 0.0
                && high / low >= LOGARITHMIC_SPAN;
            let natural = match constant.bounds {
                Some(_) if is_logarithmic => (high / low).ln() / 5.0,
                Some(_) => (high - low) / 5.0,
                None if constant.value == 0.0 => usual,
                None => constant.value.abs() / 2.0,
            };
            // A step that rounds away would leave an integer where it is.
            let step = (natural * reach).max(if constant.is_integer { 0.8 } else { f64::MIN_POSITIVE });
            Scale { constant, origin: constant.value, is_logarithmic, step }
        };
        Self(constants.iter().map(scale).collect())
    }

    /// The same steps, from other values.
    pub fn starting_at(mut self, values: &[f64]) -> Self {
        self.0.iter_mut().zip(values).for_each(|(scale, &value)| scale.origin = value);
        self
    }

    pub fn point(&self, values: &[f64]) -> Vec<f64> {
        self.0.iter().zip(values).map(|(scale, &value)| scale.place(value)).collect()
    }

    pub fn axes(&self) -> Vec<Axis> {
        let axis = |scale: &Scale| {
            let (low, high) = scale.constant.range();
            let least_step = if scale.constant.is_integer { 0.3 / scale.step } else { 0.0 };
            Axis { low: scale.place(low), high: scale.place(high), least_step }
        };
        self.0.iter().map(axis).collect()
    }

    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        let value = |(&Scale { constant, origin, step, is_logarithmic }, &offset): (&Scale, &f64)| {
            let exact = if is_logarithmic { origin * (offset * step).exp() } else { origin + offset * step };
            // Digits far below the step are noise, and would only make the diff harder to read.
            let steps_from_zero = if is_logarithmic { 1.0 } else { exact.abs() / step };
            let digits = (3.0 + steps_from_zero.log10().floor()).clamp(2.0, 15.0) as usize;
            constant.fit(if constant.is_integer || offset == 0.0 {
                exact
            } else {
                format!("{exact:.*e}", digits - 1).parse().unwrap_or(exact)
            })
        };
        self.0.iter().zip(point).map(value).collect()
    }
}
