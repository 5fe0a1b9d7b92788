//! The dashboard: pages made on the server, which only read. `maud` escapes every value, and the content security policy
//! allows no script or style but our own two files.

mod attempt;
mod attempt_list;
mod axis;
mod chart;
mod conversation;
mod diff;
mod game;
mod layout;
mod long_run;
mod overview;
mod parts;
mod reports;
mod search;
mod strength;
mod timeline;
mod trial;
mod trouble;

use anyhow::Result;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;

use self::layout::Page;
use super::jobs::JobThread;
use super::refusal::Answer;
use crate::domain::Fault;
use crate::project::Project;
use crate::text::{self, Redactor};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub fn router<S>(reader: JobThread) -> Router<S> {
    let game = async |State(reader), Path(name): Path<String>, Query(filter)| {
        answer(reader, move |project| game::page(project, &name, &filter)).await
    };
    let attempt =
        async |State(reader), Path(id): Path<String>| answer(reader, move |project| attempt::page(project, &id)).await;
    let report = async |State(reader), Path(name): Path<String>| {
        answer(reader, move |project| reports::page(project, &name)).await
    };
    Router::new()
        .route("/", get(async |State(reader)| answer(reader, overview::page).await))
        .route("/games/{game}", get(game))
        .route("/attempts/{id}", get(attempt))
        .route("/reports", get(async |State(reader)| answer(reader, reports::list).await))
        .route("/reports/{name}", get(report))
        .with_state(reader)
}

/// These need no token, so that the page which asks for one has its style.
pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let asset = |kind: &'static str, content: &'static str| get((HEADERS, [(header::CONTENT_TYPE, kind)], content));
    Router::new()
        .route("/assets/style.css", asset("text/css", include_str!("style.css")))
        .route("/assets/live.js", asset("text/javascript", include_str!("live.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
}

/// A refusal as a page. It does not name the repository, as its reader may have no access.
pub fn refusal(status: StatusCode, words: &str) -> impl IntoResponse + use<> {
    (HEADERS, Html(Page::refusal(status, words).render("policy-manager", false).into_string()))
}

async fn answer(reader: JobThread, make: impl FnOnce(&Project) -> Result<Page> + Send + 'static) -> Answer {
    let made = reader.ask(|project, _| {
        let (status, page) = make(project).map(|page| (StatusCode::OK, page)).unwrap_or_else(|error| {
            let status =
                if Fault::is_usage(&error) { StatusCode::NOT_FOUND } else { StatusCode::INTERNAL_SERVER_ERROR };
            (status, Page::refusal(status, &format!("{error:#}")))
        });
        let repository = project.repo.root().file_name().unwrap_or_default().to_string_lossy();
        // Escaping leaves in the characters that reverse text, with which a diff could read as other code.
        let page = text::printable(&page.render(&repository, true).into_string());
        Ok((status, HEADERS, Html(redact_text(&page, &project.redactor))))
    });
    Ok(made.await?.into_response())
}

/// Leaves the tags alone, since a token may be a word that they use. Values are escaped, so every `>` ends a tag.
fn redact_text(page: &str, redactor: &Redactor) -> String {
    let redact = |piece: &str| {
        let (words, tag) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
        redactor.text(words) + tag
    };
    page.split_inclusive('>').map(redact).collect()
}
