//! `freeze` and `amend`: a plan, and each change to it, put on the record.

use super::build;
use super::invocation::{Invocation, Status};
use super::labels::PredictedLabels;
use super::record::reason;
use crate::base::text::count;
use crate::base::{Error, Result, secrets};
use crate::campaign::assembly::{Assembly, Options, Published};
use crate::engine::ledger::Event;
use crate::engine::scheduler::Mode;
use crate::engine::{Digest, Values};
use crate::plan::is_scored;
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
    let folder = subject.folder;
    let kind = if note.reason.is_some() {
        record::AMEND
    } else {
        record::FREEZE
    };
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

/// The error for freezing what is frozen, or amending what is not.
fn wrong_verb(assembly: &Assembly, typed: &str) -> Error {
    match assembly.published().last().as_ref().and_then(freeze_of) {
        Some(digest) => Error::bad_input(format!("{typed} is frozen already, as {digest}")).hint(
            format!("change its plan with `mmbt amend {typed} --reason ...`"),
        ),
        None => Error::bad_input(format!(
            "{typed} is not frozen, so its plan can simply be edited"
        ))
        .hint(format!("fix it with `mmbt freeze {typed}`")),
    }
}

/// Builds the assembly's targets, which are plans.
async fn make_plans(
    invocation: &Invocation,
    project: &Project,
    assembly: &Assembly,
) -> Result<Values> {
    let (outcomes, _) = build::make(invocation, project, assembly, Mode::Build).await;
    let values = outcomes.values;
    if assembly
        .targets
        .iter()
        .all(|plan| values.get(*plan).is_some())
    {
        Ok(values)
    } else if invocation.cancel.is_cancelled() {
        Err(Error::interrupted())
    } else {
        Err(Error::failed("nothing was put on record"))
    }
}

fn results_of(subject: &Published) -> usize {
    record::results_before(&subject.folder.ledger(), usize::MAX)
}

/// Whether a comparison has more arms than there are campaigns still to be measured.
fn some_arm_has_results(assembly: &Assembly) -> bool {
    let mut unmeasured = 0;
    for campaign in &assembly.campaigns {
        let ledger = campaign.folder.ledger();
        let has_run = ledger
            .attempts()
            .iter()
            .any(|attempt| is_scored(&attempt.node));
        if campaign.pin_nodes.is_some() && !has_run {
            unmeasured += 1;
        }
    }
    assembly
        .comparisons
        .iter()
        .any(|comparison| comparison.declared.terms.arms.len() > unmeasured)
}

/// With a reason it is an amendment, and without one the freeze.
async fn commit(invocation: &Invocation, typed: &str, reason: Option<String>) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let name = project.declared(typed)?.1;
    let options = Options {
        accepts_drift: true,
        ..Options::default()
    };
    let mut assembly = Assembly::new(&project, &[typed.to_owned()], &options)?;

    let is_amendment = reason.is_some();
    let is_due = |subject: &Published| freeze_of(subject).is_some() == is_amendment;
    assembly.targets = assembly
        .published()
        .filter(is_due)
        .map(|subject| subject.plan.id())
        .collect();
    if assembly.targets.is_empty() {
        return Err(wrong_verb(&assembly, typed));
    }
    let values = make_plans(invocation, &project, &assembly).await?;

    let results = assembly
        .published()
        .map(|subject| results_of(&subject))
        .sum();
    let some_arm_has_results = some_arm_has_results(&assembly);
    let mut made = Vec::new();
    for subject in assembly.published().filter(is_due) {
        let Some(published) = values.get(subject.plan.id()) else {
            continue;
        };
        let changes = record::drift(subject.folder, &*values.output(subject.plan)?)?;
        if is_amendment && subject.folder.name != name && changes.is_empty() {
            continue;
        }

        let arms_had_results = some_arm_has_results && subject.scorecard.is_none();
        let reason = reason
            .as_deref()
            .map(|reason| secrets::redact(reason).into_owned());
        let note = PlanNote {
            reason,
            changes,
            arms_had_results,
            ..PlanNote::of(published.digest)
        };
        let results_existed = arms_had_results || results_of(&subject) > 0;
        made.push(put_on_record(&subject, &values, note, results_existed)?);
    }
    build::refresh_index(&project);

    let labels = PredictedLabels::settle(invocation, &mut assembly).await?;
    let labels = labels.with_others(invocation, &project, &assembly).await;
    invocation.answer(&document(&name, &made, &labels), || {
        render(&made, is_amendment) + &labels.text() + &next_step(made.len(), results)
    });
    Ok(0)
}

fn document(name: &str, made: &[Commitment], labels: &PredictedLabels) -> serde_json::Value {
    let (named, arms): (Vec<_>, Vec<_>) = made
        .iter()
        .partition(|commitment| commitment.campaign == name);
    let mut document = match named.first() {
        Some(commitment) => json!(commitment),
        None => json!({"campaign": name}),
    };
    document["arms"] = json!(arms);
    document["comparisons"] = json!(labels.json());
    document
}

fn render(made: &[Commitment], is_amendment: bool) -> String {
    let state = if is_amendment { "amended" } else { "frozen" };
    let mut text = String::new();
    for commitment in made {
        for change in &commitment.changes {
            text += &format!("  {change}\n");
        }
        text += &format!(
            "{} is {state} as {}\n",
            commitment.campaign, commitment.digest
        );
    }
    text
}

fn next_step(digests: usize, results: usize) -> String {
    if results > 0 {
        format!(
            "The scorecard will say that {} existed by now. Build to bring it up to date.",
            count(results, "result")
        )
    } else if digests > 1 {
        "Publish those digests before you measure.".to_owned()
    } else {
        "Publish that digest before you measure.".to_owned()
    }
}
