//! The body of a chat response, read into a reply as it arrives.

use super::fault::{Fault, ServerError};
use super::reply::{self, Call, Reply};
use super::sse::{Event, Parser};
use crate::base::round;
use crate::base::text::shorten;
use serde_json::Value as Json;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::time::Instant;

/// Chunks of output received by this process, for the progress line.
pub static CHUNKS_RECEIVED: AtomicU64 = AtomicU64::new(0);

pub const TOO_INTRICATE: &str =
    "JSON that is over the limit of 2,000,000 values or 100,000 objects";

/// Once parsed, a value takes up to a hundred times the room of its text.
pub fn is_too_intricate(json: &[u8]) -> bool {
    const MAX_OBJECTS: usize = 100_000;
    if json.len() <= MAX_OBJECTS {
        return false;
    }

    let mut values = 0;
    let mut objects = 0;
    let mut is_in_text = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => {
                bytes.next();
            }
            b',' | b'[' if !is_in_text => values += 1,
            b'{' if !is_in_text => objects += 1,
            _ => {}
        }
    }
    values > 2_000_000 || objects > MAX_OBJECTS
}

/// A body's first byte shows its format.
enum BodyFormat {
    Unknown,
    Events,
    /// Plain JSON, as far as it has come.
    Unstreamed(Vec<u8>),
}

/// Whether a reason for the finish says that the server gave the reply up.
fn is_abort(reason: &str) -> bool {
    const REASONS: [&str; 6] = [
        "abort",
        "aborted",
        "error",
        "cancelled",
        "timeout",
        "insufficient_system_resource",
    ];
    REASONS.contains(&reason)
}

pub struct Stream<'a> {
    pub reply: &'a mut Reply,
    began: Instant,
    parser: Parser,
    format: BodyFormat,
    pub is_done: bool,
}

impl<'a> Stream<'a> {
    pub fn new(reply: &'a mut Reply, began: Instant) -> Self {
        Self {
            reply,
            began,
            parser: Parser::default(),
            format: BodyFormat::Unknown,
            is_done: false,
        }
    }

    /// Says whether the bytes held output.
    pub fn push(&mut self, mut bytes: &[u8]) -> Result<bool, Fault> {
        if matches!(self.format, BodyFormat::Unknown) {
            bytes = bytes.trim_ascii_start();
            self.format = match bytes.first() {
                None => BodyFormat::Unknown,
                Some(b'{') => BodyFormat::Unstreamed(Vec::new()),
                Some(_) => BodyFormat::Events,
            };
        }
        if bytes.is_empty() {
            return Ok(false);
        }

        if let BodyFormat::Unstreamed(body) = &mut self.format {
            body.extend(bytes);
            if body.len() > reply::MAX_BYTES {
                return Err(Fault::Endless);
            }
            return Ok(false);
        }

        let Some(events) = self.parser.push(bytes) else {
            return Err(Fault::Broken(
                "the server sent an event without an end".to_owned(),
            ));
        };
        let mut has_output = false;
        for event in &events {
            has_output |= self.take(event)?;
        }
        Ok(has_output)
    }

    fn take(&mut self, event: &Event) -> Result<bool, Fault> {
        // What follows `[DONE]` is read only if it comes in the same packet, so it must not count.
        if self.is_done {
            return Ok(false);
        }
        if is_too_intricate(event.data.as_bytes()) {
            return Err(Fault::Broken(format!("the server sent {TOO_INTRICATE}")));
        }
        if event.is_error {
            return Err(Fault::Error(ServerError::new(None, &event.data)));
        }

        // Some servers leave out the blank line between events.
        let (data, is_last) = match event.data.trim_end().strip_suffix("[DONE]") {
            Some(rest) => (rest, true),
            None => (event.data.as_str(), false),
        };
        let mut has_output = false;
        for chunk in serde_json::Deserializer::from_str(data).into_iter::<Json>() {
            let Ok(chunk) = chunk else {
                return Err(Fault::Broken(format!(
                    "the server sent an event that is not JSON: {}",
                    shorten(data, 200)
                )));
            };
            if !chunk["error"].is_null() || chunk["object"] == "error" {
                return Err(Fault::Error(ServerError::new(None, &chunk.to_string())));
            }
            if self.reply.absorb(&chunk) {
                let now = round(self.began.elapsed().as_secs_f64(), 4);
                self.reply.first_token_s.get_or_insert(now);
                self.reply.last_token_s = Some(now);
                CHUNKS_RECEIVED.fetch_add(1, Ordering::Relaxed);
                has_output = true;
            }
        }

        self.is_done |= is_last;
        if self.reply.is_endless() {
            Err(Fault::Endless)
        } else {
            Ok(has_output)
        }
    }

    /// `gives_reasons` says that this server is known to say why a reply finished.
    pub fn finish(mut self, gives_reasons: bool) -> Result<(), Fault> {
        let format = std::mem::replace(&mut self.format, BodyFormat::Unknown);
        if let BodyFormat::Unstreamed(body) = format {
            self.take(&Event {
                is_error: false,
                data: String::from_utf8_lossy(&body).into_owned(),
            })?;
            self.is_done = true;
        }

        for event in self.parser.finish() {
            // Half a last event is no loss once the reply has finished.
            let has_finish = self.reply.finish_reason.is_some();
            if let Err(fault) = self.take(&event)
                && !has_finish
            {
                return Err(fault);
            }
        }

        let has_whole_calls =
            !self.reply.tool_calls.is_empty() && self.reply.tool_calls.iter().all(Call::is_whole);
        // llama-cpp-python ends a reply with `[DONE]` alone when another request interrupts it.
        let seems_whole = has_whole_calls || (!gives_reasons && !self.reply.is_empty());
        match self.reply.finish_reason.as_deref() {
            Some(reason) if is_abort(reason) => Err(Fault::Broken(format!(
                "the server ended the reply with `{reason}`"
            ))),
            Some(_) => Ok(()),
            None if self.is_done && seems_whole => Ok(()),
            None => Err(Fault::Broken(
                "the stream ended before the reply did".to_owned(),
            )),
        }
    }
}

/// Reads a body that arrives in these pieces.
#[cfg(test)]
pub fn read_pieces(pieces: &[&[u8]]) -> (Reply, Result<(), Fault>) {
    let mut reply = Reply::default();
    let mut stream = Stream::new(&mut reply, Instant::now());
    let mut pushed = Ok(false);
    for piece in pieces {
        if stream.is_done || pushed.is_err() {
            break;
        }
        pushed = stream.push(piece);
    }

    let outcome = pushed.and_then(|_| stream.finish(false));
    reply.tidy(1);
    (reply, outcome)
}
