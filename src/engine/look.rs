//! How files and folders looked, so that a `stat` of each can later tell that none has changed.
//!
//! A folder's times move when an entry is added or removed, so nothing has to be listed again. Like
//! the stat cache it is never the truth: a look that does not hold only sends a build the long way.

use crate::base::{Result, files};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::{File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Paths are checked from the folder that a group of them share, which spares the kernel most of
/// each.
const GROUP: usize = 256;
/// A link in a project's rules could lead to anything.
const MAX_WATCHED: usize = 200_000;
const ABSENT: u64 = 0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StatSnapshot {
    groups: Vec<Group>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Group {
    base: String,
    /// Each ends in a NUL.
    names: String,
    /// The sum of their marks.
    marks: u64,
}

fn mark(inode: u64, mode: u32, size: u64, times: [i64; 4]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((inode, mode, size, times))
}

/// Stands for all of a file's metadata that a write would change.
pub(super) fn mark_of(meta: &Metadata) -> u64 {
    mark(
        meta.ino(),
        meta.mode(),
        meta.len(),
        [
            meta.mtime(),
            meta.mtime_nsec(),
            meta.ctime(),
            meta.ctime_nsec(),
        ],
    )
}

fn mark_at(base: &File, name: &CStr) -> u64 {
    // SAFETY: zeros are valid for every field of this struct.
    let mut stat: libc::stat = unsafe { std::mem::zeroed() };
    // SAFETY: the name ends in a NUL, and `fstatat` only fills in the struct.
    let status = unsafe { libc::fstatat(base.as_raw_fd(), name.as_ptr(), &mut stat, 0) };
    if status != 0 {
        return ABSENT;
    }

    let times = [
        stat.st_mtime,
        stat.st_mtime_nsec,
        stat.st_ctime,
        stat.st_ctime_nsec,
    ];
    mark(stat.st_ino, stat.st_mode, stat.st_size as u64, times)
}

/// The latest change among some files.
#[derive(Default)]
pub struct Newest {
    nanoseconds: AtomicI64,
}

impl Newest {
    pub fn note(&self, meta: &Metadata) {
        // A file system without fractions of a second may count in steps of two.
        let slack = if meta.ctime_nsec() == 0 { 2 } else { 0 };
        let changed = meta
            .ctime()
            .saturating_add(slack)
            .saturating_mul(1_000_000_000)
            .saturating_add(meta.ctime_nsec());
        self.nanoseconds.fetch_max(changed, Relaxed);
    }

    /// Waits until any further write would get a later time. Says no if that would take more than a
    /// moment.
    pub fn settle(&self) -> bool {
        for _ in 0..25 {
            let mut now = libc::timespec {
                tv_sec: 0,
                tv_nsec: 0,
            };
            // SAFETY: it only fills in `now`. Files get their times from this clock.
            unsafe { libc::clock_gettime(libc::CLOCK_REALTIME_COARSE, &mut now) };
            let ahead = self.nanoseconds.load(Relaxed) - (now.tv_sec * 1_000_000_000 + now.tv_nsec);
            if ahead < 0 {
                return true;
            }
            if ahead < 25_000_000 {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        false
    }
}

impl Group {
    fn of(root: &str, entries: &[(String, u64)]) -> Self {
        let first = entries.first().map_or("", |(path, _)| path);
        let mut ends = first.rmatch_indices('/').map(|(at, _)| at + 1);
        let shared = ends
            .find(|end| {
                entries
                    .iter()
                    .all(|(path, _)| path.starts_with(&first[..*end]))
            })
            .unwrap_or(0);
        Self {
            base: format!("{root}/{}", &first[..shared]),
            names: entries
                .iter()
                .flat_map(|(path, _)| [&path[shared..], "\0"])
                .collect(),
            marks: entries
                .iter()
                .fold(0, |sum, (_, mark)| sum.wrapping_add(*mark)),
        }
    }

    fn holds(&self) -> bool {
        let Ok(base) = File::options()
            .read(true)
            .custom_flags(libc::O_PATH)
            .open(&self.base)
        else {
            return false;
        };
        let names = self
            .names
            .split_inclusive('\0')
            .flat_map(|name| CStr::from_bytes_with_nul(name.as_bytes()));
        names.fold(0u64, |sum, name| sum.wrapping_add(mark_at(&base, name))) == self.marks
    }
}

impl StatSnapshot {
    /// Of one path alone, which may be absent.
    pub fn at(path: &Path) -> Option<Self> {
        let mark = path.metadata().map_or(ABSENT, |meta| mark_of(&meta));
        Some(Self {
            groups: vec![Group {
                base: "/".to_owned(),
                names: format!("{}\0", path.to_str()?),
                marks: mark,
            }],
        })
    }

    /// Of a folder and what is below it, if `accept` takes every entry that is no folder.
    /// `enter` says which folders count, by their path from `root`.
    pub fn below(
        root: &Path,
        enter: impl Fn(&str) -> bool + Sync,
        accept: impl Fn(&str, &Metadata) -> bool + Sync,
    ) -> Result<Option<Self>> {
        let look = Self::at(root);
        let newest = Newest::default();
        let is_accepted = AtomicBool::new(true);
        let entries = files::walk(root, &enter, &|path, entry| {
            let meta = entry.metadata()?;
            newest.note(&meta);
            is_accepted.fetch_and(
                meta.is_dir() || (meta.is_file() && accept(path, &meta)),
                Relaxed,
            );
            Ok(Some((path.to_owned(), mark_of(&meta))))
        })?;
        if let Ok(meta) = root.metadata() {
            newest.note(&meta);
        }

        let (Some(look), Some(root)) = (look, root.to_str()) else {
            return Ok(None);
        };
        if !is_accepted.into_inner() || !newest.settle() {
            return Ok(None);
        }
        Ok(Some(look.with(root, &entries)))
    }

    fn with(mut self, root: &str, entries: &[(String, u64)]) -> Self {
        self.groups.extend(
            entries
                .chunks(GROUP)
                .map(|entries| Group::of(root, entries)),
        );
        self
    }

    /// Of a path and all that it leads to, down to `depth`. What is read after this is what it
    /// stands for.
    pub fn before_reading(root: &Path, depth: usize) -> Option<Self> {
        let look = Self::at(root)?;
        let newest = Newest::default();
        if let Ok(meta) = root.metadata() {
            newest.note(&meta);
        }

        let mut entries = Vec::new();
        let mut unvisited = vec![(root.to_owned(), 0)];
        while let Some((folder, level)) = unvisited.pop() {
            let limit = if level < depth { MAX_WATCHED } else { 0 };
            for entry in std::fs::read_dir(&folder).into_iter().flatten().take(limit) {
                let path = entry.ok()?.path();
                let name = path.strip_prefix(root).ok()?.to_str()?.to_owned();
                let Ok(meta) = path.metadata() else {
                    entries.push((name, ABSENT));
                    continue;
                };
                newest.note(&meta);
                entries.push((name, mark_of(&meta)));
                if meta.is_dir() {
                    unvisited.push((path, level + 1));
                }
            }
            if entries.len() >= MAX_WATCHED {
                return None;
            }
        }

        if !newest.settle() {
            return None;
        }
        Some(look.with(root.to_str()?, &entries))
    }

    /// Checks groups until none is left. Threads share `next`, and one that finds a change stops
    /// all.
    fn remaining_groups_hold(&self, next: &AtomicUsize) -> bool {
        while let Some(group) = self.groups.get(next.fetch_add(1, Relaxed)) {
            if !group.holds() {
                next.fetch_max(self.groups.len(), Relaxed);
                return false;
            }
        }
        true
    }

    pub fn holds(&self) -> bool {
        let next = AtomicUsize::new(0);
        let check = || self.remaining_groups_hold(&next);
        // Plain threads, and few: a pool would take longer to start than a small campaign takes to
        // check.
        let helpers = if self.groups.len() < 16 {
            0
        } else {
            (crate::base::processors() - 1).min(self.groups.len() / 16)
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (0..helpers)
                .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, check))
                .collect();
            let mut holds = check();
            for helper in helpers {
                holds &= helper.join().unwrap_or(false);
            }
            holds
        })
    }
}

impl FromIterator<StatSnapshot> for StatSnapshot {
    fn from_iter<T: IntoIterator<Item = StatSnapshot>>(looks: T) -> Self {
        Self {
            groups: looks.into_iter().flat_map(|look| look.groups).collect(),
        }
    }
}

/// By path. Nothing is watched unless a build has asked for it.
static WATCHED: Mutex<Option<BTreeMap<PathBuf, Option<StatSnapshot>>>> = Mutex::new(None);

pub fn start_watching() {
    *WATCHED.lock() = Some(BTreeMap::new());
}

/// Whatever reads a user's file calls this first, so that a later build notices a change to it.
pub fn watch(path: &Path) {
    let mut guard = WATCHED.lock();
    let Some(watched) = guard.as_mut() else {
        return;
    };

    // A path inside a watched one may leave it again by `..`.
    let is_covered = path.ancestors().any(|above| {
        watched.contains_key(above) && path.strip_prefix(above).is_ok_and(files::stays_inside)
    });
    if !is_covered {
        watched.insert(
            path.to_owned(),
            StatSnapshot::before_reading(path, usize::MAX),
        );
    }
}

/// Absent if any of it could not be taken in.
pub fn watched() -> Option<StatSnapshot> {
    WATCHED.lock().take()?.into_values().collect()
}
