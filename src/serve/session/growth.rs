//! History only grows, so the server's count of it must grow too.

use crate::serve::reply::Reply;

/// No context is smaller, so a count below this has not been capped.
const SMALLEST_CONTEXT: u64 = 500;

/// More than a template adds for the tools, and for one message.
const TOOLS_TOKENS: u64 = 600;
const MESSAGE_TOKENS: u64 = 20;

#[derive(Default)]
pub struct Growth {
    /// The server's last count of the prompt, and of the reply to it.
    counted: Option<(u64, u64)>,
    /// What was added since.
    new_words: u64,
    new_bytes: u64,
    new_messages: u64,
}

impl Growth {
    pub fn add(&mut self, text: &str) {
        self.new_words += text.split_whitespace().count() as u64;
        self.new_bytes += text.len() as u64;
        self.new_messages += 1;
    }

    /// For what a template may write in any way, or leave out.
    pub fn add_unworded(&mut self, bytes: usize) {
        self.new_bytes += bytes as u64;
    }

    /// The most tokens that the prompt and this reply could have: the last count, and one for each
    /// byte since.
    pub fn most(&self, reply: &Reply) -> u64 {
        let known = self
            .counted
            .map_or(TOOLS_TOKENS, |(prompt, reply)| prompt.saturating_add(reply));
        known
            .saturating_add(self.new_bytes + self.new_messages * MESSAGE_TOKENS)
            .saturating_add(reply.most_tokens())
    }

    /// Whether a reply's count of its prompt is too low for all that was sent.
    pub fn falls_short(&self, reply: &Reply) -> bool {
        let Some(count) = reply.whole_prompt_tokens().filter(|count| *count > 0) else {
            return false;
        };
        let before = self.counted.map_or(0, |(prompt, _)| prompt);
        // A word is at least one token in common tokenisers.
        let added = (self.new_words.min(self.new_bytes / 4) * 4 / 5)
            .max(self.new_words / 2)
            .max(1);
        let least = before.saturating_add(added);
        if least < 2 * SMALLEST_CONTEXT {
            return false;
        }

        // Some servers leave the cached tokens out of their count, and not all of them can be told
        // apart.
        match (reply.prompt_tokens, reply.cached_tokens) {
            (Some(prompt), Some(cached)) if cached > 0 => prompt.saturating_add(cached) < before,
            _ => count < before || (SMALLEST_CONTEXT..least).contains(&count),
        }
    }

    /// How the count moved, in words.
    pub fn describe(&self, reply: &Reply) -> String {
        let before = self.counted.map_or(0, |(prompt, _)| prompt);
        let now = reply.whole_prompt_tokens().unwrap_or_default();
        format!(
            "its prompt went from {before} to {now} tokens when {} words were added",
            self.new_words
        )
    }

    pub fn count_in(&mut self, reply: &Reply) {
        match reply.whole_prompt_tokens().filter(|count| *count > 0) {
            Some(count) => {
                *self = Self {
                    counted: Some((count, reply.tokens())),
                    ..Self::default()
                }
            }
            None => self.new_bytes += reply.most_tokens() + MESSAGE_TOKENS,
        }
    }
}
