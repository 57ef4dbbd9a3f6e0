//! Another party's results, read from the tables that the plan publishes. Nothing is measured.

use super::cells::grade::Grades;
use super::workload::{AddedNodes, AuditFindings, Measurements, Served, Workload};
use crate::base::Result;
use crate::engine::{Folder, Graph};
use crate::plan::Plan;
use crate::plan::import::Import;
use crate::results::scorecard::{Scorecard, *};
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

    fn score(&self, card: &mut Scorecard, _: &Grades) -> Result<()> {
        match self.import {
            Some(import) => add_imported(card, self.folder, import),
            None => Ok(()),
        }
    }
}

fn add_imported(card: &mut Scorecard, folder: &Folder, import: &Import) -> Result<()> {
    let tables = import.read_published(folder)?;
    let mut firsts = HashMap::new();
    for ((task, replicate), cell) in tables.cells {
        let tokens = cell.completion_tokens.filter(|tokens| *tokens > 0);
        let first = tokens.map(|tokens| *firsts.entry((task.clone(), tokens)).or_insert(replicate));
        let score = CellScore {
            suite: import.suite.clone(),
            task,
            replicate,
            raw: cell.raw,
            corrected: cell.corrected,
            frozen: None,
            structural: cell.structural,
            numeric: Default::default(),
            finish: cell.finish,
            wall_s: cell.wall_s,
            completion_tokens: cell.completion_tokens,
            tokens_per_s: cell.tokens_per_s,
            same_as: first.filter(|first| *first != replicate),
            reason: None,
            energy: None,
            shipped: None,
            evidence_intact: None,
            class: None,
            defects: Vec::new(),
            provenance: Provenance::default(),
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
    card.extended = (!tables.extended.is_empty()).then(|| Extended::of(tables.extended));
    card.add_suite(
        &import.suite,
        &import.cohorts,
        &import.tasks.iter().collect::<Vec<_>>(),
    );
    Ok(())
}
