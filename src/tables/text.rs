//! Streams a text file, UTF-8 or UTF-16 with a byte order mark, with `\n` for every line end.

use super::row::Place;
use super::table::{Table, unreadable};
use crate::base::{Error, Result};
use encoding_rs::{Decoder, DecoderResult};
use std::fs::File;
use std::io::Read;
use std::sync::Arc;

/// The most that is held for one row, so that a missing line end or quote cannot fill the memory.
pub const MAX_ROW_BYTES: usize = 64 << 20;

const CHUNK_BYTES: usize = 64 << 10;

enum State {
    Reading,
    Ended,
    /// What follows the chunk is not text.
    Malformed,
    /// A NUL follows the chunk, as in UTF-16 that lacks its mark.
    AtNul,
}

pub struct Text {
    file: File,
    name: Arc<str>,
    decoder: Decoder,
    state: State,
    chunk: String,
    consumed: usize,
    ended_in_return: bool,
    line: u64,
}

impl Text {
    pub fn open(table: &Table) -> Result<Self> {
        Ok(Self {
            file: table.open()?,
            name: table.name.into(),
            decoder: encoding_rs::UTF_8.new_decoder(),
            state: State::Reading,
            chunk: String::new(),
            consumed: 0,
            ended_in_return: false,
            line: 1,
        })
    }

    /// The line of the next character.
    pub fn place(&self) -> Place {
        Place::line(&self.name, self.line)
    }

    /// Some of the text that comes next. It is empty only at the end.
    pub fn peek(&mut self) -> Result<&str> {
        while self.consumed == self.chunk.len() {
            match self.state {
                State::Reading => self.decode_chunk()?,
                State::Ended => break,
                State::Malformed => {
                    let error = self.place().error("this is not UTF-8 text");
                    return Err(error.hint("save the file as UTF-8"));
                }
                State::AtNul => {
                    let error = self.place().error("this line has a NUL character");
                    return Err(error.hint("save the file as UTF-8, or remove the character"));
                }
            }
        }
        Ok(&self.chunk[self.consumed..])
    }

    /// Takes so many bytes of what `peek` gave.
    pub fn take(&mut self, length: usize) -> &str {
        let taken = &self.chunk[self.consumed..self.consumed + length];
        self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count() as u64;
        self.consumed += length;
        taken
    }

    /// Without its line end.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        if self.peek()?.is_empty() {
            return Ok(None);
        }
        let mut line = String::new();
        while line.len() <= MAX_ROW_BYTES {
            let next = self.peek()?;
            let length = memchr::memchr(b'\n', next.as_bytes()).unwrap_or(next.len());
            let rest = next.len() - length;
            line += self.take(length);
            if length == 0 || rest > 0 {
                self.take(rest.min(1));
                return Ok(Some(line));
            }
        }
        Err(too_long(&self.place()))
    }

    fn decode_chunk(&mut self) -> Result<()> {
        let mut bytes = Vec::with_capacity(CHUNK_BYTES);
        let read = (&self.file)
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut bytes);
        read.map_err(|error| unreadable(&self.name, error))?;

        // No byte decodes to more than three, and a few may be left from the last chunk.
        let mut text = String::with_capacity(3 * bytes.len() + 32);
        let is_last = bytes.is_empty();
        let decoder = &mut self.decoder;
        let (result, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last);
        if result != DecoderResult::InputEmpty {
            self.state = State::Malformed;
        } else if is_last {
            self.state = State::Ended;
        }
        if let Some(zero) = text.find('\0') {
            text.truncate(zero);
            self.state = State::AtNul;
        }

        self.consumed = usize::from(self.ended_in_return && text.starts_with('\n'));
        self.ended_in_return = text.ends_with('\r');
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        self.chunk = text;
        Ok(())
    }
}

pub fn too_long(place: &Place) -> Error {
    let limit = MAX_ROW_BYTES >> 20;
    let error = place.error(format_args!("this row is over the limit of {limit} MiB"));
    error.hint("check that it ends where it should")
}
