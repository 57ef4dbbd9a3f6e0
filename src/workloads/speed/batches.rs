//! Times batches of requests against one clock.

use crate::base::{Error, Result, round};
use crate::serve::ServerKind;
use crate::serve::client::{Client, Request};
use crate::serve::fault::{Fault, Meaning};
use crate::serve::filler::{self, Scale};
use crate::serve::reply::Reply;
use crate::serve::speed::{Batch, Load, Timing};
use serde_json::{Map, Value as Json, json};
use std::time::Duration;
use tokio::time::Instant;

/// The settings of a benchmark's requests that this kind of server may read. The most widely taken
/// is first.
fn settings_for(kind: ServerKind) -> Vec<(String, Json)> {
    let mut settings = vec![("temperature".to_owned(), json!(0))];
    if !matches!(kind, ServerKind::Ollama | ServerKind::LmStudio) {
        settings.push(("ignore_eos".to_owned(), json!(true)));
    }
    if matches!(kind, ServerKind::LlamaCpp | ServerKind::Other) {
        settings.push(("cache_prompt".to_owned(), json!(false)));
    }
    settings
}

/// What all requests of one load share.
struct Benchmark<'a> {
    clients: &'a [Client],
    scale: Scale,
    load: Load,
    silence: Duration,
}

/// One request and its reply.
struct Sample {
    replica: usize,
    sent_s: f64,
    reply: Reply,
}

impl Benchmark<'_> {
    /// A batch is dealt round the replicas and sent at once. Random words lead every prompt, so a
    /// cache can hold only what the template puts before them.
    async fn send_batch(&self, sampling: &Map<String, Json>) -> Result<Vec<Sample>, Fault> {
        const ASK: &str = "\n\nWrite a very long story with these words.";
        const ASK_WORDS: usize = 10;
        let words = self.scale.words_for(self.load.prompt_tokens.into());
        let words = words.saturating_sub(ASK_WORDS).max(8);
        let prompts: Vec<_> = (0..self.load.concurrency)
            .map(|_| [json!({"role": "user", "content": filler::words(words) + ASK})])
            .collect();

        let began = Instant::now();
        let replicas = self.clients.iter().enumerate().cycle();
        let requests = replicas
            .zip(&prompts)
            .map(|((index, client), messages)| async move {
                let request = Request {
                    messages,
                    tools: None,
                    sampling,
                    max_tokens: Some(self.load.output_tokens.into()),
                    silence: self.silence,
                    deadline: None,
                };
                let mut sample = Sample {
                    replica: index + 1,
                    sent_s: began.elapsed().as_secs_f64(),
                    reply: Reply::default(),
                };
                client.chat(&request, &mut sample.reply).await?;
                Ok(sample)
            });
        futures_util::future::try_join_all(requests).await
    }

    /// Fails where the figures would be of another load than the one that they are named after.
    fn timing_of(&self, sample: Sample) -> Result<Timing> {
        let Sample {
            replica,
            sent_s,
            reply,
        } = sample;
        if reply.hidden_tokens > 0 {
            let error =
                Error::setup("the server hides the model's reasoning, so it cannot be timed");
            return Err(error.hint("remove `bench`"));
        }

        let uncounted = || Error::failed("the server sent no output, or no usage to count it by");
        let first_token_s = reply.first_token_s.ok_or_else(uncounted)?;
        let last_token_s = reply.last_token_s.ok_or_else(uncounted)?;
        let prompt_tokens = reply.whole_prompt_tokens().ok_or_else(uncounted)?;
        let completion_tokens = reply.completion_tokens.ok_or_else(uncounted)?;
        let asked = u64::from(self.load.prompt_tokens);
        if prompt_tokens < (asked * 9 / 10).saturating_sub(32) {
            let error = Error::setup(format!(
                "the server took in only {prompt_tokens} tokens of a prompt of {asked}"
            ));
            return Err(error.hint("raise its context, or lower `bench.prompt_tokens`"));
        }

        let kind = self.clients[replica - 1].kind;
        let has_cache = !matches!(kind, ServerKind::LlamaCpp | ServerKind::Other);
        let is_much_template = self.scale.overhead > prompt_tokens as f64 / 10.0;
        Ok(Timing {
            replica,
            sent_s: round(sent_s, 4),
            first_token_s: round(sent_s + first_token_s, 4),
            last_token_s: round(sent_s + last_token_s, 4),
            ended_s: round(sent_s + reply.seconds, 4),
            prompt_tokens,
            completion_tokens,
            cached_tokens: reply.cached_tokens.unwrap_or_default(),
            may_be_cached: has_cache && is_much_template && reply.cached_tokens.is_none(),
            is_short: completion_tokens < u64::from(self.load.output_tokens) * 9 / 10,
            server_prefill_tokens_per_s: reply.timings["prompt_per_second"].as_f64(),
            server_decode_tokens_per_s: reply.timings["predicted_per_second"].as_f64(),
        })
    }
}

pub async fn measure(
    clients: &[Client],
    scale: Scale,
    load: Load,
    silence: Duration,
) -> Result<Vec<Batch>> {
    let benchmark = Benchmark {
        clients,
        scale,
        load,
        silence,
    };
    let kind = clients.first().map(|client| client.kind);
    let mut settings = settings_for(kind.unwrap_or_default());

    let mut batches = Vec::new();
    while batches.len() < load.repeats as usize {
        let sampling = Map::from_iter(settings.clone());
        match benchmark.send_batch(&sampling).await {
            Ok(samples) => {
                let timings = samples.into_iter().map(|it| benchmark.timing_of(it));
                batches.push(timings.collect::<Result<_>>()?);
            }
            Err(fault) if fault.is_rejection() && !settings.is_empty() => {
                settings.pop();
            }
            Err(fault) if fault.is_refusal() && fault.meaning() != Meaning::Busy => {
                return Err(Error::setup(fault));
            }
            Err(fault) => return Err(Error::failed(fault)),
        }
    }
    Ok(batches)
}
