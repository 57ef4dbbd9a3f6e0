//! A campaign's published folder, `benchmarks/NAME/`, while it is read or built.

pub(super) mod findings;

use super::Digest;
use super::index_file::read_index;
use super::ledger::{self, Ledger};
use super::output_record::{Index, OutputRecord};
use super::store::Store;
use super::tags::Tags;
use crate::base::text::shell_word;
use crate::base::{Context, Error, Result, files};
use findings::Findings;
use flate2::bufread::GzDecoder;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// The subfolder that holds every attempt.
pub const EVIDENCE_ROOT: &str = "evidence";

/// Sees each file that is read from a folder, so that a check of them all need not read it again.
pub trait Inspector: Send + Sync {
    /// The bytes and their digest, unless the file is to be read in the usual way.
    fn read(&self, folder: &Folder, file: &str) -> Option<(Vec<u8>, Digest)>;

    /// The same, but for what a gzip file holds. The digest is still the file's.
    fn read_unzipped(&self, folder: &Folder, file: &str) -> Option<(Vec<u8>, Digest)>;
}

pub trait Opened: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Opened for T {}

pub struct Folder {
    pub name: String,
    pub path: PathBuf,
    pub store: Arc<Store>,
    pub(super) ledger: RwLock<Ledger>,
    /// The derived outputs as last sealed.
    pub(super) sealed: Index,
    /// The derived outputs that this pass has found fresh or made, in the order of that.
    pub(super) current: Mutex<Vec<Arc<OutputRecord>>>,
    /// Those that earlier builds made after that seal.
    pub(super) unsealed: OnceLock<Index>,
    pub(super) tags: Tags,
    pub(super) findings: Findings,
    /// Absent evidence that a reader has chosen to do without.
    pub(super) forgone: OnceLock<BTreeSet<String>>,
    inspector: OnceLock<Arc<dyn Inspector>>,
}

impl Folder {
    pub fn open(path: PathBuf, store: Arc<Store>) -> Result<Self> {
        let ledger = Ledger::read(&path.join(ledger::FILE))?;
        let sealed = ledger
            .last_seal()
            .and_then(|seal| read_index(&path, seal).ok())
            .unwrap_or_default();
        Ok(Self {
            name: files::name_of(&path),
            path,
            store,
            ledger: RwLock::new(ledger),
            sealed,
            current: Mutex::default(),
            unsealed: OnceLock::new(),
            tags: Default::default(),
            findings: Default::default(),
            forgone: OnceLock::new(),
            inspector: OnceLock::new(),
        })
    }

    /// Readers may nest, but none may be held across `append`.
    pub fn ledger(&self) -> RwLockReadGuard<'_, Ledger> {
        self.ledger.read_recursive()
    }

    /// Writes a line through to the disk, and returns its digest.
    pub fn append(&self, event: ledger::Event) -> Result<Digest> {
        let (digest, line) = self.ledger.write().append(event)?;
        line.sync()?;
        Ok(digest)
    }

    /// Like `append`, for what another clone's ledger has on the line with the digest `origin`.
    pub fn adopt(&self, event: ledger::Event, origin: Digest) -> Result<()> {
        let (_, line) = self.ledger.write().write_line(event, Some(origin))?;
        line.sync()
    }

    pub fn sealed_outputs(&self) -> &Index {
        &self.sealed
    }

    /// The derived outputs that this pass has found fresh or made so far.
    pub fn current_outputs(&self) -> Index {
        let records = self.current.lock().clone();
        records
            .into_iter()
            .map(|record| (record.node.clone(), record))
            .collect()
    }

    /// How users know a file of this folder.
    pub fn shown(&self, file: &str) -> String {
        let parent = self.path.parent().map(files::name_of).unwrap_or_default();
        format!("{parent}/{}/{file}", self.name)
    }

    /// A stranger's ledger could name any path, so each is checked before it is used.
    pub fn locate(&self, file: &str) -> Result<PathBuf> {
        if !files::stays_inside(file) {
            return Err(Error::failed(format!(
                "`{file}` leads out of {}",
                self.shown("")
            )));
        }
        Ok(self.path.join(file))
    }

    pub fn digest_on_disk(&self, file: &str) -> Option<Digest> {
        self.store.stats.digest(&self.locate(file).ok()?).ok()
    }

    /// `digest` is that of the bytes.
    pub(super) fn write(
        &self,
        file: &str,
        bytes: &[u8],
        digest: Digest,
        durability: files::Durability,
    ) -> Result<()> {
        let path = self.locate(file)?;
        files::write(&path, bytes, durability)?;
        self.store.stats.remember(&path, digest)
    }

    pub fn mismatch(&self, file: &str, found: Option<Digest>) -> Error {
        let state = if found.is_some() {
            "differs from what was recorded"
        } else {
            "is missing"
        };
        let error = Error::failed(format!("{} {state}", self.shown(file)));
        let pull = if found.is_some() {
            "by deleting it and pulling".to_owned()
        } else {
            format!("with `{}`", self.pull_command())
        };

        let cell = file
            .strip_prefix("evidence/run/")
            .and_then(|rest| rest.rsplitn(3, '/').nth(2));
        let batch = file
            .strip_prefix("evidence/ask/")
            .and_then(|rest| rest.rsplitn(3, '/').nth(2));
        if let Some(batch) = batch
            && found.is_none()
        {
            return error.hint(format!(
                "put it back (from git, from a backup, or {pull}), or ask its items again: \
                 mmbt invalidate {} ask/{batch} --lost --reason ...",
                self.name
            ));
        }
        match cell {
            Some(cell) => error.hint(format!(
                "put it back (from git, from a backup, or {pull}), or measure the cell again: \
                 mmbt invalidate {} {cell} --reason ...",
                self.name
            )),
            None if is_evidence(file) => {
                error.hint(format!("put it back: from git, from a backup, or {pull}"))
            }
            None => error.hint("put it back, from git or a backup"),
        }
    }

    pub fn pull_command(&self) -> String {
        let is_in_project = self
            .path
            .parent()
            .is_some_and(|parent| parent.ends_with("benchmarks"));
        let target = if is_in_project {
            self.name.as_str().into()
        } else {
            self.path.to_string_lossy()
        };
        format!("mmbt pull {}", shell_word(&target))
    }

    pub fn read_through(&self, inspector: Arc<dyn Inspector>) {
        let _ = self.inspector.set(inspector);
    }

    fn inspected(&self, file: &str, expected: Digest) -> Result<Option<Vec<u8>>> {
        let read = self
            .inspector
            .get()
            .and_then(|inspector| inspector.read(self, file));
        self.as_expected(file, expected, read)
    }

    fn as_expected(
        &self,
        file: &str,
        expected: Digest,
        read: Option<(Vec<u8>, Digest)>,
    ) -> Result<Option<Vec<u8>>> {
        match read {
            Some((_, found)) if found != expected => Err(self.mismatch(file, Some(found))),
            read => Ok(read.map(|(bytes, _)| bytes)),
        }
    }

    /// Opens a file, once it is known to hold what was recorded.
    pub fn open_checked(&self, file: &str, expected: Digest) -> Result<Box<dyn Opened>> {
        if let Some(bytes) = self.inspected(file, expected)? {
            return Ok(Box::new(Cursor::new(bytes)));
        }
        match self.store.stats.open(&self.locate(file)?) {
            Ok((opened, found)) if found == expected => Ok(Box::new(BufReader::new(opened))),
            other => Err(self.mismatch(file, other.ok().map(|(_, found)| found))),
        }
    }

    /// What a gzip file holds, once the file is known to be as recorded.
    pub fn open_unzipped(&self, file: &str, expected: Digest) -> Result<Box<dyn Read>> {
        let read = self
            .inspector
            .get()
            .and_then(|inspector| inspector.read_unzipped(self, file));
        Ok(match self.as_expected(file, expected, read)? {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(GzDecoder::new(self.open_checked(file, expected)?)),
        })
    }

    pub fn read_checked(&self, file: &str, expected: Digest) -> Result<Vec<u8>> {
        if let Some(bytes) = self.inspected(file, expected)? {
            return Ok(bytes);
        }
        // A stranger's file of any size is taken into memory only once it has the right digest.
        if self.inspector.get().is_some() {
            self.open_checked(file, expected)?;
        }
        match self.store.stats.read_if_present(&self.locate(file)?)? {
            Some((bytes, found)) if found == expected => Ok(bytes),
            other => Err(self.mismatch(file, other.map(|(_, found)| found))),
        }
    }

    pub fn read_json<T: DeserializeOwned>(&self, file: &str, expected: Digest) -> Result<T> {
        crate::base::json::parse(&self.read_checked(file, expected)?)
            .or_else(|error| Err(error).context(self.shown(file)))
    }
}

/// Whether a path, which starts at a campaign's folder, lies among its evidence.
pub fn is_evidence(path: &str) -> bool {
    path.strip_prefix(EVIDENCE_ROOT)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// The form of every JSON file that mmbt publishes.
pub fn pretty_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}
