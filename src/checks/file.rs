//! `file`, `contains` and `max_words`, in bounded memory whatever the file's size.

use super::{Check, Finding, Verdict};
use crate::base::Result;
use crate::base::text::shorten;
use crate::engine::Digest;
use crate::engine::digest::Hashing;
use crate::sandbox::workspace::Workspace;
use std::io::{ErrorKind, Read};
use std::path::Path;

#[derive(Default)]
struct Reading {
    bytes: u64,
    words: u64,
    in_word: bool,
    found: bool,
    /// The end of the text so far, in case what is sought lies across two reads.
    window: String,
}

impl Reading {
    fn take_in(&mut self, text: &str, sought: &str) {
        for c in text.chars() {
            self.words += u64::from(!self.in_word && !c.is_whitespace());
            self.in_word = !c.is_whitespace();
        }
        if !self.found {
            self.window.extend(text.chars().filter(|c| *c != '\r'));
            self.found = self.window.contains(sought);
            self.window.drain(..self.window.floor_char_boundary(self.window.len().saturating_sub(sought.len())));
        }
    }
}

fn read(file: impl Read, sought: &str) -> Result<(Reading, Digest)> {
    let (mut file, mut reading) = (Hashing::new(file), Reading::default());
    let (mut decoder, mut buffer) = (encoding_rs::UTF_8.new_decoder(), vec![0; 16 << 10]);
    loop {
        let length = file.read(&mut buffer)?;
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or_default());
        let _ = decoder.decode_to_string(&buffer[..length], &mut text, length == 0);
        reading.bytes += length as u64;
        reading.take_in(&text, sought);
        if length == 0 {
            return Ok((reading, file.digest()));
        }
    }
}

/// The inner error completes "NAME ...", and is the model's fault. The outer one is the machine's.
pub fn open(workspace: &Workspace, name: &str) -> Result<Result<std::fs::File, String>> {
    match workspace.read(Path::new(name)) {
        Ok(file) => Ok(Ok(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Err("is missing".to_owned())),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EIO)) => {
            Err(error.into())
        }
        Err(error) => Ok(Err(format!("cannot be read: {error}"))),
    }
}

pub fn examine(check: &Check, workspace: &Path) -> Result<(Finding, Option<Digest>)> {
    let name = check.file.as_deref().unwrap_or_default();
    let file = match open(&Workspace::open(workspace)?, name)? {
        Ok(file) => file,
        Err(fault) => return Ok((Finding::new(check, Verdict::Fail, [format!("{name} {fault}")]), None)),
    };
    let sought = check.contains.as_deref().unwrap_or_default();
    let (reading, digest) = read(file, &sought.replace('\r', ""))?;
    let mut reasons = Vec::new();
    if reading.bytes == 0 {
        reasons.push(format!("{name} is empty"));
    } else if !reading.found {
        reasons.push(format!("{name} does not contain {:?}", shorten(sought, 200)));
    }
    if let Some(most) = check.max_words.filter(|most| reading.words > *most) {
        reasons.push(format!("{name} has {} words, over the limit of {most}", reading.words));
    }
    let verdict = if reasons.is_empty() { Verdict::Pass } else { Verdict::Fail };
    Ok((Finding::new(check, verdict, reasons), Some(digest)))
}
