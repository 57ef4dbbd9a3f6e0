//! Requests to a server on another machine's loopback. They are sent, and timed, by mmbt on that
//! machine.

use super::fault::Fault;
use super::reply::Reply;
use super::request::Request;
use crate::base::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::time::Duration;
use tokio::time::Instant;

#[async_trait::async_trait]
pub trait Relay: std::any::Any + Send + Sync {
    /// Returns what `Relayed::send` gave there.
    async fn pass(&self, request: Relayed) -> Result<Json>;
}

#[derive(Serialize, Deserialize)]
pub enum Relayed {
    Get(String),
    Post(String, Json),
    Chat {
        messages: Vec<Json>,
        tools: Option<Json>,
        sampling: Map<String, Json>,
        max_tokens: Option<u64>,
        silence: Duration,
        time_left: Option<Duration>,
        is_streamed: bool,
    },
}

/// The error says that the other machine could not be reached.
pub async fn pass<T: DeserializeOwned>(relay: &dyn Relay, request: Relayed) -> Result<T, Fault> {
    let answer = relay
        .pass(request)
        .await
        .map_err(|error| Fault::Unreachable(error.message))?;
    serde_json::from_value(answer).map_err(|error| Fault::Broken(error.to_string()))
}

/// For probes, benchmarks and items. A task's conversation runs whole on the other machine.
pub async fn exchange(
    relay: &dyn Relay,
    request: &Request<'_, impl Serialize>,
    is_streamed: bool,
    reply: &mut Reply,
) -> Result<(), Fault> {
    let messages = request
        .messages
        .iter()
        .map(serde_json::to_value)
        .collect::<Result<_, _>>();
    let chat = Relayed::Chat {
        messages: messages.map_err(|error| Fault::Broken(error.to_string()))?,
        tools: request.tools.cloned(),
        sampling: request.sampling.clone(),
        max_tokens: request.max_tokens,
        silence: request.silence,
        time_left: request.deadline.map(|deadline| deadline - Instant::now()),
        is_streamed,
    };

    let (relayed_reply, outcome) = pass(relay, chat).await?;
    *reply = relayed_reply;
    outcome
}
