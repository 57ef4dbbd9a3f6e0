//! Cells, the units that a campaign runs and grades.

use super::task::Task;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const MAX_REPLICATES: u32 = 10_000;

pub const MAX_CELLS: u64 = 1_000_000;

/// Whether the node is a cell's run, whose attempts are the ones that get a score.
pub fn is_run(node: &str) -> bool {
    node.starts_with("run/")
}

/// One replicate of one task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    pub suite: Arc<str>,
    pub task_name: Arc<str>,
    pub replicate: u32,
    pub task: Arc<Task>,
}

impl Cell {
    pub fn task_id(&self) -> String {
        format!("{}/{}", self.suite, self.task_name)
    }

    /// The run whose workspace this one builds on.
    pub fn foundation_node(&self) -> Option<String> {
        self.task
            .builds_on
            .as_ref()
            .map(|base| format!("run/{}/{}/{}", self.suite, base.task, self.replicate))
    }

    pub fn run_node(&self) -> String {
        format!("run/{self}")
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.suite, self.task_name, self.replicate)
    }
}
