//! What grading a stranger's campaign would do outside a closed sandbox.

use crate::base::Result;
use crate::checks::Check;
use crate::engine::Folder;
use crate::plan::dataset::{ItemGrader, Scorer};
use crate::plan::{Grader, Plan, record};
use crate::sandbox;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

fn command_of(check: &Check) -> Option<&str> {
    let git = check.completion_tag.as_ref().map(|_| "git");
    check.run.as_deref().or(check.grader.as_deref()).or(git)
}

fn what_it_runs(scorer: &Scorer) -> Option<&str> {
    match scorer {
        Scorer::Program { command, .. } => Some(command),
        Scorer::Tests { .. } => Some("its tests, and the code in the model's replies"),
        Scorer::Builtin { .. } | Scorer::Regex(_) => None,
    }
}

/// What the scorers of data sets run, for a plan that has no sandbox.
fn unconfined_scorers(plan: &Plan, frozen: &BTreeMap<String, Arc<ItemGrader>>) -> Vec<String> {
    let frozen = frozen.iter().map(|(name, grader)| (name.as_str(), grader));
    // A correction often has its data set's scorer.
    let mut lines = BTreeSet::new();
    for (name, grader) in plan.item_graders().chain(frozen) {
        if let Some(what) = what_it_runs(&grader.scorer) {
            lines.insert(format!("{name} runs on this machine: {what}"));
        }
    }
    Vec::from_iter(lines)
}

/// The commands of graders and steps, for a plan that has no sandbox.
fn unconfined_commands(plan: &Plan, frozen: &BTreeMap<String, Arc<Grader>>) -> Vec<String> {
    let tasks = plan.design.tasks().map(|(id, task)| (id, &task.grader));
    let corrections = plan
        .corrections
        .iter()
        .map(|correction| (correction.task.clone(), &correction.grader));
    let frozen = frozen.iter().map(|(id, grader)| (id.clone(), grader));

    let mut lines = Vec::new();
    for (id, grader) in tasks.chain(corrections).chain(frozen) {
        for command in grader.checks.iter().filter_map(command_of) {
            lines.push(format!("{id} runs on this machine: {command}"));
        }
    }
    for (name, step) in &plan.steps {
        lines.push(format!(
            "the step {name} runs on this machine: {}",
            step.command
        ));
    }
    lines
}

fn reach(
    plan: &Plan,
    frozen: &BTreeMap<String, Arc<Grader>>,
    frozen_of_items: &BTreeMap<String, Arc<ItemGrader>>,
) -> Vec<String> {
    let mut commands = Vec::new();
    if let Some(pins) = &plan.design.pins
        && pins.sandbox.spec.kind == sandbox::Kind::None
    {
        commands = unconfined_commands(plan, frozen);
        commands.extend(unconfined_scorers(plan, frozen_of_items));
    }

    let mut mounts = Vec::new();
    let mut networks = Vec::new();
    let mut images = Vec::new();
    for (id, task) in plan.design.tasks() {
        for from in task.mounts.values().filter_map(|mount| mount.from.as_ref()) {
            mounts.push(format!("{id} reads {from}"));
        }

        let container = task.container.as_ref();
        if task.network || container.is_some_and(|container| container.settings.network) {
            networks.push(format!("{id} can use this machine's network"));
        }
        if container.is_some() {
            images.push(format!(
                "{id} may pull an image or build one, with the network, and runs as root in its \
                 container"
            ));
        }
    }
    [commands, mounts, networks, images].concat()
}

/// One line for each thing that the user must agree to.
pub fn reach_of_grading(plan: &Plan, frozen: &BTreeMap<String, Arc<Grader>>) -> Vec<String> {
    reach(plan, frozen, &BTreeMap::new())
}

/// The same, with every grader that an amendment replaced.
pub fn reach_of_reproducing(folder: &Folder, plan: &Plan) -> Result<Vec<String>> {
    let frozen = record::frozen_graders(folder, plan)?;
    let frozen_of_items = record::frozen_item_graders(folder, plan)?;
    Ok(reach(plan, &frozen, &frozen_of_items))
}
