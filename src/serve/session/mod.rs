//! One conversation with a server, and the one place that decides who caused an ending.
//!
//! `failure` looks into a request that failed, and sends it again if it generated nothing. `check`
//! looks into a reply that came, since a server can also mislead without an error.

mod check;
mod failure;
pub mod growth;

use super::client::Request;
use super::deployment::Slot;
use super::fault::Fault;
use super::history::History;
use super::reply::Reply;
use crate::base::{Error, Result, console};
use failure::{Next, Retries};
use growth::Growth;
use serde_json::{Map, Value as Json, json};
use std::path::PathBuf;
use std::time::Duration;
use tokio::time::Instant;

/// Why a request gave no reply that the conversation can go on from.
#[derive(Debug)]
pub enum Ending {
    /// A result. It is never rolled again.
    Model(ModelEnding, String),
    /// The set-up's doing, or nobody can tell whose. It is never rolled again, and is no failure of the model's.
    Unscored(UnscoredEnding, String),
    /// No result. The error's class says whether the infrastructure failed, so that another attempt may do better.
    Cut(Error),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelEnding {
    ContextFull,
    /// The context was full, and the server hid that by dropping part of the prompt.
    PromptCut,
    /// The reply took all the tokens that the request allowed.
    AllowanceUsed,
    /// The server cut the reply before that.
    ReplyCut,
    OutOfTime,
    MalformedCall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnscoredEnding {
    UnparsedCall,
    Filtered,
    ServerError,
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        Self::Cut(error)
    }
}

pub struct Settings<'a> {
    pub slot: &'a Slot,
    pub tools: &'a Json,
    pub sampling: &'a Map<String, Json>,
    /// Where a long reply is written as it arrives.
    pub spool: PathBuf,
    /// How long one request may go without output.
    pub silence: Duration,
    /// How long a busy server is waited for.
    pub patience: Duration,
}

pub struct Session<'a> {
    settings: Settings<'a>,
    history: History,
    growth: Growth,
    has_replied: bool,
    /// The server has refused a turn with several calls, and taken them one to a turn.
    needs_single_calls: bool,
}

/// How a request is sent. A retry may differ from the first in any of these, and means the same to the model.
#[derive(Clone)]
struct Form {
    max_tokens: Option<u64>,
    is_streamed: bool,
    /// With no other request of mmbt's at the server.
    is_alone: bool,
    single_calls: Option<History>,
}

impl Form {
    fn plain(max_tokens: Option<u64>) -> Self {
        Self {
            max_tokens,
            is_streamed: true,
            is_alone: false,
            single_calls: None,
        }
    }
}

impl<'a> Session<'a> {
    pub fn new(settings: Settings<'a>) -> Self {
        Self {
            settings,
            history: History::default(),
            growth: Growth::default(),
            has_replied: false,
            needs_single_calls: false,
        }
    }

    /// Adds the system's or the user's message.
    pub fn tell(&mut self, role: &str, content: &str) -> Result<()> {
        self.growth.add(content);
        self.history
            .push(&json!({"role": role, "content": content}))
    }

    pub fn add_reply(&mut self, reply: &Reply) -> Result<()> {
        self.history.push(&reply.as_message())
    }

    pub fn add_result(&mut self, call_id: &str, content: &str) -> Result<()> {
        self.growth.add(content);
        self.history
            .push(&json!({"role": "tool", "tool_call_id": call_id, "content": content}))
    }

    /// Gets the model's next reply. `reply` is filled as it arrives, so that the caller keeps what came before an
    /// ending. `reply.seconds` is the model's time, and `time_left` bounds that alone.
    pub async fn ask(
        &mut self,
        max_tokens: Option<u64>,
        time_left: Duration,
        reply: &mut Reply,
    ) -> Result<(), Ending> {
        if self.needs_single_calls
            && let Some(single) = self.history.with_single_calls()?
        {
            self.history = single;
        }

        let mut retries = Retries::new(self, max_tokens);
        let outcome = loop {
            *reply = Reply::spooled_to(self.settings.spool.clone());
            let Err(fault) = self.send(&retries.form, time_left, reply).await else {
                break Ok(());
            };
            match retries.after(self, &fault, reply).await {
                Ok(Next::SendAgain) => {}
                Ok(Next::End(ending)) => break Err(ending),
                Err(error) => break Err(error.into()),
            }
        };
        if let Some(single) = retries.form.single_calls.take().filter(|_| outcome.is_ok()) {
            self.history = single;
            self.needs_single_calls = true;
        }
        if outcome.is_ok()
            && retries.was_crowded_out()
            && self.settings.slot.replica.traffic.go_one_at_a_time()
        {
            console::warn(
                "the server has no room for several requests at once, so they go one at a time; \
                 lower `serve.slots`, or give each of its slots a context of its own (llama-server: --parallel)",
            );
        }
        reply.sent_again.splice(..0, retries.causes);

        self.check_model(reply).await?;
        outcome?;
        self.has_replied = true;
        self.check(reply, max_tokens).await
    }

    async fn send(&self, form: &Form, time_left: Duration, reply: &mut Reply) -> Result<(), Fault> {
        let Settings {
            slot,
            tools,
            sampling,
            silence,
            ..
        } = self.settings;
        let _turn = slot.replica.traffic.enter(form.is_alone).await;
        let request = Request {
            messages: form
                .single_calls
                .as_ref()
                .unwrap_or(&self.history)
                .messages(),
            tools: Some(tools),
            sampling,
            max_tokens: form.max_tokens,
            silence,
            deadline: Some(Instant::now() + time_left),
        };
        slot.client
            .exchange(&request, form.is_streamed, reply)
            .await?;
        // Even a model that ends its turn at once has generated a token.
        let reason = reply.finish_reason.as_deref();
        if reply.completion_tokens == Some(0) && reply.chunks == 0 && reason == Some("stop") {
            return Err(Fault::Broken("the server's reply had no token".to_owned()));
        }
        Ok(())
    }

    /// Sends other messages than the conversation's, to learn how the server takes them. The model sees no more of it.
    async fn experiment(
        &self,
        history: &History,
        tools: Option<&Json>,
        form: &Form,
    ) -> Result<Reply, Fault> {
        let Settings {
            slot,
            sampling,
            silence,
            patience,
            ..
        } = self.settings;
        let _turn = slot.replica.traffic.enter(form.is_alone).await;
        let request = Request {
            messages: history.messages(),
            tools,
            sampling,
            max_tokens: form.max_tokens,
            silence,
            deadline: None,
        };
        let mut reply = Reply::default();
        slot.client
            .exchange_when_free(&request, form.is_streamed, patience, &mut reply)
            .await?;
        Ok(reply)
    }
}
