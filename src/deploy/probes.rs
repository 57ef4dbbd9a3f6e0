//! The questions that a server must answer before it gets a task.

use super::campaign::LocalCampaign;
use crate::agent::tools;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result};
use crate::plan::Probe;
use crate::serve::client::Request;
use crate::serve::fault::{Fault, Meaning};
use crate::serve::filler::{self, Scale};
use crate::serve::identity;
use crate::serve::replica::Replica;
use crate::serve::reply::Reply;
use parking_lot::Mutex;
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Room for a reasoning model to think, and an end to one that rambles.
const MAX_TOKENS: u64 = 2048;
/// For a model that was still thinking at that point.
const MAX_THINKING_TOKENS: u64 = 16384;
/// With a short prompt a server has no cause to be silent for as long as in a task.
const MAX_SILENCE: Duration = Duration::from_secs(300);
const TRIES: u32 = 3;

pub const TOOLS_PROMPT: &str = "Use write_file with path \"out.txt\" and content \"banana\".";

/// Requests to one server, kept with their raw replies.
pub struct ProbeSession<'a> {
    campaign: &'a LocalCampaign,
    replica: &'a Replica,
    /// How long a busy server is waited for.
    pub patience: Duration,
    /// The name that the last reply gave its model.
    author: Mutex<String>,
    /// Hosted reasoning models take no temperature but their own.
    refuses_greedy: AtomicBool,
    pub exchanges: Mutex<Vec<Json>>,
}

/// What a probe makes of an answer that did come.
pub enum Answer {
    Right,
    /// With what was wrong.
    Wrong(String),
}

fn user(text: &str) -> Vec<Json> {
    vec![json!({"role": "user", "content": text})]
}

fn marker() -> String {
    fastrand::u32(100_000..1_000_000).to_string()
}

fn said(reply: &Reply) -> String {
    let mut text = reply.content.clone();
    for call in &reply.tool_calls {
        text += &format!(" {}({})", call.name, call.arguments);
    }
    format!("it said: {}", shorten(&one_line(&text), 200))
}

impl<'a> ProbeSession<'a> {
    pub fn new(campaign: &'a LocalCampaign, replica: &'a Replica) -> Self {
        Self {
            campaign,
            replica,
            patience: campaign.serve.silence(),
            author: Mutex::default(),
            refuses_greedy: false.into(),
            exchanges: Mutex::default(),
        }
    }

    fn context(&self) -> Option<u64> {
        self.replica.context().or(self.campaign.serve.context)
    }

    pub async fn confirm_author(&self) -> Result<()> {
        let author = self.author.lock().clone();
        identity::confirm_author(&self.replica.client(), self.replica, &author).await
    }

    /// The first try is greedy where the server allows it; later ones sample as the campaign does.
    async fn ask(&self, probe: Probe, messages: &[Json], number: u32) -> Result<Reply, Fault> {
        let share = if probe == Probe::Recall { 12 } else { 2 };
        let room = self.context().unwrap_or(u64::MAX) / share;
        let mut max_tokens = MAX_TOKENS.min(room);
        let most_tokens = MAX_THINKING_TOKENS.min(room);
        loop {
            let mut sampling = self.campaign.setup.sampling.fields(number);
            let is_greedy = number == 0 && !self.refuses_greedy.load(Ordering::Relaxed);
            if is_greedy {
                sampling.insert("temperature".to_owned(), 0.into());
            }

            // `chat` is content with a model that thinks.
            let may_grow = probe != Probe::Chat && max_tokens < most_tokens;
            match self.send(probe, messages, sampling, max_tokens).await {
                Err(fault) if is_greedy && fault.rejects_setting("temperature") => {
                    self.refuses_greedy.store(true, Ordering::Relaxed);
                }
                Ok(reply) if may_grow && reply.is_cut_in_thought() => max_tokens = most_tokens,
                answer => return answer,
            }
        }
    }

    async fn send(
        &self,
        probe: Probe,
        messages: &[Json],
        sampling: Map<String, Json>,
        max_tokens: u64,
    ) -> Result<Reply, Fault> {
        let tools = if probe == Probe::Tools {
            Some(&*tools::DEFINITIONS)
        } else {
            None
        };
        let mut silence = self.campaign.serve.silence();
        if probe != Probe::Recall {
            silence = silence.min(MAX_SILENCE);
        }

        let mut reply = Reply::default();
        let request = Request {
            messages,
            tools,
            sampling: &sampling,
            max_tokens: Some(max_tokens),
            silence,
            deadline: None,
        };
        let outcome = self
            .replica
            .client()
            .exchange_when_free(&request, true, self.patience, &mut reply)
            .await;

        self.author.lock().clone_from(&reply.model);
        self.replica.note_fingerprint(&reply);
        let fault = outcome.as_ref().err().map(Fault::to_string);
        self.exchanges.lock().push(json!({
            "probe": probe,
            "messages": messages,
            "sampling": sampling,
            "reply": reply,
            "fault": fault,
        }));
        outcome.map(|()| reply)
    }

    pub async fn chat(&self, number: u32) -> Result<Answer, Fault> {
        let reply = self
            .ask(Probe::Chat, &user(filler::SIMPLE_PROMPT), number)
            .await?;
        if !reply.is_cut_in_thought() && reply.content.trim().is_empty() {
            return Ok(Answer::Wrong("the answer was empty".to_owned()));
        }
        Ok(Answer::Right)
    }

    async fn tools(&self, number: u32) -> Result<Answer, Fault> {
        let mut messages = user(TOOLS_PROMPT);
        let reply = self.ask(Probe::Tools, &messages, number).await?;
        if reply.is_cut()
            || !reply
                .tool_calls
                .iter()
                .any(|call| tools::Action::of(call).is_ok())
        {
            return Ok(Answer::Wrong(format!(
                "the model made no usable tool call; {}",
                said(&reply)
            )));
        }

        messages.extend(reply.with_results("wrote 6 bytes to out.txt"));
        if self.ask(Probe::Tools, &messages, number).await?.is_empty() {
            return Ok(Answer::Wrong(
                "the model did not reply to the tool's result".to_owned(),
            ));
        }
        Ok(Answer::Right)
    }

    async fn recall(&self, number: u32) -> Result<Answer, Fault> {
        /// The markers' sentences and the question, generously.
        const QUESTION_TOKENS: u64 = 80;
        let Some(context) = self.context() else {
            return Ok(Answer::Wrong(
                "the server does not tell its context; set `serve.context`".to_owned(),
            ));
        };

        let scale = Scale::of(&self.replica.client(), self.campaign.serve.silence()).await?;
        let half = scale.words_for((context / 10 * 9).saturating_sub(QUESTION_TOKENS)) / 2;
        let start = marker();
        let middle = marker();
        let end = marker();
        let prompt = format!(
            "The first code is {start}.\n{}\nThe second code is {middle}.\n{}\n\
             The third code is {end}.\n\nWhat are the first, second and third codes?",
            filler::words(half),
            filler::words(half)
        );
        let reply = self.ask(Probe::Recall, &user(&prompt), number).await?;

        let held = reply.prompt_tokens.unwrap_or_default();
        let places = [("start", start), ("middle", middle), ("end", end)];
        let lost: Vec<_> = places
            .iter()
            .filter(|(_, code)| !reply.content.contains(code))
            .map(|(place, _)| *place)
            .collect();
        if held < context / 10 * 8 {
            return Ok(Answer::Wrong(format!(
                "the server took in only {held} tokens of a prompt that nearly fills {context}"
            )));
        }
        if !lost.is_empty() {
            return Ok(Answer::Wrong(format!(
                "in {held} tokens the model lost the marker at the {}; {}",
                lost.join(" and the "),
                said(&reply)
            )));
        }
        Ok(Answer::Right)
    }

    /// Every slot at once: each must answer, and none with another's marker.
    async fn concurrency(&self, number: u32) -> Result<Answer, Fault> {
        let markers: BTreeSet<_> = (0..self.campaign.serve.slots().max(2))
            .map(|_| marker())
            .collect();
        let prompts: Vec<_> = markers
            .iter()
            .map(|marker| {
                user(&format!(
                    "Repeat this number, and say nothing else: {marker}"
                ))
            })
            .collect();
        let replies = futures_util::future::try_join_all(
            prompts
                .iter()
                .map(|prompt| self.ask(Probe::Concurrency, prompt, number)),
        )
        .await?;

        for (marker, reply) in markers.iter().zip(&replies) {
            let is_mixed = markers
                .iter()
                .any(|other| other != marker && reply.content.contains(other));
            if is_mixed || !reply.content.contains(marker) {
                return Ok(Answer::Wrong(format!(
                    "of {} requests at once, one did not get back its own marker {marker} \
                     alone; {}",
                    markers.len(),
                    said(reply)
                )));
            }
        }
        Ok(Answer::Right)
    }

    /// `restart` is no question, so it is the caller's.
    pub async fn probe(&self, probe: Probe) -> Result<()> {
        let mut cause = String::new();
        for number in 0..TRIES {
            let answered = match probe {
                Probe::Chat | Probe::Restart => self.chat(number).await,
                Probe::Tools => self.tools(number).await,
                Probe::Recall => self.recall(number).await,
                Probe::Concurrency => self.concurrency(number).await,
            };
            self.confirm_author().await?;
            cause = match answered {
                Ok(Answer::Right) => return Ok(()),
                Ok(Answer::Wrong(cause)) => cause,
                Err(fault) if fault.meaning() == Meaning::Exhausted => {
                    return Err(fault.as_exhaustion());
                }
                // Both have been waited for already.
                Err(fault)
                    if matches!(fault, Fault::Silent(_)) || fault.meaning() == Meaning::Busy =>
                {
                    return Err(failure(probe, &fault.to_string()));
                }
                Err(fault) => {
                    let pause_s = if number + 1 < TRIES { 1 } else { 0 };
                    tokio::time::sleep(Duration::from_secs(pause_s)).await;
                    fault.to_string()
                }
            };
        }
        Err(failure(probe, &cause))
    }
}

pub fn failure(probe: Probe, cause: &str) -> Error {
    let error = Error::failed(format!(
        "the `{}` probe failed: {cause}",
        format!("{probe:?}").to_lowercase()
    ));
    match probe {
        Probe::Tools => error.hint(
            "the chat template may drop tools. Give llama.cpp one that lists them \
             (--chat-template-file), Ollama a Modelfile with one, vLLM --enable-auto-tool-choice \
             and --tool-call-parser, or SGLang --tool-call-parser",
        ),
        _ => error,
    }
}
