//! Files of this machine that a plan names by their path and digest, and does not publish.

use super::{Task, host_folder};
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::engine::stat_cache::StatCache;
use std::path::{Path, PathBuf};

/// A path as a pipeline gives it: from the project's root, or from the home folder with `~/`.
/// A build watches it from here on.
pub fn locate(root: &Path, typed: &str) -> PathBuf {
    // A published plan may have masked the user's name in it.
    let typed = &crate::base::privacy::with_own_user(typed);
    let path = match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => root.join(typed),
    };
    crate::engine::look::watch(&path);
    path
}

/// Fails unless a file that the plan names by its digest alone still has that digest.
pub fn confirm_content(
    root: &Path,
    typed: &str,
    expected: Digest,
    stats: &StatCache,
) -> Result<()> {
    litter_beside(root, typed, expected, stats).map(drop)
}

/// Like `confirm_content`, and returns the litter that the digest leaves out.
pub fn litter_beside(
    root: &Path,
    typed: &str,
    expected: Digest,
    stats: &StatCache,
) -> Result<Vec<PathBuf>> {
    match host_folder::content_of(&locate(root, typed), Some(expected), stats) {
        Ok(found) if found.digest == expected => Ok(found.litter),
        Ok(_) => Err(
            Error::failed(format!("{typed} is not what the plan says it is"))
                .hint("if it was edited during the build, build again"),
        ),
        Err(error) => Err(error.hint(format!("the campaign needs {typed} here"))),
    }
}

/// Fails unless the host's folders that a task mounts are as the plan says.
pub fn confirm_mounts(task: &Task, root: &Path, stats: &StatCache) -> Result<()> {
    for mount in task.mounts.values() {
        if let Some(from) = &mount.from {
            confirm_content(root, from, mount.content, stats)?;
        }
    }
    Ok(())
}
