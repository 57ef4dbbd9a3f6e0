//! Goes through the entries of a tar file, which may be a stranger's.

use super::holes;
use super::limits::{MAX_BYTES, MAX_ENTRIES, refuse_long_path};
use crate::base::{Error, Result};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use tar::EntryType;

/// What the tar reader may take for one entry's headers. It keeps long names in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;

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
    /// A file with holes. `data` is as `holes` stores it, and `size` may be far over the limit of
    /// an archive.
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
pub(super) fn extension(entry: &mut tar::Entry<impl Read>, key: &str) -> Result<Option<String>> {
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
