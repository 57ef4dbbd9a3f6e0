//! Tells that a folder's files are as recorded, and keeps how they looked then for the next build.

use super::ledger::Files;
use super::look::StatSnapshot;
use super::{Digest, Folder, evidence};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const EVIDENCE_LOOK: &str = "evidence";

/// The evidence of one folder, when it was just what one history of its ledger names.
#[derive(Serialize, Deserialize)]
struct Seen {
    folder: PathBuf,
    history: Option<Digest>,
    look: StatSnapshot,
}

#[derive(Default)]
pub struct Findings {
    /// The cache has been asked once this is set.
    evidence: Mutex<Option<Option<Seen>>>,
    /// What the folder must hold outside its evidence, once it is known to be sealed.
    pub(super) sealed_files: Mutex<Option<Files>>,
}

pub fn is_evidence(path: &str) -> bool {
    path.strip_prefix(evidence::ROOT)
        .is_some_and(|rest| rest.starts_with('/'))
}

impl Folder {
    /// Whether the evidence is known to be just what the ledger names, without listing it.
    pub fn evidence_is_known_intact(&self) -> bool {
        let history = self.ledger().history();
        let is_current = |seen: &Seen| seen.folder == self.path && seen.history == history;
        let from_cache = || {
            self.store
                .jotting(&self.name, EVIDENCE_LOOK)
                .filter(|seen: &Seen| is_current(seen) && seen.look.holds())
        };
        self.findings
            .evidence
            .lock()
            .get_or_insert_with(from_cache)
            .as_ref()
            .is_some_and(is_current)
    }

    /// The files among the evidence that no attempt made.
    pub fn unaccounted_evidence(&self) -> crate::base::Result<Vec<String>> {
        if self.evidence_is_known_intact() {
            return Ok(Vec::new());
        }
        let named = self.ledger().files();
        super::seal::list(
            &self.path,
            |path| path == evidence::ROOT || is_evidence(path),
            |path| is_evidence(path) && !named.contains_key(path),
        )
    }

    /// Makes the evidence known to be intact, if it is.
    pub fn look_at_evidence(&self) {
        if !self.evidence_is_known_intact() {
            let named = self.ledger().files();
            self.confirm_evidence(&named);
        }
    }

    /// For a reader that has compared every file itself.
    pub fn take_evidence_as_intact(&self) {
        let seen = Seen {
            folder: self.path.clone(),
            history: self.ledger().history(),
            look: StatSnapshot::default(),
        };
        *self.findings.evidence.lock() = Some(Some(seen));
    }

    /// Absent unless the files below `root` are just the `count` that `expected` knows.
    fn look_if_as_expected(
        &self,
        root: &Path,
        enter: fn(&str) -> bool,
        count: usize,
        expected: impl Fn(&str) -> Option<Digest> + Sync,
    ) -> Option<StatSnapshot> {
        let found = AtomicUsize::new(0);
        let look = StatSnapshot::below(root, enter, |path, meta| {
            found.fetch_add(1, Relaxed);
            expected(path).is_some_and(|digest| {
                self.store.stats.digest_of(meta, || root.join(path)).ok() == Some(digest)
            })
        });
        look.ok()?.filter(|_| found.into_inner() == count)
    }

    /// `named` are the ledger's files. A no does not say that anything is wrong, only that it must be looked into.
    pub(super) fn confirm_evidence(&self, named: &Files) -> bool {
        if self.evidence_is_known_intact() {
            return true;
        }
        let (root, count) = (
            self.path.join(evidence::ROOT),
            named.keys().filter(|path| is_evidence(path)).count(),
        );
        let look = match root.exists() {
            true => self.look_if_as_expected(
                &root,
                |_| true,
                count,
                |path| named.get(&format!("{}/{path}", evidence::ROOT)).copied(),
            ),
            false => StatSnapshot::at(&root).filter(|_| count == 0),
        };
        let seen = look.map(|look| Seen {
            folder: self.path.clone(),
            history: self.ledger().history(),
            look,
        });
        seen.iter()
            .for_each(|seen| self.store.jot(&self.name, EVIDENCE_LOOK, seen));
        self.findings.evidence.lock().insert(seen).is_some()
    }

    /// How the whole folder looks, if it is sealed and every file is as the seal says.
    pub fn look(&self) -> Option<StatSnapshot> {
        let files = self
            .findings
            .sealed_files
            .lock()
            .take()
            .filter(|_| self.evidence_is_known_intact())?;
        let others = self.look_if_as_expected(
            &self.path,
            |path| path != evidence::ROOT,
            files.len(),
            |path| files.get(path).copied(),
        )?;
        Some(
            [others, self.findings.evidence.lock().take()??.look]
                .into_iter()
                .collect(),
        )
    }
}
