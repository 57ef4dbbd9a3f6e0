//! One chat request and its reply, which may take any time so long as the server keeps sending.

use super::backoff::Backoff;
use super::client::{Client, describe, error_of};
use super::dialect::ollama;
use super::dialect::openai::{self, Refused};
use super::fault::{Fault, Meaning};
use super::kind::ServerKind;
use super::relay;
use super::reply::Reply;
use super::request::Request;
use super::stream::Stream;
use crate::base::round;
use serde::Serialize;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// How long the usage and `[DONE]` may lag behind a reply's finish.
const EPILOGUE: Duration = Duration::from_secs(10);

impl Client {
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
                Err(Fault::Broken(_) | Fault::Interrupted) if !was_broken => {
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

        let has_seed = request.sampling.contains_key("seed");
        let ignores_seed = has_seed && self.ignores_seed().await;
        let mut refused = *self.habits.refused.lock();
        let mut outcome = self.timed(request, is_streamed, refused, reply).await;
        while let Err(fault) = &outcome
            && refused.after(fault, request) != refused
        {
            let adapted = refused.after(fault, request);
            let again = self.timed(request, is_streamed, adapted, reply).await;
            // An error may quote a field that is not its cause.
            if again.as_ref().is_err_and(|again| again.is_like(fault)) {
                break;
            }
            self.habits.remember(adapted);
            refused = adapted;
            outcome = again;
        }

        reply.no_seed = ignores_seed || (has_seed && refused.seed);
        reply.tidy(request.messages.len());
        if reply.finish_reason.is_some() {
            self.habits
                .gives_finish_reasons
                .store(true, Ordering::Relaxed);
        }
        outcome
    }

    /// SGLang takes a seed, and uses it only in its deterministic mode.
    async fn ignores_seed(&self) -> bool {
        if self.kind != ServerKind::Sglang {
            return false;
        }
        let ask = || async {
            for path in ["server_info", "get_server_info"] {
                if let Ok(info) = self.get(&self.url_beside(path)).await {
                    return info["enable_deterministic_inference"] == false;
                }
            }
            false
        };
        *self.habits.ignores_seed.get_or_init(ask).await
    }

    async fn timed(
        &self,
        request: &Request<'_, impl Serialize>,
        is_streamed: bool,
        refused: Refused,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        let began = Instant::now();
        let is_native =
            self.kind == ServerKind::Ollama && ollama::needs_native_route(request.sampling);
        let outcome = if is_native {
            let body = ollama::encode(&self.model, request, is_streamed);
            let stream = Stream::of_ollama(reply, began);
            self.post_chat(self.url_beside("api/chat"), body, request, stream)
                .await
        } else {
            let body = openai::encode(self.kind, &self.model, request, is_streamed, refused);
            let url = format!("{}/chat/completions", self.base);
            self.post_chat(url, body, request, Stream::new(reply, began))
                .await
        };
        reply.seconds = round(began.elapsed().as_secs_f64(), 4);
        outcome
    }

    async fn post_chat(
        &self,
        url: String,
        body: serde_json::Result<Vec<u8>>,
        request: &Request<'_, impl Serialize>,
        mut stream: Stream<'_>,
    ) -> Result<(), Fault> {
        let silent = |_| Fault::Silent(request.silence.as_secs());
        let body =
            body.map_err(|error| Fault::Broken(format!("the request cannot be written: {error}")))?;
        let post = self
            .http
            .post(url)
            .header("content-type", "application/json");

        let mut give_up_at = Instant::now() + request.silence;
        let mut response = timeout_at(give_up_at, self.send(post.body(body)))
            .await
            .map_err(silent)??;
        if !response.status().is_success() {
            return Err(timeout_at(give_up_at, error_of(response))
                .await
                .map_err(silent)?);
        }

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
