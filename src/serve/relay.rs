//! Requests to a server on another machine's loopback. They are sent, and timed, by mmbt on that machine.

use super::client::{Client, Request};
use super::fault::Fault;
use super::reply::Reply;
use crate::base::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::time::Duration;

#[async_trait::async_trait]
pub trait Relay: std::any::Any + Send + Sync {
    /// Returns what `Relayed::send` gave there.
    async fn pass(&self, request: Relayed) -> Result<Json>;
}

#[derive(Serialize, Deserialize)]
pub enum Relayed {
    Get(String),
    Chat {
        messages: Vec<Json>,
        tools: Option<Json>,
        sampling: Map<String, Json>,
        max_tokens: Option<u64>,
        silence: Duration,
        is_streamed: bool,
    },
}

impl Relayed {
    pub async fn send(self, client: &Client) -> Result<Json> {
        match self {
            Self::Get(url) => Ok(serde_json::to_value(client.get(&url).await)?),
            Self::Chat {
                messages,
                tools,
                sampling,
                max_tokens,
                silence,
                is_streamed,
            } => {
                let (messages, tools, sampling, mut reply) =
                    (&messages, tools.as_ref(), &sampling, Reply::default());
                let request = Request {
                    messages,
                    tools,
                    sampling,
                    max_tokens,
                    silence,
                    deadline: None,
                };
                let outcome = client.exchange(&request, is_streamed, &mut reply).await;
                Ok(serde_json::to_value((reply, outcome))?)
            }
        }
    }
}

/// The error says that the other machine could not be reached.
pub async fn pass<T: DeserializeOwned>(relay: &dyn Relay, request: Relayed) -> Result<T, Fault> {
    let answer = relay
        .pass(request)
        .await
        .map_err(|error| Fault::Unreachable(error.message))?;
    serde_json::from_value(answer).map_err(|error| Fault::Broken(error.to_string()))
}

/// For probes and benchmarks, which set no deadline. A conversation runs whole on the other machine.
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
        is_streamed,
    };
    let outcome;
    (*reply, outcome) = pass(relay, chat).await?;
    outcome
}
