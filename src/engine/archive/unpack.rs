//! Unpacks archives, the same way every time. Nothing that one holds can reach out of its folder.

use super::read::{Item, extension, for_each_entry, for_each_item, item_of};
use super::rules::{not_in_a_tree, with_git_folders};
use super::{holes, time};
use crate::base::{Context, Error, Result};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use nix::sys::stat::{Mode, UtimensatFlags, futimens, utimensat};
use nix::sys::time::TimeSpec;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const SET_ID_BITS: u32 = 0o6000;

pub fn unpack_rules(archive: impl Read, destination: &Path) -> Result<()> {
    unpack_tree(archive, destination, with_git_folders)
}

pub fn unpack_as_kept(archive: impl Read, destination: &Path) -> Result<()> {
    unpack_tree(archive, destination, Path::to_owned)
}

fn unpack_tree(archive: impl Read, destination: &Path, rename: fn(&Path) -> PathBuf) -> Result<()> {
    let root = Destination::create(destination)?;
    let mut folders = BTreeSet::from([PathBuf::new()]);

    for_each_item(archive, |path, item| {
        let path = &rename(path);
        // Git needs this folder even when it is empty, and trees keep no empty folders.
        if path.ends_with(".git/HEAD") {
            let refs = path.with_file_name("refs");
            root.0.create_dir_all(&refs)?;
            folders.insert(refs);
        }
        folders.extend(path.ancestors().skip(1).map(Path::to_owned));

        let mode = match item {
            Item::File { mode, .. } => mode | 0o400,
            Item::Folder | Item::Link(_) => 0,
            Item::HardLink(_) | Item::Sparse { .. } | Item::Fifo => {
                return Err(not_in_a_tree(path));
            }
        };
        root.add(
            path,
            item,
            Attributes {
                mode,
                time: time::FIXED,
            },
        )
    })?;

    for folder in folders {
        futimens(root.open(&folder)?, &time::FIXED, &time::FIXED)?;
    }
    Ok(())
}

pub fn unpack_workspace(archive: impl Read, destination: &Path) -> Result<()> {
    let root = Destination::create(destination)?;
    let mut root_attributes = Attributes {
        mode: 0o700,
        time: time::FIXED,
    };
    let mut folders = Vec::new();
    let mut has_set_id_file = false;

    for_each_entry(flate2::read::GzDecoder::new(archive), |path, entry| {
        let attributes = Attributes::of(path, entry)?;
        match item_of(path, entry)? {
            Item::Folder if path.file_name().is_none() => root_attributes = attributes,
            Item::Folder => {
                root.0.create_dir_all(path)?;
                folders.push((path.to_owned(), attributes));
            }
            item => {
                has_set_id_file |= attributes.mode & SET_ID_BITS != 0;
                root.add(path, item, attributes)?;
            }
        }
        Ok(())
    })?;

    // Last, and from the inside out: a new entry changes its folder's time, and a folder's mode may
    // bar the way.
    for (path, attributes) in folders.iter().rev() {
        attributes.give_to(&root.open(path)?)?;
    }

    // A grader has to get in.
    root_attributes.mode |= 0o500;
    // The machine's other users must not reach a program that would run as this one.
    if has_set_id_file {
        root_attributes.mode &= !0o077;
    }
    root_attributes.give_to(&root.open(Path::new(""))?)
}

#[derive(Clone, Copy)]
struct Attributes {
    mode: u32,
    time: TimeSpec,
}

impl Attributes {
    fn of(path: &Path, entry: &mut tar::Entry<impl Read>) -> Result<Self> {
        let time = match extension(entry, time::KEY)? {
            Some(text) => time::parse(&text),
            None => Some(time::FIXED),
        };
        let Some(time) = time else {
            return Err(Error::failed(format!(
                "the archive's entry {} has a damaged time",
                path.display()
            )));
        };
        Ok(Self {
            mode: entry.header().mode()? & 0o7777,
            time,
        })
    }

    fn give_to(self, file: &File) -> Result<()> {
        futimens(file, &self.time, &self.time)?;
        Ok(file.set_permissions(Permissions::from_mode(self.mode))?)
    }
}

/// Every path is resolved beneath this handle, so an earlier link cannot redirect a later file.
struct Destination(Dir);

impl Destination {
    fn create(path: &Path) -> Result<Self> {
        fs_err::create_dir_all(path)?;
        Ok(Self(Dir::open_ambient_dir(
            path,
            cap_std::ambient_authority(),
        )?))
    }

    /// Does not wait for a FIFO's other end.
    fn open(&self, path: &Path) -> Result<File> {
        let file = self.0.open_with(
            Path::new(".").join(path),
            OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK),
        );
        Ok(file.context(path.display())?.into_std())
    }

    fn create_file(&self, path: &Path) -> io::Result<File> {
        Ok(self
            .0
            .open_with(
                path,
                OpenOptions::new().write(true).create_new(true).mode(0o600),
            )?
            .into_std())
    }

    fn folder_and_name<'p>(&self, path: &'p Path) -> Result<(File, &'p OsStr)> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::failed("the archive has an entry without a name"));
        };
        Ok((self.open(folder)?, name))
    }

    fn add(&self, path: &Path, item: Item, attributes: Attributes) -> Result<()> {
        if let Some(parent) = path.parent().filter(|parent| *parent != Path::new("")) {
            self.0.create_dir_all(parent)?;
        }

        match item {
            Item::Folder => Ok(self.0.create_dir_all(path)?),
            Item::HardLink(first_name) => Ok(self.0.hard_link(first_name, &self.0, path)?),
            Item::Link(target) => {
                self.0.symlink_contents(target, path)?;
                let (folder, name) = self.folder_and_name(path)?;
                Ok(utimensat(
                    folder,
                    name,
                    &attributes.time,
                    &attributes.time,
                    UtimensatFlags::NoFollowSymlink,
                )?)
            }
            Item::Fifo => {
                let (folder, name) = self.folder_and_name(path)?;
                nix::unistd::mkfifoat(folder, name, Mode::S_IRUSR)?;
                attributes.give_to(&self.open(path)?)
            }
            Item::File { bytes, .. } => {
                let mut file = self.create_file(path)?;
                io::copy(bytes, &mut file)?;
                attributes.give_to(&file)
            }
            Item::Sparse { size, data } => {
                let mut file = self.create_file(path)?;
                holes::write(data, size, &mut file)?;
                attributes.give_to(&file)
            }
        }
    }
}
