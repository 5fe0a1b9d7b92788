//! The HTTP API. Its routes and fields are read by users' scripts: add to them, rename none.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::access::Access;
use super::desk::{Desk, QueueBounds};
use super::shared::Shared;
use crate::config::{UsageError, game_names};
use crate::evolution::{Arrival, HandedIn, Project};
use crate::knowledge::MAX_DUMP_MIB;
use crate::store::Admission;

/// It is read before its sender is known, and only its arrival matters.
const MAX_WEBHOOK_BYTES: usize = 4 << 20;

struct Api {
    desk: Desk,
    shared: Arc<Shared>,
    access: Access,
}

type Answer = Result<Response, Refused>;

struct Refused(StatusCode, String);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let retry = (self.0 == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "60")]);
        (self.0, retry, Json(json!({"error": self.1}))).into_response()
    }
}

impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        Self(
            if error.is::<UsageError>() { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR },
            format!("{error:#}"),
        )
    }
}

impl From<(StatusCode, &'static str)> for Refused {
    fn from((status, words): (StatusCode, &'static str)) -> Self {
        Self(status, words.to_owned())
    }
}

pub fn router(desk: Desk, shared: Arc<Shared>, access: Access) -> Router {
    let api = Arc::new(Api { desk, shared, access });
    Router::new()
        .route("/api/games", get(games))
        .route("/api/games/{game}/runs", post(hand_in).layer(DefaultBodyLimit::max((MAX_DUMP_MIB << 20) as usize)))
        .route("/api/games/{game}/evolutions", get(evolutions))
        .fallback(async || Refused(StatusCode::NOT_FOUND, "there is no such route; try /api/games".to_owned()))
        .layer(from_fn_with_state(api.clone(), guard))
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .route("/webhooks/github", post(webhook).layer(DefaultBodyLimit::max(MAX_WEBHOOK_BYTES)))
        .with_state(api)
}

async fn guard(State(api): State<Arc<Api>>, request: Request, next: Next) -> Answer {
    api.access.check(request.headers())?;
    let length =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length > Some(MAX_DUMP_MIB << 20) {
        return Err(too_large());
    }
    Ok(next.run(request).await)
}

fn too_large() -> Refused {
    Refused(StatusCode::PAYLOAD_TOO_LARGE, format!("a dump may have up to {MAX_DUMP_MIB} MiB; trim it and try again"))
}

fn known(api: &Api, game: String) -> Result<String, Refused> {
    if api.shared.has_game(&game) {
        Ok(game)
    } else {
        Err((StatusCode::NOT_FOUND, "there is no such game; GET /api/games lists them").into())
    }
}

async fn games(State(api): State<Arc<Api>>) -> Answer {
    let all = |project: &Project, _: &mut QueueBounds| {
        game_names(project.repo.root()).iter().map(|name| project.status(name)).collect::<anyhow::Result<Vec<_>>>()
    };
    Ok(Json(api.desk.ask(all).await?).into_response())
}

#[derive(Deserialize)]
struct Listing {
    limit: Option<u32>,
}

async fn evolutions(
    State(api): State<Arc<Api>>,
    Path(game): Path<String>,
    Query(Listing { limit }): Query<Listing>,
) -> Answer {
    let game = known(&api, game)?;
    Ok(Json(
        api.desk.ask(move |project, _| project.store.history(Some(&game), limit.unwrap_or(100).min(10_000))).await?,
    )
    .into_response())
}

#[derive(Deserialize)]
struct Naming {
    game_id: Option<String>,
}

async fn hand_in(
    State(api): State<Arc<Api>>,
    Path(game): Path<String>,
    Query(naming): Query<Naming>,
    body: Result<Bytes, BytesRejection>,
) -> Answer {
    let game = known(&api, game)?;
    let body = body.map_err(|error| {
        if error.status() == StatusCode::PAYLOAD_TOO_LARGE {
            too_large()
        } else {
            Refused(error.status(), error.body_text())
        }
    })?;
    // Parsed beside the desk, which meanwhile stores the request before.
    let handed_in = tokio::task::spawn_blocking(move || HandedIn::of_request(&body, naming.game_id))
        .await
        .map_err(anyhow::Error::new)??;
    let admit = move |project: &Project, bounds: &mut QueueBounds| {
        let most = project.settings.server.max_queue;
        let bound = bounds.entry(game.clone()).or_insert(most);
        if *bound >= most {
            *bound = project.store.queue_length(&game)?;
        }
        // A repeat adds nothing, so it is answered even then.
        if *bound >= most && !project.knows(&game, &handed_in)? {
            return Ok(None);
        }
        *bound += 1;
        project.admit(&game, &handed_in, Arrival::Queued).map(Some)
    };
    let full = (
        StatusCode::TOO_MANY_REQUESTS,
        "this game's queue is full (`server.max_queue`); `policy-manager status` says what holds it up",
    );
    let admitted = api.desk.ask(admit).await?.ok_or(full)?;
    let status = if admitted.admission == Admission::New { StatusCode::ACCEPTED } else { StatusCode::OK };
    let admitted = admitted.unless_conflicting().map_err(|error| Refused(StatusCode::CONFLICT, error.to_string()))?;
    Ok((status, Json(json!({"game_id": admitted.game_id, "new": status == StatusCode::ACCEPTED}))).into_response())
}

/// What it says is not read. The workers only look at the forge sooner than they would have.
async fn webhook(State(api): State<Arc<Api>>, headers: HeaderMap, body: Bytes) -> Answer {
    api.access.check_webhook(&headers, &body)?;
    api.shared.news.fetch_add(1, Ordering::Relaxed);
    Ok(StatusCode::ACCEPTED.into_response())
}
