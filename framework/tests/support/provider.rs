//! A provider for bots to call. It counts what it bills, and can go down.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::model_stream::{chat_events, event_stream};
use super::{KEY, Lab, serve};

/// Of each reply. At the fake's price that is a cent.
pub const TOKENS_A_CALL: u64 = 1100;

#[derive(Default)]
struct State {
    requests: Vec<Value>,
    failing_with: Option<u16>,
}

pub struct FakeProvider {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl FakeProvider {
    /// Becomes the lab's `[bot_model]`, and says `content` each time.
    pub fn start(lab: &Lab, content: &'static str) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let answer = move |uri: Uri, headers: HeaderMap, Json(request): Json<Value>| async move {
            let mut state = shared.lock().unwrap();
            let is_sound = uri == "/v1/chat/completions" && headers["authorization"] == format!("Bearer {KEY}");
            if let Some(status) = state.failing_with.or((!is_sound).then_some(401)) {
                let error = json!({"error": {"message": format!("No service for {KEY}")}});
                return (StatusCode::from_u16(status).unwrap(), Json(error)).into_response();
            }
            state.requests.push(request.clone());
            let message = json!({"role": "assistant", "content": content, "reasoning_details": [{"text": "Hm"}]});
            let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
            let whole = json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
            match request["stream"] == true {
                true => event_stream(chat_events(&whole, &request)).into_response(),
                false => Json(whole).into_response(),
            }
        };
        let (runtime, url) = serve(Router::new().fallback(answer));
        let table = format!(
            "name = 'small'\nbase_url = '{url}/v1'\napi_key_env = 'MODEL_KEY'\nusd_per_million = {{ input = 5, output = 50 }}"
        );
        lab.add_settings(&format!("[bot_model]\n{table}"));
        Self { url, state, _runtime: runtime }
    }

    /// Those that it billed.
    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn fail_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().failing_with = status;
    }
}
