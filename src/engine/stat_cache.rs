//! Spares rehashing files that have not changed. It is never the truth: losing it only costs time.

use super::Digest;
use super::checked::{read_checked, write_checked};
use super::look::{Newest, mark_of};
use crate::base::files;
use crate::base::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::Seek;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Files from this size on are worth a short wait, and are remembered even while nothing uses them.
const LARGE_BYTES: u64 = 16 << 20;

/// Of the device and the inode: unlike a path, they survive moving the checkout.
fn id_of(meta: &Metadata) -> u64 {
    meta.dev().rotate_left(44) ^ meta.ino()
}

/// Timestamps move in ticks, so a write within the same tick would leave no trace.
fn tick(meta: &Metadata) -> Duration {
    if meta.ctime_nsec() == 0 {
        Duration::from_secs(2)
    } else {
        Duration::from_millis(25)
    }
}

fn is_recent(meta: &Metadata) -> bool {
    let changed = UNIX_EPOCH + Duration::new(meta.ctime().max(0) as u64, meta.ctime_nsec() as u32);
    !SystemTime::now()
        .duration_since(changed)
        .is_ok_and(|age| age > tick(meta))
}

#[derive(Serialize, Deserialize)]
struct Entry {
    mark: [u8; 8],
    digest: [u8; 32],
    is_large: bool,
    #[serde(skip)]
    used: bool,
}

#[derive(Default)]
pub struct StatCache {
    /// Read at first use, which never comes for some verbs.
    saved_at: Option<PathBuf>,
    entries: OnceLock<Mutex<HashMap<u64, Entry>>>,
    grown: AtomicBool,
    written: Newest,
}

impl StatCache {
    pub fn load(path: &Path) -> Self {
        Self {
            saved_at: Some(path.to_owned()),
            ..Self::default()
        }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<u64, Entry>> {
        let entries = self.entries.get_or_init(|| {
            let saved = self.saved_at.as_deref().and_then(read_checked);
            Mutex::new(saved.unwrap_or_default())
        });
        entries.lock()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        // Nobody is handed back a file that could still be edited within the tick of its writing.
        if !self.grown.swap(false, Ordering::Relaxed) || !self.written.settle() {
            return Ok(());
        }
        write_checked(path, &*self.entries())
    }

    pub fn forget_unused(&self) {
        self.entries()
            .retain(|_, entry| entry.used || entry.is_large);
        self.grown.store(true, Ordering::Relaxed);
    }

    pub fn digest(&self, path: &Path) -> Result<Digest> {
        self.digest_of(&fs_err::metadata(path)?, || path.to_owned())
    }

    /// For a caller that has the file's metadata already.
    pub fn digest_of(&self, meta: &Metadata, path: impl FnOnce() -> PathBuf) -> Result<Digest> {
        if let Some(digest) = self.known(meta) {
            return Ok(digest);
        }
        let (_, digest) = self.open(&path())?;
        Ok(digest)
    }

    fn known(&self, meta: &Metadata) -> Option<Digest> {
        let mut entries = self.entries();
        let entry = entries.get_mut(&id_of(meta))?;
        entry.used = true;
        if entry.mark != mark_of(meta).to_le_bytes() {
            return None;
        }
        Some(Digest(entry.digest))
    }

    /// The file is at its start.
    pub fn open(&self, path: &Path) -> Result<(File, Digest)> {
        self.open_and_hash(path)
            .context(format_args!("cannot read {}", path.display()))
    }

    fn open_and_hash(&self, path: &Path) -> Result<(File, Digest)> {
        let (mut file, before) = files::open_with_metadata(path)?;
        if let Some(digest) = self.known(&before) {
            return Ok((file, digest));
        }

        let digest = self.hash(&file, &before, |file| Digest::of_reader(file, before.len()))?;
        file.rewind()?;
        Ok((file, digest))
    }

    /// `read` goes through the file and gives its digest, which is kept if no write can have gone
    /// unnoticed.
    pub fn hash(
        &self,
        file: &File,
        before: &Metadata,
        read: impl FnOnce(&File) -> std::io::Result<Digest>,
    ) -> Result<Digest> {
        let settled = settle(before);
        let digest = read(file)?;
        if settled && mark_of(&file.metadata()?) == mark_of(before) {
            self.insert(before, digest);
        }
        Ok(digest)
    }

    /// The bytes, and their digest.
    pub fn read_if_present(&self, path: &Path) -> Result<Option<(Vec<u8>, Digest)>> {
        let Some((bytes, file)) = files::read_and_keep_open(path)? else {
            return Ok(None);
        };
        // Looked at after the reading, so that a write during it shows.
        let digest = self
            .known(&file.metadata()?)
            .unwrap_or_else(|| Digest::of(&bytes));
        Ok(Some((bytes, digest)))
    }

    /// Notes the digest of a file that this process has just written and hashed.
    pub fn remember(&self, path: &Path, digest: Digest) -> Result<()> {
        let meta = fs_err::metadata(path)?;
        if meta.ctime_nsec() != 0 || settle(&meta) {
            self.written.note(&meta);
            self.insert(&meta, digest);
        }
        Ok(())
    }

    fn insert(&self, meta: &Metadata, digest: Digest) {
        let entry = Entry {
            mark: mark_of(meta).to_le_bytes(),
            is_large: meta.len() >= LARGE_BYTES,
            digest: digest.0,
            used: true,
        };
        self.entries().insert(id_of(meta), entry);
        self.grown.store(true, Ordering::Relaxed);
    }
}

/// Whether any later write will show in the file's timestamps. Waits for that if the file is large.
fn settle(meta: &Metadata) -> bool {
    if is_recent(meta) && meta.len() >= LARGE_BYTES {
        std::thread::sleep(tick(meta));
    }
    !is_recent(meta)
}
