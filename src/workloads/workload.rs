//! What the graph, the audit, the scorecard and `verify` need of a kind of measurement.

use super::cells::grade::Grades;
use super::cells::runner::Runner;
use super::items::ask_node::Ask;
use super::items::scores::Scores;
use crate::agent::limits::Limits;
use crate::base::Result;
use crate::deploy::campaign::Candidates;
use crate::deploy::pins::PinNodes;
use crate::deploy::prober::Prober;
use crate::engine::graph::{Edge, PoolId, When};
use crate::engine::ledger::Attempt;
use crate::engine::{Folder, Graph, Inputs, NodeId, Output, Stamp};
use crate::plan::Plan;
use crate::plan::pipeline::Serve;
use crate::results::scorecard::Scorecard;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub trait Workload: Sync {
    /// Adds its nodes for a measured campaign.
    fn add_nodes(&self, graph: &mut Graph, campaign: &Served, added: &mut AddedNodes)
    -> Result<()>;

    /// What enters the audit's key of it, and comes by no edge.
    fn audit_inputs(&self, _folder: &Folder, _plan: &Plan) -> Result<Inputs> {
        Ok(Inputs::default())
    }

    /// Finds its results in a published folder, and looks at nothing else.
    fn read<'a>(&self, folder: &'a Folder, plan: &'a Plan) -> Result<Box<dyn Measurements + 'a>>;
}

/// A campaign whose nodes are in the graph as far as a probed server.
pub struct Served<'a> {
    pub candidates: Arc<Candidates>,
    pub unpinned_plan: &'a Plan,
    pub plan: Output<Plan>,
    pub pins: PinNodes,
    /// The pin of each task's own image, by `SUITE/TASK`.
    pub images: &'a BTreeMap<String, NodeId>,
    pub warmup: Output<Prober>,
    /// The edges that every measurement has: to the pins, and to the server.
    pub sources: Vec<(NodeId, Edge)>,
    /// The server's slots.
    pub slots: PoolId,
    pub processors: PoolId,
    /// For work so quick that a processor would idle while the next is handed out.
    pub readers: PoolId,
    pub runner_for: fn(&Serve) -> &'static dyn Runner,
    /// Cells with a higher replicate are left for later.
    pub only_cohort: Option<u32>,
    /// If there are any, all else is left for later.
    pub only_suites: &'a [String],
}

impl Served<'_> {
    /// Whether this build measures a replicate of a suite, and its priority: earlier cohorts first,
    /// and within one a whole replicate of every task before the next.
    pub fn turn_of(&self, suite: &str, cohorts: &[u32], replicate: u32) -> (When, u64) {
        let suites = self.only_suites;
        let is_chosen = suites.is_empty() || suites.iter().any(|chosen| chosen == suite);
        let when = if is_chosen && self.only_cohort.is_none_or(|n| replicate <= n) {
            When::Stale
        } else {
            When::Later
        };
        let cohort = cohorts.partition_point(|n| *n < replicate);
        (when, ((cohort as u64) << 32) | u64::from(replicate))
    }
}

/// Where a scorecard gets what was derived from the measurements.
pub struct Graded<'a> {
    pub grades: &'a Grades<'a>,
    pub scores: &'a Scores<'a>,
}

#[derive(Default)]
pub struct AddedNodes {
    /// The measurements, which the audit examines.
    pub observations: Vec<NodeId>,
    /// Those whose result is spread over several attempts. The audit finds these in the ledger.
    pub asks: Vec<(NodeId, Ask)>,
    /// What is derived from them, which the scorecard counts.
    pub counted: Vec<NodeId>,
}

/// What a plan asks for at one node.
pub struct Expected<'a> {
    pub node: String,
    pub stamp: Stamp,
    pub result: Option<&'a Arc<Attempt>>,
    /// Those under which an attempt must have ended the same way.
    pub limits: Option<&'a Limits>,
}

/// By `SUITE/TASK`, each group of replicates in which the model gave the very same replies.
pub type Identical = BTreeMap<String, Vec<Vec<u32>>>;

#[derive(Default)]
pub struct AuditFindings {
    /// Each names what is wrong, and the way out.
    pub faults: Vec<String>,
    pub cells: usize,
    pub pending_cells: usize,
    pub identical_replicates: Identical,
}

/// One workload's part of one published campaign.
pub trait Measurements: Sync {
    /// The attempts that are its results.
    fn results(&self) -> Vec<&Arc<Attempt>> {
        Vec::new()
    }

    /// What the plan asks for at those of these nodes that are its own.
    fn expected(&self, _nodes: &HashSet<&str>) -> Vec<Expected<'_>> {
        Vec::new()
    }

    /// The node and the file of each derived output that the scorecard counts.
    fn counted_outputs(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// What `audit` takes on trust under `verify --partial`.
    fn unchecked(&self) -> Vec<String> {
        Vec::new()
    }

    /// Proves what ran, and not how well.
    fn audit(&self, findings: &mut AuditFindings) -> Result<()>;

    /// Adds its figures. The scorecard has the deployments and the excluded attempts already.
    fn score(&self, card: &mut Scorecard, graded: &Graded) -> Result<()>;
}
