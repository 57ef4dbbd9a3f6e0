//! The doctor's requests: each is one message, with a limit on its tokens and on its time.

use crate::serve::client::{Client, Request};
use crate::serve::fault::Fault;
use crate::serve::filler::SIMPLE_PROMPT;
use crate::serve::reply::Reply;
use serde_json::{Value as Json, json};
use std::time::Duration;
use tokio::time::Instant;

/// The first request may have to load the model.
const LOADING_PATIENCE: Duration = Duration::from_secs(180);
pub const PATIENCE: Duration = Duration::from_secs(60);
const BUSY_PATIENCE: Duration = Duration::from_secs(10);

pub struct Chat {
    pub client: Client,
    /// Hosted reasoning models take no temperature but their own.
    pub refuses_temperature: bool,
}

pub struct Question<'a> {
    pub prompt: &'a str,
    pub tools: Option<&'a Json>,
    pub temperature: f64,
    pub seed: u32,
    pub max_tokens: u64,
    pub patience: Duration,
}

impl<'a> Question<'a> {
    pub fn greedy(prompt: &'a str, max_tokens: u64) -> Self {
        Self {
            prompt,
            tools: None,
            temperature: 0.0,
            seed: 1,
            max_tokens,
            patience: PATIENCE,
        }
    }
}

impl Chat {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            refuses_temperature: false,
        }
    }

    pub async fn ask(&self, question: &Question<'_>) -> Result<Reply, Fault> {
        let mut sampling = serde_json::Map::new();
        sampling.insert("seed".to_owned(), question.seed.into());
        if !self.refuses_temperature {
            sampling.insert("temperature".to_owned(), question.temperature.into());
        }
        let request = Request {
            messages: &[json!({"role": "user", "content": question.prompt})],
            tools: question.tools,
            sampling: &sampling,
            max_tokens: Some(question.max_tokens),
            silence: question.patience,
            deadline: Some(Instant::now() + question.patience),
        };

        let mut reply = Reply::default();
        self.client
            .exchange_when_free(&request, true, BUSY_PATIENCE, &mut reply)
            .await?;
        Ok(reply)
    }

    pub async fn first_reply(&mut self) -> Result<Reply, Fault> {
        let question = Question {
            patience: LOADING_PATIENCE,
            ..Question::greedy(SIMPLE_PROMPT, 32)
        };
        match self.ask(&question).await {
            Err(fault) if fault.rejects_setting("temperature") => {
                self.refuses_temperature = true;
                self.ask(&question).await
            }
            answer => answer,
        }
    }
}
