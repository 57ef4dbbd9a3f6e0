//! Prompts of a chosen size, sized by the server's own count and never the same twice.

use super::client::{Client, Request};
use super::fault::Fault;
use super::reply::Reply;
use serde_json::{Map, json};
use std::time::Duration;

/// Any working server answers it.
pub const SIMPLE_PROMPT: &str =
    "What colour is the sky on a clear day? Answer in one short sentence.";

/// Common words, which tokenisers keep whole, so that a count of words predicts one of tokens.
const WORDS: [&str; 32] = [
    "river", "stone", "light", "house", "green", "water", "field", "night", "paper", "glass",
    "table", "north", "music", "train", "bread", "cloud", "window", "garden", "winter", "market",
    "forest", "letter", "silver", "island", "road", "tree", "fire", "snow", "ship", "door", "hill",
    "wind",
];

pub fn words(count: usize) -> String {
    (0..count)
        .map(|_| WORDS[fastrand::usize(..WORDS.len())])
        .collect::<Vec<_>>()
        .join(" ")
}

#[derive(Clone, Copy)]
pub struct Scale {
    /// What the chat template adds.
    pub overhead: f64,
    tokens_per_word: f64,
}

impl Scale {
    /// From two short requests, which also take a cold server's first-request cost out of what
    /// follows.
    pub async fn of(client: &Client, silence: Duration) -> Result<Self, Fault> {
        const SIZES: [usize; 2] = [16, 144];
        let mut counts = [0.0; 2];
        for (size, count) in SIZES.into_iter().zip(&mut counts) {
            let messages = [json!({"role": "user", "content": words(size)})];
            let sampling = &Map::new();
            let mut request = Request {
                messages: &messages,
                tools: None,
                sampling,
                max_tokens: Some(1),
                silence,
                deadline: None,
            };
            let mut reply = Reply::default();
            let mut outcome = client
                .exchange_when_free(&request, true, silence, &mut reply)
                .await;
            // Hosted reasoning models refuse a limit that leaves no room for an answer.
            if outcome.as_ref().is_err_and(Fault::is_rejection) {
                request.max_tokens = Some(2048);
                outcome = client
                    .exchange_when_free(&request, true, silence, &mut reply)
                    .await;
            }
            outcome?;
            *count = reply.whole_prompt_tokens().unwrap_or_default() as f64;
        }

        let tokens_per_word = (counts[1] - counts[0]) / (SIZES[1] - SIZES[0]) as f64;
        if tokens_per_word <= 0.1 {
            return Err(Fault::Broken(
                "the server's usage does not count a prompt's tokens".to_owned(),
            ));
        }
        Ok(Self {
            overhead: counts[0] - tokens_per_word * SIZES[0] as f64,
            tokens_per_word,
        })
    }

    /// How many words bring a prompt to about this many tokens.
    pub fn words_for(&self, tokens: u64) -> usize {
        ((tokens as f64 - self.overhead) / self.tokens_per_word)
            .round()
            .max(8.0) as usize
    }
}
