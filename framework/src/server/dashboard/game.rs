//! One game: its scores over time, its attempts, and what it has learnt.

use anyhow::Result;
use maud::{Markup, html};

use super::layout::Page;
use super::{attempt_list, long_run, overview, parts, search, strength, timeline, trouble};
use crate::config::GameConfig;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::line::base_tip;
use crate::project::Project;
use crate::workbench::wiki_folder;

pub fn page(project: &Project, name: &str, wanted: &attempt_list::Wanted) -> Result<Page> {
    let status = crate::status::status(project, &project.game_name(Some(name))?)?;
    let game = project.game(Some(name)).ok();
    let chart = timeline::timeline(project, name, i64::MIN..=i64::MAX, status.games)?;
    let body = html! {
        h1 { (name) }
        (trouble::banners(project, std::slice::from_ref(&status))?)
        section.card {
            @if let Some(game) = &game { (strength::headline(project, game, &status)?) }
            p { "Now: " (overview::activity(&status)) }
            (search::under_way(&status.open))
            (parts::in_play(project, &status.in_play))
            @if let Some(chart) = chart { h2 { "Progress over time" } (chart) }
            (long_run::cost(project, name)?)
            p.note {
                (parts::grouped(status.games as u64)) (if status.games == 1 { " game" } else { " games" }) " stored. "
                @if let Some((branch, end)) = status.branch.as_ref().zip(status.week_ends) {
                    "The bot is on " code { (branch) } " until " (parts::when(project, end)) "."
                }
            }
        }
        (long_run::designs(project, name)?)
        (attempt_list::section(project, name, wanted)?)
        @if let Some(strength) = &status.strength { (long_run::opponents(strength)) }
        @if let Some(game) = &game { div.columns { (memory(project, game)?) (promoted(project)) } }
    };
    Ok(Page { title: name.to_owned(), body })
}

fn memory(project: &Project, game: &GameConfig) -> Result<Markup> {
    let memory = recall(&project.store.recent_games(&game.name, REMEMBERED_GAMES)?, &[], game.prompt.memory_bytes);
    let (lines, notes) = (memory.lines().collect::<Vec<_>>(), project.store.notes(&game.name)?);
    Ok(html! {
        section.card {
            h2 { "Memory" }
            p.note { "What the next prompt is told about the latest games, beside the attempts above." }
            @for section in lines.chunk_by(|_, line| line.starts_with("- ")) {
                h3 { (section[0].trim_end_matches(':')) }
                (parts::list(section[1..].iter().map(|line| &line[2..])))
            }
            @if !notes.is_empty() {
                h3 { "Notes" }
                ul { @for note in notes.iter().rev() { li {
                    (note.text) " "
                    @if note.is_a_persons() { span.note { "yours" } }
                    @else { a.note href=(parts::address_of(&note.attempt)) { (note.attempt) } }
                } } }
            }
            @if memory.is_empty() && notes.is_empty() { (parts::empty("Nothing yet. It fills as games are analysed.", "")) }
        }
    })
}

fn promoted(project: &Project) -> Markup {
    let read = |name: &str| {
        let base = base_tip(project).ok()?;
        let folder = wiki_folder(&project.repo, project.settings.wiki_dir.as_deref(), base).ok()?;
        project.repo.text_of(base, &format!("{folder}/strategy/{name}")).ok()
    };
    let [patterns, mistakes] =
        ["promoted-patterns.md", "common-mistakes.md"].map(|name| read(name).unwrap_or_default());
    let list = |page: &str| {
        html! {
            @for entry in page.split("\n- ").skip(1) {
                @let (rule, evidence) = entry.split_once("Evidence:").unwrap_or((entry, ""));
                li { (rule) span.note { (evidence) } }
            }
        }
    };
    let (patterns, mistakes) = (list(&patterns), list(&mistakes));
    html! {
        section.card {
            h2 { "Promoted patterns" }
            p.note { "From the shared wiki on the base branch. Every game's prompt includes them." }
            ul { (patterns) }
            @if patterns.0.is_empty() {
                (parts::empty("None yet. Rules that recur in good games are promoted each week. To see what is due:", "policy-manager promote --all --dry-run"))
            }
            @if !mistakes.0.is_empty() { h3 { "Common mistakes" } ul { (mistakes) } }
        }
    }
}
