//! Reads the counts from a reply as it goes by.

use serde_json::{Map, Value};

/// A stream's events, of any of the APIs.
#[derive(Default)]
pub(super) struct EventReader {
    /// Leaves out the event that has nothing but the counts.
    pub hides_counts: bool,
    pub counts: Map<String, Value>,
    pub events: usize,
    /// The first event that may tell of an error.
    pub error: Option<Value>,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
}

impl EventReader {
    pub fn new(hides_counts: bool) -> Self {
        Self { hides_counts, ..Self::default() }
    }

    /// Returns the bytes to pass on. An empty chunk is the end.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<u8> {
        let whole =
            if chunk.is_empty() { Some(0) } else { chunk.iter().rposition(|&byte| byte == b'\n').map(|at| at + 1) };
        let Some(whole) = whole else {
            self.partial.extend(chunk);
            return Vec::new();
        };
        let lines = [&std::mem::replace(&mut self.partial, chunk[whole..].to_vec()), &chunk[..whole]].concat();
        lines.split_inclusive(|&byte| byte == b'\n').filter(|line| self.read(line)).flatten().copied().collect()
    }

    /// Whether the line is for the caller.
    fn read(&mut self, line: &[u8]) -> bool {
        let Some(Ok(event)) = line.strip_prefix(b"data:").map(serde_json::from_slice::<Value>) else { return true };
        self.events += 1;
        let has_counts = add_counts(&mut self.counts, &event);
        let is_hidden = self.hides_counts && has_counts && event["choices"].as_array().is_none_or(Vec::is_empty);
        let has_failed = event["type"] == "error" || event["type"] == "response.failed" || !event["error"].is_null();
        self.error = self.error.take().or(has_failed.then_some(event));
        !is_hidden
    }
}

/// Later counts replace earlier ones. Returns whether this body or event had any.
pub(super) fn add_counts(counts: &mut Map<String, Value>, body: &Value) -> bool {
    // Without `alt=sse`, Gemini streams a list.
    let body = body.as_array().and_then(|events| events.last()).unwrap_or(body);
    let places = [&body["usage"], &body["message"]["usage"], &body["response"]["usage"], &body["usageMetadata"]];
    let found = places.into_iter().find_map(Value::as_object);
    let given = found.into_iter().flatten().filter(|(_, count)| !count.is_null());
    counts.extend(given.map(|(name, count)| (name.clone(), count.clone())));
    found.is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START: &str = "event: x\r\ndata: {\"message\": {\"usage\": {\"input_tokens\": 7, \"output_tokens\": 1}}, \"choices\": [1]}\r\n\r\n";
    const COUNTS: &str = "data: {\"choices\": [], \"usage\": {\"input_tokens\": null, \"output_tokens\": 9}}\n";

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_stream_is_passed_on_and_counted_however_it_is_cut(size in 1..200usize, hides_counts: bool) {
            let (stream, mut reader) = (format!("{START}{COUNTS}\n: é\ndata: [DONE]"), EventReader::new(hides_counts));
            let passed: Vec<u8> = stream.as_bytes().chunks(size).chain([&[][..]]).flat_map(|chunk| reader.feed(chunk)).collect();
            let expected = if hides_counts { stream.replace(COUNTS, "") } else { stream };
            prop_assert_eq!(String::from_utf8(passed).unwrap(), expected);
            prop_assert_eq!(Value::from(reader.counts), serde_json::json!({"input_tokens": 7, "output_tokens": 9}));
        }
    }
}
