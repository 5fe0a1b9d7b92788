//! Counts sentences that say the same thing in other words.

use std::collections::BTreeSet;

const FILLER: [&str; 24] = [
    "a", "an", "the", "to", "of", "in", "into", "on", "at", "for", "and", "is", "was", "be", "it", "its", "that",
    "you", "your", "should", "always", "when", "if", "bot",
];
const NEGATIONS: [&str; 9] = ["no", "not", "never", "dont", "doesnt", "didnt", "cannot", "avoid", "without"];
const COMPARISONS: [&str; 22] = [
    "<", ">", "<=", ">=", "above", "below", "over", "under", "more", "less", "fewer", "most", "least", "high", "low",
    "higher", "lower", "before", "after", "increase", "decrease", "reduce",
];
/// The share of words that two sentences must have in common.
const LIKENESS: f64 = 0.6;

struct Gist {
    words: BTreeSet<String>,
    /// Numbers, comparisons and negation: one differing word of these changes the meaning.
    decisive: Vec<String>,
}

impl Gist {
    fn of(sentence: &str) -> Self {
        let lower = sentence.to_lowercase().replace(['\'', '’'], "");
        let tokens =
            lower.split(|c: char| !c.is_alphanumeric() && !"<>=.".contains(c)).map(|token| token.trim_matches('.'));
        let mut gist = Self { words: BTreeSet::new(), decisive: Vec::new() };
        for token in tokens.filter(|token| !token.is_empty() && !FILLER.contains(token)) {
            if NEGATIONS.contains(&token) {
                gist.decisive.insert(0, "not".to_owned());
            } else if COMPARISONS.contains(&token) || token.contains(|c: char| c.is_ascii_digit()) {
                gist.decisive.push(token.to_owned());
            } else {
                let stem = ["ing", "ed", "s"]
                    .iter()
                    .find_map(|ending| token.strip_suffix(ending))
                    .filter(|stem| stem.len() > 2);
                gist.words.insert(stem.unwrap_or(token).trim_end_matches('e').to_owned());
            }
        }
        gist
    }

    fn matches(&self, other: &Self) -> bool {
        let (shared, all) = (self.words.intersection(&other.words).count(), self.words.union(&other.words).count());
        self.decisive == other.decisive && shared as f64 >= LIKENESS * all as f64
    }
}

/// Each distinct sentence, as first worded, with the number of games that had it. The commonest come first.
pub fn count_by_game<'a>(games: impl IntoIterator<Item = Vec<&'a String>>) -> Vec<(&'a str, usize)> {
    let mut groups: Vec<(&str, Gist, BTreeSet<usize>)> = Vec::new();
    for (game, sentences) in games.into_iter().enumerate() {
        for sentence in sentences.into_iter().filter(|sentence| !sentence.is_empty()) {
            let gist = Gist::of(sentence);
            match groups.iter_mut().find(|(_, known, _)| known.matches(&gist)) {
                Some((_, _, games)) => games.extend([game]),
                None => groups.push((sentence, gist, BTreeSet::from([game]))),
            }
        }
    }
    let mut counted: Vec<_> = groups.into_iter().map(|(sentence, _, games)| (sentence, games.len())).collect();
    counted.sort_by_key(|&(_, games)| std::cmp::Reverse(games));
    counted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewordings_match_and_changes_of_meaning_do_not() {
        let same = |a, b| Gist::of(a).matches(&Gist::of(b));
        assert!(same("Moved into a dead end.", "The bot moves into dead ends"));
        assert!(same("Never chase food into corners", "Don't chase the food into a corner"));
        assert!(!same("Heal below 30 health", "Heal below 50 health"));
        assert!(!same("Heal below 30 health", "Heal above 30 health"));
        assert!(!same("Chase food into corners", "Never chase food into corners"));
    }
}
