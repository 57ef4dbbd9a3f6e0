//! Times batches of requests against one clock, and turns the timings into figures.

use super::client::{Client, Request};
use super::fault::Fault;
use super::filler::{self, Scale};
use super::reply::Reply;
use crate::base::round;
use crate::stats::Spread;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use std::time::Duration;
use tokio::time::Instant;

/// One point of a benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub prompt_tokens: u32,
    pub output_tokens: u32,
    pub concurrency: u32,
    pub repeats: u32,
}

/// One request. Times are seconds since its batch began.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub replica: usize,
    pub sent_s: f64,
    pub first_token_s: f64,
    pub last_token_s: f64,
    pub ended_s: f64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// llama.cpp's own rates, to hold ours against.
    pub server_prefill_tokens_per_s: Option<f64>,
    pub server_decode_tokens_per_s: Option<f64>,
}

pub type Batch = Vec<Timing>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// As the server counted them.
    pub prompt_tokens: Option<Spread>,
    pub completion_tokens: Option<Spread>,
    pub first_token_s: Option<Spread>,
    pub latency_s: Option<Spread>,
    /// Prompt tokens over the time to the first token.
    pub prefill_tokens_per_s: Option<Spread>,
    /// The tokens after the first, over the time from the first to the last.
    pub decode_tokens_per_s: Option<Spread>,
    /// A batch's tokens over its wall time, with prefill and queueing.
    pub aggregate_tokens_per_s: Option<Spread>,
    pub server_prefill_tokens_per_s: Option<Spread>,
    pub server_decode_tokens_per_s: Option<Spread>,
}

async fn time_one(
    client: &Client,
    replica: usize,
    prompt: String,
    load: Load,
    silence: Duration,
    began: Instant,
) -> Result<Timing, Fault> {
    let fields = [
        ("temperature", json!(0)),
        ("ignore_eos", json!(true)),
        ("cache_prompt", json!(false)),
    ];
    let sampling: Map<_, _> = fields
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect();
    let (messages, mut reply) = (
        [json!({"role": "user", "content": prompt})],
        Reply::default(),
    );
    let request = Request {
        messages: &messages,
        tools: None,
        sampling: &sampling,
        max_tokens: Some(load.output_tokens.into()),
        silence,
        deadline: None,
    };
    let sent_s = began.elapsed().as_secs_f64();
    client.chat(&request, &mut reply).await?;
    let uncounted =
        || Fault::Broken("the server sent no output, or no usage to count it by".to_owned());
    let [first_token_s, last_token_s] = [reply.first_token_s, reply.last_token_s]
        .map(|seconds| seconds.map(|seconds| round(sent_s + seconds, 4)));
    Ok(Timing {
        replica,
        sent_s: round(sent_s, 4),
        first_token_s: first_token_s.ok_or_else(uncounted)?,
        last_token_s: last_token_s.ok_or_else(uncounted)?,
        ended_s: round(sent_s + reply.seconds, 4),
        prompt_tokens: reply.prompt_tokens.ok_or_else(uncounted)?,
        completion_tokens: reply.completion_tokens.ok_or_else(uncounted)?,
        server_prefill_tokens_per_s: reply.timings["prompt_per_second"].as_f64(),
        server_decode_tokens_per_s: reply.timings["predicted_per_second"].as_f64(),
    })
}

/// Each batch is dealt round the replicas and sent at once. Random words lead every prompt, so no cache helps.
pub async fn measure(
    clients: &[Client],
    scale: Scale,
    load: Load,
    silence: Duration,
) -> Result<Vec<Batch>, Fault> {
    const ASK: &str = "\n\nWrite a very long story with these words.";
    const ASK_WORDS: usize = 10;
    let mut batches = Vec::new();
    for _ in 0..load.repeats {
        let words = scale
            .words_for(load.prompt_tokens.into())
            .saturating_sub(ASK_WORDS)
            .max(8);
        let prompts: Vec<_> = (0..load.concurrency)
            .map(|_| filler::words(words) + ASK)
            .collect();
        let began = Instant::now();
        let requests =
            clients
                .iter()
                .enumerate()
                .cycle()
                .zip(prompts)
                .map(|((index, client), prompt)| {
                    time_one(client, index + 1, prompt, load, silence, began)
                });
        batches.push(futures_util::future::try_join_all(requests).await?);
    }
    Ok(batches)
}

impl Figures {
    pub fn of(batches: &[Batch]) -> Self {
        let rate = |tokens: u64, seconds: f64| {
            (tokens > 0 && seconds > 0.0).then(|| tokens as f64 / seconds)
        };
        let each = |figure: &dyn Fn(&Timing) -> Option<f64>| {
            Spread::of(
                batches
                    .iter()
                    .flatten()
                    .map(figure)
                    .collect::<Option<_>>()?,
            )
        };
        let aggregate = |batch: &Batch| {
            rate(
                batch.iter().fold(0, |sum: u64, timing| {
                    sum.saturating_add(timing.completion_tokens)
                }),
                batch
                    .iter()
                    .map(|timing| timing.ended_s)
                    .fold(0.0, f64::max),
            )
        };
        Self {
            prompt_tokens: each(&|it| Some(it.prompt_tokens as f64)),
            completion_tokens: each(&|it| Some(it.completion_tokens as f64)),
            first_token_s: each(&|it| Some(it.first_token_s - it.sent_s)),
            latency_s: each(&|it| Some(it.ended_s - it.sent_s)),
            prefill_tokens_per_s: each(&|it| rate(it.prompt_tokens, it.first_token_s - it.sent_s)),
            decode_tokens_per_s: each(&|it| {
                rate(
                    it.completion_tokens.saturating_sub(1),
                    it.last_token_s - it.first_token_s,
                )
            }),
            aggregate_tokens_per_s: batches
                .iter()
                .map(aggregate)
                .collect::<Option<_>>()
                .and_then(Spread::of),
            server_prefill_tokens_per_s: each(&|it| it.server_prefill_tokens_per_s),
            server_decode_tokens_per_s: each(&|it| it.server_decode_tokens_per_s),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(first_token_s: f64, last_token_s: f64) -> Timing {
        let (server_prefill_tokens_per_s, server_decode_tokens_per_s) = (None, None);
        let (prompt_tokens, completion_tokens, ended_s) = (1000, 101, last_token_s);
        Timing {
            replica: 1,
            sent_s: 0.0,
            first_token_s,
            last_token_s,
            ended_s,
            prompt_tokens,
            completion_tokens,
            server_prefill_tokens_per_s,
            server_decode_tokens_per_s,
        }
    }

    #[test]
    fn decode_leaves_out_the_first_token_and_aggregate_is_no_sum_of_rates() {
        let alone = Figures::of(&[vec![timing(0.2, 2.2)]]);
        assert_eq!(alone.decode_tokens_per_s.unwrap().median, 50.0);
        assert_eq!(alone.prefill_tokens_per_s.unwrap().median, 5000.0);
        assert!(alone.server_decode_tokens_per_s.is_none());
        let queued = Figures::of(&[vec![timing(0.2, 2.2), timing(2.04, 4.04)]]);
        assert_eq!(queued.aggregate_tokens_per_s.unwrap().median, 50.0);
    }
}
