//! The events of OpenAI's Responses API. The last one holds the whole response, so the small pieces are not needed.

use serde_json::Value;

use super::{Assembler, Object};

#[derive(Default)]
pub struct Response {
    items: Vec<Value>,
    whole: Option<Object>,
}

impl Assembler for Response {
    fn add(&mut self, event: &Value) -> Option<()> {
        match event["type"].as_str()? {
            "response.output_item.done" => self.items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => self.whole = Some(event["response"].as_object()?.clone()),
            _ => {}
        }
        Some(())
    }

    fn finish(self: Box<Self>) -> Option<Value> {
        let mut whole = self.whole?;
        // OpenAI asks that reasoning be sent back as these events gave it.
        if !self.items.is_empty() {
            whole.insert("output".to_owned(), self.items.into());
        }
        Some(whole.into())
    }
}
