//! The user's private state folder, with its locks and production's log.

use crate::base::files::{self, Durability};
use crate::base::{Context, Result};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

pub fn folder() -> PathBuf {
    let given = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    given
        .unwrap_or_else(|| {
            std::env::home_dir()
                .unwrap_or("/".into())
                .join(".local/state")
        })
        .join("mmbt")
}

/// A path in the folder, which is made if need be, for its owner alone.
fn private(name: &str) -> Result<PathBuf> {
    let folder = folder();
    if !folder.is_dir() {
        files::create_folders_synced(folder.parent().unwrap_or(&folder))?;
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .context(folder.display())?;
        files::sync_folder(folder.parent().unwrap_or(&folder))?;
    }
    Ok(folder.join(name))
}

pub fn write_private(name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = private(name)?;
    files::write_with(&path, Durability::Synced, |file| {
        file.set_permissions(std::fs::Permissions::from_mode(0o600))?;
        Ok(std::io::Write::write_all(file, bytes)?)
    })?;
    Ok(path)
}

pub fn read_private<T: DeserializeOwned>(name: &str) -> Result<Option<T>> {
    let path = folder().join(name);
    // A folder that cannot even be looked into holds no lease of this user's.
    if !path.exists() {
        return Ok(None);
    }
    let Some(bytes) = files::read_if_present(&path)? else {
        return Ok(None);
    };
    let value = serde_json::from_slice::<T>(&bytes).context(path.display())?;
    Ok(Some(value))
}

/// The machine, if nobody else has it. It is free again when the file is closed.
pub fn try_lock_machine() -> Result<Option<File>> {
    let lock = files::open_lock(&private("machine.lock")?)?;
    if !files::try_lock(&lock)? {
        return Ok(None);
    }
    Ok(Some(lock))
}

/// Every keeper of a server under a lease holds a shared lock on this file until its server is
/// gone.
pub fn presence() -> Result<PathBuf> {
    let path = private("servers.lock")?;
    files::open_lock(&path)?;
    Ok(path)
}

/// Locked while production's `stop` or `start` runs.
pub fn switch_lock() -> Result<File> {
    files::open_lock(&private("switch.lock")?)
}

pub fn log_path() -> PathBuf {
    folder().join("production.log")
}

pub fn open_log() -> Result<File> {
    let log = File::options()
        .create(true)
        .append(true)
        .read(true)
        .mode(0o600)
        .open(private("production.log")?);
    Ok(log.or_else(|_| File::options().read(true).write(true).open("/dev/null"))?)
}
