//! An author's decision to exclude one reply. The other replies of its attempt stand.

use crate::base::Result;
use crate::engine::ledger::{Attempt, Event, Ledger, Note};
use crate::engine::{Digest, Folder};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The kind of its note in the ledger.
const NOTE: &str = "reply_excluded";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Exclusion {
    pub attempt: String,
    pub question: Digest,
    /// `SUITE/ID/REPLICATE`.
    pub cell: String,
    pub reason: String,
    /// The reply's verdict, if it had one by then.
    pub known_verdict: Option<String>,
}

impl Exclusion {
    pub fn enter(&self, folder: &Folder) -> Result<()> {
        folder.append(Event::Note(Note::new(NOTE, self)?)).map(drop)
    }
}

/// Those that concern these attempts.
pub fn of(ledger: &Ledger, attempts: &[Arc<Attempt>]) -> Result<Vec<Exclusion>> {
    let mut exclusions = Vec::new();
    for entry in ledger
        .notes()
        .iter()
        .filter(|entry| entry.note.kind == NOTE)
    {
        let exclusion: Exclusion = entry.data()?;
        if attempts
            .iter()
            .any(|attempt| attempt.folder == exclusion.attempt)
        {
            exclusions.push(exclusion);
        }
    }
    Ok(exclusions)
}
