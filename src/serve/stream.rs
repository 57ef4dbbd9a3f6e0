//! The body of a chat response, read into a reply as it arrives.

use super::dialect::ollama_reply;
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

/// Unless the route does, a body's first byte shows its format.
enum BodyFormat {
    Unknown,
    Events,
    /// Plain JSON, as far as it has come.
    Unstreamed(Vec<u8>),
    /// Ollama's own, with JSON on each line. It holds the last line, as far as that has come.
    Lines(Vec<u8>),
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

fn not_json(data: &str) -> Fault {
    Fault::Broken(format!(
        "the server sent an event that is not JSON: {}",
        shorten(data, 200)
    ))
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

    pub fn of_ollama(reply: &'a mut Reply, began: Instant) -> Self {
        Self {
            format: BodyFormat::Lines(Vec::new()),
            ..Self::new(reply, began)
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

        if let BodyFormat::Lines(pending) = &mut self.format {
            let pending = std::mem::take(pending);
            return self.push_lines(pending, bytes);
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

    fn push_lines(&mut self, mut line: Vec<u8>, bytes: &[u8]) -> Result<bool, Fault> {
        let mut has_output = false;
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if piece.ends_with(b"\n") {
                has_output |= self.take_line(&line)?;
                line.clear();
            }
        }

        if line.len() > reply::MAX_BYTES {
            return Err(Fault::Endless);
        }
        self.format = BodyFormat::Lines(line);
        Ok(has_output)
    }

    fn take_line(&mut self, line: &[u8]) -> Result<bool, Fault> {
        if self.reply.finish_reason.is_some() || line.trim_ascii().is_empty() {
            return Ok(false);
        }
        if is_too_intricate(line) {
            return Err(Fault::Broken(format!("the server sent {TOO_INTRICATE}")));
        }

        let line = String::from_utf8_lossy(line);
        let has_calls = !self.reply.tool_calls.is_empty();
        let chunk = ollama_reply::chunk_of(&line, has_calls).map_err(|_| not_json(&line))?;
        self.take_chunk(&chunk)
    }

    fn take_chunk(&mut self, chunk: &Json) -> Result<bool, Fault> {
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(Fault::Error(ServerError::new(None, &chunk.to_string())));
        }

        let has_output = self.reply.absorb(chunk);
        if has_output {
            let now = round(self.began.elapsed().as_secs_f64(), 4);
            self.reply.first_token_s.get_or_insert(now);
            self.reply.last_token_s = Some(now);
            CHUNKS_RECEIVED.fetch_add(1, Ordering::Relaxed);
        }
        if self.reply.is_endless() {
            return Err(Fault::Endless);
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
            has_output |= self.take_chunk(&chunk.map_err(|_| not_json(data))?)?;
        }

        self.is_done |= is_last;
        Ok(has_output)
    }

    /// `gives_reasons` says that this server is known to say why a reply finished.
    pub fn finish(mut self, gives_reasons: bool) -> Result<(), Fault> {
        let format = std::mem::replace(&mut self.format, BodyFormat::Unknown);
        let has_events = matches!(format, BodyFormat::Events);
        if let BodyFormat::Lines(last) = &format {
            self.take_line(last)?;
        }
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
            None if self.is_done && has_events => Err(Fault::Interrupted),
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
