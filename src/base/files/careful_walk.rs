//! Walks a folder that a model has worked in: however deep, locked or busy it is.
//!
//! The walk holds one open folder and no recursion, follows no link, and leaves every mode as it
//! found it.

use crate::base::{Error, Result};
use cap_std::fs::{Dir, Metadata, MetadataExt};
use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::sys::stat::Mode;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{DirEntryExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Gives a handle that needs no permission, and that stays with the file if its name is given to a
/// link.
const PINNED: OFlag = OFlag::O_PATH.union(OFlag::O_NOFOLLOW);

/// What a visitor does in each folder, as the mode bits that the folder's owner needs for it.
#[derive(Clone, Copy)]
pub enum Purpose {
    Read = 0o500,
    Change = 0o700,
}

pub struct Entry<'a> {
    /// From the root of the walk.
    pub path: &'a Path,
    pub meta: &'a Metadata,
    folder: &'a Dir,
    name: &'a OsStr,
}

/// What a folder's listing tells of an entry, with no system call of its own.
pub struct Listed {
    pub name: OsString,
    pub inode: u64,
    pub kind: FileType,
}

/// Is given each folder and its listing, and returns the entries that are to be visited.
pub type Select = fn(&Dir, Vec<Listed>) -> Vec<Listed>;

pub enum Step<'a> {
    Found(Entry<'a>),
    /// A folder, after all that it holds.
    Left(Entry<'a>),
}

#[derive(PartialEq)]
pub enum Next {
    Continue,
    /// Does not enter the folder that was found.
    Skip,
}

/// Visits all that is below `root`, depth first and by name. What vanishes meanwhile is passed
/// over.
pub fn walk(root: &Path, purpose: Purpose, visit: impl FnMut(Step) -> Result<Next>) -> Result<()> {
    walk_selected(root, purpose, |_, listing| listing, visit)
}

/// Like `walk`, but an entry that `select` leaves out costs no system call.
pub fn walk_selected(
    root: &Path,
    purpose: Purpose,
    select: Select,
    mut visit: impl FnMut(Step) -> Result<Next>,
) -> Result<()> {
    let mut position = Position {
        levels: Vec::new(),
        folder: pin_folder(AT_FDCWD, root.as_os_str())?,
        purpose,
        select,
    };
    let mut path = PathBuf::new();
    position.list()?;

    while let Some(level) = position.levels.last_mut() {
        let Some(Listed { name, .. }) = level.unvisited.pop() else {
            let left = position.go_up()?;
            if let Some(meta) = left
                && let Some(name) = path.file_name()
            {
                visit(Step::Left(Entry {
                    path: &path,
                    meta: &meta,
                    folder: &position.folder,
                    name,
                }))?;
            }
            path.pop();
            continue;
        };

        let Some(meta) = unless_gone(position.folder.symlink_metadata(&name))? else {
            continue;
        };
        path.push(&name);
        let next = visit(Step::Found(Entry {
            path: &path,
            meta: &meta,
            folder: &position.folder,
            name: &name,
        }))?;
        let is_entered = meta.is_dir() && next == Next::Continue && position.go_down(&name)?;
        if !is_entered {
            path.pop();
        }
    }
    Ok(())
}

impl Entry<'_> {
    pub fn open_to_read(&self) -> io::Result<File> {
        self.open(OFlag::O_RDONLY, 0o400)
    }

    pub fn open_to_write(&self) -> io::Result<File> {
        self.open(OFlag::O_WRONLY, 0o200)
    }

    fn open(&self, access: OFlag, needed_bits: u32) -> io::Result<File> {
        // If a FIFO has taken the name, this does not wait for it.
        let flags = access | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
        match open_at(self.folder, self.name, flags) {
            Ok(file) if file.metadata()?.is_file() => Ok(file),
            _ => self.unlock_and_open(access, needed_bits),
        }
    }

    fn unlock_and_open(&self, access: OFlag, needed_bits: u32) -> io::Result<File> {
        let pinned = open_at(self.folder, self.name, PINNED)?;
        let meta = Metadata::from_file(&pinned)?;
        if !meta.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }

        let is_unlocked = unlock(&pinned, &meta, needed_bits);
        let file = open_at(AT_FDCWD, place_of(&pinned).as_os_str(), access);
        if is_unlocked {
            set_mode(&pinned, meta.mode())?;
        }
        file
    }

    pub fn link_target(&self) -> io::Result<PathBuf> {
        self.folder.read_link_contents(self.name)
    }

    /// A folder must be empty by now.
    pub fn remove(&self) -> io::Result<()> {
        if self.meta.is_dir() {
            self.folder.remove_dir(self.name)
        } else {
            self.folder.remove_file(self.name)
        }
    }
}

struct Level {
    meta: Metadata,
    is_unlocked: bool,
    /// The last name comes first.
    unvisited: Vec<Listed>,
}

struct Position {
    /// The folders from the root to `folder`.
    levels: Vec<Level>,
    folder: Dir,
    purpose: Purpose,
    select: Select,
}

impl Position {
    fn list(&mut self) -> io::Result<()> {
        let meta = self.folder.dir_metadata()?;
        let is_unlocked = unlock(&self.folder, &meta, self.purpose as u32);
        let listed = unless_gone(self.selected_entries());

        // Even if the listing failed, so that the folder is locked again.
        let (unvisited, outcome) = match listed {
            Ok(entries) => (entries.unwrap_or_default(), Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        self.levels.push(Level {
            meta,
            is_unlocked,
            unvisited,
        });
        outcome
    }

    fn selected_entries(&self) -> io::Result<Vec<Listed>> {
        let mut entries = (self.select)(&self.folder, listing_of(&self.folder)?);
        entries.sort_unstable_by(|a, b| b.name.cmp(&a.name));
        Ok(entries)
    }

    fn go_down(&mut self, name: &OsStr) -> io::Result<bool> {
        let Some(folder) = unless_gone(pin_folder(&self.folder, name))? else {
            return Ok(false);
        };
        self.folder = folder;
        self.list()?;
        Ok(true)
    }

    /// Gives the folder that was left, unless it is the root.
    fn go_up(&mut self) -> Result<Option<Metadata>> {
        let Some(level) = self.levels.pop() else {
            return Ok(None);
        };
        let parent = pin_folder(&self.folder, OsStr::new(".."));
        if level.is_unlocked {
            let _ = set_mode(&self.folder, level.meta.mode());
        }
        let Some(above) = self.levels.last() else {
            return Ok(None);
        };

        // If a folder was moved, `..` leads somewhere else, and in the end out of the root.
        let is_above =
            |found: Metadata| found.dev() == above.meta.dev() && found.ino() == above.meta.ino();
        match parent {
            Ok(parent) if parent.dir_metadata().is_ok_and(is_above) => self.folder = parent,
            _ => {
                self.levels.clear();
                return Err(Error::from(io::Error::new(
                    io::ErrorKind::NotFound,
                    "a folder moved while it was read",
                )));
            }
        }
        Ok(Some(level.meta))
    }
}

impl Drop for Position {
    /// A walk that ends early still locks its folders again.
    fn drop(&mut self) {
        while !self.levels.is_empty() {
            let _ = self.go_up();
        }
    }
}

fn open_at(folder: impl AsFd, name: &OsStr, flags: OFlag) -> io::Result<File> {
    Ok(openat(folder, name, flags | OFlag::O_CLOEXEC, Mode::empty())?.into())
}

fn pin_folder(above: impl AsFd, name: &OsStr) -> io::Result<Dir> {
    open_at(above, name, PINNED | OFlag::O_DIRECTORY).map(Dir::from_std_file)
}

/// A pinned handle cannot be read or given a mode, but this path to it can.
fn place_of(pinned: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", pinned.as_raw_fd()).into()
}

fn set_mode(pinned: &impl AsRawFd, mode: u32) -> io::Result<()> {
    fs::set_permissions(place_of(pinned), Permissions::from_mode(mode))
}

/// Says whether the mode was changed.
fn unlock(pinned: &impl AsRawFd, meta: &Metadata, needed_bits: u32) -> bool {
    meta.mode() & needed_bits != needed_bits && set_mode(pinned, meta.mode() | needed_bits).is_ok()
}

fn listing_of(folder: &Dir) -> io::Result<Vec<Listed>> {
    let mut listing = Vec::new();
    for entry in fs::read_dir(place_of(folder))? {
        let entry = entry?;
        if let Some(kind) = unless_gone(entry.file_type())? {
            listing.push(Listed {
                name: entry.file_name(),
                inode: entry.ino(),
                kind,
            });
        }
    }
    Ok(listing)
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
