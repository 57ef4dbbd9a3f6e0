//! A file or folder of the host that a plan names by its digest alone, and a view of it without
//! editors' litter.

use crate::base::Result;
use crate::engine::stat_cache::StatCache;
use crate::engine::tree::Tree;
use crate::engine::{Digest, litter};
use std::path::{Path, PathBuf};

/// A larger file is mounted, and not copied.
const MAX_COPIED_BYTES: u64 = 1 << 20;

pub struct Content {
    pub digest: Digest,
    /// The paths that the digest leaves out, and that no model may see.
    pub litter: Vec<PathBuf>,
}

/// `pinned` is the digest that a lock or a plan has for it. One that covers the litter stays good
/// while that is there.
pub fn content_of(path: &Path, pinned: Option<Digest>, stats: &StatCache) -> Result<Content> {
    if !path.is_dir() {
        return Ok(Content {
            digest: stats.digest(path)?,
            litter: Vec::new(),
        });
    }
    let mut tree = Tree::scan(path, stats)?;
    let whole = tree.digest();
    let litter = if pinned == Some(whole) {
        Vec::new()
    } else {
        tree.remove_litter(|_| false)
    };

    let digest = if litter.is_empty() {
        whole
    } else {
        tree.digest()
    };
    Ok(Content { digest, litter })
}

/// Lays `host` out in the empty folder `view` without its `litter`, and returns the mounts that
/// show it at `inside`.
pub fn mounts_without(
    litter: &[PathBuf],
    host: &Path,
    view: &Path,
    inside: &str,
) -> Result<Vec<(String, PathBuf)>> {
    let mut mounts = vec![(inside.to_owned(), view.to_owned())];
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs_err::read_dir(host.join(&folder))? {
            let entry = entry?;
            if litter::is_name(&entry.file_name()) {
                continue;
            }
            let path = folder.join(entry.file_name());
            let meta = entry.metadata()?;
            let copy = view.join(&path);
            let mount = (format!("{inside}/{}", path.display()), entry.path());

            if meta.is_symlink() {
                fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, copy)?;
            } else if meta.is_dir() {
                fs_err::create_dir(copy)?;
                if litter.iter().any(|litter| litter.starts_with(&path)) {
                    folders.push(path);
                } else {
                    mounts.push(mount);
                }
            } else if meta.len() > MAX_COPIED_BYTES {
                fs_err::File::create(copy)?;
                mounts.push(mount);
            } else {
                fs_err::copy(entry.path(), &copy)?;
                std::fs::File::open(copy)?.set_modified(meta.modified()?)?;
            }
        }
    }
    Ok(mounts)
}
