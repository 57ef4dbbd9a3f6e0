//! A campaign's append-only record. Each line holds the digest of the line before it.

mod attempt;
mod line;
mod positions;

pub use attempt::Attempt;
pub use line::{Ending, Event, FILE, Files, Invalidation, Line, Note, Seal};

use super::digest::Hashing;
use super::format::Format;
use super::ledger_file::{LedgerFile, Unsynced};
use super::{Digest, Key};
use crate::base::{Context, Error, Result, files, json, now, secrets};
use positions::Positions;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_LINE_BYTES: u64 = 64 << 20;
/// The lines of this much are parsed side by side.
const BATCH_BYTES: u64 = 512 << 10;

fn length_of_whole_lines(batch: &[u8]) -> usize {
    memchr::memrchr(b'\n', batch).map_or(0, |last| last + 1)
}

fn parse_line(bytes: &[u8]) -> Result<(Line, Digest), String> {
    if !bytes.ends_with(b"\n") {
        return Err(format!(
            "the line is over the limit of {} MiB",
            MAX_LINE_BYTES >> 20
        ));
    }
    let line = json::parse(bytes).map_err(|error| format!("this line cannot be read: {error}"))?;
    Ok((line, Digest::of(bytes)))
}

/// The line of a note or of an exclusion.
pub struct Remark {
    pub line: usize,
    pub text: Vec<u8>,
    /// The digest of the line as it was first entered, here or in another clone.
    pub origin: Digest,
    pub is_adopted: bool,
}

#[derive(Clone, Debug)]
pub struct NoteEntry {
    pub note: Note,
    pub line: usize,
    pub digest: Digest,
    /// It was written by an mmbt that masks what is private.
    pub is_masked: bool,
}

impl NoteEntry {
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.note.data.get()).context(format_args!("{FILE}:{}", self.line))
    }
}

#[derive(Default)]
pub struct Ledger {
    path: PathBuf,
    writer: Option<Arc<LedgerFile>>,
    /// The length of the whole lines.
    length: u64,
    whole: Hashing<std::io::Sink>,
    lines: usize,
    head: Option<Digest>,
    history: Option<Digest>,
    torn: bool,
    attempts: Vec<Arc<Attempt>>,
    by_folder: Positions,
    by_node: Positions,
    /// Of the attempt that ended last.
    last_file_names: Arc<[String]>,
    notes: Vec<NoteEntry>,
    remarks: Vec<Remark>,
    seal: Option<(Seal, usize)>,
    /// The digests of every seal's line.
    seals: Vec<Digest>,
}

impl Ledger {
    /// Reads and checks the chain. A torn last line is passed over, and cut off by the next append.
    pub fn read(path: &Path) -> Result<Self> {
        let mut ledger = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        if !path.exists() {
            return Ok(ledger);
        }
        let mut reader =
            std::io::BufReader::new(files::open_regular(path).context(path.display())?);
        let mut batch = Vec::new();
        while (&mut reader).take(BATCH_BYTES).read_to_end(&mut batch)? > 0 {
            // The batch is read on to the end of its last line.
            let begun = (batch.len() - length_of_whole_lines(&batch)) as u64;
            (&mut reader)
                .take(MAX_LINE_BYTES - begun)
                .read_until(b'\n', &mut batch)?;
            if !batch.ends_with(b"\n") && reader.fill_buf()?.is_empty() {
                ledger.torn = true;
                batch.truncate(length_of_whole_lines(&batch));
            }

            if let Err(cause) = ledger.enter_lines(&batch) {
                let message = format!("{}:{}: {cause}", path.display(), ledger.lines + 1);
                return Err(Error::failed(message).hint(
                    "put back the ledger as mmbt wrote it; after a git merge keep one side whole, \
                     and the next build adopts the other's attempts and decisions",
                ));
            }
            batch.clear();
        }
        Ok(ledger)
    }

    fn enter_lines(&mut self, batch: &[u8]) -> Result<(), String> {
        let lines: Vec<_> = json::lines(batch).collect();
        // A writer holds the ledger's lock, and must not wait for a pool in which a reader may be
        // waiting.
        let parsed: Vec<_> = if let [only] = lines[..] {
            let _ = self.whole.write_all(batch);
            vec![parse_line(only)]
        } else {
            let (_, parsed) = rayon::join(
                || self.whole.write_all(batch),
                || lines.par_iter().map(|bytes| parse_line(bytes)).collect(),
            );
            parsed
        };

        for (bytes, parsed) in lines.iter().zip(parsed) {
            let (line, digest) = parsed?;
            self.enter(bytes, line, digest)?;
        }
        Ok(())
    }

    fn enter(&mut self, bytes: &[u8], line: Line, digest: Digest) -> Result<(), String> {
        if line.prev != self.head {
            let cause = "the chain is broken: this line or the one before it was changed, \
                         or a line is missing";
            return Err(cause.to_owned());
        }

        let number = self.lines + 1;
        if !matches!(
            line.event,
            Event::Seal(_) | Event::Note(Note { routine: true, .. })
        ) {
            self.history = Some(digest);
        }
        if matches!(line.event, Event::Invalidate { .. } | Event::Note(_)) {
            let origin = line.adopted.unwrap_or(digest);
            self.remarks.push(Remark {
                line: number,
                text: bytes.to_vec(),
                origin,
                is_adopted: line.adopted.is_some(),
            });
        }

        match line.event {
            // mmbt 0.1.0 masked a key even in an attempt's name, and so took the attempt's folder
            // for another's.
            Event::Begin {
                attempt,
                late: true,
                ..
            } if attempt.contains(secrets::MASK) && self.attempt(&attempt).is_some() => {}
            Event::Begin {
                attempt,
                node,
                key,
                late,
            } => {
                self.add_attempt(Attempt {
                    folder: attempt,
                    node,
                    key,
                    begun_at_line: number,
                    entered_late: late,
                    is_masked: line.masked && !late,
                    ending: None,
                    invalidation: None,
                    invalidated_after_seal: false,
                })?;
            }
            Event::End {
                attempt,
                mut outcome,
            } => {
                outcome.files.share_names(&mut self.last_file_names);
                let earlier = self.attempt_mut(&attempt)?.ending.replace(outcome);
                if earlier.is_some() {
                    return Err(format!("{attempt} ends twice"));
                }
            }
            Event::Invalidate {
                attempt,
                invalidation,
            } => {
                let sealed_at = self.seal.map_or(0, |(_, line)| line);
                let attempt = self.attempt_mut(&attempt)?;
                attempt.invalidation = Some(Box::new(invalidation));
                attempt.invalidated_after_seal = sealed_at > attempt.begun_at_line;
            }
            Event::Note(note) => self.notes.push(NoteEntry {
                note,
                line: number,
                digest,
                is_masked: line.masked,
            }),
            Event::Seal(seal) => {
                let expected = self.encode(Event::Seal(seal), None);
                if bytes != expected.map_err(|error| error.message)? {
                    return Err("the seal was changed".to_owned());
                }
                self.seal = Some((seal, number));
                self.seals.push(digest);
            }
        }

        self.lines = number;
        self.head = Some(digest);
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn add_attempt(&mut self, attempt: Attempt) -> Result<(), String> {
        if self.position_of(&attempt.folder).is_some() {
            return Err(format!("{} begins twice", attempt.folder));
        }

        self.by_folder.add(&attempt.folder, self.attempts.len());
        self.by_node.add(&attempt.node, self.attempts.len());
        self.attempts.push(Arc::new(attempt));
        Ok(())
    }

    fn position_of(&self, folder: &str) -> Option<usize> {
        self.by_folder
            .candidates(folder)
            .find(|position| self.attempts[*position].folder == folder)
    }

    fn attempt_mut(&mut self, folder: &str) -> Result<&mut Attempt, String> {
        let position = self
            .position_of(folder)
            .ok_or_else(|| format!("{folder} never began"))?;
        Ok(Arc::make_mut(&mut self.attempts[position]))
    }

    fn encode(&self, event: Event, adopted: Option<Digest>) -> Result<Vec<u8>> {
        let is_seal = matches!(event, Event::Seal(_));
        let at = if is_seal { String::new() } else { now() };
        let masked = !is_seal && adopted.is_none();
        let line = serde_json::to_string(&Line {
            format: Format::FIRST,
            prev: self.head,
            at,
            adopted,
            masked,
            event,
        })?;
        Ok((line + "\n").into_bytes())
    }

    /// Writes a line, and returns its digest. The caller holds the project's lock, and syncs the
    /// line once it has let go of the ledger, so that no reader waits for the disk.
    pub fn append(&mut self, event: Event) -> Result<(Digest, Unsynced)> {
        self.write_line(event, None)
    }

    pub(super) fn write_line(
        &mut self,
        event: Event,
        adopted: Option<Digest>,
    ) -> Result<(Digest, Unsynced)> {
        let line = self.encode(event, adopted)?;
        let written = self.open_for_writing().and_then(|file| file.write(&line));
        let written = written.context(format_args!("cannot write {}", self.path.display()))?;
        self.enter_lines(&line).map_err(Error::failed)?;
        Ok((Digest::of(line), written))
    }

    pub(super) fn open_for_writing(&mut self) -> Result<Arc<LedgerFile>> {
        let file = match &self.writer {
            Some(file) => file.clone(),
            None => LedgerFile::open(&self.path, self.length)?,
        };
        self.writer = Some(file.clone());
        self.torn = false;
        Ok(file)
    }

    pub fn is_torn(&self) -> bool {
        self.torn
    }

    /// Of its whole lines, and so of its file.
    pub fn digest(&self) -> Digest {
        self.whole.clone().digest()
    }

    pub fn head(&self) -> Option<Digest> {
        self.head
    }

    /// Stands for everything that has happened: the last line that is neither a seal nor routine.
    pub fn history(&self) -> Option<Digest> {
        self.history
    }

    pub fn attempts(&self) -> &[Arc<Attempt>] {
        &self.attempts
    }

    pub fn attempt(&self, folder: &str) -> Option<&Arc<Attempt>> {
        Some(&self.attempts[self.position_of(folder)?])
    }

    /// Oldest first.
    pub fn attempts_at(&self, node: &str) -> impl DoubleEndedIterator<Item = &Arc<Attempt>> {
        self.by_node
            .candidates(node)
            .map(|position| &self.attempts[position])
            .filter(move |attempt| attempt.node == node)
    }

    /// Whether the author excluded an attempt at this node, and no valid one has come since.
    pub fn awaits_replacement(&self, node: &str) -> bool {
        let last = self
            .attempts_at(node)
            .rfind(|attempt| attempt.is_valid() || attempt.invalidation.is_some());
        last.is_some_and(|attempt| !attempt.is_valid())
    }

    /// The first valid attempt under a key.
    pub fn result_at(&self, node: &str, key: Key) -> Option<&Arc<Attempt>> {
        self.attempts_at(node)
            .find(|attempt| attempt.key == key && attempt.is_valid())
    }

    /// Oldest first.
    pub fn notes(&self) -> &[NoteEntry] {
        &self.notes
    }

    /// Oldest first.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    pub fn last_seal(&self) -> Option<Seal> {
        self.seal.map(|(seal, _)| seal)
    }

    pub fn has_seal(&self, line_digest: Digest) -> bool {
        self.seals.contains(&line_digest)
    }

    pub fn is_sealed_after(&self, line: usize) -> bool {
        self.seal.is_some_and(|(_, sealed_at)| sealed_at > line)
    }

    pub fn ends_with_seal(&self) -> bool {
        self.seal.is_some_and(|(_, line)| line == self.lines)
    }

    pub fn noted_digest(&self, path: &str) -> Option<Digest> {
        self.notes
            .iter()
            .rev()
            .find_map(|entry| entry.note.files.get(path).copied())
    }

    /// Every file that the ledger vouches for.
    pub fn files(&self) -> Files {
        let noted = self.notes.iter().flat_map(|entry| entry.note.files.clone());
        noted
            .chain(self.attempts.iter().flat_map(|attempt| attempt.files()))
            .collect()
    }
}
