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
    let sampling = Map::from_iter([
        ("temperature".to_owned(), json!(0)),
        ("ignore_eos".to_owned(), json!(true)),
        ("cache_prompt".to_owned(), json!(false)),
    ]);
    let messages = [json!({"role": "user", "content": prompt})];
    let mut reply = Reply::default();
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
    let first_token_s = reply.first_token_s.ok_or_else(uncounted)?;
    let last_token_s = reply.last_token_s.ok_or_else(uncounted)?;
    Ok(Timing {
        replica,
        sent_s: round(sent_s, 4),
        first_token_s: round(sent_s + first_token_s, 4),
        last_token_s: round(sent_s + last_token_s, 4),
        ended_s: round(sent_s + reply.seconds, 4),
        prompt_tokens: reply.prompt_tokens.ok_or_else(uncounted)?,
        completion_tokens: reply.completion_tokens.ok_or_else(uncounted)?,
        server_prefill_tokens_per_s: reply.timings["prompt_per_second"].as_f64(),
        server_decode_tokens_per_s: reply.timings["predicted_per_second"].as_f64(),
    })
}

/// Each batch is dealt round the replicas and sent at once. Random words lead every prompt, so no
/// cache helps.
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
        let replicas = clients.iter().enumerate().cycle();
        let requests = replicas.zip(prompts).map(|((index, client), prompt)| {
            time_one(client, index + 1, prompt, load, silence, began)
        });
        batches.push(futures_util::future::try_join_all(requests).await?);
    }
    Ok(batches)
}

fn rate(tokens: u64, seconds: f64) -> Option<f64> {
    if tokens > 0 && seconds > 0.0 {
        Some(tokens as f64 / seconds)
    } else {
        None
    }
}

fn aggregate_rate(batch: &Batch) -> Option<f64> {
    let mut tokens: u64 = 0;
    let mut seconds: f64 = 0.0;
    for timing in batch {
        tokens = tokens.saturating_add(timing.completion_tokens);
        seconds = seconds.max(timing.ended_s);
    }
    rate(tokens, seconds)
}

/// Absent unless every request has the figure.
fn spread(batches: &[Batch], figure: fn(&Timing) -> Option<f64>) -> Option<Spread> {
    let values = batches.iter().flatten().map(figure);
    Spread::of(values.collect::<Option<_>>()?)
}

impl Timing {
    fn prefill_rate(&self) -> Option<f64> {
        rate(self.prompt_tokens, self.first_token_s - self.sent_s)
    }

    fn decode_rate(&self) -> Option<f64> {
        let after_first = self.completion_tokens.saturating_sub(1);
        rate(after_first, self.last_token_s - self.first_token_s)
    }
}

impl Figures {
    pub fn of(batches: &[Batch]) -> Self {
        let aggregate_rates = batches.iter().map(aggregate_rate).collect::<Option<_>>();
        Self {
            prompt_tokens: spread(batches, |timing| Some(timing.prompt_tokens as f64)),
            completion_tokens: spread(batches, |timing| Some(timing.completion_tokens as f64)),
            first_token_s: spread(batches, |timing| Some(timing.first_token_s - timing.sent_s)),
            latency_s: spread(batches, |timing| Some(timing.ended_s - timing.sent_s)),
            prefill_tokens_per_s: spread(batches, Timing::prefill_rate),
            decode_tokens_per_s: spread(batches, Timing::decode_rate),
            aggregate_tokens_per_s: aggregate_rates.and_then(Spread::of),
            server_prefill_tokens_per_s: spread(batches, |timing| {
                timing.server_prefill_tokens_per_s
            }),
            server_decode_tokens_per_s: spread(batches, |timing| timing.server_decode_tokens_per_s),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(first_token_s: f64, last_token_s: f64) -> Timing {
        Timing {
            replica: 1,
            sent_s: 0.0,
            first_token_s,
            last_token_s,
            ended_s: last_token_s,
            prompt_tokens: 1000,
            completion_tokens: 101,
            server_prefill_tokens_per_s: None,
            server_decode_tokens_per_s: None,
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
