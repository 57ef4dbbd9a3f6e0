//! Walks a folder that a model has worked in: however deep, locked or busy it is.
//!
//! The walk holds one open folder and no recursion, follows no link, and leaves every mode as it
//! found it.

use crate::base::{Error, Result};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// What a visitor does in each folder, as the mode bits that the folder's owner needs for it.
#[derive(Clone, Copy)]
pub enum Purpose {
    Read = 0o500,
    Change = 0o700,
}

pub struct Entry<'a> {
    /// From the root of the walk.
    pub path: &'a Path,
    /// A short path to the entry, which holds only while it is being visited.
    pub place: &'a Path,
    pub meta: &'a Metadata,
}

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
pub fn walk(
    root: &Path,
    purpose: Purpose,
    mut visit: impl FnMut(Step) -> Result<Next>,
) -> Result<()> {
    let mut position = Position {
        levels: Vec::new(),
        folder: pin(root, libc::O_DIRECTORY)?,
        purpose,
    };
    let mut path = PathBuf::new();
    position.list()?;

    while let Some(level) = position.levels.last_mut() {
        let Some(name) = level.unvisited.pop() else {
            let left = position.go_up()?;
            if let Some(meta) = left
                && let Some(name) = path.file_name()
            {
                let place = place_of(&position.folder).join(name);
                visit(Step::Left(Entry {
                    path: &path,
                    place: &place,
                    meta: &meta,
                }))?;
            }
            path.pop();
            continue;
        };

        let place = place_of(&position.folder).join(&name);
        let Some(meta) = unless_gone(fs::symlink_metadata(&place))? else {
            continue;
        };
        path.push(name);
        let next = visit(Step::Found(Entry {
            path: &path,
            place: &place,
            meta: &meta,
        }))?;
        let is_entered = meta.is_dir() && next == Next::Continue && position.go_down(&place)?;
        if !is_entered {
            path.pop();
        }
    }
    Ok(())
}

impl Entry<'_> {
    pub fn open_to_read(&self) -> io::Result<File> {
        // Most files need no unlocking. If a FIFO has taken the name, this does not wait for it.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        if let Ok(file) = File::options()
            .read(true)
            .custom_flags(flags)
            .open(self.place)
            && file.metadata()?.is_file()
        {
            return Ok(file);
        }
        self.open(File::options().read(true), 0o400)
    }

    pub fn open_to_write(&self) -> io::Result<File> {
        self.open(File::options().write(true), 0o200)
    }

    fn open(&self, options: &fs::OpenOptions, needed_bits: u32) -> io::Result<File> {
        let pinned = pin(self.place, 0)?;
        let meta = pinned.metadata()?;
        if !meta.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }

        let is_unlocked = unlock(&pinned, &meta, needed_bits);
        let file = options.open(place_of(&pinned));
        if is_unlocked {
            fs::set_permissions(place_of(&pinned), meta.permissions())?;
        }
        file
    }
}

struct Level {
    meta: Metadata,
    is_unlocked: bool,
    /// The last name comes first.
    unvisited: Vec<OsString>,
}

struct Position {
    /// The folders from the root to `folder`.
    levels: Vec<Level>,
    folder: File,
    purpose: Purpose,
}

impl Position {
    fn list(&mut self) -> io::Result<()> {
        let meta = self.folder.metadata()?;
        let is_unlocked = unlock(&self.folder, &meta, self.purpose as u32);
        let listed = unless_gone(names_in(&place_of(&self.folder)));

        // Even if the listing failed, so that the folder is locked again.
        let (unvisited, outcome) = match listed {
            Ok(names) => (names.unwrap_or_default(), Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        self.levels.push(Level {
            meta,
            is_unlocked,
            unvisited,
        });
        outcome
    }

    fn go_down(&mut self, place: &Path) -> io::Result<bool> {
        let Some(folder) = unless_gone(pin(place, libc::O_DIRECTORY))? else {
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
        let parent = pin(&place_of(&self.folder).join(".."), libc::O_DIRECTORY);
        if level.is_unlocked {
            let _ = fs::set_permissions(place_of(&self.folder), level.meta.permissions());
        }
        let Some(above) = self.levels.last() else {
            return Ok(None);
        };

        // If a folder was moved, `..` leads somewhere else, and in the end out of the root.
        let is_above =
            |found: Metadata| found.dev() == above.meta.dev() && found.ino() == above.meta.ino();
        match parent {
            Ok(parent) if parent.metadata().is_ok_and(is_above) => self.folder = parent,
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

/// A handle that needs no permission, and that stays with the file if its name is given to a link.
fn pin(path: &Path, flags: i32) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_PATH | libc::O_NOFOLLOW | flags)
        .open(path)
}

fn place_of(pinned: &File) -> PathBuf {
    format!("/proc/self/fd/{}", pinned.as_raw_fd()).into()
}

/// Says whether the mode was changed.
fn unlock(pinned: &File, meta: &Metadata, needed_bits: u32) -> bool {
    if meta.mode() & needed_bits == needed_bits {
        return false;
    }
    fs::set_permissions(
        place_of(pinned),
        Permissions::from_mode(meta.mode() | needed_bits),
    )
    .is_ok()
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name());
    }
    names.sort_unstable_by(|a, b| b.cmp(a));
    Ok(names)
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
