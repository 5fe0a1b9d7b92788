//! How the API says no.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::domain::Fault;

pub type Answer = Result<Response, Refused>;

pub struct Refused(pub StatusCode, pub String);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let retry = (self.0 == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "60")]);
        let login = (self.0 == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"policy-manager\"")]);
        (self.0, retry, login, Json(json!({"error": self.1}))).into_response()
    }
}

impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        Self(
            if Fault::is_usage(&error) { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR },
            format!("{error:#}"),
        )
    }
}

impl From<(StatusCode, &'static str)> for Refused {
    fn from((status, words): (StatusCode, &'static str)) -> Self {
        Self(status, words.to_owned())
    }
}
