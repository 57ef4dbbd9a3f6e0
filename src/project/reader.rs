//! Reads the files of a project's rules, and gathers those that must be published.

use super::litter;
use super::root::Project;
use crate::base::yaml::Document;
use crate::base::{Error, Result, files, privacy};
use crate::engine::Digest;
use crate::engine::tree::Tree;
use crate::plan::lock::DataPin;
use crate::plan::paths::locate;
use crate::plan::pins::Files;
use crate::plan::rules::Snapshots;
use crate::plan::{RuleFile, host_folder, record};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Files that a pipeline names are published up to this size, so that a stranger can run it.
const MAX_PUBLISHED_BYTES: u64 = 1 << 20;

/// Reads rules, and gathers the files that must be published with them.
pub struct Reader<'a> {
    pub project: &'a Project,
    pub snapshots: Snapshots,
    /// What the lock knows of files that may be absent here.
    remembered: Files,
    /// The files that the rules name by path.
    pub named_files: Files,
    /// The pins of the tables that are fetched, as the lock keeps them.
    pub data: BTreeMap<String, DataPin>,
}

impl<'a> Reader<'a> {
    pub fn new(project: &'a Project, remembered: Files) -> Self {
        Self {
            project,
            snapshots: Snapshots::default(),
            remembered,
            named_files: Files::new(),
            data: BTreeMap::new(),
        }
    }

    pub(super) fn document(&self, path: &Path) -> Result<Document> {
        Document::read(path, &self.project.shown(path))
    }

    pub(super) fn tree(&mut self, folder: PathBuf) -> Result<Option<Digest>> {
        self.tree_without(folder, &[])
    }

    pub(super) fn tree_without(
        &mut self,
        folder: PathBuf,
        left_out: &[PathBuf],
    ) -> Result<Option<Digest>> {
        if !folder.exists() {
            return Ok(None);
        }
        if !folder.is_dir() {
            return Err(Error::bad_input(format!(
                "{} must be a folder",
                self.project.shown(&folder)
            ))
            .hint("move the file into a folder of that name"));
        }

        let mut tree =
            Tree::scan(&folder, &self.project.store.stats).map_err(Error::into_bad_input)?;
        tree.entries
            .retain(|(path, _)| !left_out.contains(&folder.join(path)));
        litter::remove_from(&mut tree, &folder, &self.project.shown(&folder));
        Ok(self.snapshots.add_tree(folder, tree))
    }

    /// The name under which a file is pinned and published: `~/...` if it is in the home folder.
    /// One that the lock has already stays, since keys may hold it.
    pub fn published_name(&self, path: &str) -> String {
        if self.remembered.contains_key(path) || !path.starts_with('/') {
            return path.to_owned();
        }
        if let Some(name) = privacy::from_home(path) {
            return name;
        }

        // In a clone, the path is in the author's home folder and not in this one.
        if !Path::new(path).exists() {
            for name in self.remembered.keys() {
                if name.starts_with("~/") && path.ends_with(&name[1..]) {
                    return name.clone();
                }
            }
        }
        path.to_owned()
    }

    /// The digest of a file or folder that rules name by its path. A clone may lack it, and still
    /// regrade.
    pub fn named(&mut self, typed: &str) -> Result<Digest> {
        let path = locate(&self.project.root, typed);
        let pinned = self.remembered.get(typed).copied();
        let digest = if path.exists() {
            let content = host_folder::content_of(&path, pinned, &self.project.store.stats)?;
            litter::report(typed, &content.litter);
            content.digest
        } else {
            pinned.ok_or_else(|| Error::bad_input(format!("{typed} does not exist")))?
        };
        self.named_files.insert(typed.to_owned(), digest);
        Ok(digest)
    }

    /// Like `named`, and publishes the file too if it is small.
    pub fn named_and_published(&mut self, typed: &str) -> Result<Digest> {
        let digest = self.named(typed)?;
        let path = locate(&self.project.root, typed);
        if !path.exists() || total_size(&path) > MAX_PUBLISHED_BYTES {
            return Ok(digest);
        }

        if path.is_dir() {
            self.tree(path)?;
        } else {
            self.snapshots
                .add_bytes(record::OTHER_FILE, fs_err::read(path)?);
        }
        Ok(digest)
    }

    /// A file or folder of the project that is published whole.
    pub fn published(&mut self, typed: &str) -> Result<RuleFile> {
        let path = self.project.root.join(typed);
        crate::engine::look::watch(&path);
        let content = if path.is_dir() {
            self.tree(path.clone())?
        } else {
            files::read_if_present(&path)?
                .map(|bytes| self.snapshots.add_bytes(record::OTHER_FILE, bytes))
        };
        Ok(RuleFile {
            content: content.ok_or_else(|| {
                Error::bad_input(format!("{typed} does not exist, or holds no files"))
            })?,
            is_folder: path.is_dir(),
        })
    }
}

fn total_size(path: &Path) -> u64 {
    walkdir::WalkDir::new(path)
        .into_iter()
        .flatten()
        .filter_map(|entry| Some(entry.path().metadata().ok()?.len()))
        .sum()
}
