//! Copies a user's folder to where mmbt may change it.

use crate::base::Result;
use crate::engine::archive::with_git_folders;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

fn entries_below(folder: &Path) -> walkdir::Result<Vec<walkdir::DirEntry>> {
    walkdir::WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .collect()
}

/// Copies what a workspace's archive would keep. Archiving changes modes, and `from` is the user's.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let entries = entries_below(from)?;
    fs_err::create_dir_all(to)?;
    for entry in entries {
        let kind = entry.file_type();
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if kind.is_dir() {
            fs_err::create_dir(target)?;
        } else if kind.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, target)?;
        } else if kind.is_file() {
            std::io::copy(
                &mut fs_err::File::open(entry.path())?,
                &mut fs_err::File::create(&target)?,
            )?;
            fs_err::set_permissions(
                target,
                Permissions::from_mode(entry.metadata()?.mode() & 0o777 | 0o400),
            )?;
        }
    }
    Ok(())
}

/// Moves every file of `from` to the same place below `to`, where a `_git` becomes the `.git`
/// that it stands for.
pub fn lay_over(from: &Path, to: &Path) -> Result<()> {
    for entry in entries_below(from)? {
        let target = to.join(with_git_folders(
            entry.path().strip_prefix(from).unwrap_or(entry.path()),
        ));
        if target.is_symlink() {
            fs_err::remove_file(&target)?;
        }
        // Git needs this folder even when it is empty, and a clone has no empty folders.
        if target.ends_with(".git/HEAD") {
            fs_err::create_dir_all(target.with_file_name("refs"))?;
        }
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(target)?;
        } else {
            fs_err::rename(entry.path(), target)?;
        }
    }
    Ok(())
}
