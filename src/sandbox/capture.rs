//! A program's output in bounded memory: its start and its end.

use std::collections::VecDeque;

pub struct Captured {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Captured {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            half: max_bytes / 2,
            head: Vec::new(),
            tail: VecDeque::new(),
            total: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail
            .extend(&rest[rest.len().saturating_sub(self.half)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    pub fn is_cut(&self) -> bool {
        self.total > (self.head.len() + self.tail.len()) as u64
    }

    /// Never longer than the bytes that were kept, but for the mark of a cut.
    pub fn text(&self) -> String {
        let tail: Vec<u8> = self.tail.iter().copied().collect();
        if !self.is_cut() {
            return readable(&[self.head.as_slice(), &tail].concat());
        }
        let lost = self.total - (self.head.len() + tail.len()) as u64;
        format!(
            "{}\n[... output cut: {lost} of {} bytes left out ...]\n{}",
            readable(&self.head),
            self.total,
            readable(&tail)
        )
    }
}

/// Bytes that are not text become `?`, one for one, so binary output cannot swell in a request.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let is_binary = |c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t' | '\r');
        text.extend(
            chunk
                .valid()
                .chars()
                .map(|c| if is_binary(c) { '?' } else { c }),
        );
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}
