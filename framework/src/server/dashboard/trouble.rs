//! Banners for what needs a person now. Each is worked out afresh, so it goes when its cause does.

use anyhow::Result;
use maud::{Markup, html};

use super::parts;
use crate::config::Settings;
use crate::project::Project;
use crate::status::Status;
use crate::status::stuck;

/// Nothing, where all is well.
pub fn banners(project: &Project, games: &[Status]) -> Result<Markup> {
    let Project { repo, store, settings, .. } = project;
    let broken = Settings::load(repo.root(), repo.origin_url().as_deref()).err();
    let today = store.spent(&settings.day_of(project.now()))?.beside(&settings.budget);
    let spent = today.into_iter().filter(|&(_, spent, cap)| cap.is_some_and(|cap| spent >= cap));
    let spent: Vec<String> = spent.map(|(unit, ..)| format!("`budget.{unit}_per_day` has been reached.")).collect();
    Ok(html! {
        div id="banners" {
            @if let Some(error) = broken {
                (banner(html! { "The config is broken, so the old one stays in force" }, [&format!("{error:#}")]))
            }
            @if !spent.is_empty() { (banner(html! { "Today's budget is spent, so work waits for tomorrow" }, &spent)) }
            @for status in games {
                @let stuck = stuck(project, &status.game)?;
                @if stuck.is_some() || status.problem.is_some() {
                    @let state = if stuck.is_some() { " is stuck" } else { " needs attention" };
                    (banner(html! { (parts::game_link(&status.game)) (state) }, stuck.iter().chain(&status.problem)))
                }
            }
        }
    })
}

fn banner<'a>(title: Markup, causes: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { section.card.trouble { h2 { (title) } @for words in causes { p.cause { (parts::with_code(words)) } } } }
}
