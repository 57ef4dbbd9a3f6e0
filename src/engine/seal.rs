//! The last step of a build: one ledger line that vouches for every other published file.
//!
//! The ledger names the evidence and the rules, and `outputs.jsonl` names the derived outputs. So
//! each file has a digest under the seal, and a change to one can be named, not just noticed.

use super::derive::{Index, OutputRecord};
use super::digest::{Hashing, to_hex};
use super::format::Format;
use super::intact::is_evidence;
use super::ledger::{self, Event, Files, Seal};
use super::{Digest, Folder, evidence};
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, json};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

pub const SUMS: &str = "SHA256SUMS";
pub const INDEX: &str = "outputs.jsonl";
pub const CHANGED: &str = "the folder has changed since its last seal";
const UNSEALED: &str = "unsealed";

#[derive(Serialize, Deserialize)]
struct IndexHeader {
    format: Format<1>,
}

fn encode_index(index: &Index) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&IndexHeader {
        format: Format::FIRST,
    })?;
    for record in index.values() {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, record)?;
    }
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn read_index(folder: &Path, seal: Seal) -> Result<Index> {
    let bytes = files::read_if_present(&folder.join(INDEX))?
        .ok_or_else(|| Error::failed("it is missing"))?;
    if Digest::of(&bytes) != seal.outputs {
        return Err(Error::failed(
            "it differs from what the ledger's seal recorded",
        ));
    }
    decode_index(&bytes)
}

fn decode_index(bytes: &[u8]) -> Result<Index> {
    let mut lines = json::lines(bytes);
    serde_json::from_slice::<IndexHeader>(lines.next().unwrap_or_default())?;
    let parse = |line| {
        json::parse::<OutputRecord>(line).map(|record| (record.node.clone(), Arc::new(record)))
    };
    let mut records = lines
        .collect::<Vec<_>>()
        .into_par_iter()
        .with_min_len(256)
        .map(parse)
        .collect::<Result<Vec<_>, _>>()?;
    records.sort_by(|a, b| a.0.cmp(&b.0));
    match records.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Error::failed(format!("it names {} twice", pair[0].0))),
        None => Ok(records.into_iter().collect()),
    }
}

/// The files that a seal covers.
pub fn covered(named_by_ledger: Files, index: &Index, index_digest: Digest) -> Files {
    let derived = index.values().flat_map(|record| record.files.clone());
    let (mut files, mut outputs) = (
        named_by_ledger,
        derived.chain([(INDEX.to_owned(), index_digest)]).collect(),
    );
    files.append(&mut outputs);
    files
}

/// As `sha256sum` writes it.
pub fn write_sums(files: &Files, out: impl Write) -> io::Result<Digest> {
    let mut out = BufWriter::with_capacity(64 << 10, Hashing::new(out));
    for (path, digest) in files {
        let is_plain = memchr::memchr3(b'\\', b'\n', b'\r', path.as_bytes()).is_none();
        let escaped = (!is_plain).then(|| {
            path.replace('\\', "\\\\")
                .replace('\n', "\\n")
                .replace('\r', "\\r")
        });
        let (mark, path) = escaped
            .as_ref()
            .map_or(("", path), |escaped| ("\\", escaped));
        [
            mark.as_bytes(),
            &to_hex(&digest.0),
            b"  ",
            path.as_bytes(),
            b"\n",
        ]
        .iter()
        .try_for_each(|part| out.write_all(part))?;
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
        Ok((!entry.file_type()?.is_dir() && keep(path)).then(|| path.to_owned()))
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
    /// Checks every file against the ledger. Files that start with one of `derived` are mmbt's to remove.
    pub fn survey(&self, derived: &[&str]) -> Result<Survey> {
        let (current, named) = (self.current_outputs(), self.ledger().files());
        let evidence_is_intact = self.confirm_evidence(&named);
        let index = encode_index(&current)?;
        let unchecked = named
            .par_iter()
            .filter(|(path, _)| !(evidence_is_intact && is_evidence(path)));
        let damage = unchecked.find_map_first(|(path, digest)| {
            let found = self.digest_on_disk(path);
            (found != Some(*digest)).then(|| self.mismatch(path, found))
        });
        damage.map_or(Ok(()), Err)?;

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
                .hint("move it out of the folder; a write-up of your own is published with `notes:` in the pipeline"));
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
        *self.findings.sealed_files.lock() = Some(
            files
                .into_iter()
                .filter(|(path, _)| !is_evidence(path))
                .collect(),
        );
    }

    pub(super) fn unsealed_outputs(&self) -> &Index {
        // Not `get_or_init`: decoding uses the thread pool, whose threads may be asking for the same.
        self.unsealed.get().unwrap_or_else(|| {
            let jotted = self.store.jotting::<String>(&self.name, UNSEALED);
            let index = jotted
                .and_then(|text| decode_index(text.as_bytes()).ok())
                .unwrap_or_default();
            self.unsealed.get_or_init(|| index)
        })
    }

    /// Lets the next build find fresh the outputs that no seal names yet, as after a narrower target.
    pub fn jot_unsealed_outputs(&self) {
        let is_sealed = self.findings.sealed_files.lock().is_some();
        let mut unsealed = if is_sealed {
            Index::new()
        } else {
            self.unsealed_outputs().clone()
        };
        let is_new = |(node, record): &(String, Arc<OutputRecord>)| {
            !self
                .sealed
                .get(node)
                .is_some_and(|sealed| Arc::ptr_eq(sealed, record))
        };
        unsealed.extend(
            (!is_sealed)
                .then(|| self.current_outputs())
                .into_iter()
                .flatten()
                .filter(is_new),
        );
        if let (Ok(bytes), false) = (
            encode_index(&unsealed),
            unsealed.is_empty() && self.unsealed_outputs().is_empty(),
        ) {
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
        Ok(if !self.holds_seal(survey.seal) {
            Some(CHANGED.to_owned())
        } else if let Some(path) = survey.obsolete.first() {
            Some(format!("no node makes {path}"))
        } else if self.digest_on_disk(INDEX) != Some(survey.seal.outputs) {
            Some(format!("{INDEX} was edited or is missing"))
        } else {
            let files = self.with_ledger(survey.files);
            let sums = digest_of_sums(&files)?;
            let intact = self.digest_on_disk(SUMS) == Some(sums);
            if intact {
                self.note_sealed(files, sums);
            }
            (!intact).then(|| format!("{SUMS} was edited or is missing"))
        })
    }

    pub fn seal(&self, survey: Survey) -> Result<()> {
        for path in survey.obsolete.iter().map(|path| self.path.join(path)) {
            fs_err::remove_file(&path)?;
            let _ = path
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.path)
                .try_for_each(std::fs::remove_dir);
        }
        self.write(
            INDEX,
            &survey.index,
            survey.seal.outputs,
            Durability::Synced,
        )?;
        let tags = self.tags.note(&self.ledger())?;
        tags.into_iter()
            .try_for_each(|note| self.append(Event::Note(note)).map(drop))?;
        if !self.holds_seal(survey.seal) {
            self.append(Event::Seal(survey.seal))?;
        }
        let (files, path) = (self.with_ledger(survey.files), self.path.join(SUMS));
        let sums = files::write_with(&path, Durability::Remakeable, |file| {
            Ok(write_sums(&files, file)?)
        })?;
        self.note_sealed(files, sums);
        self.store.stats.remember(&path, sums)
    }
}
