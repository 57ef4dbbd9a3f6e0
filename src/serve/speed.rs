//! The loads of a benchmark, its timings, and the figures that follow from them.

use crate::base::is_default;
use crate::stats::Spread;
use serde::{Deserialize, Serialize};

/// One point of a benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub prompt_tokens: u32,
    pub output_tokens: u32,
    pub concurrency: u32,
    pub repeats: u32,
}

/// One request. Times are seconds since its batch began.
#[derive(Default, Serialize, Deserialize)]
pub struct Timing {
    pub replica: usize,
    pub sent_s: f64,
    pub first_token_s: f64,
    pub last_token_s: f64,
    pub ended_s: f64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// Of the prompt, by the server's count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// The server tells no such count, and may have cached much of the prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_be_cached: bool,
    /// The model ended its reply well before the tokens that were asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_short: bool,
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
    /// Prompt tokens that were not cached, over the time to the first token.
    pub prefill_tokens_per_s: Option<Spread>,
    /// The tokens after the first, over the time from the first to the last.
    pub decode_tokens_per_s: Option<Spread>,
    /// A batch's tokens over its wall time, with prefill and queueing.
    pub aggregate_tokens_per_s: Option<Spread>,
    pub server_prefill_tokens_per_s: Option<Spread>,
    pub server_decode_tokens_per_s: Option<Spread>,
    /// Replies that ended well before the tokens that were asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub short_replies: usize,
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
        if self.may_be_cached {
            return None;
        }
        let computed = self.prompt_tokens.saturating_sub(self.cached_tokens);
        rate(computed, self.first_token_s - self.sent_s)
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
            short_replies: batches.iter().flatten().filter(|it| it.is_short).count(),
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
            ..Timing::default()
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
