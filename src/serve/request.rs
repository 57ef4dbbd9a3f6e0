//! One request of the chat API.

use serde_json::{Map, Value as Json};
use std::time::Duration;
use tokio::time::Instant;

pub struct Request<'a, Message = Json> {
    pub messages: &'a [Message],
    pub tools: Option<&'a Json>,
    pub sampling: &'a Map<String, Json>,
    pub max_tokens: Option<u64>,
    /// How long the server may go without output.
    pub silence: Duration,
    pub deadline: Option<Instant>,
}
