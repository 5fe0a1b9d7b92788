//! Counts sentences that say the same thing in other words.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

#[rustfmt::skip]
const FILLER: &[&str] = &[
    "a", "an", "the", "to", "of", "in", "into", "on", "at", "for", "and", "is", "are", "was", "be", "it", "its", "that", "you",
    "your", "should", "must", "always", "when", "whenever", "if", "bot", "do", "try", "make", "sure",
];
const NEGATIONS: &[&str] = &["no", "not", "never", "cannot", "avoid", "avoiding", "without", "unless", "stop"];
#[rustfmt::skip]
const DECISIVE: &[&str] = &[
    "above", "below", "over", "under", "more", "less", "fewer", "most", "least", "high", "low", "higher", "lower", "before",
    "after", "early", "late", "first", "last", "increase", "decrease", "reduce", "raise", "exceeds", "max", "min", "maximum",
    "minimum", "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "half", "twice",
];
/// The share of words that two sentences must have in common.
const LIKENESS: f64 = 0.6;

struct Gist {
    words: BTreeSet<String>,
    /// A bit for each word, so that most pairs are told apart without looking at their words.
    bits: u128,
    /// Numbers, comparisons and negation: one differing word of these changes the meaning.
    decisive: Vec<String>,
}

impl Gist {
    fn of(sentence: &str) -> Self {
        let lower =
            sentence.to_lowercase().replace('’', "'").replace("n't", " not").replace('\'', "").replace("!=", "≠");
        let pieces = lower
            .split(|c: char| !c.is_alphanumeric() && !"<>=≤≥≠.-".contains(c))
            .map(|piece| piece.trim_end_matches('.'));
        // A hyphen joins words, but before a digit it is a sign.
        let has_digit = |token: &str| token.contains(|c: char| c.is_ascii_digit());
        let tokens: Vec<&str> = pieces.flat_map(|piece| piece.split(move |c| c == '-' && !has_digit(piece))).collect();
        let mut gist = Self { words: BTreeSet::new(), bits: 0, decisive: Vec::new() };
        for (index, &token) in
            tokens.iter().enumerate().filter(|(_, token)| !token.is_empty() && !FILLER.contains(token))
        {
            let compares = token.contains(['<', '>', '=', '≤', '≥', '≠'])
                || (token.len() > 5 && token.ends_with("est"))
                || tokens.get(index + 1) == Some(&"than");
            if NEGATIONS.contains(&token) {
                gist.decisive.insert(0, "not".to_owned());
            } else if compares || has_digit(token) || DECISIVE.contains(&token) {
                gist.decisive.push(token.to_owned());
            } else {
                let stem = ["ing", "ed", "s"].iter().find_map(|ending| token.strip_suffix(ending));
                let stem = stem.filter(|stem| stem.len() > 2).unwrap_or(token).trim_end_matches('e');
                gist.bits |= 1 << (BuildHasherDefault::<DefaultHasher>::default().hash_one(stem) % 128);
                gist.words.insert(stem.to_owned());
            }
        }
        gist
    }

    fn matches(&self, other: &Self) -> bool {
        let most_differing = self.words.len().min(other.words.len()) * 2 / 3;
        (self.bits ^ other.bits).count_ones() as usize <= most_differing && self.decisive == other.decisive && {
            let shared = self.words.intersection(&other.words).count();
            shared as f64 >= LIKENESS * (self.words.len() + other.words.len() - shared) as f64
        }
    }

    /// What it is filed under. One with no ordinary words still needs a place.
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).chain(self.words.is_empty().then_some(""))
    }
}

/// One thing that was said, as first worded, and which games said it.
pub struct Phrase {
    pub text: String,
    pub games: BTreeSet<usize>,
    gist: Gist,
}

#[derive(Default)]
pub struct Phrasebook {
    phrases: Vec<Phrase>,
    by_wording: HashMap<String, usize>,
    by_word: HashMap<String, Vec<usize>>,
}

impl Phrasebook {
    /// Takes each game's sentences in turn.
    pub fn of<S: AsRef<str>>(games: impl IntoIterator<Item = impl IntoIterator<Item = S>>) -> Self {
        let mut book = Self::default();
        for (game, sentences) in games.into_iter().enumerate() {
            let said = sentences.into_iter().filter(|sentence| !sentence.as_ref().is_empty());
            said.for_each(|sentence| book.add(game, sentence.as_ref()));
        }
        book
    }

    pub fn has(&self, sentence: &str) -> bool {
        self.by_wording.contains_key(sentence) || self.find(&Gist::of(sentence)).is_some()
    }

    /// The commonest first.
    pub fn by_frequency(&self) -> Vec<&Phrase> {
        let mut phrases: Vec<&Phrase> = self.phrases.iter().collect();
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.games.len()));
        phrases
    }

    /// Those that at least this many games said, the commonest first.
    pub fn said_in(&self, games: usize) -> impl Iterator<Item = &Phrase> {
        self.by_frequency().into_iter().filter(move |phrase| phrase.games.len() >= games)
    }

    fn add(&mut self, game: usize, sentence: &str) {
        let index = self.by_wording.get(sentence).copied().unwrap_or_else(|| {
            let gist = Gist::of(sentence);
            let index = self.find(&gist).unwrap_or_else(|| {
                gist.keys().for_each(|word| self.by_word.entry(word.to_owned()).or_default().push(self.phrases.len()));
                self.phrases.push(Phrase { text: sentence.to_owned(), games: BTreeSet::new(), gist });
                self.phrases.len() - 1
            });
            self.by_wording.insert(sentence.to_owned(), index);
            index
        });
        self.phrases[index].games.insert(game);
    }

    fn find(&self, gist: &Gist) -> Option<usize> {
        // A match lacks at most this many of the words, so it has one of any more than that. The rarest are quickest.
        let may_lack = (gist.words.len() as f64 * (1.0 - LIKENESS)).ceil() as usize;
        let mut lists: Vec<&[usize]> =
            gist.keys().map(|word| self.by_word.get(word).map_or(&[][..], Vec::as_slice)).collect();
        lists.sort_by_key(|list| list.len());
        let first_match = |list: &[usize]| list.iter().copied().find(|&index| self.phrases[index].gist.matches(gist));
        lists.into_iter().take(may_lack + 1).filter_map(first_match).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewordings_match_and_changes_of_meaning_do_not() {
        let same = |a: &str, b: &str| Phrasebook::of([[a]]).has(b);
        assert!(same("Moved into a dead end.", "The bot moves into dead-ends"));
        assert!(same("Never chase food into corners", "Don't chase the food into a corner"));
        for (a, b) in [
            ("Heal below 30 health", "Heal below 50 health"),
            ("Heal below 30 health", "Heal above 30 health"),
            ("Heal when health < limit", "Heal when health > limit"),
            ("Set the greed weight to 5", "Set the greed weight to -5"),
            ("Keep two potions for the boss fight", "Keep three potions for the boss fight"),
            ("Attack the weakest enemy on the board", "Attack the strongest enemy on the board"),
            ("Fight enemies that are slower than you", "Fight enemies that are faster than you"),
            ("Chase food into corners", "Never chase food into corners"),
        ] {
            assert!(!same(a, b), "{a}");
        }
    }
}
