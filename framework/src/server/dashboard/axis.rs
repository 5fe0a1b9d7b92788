//! A chart's range of values, and labels for it that are short and all different.

/// What fits beside a chart.
const LONGEST_LABEL: usize = 6;

pub struct Ticks {
    pub labels: Vec<(f64, String)>,
    /// Where values differ only in their last digits, the labels count from this one.
    pub base: Option<String>,
}

pub struct Axis(pub f64, pub f64);

impl Axis {
    pub fn over(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values
            .filter(|value| value.is_finite())
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let margin = 1.0_f64.max(low.abs() * 1e-12);
        if low < high { Self(low, high) } else { Self(low - margin, low + margin) }
    }

    pub fn share(&self, value: f64) -> f64 {
        ((value - self.0) / (self.1 - self.0)).clamp(0.0, 1.0)
    }

    /// Round values within it.
    pub fn ticks(&self) -> Ticks {
        let rough = (self.1 - self.0) / 4.0;
        let unit = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit * 1.3 >= rough).unwrap_or(10.0) * unit;
        let first = (self.0 / step).ceil() * step;
        let offsets = (0..8).map(|index| f64::from(index) * step).filter(|offset| first + offset <= self.1);
        let labels: Vec<_> = offsets.clone().map(|offset| (first + offset, label(first + offset, step))).collect();
        if labels.iter().all(|(_, label)| label.trim_start_matches('-').len() <= LONGEST_LABEL) {
            return Ticks { labels, base: None };
        }
        let labels = offsets.map(|offset| (first + offset, format!("+{}", label(offset, step)))).collect();
        Ticks { labels, base: Some(format!("{first:.*}", decimals(step))) }
    }
}

/// With just the digits that tell one multiple of `step` from the next.
fn label(value: f64, step: f64) -> String {
    let (unit, suffix) = match step {
        _ if value.abs() < step / 2.0 => return "0".to_owned(),
        _ if !(1e-3..1e14).contains(&step) => {
            let unit = 10_f64.powf(step.log10().floor());
            (unit, format!("e{:.0}", unit.log10()))
        }
        _ => {
            let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
            let (unit, suffix) =
                units.into_iter().find(|&(unit, _)| step >= unit / 10.0 && value.abs() >= unit).unwrap_or((1.0, ""));
            (unit, suffix.to_owned())
        }
    };
    format!("{:.*}{suffix}", decimals(step / unit), value / unit)
}

fn decimals(step: f64) -> usize {
    (-step.log10() - 1e-9).ceil().max(0.0) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]
        #[test]
        fn labels_are_short_and_differ(low in -10.0..10.0f64, size in -6..15i32, closeness in 0.0..11.0f64) {
            let low = low * 10_f64.powi(size);
            let ticks = Axis(low, low + 10_f64.powf(f64::from(size) - closeness)).ticks();
            let labels: std::collections::HashSet<&String> = ticks.labels.iter().map(|(_, label)| label).collect();
            prop_assert!(labels.len() == ticks.labels.len() && labels.len() >= 2, "{:?}", ticks.labels);
            prop_assert!(labels.iter().all(|label| label.len() <= LONGEST_LABEL + 2), "{labels:?}");
        }
    }
}
