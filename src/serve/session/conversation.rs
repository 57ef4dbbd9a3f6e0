//! What a session holds, and how it sends one request.

use super::growth::Growth;
use crate::base::Result;
use crate::serve::client::Request;
use crate::serve::deployment::Slot;
use crate::serve::fault::Fault;
use crate::serve::filler;
use crate::serve::history::History;
use crate::serve::reply::Reply;
use serde_json::{Map, Value as Json, json};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::Instant;

pub struct Settings<'a> {
    pub slot: &'a Slot,
    pub tools: Option<&'a Json>,
    pub sampling: &'a Map<String, Json>,
    /// Where a long reply is written as it arrives.
    pub spool: PathBuf,
    /// How long one request may go without output.
    pub silence: Duration,
    /// How long a busy server is waited for.
    pub patience: Duration,
}

pub struct Session<'a> {
    pub(super) settings: Settings<'a>,
    pub(super) history: History,
    pub(super) growth: Growth,
    pub(super) has_replied: bool,
    /// The server has refused a turn with several calls, and taken them one to a turn.
    pub(super) needs_single_calls: bool,
}

/// How a request is sent. A retry may differ from the first in any of these, and means the same to
/// the model.
#[derive(Clone)]
pub(super) struct Form {
    pub max_tokens: Option<u64>,
    pub is_streamed: bool,
    /// With no other request of mmbt's at the server.
    pub is_alone: bool,
    pub single_calls: Option<History>,
}

impl Form {
    pub(super) fn plain(max_tokens: Option<u64>) -> Self {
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

    /// Adds the messages of a conversation that is given whole.
    pub fn open_with(&mut self, messages: &[Json]) -> Result<()> {
        for message in messages {
            self.growth
                .add(message["content"].as_str().unwrap_or_default());
            for field in ["content", "tool_calls"] {
                if message[field].is_array() {
                    self.growth.add_unworded(message[field].to_string().len());
                }
            }
            self.history.push(message)?;
        }
        if let Some(tools) = self.settings.tools {
            self.growth.add_unworded(tools.to_string().len());
        }
        Ok(())
    }

    pub fn add_reply(&mut self, reply: &Reply) -> Result<()> {
        self.history.push(&reply.as_message())
    }

    pub fn add_result(&mut self, call_id: &str, content: &str) -> Result<()> {
        self.growth.add(content);
        self.history
            .push(&json!({"role": "tool", "tool_call_id": call_id, "content": content}))
    }

    pub(super) async fn send(
        &self,
        form: &Form,
        time_left: Duration,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        let Settings {
            slot,
            tools,
            sampling,
            silence,
            ..
        } = self.settings;
        let turn = slot.replica.traffic.enter(form.is_alone).await;
        let history = form.single_calls.as_ref().unwrap_or(&self.history);
        let request = Request {
            messages: history.messages(),
            tools,
            sampling,
            max_tokens: form.max_tokens,
            silence,
            deadline: Some(Instant::now() + time_left),
        };
        slot.client
            .exchange(&request, form.is_streamed, reply)
            .await?;
        drop(turn);

        // Even a model that ends its turn at once has generated a token.
        let reason = reply.finish_reason.as_deref();
        if reply.completion_tokens == Some(0) && reply.chunks == 0 && reason == Some("stop") {
            return Err(Fault::Broken("the server's reply had no token".to_owned()));
        }
        if reason.is_none() && reply.tool_calls.is_empty() && !self.omits_finishes().await {
            return Err(Fault::Interrupted);
        }
        Ok(())
    }

    /// Whether the server gives no finish even to a request that is alone, so that a reply without
    /// one can be whole.
    async fn omits_finishes(&self) -> bool {
        let omits = &self.settings.slot.client.habits.omits_finish_reasons;
        if !omits.load(Ordering::Relaxed)
            && let Ok(history) = History::of_prompt(filler::SIMPLE_PROMPT)
        {
            let form = Form {
                is_alone: true,
                ..Form::plain(Some(16))
            };
            let answer = self.experiment(&history, None, &form).await;
            let has_none = answer.is_ok_and(|reply| reply.finish_reason.is_none());
            omits.store(has_none, Ordering::Relaxed);
        }
        omits.load(Ordering::Relaxed)
    }

    /// Sends other messages than the conversation's, to learn how the server takes them. The model
    /// sees no more of it.
    pub(super) async fn experiment(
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
