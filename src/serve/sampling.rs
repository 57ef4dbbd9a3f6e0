//! Sampling settings, sent with every request. What is not set is left to the server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sampling {
    /// A cell's seed is this plus its replicate. Default 42.
    pub seed: Option<u32>,
    /// How much the choice of tokens varies; 0 is greedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// Chooses among the likeliest tokens that together have this probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    /// Chooses among this many of the likeliest tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_k: Option<i64>,
    /// Drops tokens under this share of the likeliest one's probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_p: Option<f64>,
    /// Penalises tokens that have occurred.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub presence_penalty: Option<f64>,
    /// Penalises tokens by how often they have occurred.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frequency_penalty: Option<f64>,
    /// How much the model should reason, in the server's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// Variables for the chat template, such as `enable_thinking`.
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

/// A field of a request, as the key of a pipeline that sets it.
pub fn key_of(field: &str) -> String {
    const OWN_KEYS: [&str; 9] = [
        "seed",
        "temperature",
        "top_p",
        "top_k",
        "min_p",
        "presence_penalty",
        "frequency_penalty",
        "reasoning_effort",
        "chat_template_kwargs",
    ];
    let outermost = field.split('.').next().unwrap_or(field);
    if OWN_KEYS.contains(&outermost) {
        format!("sampling.{field}")
    } else {
        format!("sampling.extra.{field}")
    }
}

impl Sampling {
    pub fn seed_of(&self, replicate: u32) -> u64 {
        u64::from(self.seed.unwrap_or_default()) + u64::from(replicate)
    }

    /// The fields of one replicate's requests.
    pub fn fields(&self, replicate: u32) -> Map<String, Json> {
        let Ok(Json::Object(mut fields)) = serde_json::to_value(self) else {
            return Map::new();
        };
        fields.remove("extra");
        fields.extend(self.extra.clone());
        fields.insert("seed".to_owned(), self.seed_of(replicate).into());
        fields
    }
}
