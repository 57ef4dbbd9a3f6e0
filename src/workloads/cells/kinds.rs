//! The kinds of task.

use super::harbor::kind::HarborKind;
use super::kind::TaskKind;
use super::workspace_task::WorkspaceTask;
use crate::plan::Task;

pub fn of(task: &Task) -> Box<dyn TaskKind + '_> {
    match &task.container {
        Some(harbor) => Box::new(HarborKind {
            harbor,
            grader: &task.grader,
        }),
        None => Box::new(WorkspaceTask),
    }
}
