//! Cells, the units that a campaign runs and grades.

use super::nodes::run_node;
use super::task::Task;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const MAX_REPLICATES: u32 = 10_000;

pub const MAX_CELLS: u64 = 1_000_000;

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
        self.task.builds_on.as_ref().map(|base| {
            run_node(format_args!(
                "{}/{}/{}",
                self.suite, base.task, self.replicate
            ))
        })
    }

    pub fn run_node(&self) -> String {
        run_node(self)
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.suite, self.task_name, self.replicate)
    }
}
