//! `cache/transfers/`: what lets a cut transfer go on, and which objects each remote was seen to
//! have.
//!
//! Deleting it loses nothing.

use super::location::Location;
use crate::base::files::{self, Durability};
use crate::base::{Error, Result, console};
use crate::engine::{Digest, store};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

const FOLDER: &str = "transfers";
const SEEN: &str = "seen";

/// By a remote's identity.
type Seen = BTreeMap<String, BTreeSet<[u8; 32]>>;

pub struct Transfers {
    folder: PathBuf,
    _lock: std::fs::File,
}

impl Transfers {
    /// Waits until no other push or pull uses the folder.
    pub async fn open(cache: &Path) -> Result<Self> {
        let folder = cache.join(FOLDER);
        if folder.is_symlink() {
            return Err(Error::failed(format!("{} is a link", folder.display())).hint("delete it"));
        }
        fs_err::create_dir_all(&folder)?;
        let lock = fs_err::File::open(&folder)?.into_file();
        if !files::try_lock(&lock)? {
            console::say(
                "another mmbt is pushing or pulling in this project; waiting for it to finish",
            );
            while !files::try_lock(&lock)? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        for entry in fs_err::read_dir(&folder)? {
            let path = entry?.path();
            if files::name_of(&path).starts_with(files::TEMP_PREFIX) {
                fs_err::remove_file(path)?;
            }
        }
        // A reader's cache/ may have no ignore file of its own.
        files::write(&folder.join(".gitignore"), b"*\n", Durability::Remakeable)?;
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub(super) fn path(&self, digest: Digest, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", digest.hex()))
    }

    /// Notes of some objects whether the remote has them.
    pub(super) fn note(&self, remote: &Location, objects: &[(Digest, bool)]) -> Result<()> {
        let mut seen: Seen = store::read_checked(&self.folder.join(SEEN)).unwrap_or_default();
        let there = seen.entry(remote.identity()).or_default();
        for (digest, is_there) in objects {
            if *is_there {
                there.insert(digest.0);
            } else {
                there.remove(&digest.0);
            }
        }
        store::write_checked(&self.folder.join(SEEN), &seen)
    }
}

/// The objects that were seen on one of these remotes; or, of none, on any.
pub fn seen_on(cache: &Path, remotes: &[&Location]) -> BTreeSet<Digest> {
    let seen: Seen = store::read_checked(&cache.join(FOLDER).join(SEEN)).unwrap_or_default();
    let mut objects = BTreeSet::new();
    for (identity, digests) in seen {
        if remotes.is_empty() || remotes.iter().any(|remote| remote.identity() == identity) {
            objects.extend(digests.into_iter().map(Digest));
        }
    }
    objects
}
