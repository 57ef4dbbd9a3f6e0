//! A plan's rule files, as they were when the plan was read.

use super::record;
use crate::base::Result;
use crate::engine::tree::Tree;
use crate::engine::{Digest, archive};
use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::PathBuf;

pub enum Source {
    Bytes(Vec<u8>),
    /// A temporary file, for what is too large to hold.
    File(std::fs::File),
    Tree(PathBuf, Tree),
}

/// Rule files, by the path that they are published at.
#[derive(Default)]
pub struct Snapshots {
    pub files: BTreeMap<String, Source>,
    /// For a tree that is published already, the user's tree that differs from it in litter alone.
    stand_ins: BTreeMap<Digest, Option<Digest>>,
}

impl Snapshots {
    pub fn add_bytes(&mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Digest {
        let bytes = bytes.into();
        let digest = Digest::of(&bytes);
        self.files
            .insert(record::path(digest, name), Source::Bytes(bytes));
        digest
    }

    pub fn add_file(&mut self, name: &str, digest: Digest, file: std::fs::File) {
        self.files
            .insert(record::path(digest, name), Source::File(file));
    }

    /// A folder without files is the same as none.
    pub fn add_tree(&mut self, root: PathBuf, tree: Tree) -> Option<Digest> {
        if tree.entries.is_empty() {
            return None;
        }
        let digest = tree.digest();
        self.files.insert(
            record::path(digest, record::TREE_FILE),
            Source::Tree(root, tree),
        );
        Some(digest)
    }

    pub fn prompt(&self, digest: Digest) -> String {
        match self.files.get(&record::path(digest, record::PROMPT_FILE)) {
            Some(Source::Bytes(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            _ => String::new(),
        }
    }

    pub fn tree(&self, digest: Digest) -> Option<&Tree> {
        match self.files.get(&record::path(digest, record::TREE_FILE))? {
            Source::Tree(_, tree) => Some(tree),
            Source::Bytes(_) | Source::File(_) => None,
        }
    }

    pub fn stand_in(&mut self, published: Digest, users_tree: Option<Digest>) {
        self.stand_ins.insert(published, users_tree);
    }

    /// Copies a tree from where the user keeps it, for work that publishes nothing.
    pub fn copy_tree(&self, tree: Digest, destination: &std::path::Path) -> Result<()> {
        let Some(tree) = self.stand_ins.get(&tree).copied().unwrap_or(Some(tree)) else {
            return Ok(());
        };
        let mut archived = tempfile::tempfile()?;
        if let Some(source) = self.files.get(&record::path(tree, record::TREE_FILE)) {
            source.write_to(&mut archived)?;
        }
        archived.rewind()?;
        archive::unpack_rules(archived, destination)
    }
}

impl Source {
    pub fn write_to(&self, file: &mut std::fs::File) -> Result<()> {
        match self {
            Self::Bytes(bytes) => Ok(file.write_all(bytes)?),
            Self::File(source) => {
                let mut source = source;
                source.rewind()?;
                Ok(std::io::copy(&mut source, file).map(drop)?)
            }
            Self::Tree(root, tree) => archive::pack_tree(root, tree, file),
        }
    }
}
