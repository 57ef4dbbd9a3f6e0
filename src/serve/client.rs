//! One server's address and key, and the requests to it that are no chat.

use super::backoff;
use super::fault::{Fault, Meaning, ServerError};
use super::habits::Habits;
use super::http::{body_of, http_client, with_bearer};
use super::kind::ServerKind;
use super::rate_limit;
use super::relay::{self, Relay, Relayed};
use super::reply::Reply;
use super::stream::{TOO_INTRICATE, is_too_intricate};
use crate::base::error::with_causes;
use crate::base::{Error, Result};
use serde_json::Value as Json;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::Instant;

pub use super::request::Request;
pub use super::stream::CHUNKS_RECEIVED;

#[derive(Clone)]
pub struct Client {
    /// Ends in `/v1`, or whatever stands for it, with no slash.
    pub base: String,
    pub model: String,
    /// `Other` until the server has told what it is.
    pub kind: ServerKind,
    api_key: Option<String>,
    pub(super) http: reqwest::Client,
    /// Set where `base` is an address on another machine.
    pub relay: Option<Arc<dyn Relay>>,
    pub(super) habits: Arc<Habits>,
}

pub(super) fn describe(what: &str, error: reqwest::Error) -> String {
    format!("{what}: {}", with_causes(&error.without_url()))
}

pub(super) async fn error_of(response: reqwest::Response) -> Fault {
    let status = response.status().as_u16();
    let asked = backoff::retry_after(response.headers());
    let reset = rate_limit::reset(response.headers());
    let body = body_of(response, 1 << 20).await.unwrap_or_default();

    let mut error = ServerError::new(Some(status), &String::from_utf8_lossy(&body));
    error.retry_after = asked.or(error.retry_after);
    // Every response tells the resets, whatever went wrong.
    if status == 429 {
        error.retry_after = error.retry_after.or(reset);
    }
    Fault::Error(error)
}

/// A failed GET as an error for the user.
pub fn failure_at(url: &str, fault: &Fault) -> Error {
    let error = Error::failed(format!("{url}: {fault}"));
    if !fault.is_unauthorized() {
        return error;
    }
    error.hint("put the server's key in a variable, and name that with `serve.api_key_env`")
}

impl Client {
    pub fn new(base: &str, api_key: Option<String>) -> Result<Self> {
        // Servers close idle connections within seconds, and a request that races the close must be
        // sent again.
        let http = http_client(base)?
            .pool_idle_timeout(Duration::from_secs(1))
            .build()?;
        Ok(Self {
            base: base.to_owned(),
            model: String::new(),
            kind: ServerKind::Other,
            api_key,
            http,
            relay: None,
            habits: Arc::default(),
        })
    }

    pub fn relayed(
        base: &str,
        model: String,
        kind: ServerKind,
        relay: Arc<dyn Relay>,
    ) -> Result<Self> {
        Ok(Self {
            model,
            kind,
            relay: Some(relay),
            ..Self::new(base, None)?
        })
    }

    /// `path` starts at the server's root, above `/v1`.
    pub fn url_beside(&self, path: &str) -> String {
        format!(
            "{}/{path}",
            self.base.strip_suffix("/v1").unwrap_or(&self.base)
        )
    }

    pub fn models_url(&self) -> String {
        format!("{}/models", self.base)
    }

    /// A server is ready when this succeeds.
    pub async fn models(&self) -> Result<Json> {
        let url = self.models_url();
        self.get(&url)
            .await
            .map_err(|fault| failure_at(&url, &fault))
    }

    pub(super) async fn send(
        &self,
        request: reqwest::RequestBuilder,
    ) -> Result<reqwest::Response, Fault> {
        let mut request = with_bearer(request, self.api_key.as_deref());
        if self.habits.closes_connections.load(Ordering::Relaxed) {
            request = request.header("connection", "close");
        }

        request.send().await.map_err(|error| {
            if error.is_connect() {
                return Fault::Unreachable(describe("the server cannot be reached", error));
            }
            self.habits
                .closes_connections
                .store(true, Ordering::Relaxed);
            Fault::Broken(describe("the server gave no answer", error))
        })
    }

    pub async fn get(&self, url: &str) -> Result<Json, Fault> {
        if let Some(relay) = &self.relay {
            return relay::pass(&**relay, Relayed::Get(url.to_owned())).await?;
        }
        self.json_of(self.http.get(url)).await
    }

    /// For a route that tells facts, and takes its question as a body.
    pub async fn post(&self, url: &str, body: &Json) -> Result<Json, Fault> {
        if let Some(relay) = &self.relay {
            return relay::pass(&**relay, Relayed::Post(url.to_owned(), body.clone())).await?;
        }

        let request = self
            .http
            .post(url)
            .header("content-type", "application/json");
        self.json_of(request.body(body.to_string())).await
    }

    async fn json_of(&self, request: reqwest::RequestBuilder) -> Result<Json, Fault> {
        let response = self.send(request.timeout(Duration::from_secs(20))).await?;
        if response.status() != 200 {
            return Err(error_of(response).await);
        }

        let body = body_of(response, 16 << 20)
            .await
            .map_err(|error| Fault::Broken(error.message))?;
        if is_too_intricate(&body) {
            return Err(Fault::Error(ServerError::new(Some(200), TOO_INTRICATE)));
        }

        let json: Json = serde_json::from_slice(&body).unwrap_or_default();
        if !json["error"].is_null() {
            let error = ServerError::new(Some(200), &json.to_string());
            if error.meaning == Meaning::Busy {
                return Err(Fault::Error(error));
            }
        }
        Ok(json)
    }
}

impl Relayed {
    /// Sends the request from the machine that it was relayed to.
    pub async fn send(self, client: &Client) -> Result<Json> {
        match self {
            Self::Get(url) => Ok(serde_json::to_value(client.get(&url).await)?),
            Self::Post(url, body) => Ok(serde_json::to_value(client.post(&url, &body).await)?),
            Self::Chat {
                messages,
                tools,
                sampling,
                max_tokens,
                silence,
                time_left,
                is_streamed,
            } => {
                let request = Request {
                    messages: &messages,
                    tools: tools.as_ref(),
                    sampling: &sampling,
                    max_tokens,
                    silence,
                    deadline: time_left.map(|left| Instant::now() + left),
                };
                let mut reply = Reply::default();
                let outcome = client.exchange(&request, is_streamed, &mut reply).await;
                Ok(serde_json::to_value((reply, outcome))?)
            }
        }
    }
}
