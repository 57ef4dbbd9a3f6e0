//! A campaign's append-only record. Each line holds the digest of the line before it.

use super::digest::Hashing;
use super::digests::Digests;
use super::format::Format;
use super::ledger_file::{LedgerFile, Unsynced};
use super::{Digest, Key};
use crate::base::{Context, Error, Result, files, is_default, json, now, secrets};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const FILE: &str = "ledger.jsonl";
const MAX_LINE_BYTES: u64 = 64 << 20;
/// The lines of this much are parsed side by side.
const BATCH_BYTES: u64 = 512 << 10;

fn too_long() -> String {
    format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20)
}

/// Digests by path. Paths start at an attempt's folder, or at the campaign's in a note.
pub type Files = BTreeMap<String, Digest>;

#[derive(Serialize, Deserialize)]
pub struct Line {
    format: Format<1>,
    prev: Option<Digest>,
    /// A seal has no time, so that every byte of the last line can be checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: String,
    /// The digest of the line in another clone's ledger that this one repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adopted: Option<Digest>,
    /// Its writer keeps home paths, hosts' names and private addresses out of what it publishes.
    #[serde(default, skip_serializing_if = "is_default")]
    masked: bool,
    pub event: Event,
}

/// The line of a note or of an exclusion.
pub struct Remark {
    pub line: usize,
    pub text: Vec<u8>,
    /// The digest of the line as it was first entered, here or in another clone.
    pub origin: Digest,
    pub is_adopted: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Begin {
        attempt: String,
        node: String,
        key: Key,
        /// The attempt was found on disk, so it began at some unknown time before this line.
        #[serde(default, skip_serializing_if = "is_default")]
        late: bool,
    },
    End {
        attempt: String,
        outcome: Ending,
    },
    Invalidate {
        attempt: String,
        invalidation: Invalidation,
    },
    Note(Note),
    Seal(Seal),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub files: Digests,
    /// What was observed, in brief. Absent when the attempt was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Box<RawValue>>,
    /// Why the attempt is no result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excluded: Option<String>,
    /// The attempt was found on disk, and the ledger lacked it or its end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adopted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invalidation {
    pub reason: String,
    /// The attempt's verdict, if it had one by then.
    pub known_verdict: Option<String>,
    /// Files that no longer matched the ledger, with what they held by then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub damaged: BTreeMap<String, Option<Digest>>,
}

/// Anything else that a stage must put on record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub kind: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Files,
    pub data: Box<RawValue>,
    /// Notes that only say which rules are in use are no part of what happened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub routine: bool,
}

impl Note {
    pub fn new(kind: &str, data: &impl Serialize) -> Result<Self> {
        Ok(Self {
            kind: kind.to_owned(),
            files: Files::new(),
            data: serde_json::value::to_raw_value(data)?,
            routine: false,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// Over every published file but the ledger and the sums.
    pub files: Digest,
    /// The digest of the index of derived outputs.
    pub outputs: Digest,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Its folder, from the campaign's.
    pub folder: String,
    pub node: String,
    pub key: Key,
    pub begun_at_line: usize,
    pub entered_late: bool,
    /// It is known to be the work of an mmbt that masks what is private.
    pub is_masked: bool,
    pub ending: Option<Ending>,
    pub invalidation: Option<Invalidation>,
    /// A seal stands between its beginning and its invalidation, so its result had been published.
    pub invalidated_after_seal: bool,
}

impl Attempt {
    pub fn exclusion(&self) -> Option<&str> {
        let invalidated = self
            .invalidation
            .as_ref()
            .map(|invalidation| invalidation.reason.as_str());
        invalidated.or(self.ending.as_ref()?.excluded.as_deref())
    }

    /// Whether it ran to its end and nothing excludes it.
    pub fn is_valid(&self) -> bool {
        self.ending.is_some() && self.exclusion().is_none()
    }

    pub fn facts<T: DeserializeOwned>(&self) -> Result<T> {
        let facts = self
            .ending
            .as_ref()
            .and_then(|ending| ending.facts.as_deref());
        serde_json::from_str(facts.map_or("null", RawValue::get))
            .context(format_args!("{FILE}: the facts of {}", self.folder))
    }

    pub fn path_of(&self, name: &str) -> String {
        [&self.folder, "/", name].concat()
    }

    pub fn digest_of(&self, name: &str) -> Result<Digest> {
        let digest = self
            .ending
            .as_ref()
            .and_then(|ending| ending.files.get(name).copied());
        digest.ok_or_else(|| Error::failed(format!("{FILE} names no {}", self.path_of(name))))
    }

    /// The files that its folder must hold, by their path from the campaign's folder.
    pub fn files(&self) -> impl Iterator<Item = (String, Digest)> {
        self.ending
            .iter()
            .flat_map(|ending| &ending.files)
            .filter_map(|(name, digest)| {
                let damage = self
                    .invalidation
                    .as_ref()
                    .and_then(|invalidation| invalidation.damaged.get(name));
                Some((
                    self.path_of(name),
                    damage.copied().unwrap_or(Some(*digest))?,
                ))
            })
    }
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
    by_folder: HashMap<String, usize>,
    by_node: HashMap<String, Vec<usize>>,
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
            let whole_lines =
                |batch: &[u8]| memchr::memrchr(b'\n', batch).map_or(0, |last| last + 1);
            let begun = (batch.len() - whole_lines(&batch)) as u64;
            (&mut reader)
                .take(MAX_LINE_BYTES - begun)
                .read_until(b'\n', &mut batch)?;
            if !batch.ends_with(b"\n") && reader.fill_buf()?.is_empty() {
                ledger.torn = true;
                batch.truncate(whole_lines(&batch));
            }
            ledger.take_in(&batch).map_err(|cause| {
                Error::failed(format!("{}:{}: {cause}", path.display(), ledger.lines + 1))
                    .hint("put back the ledger as mmbt wrote it; after a git merge keep one side whole, and the next build adopts the other's attempts and decisions")
            })?;
            batch.clear();
        }
        Ok(ledger)
    }

    fn take_in(&mut self, batch: &[u8]) -> Result<(), String> {
        let parse = |bytes: &&[u8]| match bytes.ends_with(b"\n") {
            true => json::parse(bytes)
                .map(|line| (line, Digest::of(bytes)))
                .map_err(|error| format!("this line cannot be read: {error}")),
            false => Err(too_long()),
        };
        let lines: Vec<_> = json::lines(batch).collect();
        let mut add_to_whole = || _ = self.whole.write_all(batch);
        // A writer holds the ledger's lock, and must not wait for a pool in which a reader may be waiting.
        let parsed: Vec<_> = match &lines[..] {
            [only] => (add_to_whole(), vec![parse(only)]).1,
            _ => rayon::join(add_to_whole, || lines.par_iter().map(parse).collect()).1,
        };
        lines
            .iter()
            .zip(parsed)
            .try_for_each(|(bytes, parsed)| self.enter(bytes, parsed?))
    }

    fn enter(&mut self, bytes: &[u8], (line, digest): (Line, Digest)) -> Result<(), String> {
        if line.prev != self.head {
            return Err(
                "the chain is broken: this line or the one before it was changed, or a line is missing".to_owned()
            );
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
            // mmbt 0.1.0 masked a key even in an attempt's name, and so took the attempt's folder for another's.
            Event::Begin {
                attempt,
                late: true,
                ..
            } if attempt.contains(secrets::MASK) && self.by_folder.contains_key(&attempt) => {}
            Event::Begin {
                attempt,
                node,
                key,
                late,
            } => {
                if self
                    .by_folder
                    .insert(attempt.clone(), self.attempts.len())
                    .is_some()
                {
                    return Err(format!("{attempt} begins twice"));
                }
                self.by_node
                    .entry(node.clone())
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(self.attempts.len());
                self.attempts.push(Arc::new(Attempt {
                    folder: attempt,
                    node,
                    key,
                    begun_at_line: number,
                    entered_late: late,
                    is_masked: line.masked && !late,
                    ending: None,
                    invalidation: None,
                    invalidated_after_seal: false,
                }));
            }
            Event::End { attempt, outcome } => {
                if self
                    .attempt_mut(&attempt)?
                    .ending
                    .replace(outcome)
                    .is_some()
                {
                    return Err(format!("{attempt} ends twice"));
                }
            }
            Event::Invalidate {
                attempt,
                invalidation,
            } => {
                let sealed_at = self.seal.map_or(0, |(_, line)| line);
                let attempt = self.attempt_mut(&attempt)?;
                (attempt.invalidation, attempt.invalidated_after_seal) =
                    (Some(invalidation), sealed_at > attempt.begun_at_line);
            }
            Event::Note(note) => self.notes.push(NoteEntry {
                note,
                line: number,
                digest,
                is_masked: line.masked,
            }),
            Event::Seal(seal)
                if bytes
                    == self
                        .encode(Event::Seal(seal), None)
                        .map_err(|error| error.message)? =>
            {
                self.seal = Some((seal, number));
                self.seals.push(digest);
            }
            Event::Seal(_) => return Err("the seal was changed".to_owned()),
        }
        (self.lines, self.head) = (number, Some(digest));
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn attempt_mut(&mut self, folder: &str) -> Result<&mut Attempt, String> {
        let index = self
            .by_folder
            .get(folder)
            .ok_or_else(|| format!("{folder} never began"))?;
        Ok(Arc::make_mut(&mut self.attempts[*index]))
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

    fn write_line(&mut self, event: Event, adopted: Option<Digest>) -> Result<(Digest, Unsynced)> {
        let line = self.encode(event, adopted)?;
        let written = self.open_for_writing().and_then(|file| file.write(&line));
        let written = written.context(format_args!("cannot write {}", self.path.display()))?;
        self.take_in(&line).map_err(Error::failed)?;
        Ok((Digest::of(line), written))
    }

    pub(super) fn open_for_writing(&mut self) -> Result<Arc<LedgerFile>> {
        let file = self
            .writer
            .clone()
            .map_or_else(|| LedgerFile::open(&self.path, self.length), Ok)?;
        (self.writer, self.torn) = (Some(file.clone()), false);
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
        self.by_folder
            .get(folder)
            .map(|index| &self.attempts[*index])
    }

    /// Oldest first.
    pub fn attempts_at(&self, node: &str) -> impl DoubleEndedIterator<Item = &Arc<Attempt>> {
        self.by_node
            .get(node)
            .into_iter()
            .flatten()
            .map(|index| &self.attempts[*index])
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
            .find_map(|entered| entered.note.files.get(path).copied())
    }

    /// Every file that the ledger vouches for.
    pub fn files(&self) -> Files {
        let noted = self
            .notes
            .iter()
            .flat_map(|entered| entered.note.files.clone());
        noted
            .chain(self.attempts.iter().flat_map(|attempt| attempt.files()))
            .collect()
    }
}

impl super::Folder {
    /// Like `append`, for what another clone's ledger has on the line with the digest `origin`.
    pub fn adopt(&self, event: Event, origin: Digest) -> Result<()> {
        let (_, line) = self.ledger.write().write_line(event, Some(origin))?;
        line.sync()
    }
}
