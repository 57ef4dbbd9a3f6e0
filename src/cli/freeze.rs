//! `freeze` and `amend`: a plan, and each change to it, put on the record.

use super::compare::PredictedLabels;
use super::record::reason;
use super::{Invocation, Status, build};
use crate::base::text::count;
use crate::base::{Error, Result, secrets};
use crate::campaign::assembly::{Assembly, Options, Published};
use crate::engine::ledger::Event;
use crate::engine::scheduler::Mode;
use crate::engine::{Digest, Values};
use crate::plan::record::{self, PlanNote};
use crate::project::root::Project;
use serde::Serialize;
use serde_json::json;
use std::sync::Arc;

/// Fix a campaign's plan in its ledger, and print a digest to publish
#[derive(clap::Args)]
pub struct FreezeArguments {
    /// A campaign; or a sweep or a comparison, with those of its arms that are not frozen yet
    name: String,
}

/// Put a change to a frozen plan on record
#[derive(clap::Args)]
pub struct AmendArguments {
    /// A campaign; or a sweep or a comparison, with those of its arms that have drifted
    name: String,
    /// Why the plan had to change. It is published
    #[arg(long, value_parser = reason)]
    reason: String,
}

pub async fn freeze(invocation: &Invocation, arguments: FreezeArguments) -> Result<Status> {
    commit(invocation, &arguments.name, None).await
}

pub async fn amend(invocation: &Invocation, arguments: AmendArguments) -> Result<Status> {
    commit(invocation, &arguments.name, Some(arguments.reason)).await
}

#[derive(Serialize)]
struct Commitment {
    campaign: String,
    digest: Digest,
    plan: Option<Arc<str>>,
    changes: Vec<String>,
    results_existed: bool,
}

fn freeze_of(subject: &Published) -> Option<Digest> {
    record::commitments(&subject.folder.ledger())
        .first()
        .and_then(record::printed_digest)
}

fn put_on_record(
    subject: &Published,
    values: &Values,
    note: PlanNote,
    results_existed: bool,
) -> Result<Commitment> {
    let (folder, kind) = (
        subject.folder,
        if note.reason.is_some() {
            record::AMEND
        } else {
            record::FREEZE
        },
    );
    let digest = folder.append(Event::Note(note.as_note(kind)?))?;
    crate::plan::decisions::copy_new(folder)?;
    // A plan without results is a whole folder already, fit to commit as a preregistration.
    if folder.ledger().attempts().is_empty() && folder.sealed_outputs().is_empty() {
        crate::stages::seal::seal(folder)?;
    }
    let plan = values
        .get(subject.plan.id())
        .and_then(|published| published.file.clone());
    Ok(Commitment {
        campaign: folder.name.clone(),
        digest,
        plan,
        changes: note.changes,
        results_existed,
    })
}

/// With a reason it is an amendment, and without one the freeze.
async fn commit(invocation: &Invocation, typed: &str, reason: Option<String>) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let name = project.declared(typed)?.1;
    let mut assembly = Assembly::new(
        &project,
        &[typed.to_owned()],
        &Options {
            accepts_drift: true,
            ..Options::default()
        },
    )?;
    let is_due = |subject: &Published| freeze_of(subject).is_some() == reason.is_some();
    assembly.targets = assembly
        .published()
        .filter(is_due)
        .map(|subject| subject.plan.id())
        .collect();
    if assembly.targets.is_empty() {
        return Err(
            match assembly.published().last().as_ref().and_then(freeze_of) {
                Some(digest) => Error::bad_input(format!("{typed} is frozen already, as {digest}"))
                    .hint(format!(
                        "change its plan with `mmbt amend {typed} --reason ...`"
                    )),
                None => Error::bad_input(format!(
                    "{typed} is not frozen, so its plan can simply be edited"
                ))
                .hint(format!("fix it with `mmbt freeze {typed}`")),
            },
        );
    }
    let values = build::make(invocation, &project, &assembly, Mode::Build)
        .await
        .0
        .values;
    if assembly
        .targets
        .iter()
        .any(|plan| values.get(*plan).is_none())
    {
        return Err(if invocation.cancel.is_cancelled() {
            Error::interrupted()
        } else {
            Error::failed("nothing was put on record")
        });
    }
    let results_of =
        |subject: &Published| record::results_before(&subject.folder.ledger(), usize::MAX);
    let results: usize = assembly
        .published()
        .map(|subject| results_of(&subject))
        .sum();
    let unmeasured = assembly.campaigns.iter().filter(|placed| {
        placed.pin_nodes.is_some()
            && placed
                .folder
                .ledger()
                .attempts()
                .iter()
                .all(|it| !it.node.starts_with("run/"))
    });
    let arms_had_results = assembly
        .comparisons
        .iter()
        .any(|it| it.declared.terms.arms.len() > unmeasured.clone().count());
    let mut made = Vec::new();
    for subject in assembly.published().filter(is_due) {
        let Some(published) = values.get(subject.plan.id()) else {
            continue;
        };
        let changes = record::drift(subject.folder, &*values.output(subject.plan)?)?;
        if reason.is_none() || subject.folder.name == name || !changes.is_empty() {
            let arms_had_results = arms_had_results && subject.scorecard.is_none();
            let reason = reason
                .as_deref()
                .map(|reason| secrets::redact(reason).into_owned());
            let note = PlanNote {
                reason,
                changes,
                arms_had_results,
                ..PlanNote::of(published.digest)
            };
            made.push(put_on_record(
                &subject,
                &values,
                note,
                arms_had_results || results_of(&subject) > 0,
            )?);
        }
    }
    build::refresh_index(&project);
    assembly.targets = assembly
        .campaigns
        .iter()
        .flat_map(|placed| placed.settling_nodes())
        .collect();
    let settled = assembly
        .run(&invocation.control(Mode::Plan), &mut ())
        .await
        .values;
    let outlook = PredictedLabels::of(&assembly, &settled)?
        .with_others(invocation, &project, &assembly)
        .await;
    let (own, arms): (Vec<_>, Vec<_>) = made
        .iter()
        .partition(|commitment| commitment.campaign == name);
    let mut document = own
        .first()
        .map_or(json!({"campaign": name}), |own| json!(own));
    (document["arms"], document["comparisons"]) = (json!(arms), json!(outlook.json()));
    invocation.answer(&document, || {
        let mut text = String::new();
        for Commitment {
            campaign,
            digest,
            changes,
            ..
        } in &made
        {
            text.extend(changes.iter().map(|change| format!("  {change}\n")));
            text += &format!(
                "{campaign} is {} as {digest}\n",
                if reason.is_some() {
                    "amended"
                } else {
                    "frozen"
                }
            );
        }
        text + &outlook.text()
            + &match results {
                0 => format!(
                    "Publish {} before you measure.",
                    if made.len() > 1 {
                        "those digests"
                    } else {
                        "that digest"
                    }
                ),
                _ => format!(
                    "The scorecard will say that {} existed by now. Build to bring it up to date.",
                    count(results, "result")
                ),
            }
    });
    Ok(0)
}
