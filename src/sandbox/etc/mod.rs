//! The `/etc` of a bubblewrap sandbox: a copy of the settings that the programs in `/usr` need,
//! without secrets.
//!
//! One copy serves all the sandboxes of a process, so each of them mounts one folder however much
//! is installed.

mod needed;
mod secrets;

use super::layout::accounts;
use crate::base::Result;
use crate::base::files::Scratch;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use needed::data_folders;

/// Large and public, so they are mounted as they are.
pub const MOUNTED: [&str; 6] = [
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/libreoffice",
    "/etc/ssl/certs",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];

/// The machine's own are mounted over these for a task that has the network.
pub const NETWORK_FILES: [(&str, &str); 2] = [
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/resolv.conf", ""),
];

const MAX_FILE_BYTES: u64 = 8 << 20;

/// By the folder that holds them.
static SHARED: Mutex<BTreeMap<PathBuf, Arc<Scratch>>> = Mutex::new(BTreeMap::new());

pub fn shared_copy(temp_folder: &Path) -> Result<Arc<Scratch>> {
    let mut shared = SHARED.lock();
    if let Some(copy) = shared.get(temp_folder)
        && copy.path().join("passwd").exists()
    {
        return Ok(copy.clone());
    }

    let copy = Arc::new(Scratch::new_in(temp_folder)?);
    copy_to(copy.path())?;
    shared.insert(temp_folder.to_owned(), copy.clone());
    Ok(copy)
}

/// For the end of the process.
pub fn remove_shared_copies() {
    SHARED.lock().clear();
}

pub fn copy_to(folder: &Path) -> Result<()> {
    let copy_of = |path: &Path| folder.join(path.strip_prefix("/etc").unwrap_or(path));
    fs_err::create_dir_all(folder)?;
    fs_err::set_permissions(folder, PermissionsExt::from_mode(0o755))?;

    for path in MOUNTED
        .map(Path::new)
        .into_iter()
        .filter(|path| path.is_dir())
    {
        fs_err::create_dir_all(copy_of(path))?;
    }

    let mut unvisited = needed::settings();
    let mut seen = BTreeSet::new();
    while let Some(path) = unvisited.pop() {
        let is_mounted = MOUNTED.iter().any(|mounted| path.starts_with(mounted));
        if path.starts_with("/etc")
            && !is_mounted
            && seen.insert(path.clone())
            && secrets::may_show(&path)
        {
            unvisited.extend(copy_one(&path, &copy_of(&path))?);
        }
    }

    for (path, text) in NETWORK_FILES {
        fs_err::write(copy_of(Path::new(path)), text)?;
    }
    for (name, text) in accounts(1000, 1000) {
        fs_err::write(folder.join(name), text)?;
    }
    Ok(())
}

/// Gives what else has to be copied for it: a folder's entries, or a link's target.
fn copy_one(path: &Path, copy: &Path) -> Result<Vec<PathBuf>> {
    // A link on the way is copied as a link, and nothing is ever written through one.
    if let Some(link) = path
        .ancestors()
        .skip(1)
        .find(|above| above.is_symlink() && *above != Path::new("/etc"))
    {
        let mut needed = vec![link.to_owned()];
        if let Ok(target) = path.canonicalize() {
            needed.push(target);
        }
        return Ok(needed);
    }

    let Ok(meta) = path.symlink_metadata() else {
        return Ok(Vec::new());
    };
    let Some(parent) = copy.parent() else {
        return Ok(Vec::new());
    };
    fs_err::create_dir_all(parent)?;

    if meta.is_dir() {
        fs_err::create_dir_all(copy)?;
        return Ok(needed::entries_of(path).map(|entry| entry.path()).collect());
    }

    if meta.is_symlink() {
        let Ok(target) = path.canonicalize() else {
            return Ok(Vec::new());
        };
        if !copy.exists() {
            fs_err::os::unix::fs::symlink(&target, copy)?;
        }
        return Ok(vec![target]);
    }

    if meta.is_file()
        && meta.len() <= MAX_FILE_BYTES
        && let Ok(bytes) = std::fs::read(path)
        && let Some(public) = secrets::public_part(bytes)
    {
        fs_err::write(copy, public)?;
        fs_err::set_permissions(
            copy,
            PermissionsExt::from_mode(meta.permissions().mode() & 0o755 | 0o600),
        )?;
    }
    Ok(Vec::new())
}
