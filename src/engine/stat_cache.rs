//! Spares rehashing files that have not changed. It is never the truth: losing it only costs time.

use super::Digest;
use crate::base::files::{self, Durability};
use crate::base::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Files from this size on are worth a short wait, and are remembered even while nothing uses them.
const LARGE_BYTES: u64 = 16 << 20;

/// Device and inode: unlike a path, they survive moving the checkout.
type FileId = (u64, u64);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stat {
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stat {
    fn of(meta: &Metadata) -> Self {
        Self {
            size: meta.len(),
            modified: (meta.mtime(), meta.mtime_nsec()),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }

    /// Timestamps move in ticks, so a write within the same tick would leave no trace.
    fn tick(&self) -> Duration {
        if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(25) }
    }

    fn is_recent(&self) -> bool {
        let changed = UNIX_EPOCH + Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32);
        !SystemTime::now().duration_since(changed).is_ok_and(|age| age > self.tick())
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stat: Stat,
    digest: [u8; 32],
    #[serde(skip)]
    used: bool,
}

#[derive(Default)]
pub struct StatCache {
    entries: Mutex<HashMap<FileId, Entry>>,
    grown: AtomicBool,
}

impl StatCache {
    pub fn load(path: &Path) -> Self {
        Self { entries: Mutex::new(super::store::read_checked(path).unwrap_or_default()), ..Self::default() }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        if !self.grown.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        files::write(path, &super::store::checked(&*self.entries.lock())?, Durability::Remakeable)
    }

    pub fn forget_unused(&self) {
        self.entries.lock().retain(|_, entry| entry.used || entry.stat.size >= LARGE_BYTES);
        self.grown.store(true, Ordering::Relaxed);
    }

    pub fn digest(&self, path: &Path) -> Result<Digest> {
        let meta = fs_err::metadata(path)?;
        let known = self.entries.lock().get_mut(&(meta.dev(), meta.ino())).and_then(|entry| {
            entry.used = true;
            (entry.stat == Stat::of(&meta)).then_some(Digest(entry.digest))
        });
        known.map_or_else(|| self.read(path).context(format_args!("cannot read {}", path.display())), Ok)
    }

    fn read(&self, path: &Path) -> Result<Digest> {
        let file = files::open_regular(path)?;
        let before = file.metadata()?;
        let settled = settle(&before);
        let digest = Digest::of_reader(&file, before.len())?;
        if settled && Stat::of(&file.metadata()?) == Stat::of(&before) {
            self.insert(&before, digest);
        }
        Ok(digest)
    }

    /// Notes the digest of a file that this process has just written and hashed.
    pub fn remember(&self, path: &Path, digest: Digest) -> Result<()> {
        let meta = fs_err::metadata(path)?;
        if settle(&meta) {
            self.insert(&meta, digest);
        }
        Ok(())
    }

    fn insert(&self, meta: &Metadata, digest: Digest) {
        let entry = Entry { stat: Stat::of(meta), digest: digest.0, used: true };
        self.entries.lock().insert((meta.dev(), meta.ino()), entry);
        self.grown.store(true, Ordering::Relaxed);
    }
}

/// Whether any later write will show in the file's timestamps. Waits for that if the file is large.
fn settle(meta: &Metadata) -> bool {
    let stat = Stat::of(meta);
    if stat.is_recent() && stat.size >= LARGE_BYTES {
        std::thread::sleep(stat.tick());
    }
    !stat.is_recent()
}
