//! Every byte of the folder, against the ledger's chain and its seal.
//!
//! A file is examined when some other check first reads it, and those that none reads at the end.

use super::{Report, partial, publication};
use crate::base::{Error, Result, files};
use crate::engine::digest::Hashing;
use crate::engine::folder::Inspector;
use crate::engine::intact::is_evidence;
use crate::engine::ledger::Files;
use crate::engine::{Digest, Folder, ledger, seal};
use flate2::bufread::GzDecoder;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::HashMap;
use std::fs::{File, FileType, Metadata};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A file up to this size is read whole, and hashed again by each check that reads it.
const SMALL_BYTES: u64 = 1 << 20;

struct SealedFile {
    digest: Digest,
    is_listed: AtomicBool,
    /// Its bytes were found to have that digest.
    is_confirmed: AtomicBool,
}

pub struct SealedFiles {
    /// How many files the seal covers.
    pub covered: usize,
    files: HashMap<String, SealedFile>,
    kept_out: Files,
    warnings: Mutex<Vec<(String, Vec<String>)>>,
}

/// Paths, each with what completes "FILE ...".
pub type Faults = Vec<(String, &'static str)>;

/// What the seal says of each file, once the ledger agrees, and how many it covers.
fn sealed_files(folder: &Folder) -> Result<(Files, usize)> {
    let shown = folder.shown(ledger::FILE);
    let ledger = folder.ledger();
    if !folder.path.join(ledger::FILE).exists() {
        return Err(Error::failed(format!("{shown} is missing")));
    }
    if ledger.is_torn() {
        return Err(Error::failed(format!("{shown} ends in half a line")));
    }
    let sealed = match ledger.last_seal() {
        Some(sealed) if ledger.ends_with_seal() => sealed,
        _ => {
            let error = Error::failed(format!("{shown} does not end with a seal"));
            return Err(error.hint("its author must finish `mmbt build`"));
        }
    };
    let named = ledger.files();
    drop(ledger);

    // Opening the folder passes over an index that it cannot read.
    if folder.sealed_outputs().is_empty() {
        seal::read_index(&folder.path, sealed).map_err(|error| {
            let index = folder.shown(seal::INDEX);
            Error::failed(format!(
                "{index}: {error}, or the last line of {shown} was changed"
            ))
        })?;
    }

    let mut expected = seal::covered(named, folder.sealed_outputs(), sealed.outputs);
    if seal::digest_of_sums(&expected)? != sealed.files {
        return Err(Error::failed(format!(
            "{shown}: the seal does not match the files that the ledger names"
        )));
    }

    let covered = expected.len();
    expected.insert(ledger::FILE.to_owned(), folder.ledger().digest());
    expected.insert(seal::SUMS.to_owned(), seal::digest_of_sums(&expected)?);
    Ok((expected, covered))
}

/// An output's record or an attempt could name another attempt's file, which the audit must then
/// find.
fn may_name_foreign_evidence(folder: &Folder) -> bool {
    let records = folder.sealed_outputs().values();
    if records
        .flat_map(|record| record.files.keys())
        .any(|path| is_evidence(path))
    {
        return true;
    }
    folder
        .ledger()
        .attempts()
        .iter()
        .flat_map(|attempt| &attempt.ending)
        .any(|ending| ending.files.keys().any(|name| name.contains('/')))
}

impl SealedFile {
    fn unseen(digest: Digest) -> Self {
        Self {
            digest,
            is_listed: false.into(),
            is_confirmed: false.into(),
        }
    }

    fn is_unread(&self) -> bool {
        self.is_listed.load(Relaxed) && !self.is_confirmed.load(Relaxed)
    }
}

impl SealedFiles {
    pub fn of(folder: &Folder) -> Result<Self> {
        let (expected, covered) = sealed_files(folder)?;
        if !may_name_foreign_evidence(folder) {
            folder.take_evidence_as_intact();
        }
        Ok(Self {
            covered,
            files: expected
                .into_iter()
                .map(|(path, digest)| (path, SealedFile::unseen(digest)))
                .collect(),
            kept_out: folder.kept_out()?.files(folder),
            warnings: Mutex::default(),
        })
    }

    /// The entries that should not be there, or are no files.
    pub fn list(&self, folder: &Folder) -> Result<Faults> {
        files::walk(&folder.path, &|_| true, &|path, entry| {
            let kind = entry.file_type()?;
            let fault = self.note_entry(path, kind);
            Ok(fault.map(|fault| (path.to_owned(), fault)))
        })
    }

    /// Marks a sealed file as listed, and returns what is wrong with the entry.
    fn note_entry(&self, path: &str, kind: FileType) -> Option<&'static str> {
        if kind.is_dir() {
            return None;
        }
        // A name that is not UTF-8 can read like a sealed one, so each counts once.
        if let Some(sealed) = self.files.get(path)
            && !sealed.is_listed.swap(true, Relaxed)
        {
            if kind.is_file() {
                return None;
            }
            // So that nothing tries to read it.
            sealed.is_confirmed.store(true, Relaxed);
            return Some("is not a regular file");
        }
        if crate::plan::decisions::is_copy(path) {
            return Some(
                "was added after the seal; after a merge, `mmbt build` enters its decisions in \
                 the ledger",
            );
        }
        Some("was added after the seal")
    }

    /// After `list`: reads what nothing has read yet, and reports each file that is not as it was
    /// sealed.
    pub fn conclude(
        &self,
        folder: &Folder,
        mut faults: Faults,
        partial: bool,
        report: &mut Report,
    ) {
        let differing = self
            .files
            .par_iter()
            .filter(|(path, sealed)| sealed.is_unread() && !self.confirm(folder, path))
            .map(|(path, _)| (path.clone(), "differs from what was sealed"));
        faults.par_extend(differing);

        let missing = self
            .files
            .iter()
            .filter(|(_, sealed)| !sealed.is_listed.load(Relaxed));
        let mut missing: Vec<_> = missing.map(|(path, _)| path.clone()).collect();
        if partial {
            partial::do_without(folder, &mut missing, report);
        } else if let Some(advice) = partial::how_to_pull(folder, &missing) {
            report.problems.push(advice);
        }
        faults.extend(missing.into_iter().map(|path| (path, "is missing")));

        faults.sort();
        for (path, fault) in &faults {
            report
                .problems
                .push(format!("{} {fault}", folder.shown(path)));
        }
    }

    /// What should keep the files from being published.
    pub fn warnings(&self, folder: &Folder) -> Vec<String> {
        let mut warnings = self.warnings.lock();
        warnings.sort();
        warnings.dedup();

        let mut lines = Vec::new();
        for (path, found) in warnings.iter() {
            for warning in found {
                lines.push(format!("{} {warning}", folder.shown(path)));
            }
        }
        lines
    }

    fn note_warnings(&self, folder: &Folder, path: &str, size: u64, scan: publication::Scan) {
        let is_sealed = |path: &str| self.files.contains_key(path);
        let sealed = publication::SealedFolder {
            folder,
            is_sealed: &is_sealed,
            kept_out: &self.kept_out,
        };
        let found = publication::check(&sealed, path, size, scan);
        if !found.is_empty() {
            self.warnings.lock().push((path.to_owned(), found));
        }
    }

    fn confirm(&self, folder: &Folder, path: &str) -> bool {
        let opened = files::open_with_metadata(&folder.path.join(path));
        opened.is_ok_and(|(file, meta)| self.confirm_streaming(folder, path, &file, &meta))
    }

    /// Says whether the file is as it was sealed. The stat cache spares later readers hashing it.
    fn confirm_streaming(&self, folder: &Folder, path: &str, file: &File, meta: &Metadata) -> bool {
        let found = folder.store.stats.hash(file, meta, |file| {
            let mut reader = Hashing::new(file.take(meta.len()));
            let scan = publication::scan_file(path, meta.len(), &mut reader);
            self.note_warnings(folder, path, meta.len(), scan);
            std::io::copy(&mut reader, &mut std::io::sink())?;
            Ok(reader.digest())
        });

        if let Some(sealed) = self.files.get(path)
            && found.ok() == Some(sealed.digest)
        {
            sealed.is_confirmed.store(true, Relaxed);
            return true;
        }
        false
    }

    /// A larger file is confirmed, and left to its reader.
    fn read_if_small(&self, folder: &Folder, path: &str) -> Option<(Vec<u8>, Digest)> {
        let sealed = self.files.get(path)?;
        let (mut file, meta) = files::open_with_metadata(&folder.locate(path).ok()?).ok()?;
        if meta.len() > SMALL_BYTES {
            if !sealed.is_confirmed.load(Relaxed) {
                self.confirm_streaming(folder, path, &file, &meta);
            }
            return None;
        }
        let mut bytes = vec![0; meta.len() as usize];
        file.read_exact(&mut bytes).ok()?;
        let digest = Digest::of(&bytes);
        Some((bytes, digest))
    }

    /// Says yes once for each file, and its caller must then look for warnings.
    fn is_first_to_confirm(&self, path: &str, found: Digest) -> bool {
        self.files.get(path).is_some_and(|sealed| {
            sealed.digest == found && !sealed.is_confirmed.swap(true, Relaxed)
        })
    }
}

/// Absent unless it is small and sound.
fn unzip_if_small(zipped: &[u8]) -> Option<Vec<u8>> {
    let stated_size = u32::from_le_bytes(*zipped.last_chunk()?);
    if u64::from(stated_size) > SMALL_BYTES {
        return None;
    }

    let mut bytes = vec![0; stated_size as usize];
    let mut decoder = GzDecoder::new(zipped);
    decoder.read_exact(&mut bytes).ok()?;
    let holds_more = decoder.read(&mut [0]).ok()? != 0;
    if holds_more {
        return None;
    }
    Some(bytes)
}

impl Inspector for SealedFiles {
    fn read(&self, folder: &Folder, path: &str) -> Option<(Vec<u8>, Digest)> {
        let (bytes, digest) = self.read_if_small(folder, path)?;
        if self.is_first_to_confirm(path, digest) {
            let size = bytes.len() as u64;
            let scan = if publication::is_zipped(path) {
                publication::scan_file(path, size, &bytes[..])
            } else {
                publication::scan(path, &bytes)
            };
            self.note_warnings(folder, path, size, scan);
        }
        Some((bytes, digest))
    }

    fn read_unzipped(&self, folder: &Folder, path: &str) -> Option<(Vec<u8>, Digest)> {
        let (zipped, digest) = self.read_if_small(folder, path)?;
        let bytes = unzip_if_small(&zipped)?;
        if self.is_first_to_confirm(path, digest) {
            let scan = publication::scan(path, &bytes);
            self.note_warnings(folder, path, zipped.len() as u64, scan);
        }
        Some((bytes, digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    fn zipped(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn an_archive_is_unzipped_in_memory_only_if_that_gives_all_of_it() {
        let most = vec![7; SMALL_BYTES as usize];
        assert_eq!(unzip_if_small(&zipped(&most)), Some(most.clone()));
        assert_eq!(unzip_if_small(&zipped(&[&most[..], b"+"].concat())), None);
        // What follows the stream states another size.
        for stated in [3u32, 300] {
            assert_eq!(
                unzip_if_small(
                    &[zipped(b"a start, and more"), stated.to_le_bytes().to_vec()].concat()
                ),
                None
            );
        }
        assert_eq!(unzip_if_small(&zipped(b"cut short")[..15]), None);
    }
}
