//! Tells that a folder's files are as recorded, and keeps how they looked then for the next build.

pub use super::folder::is_evidence;

use super::folder::findings::{EvidenceState, IntactEvidence};
use super::ledger::Files;
use super::look::StatSnapshot;
use super::{Digest, Folder, evidence};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const EVIDENCE_LOOK: &str = "evidence";

impl Folder {
    /// Whether the evidence is known to be just what the ledger names, without listing it.
    pub fn evidence_is_known_intact(&self) -> bool {
        let history = self.ledger().history();
        let is_current =
            |seen: &IntactEvidence| seen.folder == self.path && seen.history == history;

        let mut state = self.findings.evidence.lock();
        if matches!(*state, EvidenceState::CacheNotAsked) {
            *state = match self
                .store
                .jotting::<IntactEvidence>(&self.name, EVIDENCE_LOOK)
            {
                Some(seen) if is_current(&seen) && seen.look.holds() => EvidenceState::Intact(seen),
                _ => EvidenceState::Unconfirmed,
            };
        }
        matches!(&*state, EvidenceState::Intact(seen) if is_current(seen))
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
        let seen = self.intact_evidence(StatSnapshot::default());
        *self.findings.evidence.lock() = EvidenceState::Intact(seen);
    }

    fn intact_evidence(&self, look: StatSnapshot) -> IntactEvidence {
        IntactEvidence {
            folder: self.path.clone(),
            history: self.ledger().history(),
            look,
        }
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
        if found.into_inner() != count {
            return None;
        }
        look.ok()?
    }

    /// `named` are the ledger's files. A no does not say that anything is wrong, only that it must
    /// be looked into.
    pub(super) fn confirm_evidence(&self, named: &Files) -> bool {
        if self.evidence_is_known_intact() {
            return true;
        }

        let root = self.path.join(evidence::ROOT);
        let count = named.keys().filter(|path| is_evidence(path)).count();
        let look = if root.exists() {
            self.look_if_as_expected(
                &root,
                |_| true,
                count,
                |path| named.get(&format!("{}/{path}", evidence::ROOT)).copied(),
            )
        } else if count == 0 {
            StatSnapshot::at(&root)
        } else {
            None
        };
        let Some(look) = look else {
            *self.findings.evidence.lock() = EvidenceState::Unconfirmed;
            return false;
        };

        let seen = self.intact_evidence(look);
        self.store.jot(&self.name, EVIDENCE_LOOK, &seen);
        *self.findings.evidence.lock() = EvidenceState::Intact(seen);
        true
    }

    /// How the whole folder looks, if it is sealed and every file is as the seal says.
    pub fn look(&self) -> Option<StatSnapshot> {
        let files = self.findings.sealed_files.lock().take()?;
        if !self.evidence_is_known_intact() {
            return None;
        }
        let others = self.look_if_as_expected(
            &self.path,
            |path| path != evidence::ROOT,
            files.len(),
            |path| files.get(path).copied(),
        )?;
        let state = std::mem::take(&mut *self.findings.evidence.lock());
        let EvidenceState::Intact(seen) = state else {
            return None;
        };
        Some([others, seen.look].into_iter().collect())
    }
}
