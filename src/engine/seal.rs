//! The last step of a build: one ledger line that vouches for every other published file.
//!
//! The ledger names the evidence and the rules, and `outputs.jsonl` names the derived outputs. So
//! each file has a digest under the seal, and a change to one can be named, not just noticed.

pub use super::index_file::{INDEX, read_index};

use super::derive::Index;
use super::digest::{Hashing, to_hex};
use super::folder::is_evidence;
use super::index_file::{decode_index, encode_index};
use super::ledger::{self, Event, Files, Seal};
use super::{Digest, Folder, evidence};
use crate::base::files::{self, Durability};
use crate::base::{Error, Result};
use rayon::prelude::*;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

pub const SUMS: &str = "SHA256SUMS";
pub const CHANGED: &str = "the folder has changed since its last seal";
const UNSEALED: &str = "unsealed";

/// The files that a seal covers.
pub fn covered(named_by_ledger: Files, index: &Index, index_digest: Digest) -> Files {
    let derived = index.values().flat_map(|record| record.files.clone());
    let mut outputs = derived.chain([(INDEX.to_owned(), index_digest)]).collect();
    let mut files = named_by_ledger;
    files.append(&mut outputs);
    files
}

/// As `sha256sum` writes it.
pub fn write_sums(files: &Files, out: impl Write) -> io::Result<Digest> {
    let mut out = BufWriter::with_capacity(64 << 10, Hashing::new(out));
    for (path, digest) in files {
        let is_plain = memchr::memchr3(b'\\', b'\n', b'\r', path.as_bytes()).is_none();
        let escaped;
        let path = if is_plain {
            path
        } else {
            // A backslash at its start marks a line whose path is escaped.
            out.write_all(b"\\")?;
            escaped = path
                .replace('\\', "\\\\")
                .replace('\n', "\\n")
                .replace('\r', "\\r");
            &escaped
        };
        out.write_all(&to_hex(&digest.0))?;
        out.write_all(b"  ")?;
        out.write_all(path.as_bytes())?;
        out.write_all(b"\n")?;
    }
    Ok(out.into_inner()?.digest())
}

pub fn digest_of_sums(files: &Files) -> Result<Digest> {
    Ok(write_sums(files, io::sink())?)
}

/// Every entry below `root` that is not a folder and that `keep` takes, by its path from there.
pub fn list(
    root: &Path,
    enter: impl Fn(&str) -> bool + Sync,
    keep: impl Fn(&str) -> bool + Sync,
) -> Result<Vec<String>> {
    let mut listed = files::walk(root, &enter, &|path, entry| {
        if entry.file_type()?.is_dir() || !keep(path) {
            return Ok(None);
        }
        Ok(Some(path.to_owned()))
    })?;
    listed.sort();
    Ok(listed)
}

/// What sealing would do now.
pub struct Survey {
    index: Vec<u8>,
    files: Files,
    seal: Seal,
    /// Derived outputs that no node makes any more, and temporary files.
    obsolete: Vec<String>,
}

impl Folder {
    /// Checks every file against the ledger. Files that start with one of `derived` are mmbt's to
    /// remove.
    pub fn survey(&self, derived: &[&str]) -> Result<Survey> {
        let current = self.current_outputs();
        let named = self.ledger().files();
        let evidence_is_intact = self.confirm_evidence(&named);
        let index = encode_index(&current)?;
        let unchecked = named
            .par_iter()
            .filter(|(path, _)| !(evidence_is_intact && is_evidence(path)));
        let damage = unchecked.find_map_first(|(path, digest)| {
            let found = self.digest_on_disk(path);
            if found == Some(*digest) {
                return None;
            }
            Some(self.mismatch(path, found))
        });
        if let Some(error) = damage {
            return Err(error);
        }

        let outputs = Digest::of(&index);
        let files = covered(named, &current, outputs);
        let mut obsolete = Vec::new();
        let enter = |path: &str| !(evidence_is_intact && path == evidence::ROOT);
        let is_unknown =
            |path: &str| !files.contains_key(path) && path != ledger::FILE && path != SUMS;
        let (sums, unknown) = rayon::join(
            || digest_of_sums(&files),
            || list(&self.path, enter, is_unknown),
        );
        for path in unknown? {
            let is_temporary = files::name_of(Path::new(&path)).starts_with(files::TEMP_PREFIX);
            if !is_temporary && !derived.iter().any(|start| path.starts_with(start)) {
                return Err(Error::failed(format!(
                    "{} is not accounted for: no attempt or node made it",
                    self.shown(&path)
                ))
                .hint(
                    "move it out of the folder; \
                     a write-up of your own is published with `notes:` in the pipeline",
                ));
            }
            obsolete.push(path);
        }
        Ok(Survey {
            seal: Seal {
                files: sums?,
                outputs,
            },
            index,
            files,
            obsolete,
        })
    }

    fn with_ledger(&self, mut files: Files) -> Files {
        files.insert(ledger::FILE.to_owned(), self.ledger().digest());
        files
    }

    fn note_sealed(&self, mut files: Files, sums: Digest) {
        files.insert(SUMS.to_owned(), sums);
        let outside_evidence = files.into_iter().filter(|(path, _)| !is_evidence(path));
        *self.findings.sealed_files.lock() = Some(outside_evidence.collect());
    }

    pub(super) fn unsealed_outputs(&self) -> &Index {
        // Not `get_or_init`: decoding uses the thread pool, whose threads may be asking for the
        // same.
        self.unsealed.get().unwrap_or_else(|| {
            let jotted = self.store.jotting::<String>(&self.name, UNSEALED);
            let index = jotted
                .and_then(|text| decode_index(text.as_bytes()).ok())
                .unwrap_or_default();
            self.unsealed.get_or_init(|| index)
        })
    }

    /// Lets the next build find fresh the outputs that no seal names yet, as after a narrower
    /// target.
    pub fn jot_unsealed_outputs(&self) {
        let is_sealed = self.findings.sealed_files.lock().is_some();
        let mut unsealed = Index::new();
        if !is_sealed {
            unsealed = self.unsealed_outputs().clone();
            for (node, record) in self.current_outputs() {
                let is_in_seal = self
                    .sealed
                    .get(&node)
                    .is_some_and(|sealed| Arc::ptr_eq(sealed, &record));
                if !is_in_seal {
                    unsealed.insert(node, record);
                }
            }
        }

        if unsealed.is_empty() && self.unsealed_outputs().is_empty() {
            return;
        }
        if let Ok(bytes) = encode_index(&unsealed) {
            self.store
                .jot(&self.name, UNSEALED, &String::from_utf8_lossy(&bytes));
        }
    }

    fn holds_seal(&self, seal: Seal) -> bool {
        let ledger = self.ledger();
        ledger.ends_with_seal() && ledger.last_seal() == Some(seal)
    }

    /// Why the folder needs sealing, if it does.
    pub fn why_unsealed(&self, survey: Survey) -> Result<Option<String>> {
        if !self.holds_seal(survey.seal) {
            return Ok(Some(CHANGED.to_owned()));
        }
        if let Some(path) = survey.obsolete.first() {
            return Ok(Some(format!("no node makes {path}")));
        }
        if self.digest_on_disk(INDEX) != Some(survey.seal.outputs) {
            return Ok(Some(format!("{INDEX} was edited or is missing")));
        }

        let files = self.with_ledger(survey.files);
        let sums = digest_of_sums(&files)?;
        if self.digest_on_disk(SUMS) != Some(sums) {
            return Ok(Some(format!("{SUMS} was edited or is missing")));
        }
        self.note_sealed(files, sums);
        Ok(None)
    }

    pub fn seal(&self, survey: Survey) -> Result<()> {
        for path in survey.obsolete.iter().map(|path| self.path.join(path)) {
            fs_err::remove_file(&path)?;
            // The folders that this leaves empty go too.
            for folder in path.ancestors().skip(1) {
                if folder == self.path || std::fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
        self.write(
            INDEX,
            &survey.index,
            survey.seal.outputs,
            Durability::Synced,
        )?;
        let tags = self.tags.note(&self.ledger())?;
        if let Some(note) = tags {
            self.append(Event::Note(note))?;
        }
        if !self.holds_seal(survey.seal) {
            self.append(Event::Seal(survey.seal))?;
        }

        let files = self.with_ledger(survey.files);
        let path = self.path.join(SUMS);
        let sums = files::write_with(&path, Durability::Remakeable, |file| {
            Ok(write_sums(&files, file)?)
        })?;
        self.note_sealed(files, sums);
        self.store.stats.remember(&path, sums)
    }
}
