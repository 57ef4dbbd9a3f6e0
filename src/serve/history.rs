//! The messages of a conversation, and the altered copies of them that experiments send.

use super::filler;
use crate::base::Result;
use crate::base::text::shorten;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value as Json, json};

#[derive(Clone, Default)]
pub struct History {
    /// Each is encoded once, since all are sent again with every turn.
    messages: Vec<Box<RawValue>>,
}

fn calls_of(message: &Json) -> &[Json] {
    message["tool_calls"].as_array().map_or(&[], Vec::as_slice)
}

/// Cuts every long text, also inside a call's arguments.
fn shorten_texts(value: &mut Json) {
    const KEPT_CHARS: usize = 60;
    match value {
        Json::String(text) => match serde_json::from_str::<Json>(text) {
            Ok(mut arguments) if arguments.is_object() => {
                shorten_texts(&mut arguments);
                *text = arguments.to_string();
            }
            _ => *text = shorten(text, KEPT_CHARS),
        },
        Json::Array(items) => {
            for item in items {
                shorten_texts(item);
            }
        }
        Json::Object(fields) => {
            for (name, field) in fields {
                // A server refuses signed reasoning that was changed.
                if name != "extra_content" && name != "reasoning_details" {
                    shorten_texts(field);
                }
            }
        }
        _ => {}
    }
}

impl History {
    pub fn of(messages: &[Json]) -> Result<Self> {
        let messages = messages
            .iter()
            .map(to_raw_value)
            .collect::<Result<_, _>>()?;
        Ok(Self { messages })
    }

    pub fn of_prompt(prompt: &str) -> Result<Self> {
        Self::of(&[json!({"role": "user", "content": prompt})])
    }

    pub fn push(&mut self, message: &Json) -> Result<()> {
        self.messages.push(to_raw_value(message)?);
        Ok(())
    }

    pub fn messages(&self) -> &[Box<RawValue>] {
        &self.messages
    }

    pub fn bytes(&self) -> usize {
        self.messages
            .iter()
            .map(|message| message.get().len())
            .sum()
    }

    fn parsed(&self) -> Result<Vec<Json>> {
        Ok(self
            .messages
            .iter()
            .map(|message| serde_json::from_str(message.get()))
            .collect::<Result<_, _>>()?)
    }

    /// The same conversation with one call to a turn, unless it has that already. Some templates
    /// take no more.
    pub fn with_single_calls(&self) -> Result<Option<Self>> {
        let messages = self.parsed()?;
        if messages.iter().all(|message| calls_of(message).len() < 2) {
            return Ok(None);
        }

        let mut single = Vec::new();
        let mut rest = messages.into_iter();
        while let Some(mut message) = rest.next() {
            let calls = calls_of(&message).to_vec();
            if calls.len() < 2 {
                single.push(message);
                continue;
            }
            for (call, result) in calls.into_iter().zip(&mut rest) {
                message["tool_calls"] = json!([call]);
                single.extend([message, result]);
                message = json!({"role": "assistant", "content": ""});
            }
        }
        Self::of(&single).map(Some)
    }

    /// The opening and the last turn, with every text cut short: the same form, at a size that any
    /// context holds.
    pub fn shortened(&self) -> Result<Self> {
        let mut messages = self.parsed()?;
        let is_reply = |message: &Json| message["role"] == "assistant";
        if let Some(first) = messages.iter().position(is_reply)
            && let Some(last) = messages.iter().rposition(is_reply)
        {
            messages.drain(first..last);
        }

        for message in &mut messages {
            shorten_texts(message);
        }
        Self::of(&messages)
    }

    /// One message of plain words that has at least as many tokens as this conversation.
    pub fn oversized(&self) -> Result<Self> {
        Self::of_prompt(&filler::words(self.bytes()))
    }

    /// With a few more words in the user's first message, which is the first that a server drops.
    pub fn padded(&self) -> Result<Self> {
        let mut messages = self.parsed()?;
        if let Some(first) = messages
            .iter_mut()
            .find(|message| message["role"] == "user")
        {
            let words = format!("\n{}", filler::words(4));
            match &mut first["content"] {
                Json::Array(parts) => parts.insert(0, json!({"type": "text", "text": words})),
                Json::String(prompt) => *prompt += &words,
                other => *other = words.into(),
            }
        }
        Self::of(&messages)
    }
}
