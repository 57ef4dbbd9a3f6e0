//! Archives of a tree of rules: files and links, without times.

use super::limits::refuse_long_path;
use super::read::{Item, for_each_item};
use super::write::{append, append_link, header};
use crate::base::{Error, Result};
use crate::engine::digest::{Digest, Hashing};
use crate::engine::tree::{Content, Tree};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use tar::EntryType;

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

pub(super) fn not_in_a_tree(path: &Path) -> Error {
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
