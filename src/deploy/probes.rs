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
use serde_json::{Value as Json, json};
use std::time::Duration;

/// Room for a reasoning model to think, and an end to one that rambles.
const MAX_TOKENS: u64 = 2048;
/// With a short prompt a server has no cause to be silent for as long as in a task.
const MAX_SILENCE: Duration = Duration::from_secs(300);
const TRIES: u32 = 3;

const TOOLS_PROMPT: &str = "Use write_file with path \"out.txt\" and content \"banana\".";

/// Requests to one server, kept with their raw replies.
pub struct ProbeSession<'a> {
    site: &'a LocalCampaign,
    replica: &'a Replica,
    /// How long a busy server is waited for.
    pub patience: Duration,
    /// The name that the last reply gave its model.
    author: Mutex<String>,
    pub exchanges: Mutex<Vec<Json>>,
}

/// The inner error says what was wrong with an answer that did come.
type Answered = Result<Result<(), String>, Fault>;

fn user(text: &str) -> Vec<Json> {
    vec![json!({"role": "user", "content": text})]
}

fn marker() -> String {
    fastrand::u32(100_000..1_000_000).to_string()
}

fn said(reply: &Reply) -> String {
    let calls = reply
        .tool_calls
        .iter()
        .map(|call| format!(" {}({})", call.name, call.arguments));
    format!(
        "it said: {}",
        shorten(
            &one_line(&(reply.content.clone() + &calls.collect::<String>())),
            200
        )
    )
}

fn unless(holds: bool, fault: impl FnOnce() -> String) -> Answered {
    Ok(if holds { Ok(()) } else { Err(fault()) })
}

impl<'a> ProbeSession<'a> {
    pub fn new(site: &'a LocalCampaign, replica: &'a Replica) -> Self {
        Self {
            site,
            replica,
            patience: site.serve.silence(),
            author: Mutex::default(),
            exchanges: Mutex::default(),
        }
    }

    fn context(&self) -> Option<u64> {
        self.replica.context().or(self.site.serve.context)
    }

    pub async fn confirm_author(&self) -> Result<()> {
        let author = self.author.lock().clone();
        identity::confirm_author(&self.replica.client(), self.replica, &author).await
    }

    /// The first try is greedy; later ones sample as the campaign does.
    async fn ask(&self, probe: Probe, messages: &[Json], number: u32) -> Result<Reply, Fault> {
        let mut sampling = self.site.setup.sampling.fields(number);
        sampling.extend((number == 0).then(|| ("temperature".to_owned(), 0.into())));
        let tools = (probe == Probe::Tools).then(|| &*tools::DEFINITIONS);
        let (share, silence) = if probe == Probe::Recall {
            (12, self.site.serve.silence())
        } else {
            (2, self.site.serve.silence().min(MAX_SILENCE))
        };
        let max_tokens = Some(MAX_TOKENS.min(self.context().unwrap_or(u64::MAX) / share));
        let mut reply = Reply::default();
        let request = Request {
            messages,
            tools,
            sampling: &sampling,
            max_tokens,
            silence,
            deadline: None,
        };
        let outcome = self
            .replica
            .client()
            .exchange_when_free(&request, true, self.patience, &mut reply)
            .await;
        self.author.lock().clone_from(&reply.model);
        let fault = outcome.as_ref().err().map(Fault::to_string);
        self.exchanges
            .lock()
            .push(json!({"probe": probe, "messages": messages, "sampling": sampling, "reply": reply, "fault": fault}));
        outcome.map(|()| reply)
    }

    pub async fn chat(&self, number: u32) -> Answered {
        let reply = self
            .ask(Probe::Chat, &user(filler::SIMPLE_PROMPT), number)
            .await?;
        let is_thinking = reply.is_cut() && !reply.reasoning.trim().is_empty();
        unless(is_thinking || !reply.content.trim().is_empty(), || {
            "the answer was empty".to_owned()
        })
    }

    async fn tools(&self, number: u32) -> Answered {
        let mut messages = user(TOOLS_PROMPT);
        let reply = self.ask(Probe::Tools, &messages, number).await?;
        if reply.is_cut()
            || !reply
                .tool_calls
                .iter()
                .any(|call| tools::Action::of(call).is_ok())
        {
            return Ok(Err(format!(
                "the model made no usable tool call; {}",
                said(&reply)
            )));
        }
        messages.extend(reply.with_results("wrote 6 bytes to out.txt"));
        unless(
            !self.ask(Probe::Tools, &messages, number).await?.is_empty(),
            || "the model did not reply to the tool's result".to_owned(),
        )
    }

    async fn recall(&self, number: u32) -> Answered {
        /// The markers' sentences and the question, generously.
        const OWN_TOKENS: u64 = 80;
        let Some(context) = self.context() else {
            return Ok(Err(
                "the server does not tell its context; set `serve.context`".to_owned(),
            ));
        };
        let half = Scale::of(&self.replica.client(), self.site.serve.silence())
            .await?
            .words_for((context / 10 * 9).saturating_sub(OWN_TOKENS))
            / 2;
        let [start, middle, end] = [marker(), marker(), marker()];
        let prompt = format!(
            "The first code is {start}.\n{}\nThe second code is {middle}.\n{}\nThe third code is {end}.\n\nWhat are the first, second and third codes?",
            filler::words(half),
            filler::words(half)
        );
        let reply = self.ask(Probe::Recall, &user(&prompt), number).await?;
        let (held, places) = (
            reply.prompt_tokens.unwrap_or_default(),
            [("start", start), ("middle", middle), ("end", end)],
        );
        let lost: Vec<_> = places
            .iter()
            .filter(|(_, code)| !reply.content.contains(code))
            .map(|(place, _)| *place)
            .collect();
        if held < context / 10 * 8 {
            return Ok(Err(format!(
                "the server took in only {held} tokens of a prompt that nearly fills {context}"
            )));
        }
        unless(lost.is_empty(), || {
            format!(
                "in {held} tokens the model lost the marker at the {}; {}",
                lost.join(" and the "),
                said(&reply)
            )
        })
    }

    /// Every slot at once: each must answer, and none with another's marker.
    async fn concurrency(&self, number: u32) -> Answered {
        let markers: std::collections::BTreeSet<_> = (0..self.site.serve.slots().max(2))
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
        let is_mixed = |own: &String, reply: &Reply| {
            markers
                .iter()
                .any(|other| other != own && reply.content.contains(other))
        };
        let wrong = markers
            .iter()
            .zip(&replies)
            .find(|(own, reply)| !reply.content.contains(*own) || is_mixed(own, reply));
        Ok(wrong.map_or(Ok(()), |(own, reply)| {
            Err(format!(
                "of {} requests at once, one did not get back its own marker {own} alone; {}",
                markers.len(),
                said(reply)
            ))
        }))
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
                Ok(Ok(())) => return Ok(()),
                Ok(Err(cause)) => cause,
                // Both have been waited for already.
                Err(fault)
                    if matches!(fault, Fault::Silent(_)) || fault.meaning() == Meaning::Busy =>
                {
                    return Err(failure(probe, &fault.to_string()));
                }
                Err(fault) => {
                    tokio::time::sleep(Duration::from_secs((number + 1 < TRIES).into())).await;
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
            "the chat template may drop tools. Give llama.cpp one that lists them (--chat-template-file), or vLLM --enable-auto-tool-choice and --tool-call-parser",
        ),
        _ => error,
    }
}
