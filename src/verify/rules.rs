//! The plan is the one that was frozen, and every rule that it names is there.

use crate::base::{Context, Error, Result};
use crate::engine::{Digest, Folder, archive};
use crate::plan::dataset::{ANSWERS_FILE, QUESTIONS_FILE};
use crate::plan::{Plan, diff, record};
use rayon::prelude::*;
use std::collections::BTreeSet;

pub fn check(folder: &Folder, plan: &Plan) -> Result<()> {
    let drift = record::drift(folder, plan)?;
    if !drift.is_empty() {
        let drift = drift.join("; ");
        return Err(Error::failed(format!(
            "the plan is not the frozen one: {drift}"
        )));
    }
    check_commitments(folder)?;

    for (_, task) in plan.design.tasks() {
        for prompt in [task.system, task.rubric, Some(task.prompt)]
            .into_iter()
            .flatten()
        {
            folder.read_checked(&record::path(prompt, record::PROMPT_FILE), prompt)?;
        }
    }
    for dataset in plan.design.datasets.values() {
        folder.open_checked(
            &record::path(dataset.questions, QUESTIONS_FILE),
            dataset.questions,
        )?;
    }
    for (_, grader) in plan.item_graders() {
        folder.open_checked(&record::path(grader.answers, ANSWERS_FILE), grader.answers)?;
    }
    trees_of(plan)
        .into_par_iter()
        .try_for_each(|tree| check_tree(folder, tree))
}

/// One freeze comes first, and each amendment says truly what it changed.
fn check_commitments(folder: &Folder) -> Result<()> {
    let commitments = record::commitments(&folder.ledger());
    for (index, entry) in commitments.iter().enumerate() {
        let is_freeze = entry.note.kind == record::FREEZE;
        if is_freeze != (index == 0) {
            return Err(Error::failed(
                "the ledger must have one freeze, before any amendment",
            ));
        }
    }

    for pair in commitments.windows(2) {
        let amendment = &pair[1];
        let before = record::plan_of(folder, &pair[0])?;
        let after = record::plan_of(folder, amendment)?;
        let changes = diff::between(&before.design, &after.design);
        if changes != amendment.data::<record::PlanNote>()?.changes {
            return Err(Error::failed(format!(
                "the amendment on line {} of the ledger misstates what it changed",
                amendment.line
            )));
        }
    }
    Ok(())
}

/// The digests of the folders that the plan's tasks, corrections and steps name.
fn trees_of(plan: &Plan) -> BTreeSet<Digest> {
    let mut trees = BTreeSet::new();
    let mut graders = Vec::new();
    for (_, task) in plan.design.tasks() {
        trees.extend(task.trees());
        graders.push(&task.grader);
    }
    for correction in &plan.corrections {
        graders.push(&correction.grader);
    }
    for grader in graders {
        trees.extend([grader.key, grader.lib].into_iter().flatten());
    }
    trees.extend(
        plan.item_graders()
            .filter_map(|(_, grader)| grader.scorer.files()),
    );

    for step in plan.steps.values() {
        let folders = step.files.values().filter(|rule| rule.is_folder);
        trees.extend(folders.map(|rule| rule.content));
    }
    trees
}

fn check_tree(folder: &Folder, tree: Digest) -> Result<()> {
    let shown = folder.shown(&record::path(tree, record::TREE_FILE));
    let found = archive::tree_of(record::open_tree(folder, tree)?).context(&shown)?;
    if found.digest() != tree {
        return Err(Error::failed(format!(
            "{shown} does not hold the files that the plan names"
        )));
    }
    Ok(())
}
