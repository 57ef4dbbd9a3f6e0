//! Sampling settings, sent with every request. What is not set is left to the server.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampling {
    /// The base. A cell's seed is this plus its replicate.
    pub seed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_k: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presence_penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency_penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub chat_template_kwargs: Map<String, Json>,
    /// Any other field of the request, such as `repeat_penalty`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Json>,
    /// Another spelling of `limits.reply_tokens`, to which it is moved.
    #[serde(skip_serializing)]
    pub max_tokens: Option<u64>,
}

/// Fields of a request that mmbt sets itself.
pub const RESERVED: [&str; 10] = [
    "model",
    "messages",
    "tools",
    "tool_choice",
    "stream",
    "stream_options",
    "seed",
    "n",
    "max_tokens",
    "max_completion_tokens",
];

impl Sampling {
    pub fn seed_of(&self, replicate: u32) -> u64 {
        u64::from(self.seed.unwrap_or_default()) + u64::from(replicate)
    }

    /// The fields of one replicate's requests.
    pub fn fields(&self, replicate: u32) -> Map<String, Json> {
        let Ok(Json::Object(mut fields)) = serde_json::to_value(self) else { return Map::new() };
        fields.remove("extra");
        fields.extend(self.extra.clone());
        fields.insert("seed".to_owned(), self.seed_of(replicate).into());
        fields
    }
}
