//! How the API says no.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use super::bodies::Refusal;
use super::dashboard;
use crate::domain::Fault;

pub type Answer = Result<Response, Refused>;

#[derive(Clone)]
pub struct Refused(pub StatusCode, pub String);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let retry = (self.0 == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "60")]);
        let login = (self.0 == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"policy-manager\"")]);
        (self.0, retry, login, Extension(self.clone()), Json(Refusal { error: self.1 })).into_response()
    }
}

/// Middleware that shows a browser a page in place of a refusal's JSON.
pub async fn as_page(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(header::ACCEPT);
    let is_browser = accepted.is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let (mut head, body) = next.run(request).await.into_parts();
    match head.extensions.remove().filter(|_| is_browser) {
        Some(Refused(status, words)) => {
            head.headers.remove(header::CONTENT_LENGTH);
            head.headers.remove(header::CONTENT_TYPE);
            (head, dashboard::refusal(status, &words)).into_response()
        }
        None => Response::from_parts(head, body),
    }
}

impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        let status = if Fault::is_usage(&error) { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
        Self(status, format!("{error:#}"))
    }
}

impl From<(StatusCode, &'static str)> for Refused {
    fn from((status, words): (StatusCode, &'static str)) -> Self {
        Self(status, words.to_owned())
    }
}
