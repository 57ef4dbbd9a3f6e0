//! Cells as a workload.

use super::grade::{self, Graders, Grading, Role};
use super::grade_node::Grade;
use super::kind::IMAGE_INPUT;
use super::run::{self, Planned};
use super::run_node::Run;
use super::sandboxes::SandboxContext;
use super::{audit, score};
use crate::base::Result;
use crate::engine::derive::Derive;
use crate::engine::graph::Edge;
use crate::engine::ledger::Attempt;
use crate::engine::nodes::{derive, node};
use crate::engine::{Folder, Graph, Node, NodeId, Output};
use crate::plan::{Cell, Plan};
use crate::results::scorecard::Scorecard;
use crate::workloads::workload::{
    AddedNodes, AuditFindings, Expected, Graded, Measurements, Served, Workload,
};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub struct Cells;

impl Workload for Cells {
    fn add_nodes(
        &self,
        graph: &mut Graph,
        campaign: &Served,
        added: &mut AddedNodes,
    ) -> Result<()> {
        let local = &campaign.candidates.base;
        let graders = Graders::of(&local.folder, campaign.unpinned_plan)?;
        let context = Arc::new(SandboxContext::of(local));

        let mut runs = HashMap::new();
        for cell in campaign.unpinned_plan.design.cells() {
            let foundation = cell
                .foundation_node()
                .and_then(|node| runs.get(&node).copied());
            let run = add_run(graph, campaign, &cell, foundation);
            runs.insert(cell.run_node(), run);
            added.observations.push(run.id());

            let gradings = graders.gradings(&cell);
            added
                .counted
                .extend(add_grades(graph, campaign, gradings, &context, run));
        }
        Ok(())
    }

    fn read<'a>(&self, folder: &'a Folder, plan: &'a Plan) -> Result<Box<dyn Measurements + 'a>> {
        let planned = run::planned(plan, &folder.ledger())?;
        Ok(Box::new(CellResults {
            folder,
            plan,
            planned,
        }))
    }
}

fn add_run(
    graph: &mut Graph,
    campaign: &Served,
    cell: &Cell,
    foundation: Option<Output<Attempt>>,
) -> Output<Attempt> {
    let mut sources = campaign.sources.clone();
    if let Some(foundation) = foundation {
        sources.push((foundation.id(), Edge::Informs));
    }
    if let Some(image) = campaign.images.get(&cell.task_id()) {
        sources.push((*image, Edge::Keyed(Some(IMAGE_INPUT))));
    }

    let cohorts = &campaign.unpinned_plan.design.suites[&*cell.suite].cohorts;
    let (when, priority) = campaign.turn_of(&cell.suite, cohorts, cell.replicate);
    let work = Run {
        candidates: campaign.candidates.clone(),
        cell: cell.clone(),
        warmup: campaign.warmup,
        foundation,
        runner_for: campaign.runner_for,
    };
    let run = node(
        &campaign.candidates.base.folder,
        &cell.run_node(),
        run::STAGE,
        work,
    )
    .in_pool(campaign.slots);
    graph.add_output(
        Node {
            priority,
            when,
            ..run
        },
        sources,
    )
}

/// The raw grading comes first.
fn add_grades(
    graph: &mut Graph,
    campaign: &Served,
    gradings: Vec<Grading>,
    context: &Arc<SandboxContext>,
    run: Output<Attempt>,
) -> Vec<NodeId> {
    let folder = &campaign.candidates.base.folder;
    let sandbox = campaign.pins.sandbox;
    let decider = gradings
        .iter()
        .rposition(|grading| !matches!(grading.role, Role::Frozen));

    let mut grades: Vec<NodeId> = Vec::new();
    for (index, grading) in gradings.into_iter().enumerate() {
        let mut sources = vec![
            (run.id(), Edge::Keyed(Some(grade::RECEIPT_INPUT))),
            (campaign.plan.id(), Edge::OrderOnly),
        ];
        if grading.grader.runs_programs() {
            sources.push((sandbox.id(), Edge::Keyed(Some(grade::SANDBOX_INPUT))));
        }
        if matches!(grading.role, Role::Correction(_)) {
            sources.push((grades[0], Edge::Keyed(Some(grade::RAW_GRADE_INPUT))));
        }

        let name = grading.node();
        let stage = grading.stage();
        let work = Grade {
            folder: folder.clone(),
            context: context.clone(),
            grading,
            run,
            sandbox,
            decides: decider == Some(index),
        };
        let pool = if work.is_costly() {
            campaign.processors
        } else {
            campaign.readers
        };
        grades.push(graph.add(derive(folder, &name, stage, work).in_pool(pool), sources));
    }
    grades
}

struct CellResults<'a> {
    folder: &'a Folder,
    plan: &'a Plan,
    planned: Vec<Planned>,
}

impl Measurements for CellResults<'_> {
    fn results(&self) -> Vec<&Arc<Attempt>> {
        let results = self
            .planned
            .iter()
            .filter_map(|planned| planned.result.as_ref());
        results.map(|(attempt, _)| attempt).collect()
    }

    fn expected(&self, nodes: &HashSet<&str>) -> Vec<Expected<'_>> {
        let mut expected = Vec::new();
        for planned in &self.planned {
            let node = planned.cell.run_node();
            if nodes.contains(node.as_str()) {
                expected.push(Expected {
                    node,
                    stamp: planned.stamp(),
                    result: planned.result.as_ref().map(|(attempt, _)| attempt),
                    limits: Some(&planned.cell.task.limits),
                });
            }
        }
        expected
    }

    fn counted_outputs(&self) -> Result<Vec<(String, String)>> {
        let graders = Graders::of(self.folder, self.plan)?;
        let mut outputs = Vec::new();
        for planned in &self.planned {
            if planned.result.is_none() {
                continue;
            }
            for grading in graders.gradings(&planned.cell) {
                outputs.push((grading.node(), grading.file("json")));
            }
        }
        Ok(outputs)
    }

    fn unchecked(&self) -> Vec<String> {
        audit::unchecked(self.folder, &self.planned)
    }

    fn audit(&self, findings: &mut AuditFindings) -> Result<()> {
        audit::examine(self.folder, self.plan, &self.planned, findings)
    }

    fn score(&self, card: &mut Scorecard, graded: &Graded) -> Result<()> {
        if self.plan.design.import.is_some() {
            return Ok(());
        }
        score::add_to(card, self.folder, self.plan, &self.planned, graded.grades)
    }
}
