//! A workspace's files, set against those that it began with, and the text of those that the model
//! wrote.

use crate::base::text::{count, shorten};
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::engine::archive::{self, Item};
use crate::engine::tree::{Content, Tree};
use crate::sandbox::environment::change;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_FILES: usize = 300;
const MAX_PATH_CHARS: usize = 200;
const MAX_TEXT_BYTES: u64 = 64 << 10;
const MAX_TEXT_BYTES_OF_A_FILE: u64 = 16 << 10;
/// Of the archive, once unpacked. A listing is not worth minutes.
const MAX_READ_BYTES: u64 = 64 << 20;

/// Folders that programs fill. Each is one row.
const FOLDED: [&str; 7] = [
    ".git",
    ".venv",
    "venv",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".cache",
];

#[derive(Default, Serialize)]
pub struct Listing {
    files: Vec<File>,
    is_cut: bool,
    #[serde(skip)]
    text_bytes: u64,
}

#[derive(Serialize)]
struct File {
    path: String,
    bytes: Option<u64>,
    note: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "crate::base::is_default")]
    is_cut: bool,
}

/// The files that a task starts with, by their path in the workspace.
#[derive(Default)]
pub struct Start(BTreeMap<PathBuf, Content>);

impl From<Tree> for Start {
    fn from(tree: Tree) -> Self {
        Self(
            tree.entries
                .into_iter()
                .map(|(path, content)| (archive::with_git_folders(&path), content))
                .collect(),
        )
    }
}

fn folded_folder(path: &Path) -> Option<&Path> {
    path.ancestors()
        .skip(1)
        .filter(|folder| FOLDED.iter().any(|name| folder.ends_with(name)))
        .last()
}

/// Empty for what is not text. The last character may have been cut.
fn text_in(bytes: &[u8], is_whole: bool) -> &str {
    let text = str::from_utf8(bytes)
        .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
    let cut_bytes = if is_whole { 0 } else { 3 };
    if text.contains('\0') || bytes.len() - text.len() > cut_bytes {
        ""
    } else {
        text
    }
}

impl Listing {
    fn add(&mut self, path: &Path, bytes: Option<u64>, note: &str, text: &str) {
        if self.files.len() == MAX_FILES {
            self.is_cut = true;
            return;
        }
        self.text_bytes += text.len() as u64;
        self.files.push(File {
            path: shorten(&path.to_string_lossy(), MAX_PATH_CHARS),
            bytes,
            note: shorten(note, MAX_PATH_CHARS),
            text: text.to_owned(),
            is_cut: !text.is_empty() && Some(text.len() as u64) < bytes,
        });
    }

    /// An error is the one way to leave an archive early.
    fn stop_if_full(&mut self, read_bytes: u64) -> Result<()> {
        self.is_cut |= read_bytes > MAX_READ_BYTES;
        if self.is_cut {
            return Err(Error::failed("the listing is full"));
        }
        Ok(())
    }

    /// As much of a file as there is room to show.
    fn start_of(&self, bytes: &mut dyn Read) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        bytes
            .take(MAX_TEXT_BYTES_OF_A_FILE.min(MAX_TEXT_BYTES - self.text_bytes))
            .read_to_end(&mut start)?;
        Ok(start)
    }

    fn add_file(
        &mut self,
        path: &Path,
        size: u64,
        bytes: &mut dyn Read,
        before: Option<&Content>,
    ) -> Result<()> {
        let start = self.start_of(bytes)?;
        let (note, start) = match before {
            None => ("new", &start[..]),
            Some(Content::File { digest, .. })
                if *digest == Digest::of_reader(start.chain(bytes), size)? =>
            {
                ("unchanged", &[][..])
            }
            Some(_) => ("changed", &start[..]),
        };
        self.add(
            path,
            Some(size),
            note,
            text_in(start, start.len() as u64 == size),
        );
        Ok(())
    }
}

/// What a model changed in a task's own container.
/// The image is not at hand, so nothing is called new.
pub fn of_change(tar: impl Read) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut read_bytes = 0u64;
    let mut folded = None::<PathBuf>;

    let read = archive::for_each_entry(tar, |path, entry| {
        let path = Path::new("/").join(path);
        let kind = entry.header().entry_type();
        let size = entry.size();
        read_bytes = read_bytes.saturating_add(size).saturating_add(512);
        match (
            change::whited_out(&path),
            folded_folder(&path),
            entry.link_name()?.map(|target| target.into_owned()),
        ) {
            (Some(gone), ..) => listing.add(&gone, None, "deleted", ""),
            _ if kind.is_dir() => {}
            (_, Some(folder), _) if folded.as_deref() == Some(folder) => {}
            (_, Some(folder), _) => listing.add(
                &folded.insert(folder.to_owned()).join(""),
                None,
                "a folder",
                "",
            ),
            (.., Some(target)) if kind.is_symlink() => {
                listing.add(&path, None, &format!("a link to {}", target.display()), "")
            }
            (.., Some(target)) => listing.add(
                &path,
                None,
                &format!("another name of /{}", target.display()),
                "",
            ),
            _ => {
                let start = listing.start_of(entry)?;
                listing.add(
                    &path,
                    Some(size),
                    "new or changed",
                    text_in(&start, start.len() as u64 == size),
                );
            }
        }
        listing.stop_if_full(read_bytes)
    });
    if listing.is_cut {
        Ok(listing)
    } else {
        read.map(|()| listing)
    }
}

pub fn of(tar: impl Read, Start(start): &Start) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut folded = BTreeMap::<PathBuf, (usize, u64)>::new();
    let mut unseen: BTreeMap<_, _> = start
        .iter()
        .map(|(path, content)| (path.as_path(), content))
        .collect();
    let mut read_bytes = 0u64;
    let read = archive::for_each_item(tar, |path, item| {
        let before = unseen.remove(path);
        let size = match item {
            Item::File { size, .. } => size,
            _ => 0,
        };
        // Each entry has a header too.
        read_bytes = read_bytes.saturating_add(size).saturating_add(512);
        match (item, folded_folder(path)) {
            (Item::Folder, _) => {}
            (_, Some(folder)) => {
                let (files, bytes) = folded.entry(folder.to_owned()).or_default();
                *files += 1;
                *bytes = bytes.saturating_add(size);
            }
            _ if read_bytes > MAX_READ_BYTES => listing.add(path, Some(size), "not read", ""),
            (Item::Link(target), _) if before == Some(&Content::Link(target.clone())) => {
                listing.add(path, None, "unchanged", "")
            }
            (Item::Link(target), _) => {
                listing.add(path, None, &format!("a link to {}", target.display()), "")
            }
            (Item::File { bytes, .. }, _) => listing.add_file(path, size, bytes, before)?,
            (Item::HardLink(first_name), _) => listing.add(
                path,
                None,
                &format!("another name of {}", first_name.display()),
                "",
            ),
            (Item::Sparse { size, .. }, _) => {
                listing.add(path, Some(size), "a file with holes", "")
            }
            (Item::Fifo, _) => listing.add(path, None, "a FIFO", ""),
        }
        listing.stop_if_full(read_bytes)
    });

    if listing.is_cut {
        for folder in folded.keys() {
            listing.add(&folder.join(""), None, "a folder", "");
        }
        return Ok(listing);
    }
    read?;
    for (folder, (files, bytes)) in folded {
        listing.add(&folder.join(""), Some(bytes), &count(files, "file"), "");
    }
    for path in unseen
        .into_keys()
        .filter(|path| folded_folder(path).is_none())
    {
        listing.add(path, None, "not in the archive", "");
    }
    Ok(listing)
}
