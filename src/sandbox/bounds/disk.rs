//! What a sandbox has written, and how to take some of it back.

use super::defaults::MB;
use crate::base::files::careful_walk::{Entry, Next, Purpose, Step, walk};
use crate::engine::archive;
use cap_std::fs::{Metadata, MetadataExt};
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A file that is cut keeps this much of its start, as if a write had failed there.
pub const KEPT_BYTES: u64 = 64 << 10;

/// With room for the input, and for what is made before the next look, under an archive's limit.
const MAX_ENTRIES: u64 = archive::MAX_ENTRIES as u64 / 2;

/// A disk that fills up is not the doing of a sandbox that holds less than this, or than an eighth
/// of the disk.
const SMALL: Amount = Amount {
    bytes: 64 * MB,
    entries: 100_000,
};

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub bytes: u64,
    pub entries: u64,
}

impl Amount {
    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            bytes: operation(self.bytes, other.bytes),
            entries: operation(self.entries, other.entries),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    pub fn divided_by(self, divisor: u64) -> Self {
        Self {
            bytes: self.bytes / divisor,
            entries: self.entries / divisor,
        }
    }

    pub fn exceeds(self, other: Self) -> bool {
        self.bytes > other.bytes || self.entries > other.entries
    }

    fn of(meta: &Metadata) -> Self {
        Self {
            bytes: meta.blocks().saturating_mul(512),
            entries: 1,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Disk {
    pub size: Amount,
    pub free: Amount,
}

impl Disk {
    pub fn of(folder: &Path) -> Self {
        let endless = Amount {
            bytes: u64::MAX,
            entries: u64::MAX,
        };
        let mut disk = Self {
            size: endless,
            free: endless,
        };
        let Ok(found) = nix::sys::statvfs::statvfs(folder) else {
            return disk;
        };

        // Some file systems count no blocks or no files, and have no such limit.
        if found.blocks() > 0 {
            disk.size.bytes = found.blocks().saturating_mul(found.fragment_size());
            disk.free.bytes = found
                .blocks_available()
                .saturating_mul(found.fragment_size());
        }
        if found.files() > 0 {
            disk.size.entries = found.files();
            disk.free.entries = found.files_available();
        }
        disk
    }

    /// The most that a sandbox may hold, when it holds `held`. It leaves half of the room for its
    /// own archive.
    pub fn allowance(self, bound_bytes: u64, held: Amount) -> Amount {
        let small = SMALL.combine(self.size.divided_by(8), u64::min);
        let share = self.free.plus(held).divided_by(2).combine(small, u64::max);
        share.combine(
            Amount {
                bytes: bound_bytes,
                entries: MAX_ENTRIES,
            },
            u64::min,
        )
    }
}

/// A walk that a busy folder cuts short has still seen a part, and another one follows.
fn for_each_step(folders: &[PathBuf], purpose: Purpose, mut visit: impl FnMut(Step)) {
    for folder in folders {
        let _ = walk(folder, purpose, |step| {
            visit(step);
            Ok(Next::Continue)
        });
    }
}

/// Holes take no room, and a file with several names takes it once.
fn for_each_file(folders: &[PathBuf], mut visit: impl FnMut(&Metadata, Amount)) {
    let mut linked = HashSet::new();
    for_each_step(folders, Purpose::Read, |step| {
        let Step::Found(Entry { meta, .. }) = step else {
            return;
        };
        let is_counted = !meta.is_dir() && meta.nlink() > 1 && !linked.insert(meta.ino());
        let mut amount = Amount::of(meta);
        if is_counted {
            amount.bytes = 0;
        }
        visit(meta, amount);
    });
}

pub fn usage_of(folders: &[PathBuf]) -> Amount {
    let mut usage = Amount::default();
    for_each_file(folders, |_, amount| usage = usage.plus(amount));
    usage
}

struct Candidate {
    inode: u64,
    changed: SystemTime,
    /// What cutting or removing it gives back.
    gain: Amount,
    is_large: bool,
}

/// What was done to make room.
#[derive(Default)]
pub struct Cuts {
    pub inodes: HashSet<u64>,
    /// The first few files that were cut short.
    pub names: Vec<String>,
    pub shortened: usize,
    pub removed: usize,
}

/// Gives back `excess`: by cutting large files short, the largest first, and then by removing the
/// newest small ones. It touches only what changed after one of the times in `since`, the first of
/// them that is enough.
pub fn make_room(folders: &[PathBuf], excess: Amount, since: [SystemTime; 2]) -> Cuts {
    let mut candidates = candidates_in(folders);
    let recent = candidates
        .iter()
        .filter(|candidate| candidate.changed >= since[0]);
    let recent_gain = recent.fold(Amount::default(), |sum, candidate| sum.plus(candidate.gain));
    let oldest = if excess.exceeds(recent_gain) {
        since[1]
    } else {
        since[0]
    };
    candidates.retain(|candidate| candidate.changed >= oldest);
    candidates.sort_by_key(|candidate| {
        let size = if candidate.is_large {
            candidate.gain.bytes
        } else {
            0
        };
        Reverse((size, candidate.changed))
    });

    let mut cuts = Cuts::default();
    let mut missing = excess;
    for candidate in candidates {
        if missing.bytes > 0 || (missing.entries > 0 && !candidate.is_large) {
            cuts.inodes.insert(candidate.inode);
            missing = missing.minus(candidate.gain);
        }
    }

    for_each_step(folders, Purpose::Change, |step| cuts.apply_to(step));
    cuts
}

fn is_large(meta: &Metadata) -> bool {
    meta.is_file() && Amount::of(meta).bytes > KEPT_BYTES
}

fn candidates_in(folders: &[PathBuf]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for_each_file(folders, |meta, amount| {
        let is_large = is_large(meta);
        let kept = if is_large {
            Amount {
                bytes: KEPT_BYTES,
                entries: 1,
            }
        } else {
            Amount::default()
        };
        let changed =
            UNIX_EPOCH + Duration::new(meta.ctime().max(0) as u64, meta.ctime_nsec() as u32);
        candidates.push(Candidate {
            inode: meta.ino(),
            changed,
            gain: amount.minus(kept),
            is_large,
        });
    });
    candidates
}

impl Cuts {
    fn apply_to(&mut self, step: Step) {
        const NAMED: usize = 3;
        match step {
            Step::Found(entry) | Step::Left(entry) if !self.inodes.contains(&entry.meta.ino()) => {}
            Step::Found(entry) if is_large(entry.meta) => {
                let length = entry.meta.len().min(KEPT_BYTES);
                if entry
                    .open_to_write()
                    .and_then(|file| file.set_len(length))
                    .is_err()
                {
                    return;
                }
                self.shortened += 1;
                if self.names.len() < NAMED {
                    self.names.push(crate::base::text::shorten(
                        &entry.path.to_string_lossy(),
                        100,
                    ));
                }
            }
            Step::Found(entry) if entry.meta.is_dir() => {}
            // Another name of a file that was just cut.
            Step::Found(entry) if entry.meta.nlink() > 1 && entry.meta.len() == KEPT_BYTES => {}
            Step::Found(entry) | Step::Left(entry) => {
                if entry.remove().is_ok() {
                    self.removed += 1;
                }
            }
        }
    }
}
