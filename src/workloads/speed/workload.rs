//! Speed as a workload.

use super::bench;
use super::samples::{Measured, SAMPLES_FILE};
use super::topology::{self, Tried};
use crate::base::{Result, round};
use crate::engine::graph::When;
use crate::engine::ledger::Attempt;
use crate::engine::nodes::node;
use crate::engine::{Folder, Graph, Node, Stamp};
use crate::plan::Plan;
use crate::results::operation::SpeedRow;
use crate::results::scorecard::Scorecard;
use crate::workloads::receipts::{self, checked_receipt};
use crate::workloads::workload::{
    AddedNodes, AuditFindings, Expected, Graded, Measurements, Served, Workload,
};
use std::collections::HashSet;
use std::sync::Arc;

const FEWEST_TOKENS_FOR_A_RATE: f64 = 16.0;

pub struct Speed;

impl Workload for Speed {
    fn add_nodes(
        &self,
        graph: &mut Graph,
        campaign: &Served,
        added: &mut AddedNodes,
    ) -> Result<()> {
        let Some(benchmarks) = &campaign.unpinned_plan.design.bench else {
            return Ok(());
        };
        let when = if campaign.only_suites.is_empty() {
            When::Stale
        } else {
            When::Later
        };
        for (name, load) in benchmarks.loads() {
            let work = bench::Bench {
                candidates: campaign.candidates.clone(),
                node: name.clone(),
                load,
                warmup: campaign.warmup,
            };
            let bench = node(&campaign.candidates.base.folder, &name, bench::STAGE, work)
                .in_pool(campaign.slots);
            let bench = Node {
                alone: true,
                optional: true,
                when,
                ..bench
            };
            added
                .observations
                .push(graph.add(bench, campaign.sources.clone()));
        }
        Ok(())
    }

    fn read<'a>(&self, folder: &'a Folder, plan: &'a Plan) -> Result<Box<dyn Measurements + 'a>> {
        Ok(Box::new(SpeedResults {
            folder,
            plan,
            results: results(plan, folder)?,
        }))
    }
}

struct SpeedResults<'a> {
    folder: &'a Folder,
    plan: &'a Plan,
    results: Vec<(Stamp, Arc<Attempt>)>,
}

impl Measurements for SpeedResults<'_> {
    fn results(&self) -> Vec<&Arc<Attempt>> {
        self.results.iter().map(|(_, attempt)| attempt).collect()
    }

    fn expected(&self, nodes: &HashSet<&str>) -> Vec<Expected<'_>> {
        let mut expected = Vec::new();
        for (stamp, attempt) in &self.results {
            if nodes.contains(attempt.node.as_str()) {
                expected.push(Expected {
                    node: attempt.node.clone(),
                    stamp: stamp.clone(),
                    result: Some(attempt),
                    limits: None,
                });
            }
        }
        expected
    }

    fn unchecked(&self) -> Vec<String> {
        let mut unchecked = Vec::new();
        for (_, attempt) in &self.results {
            if self.folder.may_lack(&attempt.path_of(SAMPLES_FILE)) {
                unchecked.push(format!(
                    "that the figures of {} follow from its samples",
                    attempt.node
                ));
            }
        }
        unchecked
    }

    fn audit(&self, findings: &mut AuditFindings) -> Result<()> {
        for (stamp, attempt) in &self.results {
            if let Err(error) = check_speed(self.folder, stamp, attempt) {
                findings
                    .faults
                    .push(receipts::fault(self.folder, &attempt.node, error));
            }
        }
        Ok(())
    }

    fn score(&self, card: &mut Scorecard, _: &Graded) -> Result<()> {
        let ledger = self.folder.ledger();
        for planned in bench::planned(self.plan, &ledger)? {
            let Some(attempt) = &planned.result else {
                card.operation.pending_speed.push(planned.node);
                continue;
            };
            if let Some(row) = row_of(&planned, attempt)? {
                card.operation.speed.push(row);
            }
        }

        if let (Some(topology), Some(pins)) = (&self.plan.design.topology, &self.plan.design.pins) {
            card.operation.topology = topology::selection(topology, pins, &ledger)?;
        }
        Ok(())
    }
}

fn row_of(planned: &bench::Planned, attempt: &Attempt) -> Result<Option<SpeedRow>> {
    let mut measured: Measured = attempt.facts()?;
    let Some(mut figures) = measured.figures.pop() else {
        return Ok(None);
    };
    // In a batch the time to the first token is partly a wait in the queue.
    if planned.load.concurrency != 1 {
        figures.prefill_tokens_per_s = None;
    }

    let mut joules = measured.energy.as_ref().and_then(|energy| energy.joules);
    // These weigh the prompt against the reply, so they would be those of another load.
    if figures.short_replies > 0 {
        figures.aggregate_tokens_per_s = None;
        figures.latency_s = None;
        joules = None;
        let fewest = figures.completion_tokens.map_or(0.0, |tokens| tokens.min);
        if fewest < FEWEST_TOKENS_FOR_A_RATE {
            figures.decode_tokens_per_s = None;
        }
    }

    let tokens = measured.completion_tokens.max(1) as f64;
    Ok(Some(SpeedRow {
        node: planned.node.clone(),
        attempt: attempt.folder.clone(),
        deployment: measured.deployment,
        load: planned.load,
        figures,
        joules_per_token: joules.map(|joules| round(joules / tokens, 4)),
        energy: measured.energy,
    }))
}

/// The results of the benchmarks and trials that a plan asks for, with the stamps that they must
/// have.
fn results(plan: &Plan, folder: &Folder) -> Result<Vec<(Stamp, Arc<Attempt>)>> {
    let ledger = folder.ledger();
    let mut results = Vec::new();
    if let (Some(topology), Some(pins)) = (&plan.design.topology, &plan.design.pins) {
        for (_, stamp, result) in topology::trials(topology, pins, &ledger) {
            if let Some(attempt) = result {
                results.push((stamp, attempt));
            }
        }
    }
    for planned in bench::planned(plan, &ledger)? {
        if let Some(attempt) = planned.result {
            results.push((planned.stamp, attempt));
        }
    }
    Ok(results)
}

fn check_speed(folder: &Folder, stamp: &Stamp, attempt: &Attempt) -> Result<()> {
    checked_receipt(folder, attempt)?;
    let measured = if stamp.stage == topology::TRIAL.name {
        attempt.facts::<Tried>()?.measured
    } else {
        Some(attempt.facts::<Measured>()?)
    };
    if let Some(measured) = measured
        && !folder.may_lack(&attempt.path_of(SAMPLES_FILE))
    {
        measured.check_against_samples(folder, attempt)?;
    }
    Ok(())
}
