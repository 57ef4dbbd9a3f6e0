//! What this process has found out about a folder's files, so that it checks each only once.

use crate::engine::digest::Digest;
use crate::engine::ledger::Files;
use crate::engine::look::StatSnapshot;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Default)]
pub struct Findings {
    pub evidence: Mutex<EvidenceState>,
    /// What the folder must hold outside its evidence, once it is known to be sealed.
    pub sealed_files: Mutex<Option<Files>>,
}

#[derive(Default)]
pub enum EvidenceState {
    #[default]
    CacheNotAsked,
    Unconfirmed,
    Intact(IntactEvidence),
}

/// The evidence of one folder, when it was just what one history of its ledger names.
#[derive(Serialize, Deserialize)]
pub struct IntactEvidence {
    pub folder: PathBuf,
    pub history: Option<Digest>,
    pub look: StatSnapshot,
}
