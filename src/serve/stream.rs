//! The body of a chat response, read into a reply as it arrives.

use super::client::CHUNKS_RECEIVED;
use super::fault::{Fault, ServerError};
use super::reply::{self, Call, Reply};
use super::sse::{Event, Parser};
use crate::base::round;
use crate::base::text::shorten;
use serde_json::Value as Json;
use std::sync::atomic::Ordering;
use tokio::time::Instant;

pub const TOO_INTRICATE: &str =
    "JSON that is over the limit of 2,000,000 values or 100,000 objects";

/// Once parsed, a value takes up to a hundred times the room of its text.
pub fn is_too_intricate(json: &[u8]) -> bool {
    const MAX_OBJECTS: usize = 100_000;
    if json.len() <= MAX_OBJECTS {
        return false;
    }
    let (mut values, mut objects, mut is_in_text, mut bytes) = (0, 0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => drop(bytes.next()),
            b',' | b'[' if !is_in_text => values += 1,
            b'{' if !is_in_text => objects += 1,
            _ => {}
        }
    }
    values > 2_000_000 || objects > MAX_OBJECTS
}

pub struct Stream<'a> {
    pub reply: &'a mut Reply,
    began: Instant,
    parser: Parser,
    /// The body so far, if it is plain JSON. Unset until its first byte shows which it is.
    unstreamed: Option<Option<Vec<u8>>>,
    pub is_done: bool,
}

impl<'a> Stream<'a> {
    pub fn new(reply: &'a mut Reply, began: Instant) -> Self {
        Self {
            reply,
            began,
            parser: Parser::default(),
            unstreamed: None,
            is_done: false,
        }
    }

    /// Says whether the bytes held output.
    pub fn push(&mut self, bytes: &[u8]) -> Result<bool, Fault> {
        let bytes = if self.unstreamed.is_none() {
            bytes.trim_ascii_start()
        } else {
            bytes
        };
        let Some(first) = bytes.first() else {
            return Ok(false);
        };
        if let Some(body) = self
            .unstreamed
            .get_or_insert_with(|| (*first == b'{').then(Vec::new))
        {
            body.extend(bytes);
            return if body.len() > reply::MAX_BYTES {
                Err(Fault::Endless)
            } else {
                Ok(false)
            };
        }
        let too_long = || Fault::Broken("the server sent an event without an end".to_owned());
        let events = self.parser.push(bytes).ok_or_else(too_long)?;
        events
            .iter()
            .try_fold(false, |any, event| Ok(self.take(event)? || any))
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
            let garbage = |_| {
                Fault::Broken(format!(
                    "the server sent an event that is not JSON: {}",
                    shorten(data, 200)
                ))
            };
            let chunk = chunk.map_err(garbage)?;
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
        if let Some(Some(body)) = self.unstreamed.take() {
            self.take(&Event {
                is_error: false,
                data: String::from_utf8_lossy(&body).into_owned(),
            })?;
            self.is_done = true;
        }
        for event in self.parser.finish() {
            // Half a last event is no loss once the reply has finished.
            let has_finish = self.reply.finish_reason.is_some();
            self.take(&event)
                .or_else(|fault| if has_finish { Ok(false) } else { Err(fault) })?;
        }
        let has_whole_calls =
            !self.reply.tool_calls.is_empty() && self.reply.tool_calls.iter().all(Call::is_whole);
        match self.reply.finish_reason.as_deref() {
            Some(
                reason @ ("abort"
                | "aborted"
                | "error"
                | "cancelled"
                | "timeout"
                | "insufficient_system_resource"),
            ) => Err(Fault::Broken(format!(
                "the server ended the reply with `{reason}`"
            ))),
            Some(_) => Ok(()),
            // llama-cpp-python ends a reply with `[DONE]` alone when another request interrupts it.
            None if self.is_done
                && (has_whole_calls || !gives_reasons && !self.reply.is_empty()) =>
            {
                Ok(())
            }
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
    let pushed = pieces.iter().try_for_each(|piece| {
        if stream.is_done {
            Ok(())
        } else {
            stream.push(piece).map(drop)
        }
    });
    let outcome = pushed.and_then(|()| stream.finish(false));
    reply.tidy(1);
    (reply, outcome)
}
