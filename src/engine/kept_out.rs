//! Evidence that is kept out of git: the folder's own `.gitignore` names it, and the ledger has its
//! sizes.
//!
//! It is sealed like any other evidence. A clone lacks it until `mmbt pull`, and must not take that
//! for damage.

use super::evidence::RECEIPT;
use super::ledger::{Attempt, Event, Files, Note};
use super::{Digest, Folder};
use crate::base::files::{self, Durability};
use crate::base::text::count;
use crate::base::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub const IGNORE_FILE: &str = ".gitignore";
/// It overrules the ignore rules of every folder above, so only this file can keep evidence out.
pub const IGNORE_NOTHING: &str = "!*\n";

const NOTE: &str = "kept_out";
/// Keeps a note far below the limit of a ledger's line.
const SIZES_IN_A_NOTE: usize = 100_000;

type Sizes = Vec<(Digest, u64)>;

/// Each note has the limit from then on, and only the sizes that no earlier one has.
#[derive(Default, Serialize, Deserialize)]
pub struct KeptOut {
    max_in_git: Option<u64>,
    pub sizes: BTreeMap<Digest, u64>,
}

impl KeptOut {
    /// A receipt always stays in git, and an ignore file has no way to spell a line end.
    fn holds(&self, path: &str, digest: Digest) -> bool {
        let is_large = self
            .sizes
            .get(&digest)
            .zip(self.max_in_git)
            .is_some_and(|(size, limit)| *size > limit);
        is_large && !is_receipt(path) && !path.contains(['\n', '\r'])
    }

    pub fn files(&self, folder: &Folder) -> BTreeMap<String, Digest> {
        let ledger = folder.ledger();
        if self.sizes.is_empty() {
            return BTreeMap::new();
        }
        ledger
            .attempts()
            .iter()
            .flat_map(|attempt| attempt.files())
            .filter(|(path, digest)| self.holds(path, *digest))
            .collect()
    }
}

pub fn is_receipt(path: &str) -> bool {
    path.rsplit('/').next() == Some(RECEIPT)
}

/// The line of a `.gitignore` that matches this path alone.
fn pattern_of(path: &str) -> String {
    let mut pattern = String::from("/");
    for c in path.chars() {
        if r"\*?[ ".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern.push('\n');
    pattern
}

impl Folder {
    pub fn kept_out(&self) -> Result<KeptOut> {
        let mut whole = KeptOut::default();
        for entry in self.ledger().notes() {
            if entry.note.kind != NOTE {
                continue;
            }
            let mut part: KeptOut = entry.data()?;
            whole.max_in_git = part.max_in_git;
            whole.sizes.append(&mut part.sizes);
        }
        Ok(whole)
    }

    /// The size of an intact file that is over the limit, if the ledger lacks it.
    fn unnoted_size(
        &self,
        kept: &KeptOut,
        limit: u64,
        path: &str,
        digest: Digest,
    ) -> Option<(Digest, u64)> {
        let size = self.locate(path).ok()?.metadata().ok()?.len();
        let is_new = size > limit && !kept.sizes.contains_key(&digest) && !is_receipt(path);
        if !is_new || self.digest_on_disk(path) != Some(digest) {
            return None;
        }
        Some((digest, size))
    }

    /// The `.gitignore` that a limit calls for and the sizes that the ledger lacks, unless it is in
    /// place.
    fn change_for(&self, max_in_git: Option<u64>) -> Result<Option<(String, Sizes)>> {
        let mut kept = KeptOut {
            max_in_git,
            ..self.kept_out()?
        };
        let mut new = Vec::new();
        if let Some(limit) = max_in_git {
            let attempts = self.ledger().attempts().to_vec();
            new = attempts
                .par_iter()
                .flat_map_iter(|attempt| {
                    attempt
                        .files()
                        .filter_map(|(path, digest)| self.unnoted_size(&kept, limit, &path, digest))
                })
                .collect();
            kept.sizes.extend(new.iter().copied());
        }

        let mut text = IGNORE_NOTHING.to_owned();
        for path in kept.files(self).keys() {
            text.push_str(&pattern_of(path));
        }
        let is_change = self
            .ledger()
            .noted_digest(IGNORE_FILE)
            .is_some_and(|noted| noted != Digest::of(&text));
        if !is_change {
            return Ok(None);
        }
        Ok(Some((text, new)))
    }

    pub fn keeps_out(&self, max_in_git: Option<u64>) -> Result<bool> {
        Ok(self.change_for(max_in_git)?.is_none())
    }

    /// Makes git pass over the evidence that is larger than the limit, and over no other.
    pub fn keep_out(&self, max_in_git: Option<u64>) -> Result<()> {
        let Some((text, new)) = self.change_for(max_in_git)? else {
            return Ok(());
        };
        let digest = Digest::of(&text);
        self.write(IGNORE_FILE, text.as_bytes(), digest, Durability::Synced)?;

        let mut parts: Vec<_> = new.chunks(SIZES_IN_A_NOTE).collect();
        let last = parts.pop().unwrap_or_default();
        for part in parts {
            self.note_sizes(max_in_git, part, Files::new())?;
        }
        self.note_sizes(
            max_in_git,
            last,
            Files::from([(IGNORE_FILE.to_owned(), digest)]),
        )
    }

    fn note_sizes(
        &self,
        max_in_git: Option<u64>,
        sizes: &[(Digest, u64)],
        files: Files,
    ) -> Result<()> {
        let kept = KeptOut {
            max_in_git,
            sizes: sizes.iter().copied().collect(),
        };
        self.append(Event::Note(Note {
            files,
            routine: true,
            ..Note::new(NOTE, &kept)?
        }))?;
        Ok(())
    }

    pub fn lacks(&self, file: &str) -> bool {
        self.locate(file)
            .is_ok_and(|path| path.symlink_metadata().is_err())
    }

    /// The files of an attempt that git cannot have brought. An adopted one's sizes are in another
    /// ledger.
    fn unpulled(&self, kept: &KeptOut, attempt: &Attempt) -> Vec<String> {
        let is_adopted = attempt.ending.as_ref().is_some_and(|ending| ending.adopted);
        if kept.sizes.is_empty() && !is_adopted {
            return Vec::new();
        }
        let elsewhere = attempt
            .files()
            .filter(|(path, digest)| is_adopted || kept.holds(path, *digest));
        elsewhere
            .map(|(path, _)| path)
            .filter(|path| self.lacks(path))
            .collect()
    }

    /// Fails, and says how to pull, if the evidence of one attempt or of any is still on a remote.
    pub fn confirm_pulled(&self, only: Option<&Attempt>) -> Result<()> {
        let kept = self.kept_out()?;
        let absent: Vec<_> = match only {
            Some(attempt) => self.unpulled(&kept, attempt),
            None => self
                .ledger()
                .attempts()
                .iter()
                .flat_map(|attempt| self.unpulled(&kept, attempt))
                .collect(),
        };
        let Some(first) = absent.first() else {
            return Ok(());
        };

        let mut message = format!("{} is missing", self.shown(first));
        if absent.len() > 1 {
            message += &format!(", with {}", count(absent.len() - 1, "more file"));
        }
        Err(Error::failed(message).hint(format!(
            "git does not hold large evidence: get it with `{}`; \
             if it is gone for good, see `mmbt invalidate --lost`",
            self.pull_command()
        )))
    }

    /// Git leaves ignored files behind when it changes branches. Entered as a cut attempt, they
    /// would stand in the way of their own receipt when the branches are merged.
    pub fn refuse_leftovers(&self, max_in_git: u64) -> Result<()> {
        for attempt in self.unknown_attempts()? {
            let entries = files::visible_entries(&self.locate(&attempt)?)?;
            let is_leftover = entries.iter().all(|path| {
                path.metadata().is_ok_and(|meta| meta.len() > max_in_git)
                    && !path.ends_with(RECEIPT)
            });
            if is_leftover {
                let shown = self.shown(&attempt);
                return Err(Error::failed(format!(
                    "{shown} holds only evidence that another branch keeps out of git"
                ))
                .hint(
                    "merge that branch; or `mmbt push` on that branch, and then delete this folder",
                ));
            }
        }
        Ok(())
    }

    /// For `verify --partial`, which lists these files and all that it cannot check without them.
    pub fn forgo(&self, files: BTreeSet<String>) {
        let _ = self.forgone.set(files);
    }

    pub fn may_lack(&self, file: &str) -> bool {
        self.forgone.get().is_some_and(|files| files.contains(file))
    }
}
