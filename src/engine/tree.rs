//! The identity of a folder: each path, its kind, its executable bit and its bytes.
//!
//! Empty folders and times do not count, because git keeps neither.

use super::digest::{Digest, push_field};
use super::stat_cache::StatCache;
use crate::base::{Error, Result};
use rayon::prelude::*;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Made by tools that merely looked at a folder.
const LITTER: [&str; 2] = ["__pycache__", ".DS_Store"];

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    File { executable: bool, digest: Digest },
    Link(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Sorted by path.
    pub entries: Vec<(PathBuf, Content)>,
}

impl Tree {
    pub fn new(mut entries: Vec<(PathBuf, Content)>) -> Self {
        entries.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        Self { entries }
    }

    pub fn scan(root: &Path, stats: &StatCache) -> Result<Self> {
        let found: Vec<_> = walk(root).collect::<Result<_, _>>()?;
        let entries = found
            .into_par_iter()
            .map(|entry| Ok((relative(root, &entry), content_of(&entry, stats)?)))
            .collect::<Result<_>>()?;
        Ok(Self::new(entries))
    }

    /// Like `scan`, for a folder that is in use: what cannot be read counts by its name alone.
    pub fn glance(root: &Path, stats: &StatCache, max_file_bytes: u64) -> Self {
        let mut entries = Vec::new();
        for entry in walk(root).flatten() {
            let size = entry.metadata().map_or(0, |meta| meta.len());
            let content = if size <= max_file_bytes
                && let Ok(content) = content_of(&entry, stats)
            {
                content
            } else {
                Content::Link(size.to_string().into())
            };
            entries.push((relative(root, &entry), content));
        }
        Self::new(entries)
    }

    pub fn digest(&self) -> Digest {
        let mut encoded = Vec::new();
        push_field(&mut encoded, b"mmbt tree 1");
        for (path, content) in &self.entries {
            let (kind, identity): (&[u8], &[u8]) = match content {
                Content::File {
                    executable: false,
                    digest,
                } => (b"file", &digest.0),
                Content::File {
                    executable: true,
                    digest,
                } => (b"program", &digest.0),
                Content::Link(target) => (b"link", target.as_os_str().as_encoded_bytes()),
            };
            push_field(&mut encoded, path.as_os_str().as_encoded_bytes());
            push_field(&mut encoded, kind);
            push_field(&mut encoded, identity);
        }
        Digest::of(encoded)
    }
}

fn walk(root: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let entries = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    let kept = entries.filter_entry(|entry| !LITTER.iter().any(|name| entry.file_name() == *name));
    kept.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
}

fn relative(root: &Path, entry: &walkdir::DirEntry) -> PathBuf {
    entry
        .path()
        .strip_prefix(root)
        .unwrap_or(entry.path())
        .to_owned()
}

fn content_of(entry: &walkdir::DirEntry, stats: &StatCache) -> Result<Content> {
    if entry.file_type().is_symlink() {
        Ok(Content::Link(fs_err::read_link(entry.path())?))
    } else if entry.file_type().is_file() {
        let executable = entry.metadata()?.permissions().mode() & 0o100 != 0;
        Ok(Content::File {
            executable,
            digest: stats.digest(entry.path())?,
        })
    } else {
        Err(Error::bad_input(format!(
            "{} is neither a file, a folder nor a link",
            entry.path().display()
        ))
        .hint("remove it"))
    }
}
