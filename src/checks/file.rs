//! `file` and what is asked of its text, in bounded memory whatever the file's size.

use super::{Check, Finding, Verdict};
use crate::base::Result;
use crate::base::text::shorten;
use crate::engine::Digest;
use crate::engine::digest::Hashing;
use crate::sandbox::workspace::Workspace;
use regex::Regex;
use std::io::{ErrorKind, Read};
use std::path::Path;

pub const MISSING: &str = "is missing";

/// The most text that `equals` and `matches` look at.
const MAX_WHOLE_BYTES: usize = 16 << 20;

/// What one check has found in a file so far.
#[derive(Default)]
pub struct Reading {
    sought: String,
    counts_words: bool,
    has_bytes: bool,
    words: u64,
    in_word: bool,
    found: bool,
    /// The end of the text so far, in case what is sought lies across two reads.
    window: String,
    /// All the text so far, where the check needs it. It stops growing once it is over the limit.
    whole: Option<String>,
}

impl Reading {
    pub fn for_check(check: &Check) -> Self {
        let sought = check
            .contains
            .as_deref()
            .unwrap_or_default()
            .replace('\r', "");
        let needs_whole = check.equals.is_some() || check.matches.is_some();
        let whole = if needs_whole {
            Some(String::new())
        } else {
            None
        };
        Self {
            sought,
            counts_words: check.max_words.is_some(),
            whole,
            ..Self::default()
        }
    }

    fn needs_text(&self) -> bool {
        self.counts_words || !self.found || self.whole.is_some()
    }

    fn take_in(&mut self, text: &str) {
        if self.counts_words {
            for is_space in text.chars().map(char::is_whitespace) {
                self.words += u64::from(!self.in_word & !is_space);
                self.in_word = !is_space;
            }
        }
        if let Some(whole) = &mut self.whole
            && whole.len() <= MAX_WHOLE_BYTES
        {
            whole.extend(text.split('\r'));
        }
        if !self.found {
            self.window.extend(text.split('\r'));
            self.found = self.window.contains(&self.sought);
            let keep_from = self.window.len().saturating_sub(self.sought.len());
            self.window
                .drain(..self.window.floor_char_boundary(keep_from));
        }
    }

    pub fn finding(self, check: &Check) -> Finding {
        let name = check.file.as_deref().unwrap_or_default();
        let mut reasons = Vec::new();
        if !self.has_bytes {
            reasons.push(format!("{name} is empty"));
        } else if !self.found {
            let sought = check.contains.as_deref().unwrap_or_default();
            reasons.push(format!(
                "{name} does not contain {:?}",
                shorten(sought, 200)
            ));
        }
        if self.has_bytes
            && let Some(whole) = &self.whole
        {
            for fault in faults_of_whole(check, whole) {
                reasons.push(format!("{name} {fault}"));
            }
        }
        if let Some(most) = check.max_words.filter(|most| self.words > *most) {
            reasons.push(format!(
                "{name} has {} words, over the limit of {most}",
                self.words
            ));
        }

        let verdict = if reasons.is_empty() {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        Finding::new(check, verdict, reasons)
    }
}

/// Each completes "NAME ...".
fn faults_of_whole(check: &Check, text: &str) -> Vec<String> {
    if text.len() > MAX_WHOLE_BYTES {
        return vec![format!(
            "is over the limit of {} MiB for `equals` and `matches`",
            MAX_WHOLE_BYTES >> 20
        )];
    }

    let mut faults = Vec::new();
    if let Some(wanted) = &check.equals
        && wanted.replace('\r', "").trim() != text.trim()
    {
        faults.push(format!("does not equal {:?}", shorten(wanted.trim(), 200)));
    }
    if let Some(pattern) = &check.matches {
        // Without the line end that most files finish with, so that `^42$` holds for them.
        let is_found = Regex::new(pattern)
            .is_ok_and(|regex| regex.is_match(text.trim()) || regex.is_match(text));
        if !is_found {
            faults.push(format!("does not match `{}`", shorten(pattern, 200)));
        }
    }
    faults
}

/// Reads a file once for all the checks that name it.
pub fn read(file: impl Read, readings: &mut [&mut Reading]) -> Result<Digest> {
    let mut file = Hashing::new(file);
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut buffer = vec![0; 16 << 10];
    loop {
        let length = file.read(&mut buffer)?;
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or_default());
        if readings.iter().any(|reading| reading.needs_text()) {
            let _ = decoder.decode_to_string(&buffer[..length], &mut text, length == 0);
        }
        for reading in readings.iter_mut() {
            reading.has_bytes |= length > 0;
            reading.take_in(&text);
        }
        if length == 0 {
            return Ok(file.digest());
        }
    }
}

/// `what` completes "NAME ...".
pub fn fault(check: &Check, what: &str) -> Finding {
    let name = check.file.as_deref().unwrap_or_default();
    Finding::new(check, Verdict::Fail, [format!("{name} {what}")])
}

pub enum Opened {
    File(std::fs::File),
    /// The model's fault. It completes "NAME ...".
    Fault(String),
}

/// An error is the machine's fault.
pub fn open(workspace: &Workspace, name: &str) -> Result<Opened> {
    match workspace.read(Path::new(name)) {
        Ok(file) => Ok(Opened::File(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Opened::Fault(MISSING.to_owned())),
        Err(error)
            if matches!(
                error.raw_os_error(),
                Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EIO)
            ) =>
        {
            Err(error.into())
        }
        Err(error) => Ok(Opened::Fault(format!("cannot be read: {error}"))),
    }
}

pub fn examine(check: &Check, workspace: &Path) -> Result<(Finding, Option<Digest>)> {
    let name = check.file.as_deref().unwrap_or_default();
    let mut reading = Reading::for_check(check);
    match open(&Workspace::open(workspace)?, name)? {
        Opened::File(file) => {
            let digest = read(file, &mut [&mut reading])?;
            Ok((reading.finding(check), Some(digest)))
        }
        Opened::Fault(what) => Ok((fault(check, &what), None)),
    }
}
