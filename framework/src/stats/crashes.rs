//! Lays each crash on the edit that caused it, so that those which only shared its games are not blamed.

use std::collections::BTreeSet;

use super::PlayedVariant;

/// An edit can explain crashes if at least this share of its games crash, and that is this many times as often as without it.
const TELLING_SHARE: f64 = 0.25;
const TELLING_RATIO: f64 = 1.5;

/// The variants, less those whose crashes some edit other than `edit` may explain.
pub fn without_crashes_of_others<'a>(edit: &str, variants: &'a [PlayedVariant]) -> Vec<&'a PlayedVariant> {
    let mut left: Vec<&PlayedVariant> = variants.iter().collect();
    while let Some(culprit) = likeliest_culprit(edit, &left) {
        left.retain(|variant| !(variant.has_crashed() && variant.has_on(culprit)));
    }
    left
}

fn likeliest_culprit<'a>(edit: &str, variants: &[&'a PlayedVariant]) -> Option<&'a str> {
    let crash_share = |is_meant: &dyn Fn(&PlayedVariant) -> bool| {
        let meant = || variants.iter().filter(|variant| is_meant(variant));
        meant().filter(|variant| variant.has_crashed()).count() as f64 / meant().count().max(1) as f64
    };
    let crashed = || variants.iter().filter(|variant| variant.has_crashed());
    let own_share = crash_share(&|variant| variant.has_on(edit));
    let explain = |other: &'a str| {
        let share = crash_share(&|variant| variant.has_on(other));
        let stands_out = share == 1.0 || share >= TELLING_RATIO * crash_share(&|variant| variant.has_off(other));
        let was_always_there = crashed().filter(|variant| variant.has_on(edit)).all(|variant| variant.has_on(other));
        (share >= TELLING_SHARE && stands_out && (share >= own_share || was_always_there)).then_some((other, share))
    };
    let beside_it = crashed().filter(|variant| variant.has_on(edit) || variant.has_off(edit));
    let others: BTreeSet<&'a str> =
        beside_it.flat_map(|&variant| &variant.on).map(String::as_str).filter(|other| *other != edit).collect();
    others.into_iter().filter_map(explain).max_by(|(_, one), (_, other)| one.total_cmp(other)).map(|(other, _)| other)
}
