//! Every byte of the folder, against the ledger's chain and its seal.
//!
//! A file is examined when some other check first reads it, and those that none reads at the end.

use super::{Report, partial, publication};
use crate::base::{Error, Result, files};
use crate::engine::digest::Hashing;
use crate::engine::folder::Inspector;
use crate::engine::intact::is_evidence;
use crate::engine::ledger::{Ending, Files};
use crate::engine::{Digest, Folder, ledger, seal};
use flate2::bufread::GzDecoder;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A file up to this size is read whole, and hashed again by each check that reads it.
const SMALL_BYTES: u64 = 1 << 20;

struct Sealed {
    digest: Digest,
    is_listed: AtomicBool,
    /// Its bytes were found to have that digest.
    is_confirmed: AtomicBool,
}

pub struct SealedFiles {
    /// How many files the seal covers.
    pub covered: usize,
    files: HashMap<String, Sealed>,
    kept_out: Files,
    warnings: Mutex<Vec<(String, Vec<String>)>>,
}

/// Paths, each with what completes "FILE ...".
pub type Faults = Vec<(String, &'static str)>;

/// What the seal says of each file, once the ledger agrees, and how many it covers.
fn sealed_files(folder: &Folder) -> Result<(Files, usize)> {
    let shown = folder.shown(ledger::FILE);
    let (sealed, named) = {
        let ledger = folder.ledger();
        let sealed = match ledger.last_seal() {
            _ if !folder.path.join(ledger::FILE).exists() => {
                Err(Error::failed(format!("{shown} is missing")))
            }
            _ if ledger.is_torn() => Err(Error::failed(format!("{shown} ends in half a line"))),
            Some(sealed) if ledger.ends_with_seal() => Ok(sealed),
            _ => Err(Error::failed(format!("{shown} does not end with a seal"))
                .hint("its author must finish `mmbt build`")),
        };
        (sealed?, ledger.files())
    };
    let unindexed = |error: Error| {
        Error::failed(format!(
            "{}: {error}, or the last line of {shown} was changed",
            folder.shown(seal::INDEX)
        ))
    };
    // Opening the folder passes over an index that it cannot read.
    if folder.sealed_outputs().is_empty() {
        seal::read_index(&folder.path, sealed).map_err(unindexed)?;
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

impl SealedFiles {
    pub fn of(folder: &Folder) -> Result<Self> {
        let (expected, covered) = sealed_files(folder)?;
        let unseen = |digest| Sealed {
            digest,
            is_listed: false.into(),
            is_confirmed: false.into(),
        };
        // An output's record or an attempt could name another attempt's file, which the audit must then find.
        let reaches_down = |ending: &Ending| ending.files.keys().any(|name| name.contains('/'));
        if !folder
            .sealed_outputs()
            .values()
            .flat_map(|record| record.files.keys())
            .any(|path| is_evidence(path))
            && !folder
                .ledger()
                .attempts()
                .iter()
                .flat_map(|attempt| &attempt.ending)
                .any(reaches_down)
        {
            folder.take_evidence_as_intact();
        }
        Ok(Self {
            covered,
            files: expected
                .into_iter()
                .map(|(path, digest)| (path, unseen(digest)))
                .collect(),
            kept_out: folder.kept_out()?.files(folder),
            warnings: Mutex::default(),
        })
    }

    /// The entries that should not be there, or are no files.
    pub fn list(&self, folder: &Folder) -> Result<Faults> {
        files::walk(&folder.path, &|_| true, &|path, entry| {
            let kind = entry.file_type()?;
            // A name that is not UTF-8 can read like a sealed one, so each counts once.
            let fault = match self.files.get(path) {
                _ if kind.is_dir() => None,
                Some(sealed) if !sealed.is_listed.swap(true, Relaxed) => {
                    sealed.is_confirmed.fetch_or(!kind.is_file(), Relaxed);
                    (!kind.is_file()).then_some("is not a regular file")
                }
                _ if crate::plan::decisions::is_copy(path) => Some(
                    "was added after the seal; after a merge, `mmbt build` enters its decisions in the ledger",
                ),
                _ => Some("was added after the seal"),
            };
            Ok(fault.map(|fault| (path.to_owned(), fault)))
        })
    }

    /// After `list`: reads what nothing has read yet, and reports each file that is not as it was sealed.
    pub fn conclude(
        &self,
        folder: &Folder,
        mut faults: Faults,
        partial: bool,
        report: &mut Report,
    ) {
        let is_unread =
            |sealed: &Sealed| sealed.is_listed.load(Relaxed) && !sealed.is_confirmed.load(Relaxed);
        let differs = |path: &&String| {
            let opened = files::open_with_metadata(&folder.path.join(path));
            !opened.is_ok_and(|(file, meta)| self.confirm_streaming(folder, path, &file, &meta))
        };
        let unread = self
            .files
            .par_iter()
            .filter(|(_, sealed)| is_unread(sealed))
            .map(|(path, _)| path);
        faults.par_extend(
            unread
                .filter(differs)
                .map(|path| (path.clone(), "differs from what was sealed")),
        );
        let missing = self
            .files
            .iter()
            .filter(|(_, sealed)| !sealed.is_listed.load(Relaxed));
        let mut missing: Vec<_> = missing.map(|(path, _)| path.clone()).collect();
        match partial {
            true => partial::forgo(folder, &mut missing, report),
            false => report
                .problems
                .extend(partial::how_to_pull(folder, &missing)),
        }
        faults.extend(missing.into_iter().map(|path| (path, "is missing")));
        faults.sort();
        report.problems.extend(
            faults
                .iter()
                .map(|(path, fault)| format!("{} {fault}", folder.shown(path))),
        );
    }

    /// What should keep the files from being published.
    pub fn warnings(&self, folder: &Folder) -> Vec<String> {
        let mut warnings = self.warnings.lock();
        warnings.sort();
        warnings.dedup();
        let in_words = |(path, found): &(String, Vec<String>)| -> Vec<_> {
            found
                .iter()
                .map(|it| format!("{} {it}", folder.shown(path)))
                .collect()
        };
        warnings.iter().flat_map(in_words).collect()
    }

    fn note_warnings(&self, folder: &Folder, path: &str, size: u64, scan: publication::Scan) {
        let is_sealed = |path: &str| self.files.contains_key(path);
        let sealed = publication::Sealed {
            folder,
            is_sealed: &is_sealed,
            kept_out: &self.kept_out,
        };
        let found = publication::check(&sealed, path, size, scan);
        if !found.is_empty() {
            self.warnings.lock().push((path.to_owned(), found));
        }
    }

    /// Says whether the file is as it was sealed. The stat cache spares later readers hashing it.
    fn confirm_streaming(&self, folder: &Folder, path: &str, file: &File, meta: &Metadata) -> bool {
        let found = folder.store.stats.hash(file, meta, |file| {
            let mut reader = Hashing::new(file.take(meta.len()));
            self.note_warnings(
                folder,
                path,
                meta.len(),
                publication::scan_file(path, meta.len(), &mut reader),
            );
            std::io::copy(&mut reader, &mut std::io::sink())?;
            Ok(reader.digest())
        });
        let sealed = self
            .files
            .get(path)
            .filter(|sealed| found.ok() == Some(sealed.digest));
        sealed
            .inspect(|sealed| sealed.is_confirmed.store(true, Relaxed))
            .is_some()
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
    let stated_size = Some(u32::from_le_bytes(*zipped.last_chunk()?))
        .filter(|size| u64::from(*size) <= SMALL_BYTES)?;
    let (mut bytes, mut decoder) = (vec![0; stated_size as usize], GzDecoder::new(zipped));
    decoder.read_exact(&mut bytes).ok()?;
    (decoder.read(&mut [0]).ok()? == 0).then_some(bytes)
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
            self.note_warnings(
                folder,
                path,
                zipped.len() as u64,
                publication::scan(path, &bytes),
            );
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
