//! Files and folders. A write leaves the old version or the new one after a crash, and never half
//! of either.

pub mod careful_walk;
mod removal;

pub use removal::remove_tree;

use super::{Context, Error, Result};
use nix::sys::statvfs::{FsFlags, statvfs};
use rayon::prelude::*;
use std::ffi::CString;
use std::fs::{DirEntry, File, Metadata, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use tempfile::NamedTempFile;

/// Temporary files start with this, so that those left by a crash can be recognised.
pub const TEMP_PREFIX: &str = ".mmbt-tmp";

/// The largest file that is read whole. A million cells' scorecard is a fraction of it.
const MAX_READ_BYTES: u64 = 4 << 30;

/// With less room than this, a disk counts as full.
const MIN_FREE_BYTES: u64 = 1 << 20;

/// Whether a file must survive a power cut. One that can be made again need not.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Remakeable,
}

pub fn write(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    write_with(path, durability, |file| Ok(file.write_all(bytes)?))
}

pub fn write_with<T>(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    replace(path, durability, fill).context(format_args!("cannot write {}", path.display()))
}

fn replace<T>(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut temp = temp_file_in(folder, durability)?;
    let result = fill(temp.as_file_mut())?;
    if durability == Durability::Synced {
        temp.as_file().sync_all()?;
    }

    if durability == Durability::Remakeable && exchange(temp.path(), path) {
        temp.close()?;
    } else {
        temp.persist(path).map_err(|failure| failure.error)?;
    }
    if durability == Durability::Synced {
        sync_folder(folder)?;
    }
    Ok(result)
}

/// Swaps two files, if the second exists and the file system can. On ext4, renaming over a file
/// would also send the new one to the disk at once.
fn exchange(new: &Path, old: &Path) -> bool {
    let Ok(from) = CString::new(new.as_os_str().as_encoded_bytes()) else {
        return false;
    };
    let Ok(to) = CString::new(old.as_os_str().as_encoded_bytes()) else {
        return false;
    };
    if !old.symlink_metadata().is_ok_and(|meta| meta.is_file()) {
        return false;
    }

    let here = libc::AT_FDCWD;
    // SAFETY: both paths end in a NUL, and outlive the call.
    let status = unsafe {
        libc::syscall(
            libc::SYS_renameat2,
            here,
            from.as_ptr(),
            here,
            to.as_ptr(),
            libc::RENAME_EXCHANGE,
        )
    };
    status == 0
}

fn temp_file_in(folder: &Path, durability: Durability) -> Result<NamedTempFile> {
    match durability {
        Durability::Synced => create_folders_synced(folder)?,
        Durability::Remakeable if folder.is_dir() => {}
        Durability::Remakeable => fs_err::create_dir_all(folder)?,
    }
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(TEMP_PREFIX)
        .permissions(Permissions::from_mode(0o666));
    Ok(builder.tempfile_in(folder)?)
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    Ok(fs_err::File::open(folder)?.sync_all()?)
}

/// Creates a folder and its parents. A synced file is only as safe as the entries that lead to it.
pub fn create_folders_synced(folder: &Path) -> Result<()> {
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|path| !path.is_dir())
        .collect();
    fs_err::create_dir_all(folder)?;
    for path in missing {
        if let Some(parent) = path.parent()
            && parent.is_dir()
        {
            sync_folder(parent)?;
        }
    }
    Ok(())
}

/// Opens a file for reading, and refuses a FIFO or device, which could block for ever.
pub fn open_regular(path: &Path) -> io::Result<File> {
    open_with_metadata(path).map(|(file, _)| file)
}

pub fn open_with_metadata(path: &Path) -> io::Result<(File, Metadata)> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    match file.metadata()? {
        meta if meta.is_file() => Ok((file, meta)),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(read_and_keep_open(path)?.map(|(bytes, _)| bytes))
}

pub fn read_and_keep_open(path: &Path) -> Result<Option<(Vec<u8>, File)>> {
    match read_whole(path) {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context(format_args!("cannot read {}", path.display())),
    }
}

fn read_whole(path: &Path) -> io::Result<(Vec<u8>, File)> {
    let (file, meta) = open_with_metadata(path)?;
    let length = meta.len();
    if length > MAX_READ_BYTES {
        let limit = MAX_READ_BYTES >> 30;
        return Err(io::Error::other(format!(
            "it is over the limit of {limit} GiB"
        )));
    }

    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize)?;
    (&file).take(length).read_to_end(&mut bytes)?;
    // Files of /proc have no length.
    if length == 0 {
        (&file).take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    }
    Ok((bytes, file))
}

/// The entries of a folder in order, without hidden ones. A missing folder has none.
pub fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Shows `visit` every entry below `root`, on all processors, and gathers what it gives, each
/// folder's together. Paths start at `root`. Links are not followed, and a folder that `enter`
/// refuses is not shown either.
pub fn walk<T: Send>(
    root: &Path,
    enter: &(impl Fn(&str) -> bool + Sync),
    visit: &(impl Fn(&str, &DirEntry) -> Result<Option<T>> + Sync),
) -> Result<Vec<T>> {
    walk_below(root, "", enter, visit)
}

fn walk_below<T: Send>(
    folder: &Path,
    prefix: &str,
    enter: &(impl Fn(&str) -> bool + Sync),
    visit: &(impl Fn(&str, &DirEntry) -> Result<Option<T>> + Sync),
) -> Result<Vec<T>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.context(format_args!("cannot list {}", folder.display()))?;

    let add_entry = |mut found: Vec<T>, entry: &DirEntry| -> Result<Vec<T>> {
        let path = [prefix, &entry.file_name().to_string_lossy()].concat();
        let is_folder = entry.file_type()?.is_dir();
        if is_folder && !enter(&path) {
            return Ok(found);
        }
        if let Some(value) = visit(&path, entry)? {
            found.push(value);
        }
        if is_folder {
            found.append(&mut walk_below(&entry.path(), &(path + "/"), enter, visit)?);
        }
        Ok(found)
    };

    // A few entries are not worth sharing among threads.
    if entries.len() < 8 {
        return entries.iter().try_fold(Vec::new(), add_entry);
    }
    entries
        .par_iter()
        .try_fold(Vec::new, add_entry)
        .try_reduce(Vec::new, |mut found, mut more| {
            found.append(&mut more);
            Ok(found)
        })
}

/// Whether a path, joined to a folder, stays below it by its letters: it is relative, and holds no
/// `..`.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    path.as_ref()
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Fails if a folder is gone, read-only or on a full disk, since no work in it can then be judged.
pub fn confirm_room(folder: &Path) -> Result<()> {
    let disk = statvfs(folder).context(format_args!("cannot use {}", folder.display()))?;
    // Some file systems count no blocks or no files, and have no such limit.
    let lacks_bytes = disk.blocks() > 0
        && disk.blocks_available().saturating_mul(disk.fragment_size()) < MIN_FREE_BYTES;
    if lacks_bytes || (disk.files() > 0 && disk.files_available() == 0) {
        Err(
            Error::failed(format!("there is no space left for {}", folder.display()))
                .hint("free some, and try again"),
        )
    } else if disk.flags().contains(FsFlags::ST_RDONLY) {
        Err(
            Error::failed(format!("{} has become read-only", folder.display()))
                .hint("mend the disk, and try again"),
        )
    } else {
        Ok(())
    }
}

/// A private folder that is removed when dropped, whatever a model did to it.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new_in(parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        confirm_room(parent)?;
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("mmbt-")
            .permissions(Permissions::from_mode(0o700));
        Ok(Self(builder.tempdir_in(parent)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.0);
    }
}

pub fn open_lock(path: &Path) -> Result<File> {
    fs_err::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
    let file = File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path);
    file.context(format_args!("cannot open {}", path.display()))
}

/// Takes an exclusive lock, unless another process holds it.
pub fn try_lock(file: &File) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).context("cannot take a file lock"),
    }
}
