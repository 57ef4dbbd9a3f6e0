//! A container's change against its image, in the format of an image's layer: whatever is new or
//! differs, and an empty `.wh.NAME` for each `NAME` that is gone.
//!
//! It comes from comparing two exports byte by byte, so it is the same whatever the engine and its
//! storage.

use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result};
use crate::engine::archive::{self, MAX_BYTES, MAX_ENTRIES, MAX_PATH_BYTES};
use crate::sandbox::layout::CONTROL;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use tar::EntryType;

/// Opens an archive that `pack` wrote.
pub type Open = Arc<dyn Fn() -> Result<Box<dyn Read>> + Send + Sync>;

const WHITEOUT: &str = ".wh.";
const ATTRIBUTE: &str = "SCHILY.xattr.";

/// A file that may be unchanged waits in memory while it is hashed, or past this size on disk.
const SPOOL_BYTES: usize = 4 << 20;

/// What the engine puts into every container.
const ENGINE_FILES: [&str; 9] = [
    ".dockerenv",
    "dev",
    "proc",
    "sys",
    "etc/hosts",
    "etc/hostname",
    "etc/resolv.conf",
    "etc/mtab",
    "run/.containerenv",
];

/// All of an entry but its name and its bytes.
#[derive(PartialEq)]
struct EntryFacts {
    kind: EntryType,
    mode: u32,
    owner: [u64; 2],
    modified: u64,
    size: u64,
    target: Vec<u8>,
    attributes: BTreeMap<String, Vec<u8>>,
}

impl EntryFacts {
    fn of(entry: &mut tar::Entry<impl Read>) -> Result<Self> {
        let mut attributes = BTreeMap::new();
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            if let Ok(key) = record.key()
                && key.starts_with(ATTRIBUTE)
            {
                attributes.insert(key.to_owned(), record.value_bytes().to_vec());
            }
        }

        let header = entry.header();
        Ok(Self {
            kind: header.entry_type(),
            mode: header.mode()? & 0o7777,
            owner: [header.uid()?, header.gid()?],
            modified: header.mtime().unwrap_or_default(),
            size: entry.size(),
            target: entry.link_name_bytes().unwrap_or_default().into_owned(),
            attributes,
        })
    }

    fn whiteout() -> Self {
        Self {
            kind: EntryType::Regular,
            mode: 0o644,
            owner: [0, 0],
            modified: 0,
            size: 0,
            target: Vec::new(),
            attributes: BTreeMap::new(),
        }
    }

    /// A folder's time only tells that something in it changed.
    fn hash(&self) -> blake3::Hash {
        let Self {
            kind,
            mode,
            owner,
            size,
            target,
            attributes,
            ..
        } = self;
        let modified = if kind.is_dir() {
            None
        } else {
            Some(self.modified)
        };
        let compared = (kind, mode, owner, modified, size, target, attributes);
        blake3::hash(format!("{compared:?}").as_bytes())
    }

    fn can_be_kept(&self) -> bool {
        use EntryType::{Directory, Fifo, Link, Regular, Symlink};
        matches!(self.kind, Regular | Directory | Symlink | Link | Fifo)
    }

    fn append(
        &self,
        tar: &mut tar::Builder<impl Write>,
        path: &Path,
        bytes: impl Read,
    ) -> Result<()> {
        let mut header = archive::header(self.kind, self.mode, self.size);
        header.set_uid(self.owner[0]);
        header.set_gid(self.owner[1]);
        header.set_mtime(self.modified);
        tar.append_pax_extensions(
            self.attributes
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_slice())),
        )?;
        if header.set_link_name_literal(&self.target).is_err() {
            archive::append_long(tar, EntryType::GNULongLink, &self.target)?;
        }
        Ok(archive::append(tar, header, path, bytes)?)
    }
}

fn tidy(path: &[u8]) -> PathBuf {
    Path::new(OsStr::from_bytes(path))
        .components()
        .filter(|part| matches!(part, Component::Normal(_)))
        .collect()
}

/// An export's entry by its path from the root, unless it is no file of the image's or the model's.
fn path_of(entry: &tar::Entry<impl Read>) -> Option<PathBuf> {
    let path = tidy(&entry.path_bytes());
    let is_added = ENGINE_FILES
        .iter()
        .chain([&&CONTROL[1..]])
        .any(|added| path.starts_with(added));
    if is_added || path == Path::new("") {
        return None;
    }
    Some(path)
}

/// The path that an entry marks as gone, if it is such a mark.
pub fn whited_out(path: &Path) -> Option<PathBuf> {
    let name = path
        .file_name()?
        .as_bytes()
        .strip_prefix(WHITEOUT.as_bytes())?;
    Some(path.with_file_name(OsStr::from_bytes(name)))
}

struct ImageEntry {
    is_folder: bool,
    facts: blake3::Hash,
    bytes: blake3::Hash,
}

/// An image's files. It grows with their number, and not with their size.
pub struct Index(BTreeMap<PathBuf, ImageEntry>);

impl Index {
    pub fn of(export: impl Read) -> Result<(Self, bool)> {
        let mut known = BTreeMap::new();
        for entry in tar::Archive::new(export).entries()? {
            let mut entry = entry?;
            let Some(path) = path_of(&entry) else {
                continue;
            };
            let facts = EntryFacts::of(&mut entry)?;
            let bytes = blake3::Hasher::new().update_reader(entry)?.finalize();
            known.insert(
                path,
                ImageEntry {
                    is_folder: facts.kind.is_dir(),
                    facts: facts.hash(),
                    bytes,
                },
            );
        }
        Ok((Self(known), true))
    }
}

struct Packer<W: Write> {
    tar: tar::Builder<W>,
    /// By their hashes, since there may be a million.
    written: HashSet<blake3::Hash>,
    bytes: u64,
    gone: HashSet<PathBuf>,
}

fn hash_of(path: &Path) -> blake3::Hash {
    blake3::hash(path.as_os_str().as_bytes())
}

impl<W: Write> Packer<W> {
    /// False if the archive is full.
    fn add(&mut self, path: &Path, facts: &EntryFacts, bytes: impl Read) -> Result<bool> {
        if self.written.len() >= MAX_ENTRIES || facts.size > MAX_BYTES - self.bytes {
            return Ok(false);
        }
        self.bytes += facts.size;
        self.written.insert(hash_of(path));
        facts.append(&mut self.tar, path, bytes)?;
        Ok(true)
    }

    fn delete(&mut self, path: &Path) -> Result<bool> {
        if path.ancestors().any(|above| self.gone.contains(above)) {
            return Ok(true);
        }
        self.gone.insert(path.to_owned());
        let name = [
            WHITEOUT.as_bytes(),
            path.file_name().unwrap_or_default().as_bytes(),
        ]
        .concat();
        self.add(
            &path.with_file_name(OsStr::from_bytes(&name)),
            &EntryFacts::whiteout(),
            io::empty(),
        )
    }

    /// Adds the entry unless the image has the very same. False if the archive is full.
    fn compare(
        &mut self,
        path: &Path,
        facts: &EntryFacts,
        known: Option<ImageEntry>,
        mut bytes: impl Read,
        temp_folder: &Path,
    ) -> Result<bool> {
        let Some(known) = known else {
            return self.add(path, facts, bytes);
        };

        // A file that is put back is a new one, so its other names must be linked to it again.
        let is_loosened =
            facts.kind.is_hard_link() && self.written.contains(&hash_of(&tidy(&facts.target)));
        if known.facts != facts.hash() || is_loosened {
            let has_room = known.is_folder == facts.kind.is_dir() || self.delete(path)?;
            return Ok(has_room && self.add(path, facts, bytes)?);
        }

        let mut spool = tempfile::spooled_tempfile_in(SPOOL_BYTES, temp_folder);
        io::copy(&mut bytes, &mut spool)?;
        spool.rewind()?;
        if blake3::Hasher::new().update_reader(&mut spool)?.finalize() == known.bytes {
            return Ok(true);
        }
        spool.rewind()?;
        self.add(path, facts, spool)
    }
}

/// Whether a path leaves room for a whiteout, and cannot be mistaken for one.
fn is_nameable(path: &Path) -> bool {
    path.as_os_str().len() + WHITEOUT.len() <= MAX_PATH_BYTES
        && path.ancestors().all(|step| whited_out(step).is_none())
}

fn fits_in_an_archive(path: &Path, facts: &EntryFacts) -> bool {
    facts.can_be_kept()
        && is_nameable(path)
        && (!facts.kind.is_hard_link() || is_nameable(&tidy(&facts.target)))
}

/// Writes what `export` has other than the image. Returns what it had to leave out, and whether it
/// read to the end.
pub fn pack(
    Index(mut unseen): Index,
    export: impl Read,
    out: impl Write,
    temp_folder: &Path,
) -> Result<(Vec<String>, bool)> {
    /// A model can make any number of them.
    const MAX_NAMED: usize = 1000;
    let compressed =
        flate2::write::GzEncoder::new(BufWriter::new(out), flate2::Compression::new(2));
    let mut packer = Packer {
        tar: tar::Builder::new(compressed),
        written: HashSet::new(),
        bytes: 0,
        gone: HashSet::new(),
    };

    let mut left_out = Vec::new();
    let mut has_room = true;
    for entry in tar::Archive::new(export).entries()? {
        let mut entry = entry?;
        let Some(path) = path_of(&entry) else {
            continue;
        };
        let facts = EntryFacts::of(&mut entry)?;
        let known = unseen.remove(&path);

        if fits_in_an_archive(&path, &facts) {
            has_room = packer.compare(&path, &facts, known, entry, temp_folder)?;
        } else if known.is_none_or(|known| known.facts != facts.hash())
            && left_out.len() < MAX_NAMED
        {
            left_out.push(format!(
                "/{}",
                shorten(&one_line(&path.to_string_lossy()), 200)
            ));
        }
        // One sparse file could otherwise be read for days.
        if !has_room {
            break;
        }
    }

    let is_read = has_room;
    for path in unseen.keys() {
        has_room = has_room && packer.delete(path)?;
    }
    if !has_room {
        left_out.push("the changes past an archive's limits".to_owned());
    }

    packer.tar.into_inner()?.finish()?.flush()?;
    Ok((left_out, is_read))
}

/// The absolute paths that an archive marks as gone, each ended by a NUL.
pub fn deleted(archive: impl Read) -> Result<Vec<u8>> {
    let mut list = Vec::new();
    archive::for_each_entry(flate2::read::GzDecoder::new(archive), |path, _| {
        if let Some(gone) = whited_out(path) {
            list.extend([b"/", gone.as_os_str().as_bytes(), b"\0"].concat());
        }
        Ok(())
    })?;
    Ok(list)
}

/// Writes all its other entries as a plain tar stream.
pub fn write_present(archive: impl Read, out: impl Write) -> Result<()> {
    let mut tar = tar::Builder::new(out);
    archive::for_each_entry(flate2::read::GzDecoder::new(archive), |path, entry| {
        let facts = EntryFacts::of(entry)?;
        if whited_out(path).is_some() {
            return Ok(());
        }
        if !facts.can_be_kept() {
            return Err(Error::failed(format!(
                "the archive's entry {} is of the kind {:?}",
                path.display(),
                facts.kind
            )));
        }
        facts.append(&mut tar, path, entry)
    })?;
    Ok(tar.finish()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn export(entries: &[(&str, EntryType, u64)]) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, kind, size) in entries {
            archive::append(
                &mut tar,
                archive::header(*kind, 0o644, *size),
                Path::new(path),
                io::empty(),
            )
            .unwrap();
        }
        tar.into_inner().unwrap()
    }

    #[test]
    fn what_an_archive_cannot_hold_is_named_and_the_unread_rest_is_not_called_deleted() {
        let file = EntryType::Regular;
        let device = EntryType::Char;
        let (index, _) =
            Index::of(&export(&[("own-device", device, 0), ("z", file, 0)])[..]).unwrap();
        let changed = export(&[
            (".wh.odd", file, 0),
            ("device", device, 0),
            ("new", file, 0),
            ("own-device", device, 0),
            ("sparse", file, MAX_BYTES + 1),
        ]);
        let mut packed = Vec::new();
        let (left_out, is_read) =
            pack(index, &changed[..], &mut packed, &std::env::temp_dir()).unwrap();
        assert_eq!(
            left_out,
            [
                "/.wh.odd",
                "/device",
                "the changes past an archive's limits"
            ]
        );
        assert!(!is_read);
        assert_eq!(deleted(&packed[..]).unwrap(), b"");
        let mut present = Vec::new();
        write_present(&packed[..], &mut present).unwrap();
        assert_eq!(present, export(&[("new", file, 0)]));
    }
}
