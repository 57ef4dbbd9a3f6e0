//! The chat API, streamed. A reply may take any time, so long as the server keeps sending.

use super::backoff::{self, Backoff};
use super::fault::{Fault, Meaning, ServerError};
use super::http::{body_of, http_client, with_bearer};
use super::kind::ServerKind;
use super::relay::{self, Relay, Relayed};
use super::reply::Reply;
use super::stream::{Stream, TOO_INTRICATE, is_too_intricate};
use crate::base::error::with_causes;
use crate::base::{Error, Result, round};
use serde::Serialize;
use serde_json::{Map, Value as Json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

pub use super::request::Request;
pub use super::stream::CHUNKS_RECEIVED;

/// How long the usage and `[DONE]` may lag behind a reply's finish.
const EPILOGUE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client {
    /// Ends in `/v1`, or whatever stands for it, with no slash.
    pub base: String,
    pub model: String,
    /// `Other` until the server has told what it is.
    pub kind: ServerKind,
    api_key: Option<String>,
    http: reqwest::Client,
    /// Set where `base` is an address on another machine.
    pub relay: Option<Arc<dyn Relay>>,
    habits: Arc<Habits>,
}

/// What the server has been seen to do.
#[derive(Default)]
struct Habits {
    /// It closes connections that it had offered to keep, as llama-server does after a stream.
    closes_connections: AtomicBool,
    gives_finish_reasons: AtomicBool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Body<'a, Message> {
    model: &'a str,
    messages: &'a [Message],
    tools: Option<&'a Json>,
    max_tokens: Option<u64>,
    stream: bool,
    stream_options: Option<Json>,
    #[serde(flatten)]
    sampling: &'a Map<String, Json>,
}

fn describe(what: &str, error: reqwest::Error) -> String {
    format!("{what}: {}", with_causes(&error.without_url()))
}

async fn error_of(response: reqwest::Response) -> Fault {
    let status = response.status().as_u16();
    let retry_after = backoff::retry_after(response.headers());
    let body = body_of(response, 1 << 20).await.unwrap_or_default();
    Fault::Error(ServerError {
        retry_after,
        ..ServerError::new(Some(status), &String::from_utf8_lossy(&body))
    })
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

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Fault> {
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

    /// One streamed request, outside a conversation. It is not sent again.
    pub async fn chat(
        &self,
        request: &Request<'_, impl Serialize>,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        self.exchange(request, true, reply).await
    }

    /// Sends a request again while the server is busy, for up to `patience`, and once if its
    /// connection was closed.
    pub async fn exchange_when_free(
        &self,
        request: &Request<'_, impl Serialize>,
        is_streamed: bool,
        patience: Duration,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        let mut busy = Backoff::new(patience);
        let mut was_broken = false;
        loop {
            *reply = Reply::default();
            let outcome = self.exchange(request, is_streamed, reply).await;
            let is_worth_again = match &outcome {
                Err(_) if reply.chunks > 0 => false,
                Err(Fault::Broken(_)) if was_broken => false,
                Err(Fault::Broken(_)) => {
                    was_broken = true;
                    true
                }
                Err(fault) if fault.meaning() == Meaning::Busy => {
                    busy.wait(fault.retry_after()).await
                }
                _ => false,
            };
            if !is_worth_again {
                return outcome;
            }
        }
    }

    /// Fills `reply` as it arrives, so that the caller keeps what came before a fault.
    pub async fn exchange(
        &self,
        request: &Request<'_, impl Serialize>,
        is_streamed: bool,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        if let Some(relay) = &self.relay {
            return relay::exchange(&**relay, request, is_streamed, reply).await;
        }

        let began = Instant::now();
        let outcome = self.post_chat(request, is_streamed, reply, began).await;
        reply.seconds = round(began.elapsed().as_secs_f64(), 4);
        reply.tidy(request.messages.len());
        if reply.finish_reason.is_some() {
            self.habits
                .gives_finish_reasons
                .store(true, Ordering::Relaxed);
        }
        outcome
    }

    fn encode(
        &self,
        request: &Request<'_, impl Serialize>,
        is_streamed: bool,
    ) -> Result<Vec<u8>, Fault> {
        let stream_options = if is_streamed {
            Some(serde_json::json!({"include_usage": true}))
        } else {
            None
        };
        let body = Body {
            model: &self.model,
            messages: request.messages,
            tools: request.tools,
            max_tokens: request.max_tokens,
            stream: is_streamed,
            stream_options,
            sampling: request.sampling,
        };
        serde_json::to_vec(&body)
            .map_err(|error| Fault::Broken(format!("the request cannot be written: {error}")))
    }

    async fn post_chat(
        &self,
        request: &Request<'_, impl Serialize>,
        is_streamed: bool,
        reply: &mut Reply,
        began: Instant,
    ) -> Result<(), Fault> {
        let silent = |_| Fault::Silent(request.silence.as_secs());
        let body = self.encode(request, is_streamed)?;
        let post = self
            .http
            .post(format!("{}/chat/completions", self.base))
            .header("content-type", "application/json");

        let mut give_up_at = began + request.silence;
        let mut response = timeout_at(give_up_at, self.send(post.body(body)))
            .await
            .map_err(silent)??;
        if !response.status().is_success() {
            return Err(timeout_at(give_up_at, error_of(response))
                .await
                .map_err(silent)?);
        }

        let mut stream = Stream::new(reply, began);
        while !stream.is_done {
            let had_finished = stream.reply.finish_reason.is_some();
            let chunk = match timeout_at(give_up_at, response.chunk()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => break,
                _ if had_finished => break,
                Ok(Err(error)) => return Err(Fault::Broken(describe("the stream was cut", error))),
                Err(elapsed) => return Err(silent(elapsed)),
            };

            // Keep-alive comments and empty chunks do not count as a sign of life.
            let has_output = stream.push(&chunk)?;
            let now = Instant::now();
            if stream.reply.finish_reason.is_some() {
                if !had_finished {
                    give_up_at = now + EPILOGUE.min(request.silence);
                }
            } else if has_output && request.deadline.is_some_and(|deadline| now >= deadline) {
                return Err(Fault::OutOfTime);
            } else if has_output {
                give_up_at = now + request.silence;
            }
        }
        stream.finish(self.habits.gives_finish_reasons.load(Ordering::Relaxed))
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
