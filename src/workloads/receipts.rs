//! What the audit asks of every measurement, and the file in which it says what it found.

use crate::base::{Error, Result};
use crate::engine::Folder;
use crate::engine::evidence::{self, Receipt};
use crate::engine::ledger::Attempt;

pub const AUDIT_NODE: &str = "audit";
pub const AUDIT_FILE: &str = "audit.json";

/// Checks that a receipt says what the ledger says of its attempt.
pub fn checked_receipt(folder: &Folder, attempt: &Attempt) -> Result<Receipt> {
    let receipt = folder.receipt(attempt)?;
    let agrees = attempt.ending.as_ref().is_some_and(|ending| {
        ending.excluded == receipt.excluded
            && ending
                .files
                .iter()
                .filter(|(name, _)| *name != evidence::RECEIPT)
                .eq(&receipt.files)
    });
    let is_of_attempt = receipt.attempt == attempt.folder
        && receipt.node == attempt.node
        && receipt.stamp.key == attempt.key;
    let is_sound = agrees && is_of_attempt && receipt.stamp.is_consistent();
    if !is_sound || attempt.facts::<serde_json::Value>()? != receipt.facts {
        let file = folder.shown(&attempt.path_of(evidence::RECEIPT));
        return Err(Error::failed(format!("{file} disagrees with the ledger")));
    }
    Ok(receipt)
}

/// A fault of the audit's, with the way out. `subject` is what `mmbt invalidate` takes.
pub fn fault(folder: &Folder, subject: impl std::fmt::Display, error: Error) -> String {
    let way_out = error.hint.unwrap_or_else(|| {
        format!(
            "measure it again: mmbt invalidate {} {subject} --reason ...",
            folder.name
        )
    });
    format!("{subject}: {}; {way_out}", error.message)
}
