//! `compare`: published campaigns against each other.

use super::invocation::{Invocation, Status};
use super::trust::ask_for_trust;
use crate::base::{Error, Result};
use crate::compare::arm::Arm;
use crate::engine::{Folder, Inputs};
use crate::plan::compare::Terms;
use crate::project::rerun;
use crate::project::root::Project;
use crate::report::findings;
use crate::results::comparison::{Comparison, FILE};
use crate::stages::arm::SealedArm;
use crate::stages::compare::{self, Copies};
use crate::stages::regrade;
use crate::verify::{self, Sound};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Set published campaigns against each other, task by task or item by item. Writes nothing
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    terms: Terms,
    /// With --grader: allow what those graders do outside a closed sandbox. It is listed first
    #[arg(long, requires = "grader")]
    trust: bool,
}

fn verified(project: &Project, name: &str) -> Result<Sound> {
    let (report, sound) = verify::campaign(&project.published_one(name)?, None);
    super::verify::complain(&report);
    sound.ok_or_else(|| {
        Error::failed(format!(
            "{} does not verify, so nothing was compared",
            report.campaign
        ))
    })
}

fn published(sound: &Sound) -> Result<Comparison> {
    let record = sound.index.get(compare::NODE);
    let Some(digest) = record.and_then(|record| record.files.get(FILE)) else {
        let name = &sound.folder.name;
        return Err(
            Error::bad_input(format!("{name} is no comparison that was built"))
                .hint("name two campaigns or more"),
        );
    };
    sound.folder.read_json(FILE, *digest)
}

fn verified_arm(project: &Project, typed: &str) -> Result<Sound> {
    let sound = verified(project, typed)?;
    if sound.plan.design.compare.is_some() {
        return Err(
            Error::bad_input(format!("{typed} is a comparison, so it cannot be an arm"))
                .hint("name it alone, or name its arms"),
        );
    }
    sound.scorecard()?;
    Ok(sound)
}

/// Gives the arms the grades of the grading arm, if the terms name one.
async fn regrade(
    project: &Project,
    terms: &Terms,
    (copies, folders): (&Copies, &BTreeMap<&String, Arc<Folder>>),
    trust: bool,
    arms: &mut [Arm],
) -> Result<()> {
    let Some(grader) = &terms.grader else {
        return Ok(());
    };
    let grading_arm = &*copies[grader];
    let mut jobs = regrade::jobs(terms, &compare::plans_of(copies))?;
    jobs.items.retain(|job| {
        !job.items(&copies[&job.arm].arm, &grading_arm.arm)
            .is_empty()
    });
    if !jobs.tasks.is_empty() || jobs.items.iter().any(|job| job.runs_programs()) {
        let reach = rerun::reach_of_grading(&grading_arm.plan, &Default::default());
        ask_for_trust(&reach, trust)?;
    }

    let context = project.sandbox_context();
    for job in jobs.tasks {
        let sides = [&*copies[&job.arm], grading_arm];
        let cells = job.run(sides, [&folders[&job.arm], &folders[grader]], &context);
        job.apply(arms, &cells.await?);
    }
    for job in jobs.items {
        let sides = [&*copies[&job.arm], grading_arm];
        let rows = job.run(sides, [&folders[&job.arm], &folders[grader]], &context);
        job.apply(arms, &rows.await?);
    }
    Ok(())
}

async fn of_campaigns(
    project: &Project,
    Arguments { terms, trust }: Arguments,
) -> Result<Comparison> {
    if let Some((_, message)) = terms.validation_error() {
        return Err(Error::bad_input(message));
    }

    let mut folders = BTreeMap::new();
    let mut copies = Copies::new();
    let mut inputs = Inputs::default();
    for typed in &terms.arms {
        let sound = verified_arm(project, typed)?;
        let head = sound.folder.ledger().head();
        let head = head.ok_or_else(|| Error::failed("there is no seal"))?;
        let (sealed, _) = SealedArm::original(typed, &sound.folder, head)?;
        inputs.insert(format!("seal of {typed}"), sealed.seal);
        copies.insert(typed.clone(), Arc::new(sealed));
        folders.insert(typed, sound.folder);
    }
    let mut arms: Vec<_> = terms
        .arms
        .iter()
        .map(|name| copies[name].arm.clone())
        .collect();
    regrade(project, &terms, (&copies, &folders), trust, &mut arms).await?;

    let name = terms.arms.join(" against ");
    crate::compare::compare(&name, &arms, &terms, compare::STAGE.stamp(inputs))
}

/// One name with no other term asks for a comparison that was built.
fn is_only_a_name(terms: &Terms) -> Result<bool> {
    if terms.arms.len() != 1 {
        return Ok(false);
    }
    let bare = Terms {
        arms: terms.arms.clone(),
        ..Terms::default()
    };
    Ok(serde_json::to_value(terms)? == serde_json::to_value(bare)?)
}

pub async fn run(invocation: &Invocation, arguments: Arguments) -> Result<Status> {
    let project = Project::find_loosely()?;
    let comparison = if is_only_a_name(&arguments.terms)? {
        published(&verified(&project, &arguments.terms.arms[0])?)?
    } else {
        of_campaigns(&project, arguments).await?
    };
    invocation.answer(&comparison, || findings::for_terminal(&comparison));
    Ok(0)
}
