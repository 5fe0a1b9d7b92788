//! A scripted model server that speaks both wire formats, and refuses requests that the real services would refuse.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::model_stream::{anthropic_events, chat_events, event_stream};
use super::{KEY, Lab, serve};

#[derive(Clone)]
pub enum Say {
    Text(String),
    /// The arguments of each `str_replace` call, as raw text.
    Calls(Vec<String>),
    /// The name of each tool that is called, and its arguments as raw text.
    Tools(Vec<(String, String)>),
    /// This reply, with another stop reason.
    Stopping(&'static str, Box<Say>),
    /// This reply, in a stream that lacks its last three events.
    CutShort(Box<Say>),
    /// A status, headers and body, sent as they are.
    Raw(u16, Vec<(&'static str, &'static str)>, String),
}

impl Say {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::text(
            json!({"edits": [{"path": path, "old_str": old, "new_str": new}], "summary": format!("Write {new}")}),
        )
    }

    pub fn no_edits() -> Self {
        Self::text(json!({"edits": [], "summary": "Nothing."}))
    }

    pub fn skill(old: u32, new: u32) -> Self {
        Self::edit("bot.sh", &format!("SKILL={old}"), &format!("SKILL={new}"))
    }

    pub fn call(old: &str, new: &str) -> Self {
        Self::tool("str_replace", json!({"path": "bot.sh", "old_str": old, "new_str": new}))
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::Tools(vec![(name.to_owned(), arguments.to_string())])
    }

    pub fn error(status: u16, headers: &[(&'static str, &'static str)], error: Value) -> Self {
        Self::Raw(status, headers.to_vec(), json!({"error": error}).to_string())
    }
}

/// The skill of the bot that a request shows.
pub fn skill_in(request: &Value) -> u32 {
    let prompt = request["messages"][1]["content"].as_str().unwrap();
    prompt.split("\nSKILL=").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

type Improviser = Box<dyn FnMut(&Value) -> Say + Send>;

#[derive(Default)]
struct State {
    proposal_script: VecDeque<Say>,
    analysis_script: VecDeque<Say>,
    improviser: Option<Improviser>,
    proposals: Vec<Value>,
    analyses: Vec<Value>,
    /// What each assistant turn carried that must come back untouched.
    signatures: Vec<Value>,
    violations: Vec<String>,
}

pub struct FakeModel {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl FakeModel {
    /// Starts a server and points the lab at it. Analyses get a stock answer; `script` answers the rest.
    pub fn start(lab: &Lab, provider: &str, keys: &str, script: impl IntoIterator<Item = Say>) -> Self {
        let state = Arc::new(Mutex::new(State { proposal_script: script.into_iter().collect(), ..State::default() }));
        let shared = state.clone();
        let answer = post(move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            shared.lock().unwrap().answer(uri.path() == "/v1/messages", &headers, body)
        });
        let (runtime, url) =
            serve(Router::new().route("/v1/messages", answer.clone()).route("/v1/chat/completions", answer));
        let config = format!(
            "[model]\nprovider = '{provider}'\nname = 'fake'\nbase_url = '{url}/v1'\napi_key_env = 'MODEL_KEY'\n{keys}"
        );
        lab.write("policy-manager.toml", config);
        Self { url, state, _runtime: runtime }
    }

    /// Has the lab ask for the model under another name.
    pub fn named(self, lab: &Lab, name: &str) -> Self {
        lab.write("policy-manager.toml", lab.read("policy-manager.toml").replace("'fake'", &format!("'{name}'")));
        self
    }

    pub fn chat(lab: &Lab, script: impl IntoIterator<Item = Say>) -> Self {
        Self::start(lab, "openai-compatible", "", script)
    }

    pub fn will_say(&self, script: impl IntoIterator<Item = Say>) {
        self.state.lock().unwrap().proposal_script.extend(script);
    }

    pub fn will_analyse(&self, script: impl IntoIterator<Item = Say>) {
        self.state.lock().unwrap().analysis_script.extend(script);
    }

    /// Answers proposals from the request, once the script has run out.
    pub fn improvise(&self, improviser: impl FnMut(&Value) -> Say + Send + 'static) {
        self.state.lock().unwrap().improviser = Some(Box::new(improviser));
    }

    pub fn proposals(&self) -> Vec<Value> {
        self.state.lock().unwrap().proposals.clone()
    }

    pub fn analyses(&self) -> Vec<Value> {
        self.state.lock().unwrap().analyses.clone()
    }

    /// The text of the last message in a request for a proposal.
    pub fn told(&self, request: usize) -> String {
        let message = self.proposals()[request]["messages"].as_array().unwrap().last().unwrap().clone();
        message["content"].as_str().map_or_else(|| message["content"].to_string(), str::to_owned)
    }
}

impl Drop for FakeModel {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.state.lock().unwrap().violations, [""; 0]);
        }
    }
}

impl State {
    fn answer(&mut self, is_anthropic: bool, headers: &HeaderMap, request: Value) -> Response {
        let checked =
            if is_anthropic { self.check_anthropic(headers, &request) } else { self.check_chat(headers, &request) };
        let system = if is_anthropic { &request["system"] } else { &request["messages"][0]["content"] };
        let say = if system.to_string().contains("biggest_mistake") {
            self.analyses.push(request.clone());
            let stock = json!({"score": 3, "what_failed": ["Too timid"], "actionable_rules": ["Be bold"], "biggest_mistake": "Played with low skill"});
            Some(self.analysis_script.pop_front().unwrap_or(Say::text(stock)))
        } else {
            self.proposals.push(request.clone());
            self.proposal_script.pop_front().or_else(|| self.improviser.as_mut().map(|improvise| improvise(&request)))
        };
        match checked.and_then(|()| say.ok_or("the script has run out")) {
            Ok(say) => self.respond(is_anthropic, say, &request),
            Err(violation) => {
                self.violations.push(violation.to_owned());
                (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": violation}}))).into_response()
            }
        }
    }

    fn respond(&mut self, is_anthropic: bool, say: Say, request: &Value) -> Response {
        let (say, lost_events) = match say {
            Say::Raw(status, headers, body) => {
                let headers: HeaderMap =
                    headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
                return (StatusCode::from_u16(status).unwrap(), headers, body).into_response();
            }
            Say::CutShort(say) => (*say, 3),
            say => (say, 0),
        };
        let whole = self.render(is_anthropic, say, None);
        if request["stream"] != true {
            return Json(whole).into_response();
        }
        let events = if is_anthropic { anthropic_events(&whole) } else { chat_events(&whole, request) };
        ([("content-type", "text/event-stream")], event_stream(&events[..events.len() - lost_events])).into_response()
    }

    fn render(&mut self, is_anthropic: bool, say: Say, stop: Option<&str>) -> Value {
        let (text, calls) = match say {
            Say::Text(text) => (Some(text), Vec::new()),
            Say::Calls(calls) => (None, calls.into_iter().map(|call| ("str_replace".to_owned(), call)).collect()),
            Say::Tools(calls) => (None, calls),
            Say::Stopping(reason, say) => return self.render(is_anthropic, *say, Some(reason)),
            Say::CutShort(_) | Say::Raw(..) => panic!("only a whole reply can be wrapped"),
        };
        let turn = self.signatures.len();
        let signature = match is_anthropic {
            true => json!({"type": "thinking", "thinking": "Hm.", "signature": format!("signed-{turn}")}),
            false => json!({"type": "reasoning.text", "text": "Hm.", "signature": format!("signed-{turn}")}),
        };
        self.signatures.push(signature.clone());
        let calls = calls.iter().enumerate().map(|(index, call)| (format!("call-{turn}-{index}"), call));
        if is_anthropic {
            let stop = stop.unwrap_or(if text.is_some() { "end_turn" } else { "tool_use" });
            let uses = calls.map(|(id, (name, input))| json!({"type": "tool_use", "id": id, "name": name, "input": input.parse::<Value>().unwrap()}));
            let content: Vec<Value> = [signature]
                .into_iter()
                .chain(text.map(|text| json!({"type": "text", "text": text})))
                .chain(uses)
                .collect();
            let usage = json!({"input_tokens": 400, "cache_creation_input_tokens": null, "cache_read_input_tokens": 600, "output_tokens": 100});
            return json!({"content": content, "stop_reason": stop, "usage": usage});
        }
        let mut message = json!({"role": "assistant", "content": text, "reasoning_details": [signature]});
        if text.is_none() {
            let call = |(id, (name, arguments)): (String, &(String, String))| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}, "extra_content": {"signed": id}});
            message["tool_calls"] = calls.map(call).collect();
        }
        let stop = stop.unwrap_or(if text.is_some() { "stop" } else { "tool_calls" });
        let usage = json!({"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 100, "cost": 0.25});
        json!({"choices": [{"message": message, "finish_reason": stop}], "usage": usage})
    }

    fn check_anthropic(&self, headers: &HeaderMap, request: &Value) -> Result<(), &'static str> {
        require(
            headers.get("x-api-key").is_some_and(|key| key == KEY) && headers.contains_key("anthropic-version"),
            "bad headers",
        )?;
        require(request["max_tokens"].is_u64() && request["system"].is_string(), "max_tokens or system is missing")?;
        require(
            ["temperature", "top_p", "top_k", "tool_choice", "thinking"].iter().all(|key| request.get(key).is_none()),
            "a refused setting",
        )?;
        require(request.get("stream_options").is_none(), "an unknown field")?;
        let most = if request["model"] == "claude-haiku-4-5" { 64_000 } else { 128_000 };
        require(request["max_tokens"].as_u64() <= Some(most), "more tokens than the model can write")?;
        let first_mark = &request["messages"][0]["content"][0]["cache_control"];
        let outlasts_first =
            request["cache_control"]["ttl"] == "1h" && first_mark.is_object() && first_mark["ttl"] != "1h";
        require(!outlasts_first, "a long cache after a short one")?;
        let schema = request["output_config"].to_string();
        require(
            ["minimum", "maximum", "maxItems", "maxLength"].iter().all(|bound| !schema.contains(bound)),
            "a bound in the schema",
        )?;
        require(
            schema.matches("\"object\"").count() == schema.matches("\"additionalProperties\":false").count(),
            "an open object",
        )?;
        let messages = request["messages"].as_array().unwrap();
        require(messages.last().unwrap()["role"] == "user", "prefill")?;
        for turns in messages.windows(2).filter(|turns| turns[0]["role"] == "assistant") {
            require(self.signatures.contains(&turns[0]["content"][0]), "the thinking block was changed")?;
            let uses = turns[0]["content"].as_array().unwrap().iter().filter(|block| block["type"] == "tool_use");
            require(
                uses.enumerate().all(|(index, call)| turns[1]["content"][index]["tool_use_id"] == call["id"]),
                "results must come first",
            )?;
        }
        Ok(())
    }

    fn check_chat(&self, headers: &HeaderMap, request: &Value) -> Result<(), &'static str> {
        require(headers.get("authorization").is_some_and(|key| *key == format!("Bearer {KEY}")), "bad key")?;
        require(request.get("temperature").is_none(), "temperature")?;
        require(request["stream"] == true || request.get("stream_options").is_none(), "options without a stream")?;
        let messages = request["messages"].as_array().unwrap();
        for (at, message) in
            messages.iter().enumerate().filter(|(_, message)| message["role"] == "assistant" && message["raw"] != true)
        {
            require(self.signatures.contains(&message["reasoning_details"][0]), "reasoning was dropped")?;
            for (index, call) in message["tool_calls"].as_array().into_iter().flatten().enumerate() {
                require(call["extra_content"]["signed"] == call["id"], "a thought signature was dropped")?;
                require(
                    call["function"]["arguments"].as_str().is_some_and(|json| json.parse::<Value>().is_ok()),
                    "invalid arguments",
                )?;
                require(
                    messages.get(at + 1 + index).is_some_and(|answer| answer["tool_call_id"] == call["id"]),
                    "an unanswered call",
                )?;
            }
        }
        Ok(())
    }
}

fn require(holds: bool, violation: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(violation)
}

/// An attempt in which the model makes these calls. With its opening prompt, and what it was told after each call.
pub fn attempt(lab: &Lab, model: &FakeModel, calls: impl IntoIterator<Item = Say>) -> (Value, Vec<String>) {
    let first = model.proposals().len();
    model.will_say(calls.into_iter().chain([Say::text("Done.")]));
    let record = lab.evolve();
    (record, (first..model.proposals().len()).map(|request| model.told(request)).collect())
}
