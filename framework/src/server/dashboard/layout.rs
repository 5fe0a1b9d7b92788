//! What surrounds every page.

use axum::http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::parts::with_code;

pub struct Page {
    pub title: String,
    pub body: Markup,
}

impl Page {
    /// A page that says why there is nothing to show.
    pub fn refusal(status: StatusCode, words: &str) -> Self {
        let title = status.canonical_reason().unwrap_or("Error").to_owned();
        let body = html! { h1 { (title) } p { (with_code(words)) } p { a href="/" { "Back to the overview" } } };
        Self { title, body }
    }

    /// One that `is_live` keeps itself up to date.
    pub fn render(&self, repository: &str, is_live: bool) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · " (repository) }
                    link rel="icon" href="/assets/icon.svg";
                    link rel="stylesheet" href="/assets/style.css";
                    @if is_live { script defer src="/assets/live.js" {} }
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header {
                        a.brand href="/" { img src="/assets/icon.svg" alt="" width="20" height="20"; (repository) }
                        nav aria-label="Pages" {
                            a href="/" { "Overview" }
                            a href="/reports" { "Reports" }
                        }
                    }
                    p id="offline" role="status" hidden {}
                    main id="main" tabindex="-1" { (self.body) }
                }
            }
        }
    }
}
