//! Archives a workspace as the model left it: with its times, modes, hard links, holes and FIFOs.

use super::holes::{self, Part, PartReader};
use super::limits::{MAX_BYTES, MAX_ENTRIES, MAX_PATH_BYTES};
use super::overlap::with_overlapped;
use super::time;
use super::write::{append, append_link};
use crate::base::files::careful_walk::{Entry, Next, Purpose, Step, walk};
use crate::base::{Context, Result};
use cap_std::fs::{FileTypeExt, Metadata, MetadataExt};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use tar::{EntryType, Header};

/// Larger files come last, the smallest first, so that only the largest can find the archive full.
const LARGE_BYTES: u64 = 64 << 20;

/// Returns the paths that it had to leave out.
pub fn pack_workspace(root: &Path, out: impl Write + Send) -> Result<Vec<String>> {
    let compressed =
        flate2::write::GzEncoder::new(BufWriter::new(out), flate2::Compression::new(2));
    let (left_out, compressed) = with_overlapped(compressed, |out| write_tar(root, out))?;
    compressed.finish()?.flush()?;
    Ok(left_out)
}

fn write_tar(root: &Path, out: &mut dyn Write) -> Result<Vec<String>> {
    let mut packer = Packer {
        // Each entry is several small writes, and the compressor is slow to take one.
        tar: tar::Builder::new(BufWriter::with_capacity(32 << 10, out)),
        first_names: HashMap::new(),
        large_files: Vec::new(),
        entries: 1,
        bytes: 0,
        left_out: Vec::new(),
    };

    packer.add_empty(
        EntryType::Directory,
        Path::new("."),
        &Metadata::from_just_metadata(fs_err::metadata(root)?),
    )?;
    walk(root, Purpose::Read, |step| match step {
        Step::Found(entry) => packer
            .visit(&entry)
            .context(format_args!("cannot archive {}", entry.path.display())),
        Step::Left(_) => Ok(Next::Continue),
    })?;

    let mut large_files = std::mem::take(&mut packer.large_files);
    large_files.sort_by_key(|large| large.meta.blocks());
    for large in large_files {
        packer.add_file(&large.path, &large.meta, &large.file)?;
    }

    packer
        .tar
        .into_inner()?
        .into_inner()
        .map_err(|failure| failure.into_error())?;
    Ok(packer.left_out)
}

struct LargeFile {
    path: PathBuf,
    meta: Metadata,
    file: File,
}

struct Packer<W: Write> {
    tar: tar::Builder<W>,
    /// By inode: the name under which a file with several names is in the archive.
    first_names: HashMap<u64, PathBuf>,
    large_files: Vec<LargeFile>,
    entries: usize,
    bytes: u64,
    left_out: Vec<String>,
}

impl<W: Write> Packer<W> {
    fn visit(&mut self, entry: &Entry) -> io::Result<Next> {
        let Entry { path, meta, .. } = *entry;
        if path.as_os_str().len() > MAX_PATH_BYTES || self.entries >= MAX_ENTRIES {
            self.leave_out(path);
            return Ok(Next::Skip);
        }
        self.entries += 1;

        if meta.is_dir() {
            self.add_empty(EntryType::Directory, path, meta)?;
        } else if meta.is_file() && meta.blocks() > LARGE_BYTES / 512 {
            self.large_files.push(LargeFile {
                path: path.to_owned(),
                meta: meta.clone(),
                file: entry.open_to_read()?,
            });
        } else if meta.is_file() {
            self.add_file(path, meta, &entry.open_to_read()?)?;
        } else if self.add_as_hard_link(path, meta)? {
            return Ok(Next::Continue);
        } else if meta.is_symlink() {
            let target = entry.link_target()?;
            let header = self.begin(Header::new_gnu(), EntryType::Symlink, meta, &[])?;
            append_link(&mut self.tar, header, path, &target)?;
            self.remember(path, meta);
        } else if meta.file_type().is_fifo() {
            self.add_empty(EntryType::Fifo, path, meta)?;
            self.remember(path, meta);
        } else {
            self.leave_out(path);
        }
        Ok(Next::Continue)
    }

    fn leave_out(&mut self, path: &Path) {
        self.left_out.push(path.to_string_lossy().into_owned());
    }

    fn remember(&mut self, path: &Path, meta: &Metadata) {
        if meta.nlink() > 1 {
            self.first_names.insert(meta.ino(), path.to_owned());
        }
    }

    /// Writes an entry's extended header, and fills in its plain one.
    fn begin(
        &mut self,
        mut header: Header,
        kind: EntryType,
        meta: &Metadata,
        more: &[(&str, &[u8])],
    ) -> io::Result<Header> {
        let exact_time = time::text_of(meta);
        self.tar.append_pax_extensions(
            [(time::KEY, exact_time.as_bytes())]
                .into_iter()
                .chain(more.iter().copied()),
        )?;

        header.set_entry_type(kind);
        header.set_mode(meta.mode() & 0o7777);
        header.set_size(0);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(meta.mtime().max(0) as u64);
        Ok(header)
    }

    fn add_empty(&mut self, kind: EntryType, path: &Path, meta: &Metadata) -> io::Result<()> {
        let header = self.begin(Header::new_gnu(), kind, meta, &[])?;
        append(&mut self.tar, header, path, io::empty())
    }

    /// False unless the archive has the same file under another name.
    fn add_as_hard_link(&mut self, path: &Path, meta: &Metadata) -> io::Result<bool> {
        let Some(first_name) = self.first_names.get(&meta.ino()).cloned() else {
            return Ok(false);
        };
        let header = self.begin(Header::new_gnu(), EntryType::Link, meta, &[])?;
        append_link(&mut self.tar, header, path, &first_name)?;
        Ok(true)
    }

    fn add_file(&mut self, path: &Path, meta: &Metadata, file: &File) -> io::Result<()> {
        if self.add_as_hard_link(path, meta)? {
            return Ok(());
        }

        let (map, parts) = match holes::parts_of(file, meta)? {
            Some(parts) => (holes::map_of(&parts), parts),
            None => (
                Vec::new(),
                vec![Part {
                    start: 0,
                    length: meta.len(),
                }],
            ),
        };
        let size = map.len() as u64 + parts.iter().map(|part| part.length).sum::<u64>();
        if size > MAX_BYTES - self.bytes {
            self.leave_out(path);
            return Ok(());
        }
        self.bytes += size;

        let mut header = if map.is_empty() {
            self.begin(Header::new_gnu(), EntryType::Regular, meta, &[])?
        } else {
            let length = meta.len().to_string();
            let [major, minor] = holes::VERSION;
            // GNU tar looks for this format of sparse file only behind a POSIX header.
            self.begin(
                Header::new_ustar(),
                EntryType::Regular,
                meta,
                &[major, minor, (holes::LENGTH_KEY, length.as_bytes())],
            )?
        };
        header.set_size(size);
        append(
            &mut self.tar,
            header,
            path,
            map.as_slice().chain(PartReader::new(file, &parts)),
        )?;
        self.remember(path, meta);
        Ok(())
    }
}
