//! Data sets as a workload.

use super::ask_node::Ask;
use super::batch::{ASK, Attempts, Batch, BatchInGraph};
use super::score_node::Score;
use super::scores::{self, Role, Scoring};
use super::{audit, count};
use crate::base::Result;
use crate::engine::evidence::RECEIPT;
use crate::engine::graph::Edge;
use crate::engine::ledger::Attempt;
use crate::engine::nodes::{derive, node};
use crate::engine::{Digest, Folder, Graph, Inputs, Node, NodeId};
use crate::plan::Plan;
use crate::results::scorecard::{CorrectionScore, Scorecard};
use crate::workloads::cells::grade::SANDBOX_INPUT;
use crate::workloads::receipts;
use crate::workloads::workload::{
    AddedNodes, AuditFindings, Expected, Graded, Measurements, Served, Workload,
};
use std::collections::HashSet;
use std::sync::Arc;

pub struct Items;

/// The nodes that settle a batch's key. The model sees no sandbox, so that pin is not among them.
fn settling_edges(campaign: &Served) -> Vec<(NodeId, Edge)> {
    let pins = campaign.pins.of_server().map(|(_, pin)| pin);
    let nodes = pins.into_iter().chain(campaign.candidates.select);
    nodes.map(|node| (node, Edge::Informs)).collect()
}

fn add_ask(graph: &mut Graph, campaign: &Served, of: &BatchInGraph) -> (NodeId, Ask) {
    let batch = &of.batch;
    let work = Ask {
        of: of.clone(),
        warmup: campaign.warmup,
        runner_for: campaign.runner_for,
        // Speed is measured on a server that has nothing else to do.
        may_overlap: campaign.unpinned_plan.design.bench.is_none(),
    };
    let folder = &campaign.candidates.base.folder;
    let (when, priority) = campaign.turn_of(&batch.suite, &batch.dataset.cohorts, batch.replicate);
    let ask = Node {
        alone: true,
        priority,
        when,
        ..node(folder, &batch.node(), ASK, work.clone()).in_pool(campaign.slots)
    };

    let mut sources = settling_edges(campaign);
    let server = campaign.sources.iter();
    sources.extend(server.filter(|(_, edge)| *edge == Edge::OrderOnly));
    (graph.add(ask, sources), work)
}

fn add_score(graph: &mut Graph, campaign: &Served, ask: NodeId, work: Score) -> NodeId {
    let mut sources = settling_edges(campaign);
    sources.extend([(ask, Edge::Informs), (campaign.plan.id(), Edge::OrderOnly)]);
    let runs_programs = work.scoring.grader.scorer.runs_programs();
    if runs_programs {
        sources.push((work.sandbox.id(), Edge::Keyed(Some(SANDBOX_INPUT))));
    }

    let folder = &campaign.candidates.base.folder;
    let score = Node {
        // It scores the replies that there are.
        partial: true,
        // Its tests use every processor, and have a limit of time.
        alone: runs_programs,
        ..derive(folder, &work.scoring.node(), scores::STAGE, work).in_pool(campaign.processors)
    };
    graph.add(score, sources)
}

impl Workload for Items {
    fn add_nodes(
        &self,
        graph: &mut Graph,
        campaign: &Served,
        added: &mut AddedNodes,
    ) -> Result<()> {
        let folder = &campaign.candidates.base.folder;
        for scorings in Scoring::all(folder, campaign.unpinned_plan)? {
            let of = BatchInGraph {
                batch: scorings[0].batch.clone(),
                candidates: campaign.candidates.clone(),
                pins: campaign.pins,
            };
            let (ask, work) = add_ask(graph, campaign, &of);
            added.asks.push((ask, work));

            let mut roles = scorings.iter().map(|scoring| &scoring.role);
            let last_of_all = roles.rposition(|role| match role {
                Role::Raw => true,
                Role::Frozen => false,
                Role::Correction(correction) => correction.listed.len() == of.batch.dataset.items,
            });
            for (index, scoring) in scorings.into_iter().enumerate() {
                let work = Score {
                    of: of.clone(),
                    decides: Some(index) >= last_of_all && !matches!(scoring.role, Role::Frozen),
                    scoring,
                    sandbox: campaign.pins.sandbox,
                };
                added.counted.push(add_score(graph, campaign, ask, work));
            }
        }
        Ok(())
    }

    fn audit_inputs(&self, folder: &Folder, plan: &Plan) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for (name, dataset) in &plan.design.datasets {
            let asked = (dataset.questions, &dataset.limits, &dataset.cohorts);
            inputs.insert(format!("data set {name}"), Digest::of_json(&asked));
        }
        for batch in Batch::all(plan) {
            for attempt in batch.attempts(plan, &folder.ledger())?.valid {
                inputs.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
            }
        }
        Ok(inputs)
    }

    fn read<'a>(&self, folder: &'a Folder, plan: &'a Plan) -> Result<Box<dyn Measurements + 'a>> {
        let mut batches = Vec::new();
        for scorings in Scoring::all(folder, plan)? {
            let attempts = scorings[0].batch.attempts(plan, &folder.ledger())?;
            batches.push((scorings, attempts));
        }
        Ok(Box::new(ItemResults {
            folder,
            plan,
            batches,
        }))
    }
}

struct ItemResults<'a> {
    folder: &'a Folder,
    plan: &'a Plan,
    /// Each batch's scorings, of which the raw one is the first.
    batches: Vec<(Vec<Scoring>, Attempts)>,
}

impl ItemResults<'_> {
    fn count_answered(&self, raw: &Scoring, attempts: &Attempts) -> Result<usize> {
        let folder = self.folder;
        if let Some(setup) = &self.plan.design.setup {
            for attempt in &attempts.valid {
                audit::check_attempt(folder, setup, &raw.batch, attempt)?;
            }
        }
        if audit::lacks_replies(folder, attempts) {
            return Ok(raw.read(folder, folder.sealed_outputs())?.count());
        }
        audit::count_answered(folder, &raw.batch, attempts)
    }
}

impl Measurements for ItemResults<'_> {
    fn results(&self) -> Vec<&Arc<Attempt>> {
        let batches = self.batches.iter();
        batches.flat_map(|(_, attempts)| &attempts.valid).collect()
    }

    fn expected(&self, nodes: &HashSet<&str>) -> Vec<Expected<'_>> {
        let mut expected = Vec::new();
        for (scorings, attempts) in &self.batches {
            let node = scorings[0].batch.node();
            if let Some(stamp) = &attempts.stamp
                && nodes.contains(node.as_str())
            {
                expected.push(Expected {
                    node,
                    stamp: stamp.clone(),
                    result: attempts.valid.last(),
                    limits: None,
                });
            }
        }
        expected
    }

    fn counted_outputs(&self) -> Result<Vec<(String, String)>> {
        let scorings = self.batches.iter().flat_map(|(scorings, _)| scorings);
        Ok(scorings
            .map(|scoring| (scoring.node(), scoring.file()))
            .collect())
    }

    fn unchecked(&self) -> Vec<String> {
        let mut unchecked = Vec::new();
        for (scorings, attempts) in &self.batches {
            if audit::lacks_replies(self.folder, attempts) {
                let file = scorings[0].file();
                unchecked.push(format!("that {file} follows from the replies"));
            }
        }
        unchecked
    }

    fn audit(&self, findings: &mut AuditFindings) -> Result<()> {
        for (scorings, attempts) in &self.batches {
            let batch = &scorings[0].batch;
            match self.count_answered(&scorings[0], attempts) {
                Ok(answered) => {
                    findings.cells += answered;
                    findings.pending_cells += batch.dataset.items.saturating_sub(answered);
                }
                Err(error) => {
                    let fault = receipts::fault(self.folder, batch.node(), error);
                    findings.faults.push(fault);
                }
            }
        }
        Ok(())
    }

    fn score(&self, card: &mut Scorecard, graded: &Graded) -> Result<()> {
        for correction in &self.plan.item_corrections {
            card.corrections.push(CorrectionScore {
                name: correction.name.clone(),
                task: correction.task.clone(),
                reason: correction.reason.clone(),
                cells: 0,
                changed: 0,
            });
        }

        let first = card.cells.len();
        for (scorings, attempts) in &self.batches {
            count::add_batch(card, scorings, attempts, graded.scores)?;
        }
        // An item's replicates stand together, as a task's do.
        card.cells[first..].sort_unstable_by(|a, b| {
            (&a.suite, &a.task, a.replicate).cmp(&(&b.suite, &b.task, b.replicate))
        });
        for (name, dataset) in &self.plan.design.datasets {
            card.add_dataset(name, dataset, self.plan.origins.get(name));
        }
        for correction in &self.plan.item_corrections {
            let suite = card.suites.get_mut(correction.suite());
            if let Some(facts) = suite.and_then(|suite| suite.dataset.as_mut()) {
                facts.runs_programs |= correction.grader.scorer.runs_programs();
            }
        }
        Ok(())
    }
}
