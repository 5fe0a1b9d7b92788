//! Moves what games keep showing into the shared wiki on the base branch, where every game's prompt finds it.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::config::GameConfig;
use crate::domain::{Attempt, GameId, Kind, Outcome, Record, usage};
use crate::edit::PathPatterns;
use crate::engine::{Finished, drive, propose_to_base};
use crate::lessons::{Bar, Lessons, Page, PastGame, Pattern};
use crate::line::{base_tip, fetch_base};
use crate::project::{GameSession, Project};
use crate::text;
use crate::workbench::wiki_folder;

/// Older lessons are about a bot that no longer exists, and grouping sentences costs more than their number.
pub const LESSON_GAMES: u32 = 5000;
const PAGES: [(&str, &str); 2] =
    [("promoted-patterns.md", "Promoted patterns"), ("common-mistakes.md", "Common mistakes")];

#[derive(Default, Serialize)]
pub struct Promotion {
    pub patterns: Vec<Pattern>,
    pub mistakes: Vec<Pattern>,
    /// The attempt that takes them to base.
    pub record: Option<Record>,
    #[serde(skip)]
    pub error: Option<anyhow::Error>,
}

struct WikiPage {
    path: String,
    content: String,
    /// What is on it, on its way there, or was turned down.
    known: Page,
}

/// Promotes the lessons of `games`, or else the one pattern given. The attempt belongs to the first game.
pub fn promote(
    project: &Project,
    games: &[GameConfig],
    bar: Bar,
    by_hand: Option<Pattern>,
    dry_run: bool,
) -> Result<Promotion> {
    let Some(owner) = games.first() else {
        bail!(usage("there is no game; make one with `policy-manager init --game NAME`"))
    };
    ensure!(by_hand.as_ref().is_none_or(|pattern| !pattern.text.is_empty()), usage("--pattern is empty"));
    let session = (!dry_run).then(|| GameSession::open(project, owner)).transpose()?;
    let _wiki_lock = (!dry_run).then(|| project.store.lock_wiki()).transpose()?;
    let mut promotion = Promotion::default();
    if let Some(session) = &session {
        fetch_base(project)?;
        let open = project.store.latest_of_kind(Kind::Promotion, &owner.name)?.filter(Attempt::is_open);
        // Two open at once would conflict, as both append to the same page.
        if let Some(done) = open.map(|earlier| drive(session, earlier)).transpose()? {
            (promotion.record, promotion.error) = (Some(done.record), done.error);
            if promotion.record.as_ref().is_some_and(Record::is_open) {
                return Ok(promotion);
            }
        }
    }
    let pages = wiki_pages(project)?;
    match by_hand {
        Some(pattern) => {
            promotion.patterns.extend(Some(pattern).filter(|pattern| !Page::of(&pages[0].content).has(pattern)))
        }
        None => {
            let played = lesson_games(project, games)?;
            let lessons = Lessons::of(&played);
            (promotion.patterns, promotion.mistakes) =
                (lessons.rules(bar, &pages[0].known), lessons.mistakes(bar, &pages[1].known));
        }
    }
    let additions =
        pages.into_iter().zip([&promotion.patterns, &promotion.mistakes]).filter(|(_, added)| !added.is_empty());
    let files: Vec<(String, Vec<u8>)> =
        additions.map(|(page, added)| (page.path, appended(page.content, added).into_bytes())).collect();
    if let Some(session) = session.as_ref().filter(|_| !files.is_empty()) {
        let counts =
            [text::count(promotion.patterns.len(), "pattern"), text::count(promotion.mistakes.len(), "mistake")];
        let texts: Vec<&str> =
            promotion.patterns.iter().chain(&promotion.mistakes).map(|pattern| pattern.text.as_str()).collect();
        let summary = format!("Promote {} to the wiki. {}", counts.join(" and "), texts.join(" / "));
        let name = GameId::new(format!("promotion-{}-{}", owner.name, project.now().strftime("%Y%m%d-%H%M%S")));
        let base = base_tip(project)?;
        let commit = project.repo.commit_files(base, base, &files, "Promote lessons to the wiki\n")?;
        let attempt = propose_to_base(session, Kind::Promotion, &name, &summary, [base, commit])?;
        let Finished { record, error, .. } = drive(session, attempt)?;
        (promotion.record, promotion.error) = (Some(record), error);
    }
    Ok(promotion)
}

pub(super) fn patterns_due(project: &Project, game: &GameConfig) -> Result<Vec<Pattern>> {
    Ok(Lessons::of(&lesson_games(project, std::slice::from_ref(game))?)
        .rules(Bar::default(), &wiki_pages(project)?[0].known))
}

fn lesson_games(project: &Project, games: &[GameConfig]) -> Result<Vec<PastGame>> {
    let mut played = Vec::new();
    for game in games {
        let analysed = project.store.analysed_games(&game.name, None, LESSON_GAMES)?.into_iter();
        let qualified = |id| GameId::new(format!("{}/{id}", game.name));
        played.extend(analysed.map(|past| PastGame { game_id: qualified(past.game_id), ..past }));
    }
    Ok(played)
}

fn wiki_pages(project: &Project) -> Result<Vec<WikiPage>> {
    let base = base_tip(project)?;
    let mut earlier = project.store.promotions()?;
    earlier.retain(|attempt| {
        attempt.is_open() || attempt.outcome() == Some(Outcome::Merged) || attempt.record().was_judged()
    });
    // A line that a person has turned down, or deleted from the page since, does not come back.
    let lines = earlier.iter().flat_map(|attempt| attempt.stage.diff().split_inclusive('\n'));
    let proposed: String = lines.filter_map(|line| line.strip_prefix('+')).collect();
    let page = |(name, title): (&str, &str)| {
        let folder = wiki_folder(&project.repo, project.settings.wiki_dir.as_deref(), base)?;
        let path = format!("{folder}/strategy/{name}");
        let found = project.repo.files(base, &PathPatterns::new(std::slice::from_ref(&path)).map_err(usage)?)?.pop();
        let content = match found {
            None => Some(format!("# {title}\n\n")),
            Some(file) => file.content.and_then(|bytes| String::from_utf8(bytes).ok()),
        };
        let content = content.ok_or_else(|| usage(format!("{path} must be a regular UTF-8 file")))?;
        Ok(WikiPage { known: Page::of(&format!("{content}\n{proposed}")), path, content })
    };
    PAGES.into_iter().map(page).collect()
}

fn appended(page: String, patterns: &[Pattern]) -> String {
    let gap = if page.ends_with('\n') { "" } else { "\n" };
    let addition = gap.to_owned() + &patterns.iter().map(Pattern::entry).collect::<String>();
    let ending = if page.contains("\r\n") { "\r\n" } else { "\n" };
    page + &addition.replace('\n', ending)
}
