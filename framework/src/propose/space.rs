//! Maps a search's coordinates, which start at zero and step by one, to constants of any scale.

use crate::edit::Constant;
use crate::stats::Axis;

/// A range whose ends differ by this factor is about orders of magnitude.
const LOGARITHMIC_SPAN: f64 = 100.0;

pub struct Space<'a>(Vec<Scale<'a>>);

struct Scale<'a> {
    constant: &'a Constant,
    /// What one step adds to the value, or to its logarithm.
    step: f64,
    is_logarithmic: bool,
}

impl<'a> Space<'a> {
    /// `reach` scales every first step.
    pub fn around(constants: &'a [Constant], reach: f64) -> Self {
        // A zero says nothing of its size. Beside others of like size, it is probably one more weight among them.
        let mut sizes: Vec<f64> = constants
            .iter()
            .filter(|other| !other.is_integer && other.value != 0.0)
            .map(|other| other.value.abs())
            .collect();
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
            Scale {
                constant,
                is_logarithmic,
                step: (natural * reach).max(if constant.is_integer { 0.8 } else { f64::MIN_POSITIVE }),
            }
        };
        Self(constants.iter().map(scale).collect())
    }

    pub fn axes(&self) -> Vec<Axis> {
        let axis = |&Scale { constant, step, is_logarithmic }: &Scale| {
            let place =
                |value: f64| if is_logarithmic { (value / constant.value).ln() } else { value - constant.value } / step;
            let (low, high) = constant.range();
            Axis { low: place(low), high: place(high), least_step: if constant.is_integer { 0.3 / step } else { 0.0 } }
        };
        self.0.iter().map(axis).collect()
    }

    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        let value = |(&Scale { constant, step, is_logarithmic }, offset): (&Scale, &f64)| {
            let exact =
                if is_logarithmic { constant.value * (offset * step).exp() } else { constant.value + offset * step };
            // Digits far below the step are noise, and would only make the diff harder to read.
            let steps_from_zero = if is_logarithmic { 1.0 } else { exact.abs() / step };
            let digits = (3.0 + steps_from_zero.log10().floor()).clamp(2.0, 15.0) as usize;
            constant.fit(if constant.is_integer {
                exact
            } else {
                format!("{exact:.*e}", digits - 1).parse().unwrap_or(exact)
            })
        };
        self.0.iter().zip(point).map(value).collect()
    }
}
