//! Removes a folder with all that it holds.

use super::careful_walk::{Listed, Next, Purpose, Step, walk_selected};
use crate::base::{Context, Result};
use cap_std::fs::Dir;
use std::path::Path;

/// Fewer entries than this are not worth a second thread.
const MIN_SHARED_ENTRIES: usize = 1000;

/// Removes a tree, however deep it is and even if its folders were made unreadable. Links are not
/// followed.
pub fn remove_tree(root: &Path) -> Result<()> {
    if std::fs::remove_dir(root).is_ok() || root.symlink_metadata().is_err() {
        return Ok(());
    }
    if root.is_symlink() {
        return Ok(fs_err::remove_file(root)?);
    }

    // Whatever stays makes the last step fail, and need not keep the rest from going.
    let emptied = walk_selected(root, Purpose::Change, remove_files, |step| {
        if let Step::Left(folder) = step {
            let _ = folder.remove();
        }
        Ok(Next::Continue)
    });
    emptied.context(format_args!("cannot remove {}", root.display()))?;
    Ok(fs_err::remove_dir(root)?)
}

/// Removes all but the folders, which it returns.
fn remove_files(folder: &Dir, mut listing: Vec<Listed>) -> Vec<Listed> {
    // In this order, one removal after another changes the same block of the disk.
    listing.sort_unstable_by_key(|entry| entry.inode);

    if listing.len() < MIN_SHARED_ENTRIES {
        unlink(folder, &listing);
    } else {
        // The kernel frees a file's blocks without its folder's lock, so two threads overlap.
        let (first, second) = listing.split_at(listing.len() / 2);
        std::thread::scope(|scope| {
            let helper = std::thread::Builder::new().spawn_scoped(scope, || unlink(folder, first));
            if helper.is_err() {
                unlink(folder, first);
            }
            unlink(folder, second);
        });
    }

    listing.retain(|entry| entry.kind.is_dir());
    listing
}

fn unlink(folder: &Dir, entries: &[Listed]) {
    for entry in entries.iter().filter(|entry| !entry.kind.is_dir()) {
        let _ = folder.remove_file(&entry.name);
    }
}
