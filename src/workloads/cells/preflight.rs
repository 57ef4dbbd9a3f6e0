//! Proves that the sandboxes of a campaign's tasks start, and have the programs that tasks declare.

use super::{kinds, run};
use crate::base::{Context, Error, Result, blocking, container};
use crate::deploy::campaign::LocalCampaign;
use crate::plan::Plan;
use crate::plan::dataset::Scorer;
use crate::sandbox::{self, Access};
use std::collections::{BTreeMap, BTreeSet};

/// Returns the version of each declared program.
pub async fn check(campaign: &LocalCampaign, plan: &Plan) -> Result<BTreeMap<String, String>> {
    let pins = plan
        .design
        .pins
        .as_ref()
        .ok_or_else(|| Error::failed("the plan has no pins"))?;
    if !plan.runs_programs() && plan.steps.is_empty() {
        return Ok(BTreeMap::new());
    }
    let spec = &pins.sandbox.spec;
    if let Some(pinned) = spec.container.clone() {
        let engine = spec.kind.name();
        blocking(move || container::obtain(engine, &pinned.image)).await?;
    }
    let programs = program_versions(campaign, plan, spec).await?;

    if !pins.images.is_empty() {
        let mut unmeasured = BTreeMap::new();
        for planned in run::planned(plan, &campaign.folder.ledger())? {
            if planned.result.is_none() {
                unmeasured.insert(planned.cell.task_id(), planned.cell.task);
            }
        }
        for (id, task) in &unmeasured {
            let Some(image) = pins.images.get(id) else {
                continue;
            };
            kinds::of(task)
                .try_image(campaign, *image)
                .await
                .context(id)?;
        }
    }
    Ok(programs)
}

async fn program_versions(
    campaign: &LocalCampaign,
    plan: &Plan,
    spec: &sandbox::Spec,
) -> Result<BTreeMap<String, String>> {
    let all_have_images = plan
        .design
        .tasks()
        .all(|(_, task)| kinds::of(task).has_own_image());
    let mut scorers = plan.item_graders().map(|(_, grader)| &grader.scorer);
    if all_have_images && plan.steps.is_empty() && !scorers.any(Scorer::runs_programs) {
        return Ok(BTreeMap::new());
    }

    let declared: BTreeSet<_> = plan
        .design
        .tasks()
        .flat_map(|(_, task)| task.programs.clone())
        .chain(set_with_tests(plan).map(|_| "python3".to_owned()))
        .collect();
    let access = Access {
        hidden: vec![campaign.root.clone()],
        ..Access::default()
    };
    let temp_folder = campaign.folder.store.temp_folder();
    let found = sandbox::try_out(spec, access, &Vec::from_iter(declared), &temp_folder).await?;

    let mut versions = BTreeMap::new();
    for (program, version) in found {
        let Some(version) = version else {
            return Err(missing(plan, spec, &program));
        };
        versions.insert(program, version);
    }
    Ok(versions)
}

/// A data set whose scorer runs Python.
fn set_with_tests(plan: &Plan) -> Option<&str> {
    let mut graders = plan.item_graders();
    let found = graders.find(|(_, grader)| matches!(grader.scorer, Scorer::Tests { .. }));
    found.map(|(name, _)| name)
}

fn missing(plan: &Plan, spec: &sandbox::Spec, program: &String) -> Error {
    let task = plan
        .design
        .tasks()
        .find(|(_, task)| task.programs.contains(program));
    let task = task.map(|(id, _)| id);
    let task = task.as_deref().or(set_with_tests(plan)).unwrap_or_default();
    let way_out = if spec.container.is_some() {
        "add it to the image"
    } else {
        "install it under /usr, which is all that the sandbox sees of this machine"
    };
    Error::failed(format!(
        "{task} needs the program `{program}`, and the sandbox lacks it"
    ))
    .hint(way_out)
}
