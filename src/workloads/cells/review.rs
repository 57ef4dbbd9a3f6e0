//! A person's verdict on what a program cannot judge. It stands apart, and changes no figure.

use super::run::{Planned, WORKSPACE_FILE};
use crate::base::Result;
use crate::engine::Digest;
use crate::engine::ledger::Ledger;
use crate::plan::Task;
use crate::results::scorecard::{Review, ReviewRow};

pub const NOTE: &str = "review";

/// The task's `rubric.md`, or without one its prompt.
pub fn rubric_of(task: &Task) -> Digest {
    task.rubric.unwrap_or(task.prompt)
}

/// Oldest first. A later review of a cell does not remove an earlier one.
pub fn all(ledger: &Ledger, planned: &[Planned]) -> Result<Vec<ReviewRow>> {
    let row_of = |review: Review| {
        let is_of = |planned: &&Planned| {
            planned.cell.to_string() == review.cell
                && rubric_of(&planned.cell.task) == review.rubric
        };
        let result = planned
            .iter()
            .find(is_of)
            .and_then(|planned| planned.result.as_ref());
        ReviewRow {
            current: result.is_some_and(|(attempt, _)| {
                attempt.digest_of(WORKSPACE_FILE).ok() == Some(review.workspace)
            }),
            review,
        }
    };
    ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == NOTE)
        .map(|entered| entered.data().map(row_of))
        .collect()
}
