//! Another party's results, read from the tables that the plan publishes. Nothing is measured.

use super::workload::{AddedNodes, AuditFindings, Graded, Measurements, Served, Workload};
use crate::base::Result;
use crate::engine::{Folder, Graph};
use crate::plan::Plan;
use crate::plan::import::Import;
use crate::results::scorecard::*;
use std::collections::HashMap;

pub struct Imported;

impl Workload for Imported {
    fn add_nodes(&self, _: &mut Graph, _: &Served, _: &mut AddedNodes) -> Result<()> {
        Ok(())
    }

    fn read<'a>(&self, folder: &'a Folder, plan: &'a Plan) -> Result<Box<dyn Measurements + 'a>> {
        Ok(Box::new(ImportedTables {
            folder,
            import: plan.design.import.as_ref(),
        }))
    }
}

struct ImportedTables<'a> {
    folder: &'a Folder,
    import: Option<&'a Import>,
}

impl Measurements for ImportedTables<'_> {
    fn audit(&self, findings: &mut AuditFindings) -> Result<()> {
        if let Some(import) = self.import {
            findings.cells += import.read_published(self.folder)?.cells.len();
        }
        Ok(())
    }

    fn score(&self, card: &mut Scorecard, _: &Graded) -> Result<()> {
        match self.import {
            Some(import) => add_imported(card, self.folder, import),
            None => Ok(()),
        }
    }
}

fn add_imported(card: &mut Scorecard, folder: &Folder, import: &Import) -> Result<()> {
    let tables = import.read_published(folder)?;
    let mut first_replicates = HashMap::new();
    for ((task, replicate), cell) in tables.cells {
        // Replicates of a task with the very same count of tokens are taken to repeat the first.
        let mut same_as = None;
        if let Some(tokens) = cell.completion_tokens
            && tokens > 0
        {
            let first = *first_replicates
                .entry((task.clone(), tokens))
                .or_insert(replicate);
            if first != replicate {
                same_as = Some(first);
            }
        }

        let score = CellScore {
            corrected: cell.corrected,
            structural: cell.structural,
            finish: cell.finish,
            wall_s: cell.wall_s,
            completion_tokens: cell.completion_tokens,
            tokens_per_s: cell.tokens_per_s,
            same_as,
            ..CellScore::new(&import.suite, task, replicate, cell.raw)
        };
        if cell.raw != cell.corrected {
            let (reason, bound_to) = cell
                .correction
                .unwrap_or(("the source gives no reason".to_owned(), Default::default()));
            card.corrected_cells.push(CorrectedCell {
                cell: score.id(),
                correction: None,
                reason,
                from: cell.raw,
                to: cell.corrected,
                bound_to,
            });
        }
        card.cells.push(score);
    }

    card.extended = if tables.extended.is_empty() {
        None
    } else {
        Some(Extended::of(tables.extended))
    };
    card.add_suite(
        &import.suite,
        &import.cohorts,
        &import.tasks.iter().collect::<Vec<_>>(),
    );
    Ok(())
}
