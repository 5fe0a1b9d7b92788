//! Takes one call to its provider, and the reply back.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::account::Charge;
use super::endpoint::Endpoint;
use super::pass::{Holder, Trouble};
use super::reply::{EventReader, add_counts};
use super::request::Request;
use super::{Gateway, Route};
use crate::domain::Fault;
use crate::model::{ModelError, Usage, error_in, error_in_stream};

const MOST_REQUEST_MIB: usize = 32;
const MOST_REPLY_MIB: usize = 64;
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "x-goog-api-key"];
/// The starts of the names that are passed on, each way. Others describe the connection, or choose an account.
#[rustfmt::skip]
const REQUEST_HEADERS: &[&str] = &[
    "content-type", "user-agent", "anthropic-", "openai-beta", "x-stainless-", "x-app", "x-claude-", "x-goog-api-client",
    "originator", "version", "session", "x-codex-", "x-openai-", "x-client-", "x-title", "http-referer",
];
const REPLY_HEADERS: &[&str] = &[
    "content-type",
    "retry-after",
    "x-should-retry",
    "request-id",
    "x-request-id",
    "anthropic-ratelimit-",
    "x-codex-",
];

/// What came of sending a call.
#[derive(Default)]
struct Exchange {
    /// None where nothing can have been billed.
    usage: Option<Usage>,
    outage: Option<String>,
}

pub(super) async fn answer(State(gateway): State<Gateway>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let Some(holder) = holder_of(&gateway, &head).filter(|holder| holder.visit().is_some()) else { return expired() };
    let route = &holder.route;
    let endpoint = Endpoint::of(&route.upstream, head.uri.path(), head.uri.query().unwrap_or_default());
    match (endpoint, &route.model) {
        (Some(endpoint), _) if head.method == Method::POST => {
            // A task of its own goes on counting if the caller hangs up.
            let (reply, replied) = oneshot::channel();
            tokio::spawn(async move {
                let mut reply = Some(reply);
                let mut send = |response| drop(reply.take().map(|reply| reply.send(response)));
                call(&holder, &endpoint, &head.headers, body, &mut send).await.unwrap_or_else(send);
            });
            replied.await.unwrap_or_else(|_| refusal(StatusCode::BAD_GATEWAY, "the call was lost"))
        }
        (_, Some(model)) if head.uri.path().ends_with("/models") => {
            Json(json!({"object": "list", "data": [{"id": model.name, "object": "model", "type": "model"}]}))
                .into_response()
        }
        _ => refusal(StatusCode::NOT_FOUND, "only calls for a model's reply are passed on"),
    }
}

fn holder_of(gateway: &Gateway, head: &Parts) -> Option<Arc<Holder>> {
    let in_headers = KEY_HEADERS.iter().filter_map(|name| head.headers.get(*name)?.to_str().ok());
    let in_query =
        head.uri.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.strip_prefix("key="));
    let holders = gateway.holders.lock();
    in_headers.chain(in_query).find_map(|token| holders.get(token.trim_start_matches("Bearer ")).cloned())
}

/// Answers through `send`, or else returns a refusal.
async fn call(
    holder: &Holder,
    endpoint: &Endpoint,
    headers: &HeaderMap,
    body: Body,
    send: &mut impl FnMut(Response),
) -> Result<(), Response> {
    let (route, _turn) = (&holder.route, holder.turns.acquire().await);
    let too_large = |_| refusal(StatusCode::PAYLOAD_TOO_LARGE, &format!("a request may have {MOST_REQUEST_MIB} MiB"));
    let bytes = axum::body::to_bytes(body, MOST_REQUEST_MIB << 20).await.map_err(too_large)?;
    let request = Request::read(&bytes, endpoint, route.model.as_ref());
    let request = request.map_err(|problem| refusal(StatusCode::BAD_REQUEST, &problem))?;
    let visit = holder.visit().ok_or_else(expired)?;
    if endpoint.is_free {
        exchange(route, endpoint, headers, &request, send).await;
        return Ok(());
    }
    let charge = |usage| route.charge(&request.model, usage);
    let estimate = charge(Usage::estimate(bytes.len(), 0));
    visit.begin_call(&estimate).map_err(|trouble| cut_off(&trouble))?;
    let reservation =
        match route.account.reserve(&charge(Usage { output: request.reply_tokens, ..estimate.usage })).await {
            Ok(reservation) => reservation,
            Err(error) => {
                let trouble = match Fault::of(&error) {
                    Some(Fault::Budget(words) | Fault::Usage(words)) => Trouble::Budget(words.clone()),
                    _ => Trouble::Outage(format!("{error:#}")),
                };
                visit.end_call(&estimate, &Charge::default(), Some(trouble.clone()));
                return Err(cut_off(&trouble));
            }
        };
    let Exchange { usage, outage } = exchange(route, endpoint, headers, &request, send).await;
    let spent = usage.map(charge).unwrap_or_default();
    route.account.settle(reservation, &spent).await;
    visit.end_call(&estimate, &spent, outage.map(Trouble::Outage));
    Ok(())
}

async fn exchange(
    route: &Route,
    endpoint: &Endpoint,
    headers: &HeaderMap,
    request: &Request,
    send: &mut impl FnMut(Response),
) -> Exchange {
    let post = route.client.post(endpoint.url.clone()).headers(only(headers, REQUEST_HEADERS));
    let mut response = match post.headers(route.upstream.headers.clone()).body(request.body.clone()).send().await {
        Ok(response) => response,
        Err(error) => {
            let usage = (!error.is_connect()).then(|| Usage::estimate(request.body.len(), 0));
            let outage = unreachable(endpoint, error);
            send(failure(&outage));
            return Exchange { usage, outage: Some(outage) };
        }
    };
    let (status, headers) = (response.status(), response.headers().clone());
    let passed_on = only(&headers, REPLY_HEADERS);
    // Some servers do not say what their stream is.
    let is_json =
        headers.get("content-type").and_then(|kind| kind.to_str().ok()).is_some_and(|kind| kind.contains("json"));
    let (mut counts, mut outage) = (Map::new(), None);
    let (reply_tokens, error) = if status.is_success() && !is_json {
        let (chunks, stream) = mpsc::unbounded_channel();
        send((status, passed_on, Body::from_stream(UnboundedReceiverStream::new(stream))).into_response());
        let mut reader = EventReader::new(request.hides_counts);
        let read = read_all(endpoint, &mut response, |chunk| drop(chunks.send(Ok(reader.feed(chunk))))).await;
        let _ = chunks.send(read.clone().map(|()| reader.feed(&[])));
        (counts, outage) = (reader.counts, read.err());
        let error =
            route.model.as_ref().zip(reader.error).and_then(|(model, event)| error_in_stream(model, &event, true));
        (reader.events, error)
    } else {
        let mut bytes = Vec::new();
        if let Err(words) = read_all(endpoint, &mut response, |chunk| bytes.extend(chunk)).await {
            send(failure(outage.insert(words)));
        }
        let (body, words) = (serde_json::from_slice(&bytes).unwrap_or(Value::Null), String::from_utf8_lossy(&bytes));
        add_counts(&mut counts, &body);
        let error = route.model.as_ref().and_then(|model| error_in(model, status.as_u16(), &headers, &body, &words));
        let shown =
            if status.is_success() && error.is_none() { words.into_owned() } else { route.redactor.text(&words) };
        send((status, passed_on, shown).into_response());
        (bytes.len() / 4, error)
    };
    let counted = Some(endpoint.usage(&counts.into())).filter(|usage| usage.input + usage.output > 0);
    let guessed =
        status.is_success().then(|| Usage { output: reply_tokens as u64, ..Usage::estimate(request.body.len(), 0) });
    // What the provider refuses, such as a prompt that is too long, is the caller's own doing.
    let error = error.filter(|error| !matches!(error, ModelError::Refused { .. }));
    Exchange {
        usage: counted.or(guessed),
        outage: outage.or(error.map(|error| route.redactor.text(&error.to_string()))),
    }
}

async fn read_all(
    endpoint: &Endpoint,
    response: &mut reqwest::Response,
    mut take: impl FnMut(&[u8]),
) -> Result<(), String> {
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(endpoint, error))? {
        bytes += chunk.len();
        if bytes > MOST_REPLY_MIB << 20 {
            return Err(format!("the model's reply is larger than {MOST_REPLY_MIB} MiB"));
        } else if !chunk.is_empty() {
            take(&chunk);
        }
    }
    Ok(())
}

fn only(headers: &HeaderMap, starts: &[&str]) -> HeaderMap {
    let wanted = headers.iter().filter(|(name, _)| starts.iter().any(|start| name.as_str().starts_with(start)));
    wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn unreachable(endpoint: &Endpoint, error: reqwest::Error) -> String {
    let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
    format!("cannot reach the model at {} ({cause})", endpoint.url.origin().ascii_serialization())
}

fn expired() -> Response {
    refusal(StatusCode::UNAUTHORIZED, "this key is not one of a game or a run that is under way")
}

fn cut_off(trouble: &Trouble) -> Response {
    match trouble {
        Trouble::Budget(words) => refusal(StatusCode::PAYMENT_REQUIRED, &Fault::Budget(words.clone()).to_string()),
        Trouble::Runaway(most) => {
            refusal(StatusCode::PAYMENT_REQUIRED, &format!("this game has used up its {most} tokens"))
        }
        Trouble::Outage(words) => failure(words),
    }
}

/// An SDK may try again after this.
fn failure(words: &str) -> Response {
    (StatusCode::BAD_GATEWAY, error_body(StatusCode::BAD_GATEWAY, words)).into_response()
}

fn refusal(status: StatusCode, words: &str) -> Response {
    (status, [("x-should-retry", "false")], error_body(status, words)).into_response()
}

/// In a form that the SDKs of every vendor can read.
fn error_body(status: StatusCode, words: &str) -> Json<Value> {
    let error =
        json!({"type": "gateway_error", "code": status.as_u16(), "message": format!("policy-manager: {words}")});
    Json(json!({"type": "error", "error": error}))
}
