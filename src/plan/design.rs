//! What is measured: the suites, and all else that a freeze fixes.

use super::cell::Cell;
use super::dataset::Dataset;
use super::order::in_order;
use super::pins::Pins;
use super::setup::Setup;
use super::task::Task;
use super::{compare, import, speed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Part of every frozen plan, so its wording must never change.
pub const EXCLUSION_POLICY: &str = "The first valid attempt at a cell is its result. An attempt \
    that the infrastructure cut is kept, excluded and tried again. Any other exclusion needs a \
    recorded reason.";

/// The part of a plan that a freeze fixes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    pub question: Option<String>,
    pub exclusion_policy: String,
    /// Absent until the pin nodes have run, and in an imported campaign.
    pub pins: Option<Pins>,
    pub setup: Option<Arc<Setup>>,
    /// Those of tasks.
    pub suites: BTreeMap<String, Suite>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub datasets: BTreeMap<String, Arc<Dataset>>,
    /// Part of the plan only where speed is measured. Elsewhere slots and replicas may change
    /// freely.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operating: Option<speed::Operating>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<speed::Bench>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<speed::Topology>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<import::Import>,
    /// A comparison has nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compare: Option<compare::Declared>,
}

impl Design {
    /// Of tasks and of items.
    pub fn cell_count(&self) -> u64 {
        let tasks = self
            .suites
            .values()
            .map(|suite| (suite.n(), suite.tasks.len()));
        let items = self.datasets.values().map(|set| (set.n(), set.items));
        let each = tasks.chain(items);
        each.fold(0, |sum, (n, size)| {
            sum.saturating_add(u64::from(n).saturating_mul(size as u64))
        })
    }

    /// Each suite's name and cohorts, whether it holds tasks or items.
    pub fn cohorts(&self) -> impl Iterator<Item = (&String, &Vec<u32>)> {
        let tasks = self
            .suites
            .iter()
            .map(|(name, suite)| (name, &suite.cohorts));
        tasks.chain(self.datasets.iter().map(|(name, set)| (name, &set.cohorts)))
    }

    /// Of tasks alone.
    pub fn cells(&self) -> Vec<Cell> {
        let mut cells = Vec::new();
        for (name, suite) in &self.suites {
            let name = Arc::<str>::from(name.as_str());
            for (task_name, task) in suite.tasks_in_order() {
                let first = Cell {
                    suite: name.clone(),
                    task_name: task_name.as_str().into(),
                    replicate: 1,
                    task: task.clone(),
                };
                cells.extend((1..=suite.n()).map(|replicate| Cell {
                    replicate,
                    ..first.clone()
                }));
            }
        }
        cells
    }

    /// By `SUITE/TASK`.
    pub fn tasks(&self) -> impl Iterator<Item = (String, &Arc<Task>)> {
        self.suites.iter().flat_map(|(suite, chosen)| {
            chosen
                .tasks
                .iter()
                .map(move |(name, task)| (format!("{suite}/{name}"), task))
        })
    }

    pub fn task(&self, id: &str) -> Option<&Arc<Task>> {
        let (suite, task) = id.split_once('/')?;
        self.suites.get(suite)?.tasks.get(task)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suite {
    /// Rising. The last is the suite's `n`.
    pub cohorts: Vec<u32>,
    pub tasks: BTreeMap<String, Arc<Task>>,
}

impl Suite {
    pub fn tasks_in_order(&self) -> Vec<(&String, &Arc<Task>)> {
        in_order(&self.tasks, |task| {
            task.builds_on
                .iter()
                .map(|base| base.task.as_str())
                .collect()
        })
    }

    pub fn n(&self) -> u32 {
        self.cohorts.last().copied().unwrap_or_default()
    }
}
