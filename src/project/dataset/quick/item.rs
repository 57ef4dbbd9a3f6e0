//! One generated question with its answer.

use serde_json::{Value, json};

pub struct Item {
    pub prompt: String,
    pub tools: Option<Vec<Value>>,
    pub scorer: &'static str,
    pub answer: Value,
}

impl Item {
    pub fn number(prompt: String, answer: usize) -> Self {
        Self {
            prompt,
            tools: None,
            scorer: "number",
            answer: answer.to_string().into(),
        }
    }

    pub fn into_row(self, id: String, group: &str) -> Value {
        // `json!` copies what it is given, so the large values are moved in.
        let mut row = json!({"id": id, "group": group, "scorer": self.scorer});
        row["prompt"] = self.prompt.into();
        row["tools"] = self.tools.into();
        row["answer"] = self.answer;
        row
    }
}
