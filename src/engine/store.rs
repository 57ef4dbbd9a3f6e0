//! A project's `cache/`: derived outputs by key, the stat cache, and temporary files.
//!
//! Deleting it loses nothing, and a damaged file in it is only a miss.

pub use super::checked::{read_checked, write_checked};

use super::stat_cache::StatCache;
use super::{Digest, Key};
use crate::base::Result;
use crate::base::files::{self, Durability, Scratch};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

const JOTTINGS: &str = "campaigns";
/// The folder's `.gitignore`.
pub const IGNORE_ALL: &str = "*\n!.gitignore\n";

pub struct Store {
    root: PathBuf,
    pub stats: StatCache,
    has_past: bool,
    in_use: Mutex<HashSet<Digest>>,
    is_writable: AtomicBool,
}

#[derive(Default, Serialize)]
pub struct Freed {
    pub files: usize,
    pub bytes: u64,
}

/// Where the outputs of one node under one key are kept.
#[derive(Clone, Copy)]
pub struct Slot(Digest);

impl Store {
    pub fn open(root: PathBuf) -> Self {
        Self {
            stats: StatCache::load(&root.join("stat")),
            has_past: true,
            ..Self::empty(root)
        }
    }

    /// One that remembers nothing from earlier processes.
    pub fn empty(root: PathBuf) -> Self {
        Self {
            stats: StatCache::default(),
            has_past: false,
            root,
            in_use: Mutex::default(),
            is_writable: AtomicBool::new(false),
        }
    }

    /// Makes the folder ready for the one process that may write to it.
    pub fn prepare_for_writing(&self) -> Result<()> {
        self.is_writable.store(true, Ordering::Relaxed);
        let ignore = self.root.join(".gitignore");
        if !ignore.exists() {
            files::write(&ignore, IGNORE_ALL.as_bytes(), Durability::Remakeable)?;
        }
        // Left by a crash. What cannot be removed is in nobody's way.
        let _ = files::remove_tree(&self.temp_folder());
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        self.stats.save(&self.root.join("stat"))
    }

    pub fn temp_folder(&self) -> PathBuf {
        self.root.join("tmp")
    }

    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new_in(&self.temp_folder())
    }

    /// Names a slot, and so keeps it from the next `collect_garbage`.
    pub fn slot(&self, campaign: &str, node: &str, key: Key) -> Slot {
        let name = Digest::of([campaign.as_bytes(), b":", node.as_bytes(), b":", &key.0].concat());
        self.in_use.lock().insert(name);
        Slot(name)
    }

    fn path(&self, slot: Slot) -> PathBuf {
        let name = slot.0.hex();
        self.root.join("derived").join(&name[..2]).join(name)
    }

    pub fn get<T: DeserializeOwned>(&self, slot: Slot) -> Option<T> {
        let (owner, value): ([u8; 32], T) = read_checked(&self.path(slot))?;
        if owner == slot.0.0 { Some(value) } else { None }
    }

    /// The file names its slot, so that one which ends up in another's place is a miss.
    pub fn put(&self, slot: Slot, value: &impl Serialize) -> Result<()> {
        write_checked(&self.path(slot), &(slot.0.0, value))
    }

    /// What an earlier build jotted down about a campaign.
    pub fn jotting<T: DeserializeOwned>(&self, campaign: &str, topic: &str) -> Option<T> {
        if !self.has_past {
            return None;
        }
        let path = self.root.join(JOTTINGS).join(campaign).join(topic);
        let (owner, value): (PathBuf, T) = read_checked(&path)?;
        if owner == path { Some(value) } else { None }
    }

    /// It only saves time, so a failure is none, and a process that may not write keeps nothing.
    pub fn jot(&self, campaign: &str, topic: &str, value: &impl Serialize) {
        let path = self.root.join(JOTTINGS).join(campaign).join(topic);
        if self.is_writable.load(Ordering::Relaxed) {
            let _ = write_checked(&path, &(&path, value));
        }
    }

    /// Removes every derived output whose slot was not named since the store was opened.
    pub fn collect_garbage(&self, is_published: impl Fn(&str) -> bool) -> Result<Freed> {
        let mut freed = Freed::default();
        let in_use = self.in_use.lock();
        for bucket in files::visible_entries(&self.root.join("derived"))? {
            for entry in fs_err::read_dir(bucket)? {
                let entry = entry?;
                let name = Digest::from_hex(&entry.file_name().to_string_lossy());
                if !name.is_some_and(|name| in_use.contains(&name)) {
                    freed.files += 1;
                    freed.bytes += entry.metadata()?.len();
                    fs_err::remove_file(entry.path())?;
                }
            }
        }
        for campaign in files::visible_entries(&self.root.join(JOTTINGS))? {
            if !is_published(&files::name_of(&campaign)) {
                files::remove_tree(&campaign)?;
            }
        }
        self.stats.forget_unused();
        Ok(freed)
    }
}
