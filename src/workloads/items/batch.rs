//! One replicate of one data set: the key under which it is asked, and its attempts.

use super::exclusion::{self, Exclusion};
use crate::base::Result;
use crate::deploy::campaign::Candidates;
use crate::deploy::pins::PinNodes;
use crate::engine::evidence::RECEIPT;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Digest, Inputs, Stamp, Values};
use crate::plan::dataset::Dataset;
use crate::plan::{Plan, Setup, ask_node};
use crate::workloads::speed::topology;
use std::sync::Arc;

/// Its version must never change: that would make every user's model answer again.
pub const ASK: Stage = Stage::new("ask", 1, Kind::Observe);

#[derive(Clone)]
pub struct Batch {
    pub suite: Arc<str>,
    pub dataset: Arc<Dataset>,
    pub replicate: u32,
}

/// What the ledger says of a batch under one key.
#[derive(Default)]
pub struct Attempts {
    /// Absent until it is settled how the model is served.
    pub stamp: Option<Stamp>,
    /// Oldest first.
    pub valid: Vec<Arc<Attempt>>,
    /// The single replies that the author excluded.
    pub exclusions: Vec<Exclusion>,
    /// Where the first attempt began that the author excluded whole.
    pub first_excluded_line: Option<usize>,
}

impl Attempts {
    /// All that decides which reply is an item's.
    pub fn inputs(&self) -> Result<Inputs> {
        let mut inputs = Inputs::default()
            .with_setting("excluded replies", &self.exclusions)
            .with_setting("excluded attempts", &self.first_excluded_line);
        for attempt in &self.valid {
            inputs.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
        Ok(inputs)
    }
}

impl Batch {
    pub fn all(plan: &Plan) -> Vec<Self> {
        let mut batches = Vec::new();
        for (suite, dataset) in &plan.design.datasets {
            batches.extend((1..=dataset.n()).map(|replicate| Self {
                suite: suite.as_str().into(),
                dataset: dataset.clone(),
                replicate,
            }));
        }
        batches
    }

    pub fn node(&self) -> String {
        ask_node(&self.suite, self.replicate)
    }

    pub fn cell_id(&self, item: &str) -> String {
        format!("{}/{item}/{}", self.suite, self.replicate)
    }

    /// All that the model could feel, apart from the questions. Each reply names its own.
    fn stamp(&self, setup: &Setup, pins: &Inputs) -> Stamp {
        let inputs = setup
            .inputs()
            .merged(pins)
            .with("sampling", Digest::of_json(&setup.sampling))
            .with("replicate", Digest::of_json(&self.replicate));
        ASK.stamp(inputs)
    }

    pub fn attempts_under(&self, ledger: &Ledger, stamp: Option<Stamp>) -> Result<Attempts> {
        let Some(stamp) = stamp else {
            return Ok(Attempts::default());
        };
        let mut attempts = Attempts::default();
        for attempt in ledger.attempts_at(&self.node()) {
            if attempt.key != stamp.key {
                continue;
            }
            if attempt.is_valid() {
                attempts.valid.push(attempt.clone());
            } else if attempt.invalidation.is_some() {
                let line = attempt.begun_at_line;
                attempts.first_excluded_line.get_or_insert(line);
            }
        }
        attempts.exclusions = exclusion::of(ledger, &attempts.valid)?;
        attempts.stamp = Some(stamp);
        Ok(attempts)
    }

    /// For a plan that has its pins.
    pub fn attempts(&self, plan: &Plan, ledger: &Ledger) -> Result<Attempts> {
        let design = &plan.design;
        let setup = match design.topology {
            Some(_) => topology::layout(plan, ledger)?.map(|layout| layout.setup),
            None => design.setup.clone(),
        };
        let served = setup.zip(design.pins.as_ref());
        let stamp = served.map(|(setup, pins)| self.stamp(&setup, &pins.inputs_of_server()));
        self.attempts_under(ledger, stamp)
    }
}

/// A batch in a graph, where the pins are the values of nodes.
#[derive(Clone)]
pub struct BatchInGraph {
    pub batch: Batch,
    pub candidates: Arc<Candidates>,
    pub pins: PinNodes,
}

impl BatchInGraph {
    pub fn stamp(&self, values: &Values) -> Option<Stamp> {
        if let Some(select) = self.candidates.select {
            values.get(select)?;
        }
        let setup = &self.candidates.settled(values).ok()?.setup;
        Some(
            self.batch
                .stamp(setup, &self.pins.inputs_of_server(values)?),
        )
    }

    pub fn attempts(&self, values: &Values) -> Result<Attempts> {
        let ledger = self.candidates.base.folder.ledger();
        self.batch.attempts_under(&ledger, self.stamp(values))
    }
}
