//! What became of each object in a push or a pull, and the sum of it.

use crate::base::Error;
use serde::Serialize;

/// What a push or a pull came to. Files with the same bytes are one object.
#[derive(Default, Serialize)]
pub struct Tally {
    pub copied: usize,
    pub copied_bytes: u64,
    pub already_there: usize,
    /// The ids of those that were pushed or loaded.
    pub images: Vec<String>,
    pub problems: Vec<String>,
}

/// What became of one object. An `Err` beside it means that the remote cannot be used at all.
pub(super) enum TransferOutcome {
    Copied(u64),
    AlreadyThere,
    Refused(Error),
    /// The remote answered 403, which may or may not be about this object alone.
    Withheld(Error),
}

impl TransferOutcome {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Copied(_) | Self::AlreadyThere)
    }
}

impl Tally {
    pub(super) fn add(&mut self, outcome: TransferOutcome) {
        match outcome {
            TransferOutcome::Copied(bytes) => {
                self.copied += 1;
                self.copied_bytes += bytes;
            }
            TransferOutcome::AlreadyThere => self.already_there += 1,
            TransferOutcome::Refused(error) | TransferOutcome::Withheld(error) => {
                self.problems.push(error.with_hint())
            }
        }
    }
}
