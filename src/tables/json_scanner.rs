//! Cuts a stream of JSON into values, so that each is parsed alone and has a line number.

use super::record::is_blank;
use super::row::Place;
use super::table::Table;
use super::text::{MAX_ROW_BYTES, Text, too_long};
use crate::base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};

const HINT: &str = "correct the JSON, which has no comments, trailing commas or NaN";

pub struct Scanner {
    text: Text,
}

impl Scanner {
    pub fn open(table: &Table) -> Result<Self> {
        let text = Text::open(table)?;
        Ok(Self { text })
    }

    pub fn place(&self) -> Place {
        self.text.place()
    }

    /// The next character after any space, which is passed over.
    pub fn peek(&mut self) -> Result<Option<char>> {
        loop {
            let next = self.text.peek()?;
            let rest = next.trim_start_matches(is_blank);
            let first = rest.chars().next();
            let space = next.len() - rest.len();
            if space == 0 {
                return Ok(first);
            }
            self.text.take(space);
        }
    }

    /// Passes over `mark` if it comes next.
    pub fn accept(&mut self, mark: char) -> Result<bool> {
        let is_next = self.peek()? == Some(mark);
        if is_next {
            self.text.take(mark.len_utf8());
        }
        Ok(is_next)
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.accept(mark)? {
            return Ok(());
        }
        Err(self.unexpected(&format!("`{mark}`")))
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let message = format!("this is not valid JSON: expected {expected}");
        self.place().error(message).hint(HINT)
    }

    /// Whether a list or an object has another member, after `count` of them.
    pub fn has_member(&mut self, count: u64, closing: char) -> Result<bool> {
        if self.accept(closing)? {
            return Ok(false);
        }
        if count > 0 && !self.accept(',')? {
            return Err(self.unexpected(&format!("`,` or `{closing}`")));
        }
        if self.peek()? == Some(closing) {
            return Err(self.unexpected("no comma after the last value"));
        }
        Ok(true)
    }

    pub fn skip_value(&mut self) -> Result<()> {
        self.value::<IgnoredAny>()?;
        Ok(())
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.peek()?;
        let place = self.place();
        let mut source = String::new();
        let mut nesting = Nesting::default();
        loop {
            let next = self.text.peek()?;
            let end = next.bytes().position(|byte| nesting.ends_before(byte));
            let length = end.unwrap_or(next.len());
            source += self.text.take(length);
            if end.is_some() || length == 0 || source.len() > MAX_ROW_BYTES {
                break;
            }
        }

        let is_too_long = source.len() > MAX_ROW_BYTES;
        if nesting.has_long_number {
            source = quote_long_integers(&source);
        }
        serde_json::from_str(&source).map_err(|error| {
            if is_too_long && error.is_eof() {
                too_long(&place)
            } else {
                invalid(&place, &error)
            }
        })
    }
}

/// serde_json counts lines from the start of the value.
fn invalid(start: &Place, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let line = start.number() + (error.line() as u64).saturating_sub(1);
    let mut message = format!("this is not valid JSON: {cause}");
    if line > start.number() && !error.is_eof() {
        message += &format!(", on line {line}");
    }
    start.error(message).hint(HINT)
}

/// Follows strings and brackets, to find where a value ends.
#[derive(Default)]
struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    is_complete: bool,
    digits: usize,
    /// Whether a number has so many digits that it may not fit 64 bits.
    has_long_number: bool,
}

impl Nesting {
    fn ends_before(&mut self, byte: u8) -> bool {
        if self.is_complete || (self.depth == 0 && !self.is_in_string && b",]}\n".contains(&byte)) {
            return true;
        }
        self.step(byte);
        false
    }

    fn step(&mut self, byte: u8) {
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            // No string holds a line end, so one that does lacks its closing quote.
            self.is_complete = byte == b'\n' || (!self.is_in_string && self.depth == 0);
            return;
        }

        self.digits = if byte.is_ascii_digit() {
            self.digits + 1
        } else {
            0
        };
        self.has_long_number |= self.digits >= 19;
        match byte {
            b'"' => self.is_in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                self.is_complete = self.depth == 0;
            }
            _ => {}
        }
    }
}

/// An integer beyond 64 bits becomes a string of its digits, since serde_json would round it.
fn quote_long_integers(source: &str) -> String {
    let is_in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let mut quoted = String::new();
    let mut nesting = Nesting::default();
    for piece in source.split_inclusive(|c| !is_in_number(c)) {
        let (number, after) = piece.split_at(piece.find(|c| !is_in_number(c)).unwrap_or(0));
        let digits = number.strip_prefix('-').unwrap_or(number);
        let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let fits = number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
        if is_integer && !fits && !nesting.is_in_string {
            quoted += &format!("\"{number}\"{after}");
        } else {
            quoted += piece;
        }
        for byte in piece.bytes() {
            nesting.step(byte);
        }
    }
    quoted
}
