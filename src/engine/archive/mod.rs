//! Folders as tar files, because git drops or rewrites much of what a folder can hold.
//!
//! A tree of rules has no times, and a workspace has all of its own. No archive holds owners, and each unpacks
//! only inside its folder, within stated limits.

mod holes;
mod pack;
mod time;
mod unpack;

pub use pack::pack_workspace;
pub use unpack::{unpack_as_kept, unpack_rules, unpack_workspace};

use super::Digest;
use super::digest::Hashing;
use super::tree::{Content, Tree};
use crate::base::{Error, Result};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};
use tar::{EntryType, Header};

pub const MAX_BYTES: u64 = 16 << 30;
pub const MAX_ENTRIES: usize = 1_000_000;

/// Leaves room under the system's limit for the folder that an archive is unpacked in.
pub const MAX_PATH_BYTES: usize = 3000;

/// What the tar reader may take for one entry's headers. It keeps long names in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;

pub fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

/// The entry by which GNU tar gives the next one a name or a target that its header has no room for.
pub fn append_long(
    tar: &mut tar::Builder<impl Write>,
    kind: EntryType,
    text: &[u8],
) -> io::Result<()> {
    const NAME: &[u8] = b"././@LongLink";
    let mut long = header(kind, 0o644, text.len() as u64 + 1);
    long.as_old_mut().name[..NAME.len()].copy_from_slice(NAME);
    long.set_cksum();
    tar.append(&long, text.chain(&[0][..]))
}

/// The tar crate refuses a long name that does not start as UTF-8, and a model can make one.
pub fn append(
    tar: &mut tar::Builder<impl Write>,
    mut header: Header,
    path: &Path,
    bytes: impl Read,
) -> io::Result<()> {
    let (name, room) = (
        path.as_os_str().as_encoded_bytes(),
        &mut header.as_old_mut().name,
    );
    if name.len() <= room.len() || path.to_str().is_some() {
        return tar.append_data(&mut header, path, bytes);
    }
    append_long(tar, EntryType::GNULongName, name)?;
    room.copy_from_slice(&name[..100]);
    header.set_cksum();
    tar.append(&header, bytes)
}

/// The tar crate would tidy a target such as `a//b`, and so change the tree's digest.
fn append_link(
    tar: &mut tar::Builder<impl Write>,
    mut link: Header,
    path: &Path,
    target: &Path,
) -> io::Result<()> {
    let target = target.as_os_str().as_encoded_bytes();
    if link.set_link_name_literal(target).is_err() {
        append_long(tar, EntryType::GNULongLink, target)?;
    }
    append(tar, link, path, io::empty())
}

/// Archives exactly the files of `tree`, and fails if one has changed since it was scanned.
pub fn pack_tree(root: &Path, tree: &Tree, out: impl Write) -> Result<()> {
    let mut tar = tar::Builder::new(BufWriter::new(out));
    for (path, content) in &tree.entries {
        refuse_long_path(path)?;
        match content {
            Content::Link(target) => {
                append_link(&mut tar, header(EntryType::Symlink, 0o777, 0), path, target)?
            }
            Content::File { executable, digest } => {
                let file = fs_err::File::open(root.join(path))?;
                let size = file.metadata()?.len();
                let mut reader = Hashing::new(file.take(size));
                let mode = if *executable { 0o755 } else { 0o644 };
                append(
                    &mut tar,
                    header(EntryType::Regular, mode, size),
                    path,
                    &mut reader,
                )?;
                if reader.digest() != *digest {
                    let path = root.join(path);
                    return Err(Error::failed(format!(
                        "{} changed during the build",
                        path.display()
                    ))
                    .hint("build again"));
                }
            }
        }
    }
    Ok(tar.into_inner()?.flush()?)
}

pub enum Item<'a> {
    Folder,
    Link(PathBuf),
    File {
        mode: u32,
        size: u64,
        bytes: &'a mut dyn Read,
    },
    /// Another name of the earlier entry at this path.
    HardLink(PathBuf),
    /// A file with holes. `data` is as `holes` stores it, and `size` may be far over the limit of an archive.
    Sparse {
        size: u64,
        data: &'a mut dyn Read,
    },
    Fifo,
}

/// A reader that may only give as many bytes as it was last allowed.
pub struct LimitedReader<'a, R> {
    inner: R,
    allowed: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.allowed.get().checked_sub(length as u64);
        self.allowed
            .set(left.ok_or_else(|| io::Error::other("an entry's header is too large"))?);
        Ok(length)
    }
}

fn refuse_long_path(path: &Path) -> Result<()> {
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return Ok(());
    }
    let start = crate::base::text::shorten(&path.to_string_lossy(), 100);
    Err(Error::failed(format!(
        "the path {start} is over an archive's limit of {MAX_PATH_BYTES} bytes"
    )))
}

/// Entries of any kind, within the limits and with paths that stay inside.
pub fn for_each_entry<R: Read>(
    archive: R,
    mut visit: impl FnMut(&Path, &mut tar::Entry<LimitedReader<R>>) -> Result<()>,
) -> Result<()> {
    let allowed = std::cell::Cell::new(MAX_HEADER_BYTES);
    let mut tar = tar::Archive::new(LimitedReader {
        inner: archive,
        allowed: &allowed,
    });
    let mut bytes = 0u64;
    for (index, entry) in tar.entries()?.enumerate() {
        let mut entry = entry?;
        bytes = bytes.saturating_add(entry.size());
        if index >= MAX_ENTRIES || bytes > MAX_BYTES {
            return Err(Error::failed(format!(
                "the archive is over the limit of {MAX_ENTRIES} entries or {} GiB",
                MAX_BYTES >> 30
            )));
        }
        allowed.set(entry.size() + MAX_HEADER_BYTES);
        let path = entry.path()?.into_owned();
        refuse_long_path(&path)?;
        if !path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(Error::failed(format!(
                "the archive's entry {} leads out of its folder",
                path.display()
            )));
        }
        visit(&path, &mut entry)?;
    }
    Ok(())
}

/// A value of an entry's extended header.
fn extension(entry: &mut tar::Entry<impl Read>, key: &str) -> Result<Option<String>> {
    // The tar crate would read all of such an entry into memory.
    if entry.header().entry_type().is_pax_global_extensions()
        || entry.header().entry_type().is_pax_local_extensions()
    {
        return Ok(None);
    }

    for extension in entry.pax_extensions()?.into_iter().flatten() {
        let extension = extension?;
        if extension.key_bytes() == key.as_bytes() {
            return Ok(Some(
                String::from_utf8_lossy(extension.value_bytes()).into_owned(),
            ));
        }
    }
    Ok(None)
}

pub fn item_of<'a>(path: &Path, entry: &'a mut tar::Entry<impl Read>) -> Result<Item<'a>> {
    let refused =
        |why: String| Error::failed(format!("the archive's entry {} {why}", path.display()));
    match entry.header().entry_type() {
        EntryType::Directory => Ok(Item::Folder),
        EntryType::Symlink => Ok(Item::Link(
            entry.link_name()?.unwrap_or_default().into_owned(),
        )),
        EntryType::Link => Ok(Item::HardLink(
            entry.link_name()?.unwrap_or_default().into_owned(),
        )),
        EntryType::Fifo => Ok(Item::Fifo),
        EntryType::Regular => match extension(entry, holes::LENGTH_KEY)? {
            Some(length) => {
                let size = length
                    .parse()
                    .map_err(|_| refused("has a damaged length".to_owned()))?;
                Ok(Item::Sparse { size, data: entry })
            }
            None => Ok(Item::File {
                mode: entry.header().mode()? & 0o777,
                size: entry.size(),
                bytes: entry,
            }),
        },
        other => Err(refused(format!("is of the kind {other:?}"))),
    }
}

/// All that the archived folder holds, without the entry of that folder itself.
pub fn for_each_item(
    archive: impl Read,
    mut visit: impl FnMut(&Path, Item) -> Result<()>,
) -> Result<()> {
    for_each_entry(archive, |path, entry| match item_of(path, entry)? {
        Item::Folder if path.file_name().is_none() => Ok(()),
        item => visit(path, item),
    })
}

fn not_in_a_tree(path: &Path) -> Error {
    Error::failed(format!(
        "the archive's entry {} is not a plain file, a folder or a link",
        path.display()
    ))
}

/// Git cannot keep a `.git` inside a repository, so in rules a folder of this name stands for one.
pub const GIT_FOLDER: &str = "_git";

pub fn with_git_folders(path: &Path) -> PathBuf {
    path.iter()
        .map(|part| {
            if part == GIT_FOLDER {
                ".git".as_ref()
            } else {
                part
            }
        })
        .collect()
}

/// The tree that an archive would unpack to.
pub fn tree_of(archive: impl Read) -> Result<Tree> {
    let mut entries = Vec::new();
    for_each_item(archive, |path, item| {
        let content = match item {
            Item::Folder => return Ok(()),
            Item::Link(target) => Content::Link(target),
            Item::HardLink(_) | Item::Sparse { .. } | Item::Fifo => {
                return Err(not_in_a_tree(path));
            }
            Item::File { mode, bytes, .. } => Content::File {
                executable: mode & 0o100 != 0,
                digest: Digest::of_reader(bytes, 8192)?,
            },
        };
        entries.push((path.to_owned(), content));
        Ok(())
    })?;
    Ok(Tree::new(entries))
}

/// Copies a workspace as it would be archived, so that the copy is the one that a grader would get.
pub fn copy_workspace(from: &Path, to: &Path) -> Result<()> {
    let from = fs_err::canonicalize(from)?;
    let (mut reader, writer) = io::pipe()?;

    std::thread::scope(|scope| {
        let packing =
            std::thread::Builder::new().spawn_scoped(scope, || pack_workspace(&from, writer))?;
        let unpacked = unpack_workspace(&mut reader, to);
        io::copy(&mut reader, &mut io::sink())?;

        packing
            .join()
            .map_err(|_| Error::failed("the workspace could not be read"))??;
        unpacked
    })
}
