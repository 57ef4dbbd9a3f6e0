//! A person's verdict on what a program cannot judge. It stands apart, and changes no figure.

use super::run::{Planned, workspace_of};
use crate::base::Result;
use crate::engine::Digest;
use crate::engine::ledger::Ledger;
use crate::plan::Task;
use crate::results::scorecard::{Review, ReviewRow};
use std::collections::HashMap;

pub const NOTE: &str = "review";

/// The task's `rubric.md`, or without one its prompt.
pub fn rubric_of(task: &Task) -> Digest {
    task.rubric.unwrap_or(task.prompt)
}

/// Oldest first. A later review of a cell does not remove an earlier one.
pub fn all(ledger: &Ledger, planned: &[Planned]) -> Result<Vec<ReviewRow>> {
    let mut reviews: Vec<Review> = Vec::new();
    for entry in ledger.notes() {
        if entry.note.kind == NOTE {
            reviews.push(entry.data()?);
        }
    }
    if reviews.is_empty() {
        return Ok(Vec::new());
    }

    let cells: HashMap<_, _> = planned
        .iter()
        .map(|planned| (planned.cell.to_string(), planned))
        .collect();
    let mut rows = Vec::new();
    for review in reviews {
        let current = cells
            .get(&review.cell)
            .is_some_and(|planned| is_current(&review, planned));
        rows.push(ReviewRow { current, review });
    }
    Ok(rows)
}

/// Whether the reviewer saw the cell's present rubric and result.
fn is_current(review: &Review, planned: &Planned) -> bool {
    let Some((attempt, _)) = &planned.result else {
        return false;
    };
    rubric_of(&planned.cell.task) == review.rubric
        && workspace_of(attempt) == Some(review.workspace)
}
