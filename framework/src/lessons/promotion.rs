//! Which rules and mistakes have earned a place in the shared wiki.

use regex::regex;
use serde::{Deserialize, Serialize};

use super::phrases::{Phrase, Phrasebook};
use super::{Learnings, PastGame};
use crate::text;

/// Only this many of the commonest of each kind are considered, so that the pages stay short enough to be read.
const MOST_CONSIDERED: usize = 50;
const NAMED_GAMES: usize = 3;

#[derive(Clone, Copy)]
pub struct Bar {
    pub min_score: f64,
    pub min_frequency: usize,
}

impl Default for Bar {
    fn default() -> Self {
        Self { min_score: 7.0, min_frequency: 2 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub text: String,
    pub games: usize,
    pub evidence: String,
}

impl Pattern {
    pub fn by_hand(rule: &str, source: Option<&str>) -> Self {
        let evidence = source.map_or_else(|| "promoted by hand".to_owned(), for_page);
        Self { text: for_page(rule), games: 0, evidence }
    }

    /// As it stands on a page.
    pub fn entry(&self) -> String {
        format!("- {}\n  Evidence: {}.\n", self.text, self.evidence)
    }
}

/// What a wiki page already says.
pub struct Page(Phrasebook);

impl Page {
    pub fn of(markdown: &str) -> Self {
        Self(Phrasebook::of([markdown.lines().filter_map(|line| line.strip_prefix("- ").or(line.strip_prefix("* ")))]))
    }

    pub fn has(&self, pattern: &Pattern) -> bool {
        self.0.has(&pattern.text)
    }
}

/// What analyses found, over a number of games.
pub struct Lessons<'a> {
    games: &'a [PastGame],
    failures: Phrasebook,
}

impl<'a> Lessons<'a> {
    pub fn of(games: &'a [PastGame]) -> Self {
        Self { games, failures: Phrasebook::of(games.iter().map(|game| game.learnings.failures())) }
    }

    /// Rules that recur in separate high-rated games, that no game lists as a failure, and that `page` lacks.
    pub fn rules(&self, bar: Bar, page: &Page) -> Vec<Pattern> {
        let is_high = |learnings: &Learnings| learnings.score.is_some_and(|rating| rating >= bar.min_score);
        let rules = Phrasebook::of(
            self.games.iter().map(|game| game.learnings.actionable_rules.iter().filter(|_| is_high(&game.learnings))),
        );
        let sound = rules.said_in(bar.min_frequency).filter(|rule| !self.failures.has(&rule.text));
        self.new_to(page, sound, &format!(" rated {} or more", text::figure(bar.min_score)))
    }

    pub fn mistakes(&self, bar: Bar, page: &Page) -> Vec<Pattern> {
        self.new_to(page, self.failures.said_in(bar.min_frequency), "")
    }

    /// The commonest are chosen before those on the page are dropped, so that promoting twice adds nothing.
    fn new_to<'p>(&self, page: &Page, phrases: impl Iterator<Item = &'p Phrase>, qualifier: &str) -> Vec<Pattern> {
        let pattern = |phrase: &Phrase| {
            let named: Vec<String> =
                phrase.games.iter().take(NAMED_GAMES).map(|&index| for_page(&self.games[index].game_id)).collect();
            let evidence =
                format!("{}{qualifier}, such as {}", text::count(phrase.games.len(), "game"), named.join(", "));
            Pattern { text: for_page(&phrase.text), games: phrase.games.len(), evidence }
        };
        phrases.take(MOST_CONSIDERED).map(pattern).filter(|pattern| !page.has(pattern)).collect()
    }
}

/// One line that makes no tag, link or heading. Models read these pages too, so nothing is escaped.
fn for_page(words: &str) -> String {
    let line = text::one_line(words, 400).replace("](", "] (");
    let spaced = regex!("<([a-zA-Z/!?])").replace_all(&line, "< $1");
    spaced.trim_start_matches(['#', '`', '>', ' ']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn game(rating: f64, rules: &[&str], mistake: &str) -> PastGame {
        let actionable_rules = rules.iter().map(|rule| rule.to_string()).collect();
        let learnings = Learnings {
            score: Some(rating),
            actionable_rules,
            biggest_mistake: mistake.into(),
            ..Learnings::default()
        };
        PastGame { game_id: crate::domain::GameId::new(format!("g{rating}")), score: None, learnings }
    }

    #[test]
    fn a_rule_makes_no_tag_link_or_heading() {
        assert_eq!(for_page("# <b>Flee</b> at\nhp <5 [x](y)"), "< b>Flee< /b> at hp <5 [x] (y)");
    }

    #[test]
    fn only_rules_that_recur_in_good_games_and_never_fail_are_promoted_and_only_once() {
        let games = [
            game(9.0, &["Keep an exit open", "Rush the boss", "Block twice", "Block twice", "Heal below 30"], ""),
            game(7.0, &["Always keep exits open.", "Rush the boss", "Heal below 50"], "Ran out of time"),
            game(3.0, &["Block twice"], "Rushed the boss"),
            game(2.0, &[], "ran out of time!"),
        ];
        let (lessons, empty) = (Lessons::of(&games), Page::of(""));
        let rules = lessons.rules(Bar::default(), &empty);
        let entries: String = rules.iter().map(Pattern::entry).collect();
        assert_eq!(entries, "- Keep an exit open\n  Evidence: 2 games rated 7 or more, such as g9, g7.\n");
        assert_eq!(lessons.rules(Bar::default(), &Page::of(&entries)), []);
        assert_eq!(
            lessons.mistakes(Bar::default(), &empty).iter().map(|mistake| &mistake.text).collect::<Vec<_>>(),
            ["Ran out of time"]
        );
    }
}
